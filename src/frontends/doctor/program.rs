//! Finds a program as a session would, and asks it one question.

use std::env;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::deadline::{self, Work};
use super::limits::MORE_PROCESSES;
use crate::protocol::{ProcessEnvironment, quote};
use crate::support::programs::find_program;
use crate::sys;

const MAX_ANSWER_BYTES: u64 = 64 << 10;

pub fn find(name: &str) -> Option<PathBuf> {
    let cwd = env::current_dir().unwrap_or_default().into();
    find_program(&name.into(), &ProcessEnvironment { cwd, env: env::vars_os().collect(), umask: 0 })
        .ok()
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("does not run: {0}")]
    Broken(String),
    #[error("has not answered in {} ms", .0.as_millis())]
    Silent(Duration),
    /// The fault is this process's limits, and not the program's.
    #[error("could not be asked: {0}")]
    NotAsked(io::Error),
}

impl Failure {
    pub fn fix(&self, name: &str) -> String {
        match self {
            Self::Broken(_) => format!("reinstall {name}, or put one that works first on PATH"),
            Self::Silent(_) => format!("see whether {name} starts, or give a longer --timeout"),
            Self::NotAsked(_) => format!("raise `ulimit -n`; or {MORE_PROCESSES}"),
        }
    }
}

/// A program that is running. Dropping this ends it, with whatever it has started.
pub struct Question {
    child: Child,
    output: Option<Work<[String; 2]>>,
    started: Instant,
    has_exited: bool,
    _cache: Option<tempfile::TempDir>,
}

impl Question {
    pub fn ask(program: &Path, arguments: &[&str]) -> Result<Self, Failure> {
        // PowerShell makes its cache folder even to print its version.
        let cache = tempfile::tempdir().ok();
        let mut command = Command::new(program);
        command.args(arguments).envs(cache.iter().map(|cache| ("XDG_CACHE_HOME", cache.path())));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = sys::spawn_apart(&mut command).map_err(|error| match error.kind() {
            _ if sys::is_shortage(&error) => Failure::NotAsked(error),
            ErrorKind::NotFound => Failure::Broken("its interpreter is missing".into()),
            _ => Failure::Broken(error.to_string()),
        })?;
        let (stdout, stderr) =
            child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let started = Instant::now();
        let mut question = Self { child, output: None, started, has_exited: false, _cache: cache };
        let reading = deadline::start(|| [text(stdout), text(stderr)]);
        question.output = Some(reading.map_err(Failure::NotAsked)?);
        Ok(question)
    }

    /// Its stdout. `patience` counts from when it was asked.
    pub fn answer(mut self, patience: Duration) -> Result<String, Failure> {
        let left = patience.saturating_sub(self.started.elapsed());
        let output = self.output.take().and_then(|output| output.finish_within(left));
        let [stdout, stderr] = output.ok_or(Failure::Silent(patience))?;
        let status = sys::wait_until(&mut self.child, self.started + patience)
            .map_err(|_| Failure::Silent(patience))?;
        self.has_exited = true;
        let Some(status) = status.filter(|status| !status.success()) else { return Ok(stdout) };
        let words = stderr.lines().chain(stdout.lines()).find(|line| !line.trim().is_empty());
        Err(Failure::Broken(match words {
            Some(words) => format!("{status}, {}", quote(words.trim())),
            None => status.to_string(),
        }))
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        // Once it has been waited for, its pid may be another's.
        if !self.has_exited {
            sys::kill_apart(&mut self.child);
            self.child.wait().ok();
        }
    }
}

fn text(stream: impl Read) -> String {
    let mut bytes = Vec::new();
    stream.take(MAX_ANSWER_BYTES).read_to_end(&mut bytes).ok();
    String::from_utf8_lossy(&bytes).into()
}

/// The first dotted number in a program's answer, such as 5.2.15.
#[derive(Debug, PartialEq)]
pub struct Version(Vec<u32>);

impl Version {
    pub fn find_in(answer: &str) -> Option<Self> {
        answer.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| {
            let numbers: Vec<_> = word.split('.').map_while(|part| part.parse().ok()).collect();
            (numbers.len() > 1).then_some(Self(numbers))
        })
    }

    pub fn is_before(&self, release: [u32; 2]) -> bool {
        self.0[..] < release[..]
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.iter().map(u32::to_string).collect::<Vec<_>>().join("."))
    }
}
