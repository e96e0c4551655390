//! The results of a run, and a file for each form in which they are told.

mod console;
mod github;
pub mod json;
pub mod junit;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

pub use self::console::Console;
use super::job::{Attempt, Ending, Failure};
use super::plan::Case;
use crate::support::text;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Flaky,
    Failed,
    /// Not started, or broken off, because the run was stopped.
    Skipped,
}

pub struct CaseResult<'a> {
    pub case: Case<'a>,
    pub attempts: Vec<Attempt>,
}

impl CaseResult<'_> {
    pub fn status(&self) -> Status {
        match (self.attempts.last().map(|attempt| &attempt.ending), self.failure()) {
            (Some(Ending::Passed), None) => Status::Passed,
            (Some(Ending::Passed), Some(_)) => Status::Flaky,
            (_, Some(_)) => Status::Failed,
            (_, None) => Status::Skipped,
        }
    }

    /// The latest.
    fn failure(&self) -> Option<&Failure> {
        self.attempts.iter().rev().find_map(Attempt::failure)
    }

    fn duration(&self) -> Duration {
        Duration::from_millis(self.attempts.iter().map(|attempt| attempt.duration_ms).sum())
    }

    fn artifacts(&self) -> impl Iterator<Item = &str> {
        self.attempts.iter().filter_map(|attempt| attempt.artifacts.as_deref())
    }
}

pub struct Summary<'a> {
    pub results: Vec<CaseResult<'a>>,
    pub unused_snapshots: Vec<PathBuf>,
    pub duration: Duration,
    pub interrupted: bool,
}

impl Summary<'_> {
    fn count(&self, status: Status) -> usize {
        self.results.iter().filter(|result| result.status() == status).count()
    }

    fn unused(&self) -> Vec<String> {
        self.unused_snapshots.iter().map(|file| text::one_line(&file.to_string_lossy())).collect()
    }

    /// From the runner's directory, as the tests' files are.
    fn written(&self) -> BTreeSet<String> {
        let mut written = BTreeSet::new();
        for CaseResult { case: Case { test, .. }, attempts } in &self.results {
            for file in attempts.iter().flat_map(|attempt| &attempt.written_snapshots) {
                let file =
                    test.place.file.with_file_name(file.strip_prefix(&test.folder).unwrap_or(file));
                written.insert(text::one_line(&file.to_string_lossy()));
            }
        }
        written
    }
}
