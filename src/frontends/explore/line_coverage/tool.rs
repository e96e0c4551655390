//! Runs a coverage tool, for a limited time.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use regex::regex;

use crate::protocol::{Error, Result, quote};
use crate::sys;

/// Go builds its tool when it is first asked for, and a large program's report takes its time.
pub const PATIENCE: Duration = Duration::from_secs(120);
pub const MAX_OUTPUT_BYTES: u64 = 512 << 20;

#[derive(Debug, Clone)]
pub struct Tool {
    pub name: &'static str,
    pub path: PathBuf,
    pub version: Option<String>,
}

impl Tool {
    /// `answer` is what it says of its version.
    pub fn new(name: &'static str, path: PathBuf, answer: &str) -> Self {
        let version = regex!(r"\d+(\.\d+)+").find(answer).map(|found| found.as_str().into());
        Self { name, path, version }
    }

    pub fn major_version(&self) -> Option<&str> {
        self.version.as_deref()?.split('.').next()
    }
}

/// Its stdout. It is in a process group of its own, so that it can finish its count after Ctrl+C.
pub fn output(command: &mut Command, patience: Duration) -> Result<String> {
    let program = Path::new(command.get_program()).display().to_string();
    run(command, patience).map_err(|error| Error::usage(format!("{program} failed: {error}")))
}

fn run(command: &mut Command, patience: Duration) -> io::Result<String> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = sys::spawn_apart(command)?;
    let Ok(status) = sys::wait_until(&mut child, Instant::now() + patience) else {
        sys::kill_apart(&mut child);
        child.wait().ok();
        return Err(io::Error::other(format!("no answer in {} ms", patience.as_millis())));
    };
    let Some(status) = status.filter(|status| !status.success()) else { return text(stdout) };
    let said = text(stderr)?;
    let cause = said.lines().rfind(|line| regex!("(?i)error|mismatch").is_match(line));
    Err(io::Error::other(match cause.or(said.lines().next()) {
        Some(words) => format!("{status}, {}", quote(words.trim())),
        None => status.to_string(),
    }))
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
