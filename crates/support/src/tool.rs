//! Runs an external tool for its output, with limits on time and size, and parses its version.

use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use regex::regex;
use shell_use_protocol::{Result, quote};
use shell_use_sys as sys;

use super::deadline::BackgroundTask;
use crate::logging::LogFailure;

/// The standard library's wait for a child has no timeout.
const POLL_INTERVAL: Duration = Duration::from_millis(2);

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("{0}")]
    CannotStart(io::Error),
    /// The fault is this process's limits, and not the tool's.
    #[error("{0}")]
    OutOfResources(io::Error),
    #[error("no answer in {} ms", .0.as_millis())]
    TimedOut(Duration),
    /// Its exit status, and the line of its output that best explains it.
    #[error("{0}")]
    Failed(String),
}

/// Returns the tool's stdout. It runs in a session of its own, so that it can finish after Ctrl+C.
/// A stream that goes past `max_bytes` is closed.
pub fn run(command: &mut Command, timeout: Duration, max_bytes: u64) -> Result<String, ToolError> {
    let deadline = Instant::now() + timeout;
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = sys::spawn_in_own_session(command).map_err(|error| match error {
        _ if sys::is_out_of_resources(&error) => ToolError::OutOfResources(error),
        _ => ToolError::CannotStart(error),
    })?;
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
    let mut guard = KillOnDrop { child, is_reaped: false };
    let readers = [read_text(stdout, max_bytes)?, read_text(stderr, max_bytes)?];
    let [Some(stdout), Some(stderr)] = readers.map(|reader| reader.wait_until(deadline)) else {
        return Err(ToolError::TimedOut(timeout));
    };
    let status = loop {
        match guard.child.try_wait() {
            Ok(None) if Instant::now() > deadline => return Err(ToolError::TimedOut(timeout)),
            Ok(None) => std::thread::sleep(POLL_INTERVAL),
            // There is no status if this process was started with SIGCHLD ignored.
            ended => break ended.ok().flatten(),
        }
    };
    guard.is_reaped = true;
    let Some(status) = status.filter(|status| !status.success()) else { return Ok(stdout) };
    let first_line = stderr.lines().chain(stdout.lines()).find(|line| !line.trim().is_empty());
    let error_line = stderr.lines().rfind(|line| regex!("(?i)error|mismatch").is_match(line));
    Err(ToolError::Failed(match error_line.or(first_line) {
        Some(line) => format!("{status}, {}", quote(line.trim())),
        None => status.to_string(),
    }))
}

/// Kills the tool with whatever it has started, unless its pid may be another process's by now.
struct KillOnDrop {
    child: Child,
    is_reaped: bool,
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        if !self.is_reaped {
            sys::kill_with_group(&mut self.child);
            self.child.wait().ok();
        }
    }
}

fn read_text(
    stream: impl Read + Send + 'static,
    max_bytes: u64,
) -> Result<BackgroundTask<String>, ToolError> {
    let read = move || {
        let mut bytes = Vec::new();
        stream.take(max_bytes).read_to_end(&mut bytes).log_failure("read a tool's output");
        String::from_utf8_lossy(&bytes).into()
    };
    BackgroundTask::spawn(read).map_err(ToolError::OutOfResources)
}

/// A dotted number, such as 5.2.15.
#[derive(Debug, serde::Serialize)]
pub struct Version(String);

impl Version {
    /// The first in a tool's output.
    pub fn find_in(text: &str) -> Option<Self> {
        regex!(r"[0-9]+(\.[0-9]+)+").find(text).map(|found| Self(found.as_str().into()))
    }

    fn numbers(&self) -> impl Iterator<Item = u32> {
        self.0.split('.').map(|number| number.parse().unwrap_or(u32::MAX))
    }

    pub fn major(&self) -> u32 {
        self.numbers().next().unwrap_or_default()
    }

    pub fn is_before(&self, release: [u32; 2]) -> bool {
        self.numbers().lt(release)
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
