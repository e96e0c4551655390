//! One attempt at a test, from its empty folders to its verdict.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shell_use_client::{Endpoint, LocalEngine};
use shell_use_protocol::{
    Caller, GetHistory, GetText, ListSessions, ProjectScope, Result, SessionName, Survivors,
    Timeouts, cannot_write,
};
use shell_use_support::caller_environment::CallerEnvironment;
use shell_use_support::logging::LogFailure;
use shell_use_support::project;
use shell_use_support::secrets::{self, Secrets};

use crate::crash::{CrashWatch, ExitAssertions, InputFolders};
use crate::{ProjectDefaults, ScratchDirs, SessionFailure, StepLog, TestEnvironment};

/// Set in a test's sessions to the folder of its source file.
pub const TEST_DIR_VARIABLE: &str = "SHELL_USE_TEST_DIR";
/// The same for any script.
pub const DIR_VARIABLE: &str = "SHELL_USE_SCRIPT_DIR";

/// It can be sent to another process, which then runs the test.
#[derive(Clone, Serialize, Deserialize)]
pub struct TestSetup {
    pub environment: TestEnvironment,
    pub scratch: ScratchDirs,
    /// Of its source file, where `__snapshots__` is.
    pub folder: PathBuf,
    pub exit_assertions: ExitAssertions,
    pub defaults: ProjectDefaults,
}

impl TestSetup {
    pub fn new(environment: TestEnvironment, folder: PathBuf) -> Result<Self> {
        let (scratch, exit_assertions) = (environment.new_scratch()?, ExitAssertions::default());
        let defaults = ProjectDefaults::find(&folder)?;
        let environment = environment.with_defaults(&defaults.env);
        Ok(Self { environment, scratch, folder, exit_assertions, defaults })
    }
}

/// A test's folders, variables and engine. They end with `end`, or else when this is dropped.
pub struct TestBed {
    pub setup: TestSetup,
    pub project: ProjectScope,
    /// What its steps take for their caller's directory and variables.
    pub environment: CallerEnvironment,
    pub crashes: Arc<CrashWatch>,
    pub steps: Mutex<StepLog>,
    /// Those that its steps have named so far.
    pub secrets: Secrets,
    engine: LocalEngine,
}

impl TestBed {
    pub fn start(setup: TestSetup) -> Result<Self> {
        let TestSetup { environment, scratch, exit_assertions, defaults, folder } = &setup;
        scratch.create().map_err(cannot_write(scratch.root()))?;
        let engine = LocalEngine::new(scratch.engine_home());
        let (variables, secrets) = (environment.variables(scratch), engine.secrets().clone());
        secrets.add_detected(&secrets::detect(variables.iter().cloned().chain(env::vars_os())))?;
        let variables = Some(variables.into());
        let inputs = InputFolders { work: Some(scratch.cwd()), source: folder.clone() };
        Ok(Self {
            project: project::scope_of(&scratch.cwd()),
            environment: CallerEnvironment { directory: Some(scratch.cwd()), variables },
            crashes: Arc::new(CrashWatch::new(*exit_assertions, defaults.strict_exit, inputs)),
            steps: Mutex::default(),
            secrets,
            engine,
            setup,
        })
    }

    pub fn endpoint(&self) -> Endpoint {
        Endpoint::Local(self.engine.clone())
    }

    /// Each of its sessions gets these, even with a clean environment.
    pub fn session_variables(&self) -> Vec<(&'static str, OsString)> {
        [TEST_DIR_VARIABLE, DIR_VARIABLE]
            .map(|name| (name, self.setup.folder.clone().into()))
            .into()
    }

    pub(crate) fn caller(&self, session: SessionName) -> Caller {
        Caller {
            session,
            project: self.project.clone(),
            secrets: self.secrets.values(),
            timeouts: Timeouts::from_env().unwrap_or_default().or(self.setup.defaults.timeouts()),
            ..Caller::default()
        }
    }

    /// The project's, and one for the folders that differ from run to run or from machine to machine.
    pub fn snapshot_masks(&self) -> Vec<String> {
        let TestSetup { scratch, folder, defaults, .. } = &self.setup;
        let source = Some(folder.to_string_lossy()).filter(|_| folder.components().count() > 2);
        let folders = source.iter().map(|it| format!(r"{}\b", regex::escape(it)));
        let own = scratch.path_regexes().into_iter().chain(folders).collect::<Vec<_>>().join("|");
        defaults.masks.iter().cloned().chain([own]).collect()
    }

    /// The first crash, hang or failed exit so far. It lets the programs finish their work first.
    pub fn failure(&self) -> Option<SessionFailure> {
        self.crashes
            .first_failure(&mut self.endpoint().client(), &self.caller(SessionName::default()))
    }

    /// Each session's name and screen.
    pub fn screens(&self) -> BTreeMap<SessionName, String> {
        let (mut client, caller) = (self.endpoint().client(), self.caller(SessionName::default()));
        let listed = client.send_if_running(&caller, ListSessions { all: false });
        let mut screens = BTreeMap::new();
        for session in
            listed.log_failure("list the sessions").flatten().unwrap_or_default().sessions
        {
            let screen = client.send(&self.caller(session.name.clone()), GetText::default());
            screens
                .insert(session.name, screen.log_failure("read a screen").unwrap_or_default().text);
        }
        screens
    }

    /// For how many seconds a session's command has been running, if one is.
    pub fn running_for(&self, session: SessionName) -> Option<f64> {
        let last = self
            .endpoint()
            .client()
            .send(&self.caller(session), GetHistory)
            .ok()?
            .commands
            .pop()?;
        last.running.then_some(last.duration_ms as f64 / 1e3)
    }

    /// Ends its processes, after which no step can start another.
    pub fn close_sessions(&self) -> Survivors {
        self.engine.end()
    }

    /// Also removes its folders.
    pub fn end(&self) -> Result<Survivors> {
        let survivors = self.close_sessions();
        if self.setup.scratch.root().exists() {
            self.setup.scratch.remove()?;
        }
        Ok(survivors)
    }
}

impl Drop for TestBed {
    fn drop(&mut self) {
        self.end().log_failure("end a test");
    }
}
