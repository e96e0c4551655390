//! A folder of its own for each tool, so that no user's daemon or configuration is touched.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

pub struct Home(TempDir);

/// Searching PATH is no part of what is timed.
fn locate(program: &str) -> Result<PathBuf> {
    static FOUND: LazyLock<Mutex<HashMap<String, PathBuf>>> = LazyLock::new(Mutex::default);
    let mut found = FOUND.lock().expect("nothing panics here");
    if !found.contains_key(program) {
        found.insert(program.into(), which::which(program).with_context(|| program.to_owned())?);
    }
    Ok(found[program].clone())
}

impl Home {
    pub fn new() -> Result<Self> {
        Ok(Self(TempDir::with_prefix("bench")?))
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let folders = ["HOME", "XDG_RUNTIME_DIR", "TMUX_TMPDIR"].map(|name| (name, self.path("")));
        let path = ("PATH", std::env::var("PATH").unwrap_or_default());
        folders.into_iter().chain([path, ("LANG", "C.UTF-8".into())]).collect()
    }

    pub fn command(&self, program: &str) -> Result<Command> {
        let mut command = Command::new(locate(program)?);
        command.env_clear().envs(self.variables()).current_dir(&self.0).stdin(Stdio::null());
        Ok(command)
    }

    /// The standard output of a call that must succeed.
    pub fn call(&self, program: &str, args: &[&str]) -> Result<String> {
        let output = self.command(program)?.args(args).output()?;
        let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8);
        ensure!(output.status.success(), "{program} {args:?}: {}{}", stdout?, stderr?);
        Ok(stdout?)
    }
}
