//! Finds a program as a session would, runs it briefly, and explains a failure.

use std::env;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use shell_use_protocol::{ProcessEnvironment, Result};
use shell_use_support::programs::find_program;
use shell_use_support::tool::{self, ToolError};

use super::check::{Check, Severity};
use super::limits::PROCESS_LIMIT_FIX;

const MAX_OUTPUT_BYTES: u64 = 64 << 10;

pub fn find(name: &str) -> Option<PathBuf> {
    let cwd = env::current_dir().unwrap_or_default().into();
    let environment =
        ProcessEnvironment { cwd, env: env::vars_os().collect(), ..Default::default() };
    find_program(&name.into(), &environment).ok()
}

pub fn run(path: &Path, arguments: &[&str], timeout: Duration) -> Result<String, ToolError> {
    // PowerShell makes its cache folder even to print its version.
    let cache = tempfile::tempdir().ok();
    let mut command = Command::new(path);
    command.args(arguments).envs(cache.iter().map(|cache| ("XDG_CACHE_HOME", cache.path())));
    tool::run(&mut command, timeout, MAX_OUTPUT_BYTES)
}

/// A program that is only slow, or that our own limits kept from starting, may well work. So that
/// is a warning, whatever `if_broken` is.
pub fn failure(name: &str, path: &Path, error: ToolError, if_broken: Severity) -> Check {
    let path = path.display();
    let cause = match error {
        ToolError::TimedOut(timeout) => {
            let detail = format!("{path} has not answered in {} ms", timeout.as_millis());
            let fix = format!("see whether {name} starts, or give a longer --timeout");
            return Check::warning(name, detail, fix);
        }
        ToolError::OutOfResources(error) => {
            let fix = format!("raise `ulimit -n`; or {PROCESS_LIMIT_FIX}");
            return Check::warning(name, format!("{path} could not be checked: {error}"), fix);
        }
        ToolError::CannotStart(error) if error.kind() == ErrorKind::NotFound => {
            "its interpreter is missing".into()
        }
        error => error.to_string(),
    };
    let fix = format!("reinstall {name}, or put one that works first on PATH");
    Check::new(name, if_broken, format!("{path} does not run: {cause}"), fix)
}
