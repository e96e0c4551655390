//! The results of a run, and a file for each report format.

mod console;
mod github;
pub mod index;
pub mod json;
pub mod junit;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use shell_use_support::text;
use shell_use_testkit::TestFailure;

use super::job::{Attempt, AttemptEnd};
use super::plan::TestCase;

pub use self::console::ConsoleReporter;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CaseStatus {
    Passed,
    Flaky,
    Failed,
    /// By its `test` line, or because the run was stopped.
    Skipped,
}

pub struct CaseResult<'a> {
    pub case: TestCase<'a>,
    pub attempts: Vec<Attempt>,
}

impl CaseResult<'_> {
    pub fn status(&self) -> CaseStatus {
        match (self.attempts.last().map(|attempt| &attempt.end), self.failure()) {
            (Some(AttemptEnd::Passed), None) => CaseStatus::Passed,
            (Some(AttemptEnd::Passed), Some(_)) => CaseStatus::Flaky,
            (_, Some(_)) => CaseStatus::Failed,
            (_, None) => CaseStatus::Skipped,
        }
    }

    /// The latest.
    fn failure(&self) -> Option<&TestFailure> {
        self.attempts.iter().rev().find_map(Attempt::failure)
    }

    fn duration(&self) -> Duration {
        Duration::from_millis(self.attempts.iter().map(|attempt| attempt.duration_ms).sum())
    }

    fn artifacts(&self) -> impl Iterator<Item = &str> {
        self.attempts.iter().filter_map(|attempt| attempt.artifacts.as_deref())
    }
}

pub struct TestSummary<'a> {
    pub results: Vec<CaseResult<'a>>,
    pub unused_snapshots: Vec<PathBuf>,
    pub duration: Duration,
    pub interrupted: bool,
}

impl TestSummary<'_> {
    fn count(&self, status: CaseStatus) -> usize {
        self.results.iter().filter(|result| result.status() == status).count()
    }

    fn unused(&self) -> Vec<String> {
        self.unused_snapshots.iter().map(|file| text::one_line(&file.to_string_lossy())).collect()
    }

    /// From the runner's directory, as the tests' files are.
    fn written(&self) -> BTreeSet<String> {
        let mut written = BTreeSet::new();
        for CaseResult { case: TestCase { test, .. }, attempts } in &self.results {
            for file in attempts.iter().flat_map(|attempt| &attempt.written_snapshots) {
                let file = test
                    .location
                    .file
                    .with_file_name(file.strip_prefix(&test.folder).unwrap_or(file));
                written.insert(text::one_line(&file.to_string_lossy()));
            }
        }
        written
    }
}
