//! Remembers the inputs after which a program's timers have drawn nothing more.

use std::collections::HashMap;

use tokio::time::Instant;

use crate::classifier::timing::{Millis, PAUSE};

/// How often an input must have been harmless before its timers are no longer waited for.
const TRIALS: u8 = 2;
const MAX_INPUTS: usize = 256;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Repeatable {
    /// Any text that shows as it is typed.
    TypedText,
    Keys(String),
}

#[derive(Clone, Copy)]
enum Experience {
    Harmless { trials: u8, longest_timer: Millis },
    DrewLater,
}

/// The latest input, from the moment at which it first looked done.
struct CurrentTrial {
    input: Repeatable,
    since: Instant,
    longest_timer: Millis,
    is_counted: bool,
}

#[derive(Default)]
pub struct RepeatMemory {
    /// The process that all this is about.
    reader: u32,
    inputs: HashMap<Repeatable, Experience>,
    trial: Option<CurrentTrial>,
}

impl RepeatMemory {
    pub fn begin_input(&mut self) {
        self.trial = None;
    }

    /// The program has drawn an answer and is blocked, perhaps with a timer pending.
    pub fn note_rest(
        &mut self,
        reader: u32,
        input: Repeatable,
        timer: Option<Millis>,
        now: Instant,
    ) {
        if reader != self.reader || self.inputs.len() >= MAX_INPUTS {
            *self = Self { reader, ..Self::default() };
        }
        let trial = CurrentTrial { input, since: now, longest_timer: 0, is_counted: false };
        let trial = self.trial.get_or_insert(trial);
        trial.longest_timer = trial.longest_timer.max(timer.filter(|&it| it <= PAUSE).unwrap_or(0));
    }

    /// Also after a wait has returned, so that one wrong answer is the last.
    pub fn note_drawing(&mut self, time: Instant) {
        let is_due_to_it = |trial: &mut CurrentTrial| {
            time > trial.since && (!trial.is_counted || super::elapsed(trial.since, time) < PAUSE)
        };
        let trial = self.trial.take_if(is_due_to_it);
        self.inputs.extend(trial.map(|trial| (trial.input, Experience::DrewLater)));
    }

    /// The program is known to be done.
    pub fn note_done(&mut self) {
        let Some(trial) = self.trial.as_mut().filter(|trial| !trial.is_counted) else { return };
        trial.is_counted = true;
        let first = Experience::Harmless { trials: 0, longest_timer: 0 };
        if let Experience::Harmless { trials, longest_timer } =
            self.inputs.entry(trial.input.clone()).or_insert(first)
        {
            (*trials, *longest_timer) =
                (trials.saturating_add(1), trial.longest_timer.max(*longest_timer));
        }
    }

    pub fn harmless_timer(&self, reader: u32, input: &Repeatable) -> Option<Millis> {
        match self.inputs.get(input).filter(|_| reader == self.reader)? {
            &Experience::Harmless { trials: TRIALS.., longest_timer } => Some(longest_timer),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn an_input_is_trusted_after_two_trials_and_until_it_draws_late() {
        let (mut memory, key, now) =
            (RepeatMemory::default(), Repeatable::TypedText, Instant::now());
        let mut trial = |draws_late: bool| {
            memory.begin_input();
            memory.note_rest(1, key.clone(), Some(30), now);
            memory.note_done();
            draws_late.then(|| memory.note_drawing(now + Duration::from_millis(30)));
            [1, 2].map(|reader| memory.harmless_timer(reader, &key))
        };
        let results = [false, false, true, false].map(&mut trial);
        assert_eq!(results, [[None, None], [Some(30), None], [None, None], [None, None]]);
    }
}
