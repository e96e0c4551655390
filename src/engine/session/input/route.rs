//! Decides whom the next input is for, and when they are ready for it.

use tokio::time::Instant;

use super::encode::{encode, overlong_line};
use super::{Chunk, InputQueue, Payload, QueuedInput, Recipient, SendStatus};
use crate::engine::session::commands::Phase;
use crate::engine::session::readiness::{
    EVENT_LOOP_SILENCE, GUESS_SILENCE, Readiness, seems_to_ask,
};
use crate::prelude::*;
use crate::sys::Activity;

/// A raw-mode program that is never seen to block still gets its line after this long.
const RAW_PROGRAM_WAIT: Duration = Duration::from_millis(500);

#[derive(PartialEq)]
enum Route {
    Shell,
    Program,
    /// The shell is busy; the caller need not wait for it.
    Later,
    /// The shell, once its line has been cleared.
    Clear,
    /// A matter of moments.
    Soon,
}

impl InputQueue {
    /// Starts sending the next item if its turn has come. Returns whether the queue has moved.
    pub(super) fn start_next(&mut self, to: &mut Recipient) -> bool {
        let status = self.status();
        let Some(item) = self.waiting.front() else { return false };
        let route = route(item, &mut self.starting_until, &mut to.readiness(status));
        if route == Route::Clear {
            to.commands.typed(false, false, to.terminal);
            self.writer.start(vec![Chunk::CANCEL], None, item.timeout);
            return true;
        }
        let too_long = overlong_line(&item.payload, &self.writer, to);
        let deadline = item.since + item.timeout;
        let refusal = match too_long.filter(|_| route != Route::Shell) {
            Some(error)
                if route == Route::Program
                    && to.readiness(status).idle_reader(EVENT_LOOP_SILENCE).is_some() =>
            {
                Some(error)
            }
            Some(error) if item.confirmation.is_some() && to.timer.has_passed(deadline) => {
                let sent = format!("timed out with 0 of {} bytes sent", item.payload.len());
                let message = format!("{sent}: the program is not reading, and {error}");
                Some(Error { code: Code::Timeout, message, ..error })
            }
            // The program may yet switch to raw mode, or the shell come back to its prompt.
            Some(_) => return false,
            None if matches!(route, Route::Later | Route::Soon) => {
                if route == Route::Later || to.timer.has_passed(deadline) {
                    let callers = self.waiting.iter_mut().flat_map(|item| item.confirmation.take());
                    callers.for_each(|caller| drop(caller.send(Ok(SendStatus::Queued))));
                }
                return false;
            }
            None => None,
        };
        let Some(QueuedInput { payload, confirmation, timeout, .. }) = self.pop() else {
            return false;
        };
        let encoded = || encode(payload, route == Route::Shell, &mut self.writer, to);
        match refusal.map_or_else(encoded, Err) {
            Ok(chunks) => self.writer.start(chunks, confirmation, timeout),
            Err(error) => self.fail(confirmation, error),
        }
        true
    }
}

fn route(item: &QueuedInput, starting_until: &mut Option<Instant>, now: &mut Readiness) -> Route {
    let (is_line, phase) = (item.payload.is_line(), now.commands.phase());
    match phase {
        Phase::Prompt | Phase::Continuation if !is_line => Route::Program,
        Phase::Running | Phase::Starting if is_line || phase == Phase::Starting => {
            if command_takes_input(item, now) {
                Route::Program
            } else {
                Route::Later
            }
        }
        Phase::Untracked | Phase::Running => {
            starting_until
                .take_if(|limit| !now.process.may_be_busy() || now.timer.has_passed(*limit));
            if starting_until.is_some() { Route::Soon } else { Route::Program }
        }
        _ if now.shell_is_at_rest() => match is_line {
            true if now.commands.take_unread_reply() => Route::Clear,
            true => Route::Shell,
            false => Route::Program,
        },
        // A hook may ask a question, or hang until it is interrupted.
        Phase::Returning if !now.process.is_raw() && command_takes_input(item, now) => {
            Route::Program
        }
        _ if item.payload.signal_key().is_some()
            && now.timer.has_passed(item.since + RAW_PROGRAM_WAIT) =>
        {
            Route::Program
        }
        _ => Route::Soon,
    }
}

/// Whether input sent now would go to the running command, not lie in wait for the shell.
fn command_takes_input(item: &QueuedInput, now: &mut Readiness) -> bool {
    if item.payload.signal_key().is_some() || now.idle_reader(EVENT_LOOP_SILENCE).is_some() {
        return true;
    }
    if now.process.activity() == Some(Activity::Unknown) {
        // Typed ahead, a tab would make the shell complete.
        let survives = !matches!(&item.payload, Payload::Submit(text) if text.contains('\t'));
        let starting = now.commands.phase() == Phase::Starting;
        return now.commands.feeds_a_raw_program()
            || (now.timer.is_silent_for(GUESS_SILENCE)
                && ((survives && !starting) || seems_to_ask(now.process, now.terminal)));
    }
    now.process.is_raw()
        && now.process.runs_a_child()
        && now.timer.has_passed(item.since + RAW_PROGRAM_WAIT)
}
