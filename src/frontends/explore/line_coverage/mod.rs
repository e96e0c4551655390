//! Line coverage, from each language's own tooling through LCOV.
//!
//! Each launch writes into a folder of its own. A thread turns those into LCOV and adds them up.

mod collector;
mod go;
mod node;
mod python;
mod rust;
mod sources;
mod tally;
mod tool;
mod wind_down;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context as _;
use tempfile::TempDir;

use self::collector::{Collector, Outlet};
use self::sources::Sources;
use self::tally::Tally;
pub use self::tool::Tool;
use self::wind_down::{Saves, WindDown};
use super::action::Action;
use super::app::{App, Probe};
use super::config::Language;
use super::record::Coverage;
use super::settings::Settings;
use crate::protocol::{HealthReport, Result};

const REPORT: &str = "coverage/lcov.info";

impl Language {
    pub fn name(self) -> &'static str {
        ["rust", "go", "python", "node"][self as usize]
    }

    /// The tool that reads this language's data. The error says how to get it.
    pub fn find_tool(self, patience: Duration) -> Result<Tool> {
        match self {
            Self::Rust => rust::find(None, patience).map(|[_, cov]| cov),
            Self::Go => go::find(patience),
            Self::Python => python::find(None, patience),
            Self::Node => node::find(&[".".into()], patience),
        }
    }
}

/// What a launch needs for the app to write its data.
#[derive(Default)]
struct Setup {
    variables: Vec<(&'static str, String)>,
    mounts: Vec<PathBuf>,
    /// In place of the app's own.
    command: Option<Vec<String>>,
}

/// One language's tooling, ready for one app.
trait Meter: Send + Sync {
    fn setup(&self, outlet: &Path) -> Setup;

    fn saves(&self) -> Saves;

    /// What the tool may be given of a file that the app wrote, which may hold anything.
    fn vet(&self, name: &str, bytes: Vec<u8>) -> Option<Vec<u8>>;

    /// Whether a file of this name tells what ran.
    fn has_counts(&self, _name: &str) -> bool {
        true
    }

    /// Launches use the same names, since each has the same process ids.
    fn name_in_batch(&self, name: &str, launch: usize) -> String {
        format!("{launch}-{name}")
    }

    /// `data` has the vetted files, and `scratch` is empty.
    fn read(&self, data: &Path, scratch: &Path) -> Result<Tally>;

    /// What to do about an app that writes nothing.
    fn advice(&self) -> &'static str;
}

struct Measured {
    setup: Setup,
    outlet: Outlet,
}

impl Probe for Measured {
    fn launch_words(&self, plain: &[String]) -> Vec<String> {
        let Setup { variables, mounts, command } = &self.setup;
        let end = plain.iter().position(|word| word == "--").unwrap_or(plain.len());
        let mut words = plain[..end].to_vec();
        words.extend(variables.iter().map(|(name, value)| format!("--env={name}={value}")));
        words.extend(mounts.iter().map(|path| format!("--mount={}", path.display())));
        words.push(format!("--writable={}", self.outlet.path().display()));
        match command {
            Some(command) => words.extend(["--".into()].into_iter().chain(command.clone())),
            None => words.extend_from_slice(&plain[end..]),
        }
        words
    }
}

/// The tooling, found before a run leaves anything behind.
pub struct Tooling {
    meter: Box<dyn Meter>,
    folder: TempDir,
}

impl Tooling {
    pub fn find(language: Language, settings: &Settings) -> Result<Self> {
        let cannot_make = "cannot make a folder for coverage data";
        let parent = std::env::temp_dir().canonicalize().context(cannot_make)?;
        let folder = TempDir::with_prefix_in("su-coverage-", parent).context(cannot_make)?;
        let (sources, hooks) = (Sources::of(settings), folder.path().join("hooks"));
        let env = &settings.config.env;
        let meter: Box<dyn Meter> = match language {
            Language::Rust => Box::new(rust::Llvm::new(&sources)?),
            Language::Go => Box::new(go::Covdata::new(&sources)?),
            Language::Python => Box::new(python::CoveragePy::new(sources, hooks, env)?),
            Language::Node => Box::new(node::C8::new(sources, hooks, env)?),
        };
        Ok(Self { meter, folder })
    }

    pub fn start(self, run_folder: &Path) -> Lines {
        let wind_down = WindDown::new(self.meter.saves());
        let collector = Collector::start(self.meter.into(), self.folder, run_folder.join(REPORT));
        Lines { collector, wind_down }
    }
}

/// The line coverage of a run.
pub struct Lines {
    collector: Collector,
    wind_down: WindDown,
}

impl Lines {
    /// Has the app's next launch measured, and no later one.
    pub fn attach(&self, app: &mut App) -> Result<()> {
        let outlet = self.collector.outlet()?;
        let setup = self.collector.meter.setup(outlet.path());
        app.next_probe = Some(Box::new(Measured { setup, outlet }));
        Ok(())
    }

    /// Gets the app to write its data before it is closed. `last` is the action that led to `seen`.
    pub fn wind_down(&self, app: &mut App, seen: &HealthReport, last: Option<&Action>) {
        self.wind_down.run(app, seen, last);
    }

    /// With the lines counted so far, once any has been seen to run.
    pub fn add_to(&self, coverage: Coverage) -> Coverage {
        let (lines_covered, lines_total) = self.collector.totals().unzip();
        Coverage { lines_covered, lines_total, ..coverage }
    }

    /// Counts what is left.
    pub fn finish(&self) {
        self.collector.finish();
    }

    /// Once finished: why there are no figures, or what they leave out.
    pub fn warning(&self) -> Option<String> {
        self.collector.warning()
    }
}
