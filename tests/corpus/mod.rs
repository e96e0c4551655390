//! Runs the programs of programs.toml and judges each step by the screen. The tests and the
//! benchmark share it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs, io, thread};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

/// Names the folder in which `npm install` has put the packages of package.json.
pub const NODE_MODULES_VARIABLE: &str = "SHELL_USE_TEST_NODE_MODULES";
const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus");
const GIT_SETUP: &str =
    "git init -q .; git config user.name Test; git config user.email test@example.com";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    needs: Vec<String>,
    #[serde(default)]
    setup: String,
    run: String,
    steps: Vec<Vec<String>>,
    #[serde(default)]
    #[allow(dead_code, reason = "the benchmark runs them all")]
    pub quick: bool,
    /// The kernel cannot see the program at the far end.
    #[serde(default)]
    pub relay: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Wait,
    /// `--wait` with only the counters that macOS gives.
    WaitOnCounters,
    /// `--wait` as through ssh.
    WaitWithoutKernel,
    /// 250 ms with no change on the screen.
    Silence,
}

#[derive(Debug)]
pub struct StepResult {
    pub call: String,
    /// The screen that the call returned was the right one.
    pub is_right: bool,
    pub is_guess: bool,
    pub timed_out: bool,
    /// When the right text showed, and when the call returned.
    pub times: (Timestamp, Timestamp),
    pub reply: Value,
}

pub fn programs() -> Result<BTreeMap<String, Program>> {
    Ok(toml::from_str(include_str!("programs.toml"))?)
}

fn node_modules() -> PathBuf {
    env::var_os(NODE_MODULES_VARIABLE).map_or(Path::new(FOLDER).join("node_modules"), Into::into)
}

/// Makes a command that runs a program in the folder and environment of a private home.
pub type Launcher<'a> = &'a (dyn Fn(&str) -> Command + Sync);

/// When a second caller sees the text. The session may not have been opened yet.
fn time_of_text(mut binary: Command, regex: &str) -> Result<Timestamp> {
    const NO_SESSION: i32 = 3;
    binary.args(["wait", "text", "--timeout", "60000", "--regex", "--", regex]);
    let mut attempts = (0..10_000).map(|_| binary.output());
    let is_answer =
        |it: &io::Result<Output>| !it.as_ref().is_ok_and(|it| it.status.code() == Some(NO_SESSION));
    let output = attempts.find(is_answer).context("the session was never opened")??;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(Timestamp::now())
}

impl Program {
    /// The first of its programs or packages that this machine lacks.
    pub fn missing(&self) -> Option<&str> {
        let is_there = |need: &str| match need.split_once(':') {
            Some(("npm", package)) => node_modules().join(package).exists(),
            Some(("user", _)) => {
                Command::new("id").arg("-u").output().is_ok_and(|it| it.stdout != b"0\n")
            }
            Some((_, module)) => {
                let import =
                    Command::new("python3").args(["-c", &format!("import {module}")]).output();
                import.is_ok_and(|output| output.status.success())
            }
            None => which::which(need).is_ok(),
        };
        self.needs.iter().map(String::as_str).find(|need| !is_there(need))
    }

    pub fn run(&self, binary: &str, launcher: Launcher, method: Method) -> Result<Vec<StepResult>> {
        // Through sh, which splits the words of a step.
        let call = |line: &str| -> Result<Value> {
            let mut shell = launcher("sh");
            shell.args(["-c", &format!("exec \"$0\" --json {line}"), binary]);
            shell.env(
                "SHELL_USE_KERNEL_EVIDENCE",
                match method {
                    Method::Wait => "on",
                    Method::WaitOnCounters => "counters",
                    Method::WaitWithoutKernel | Method::Silence => "off",
                },
            );
            serde_json::from_slice(&shell.output()?.stdout).context(line.to_owned())
        };
        let text_of = |reply: &Value| reply["data"]["text"].as_str().map(String::from);
        let screen = || call("text").map(|reply| text_of(&reply).unwrap_or_default());
        self.prepare(launcher)?;
        let mut results = Vec::new();
        for step in &self.steps {
            let (shows, hides) =
                (Regex::new(&step[1])?, step.get(2).map(|it| Regex::new(it)).transpose()?);
            let (verb, words) = step[0].split_once(' ').unwrap_or(("--verbose run", &self.run));
            ensure!(!shows.is_match(&screen()?), "{shows} shows before `{verb} {words}`");
            let (shown, (reply, ended)) = thread::scope(|scope| {
                let shown = scope.spawn(|| time_of_text(launcher(binary), &step[1]));
                let reply = match method {
                    Method::Silence => {
                        call(&format!("{verb} {words}")).and_then(|_| call("wait idle"))
                    }
                    _ => call(&format!("{verb} --wait {words}")),
                };
                let answer = (reply, Timestamp::now());
                // `wait idle` gives no screen.
                let text = answer.0.as_ref().ok().and_then(text_of).map_or_else(screen, Ok);
                (
                    shown.join().expect("it does not panic"),
                    (answer.0.and_then(|it| Ok((it, text?))), answer.1),
                )
            });
            let ((reply, text), shown) =
                (reply?, shown.with_context(|| format!("`{verb} {words}`"))?);
            results.push(StepResult {
                call: if step[0].is_empty() { "run".into() } else { step[0].clone() },
                is_right: shows.is_match(&text)
                    && !hides.is_some_and(|hides| hides.is_match(&text)),
                is_guess: reply["data"]["settled"] == "quiet",
                timed_out: reply["ok"] != true,
                times: (shown, ended),
                reply,
            });
        }
        Ok(results)
    }

    pub fn prepare(&self, launcher: Launcher) -> Result<()> {
        let mut shell = launcher("sh");
        let folder = shell.get_current_dir().context("the launcher has no folder")?.to_owned();
        for app in fs::read_dir(Path::new(FOLDER).join("apps"))? {
            let app = app?;
            fs::copy(app.path(), folder.join(app.file_name()))?;
        }
        fs::write(
            folder.join("lines"),
            (1..=400).map(|n| format!("line {n}.\n")).collect::<String>(),
        )?;
        let needs = |what: &str| self.needs.iter().any(|need| need.starts_with(what));
        let link = if needs("npm:") { "ln -s \"$0\" node_modules" } else { "" };
        let git = if needs("git") { GIT_SETUP } else { "" };
        shell.args(["-ec", &[link, git, &self.setup].join("\n")]).arg(node_modules());
        let output = shell.stdin(Stdio::null()).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }
}
