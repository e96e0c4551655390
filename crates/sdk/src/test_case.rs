//! The test that a terminal belongs to, and its verdict when the last of its terminals is dropped.

use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs, thread};

use parking_lot::Mutex;
use shell_use_protocol::{Caller, SessionName};
use shell_use_support::caller_environment::CallerEnvironment;
use shell_use_support::is_on;
use shell_use_verbs::isolated_test::{IsolatedTest, ReportFailure, SnapshotAuthors, StartTest};
use shell_use_verbs::{Context, Globals};

use crate::error::{Error, line_of};

const UPDATE_VARIABLE: &str = "SHELL_USE_UPDATE_SNAPSHOTS";
const ARTIFACTS_VARIABLE: &str = "SHELL_USE_ARTIFACTS";

static AUTHORS: LazyLock<SnapshotAuthors> = LazyLock::new(SnapshotAuthors::default);

pub struct TestCase {
    pub test: IsolatedTest,
    pub directory: PathBuf,
    caller: Caller,
    /// The last step's line, and its error if it has failed.
    pub last_step: Mutex<(&'static Location<'static>, Option<Error>)>,
    /// The verdict has been given.
    pub is_checked: Mutex<bool>,
    artifacts: Option<PathBuf>,
}

impl TestCase {
    pub fn start(at: &'static Location<'static>) -> shell_use_protocol::Result<Self> {
        let name = thread::current().name().filter(|&name| name != "main").map(String::from);
        let options = StartTest {
            title: format!("{} > {}", at.file(), name.unwrap_or(format!("line {}", at.line()))),
            folder: source_folder(Path::new(at.file())),
            shell: None,
            env: Default::default(),
            update_snapshots: is_on(env::var_os(UPDATE_VARIABLE)),
            how_to_update: Some(format!("set {UPDATE_VARIABLE}=1")),
        };
        let test = IsolatedTest::start(options, &CallerEnvironment::default(), AUTHORS.clone())?;
        let artifacts = env::var_os(ARTIFACTS_VARIABLE).and_then(|it| std::path::absolute(it).ok());
        let artifacts = artifacts.map(|it| it.join(test.describe().artifacts_name));
        // Those of an earlier run.
        artifacts.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
        Ok(Self {
            directory: test.bed.setup.scratch.cwd(),
            caller: Globals::caller_from_env()?,
            test,
            last_step: (at, None).into(),
            is_checked: false.into(),
            artifacts,
        })
    }

    pub fn context(&self, session: SessionName) -> Context {
        let caller = Caller { session, ..self.caller.clone() };
        self.test.context(self.test.bed.endpoint().client(), caller)
    }

    pub fn check(&self, at: &'static Location<'static>) -> Result<(), Error> {
        let failure = self.test.bed.failure();
        failure.map_or(Ok(()), |it| Err(Error::new(*it.error, "(the end of the test)", at)))
    }

    /// Through `eprintln`, which the test harness shows with the failure.
    fn report(&self, at: &Location<'_>, error: Option<&Error>) {
        let message =
            error.map_or("the test has panicked".into(), |it| it.cause().message_with_hint());
        let failure = ReportFailure { message, artifacts: self.artifacts.clone() };
        let context = &mut self.context(SessionName::default());
        match self.test.report(failure, line_of(at), context) {
            Ok(evidence) => {
                for (name, screen) in evidence.screens.iter().filter(|_| error.is_none()) {
                    eprintln!("Terminal content of '{name}':\n{screen}\n");
                }
                evidence.warnings.iter().for_each(|warning| eprintln!("{warning}"));
            }
            Err(error) => eprintln!("cannot save the artifacts: {error}"),
        }
        for folder in self.artifacts.iter().filter(|folder| folder.exists()) {
            eprintln!("the artifacts are in {}", folder.display());
        }
    }
}

impl Drop for TestCase {
    fn drop(&mut self) {
        let (at, last_error) = self.last_step.lock().clone();
        let crash = (!*self.is_checked.lock()).then(|| self.check(at).err()).flatten();
        let error = crash.as_ref().or(last_error.as_ref());
        if error.is_some() || thread::panicking() {
            self.report(at, error);
        }
        // A panic here takes the place of the error that the test is returning.
        let earlier = last_error.map(|error| format!("{error}\n\n")).unwrap_or_default();
        match crash {
            Some(crash) if thread::panicking() => eprintln!("{crash}"),
            Some(crash) => {
                eprintln!("{earlier}{crash}");
                // Unlike `panic!`, this names no line of ours.
                std::panic::resume_unwind(Box::new(crash.to_string()));
            }
            None => {}
        }
    }
}

/// The compiler names a file from the workspace's root, and a test runs in its package's.
fn source_folder(file: &Path) -> PathBuf {
    let start = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let start = start.or(env::current_dir().ok()).unwrap_or_default();
    let source = start.ancestors().map(|root| root.join(file)).find(|it| it.is_file());
    source.and_then(|it| it.parent().map(Into::into)).unwrap_or(start)
}
