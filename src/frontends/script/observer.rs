//! What a run tells of its steps.

use super::Step;
use crate::protocol::{Error, Result};
use crate::verbs::{Context, Outcome};

/// Hears of each step, also of those inside a `batch` or `checklist` line. An error stops the run.
pub trait Observer {
    /// `context` is addressed to the step's session.
    fn starting(&mut self, _step: &Step, _context: &mut Context) -> Result<()> {
        Ok(())
    }

    /// A stage has no outcome, and nor has a `batch` line.
    fn passed(&mut self, _step: &Step, _outcome: Outcome, _context: &mut Context) -> Result<()> {
        Ok(())
    }

    /// How a `checklist` is getting on.
    fn progress(&mut self, _line: &str) {}
}

pub struct Failure<'a> {
    /// The innermost.
    pub step: &'a Step,
    pub error: Box<Error>,
}

pub type Ran<'a, T = ()> = Result<T, Failure<'a>>;

impl Step {
    pub(super) fn failure(&self, error: Error) -> Failure<'_> {
        Failure { step: self, error: Box::new(error) }
    }
}
