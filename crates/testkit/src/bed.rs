//! One attempt at a test, from its empty folders to its verdict.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shell_use_client::{Endpoint, LocalEngine};
use shell_use_protocol::{
    Caller, GetText, ListSessions, ProjectScope, Result, SessionName, Survivors, cannot_write,
};
use shell_use_support::caller_environment::CallerEnvironment;
use shell_use_support::logging::LogFailure;
use shell_use_support::project;
use shell_use_support::secrets::Secrets;

use crate::crash::{CrashWatch, ExitAssertions};
use crate::{ScratchDirs, SessionFailure, StepLog, TestEnvironment};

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
    /// A program that fails with no sign of a crash fails the test, instead of giving a warning.
    pub strict_exit: bool,
}

impl TestSetup {
    pub fn new(environment: TestEnvironment, folder: PathBuf) -> Result<Self> {
        let (scratch, exit_assertions) = (environment.new_scratch()?, ExitAssertions::default());
        Ok(Self { environment, scratch, folder, exit_assertions, strict_exit: false })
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
        let TestSetup { environment, scratch, exit_assertions, .. } = &setup;
        scratch.create().map_err(cannot_write(scratch.root()))?;
        let variables = Some(environment.variables(scratch).into());
        Ok(Self {
            project: project::scope_of(&scratch.cwd()),
            environment: CallerEnvironment { directory: Some(scratch.cwd()), variables },
            crashes: Arc::new(CrashWatch::new(*exit_assertions)),
            steps: Mutex::default(),
            secrets: Secrets::default(),
            engine: LocalEngine::new(scratch.engine_home()),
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
            ..Caller::default()
        }
    }

    /// The first crash so far.
    pub fn crash(&self) -> Option<SessionFailure> {
        self.crashes
            .first_crash(&mut self.endpoint().client(), &self.caller(SessionName::default()))
    }

    /// For a test whose steps have all passed. Returns its warnings if it passes too.
    pub fn verdict(&self) -> Result<Vec<String>, SessionFailure> {
        self.crash().map_or(Ok(()), Err)?;
        let failures = self.crashes.unasserted_failures();
        if let Some(first) = failures.first().filter(|_| self.setup.strict_exit) {
            return Err(first.clone());
        }
        let warning = |SessionFailure { error, .. }| {
            format!("{}; {}", error.message, error.hint.as_deref().unwrap_or_default())
        };
        Ok(failures.into_iter().map(warning).collect())
    }

    /// Each session's name and screen. A session that has answered has written all of its recording.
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
