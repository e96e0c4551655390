//! A test's environment, for one recording or one replay.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::Context as _;

use crate::client::Client;
use crate::frontends::runner::{CI_VARIABLE, Environment, Scratch, TEST_DIR_VARIABLE};
use crate::frontends::script;
use crate::protocol::{Caller, Error, Result};
use crate::sys;
use crate::verbs::Context;

pub struct Stage {
    scratch: Scratch,
    environment: Environment,
    test_folder: PathBuf,
}

impl Stage {
    pub fn new(test_folder: &Path) -> Result<Self> {
        let environment = Environment::plain()?;
        let scratch = Scratch::name_in(&environment.temporary).context("no random numbers")?;
        let stage = Self { scratch, environment, test_folder: test_folder.into() };
        stage.scratch.create().context("cannot make a temporary directory")?;
        Ok(stage)
    }

    /// Part of every path in it.
    pub fn name(&self) -> String {
        self.scratch.root().file_name().unwrap_or_default().to_string_lossy().into()
    }

    pub fn context(&self) -> Context {
        let (session, timeouts, preset) = Default::default();
        Context {
            client: Client::new(self.scratch.home()),
            caller: Caller { session, verbose: false, timeouts },
            session_was_named: false,
            takes_pictures: false,
            preset,
        }
    }

    /// Runs a step in a process of its own, since a verb takes its environment from that.
    pub fn run(&self, words: &[String]) -> Result<()> {
        let output = sys::current_exe_command().and_then(|mut command| {
            self.environment.apply(&mut command, &self.scratch);
            let folders = [TEST_DIR_VARIABLE, script::DIR_VARIABLE].map(|n| (n, &self.test_folder));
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

impl Drop for Stage {
    fn drop(&mut self) {
        self.scratch.stop_daemon();
        self.scratch.remove().ok();
    }
}
