//! Passes a person's input on to the session, and notes how things stood before each.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::spell::{character, is_enter, key};
use crate::frontends::monitor::Gesture;
use crate::protocol::{
    Code, Error, Input, InputState, Key, Mouse, Resize, Result, SendInput, Waiting,
};
use crate::verbs::Context;

/// How long a key waits for the program to settle: after a line, and after a lesser input.
pub const LINE_PATIENCE_MS: u64 = 500;
const KEY_PATIENCE_MS: u64 = 120;
/// How long keys that were typed before leaving get to find a reader.
const LAST_KEYS: Duration = Duration::from_secs(3);
const SAVE_PAUSE: Duration = Duration::from_millis(500);

pub struct Entry {
    pub before: InputState,
    pub gesture: Gesture,
    pub is_secret: bool,
}

#[derive(Default)]
pub struct Journal {
    pub entries: Vec<Entry>,
    /// After the last entry.
    pub end: Option<InputState>,
}

pub struct Scribe {
    hands: Sender<Gesture>,
    work: JoinHandle<Journal>,
}

impl Scribe {
    /// `save` is called whenever the person pauses.
    pub fn start(
        context: Context,
        notify: impl Fn(Error) + Send + 'static,
        save: impl Fn(&Journal) + Send + 'static,
    ) -> Self {
        let (hands, inbox) = mpsc::channel();
        let (held, journal, left_at) = Default::default();
        let mut desk = Desk { context, inbox, held, journal, left_at };
        let work = thread::spawn(move || {
            while let Some(gesture) = desk.next(&save) {
                desk.pass_on(gesture, &notify).unwrap_or_else(&notify);
            }
            desk.journal.end = desk.context.input_state(LINE_PATIENCE_MS).ok();
            desk.journal
        });
        Self { hands, work }
    }

    pub fn hands(&self) -> &Sender<Gesture> {
        &self.hands
    }

    pub fn finish(self) -> Journal {
        drop(self.hands);
        self.work.join().expect("a panic ends the process")
    }
}

struct Desk {
    context: Context,
    inbox: Receiver<Gesture>,
    held: VecDeque<Gesture>,
    journal: Journal,
    left_at: Option<Instant>,
}

impl Desk {
    fn next(&mut self, save: impl Fn(&Journal)) -> Option<Gesture> {
        self.held.pop_front().or_else(|| match self.inbox.recv_timeout(SAVE_PAUSE) {
            Err(RecvTimeoutError::Timeout) => {
                self.journal.end = self.context.input_state(KEY_PATIENCE_MS).ok();
                save(&self.journal);
                self.inbox.recv().ok()
            }
            received => received.ok(),
        })
    }

    /// Keys wait for their reader: only then is it known whether they are a secret.
    fn pass_on(&mut self, mut gesture: Gesture, notify: impl Fn(Error)) -> Result<()> {
        let mut patience = self.patience(&gesture);
        let mut before = self.context.input_state(patience)?;
        while before.waiting == Waiting::No && !needs_no_reader(&gesture) {
            if self.take_inbox_and_give_up() {
                self.held.clear();
                return Ok(());
            }
            // As in any terminal, an interrupt discards what was typed ahead.
            if let Some(interrupt) = self.held.iter().position(is_interrupt) {
                gesture = self.held.drain(..=interrupt).next_back().expect("it was just found");
            }
            // In a burst the key before is read at once, long before the program settles.
            patience = match is_interrupt(&gesture) {
                true => LINE_PATIENCE_MS,
                false => (patience * 2).clamp(1, LINE_PATIENCE_MS),
            };
            before = self.context.input_state(patience)?;
            let is_stuck = before.waiting == Waiting::No && patience == LINE_PATIENCE_MS;
            if is_stuck && !is_interrupt(&gesture) {
                notify(
                    Code::NotMet.error("keys wait until the program reads · Ctrl+C interrupts it"),
                );
            }
        }
        if before.waiting == Waiting::Exited {
            return Ok(());
        }
        match gesture.clone() {
            Gesture::Input(input) => {
                drop(self.context.send(SendInput { input, options: Default::default() })?)
            }
            Gesture::Resize(size) => self.context.send(Resize(size))?,
        }
        let is_secret = self.is_secret(&gesture, &before);
        self.journal.entries.push(Entry { before, gesture, is_secret });
        Ok(())
    }

    fn take_inbox_and_give_up(&mut self) -> bool {
        loop {
            match self.inbox.try_recv() {
                Ok(gesture) => self.held.push_back(gesture),
                Err(TryRecvError::Empty) => return false,
                Err(TryRecvError::Disconnected) => {
                    return self.left_at.get_or_insert_with(Instant::now).elapsed() >= LAST_KEYS;
                }
            }
        }
    }

    /// None within what will be one step, so that typing and held keys do not lag.
    fn patience(&self, next: &Gesture) -> u64 {
        let Some(last) = self.journal.entries.last().map(|entry| &entry.gesture) else {
            return LINE_PATIENCE_MS;
        };
        match next {
            _ if is_enter(last) || is_interrupt(next) => LINE_PATIENCE_MS,
            _ if character(last).and(character(next)).is_some() => 0,
            _ if key(last).is_some() && key(last) == key(next) => 0,
            Gesture::Input(Input::Mouse(mouse)) if !matches!(**mouse, Mouse::Down(_)) => 0,
            _ => KEY_PATIENCE_MS,
        }
    }

    /// A prompt's words count only before the first key, or `password = 1` would hide itself.
    fn is_secret(&self, gesture: &Gesture, before: &InputState) -> bool {
        let is_text = |entry: &&Entry| matches!(entry.gesture, Gesture::Input(_));
        let last = self.journal.entries.iter().rfind(is_text);
        let in_line = last.filter(|last| !is_enter(&last.gesture) && !is_interrupt(&last.gesture));
        let is_named = before.names_a_secret && in_line.is_none_or(|last| last.is_secret);
        !needs_no_reader(gesture) && (before.echo_is_off || is_named)
    }
}

fn is_interrupt(gesture: &Gesture) -> bool {
    key(gesture).is_some_and(|key| ['c', 'z', '\\'].map(Key::ctrl).contains(&key))
}

fn needs_no_reader(gesture: &Gesture) -> bool {
    is_interrupt(gesture) || matches!(gesture, Gesture::Resize(_))
}
