//! The steps that a test has taken, for its trace.

use std::collections::VecDeque;

use jiff::Timestamp;
use shell_use_protocol::{Error, Result, SessionName};
use shell_use_support::text::truncate_middle;

use crate::frontends::script::Location;
use crate::verbs::input::InputVerb;
use crate::verbs::lifecycle::LifecycleVerb;
use crate::verbs::{Outcome, Verb};

const MAX_STEPS: usize = 10_000;
const MAX_OUTPUT_BYTES: usize = 8 << 10;

#[derive(Clone)]
pub struct StepRecord {
    pub location: Location,
    pub text: String,
    pub session: SessionName,
    /// The verb's name and its text, if it sends text that might be a password.
    pub typed: Option<(&'static str, String)>,
    /// It sends input, or starts or ends a session.
    pub acts: bool,
    /// It acts, and does not wait for the effect.
    pub returns_at_once: bool,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub output: String,
}

/// It keeps the latest steps.
#[derive(Default)]
pub struct StepLog {
    steps: VecDeque<StepRecord>,
    dropped: usize,
}

impl StepLog {
    /// Returns the step's number.
    pub fn start(
        &mut self,
        location: Location,
        text: String,
        verb: Option<&Verb>,
        session: SessionName,
    ) -> usize {
        let (acts, returns_at_once) = match verb {
            Some(Verb::Input(input)) => {
                (true, !input.waits() && !matches!(input, InputVerb::Exec { .. }))
            }
            Some(Verb::Lifecycle(LifecycleVerb::Run { options, patterns, .. })) => {
                (true, !options.wait && patterns.is_empty())
            }
            Some(Verb::Lifecycle(_)) => (true, false),
            _ => (false, false),
        };
        let (typed, started) = (verb.and_then(typed_text), Timestamp::now());
        let (ended, output) = Default::default();
        let record = StepRecord {
            location,
            text,
            session,
            typed,
            acts,
            returns_at_once,
            started,
            ended,
            output,
        };
        self.steps.push_back(record);
        if self.steps.len() > MAX_STEPS {
            self.steps.pop_front();
            self.dropped += 1;
        }
        self.dropped + self.steps.len() - 1
    }

    pub fn end(&mut self, number: usize, result: Result<&Outcome, &Error>) {
        let Some(step) = number.checked_sub(self.dropped).and_then(|it| self.steps.get_mut(it))
        else {
            return;
        };
        let output = result.map_or_else(Error::output, |outcome| outcome.plain.as_deref());
        step.output = truncate_middle(output.unwrap_or_default(), MAX_OUTPUT_BYTES);
        step.ended = Some(Timestamp::now());
    }

    /// A step that found no session is tried again, and is then one step.
    pub fn forget(&mut self, number: usize) {
        if number + 1 == self.dropped + self.steps.len() {
            self.steps.pop_back();
        }
    }

    pub fn last(&self) -> Option<&StepRecord> {
        self.steps.back()
    }

    pub fn to_vec(&self) -> Vec<StepRecord> {
        self.steps.iter().cloned().collect()
    }
}

fn typed_text(verb: &Verb) -> Option<(&'static str, String)> {
    let (name, input) = match verb {
        Verb::Input(InputVerb::Submit(input)) => ("submit", input),
        Verb::Input(InputVerb::Type { input, .. }) => ("type", input),
        Verb::Input(InputVerb::Paste(input)) => ("paste", input),
        Verb::Input(InputVerb::Write(input)) => ("write", input),
        _ => return None,
    };
    Some((name, input.text.as_ref()?.to_string_lossy().into()))
}
