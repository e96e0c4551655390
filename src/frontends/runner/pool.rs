//! Runs the cases side by side, each until it passes or has no retry left.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use super::job::{Attempt, Ending, Failure, Job};
use super::plan::Case;
use super::report::{CaseResult, Console, Status};
use super::scratch::Scratch;
use super::snapshots::Turns;
use super::workers::Workers;
use super::{Options, artifacts};

pub struct Pool<'a> {
    cases: &'a [Case<'a>],
    options: &'a Options,
    workers: &'a Workers,
    console: &'a Console,
    turns: Turns<'a>,
}

impl<'a> Pool<'a> {
    pub fn new(
        cases: &'a [Case<'a>],
        options: &'a Options,
        workers: &'a Workers,
        console: &'a Console,
    ) -> Self {
        Self { cases, options, workers, console, turns: Turns::new(cases, options.update) }
    }

    /// The results are in the order of the cases.
    pub fn run(&self) -> Vec<CaseResult<'a>> {
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        let jobs = self.options.jobs.map_or_else(cores, |jobs| jobs as usize);
        let next = AtomicUsize::new(0);
        let run_next = || {
            let index = next.fetch_add(1, Ordering::Relaxed);
            Some((index, self.run_case(*self.cases.get(index)?)))
        };
        let mut results: Vec<_> = thread::scope(|scope| {
            let start = |_| scope.spawn(|| std::iter::from_fn(run_next).collect::<Vec<_>>());
            let threads: Vec<_> = (0..jobs.min(self.cases.len())).map(start).collect();
            threads.into_iter().flat_map(|thread| thread.join().expect("no job panics")).collect()
        });
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn run_case(&self, case: Case<'a>) -> CaseResult<'a> {
        let mut result = CaseResult { case, attempts: Vec::new() };
        if self.workers.are_cancelled() {
            return result;
        }
        self.console.started(&case);
        let folder = self.options.artifacts.as_ref().map(|all| all.join(artifacts::name(&case)));
        // An earlier run's would pass for this one's.
        folder.as_ref().map(fs::remove_dir_all);
        for nth in 1..=u64::from(self.options.retries) + 1 {
            let artifacts = folder.as_ref().map(|folder| folder.join(format!("attempt-{nth}")));
            result.attempts.push(self.attempt(&case, artifacts).unwrap_or_else(|error| {
                let failure = Failure::new(&case.test.place, "", &error.into());
                Attempt { ending: Ending::Failed(failure.into()), ..Attempt::default() }
            }));
            if result.status() != Status::Failed || self.workers.are_cancelled() {
                break;
            }
        }
        if self.options.fail_fast && result.status() == Status::Failed {
            self.workers.cancel();
        }
        self.console.finished(&result);
        result
    }

    fn attempt(&self, case: &Case, artifacts: Option<PathBuf>) -> anyhow::Result<Attempt> {
        let (test, environment) = (case.test, &self.workers.environment);
        let turn = self.turns.take(test);
        let attempt = self.workers.run(&Job {
            title: case.title(),
            file: test.place.file.to_path_buf(),
            line: test.place.line,
            lines: test.lines.clone(),
            folder: test.folder.clone(),
            scratch: Scratch::name_in(&environment.temporary)?,
            shell: case.shell,
            timeout_ms: self.options.timeout,
            shows_ci: environment.shows_ci(),
            updates: self.options.update.then(|| turn.files()),
            artifacts,
        })?;
        turn.settle(&attempt.used_snapshots);
        Ok(attempt)
    }
}
