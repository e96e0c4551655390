//! The steps that a test has taken, for its trace.

use std::collections::VecDeque;

use jiff::Timestamp;
use shell_use_protocol::{SessionName, quote};
use shell_use_support::text::truncate_middle;

use crate::Location;

const MAX_STEPS: usize = 10_000;
const MAX_OUTPUT_BYTES: usize = 8 << 10;

/// What a step does to its session.
#[derive(Clone, Default)]
pub struct StepEffect {
    /// The verb's name and its text, if it sends text that might be a password.
    pub typed: Option<(&'static str, String)>,
    /// It sends input, or starts or ends a session.
    pub acts: bool,
    /// It acts, and does not wait for the effect.
    pub returns_at_once: bool,
}

#[derive(Clone)]
pub struct StepRecord {
    pub location: Location,
    pub text: String,
    pub session: SessionName,
    pub effect: StepEffect,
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
        effect: StepEffect,
        session: SessionName,
    ) -> usize {
        let started = Timestamp::now();
        let record = StepRecord {
            location,
            text,
            session,
            effect,
            started,
            ended: None,
            output: String::new(),
        };
        self.steps.push_back(record);
        if self.steps.len() > MAX_STEPS {
            self.steps.pop_front();
            self.dropped += 1;
        }
        self.dropped + self.steps.len() - 1
    }

    pub fn end(&mut self, number: usize, output: Option<&str>) {
        let Some(step) = number.checked_sub(self.dropped).and_then(|it| self.steps.get_mut(it))
        else {
            return;
        };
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

    /// The step to blame for a bad end that was found later: the one that submitted the command which
    /// `message` names, or else the session's last input.
    pub fn cause_of(&self, session: &SessionName, message: &str) -> Option<&StepRecord> {
        let inputs = || self.steps.iter().filter(|it| it.effect.acts && it.session == *session);
        let is_named = |step: &&StepRecord| {
            step.effect.typed.as_ref().is_some_and(|(_, text)| message.starts_with(&quote(text)))
        };
        inputs().rfind(is_named).or(inputs().next_back())
    }

    pub fn to_vec(&self) -> Vec<StepRecord> {
        self.steps.iter().cloned().collect()
    }
}
