//! Records an attempt's steps, for the thread that may have to abort it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use shell_use_protocol::{Error, Result};
use shell_use_testkit::TestBed;

use super::steps;
use crate::frontends::script::{Observer, Step};
use crate::verbs::{Context, Outcome, Verb, sized_snapshot};

#[derive(Clone)]
pub struct Tracer {
    bed: Arc<TestBed>,
    /// `None` once the attempt has ended, and then no step may start.
    written_snapshots: Arc<Mutex<Option<Vec<PathBuf>>>>,
    /// The snapshots that are yet to be written. A second use of one compares.
    updates: BTreeSet<PathBuf>,
    snapshot: Option<PathBuf>,
    /// The number of the step that started last.
    latest: usize,
}

impl Tracer {
    pub fn new(bed: Arc<TestBed>, updates: BTreeSet<PathBuf>) -> Self {
        let written_snapshots = Arc::new(Mutex::new(Some(Vec::new())));
        Self { bed, written_snapshots, updates, snapshot: None, latest: 0 }
    }

    /// Returns the snapshots that were written.
    pub fn end(&self) -> Vec<PathBuf> {
        self.written_snapshots.lock().take().unwrap_or_default()
    }

    pub fn failed(&self, error: &Error) {
        self.bed.steps.lock().end(self.latest, error.output());
    }

    /// Whether the step under way compares a snapshot that it may not write.
    pub fn is_comparing(&self, context: &Context) -> bool {
        self.snapshot.is_some() && !context.snapshots.update
    }
}

impl Observer for Tracer {
    fn starting(&mut self, step: &Step, context: &mut Context) -> Result<()> {
        let (snapshots, size) = (&mut context.snapshots, context.defaults.size);
        self.snapshot =
            steps::snapshot(step).map(|file| snapshots.beside.join(sized_snapshot(&file, size)));
        snapshots.update = self.snapshot.as_ref().is_some_and(|file| self.updates.remove(file));
        let written_snapshots = self.written_snapshots.lock();
        if written_snapshots.is_none() {
            return Err(Error::internal("the test has ended"));
        }
        let effect = step.verb().map(Verb::step_effect).unwrap_or_default();
        let (location, session) = (step.location.clone(), context.caller.session.clone());
        self.latest = self.bed.steps.lock().start(location, step.text.clone(), effect, session);
        Ok(())
    }

    fn passed(&mut self, _: &Step, outcome: Outcome, context: &mut Context) -> Result<()> {
        self.bed.secrets.add_from(&context.caller)?;
        let written = self.snapshot.take().filter(|_| context.snapshots.last_was_written);
        if let Some(all) = &mut *self.written_snapshots.lock() {
            self.bed.steps.lock().end(self.latest, outcome.plain.as_deref());
            all.extend(written);
        }
        Ok(())
    }
}
