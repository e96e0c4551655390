//! The variables that a test starts with.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use shell_use_protocol::{
    Code, Error, NOT_SECRETS_VARIABLE, RECORDING_VARIABLE, RECORDINGS_VARIABLE, Result,
    SECRETS_VARIABLE, Shell, TimeoutClass, Timeouts,
};
use shell_use_support::caller_environment::CallerEnvironment;
use shell_use_support::paths::{self, HOME_VARIABLE};
use shell_use_support::{container_engine, random_token, secrets};
use shell_use_sys as sys;

use super::scratch::ScratchDirs;

/// The worker needs it for snapshots. A program that saw it might draw another screen.
pub const CI_VARIABLE: &str = "CI";
/// Those of them that this system has get the test's own folders.
const HOME_VARIABLES: [&str; 4] = ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"];
const TEMPORARY_VARIABLES: [&str; 3] = ["TMPDIR", "TEMP", "TMP"];

type Variables = Vec<(String, OsString)>;

#[derive(Clone, Serialize, Deserialize)]
pub struct TestEnvironment {
    inherited: Variables,
    /// By `--env`.
    given: Variables,
    /// Where the tests' own folders go.
    temporary: PathBuf,
}

impl TestEnvironment {
    /// That of a `test` with no options.
    pub fn plain() -> Result<Self> {
        Self::of(&CallerEnvironment::default(), Vec::new(), &[])
    }

    /// Fails if one of `shells` is not on its PATH.
    pub fn of(caller: &CallerEnvironment, given: Variables, shells: &[Shell]) -> Result<Self> {
        let inherit = |name: &str| Some((name.to_owned(), caller.variable(name)?));
        // A bad one would fail every test.
        Timeouts::from_env()?;
        secrets::listed_in_environment()?;
        let secrets = secrets::listed_names();
        let timeouts = TimeoutClass::ALL.map(TimeoutClass::variable);
        let ours = [
            CI_VARIABLE, RECORDING_VARIABLE, RECORDINGS_VARIABLE, SECRETS_VARIABLE,
            NOT_SECRETS_VARIABLE,
        ];
        let names = sys::ESSENTIAL_VARIABLES.iter().copied().chain(ours);
        let names = names.chain(secrets.iter().map(String::as_str));
        let mut inherited: Variables =
            names.chain(timeouts.iter().copied()).filter_map(inherit).collect();
        let for_engine = caller
            .variables()
            .into_iter()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        inherited.extend(for_engine.filter(|(name, _)| container_engine::is_for_engine(name)));
        inherited.extend(
            caller
                .variable("HOME")
                .map(|home| (container_engine::ENGINE_HOME_VARIABLE.into(), home)),
        );
        inherited.push(("LANG".into(), sys::UTF8_LOCALE.into()));
        inherited.extend(absolute_path(caller).map(|path| ("PATH".into(), path)));
        let temporary = path::absolute(paths::temp_dir()).ok().filter(|folder| folder.is_dir());
        let temporary = temporary.ok_or_else(|| {
            Error::usage(format!("no temporary directory at {}", paths::temp_dir().display()))
        })?;
        let environment = Self { inherited, given, temporary };
        shells.iter().try_for_each(|&shell| environment.require_shell(shell))?;
        Ok(environment)
    }

    /// What `--env` gives comes after these.
    pub(crate) fn with_defaults(mut self, defaults: &BTreeMap<String, String>) -> Self {
        self.given.splice(..0, defaults.iter().map(|(name, value)| (name.clone(), value.into())));
        self
    }

    fn require_shell(&self, shell: Shell) -> Result<()> {
        let program = if shell == Shell::Nushell { "nu".into() } else { shell.to_string() };
        let path = self.inherited.iter().chain(&self.given).rfind(|(name, _)| name == "PATH");
        let found = which::which_in(&program, path.map(|(_, path)| path), &self.temporary);
        let message = format!("--shell {shell}: no {program} on PATH");
        found.map(drop).map_err(|_| Code::CannotRun.error(message))
    }

    /// Only a name. Whoever runs the test makes the folders, so none is left if that never starts.
    pub fn new_scratch(&self) -> Result<ScratchDirs> {
        Ok(ScratchDirs::at(self.temporary.join(format!("su-test-{}", random_token()?))))
    }

    /// The variables that are for the test's steps, and not for the programs that they start.
    pub fn withheld(&self) -> Vec<String> {
        let mut names = secrets::listed_names();
        names.extend([CI_VARIABLE, SECRETS_VARIABLE].map(String::from));
        names.extend(
            self.inherited
                .iter()
                .map(|it| it.0.clone())
                .filter(|name| container_engine::is_for_engine(name)),
        );
        names.retain(|name| self.given.iter().all(|(given, _)| given != name));
        names
    }

    pub fn variables(&self, scratch: &ScratchDirs) -> Vec<(OsString, OsString)> {
        let homes = HOME_VARIABLES.map(|name| (name, scratch.user_home()));
        let own = homes.into_iter().chain(TEMPORARY_VARIABLES.map(|name| (name, scratch.tmp())));
        let own = own.filter(|(name, _)| sys::ESSENTIAL_VARIABLES.contains(name));
        let mut all = BTreeMap::from_iter(self.inherited.clone());
        all.extend(own.map(|(name, folder)| (name.into(), folder.into())));
        all.extend(self.given.clone());
        all.insert(HOME_VARIABLE.into(), scratch.daemon_home().root().into());
        all.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }

    pub fn apply(&self, command: &mut Command, scratch: &ScratchDirs) {
        command.env_clear().envs(self.variables(scratch));
    }
}

/// The caller's PATH, such that it means the same in another directory.
fn absolute_path(caller: &CallerEnvironment) -> Option<OsString> {
    let absolute =
        |folder: PathBuf| path::absolute(caller.resolve(&Path::new(".").join(folder))).ok();
    env::join_paths(env::split_paths(&caller.variable("PATH")?).filter_map(absolute)).ok()
}
