//! Line coverage, from each language's own tooling through LCOV.
//!
//! Each launch writes into a folder of its own. A thread turns those into LCOV and adds them up.

mod collector;
mod go;
mod graceful_exit;
mod line_hits;
mod node;
mod python;
mod rust;
mod sources;
mod tool;

use std::path::{Path, PathBuf};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, mpsc};
use std::thread;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Context as _;
use parking_lot::Mutex;
use shell_use_protocol::{HealthReport, Result};
use shell_use_support::container_engine::mountable_temp_dir;
use tempfile::TempDir;

use self::collector::{Collector, CollectorMessage, CollectorStatus, DataFolder};
use self::graceful_exit::{FlushPolicy, GracefulExit};
use self::line_hits::LineHits;
use self::sources::Sources;
pub use self::tool::CoverageTool;
use super::action::Action;
use super::app::{App, Probe};
use super::config::Language;
use super::launch_spec::LaunchSpec;
use super::record::Coverage;
use super::settings::RunSettings;

const REPORT: &str = "coverage/lcov.info";
/// The jobs wait when this many launches are unread, which bounds the data on disk.
const MAX_UNREAD_LAUNCHES: usize = 64;

impl Language {
    pub fn name(self) -> &'static str {
        ["rust", "go", "python", "node"][self as usize]
    }

    /// The tool that reads this language's data. The error says how to get it.
    pub fn find_tool(self, timeout: Duration) -> Result<CoverageTool> {
        match self {
            Self::Rust => rust::find(None, timeout).map(|[_, cov]| cov),
            Self::Go => go::find(timeout),
            Self::Python => python::find(None, timeout).map(|(tool, _)| tool),
            Self::Node => node::find(&[".".into()], timeout),
        }
    }
}

/// What a launch needs for the app to write its data.
#[derive(Default)]
struct LaunchSetup {
    variables: Vec<(&'static str, String)>,
    mounts: Vec<PathBuf>,
    /// In place of the app's own.
    command: Option<Vec<String>>,
}

/// One language's tooling, ready for one app.
trait CoverageBackend: Send + Sync {
    fn setup(&self, data_folder: &Path) -> LaunchSetup;

    fn flush_policy(&self) -> FlushPolicy;

    /// What the tool may be given of a file that the app wrote, which may hold anything.
    fn sanitize(&self, name: &str, bytes: Vec<u8>) -> Option<Vec<u8>>;

    /// Whether a file of this name tells what ran.
    fn has_counts(&self, _name: &str) -> bool {
        true
    }

    /// Launches use the same names, since each has the same process ids.
    fn name_in_batch(&self, name: &str, launch: usize) -> String {
        format!("{launch}-{name}")
    }

    /// `data` has the sanitized files, and `scratch` is empty.
    fn read(&self, data: &Path, scratch: &Path) -> Result<LineHits>;

    /// What to do about an app that writes nothing.
    fn no_data_hint(&self) -> &'static str;
}

struct CoverageProbe {
    setup: LaunchSetup,
    data_folder: DataFolder,
}

impl Probe for CoverageProbe {
    fn instrument(&self, launch: &mut LaunchSpec) {
        let LaunchSetup { variables, mounts, command } = &self.setup;
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.clone()));
        launch.session.env.extend(variables);
        launch.sandbox.mount.extend_from_slice(mounts);
        launch.sandbox.writable.push(self.data_folder.path().into());
        command.iter().for_each(|command| launch.command.clone_from(command));
    }
}

/// The tooling, found before a run leaves anything behind.
pub struct CoverageTooling {
    backend: Arc<dyn CoverageBackend>,
    folder: TempDir,
}

impl CoverageTooling {
    pub fn find(language: Language, settings: &RunSettings) -> Result<Self> {
        let folder =
            mountable_temp_dir("su-coverage-").context("cannot make a folder for coverage data")?;
        let (sources, hooks) = (Sources::of(settings), folder.path().join("hooks"));
        let env = &settings.config.env;
        let backend: Arc<dyn CoverageBackend> = match language {
            Language::Rust => Arc::new(rust::Llvm::new(&sources)?),
            Language::Go => Arc::new(go::Covdata::new(&sources)?),
            Language::Python => Arc::new(python::CoveragePy::new(sources, hooks, env)?),
            Language::Node => Arc::new(node::C8::new(sources, hooks, env)?),
        };
        Ok(Self { backend, folder })
    }

    pub fn start(self, run_folder: &Path) -> LineCoverage {
        let (backend, folder) = (self.backend.clone(), self.folder.path().to_owned());
        let collector = Collector::new(self, run_folder.join(REPORT));
        let (sender, receiver) = mpsc::sync_channel(MAX_UNREAD_LAUNCHES);
        let (status, graceful_exit) =
            (collector.status.clone(), GracefulExit::new(backend.flush_policy()));
        let thread = Some(thread::spawn(move || collector.run(&receiver))).into();
        LineCoverage { backend, folder, sender, status, thread, graceful_exit }
    }
}

/// The line coverage of a run.
pub struct LineCoverage {
    backend: Arc<dyn CoverageBackend>,
    folder: PathBuf,
    sender: SyncSender<CollectorMessage>,
    status: Arc<Mutex<CollectorStatus>>,
    thread: Mutex<Option<JoinHandle<()>>>,
    graceful_exit: GracefulExit,
}

impl Drop for LineCoverage {
    fn drop(&mut self) {
        self.finish();
    }
}

impl LineCoverage {
    /// Has the app's next launch measured, and no later one.
    pub fn attach(&self, app: &mut App) -> Result<()> {
        let data_folder = DataFolder::new(&self.folder, self.sender.clone())?;
        let setup = self.backend.setup(data_folder.path());
        app.next_probe = Some(Box::new(CoverageProbe { setup, data_folder }));
        Ok(())
    }

    /// Gets the app to write its data before it is closed. `last` is the action that led to `seen`.
    pub fn request_exit(&self, app: &mut App, seen: &HealthReport, last: Option<&Action>) {
        self.graceful_exit.run(app, seen, last);
    }

    /// With the lines counted so far, once any has been seen to run.
    pub fn add_to(&self, coverage: Coverage) -> Coverage {
        let (lines_covered, lines_total) = self.status.lock().totals.unzip();
        Coverage { lines_covered, lines_total, ..coverage }
    }

    /// Counts what is left.
    pub fn finish(&self) {
        self.sender.send(CollectorMessage::Finish).ok();
        self.thread.lock().take().map(JoinHandle::join);
    }

    /// Once finished: why there are no figures, or what they leave out.
    pub fn warning(&self) -> Option<String> {
        self.status.lock().warning.clone()
    }
}
