//! What the runner and a worker send each other: one JSON line in, one out.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use shell_use_protocol::Shell;
use shell_use_term::{Size, Widths};
use shell_use_testkit::{Location, TestFailure, TestSetup};

use crate::verbs::SnapshotChange;

#[derive(Serialize, Deserialize)]
pub struct WorkerJob {
    pub title: String,
    /// From the runner's directory, in which the worker starts.
    pub location: Location,
    pub lines: Vec<(usize, String)>,
    pub setup: TestSetup,
    pub shell: Option<Shell>,
    pub size: Option<Size>,
    pub widths: Option<Widths>,
    /// The command that runs it again.
    pub command: String,
    pub timeout_ms: u64,
    /// With `-u`, the snapshots that are this attempt's to write.
    pub updates: Option<BTreeSet<PathBuf>>,
    /// A snapshot that differs is returned, and does not fail the attempt.
    pub reviews: bool,
    pub artifacts: Option<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Attempt {
    pub end: AttemptEnd,
    pub duration_ms: u64,
    /// The folder, if anything was saved.
    pub artifacts: Option<String>,
    pub used_snapshots: Vec<PathBuf>,
    pub written_snapshots: Vec<PathBuf>,
    pub changed_snapshots: Vec<SnapshotChange>,
    /// What went wrong around the test, and does not fail it.
    pub warnings: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub enum AttemptEnd {
    Passed,
    Failed(Box<TestFailure>),
    #[default]
    Cancelled,
}

impl Attempt {
    pub fn failure(&self) -> Option<&TestFailure> {
        if let AttemptEnd::Failed(failure) = &self.end { Some(failure) } else { None }
    }
}
