//! Runs the cases side by side, each until it passes or has no retry left.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use shell_use_testkit::{TestEnvironment, TestFailure, TestSetup};

use super::TestOptions;
use super::job::{Attempt, AttemptEnd, WorkerJob};
use super::plan::TestCase;
use super::report::{CaseResult, CaseStatus, ConsoleReporter};
use super::review::review;
use super::snapshots::SnapshotLocks;
use super::workers::Workers;

const DEFAULT_TIMEOUT_MS: u64 = 120_000;

pub struct TestPool<'a> {
    pub options: &'a TestOptions,
    pub environment: &'a TestEnvironment,
    pub workers: &'a Workers,
    pub console: &'a ConsoleReporter,
    pub snapshot_locks: SnapshotLocks,
}

impl TestPool<'_> {
    /// The results are in the order of the cases.
    pub fn run<'a>(&self, cases: &[TestCase<'a>]) -> Vec<CaseResult<'a>> {
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        let jobs = self.options.jobs.map_or_else(cores, |jobs| jobs as usize);
        let next = AtomicUsize::new(0);
        let results: Vec<_> = cases.iter().map(|_| OnceLock::new()).collect();
        let run_next = || {
            let index = next.fetch_add(1, Ordering::Relaxed);
            results.get(index)?.set(self.run_case(cases[index])).ok()
        };
        thread::scope(|scope| {
            for _ in 0..jobs.min(cases.len()) {
                scope.spawn(|| while run_next().is_some() {});
            }
        });
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    fn run_case<'a>(&self, case: TestCase<'a>) -> CaseResult<'a> {
        let mut result = CaseResult { case, attempts: Vec::new() };
        if self.workers.are_cancelled() {
            return result;
        }
        self.console.started(&case);
        let folder = self.options.artifacts.as_ref().map(|all| all.join(case.artifacts_name()));
        // An earlier run's would pass for this one's.
        folder.as_ref().map(fs::remove_dir_all);
        let attempts =
            if case.test.options.skip.is_some() { 0 } else { u64::from(self.options.retries) + 1 };
        for nth in 1..=attempts {
            let artifacts = folder.as_ref().map(|folder| folder.join(format!("attempt-{nth}")));
            result.attempts.push(self.attempt(&case, artifacts).unwrap_or_else(|error| {
                let failure = TestFailure::new(&case.test.location, "", &error.into());
                Attempt { end: AttemptEnd::Failed(failure.into()), ..Attempt::default() }
            }));
            if result.status() != CaseStatus::Failed || self.workers.are_cancelled() {
                break;
            }
        }
        if self.options.fail_fast && result.status() == CaseStatus::Failed {
            self.workers.cancel();
        }
        self.console.finished(&result);
        result
    }

    fn attempt(&self, case: &TestCase, artifacts: Option<PathBuf>) -> anyhow::Result<Attempt> {
        let test = case.test;
        let mut setup = TestSetup::new(self.environment.clone(), test.folder.clone())?;
        setup.defaults.strict_exit |= self.options.strict_exit;
        let timeout_ms = test.options.timeout.or(self.options.timeout).or(setup.defaults.timeout);
        let guard = self.snapshot_locks.lock(case);
        let job = WorkerJob {
            title: case.title(),
            location: test.location.clone(),
            lines: test.lines.clone(),
            setup,
            shell: case.shell,
            size: case.size,
            widths: self.options.widths,
            command: case.command(self.options),
            timeout_ms: timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS),
            updates: self.options.update.then(|| guard.files()),
            reviews: self.options.review && !guard.files().is_empty(),
            artifacts,
        };
        let mut attempt = self.workers.run(&job)?;
        review(&mut attempt, case, self.console);
        guard.release(&attempt.used_snapshots);
        let saved = job.artifacts.filter(|folder| attempt.failure().is_some() && folder.is_dir());
        attempt.artifacts = saved.map(|folder| folder.display().to_string());
        Ok(attempt)
    }
}
