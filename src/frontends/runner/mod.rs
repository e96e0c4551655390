//! `test`: runs `.su` files as tests. Each attempt has a process, an engine and folders of its own.

mod discovery;
mod job;
mod last_failed;
mod options;
mod plan;
mod pool;
mod report;
mod review;
mod snapshots;
mod steps;
mod trace;
mod watch;
mod worker;
mod workers;

use std::collections::BTreeSet;
use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use anyhow::Context as _;
use shell_use_protocol::{Error, Result, cannot_write};
use shell_use_support::caller_environment::CallerEnvironment;
use shell_use_support::{files, interrupt, text};
use shell_use_testkit::{ProjectDefaults, TestEnvironment};

use self::discovery::real_path;
use self::plan::TestCase;
use self::pool::TestPool;
use self::report::{ConsoleReporter, TestSummary, index, json, junit};
use self::snapshots::SnapshotLocks;
use self::watch::{ProjectWatcher, WatchEvent};
use self::workers::Workers;
use crate::frontends::script::Grammar;
use crate::verbs::{Globals, print};

pub use self::options::TestOptions;
pub use self::report::index::{MergeOptions, merge};
pub use self::worker::run_worker;

pub const WORKER_VERB: &str = "test-worker";

pub fn run(mut options: TestOptions, globals: &Globals, grammar: Grammar) -> ExitCode {
    options.paths = options::expand_wildcards(options.paths);
    let options = &options;
    let runner = TestRunner { options, as_json: globals.json, grammar, workers: Arc::default() };
    runner.run().unwrap_or_else(|error| print::result(Err(error), globals.json))
}

struct TestRunner<'a> {
    options: &'a TestOptions,
    as_json: bool,
    grammar: Grammar,
    workers: Arc<Workers>,
}

impl TestRunner<'_> {
    fn run(&self) -> Result<ExitCode> {
        let (workers, channel) = (self.workers.clone(), mpsc::channel());
        let interrupted = channel.0.clone();
        let on_interrupt = move || {
            workers.interrupt();
            interrupted.send(WatchEvent::Interrupt).ok();
        };
        interrupt::on_termination(on_interrupt).context("cannot catch Ctrl+C")?;
        if !self.options.watch {
            return Ok(self.run_once(&BTreeSet::new())?.0);
        }
        let (mut watcher, mut changed) =
            (ProjectWatcher::new(self.options, channel)?, BTreeSet::new());
        loop {
            // The next change may mend a mistake in a file.
            let ran = self.run_once(&changed).map_err(|e| print::result(Err(e), self.as_json));
            if self.workers.interrupted.load(Ordering::SeqCst) {
                break;
            }
            print::progress("waiting for changes; Ctrl+C ends");
            let Some(files) = watcher.wait(ran.map(|(_, written)| written).unwrap_or_default())?
            else {
                break;
            };
            let first =
                files.first().map(|it| text::one_line(&files::portable_path(it).to_string_lossy()));
            let others = if files.len() > 1 {
                format!(" and {} more", files.len() - 1)
            } else {
                String::new()
            };
            print::progress(&format!("\nchanged: {}{others}", first.unwrap_or_default()));
            changed = files;
            self.workers.resume();
        }
        Ok(interrupt::EXIT_CODE.into())
    }

    /// If only files of tests have `changed`, it runs only those. Also returns the snapshots written.
    fn run_once(&self, changed: &BTreeSet<PathBuf>) -> Result<(ExitCode, Vec<PathBuf>)> {
        let (started, Self { options, as_json, workers, .. }) = (Instant::now(), self);
        let suite = discovery::discover(options, self.grammar)?;
        let mut cases = plan::cases(&suite.tests, options)?;
        // So that a mistake in a project's file is found before anything runs.
        for folder in BTreeSet::from_iter(cases.iter().map(|case| &case.test.folder)) {
            ProjectDefaults::find(folder)?;
        }
        if options.list {
            return Ok((print::result(Ok(json::list(&cases)), *as_json), Vec::new()));
        }
        let has_changed = |case: &TestCase| changed.contains(&real_path(&case.test.location.file));
        let is_partial =
            changed.iter().all(|it| suite.stands_alone(it)) && cases.iter().any(has_changed);
        cases.retain(|case| !is_partial || has_changed(case));
        let environment = &test_environment(options)?;
        if let Some(folder) = &options.artifacts {
            fs::create_dir_all(folder).map_err(bad_destination(folder))?;
            index::remove_earlier(folder, options.shard);
        }
        // Now, so that a bad path costs no run, and a killed run leaves no older report.
        let junit_file = options.junit.as_deref().map(create).transpose()?;

        let console = &ConsoleReporter::new(cases.len(), *as_json);
        let snapshot_locks = SnapshotLocks::new(&cases, options.update || options.review);
        let results =
            TestPool { options, environment, workers, console, snapshot_locks }.run(&cases);
        let summary = TestSummary {
            unused_snapshots: if is_partial {
                Vec::new()
            } else {
                snapshots::unused(&suite, &results, options)
            },
            results,
            duration: started.elapsed(),
            interrupted: workers.interrupted.load(Ordering::SeqCst),
        };
        last_failed::update(&summary.results);
        let report = options.artifacts.as_ref().map(|it| index::write(it, options.shard, &summary));
        console.print_summary(&summary, report.as_ref().and_then(|it| it.as_deref().ok()));
        if let Some((file, path)) = junit_file.zip(options.junit.as_deref()) {
            junit::write(&summary, file).map_err(cannot_write(path))?;
        }
        report.transpose()?;
        let result = json::report(&summary);
        let code = match as_json {
            true => print::result(result, true),
            false => ExitCode::from(result.map_or_else(|error| error.kind() as u8, |_| 0)),
        };
        let attempts = summary.results.iter().flat_map(|it| &it.attempts);
        let written =
            attempts.flat_map(|it| &it.written_snapshots).map(|it| real_path(it)).collect();
        Ok((if summary.interrupted { interrupt::EXIT_CODE.into() } else { code }, written))
    }
}

fn test_environment(options: &TestOptions) -> Result<TestEnvironment> {
    let given = options.env.iter().filter_map(|(name, value)| match value {
        Some(value) => Some((name.clone(), value.into())),
        None => Some((name.clone(), env::var_os(name)?)),
    });
    TestEnvironment::of(&CallerEnvironment::default(), given.collect(), &options.shell)
}

fn create(path: &Path) -> Result<File> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| files::create(path)).map_err(bad_destination(path))
}

/// A usage error, because it is found before any test runs.
fn bad_destination(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::usage(cannot_write(path)(error).message)
}
