//! Surroundings like a test's: empty folders, a clean environment and a daemon of their own.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Stdio;

use anyhow::Context as _;
use tempfile::TempDir;

use crate::client::{Addressee, Client};
use crate::error::{Error, Result};
use crate::paths::{HOME_VARIABLE, Home};
use crate::protocol::{Request, TimeoutClass};
use crate::verbs::Context;
use crate::{script, sys};

pub const TEST_DIR_VARIABLE: &str = "SHELL_USE_TEST_DIR";

pub struct Stage {
    root: TempDir,
    env: Vec<(String, OsString)>,
}

impl Stage {
    pub fn new(test_folder: &Path) -> Result<Self> {
        let create = || {
            let root = TempDir::with_prefix("su-codegen-")?;
            for name in ["work", "home", "tmp"] {
                sys::create_private_dir(&root.path().join(name))?;
            }
            std::io::Result::Ok(root)
        };
        let root = create().context("cannot make a scratch directory")?;
        let value = |name: &str| match name {
            "HOME" | "USERPROFILE" | "APPDATA" | "LOCALAPPDATA" => {
                Some(root.path().join("home").into())
            }
            "TMPDIR" | "TEMP" | "TMP" => Some(root.path().join("tmp").into()),
            "PATH" => absolute_path(),
            _ => env::var_os(name),
        };
        let names = sys::ESSENTIAL_VARIABLES.iter().map(|&name| name.to_owned());
        let names = names.chain(TimeoutClass::ALL.map(TimeoutClass::variable));
        let mut env: Vec<_> =
            names.filter_map(|name| Some((name.clone(), value(&name)?))).collect();
        env.push(("LANG".into(), sys::UTF8_LOCALE.into()));
        env.extend(
            [TEST_DIR_VARIABLE, script::DIR_VARIABLE].map(|name| (name.into(), test_folder.into())),
        );
        Ok(Self { root, env })
    }

    /// Part of every path in it.
    pub fn name(&self) -> String {
        self.root.path().file_name().unwrap_or_default().to_string_lossy().into()
    }

    fn home(&self) -> Home {
        Home::at(self.root.path().join("state"))
    }

    pub fn context(&self) -> Context {
        let (session, timeouts, preset) = Default::default();
        Context {
            client: Client::new(self.home()),
            to: Addressee { session, verbose: false, timeouts },
            session_was_named: false,
            takes_pictures: false,
            preset,
        }
    }

    /// Runs a step in a process of its own, since a verb takes its surroundings from that.
    pub fn run(&self, words: &[String]) -> Result<()> {
        let output = sys::own_program().and_then(|mut command| {
            command.arg("--json").args(words).current_dir(self.root.path().join("work"));
            command.env_clear().envs(self.env.clone()).env(HOME_VARIABLE, self.home().root());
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
        let Context { mut client, to, .. } = self.context();
        if let Ok(Some(_)) = client.ask(&to, Request::Stop) {
            client.wait_for_exit();
        }
    }
}

fn absolute_path() -> Option<OsString> {
    let absolute = |folder: PathBuf| path::absolute(Path::new(".").join(folder)).ok();
    env::join_paths(env::split_paths(&env::var_os("PATH")?).filter_map(absolute)).ok()
}
