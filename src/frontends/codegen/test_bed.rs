//! A test's environment, for one recording or one replay.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::Context as _;
use shell_use_protocol::{Error, Result};
use shell_use_sys as sys;

use crate::frontends::runner::{CI_VARIABLE, ScratchDirs, TEST_DIR_VARIABLE, TestEnvironment};
use crate::verbs::{Context, DIR_VARIABLE, Invocation};

pub struct TestBed {
    pub scratch: ScratchDirs,
    environment: TestEnvironment,
    test_folder: PathBuf,
}

impl TestBed {
    pub fn new(test_folder: &Path) -> Result<Self> {
        let environment = TestEnvironment::plain()?;
        let scratch =
            ScratchDirs::random_in(&environment.temporary).context("cannot get random numbers")?;
        let bed = Self { scratch, environment, test_folder: test_folder.into() };
        bed.scratch.create().context("cannot make a temporary directory")?;
        Ok(bed)
    }

    /// Part of every path in it.
    pub fn name(&self) -> String {
        self.scratch.root().file_name().unwrap_or_default().to_string_lossy().into()
    }

    pub fn context(&self) -> Context {
        let mut context = self.scratch.context();
        context.preset.snapshots.beside = self.test_folder.clone();
        context
    }

    /// Runs a step in a process of its own, which Ctrl+C ends.
    pub fn run(&self, words: &[&str]) -> Result<()> {
        if words.starts_with(&["expect", "snapshot"]) {
            return run_snapshot_step(words, &mut self.context());
        }
        let output = sys::current_exe_command().and_then(|mut command| {
            self.environment.apply(&mut command, &self.scratch);
            let folders = [TEST_DIR_VARIABLE, DIR_VARIABLE].map(|n| (n, &self.test_folder));
            command.envs(folders).env_remove(CI_VARIABLE);
            command.arg("--json").args(words).current_dir(self.scratch.cwd());
            command.stdin(Stdio::null()).output()
        });
        let output = output.context("cannot start shell-use")?;
        if output.status.success() {
            return Ok(());
        }
        let unexplained = |_| Error::internal(format!("the step ended with {}", output.status));
        Err(serde_json::from_slice(&output.stdout).unwrap_or_else(unexplained))
    }
}

/// In this process, since only a context can say where the snapshots are.
pub fn run_snapshot_step(words: &[&str], context: &mut Context) -> Result<()> {
    let invocation = Invocation::match_quickly(words).and_then(|it| Invocation::of(it).ok());
    invocation.expect("the step is our own").verb.run(context).map(drop)
}

impl Drop for TestBed {
    fn drop(&mut self) {
        self.scratch.stop_daemon();
        self.scratch.remove().ok();
    }
}
