//! Passes a person's input on to the session, and records the session's state before each.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::time::{Duration, Instant};

use shell_use_protocol::{Input, InputState, Mouse, Result, Waiting, quote};
use shell_use_support::secrets::count_stars;
use shell_use_term::KeyCode;

use super::compose::typed_text;
use super::steps;
use crate::frontends::monitor::{AssertionChoice, FLUSH_TIMEOUT, UserAction};
use crate::verbs::Context;

/// How long a key waits for the program to settle: after a line, and after any other input.
pub const LINE_SETTLE_MS: u64 = 500;
const KEY_SETTLE_MS: u64 = 120;
const SAVE_PAUSE: Duration = Duration::from_millis(500);

pub struct InputRecord {
    pub before: InputState,
    pub action: UserAction,
    pub is_secret: bool,
}

#[derive(Default)]
pub struct ActionLog {
    pub entries: Vec<InputRecord>,
    /// After the last entry.
    pub end: Option<InputState>,
    /// What the names of its snapshots start with.
    pub name: String,
}

impl ActionLog {
    /// Marks what was typed into a field that has shown stars for it, or that is a password's or
    /// a line's and has shown nothing. Only the screen afterwards tells that from any other typing.
    fn mark_hidden_fields(&mut self) {
        let is_typing = |it: &InputRecord| {
            it.action.character().is_some()
                || matches!(it.action, UserAction::Input(Input::Paste(_)))
                || it.action.unmodified_key() == Some(KeyCode::Backspace)
        };
        let stars = |state: &InputState| count_stars(&state.text);
        let mut start = 0;
        while start < self.entries.len() {
            let end = start + self.entries[start..].iter().take_while(|it| is_typing(it)).count();
            let (run, after) =
                (&self.entries[start..end], self.entries.get(end).map(|it| &it.before));
            if let Some((first, after)) = run.first().zip(after.or(self.end.as_ref())) {
                let typed = typed_text(run);
                let is_shown =
                    after.text.matches(&typed).count() > first.before.text.matches(&typed).count();
                let has_stars = 2 * stars(after).saturating_sub(stars(&first.before))
                    >= typed.chars().count().max(4);
                // Only a full-screen program takes a whole word's keys for commands.
                let is_word = !first.before.full_screen && typed.chars().count() >= 4;
                let is_silent = after.text == first.before.text;
                if !is_shown && (has_stars || is_silent && (is_word || first.before.names_a_secret))
                {
                    self.entries[start..end].iter_mut().for_each(|it| it.is_secret = true);
                }
            }
            start = end + 1;
        }
    }

    /// Of the snapshot that is taken after this many entries.
    pub fn snapshot_name(&self, entries: usize) -> String {
        let is_snapshot =
            |it: &&InputRecord| matches!(it.action, UserAction::Assert(AssertionChoice::Snapshot));
        format!("{}-{}", self.name, self.entries[..entries].iter().filter(is_snapshot).count() + 1)
    }
}

/// Runs until `inbox` closes. `save` is called whenever the person pauses.
pub fn capture(
    context: Context,
    name: String,
    inbox: Receiver<UserAction>,
    notify: impl Fn(String),
    save: impl Fn(&ActionLog),
) -> ActionLog {
    let (queued, left_at) = Default::default();
    let log = ActionLog { name, ..ActionLog::default() };
    let mut capture = InputCapture { context, inbox, queued, log, left_at };
    while let Some(action) = capture.next(&save) {
        capture.forward(action, &notify).unwrap_or_else(|error| notify(error.message));
    }
    capture.log.end = capture.context.input_state(LINE_SETTLE_MS).ok();
    capture.log.mark_hidden_fields();
    capture.log
}

struct InputCapture {
    context: Context,
    inbox: Receiver<UserAction>,
    queued: VecDeque<UserAction>,
    log: ActionLog,
    left_at: Option<Instant>,
}

impl InputCapture {
    fn next(&mut self, save: impl Fn(&ActionLog)) -> Option<UserAction> {
        self.queued.pop_front().or_else(|| match self.inbox.recv_timeout(SAVE_PAUSE) {
            Err(RecvTimeoutError::Timeout) => {
                self.log.end = self.context.input_state(KEY_SETTLE_MS).ok();
                self.log.mark_hidden_fields();
                save(&self.log);
                self.inbox.recv().ok()
            }
            received => received.ok(),
        })
    }

