//! Records an attempt's steps, for the thread that may have to abort it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use shell_use_protocol::{Error, Result};

use super::{StepLog, steps};
use crate::frontends::script::{Observer, Step};
use crate::verbs::{Context, Outcome, sized_snapshot};

#[derive(Default)]
pub struct AttemptLog {
    pub steps: StepLog,
    pub written_snapshots: Vec<PathBuf>,
}

/// The trace is gone once the attempt has ended, and then no step may start.
#[derive(Clone)]
pub struct Tracer {
    trace: Arc<Mutex<Option<AttemptLog>>>,
    /// The snapshots that are yet to be written. A second use of one compares.
    updates: BTreeSet<PathBuf>,
    snapshot: Option<PathBuf>,
    /// The number of the step that started last.
    latest: usize,
}

impl Tracer {
    pub fn new(updates: BTreeSet<PathBuf>) -> Self {
        Self {
            trace: Arc::new(Mutex::new(Some(AttemptLog::default()))),
            updates,
            snapshot: None,
            latest: 0,
        }
    }

    pub fn end(&self) -> AttemptLog {
        self.trace.lock().take().unwrap_or_default()
    }

    pub fn failed(&self, error: &Error) {
        self.trace.lock().iter_mut().for_each(|trace| trace.steps.end(self.latest, Err(error)));
    }

    /// Whether the step under way compares a snapshot that it may not write.
    pub fn is_comparing(&self, context: &Context) -> bool {
        self.snapshot.is_some() && !context.preset.snapshots.update
    }
}

impl Observer for Tracer {
    fn starting(&mut self, step: &Step, context: &mut Context) -> Result<()> {
        let (snapshots, size) = (&mut context.preset.snapshots, context.preset.size);
        self.snapshot =
            steps::snapshot(step).map(|file| snapshots.beside.join(sized_snapshot(&file, size)));
        snapshots.update = self.snapshot.as_ref().is_some_and(|file| self.updates.remove(file));
        let session = context.caller.session.clone();
        let mut trace = self.trace.lock();
        let steps = &mut trace.as_mut().ok_or_else(|| Error::internal("the test has ended"))?.steps;
        self.latest = steps.start(step.location.clone(), step.text.clone(), step.verb(), session);
        Ok(())
    }

    fn passed(&mut self, _: &Step, outcome: Outcome, context: &mut Context) -> Result<()> {
        let written = self.snapshot.take().filter(|_| context.preset.snapshots.last_was_written);
        if let Some(trace) = &mut *self.trace.lock() {
            trace.steps.end(self.latest, Ok(&outcome));
            trace.written_snapshots.extend(written);
        }
        Ok(())
    }
}