    /// Keys wait for their reader: only then is it known whether they are a secret.
    fn forward(&mut self, mut action: UserAction, notify: impl Fn(String)) -> Result<()> {
        let mut timeout_ms = self.settle_timeout(&action);
        let mut before = self.context.input_state(timeout_ms)?;
        while before.waiting == Waiting::No && !needs_no_reader(&action) {
            if self.drain_inbox_until_timeout() {
                self.queued.clear();
                return Ok(());
            }
            // As in any terminal, an interrupt discards what was typed ahead.
            if let Some(interrupt) = self.queued.iter().position(UserAction::is_interrupt) {
                action = self.queued.drain(..=interrupt).next_back().expect("it was just found");
            }
            // In a burst the key before is read at once, long before the program settles.
            timeout_ms = match action.is_interrupt() {
                true => LINE_SETTLE_MS,
                false => (timeout_ms * 2).clamp(1, LINE_SETTLE_MS),
            };
            before = self.context.input_state(timeout_ms)?;
            let is_stuck = before.waiting == Waiting::No && timeout_ms == LINE_SETTLE_MS;
            if is_stuck && !action.is_interrupt() {
                notify("keys wait until the program reads · Ctrl+C interrupts it".into());
            }
        }
        if before.waiting == Waiting::Exited {
            return Ok(());
        }
        action.clone().send(&mut self.context)?;
        match &action {
            UserAction::Assert(AssertionChoice::Snapshot) => {
                let name = self.log.snapshot_name(self.log.entries.len());
                steps::run(&["expect", "snapshot", "-u", "--", &name], &mut self.context)?;
                notify(format!("saved the snapshot {name}"));
            }
            UserAction::Assert(AssertionChoice::Text(text)) => {
                notify(format!("asserted {}", quote(text)))
            }
            _ => {}
        }
        let is_secret = self.is_secret(&action, &before);
        self.log.entries.push(InputRecord { before, action, is_secret });
        Ok(())
    }

    /// Queues what has been typed. True once the person has left and `FLUSH_TIMEOUT` has passed.
    fn drain_inbox_until_timeout(&mut self) -> bool {
        loop {
            match self.inbox.try_recv() {
                Ok(action) => self.queued.push_back(action),
                Err(TryRecvError::Empty) => return false,
                Err(TryRecvError::Disconnected) => {
                    let left_at = self.left_at.get_or_insert_with(Instant::now);
                    return left_at.elapsed() >= FLUSH_TIMEOUT;
                }
            }
        }
    }

    /// Zero within what will be one step, so that typing and held keys do not lag.
    fn settle_timeout(&self, next: &UserAction) -> u64 {
        let Some(last) = self.log.entries.last().map(|entry| &entry.action) else {
            return LINE_SETTLE_MS;
        };
        match next {
            _ if last.is_enter() || next.is_interrupt() => LINE_SETTLE_MS,
            _ if last.character().and(next.character()).is_some() => 0,
            _ if last.key().is_some() && last.key() == next.key() => 0,
            _ if next.mouse().is_some_and(|mouse| !matches!(mouse, Mouse::Down(_))) => 0,
            _ => KEY_SETTLE_MS,
        }
    }

    /// A prompt's words count only before the first key, or `password = 1` would hide itself.
    fn is_secret(&self, action: &UserAction, before: &InputState) -> bool {
        let is_text = |entry: &&InputRecord| matches!(entry.action, UserAction::Input(_));
        let last = self.log.entries.iter().rfind(is_text);
        let in_line = last.filter(|last| !last.action.is_enter() && !last.action.is_interrupt());
        let is_named = before.names_a_secret
            && !before.full_screen
            && in_line.is_none_or(|last| last.is_secret);
        !needs_no_reader(action) && (before.echo_is_off || is_named)
    }
}

fn needs_no_reader(action: &UserAction) -> bool {
    action.is_interrupt() || matches!(action, UserAction::Resize(_) | UserAction::Assert(_))
}
