//! Decides whom the next input is for, and when they are ready for it.

use std::time::Duration;

use shell_use_protocol::{Code, Error, Shell, millis, quote};
use shell_use_term::StatusState;
use tokio::time::Instant;

use super::encode::{command_text, is_command, overlong_line};
use super::order::ShellCommand;
use super::payload::{Chunk, Payload, echo_of};
use super::queue::{InputQueue, QueuedInput};
use super::receipt::{Receipt, SendStatus};
use super::recipient::Recipient;
use crate::classifier::timing::PAUSE;
use crate::classifier::{Activity, Policy};
use crate::session::commands::Phase;
use crate::session::input::Destination;
use crate::session::input::encode::encode;
use crate::session::status::Readiness;

/// A full-screen program that is never seen to block still gets its line after this long.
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
        to.place.observe(to.process, to.terminal, to.commands);
        if let Err(error) = to.place.admit(item.ticket, to.commands)
            && !runs_nothing_unseen(&item.payload, to)
        {
            self.question = None;
            return self.refuse_next(error);
        }
        let deadline = item.since + item.timeout;
        let now = to.readiness(status);
        self.question.take_if(|_| item.payload.signal_key().is_some());
        let has_gone = self.question.as_ref().map_or(Some(false), |it| it.has_gone(&now));
        if let Some(question) = self.question.take_if(|_| has_gone == Some(true)) {
            let error = question.refusal(&now);
            if question.is_answered_in_part {
                self.discard_leftover();
            }
            return self.refuse_next(error);
        }
        if let Some(question) = item.answers.as_ref().filter(|it| it.has_ended(&now)) {
            return self.refuse_next(question.refusal(&now));
        }
        let edits_first =
            self.deliveries.line_edit.is_some() && now.commands.phase() == Phase::Prompt;
        let route = match has_gone.is_none() || edits_first {
            true => Route::Soon,
            false => route(item, &mut self.starting_until, &now),
        };
        if let Some(error) = misdirected(item, &route, &now) {
            return self.refuse_next(error);
        }
        if matches!(route, Route::Clear | Route::Shell) && to.commands.loader().is_none() {
            to.commands.take_unread_reply();
        }
        if route == Route::Clear {
            to.commands.typed(false, false, to.terminal);
            self.writer.start(
                vec![Chunk::cancel()],
                Receipt::default(),
                item.timeout,
                to.timer.now(),
            );
            return true;
        }
        let too_long = overlong_line(&item.payload, &self.writer, to);
        let refusal = match too_long.filter(|_| route != Route::Shell) {
            Some(error)
                if route == Route::Program
                    && to.readiness(status).reader(&Policy::DELIVERY).is_some() =>
            {
                Some(error)
            }
            Some(error) if !item.receipt.is_queued() && to.timer.has_passed(deadline) => {
                let sent = format!("timed out with 0 of {} bytes sent", item.payload.len());
                let message = format!("{sent}: the program is not reading, and {error}");
                Some(Error { code: Code::Timeout, message, ..error })
            }
            // The program may yet switch to raw mode, or the shell come back to its prompt.
            Some(_) => return false,
            None if matches!(route, Route::Later | Route::Soon) => {
                if route == Route::Later && to.readiness(status).is_reading() {
                    item.receipt.set_note(
                        "the line is held until the command asks for input or ends".into(),
                    );
                }
                if route == Route::Later || to.timer.has_passed(deadline) {
                    self.waiting
                        .iter()
                        .for_each(|item| item.receipt.set_status(SendStatus::Queued));
                }
                return false;
            }
            None => None,
        };
        if let Some(error) = refusal {
            return self.refuse_next(error);
        }
        self.pop().map(|item| self.start(item, route == Route::Shell, to)).is_some()
    }

    fn refuse_next(&mut self, error: Error) -> bool {
        self.pop().map(|item| self.fail(&item.receipt, error)).is_some()
    }

    fn start(&mut self, item: QueuedInput, to_shell: bool, to: &mut Recipient) {
        let QueuedInput { payload, receipt, ticket, timeout, .. } = item;
        let (is_exec, directory) = match &payload {
            Payload::Exec { directory, .. } => (true, directory.clone()),
            _ => (false, None),
        };
        match &payload {
            Payload::Submit(text) | Payload::Exec { text, .. } => to.place.note_line(text),
            Payload::Paste(text) => to.place.note_keys(text),
            Payload::Raw(chunks) => to.place.note_keys(&echo_of(chunks)),
        }
        to.place.note_row(to.terminal.cursor().line);
        let is_partial =
            self.question.is_some() && !payload.ends_a_line() && !to.process.may_be_raw();
        self.question.take_if(|_| !is_partial);
        self.question.iter_mut().for_each(|question| question.is_answered_in_part = true);
        if let Payload::Submit(text) | Payload::Exec { text, .. } = &payload
            && to_shell
            && to.can_load()
            && (is_exec || is_command(text))
        {
            let command = ShellCommand { text: command_text(text), is_exec, directory, ticket };
            return self.deliver_command(command, receipt, timeout, to);
        }
        if directory.is_some() {
            let message = "not run: --cwd needs a shell whose line editor can load a command, which \
                cmd, bash before 4.4 and a shell with editing turned off cannot";
            return self.fail(&receipt, Error::usage(message));
        }
        if payload.signal_key() == Some('c') && to.commands.phase() == Phase::Running {
            self.note_interrupt(to.process.io_mut());
        }
        // fish puts back the settings that an earlier program left, and has no hook after that.
        if payload.signal_key().is_some() && to.commands.shell() == Some(Shell::Fish) {
            to.process.io().enable_signal_keys();
        }
        let was_running = to.commands.running().is_some();
        let is_line_of_keys = was_running && payload.is_line() && to.process.is_raw();
        let is_read = is_line_of_keys
            && (to.place.has_host() || matches!(to.process.activity(), Some(Activity::Reading(_))));
        match encode(payload, to_shell, &mut self.writer, to) {
            Ok(chunks) => {
                receipt.set_destination(Destination {
                    command: to.commands.current().map(|command| command.number),
                    is_answer: was_running,
                    next_command: to.commands.next_number(),
                });
                self.writer.start(chunks, receipt, timeout, to.timer.now());
                if let Some(command) = to.commands.running().filter(|_| is_read) {
                    self.writer.reserve_enter(command);
                }
            }
            Err(error) => self.fail(&receipt, error),
        }
    }
}

/// Whether input may go to a shell that it was not meant for.
fn runs_nothing_unseen(payload: &Payload, to: &Recipient) -> bool {
    payload.signal_key().is_some() && payload.len() == 1 || to.has_person && !payload.is_line()
}

/// Why a line must not go where it would.
fn misdirected(item: &QueuedInput, route: &Route, now: &Readiness) -> Option<Error> {
    let why = match (&item.payload, route) {
        (Payload::Exec { .. }, Route::Program | Route::Later) => now.commands.describe_running(),
        (Payload::Exec { .. }, Route::Soon) if now.timer.has_passed(item.since + item.timeout) => {
            "the shell has not come back to its prompt".into()
        }
        (Payload::Submit(text), _) if text.chars().count() > 1 && now.rc_file_reads_a_key() => {
            let prompt = quote(&now.terminal.prompt_line());
            format!("the shell's rc files wait for one key at {prompt}; answer with `press`")
        }
        _ => return None,
    };
    Some(now.terminal.failure(Code::NotRun, format!("not run: {why}")))
}

fn route(item: &QueuedInput, starting_until: &mut Option<Instant>, now: &Readiness) -> Route {
    let (is_line, phase) = (item.payload.is_line(), now.commands.phase());
    match phase {
        // zsh acts on a signal that comes just before it blocks only at the next key, which is lost.
        Phase::Prompt | Phase::Continuation
            if item.payload.signal_key().is_some()
                && now.process.may_be_busy()
                && !now.timer.has_passed(item.since + RAW_PROGRAM_WAIT) =>
        {
            Route::Soon
        }
        Phase::Prompt | Phase::Continuation if !is_line => Route::Program,
        Phase::Running | Phase::Starting if is_line || phase == Phase::Starting => {
            if command_takes_input(item, now) {
                Route::Program
            } else if phase == Phase::Starting && now.process.activity().is_none() {
                Route::Soon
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
            true if now.commands.loader().is_none() && now.commands.has_unread_reply() => {
                Route::Clear
            }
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
fn command_takes_input(item: &QueuedInput, now: &Readiness) -> bool {
    if item.payload.signal_key().is_some() {
        return true;
    }
    let (was_told, is_full_screen) =
        (now.process.observer.is_done(), now.terminal.is_full_screen());
    let is_working =
        now.terminal.status().current().is_some_and(|it| it.state == StatusState::Working);
    let is_standing =
        matches!(now.process.activity(), Some(Activity::Reading(it)) if it.is_standing);
    // A line that has found no reader at once was meant for later, unless the command comes to ask.
    let is_held = !is_full_screen
        && now.commands.phase() == Phase::Running
        && (is_standing && !now.process.is_raw()
            || now.timer.has_passed(item.since + millis(PAUSE)));
    let policy = match () {
        () if was_told => Policy::reader(0),
        () if is_working || is_held => Policy::QUESTION,
        () => Policy::DELIVERY,
    };
    if now.wants_input(&policy).is_some() {
        return true;
    }
    if is_working {
        return false;
    }
    if now.process.activity() == Some(Activity::Unknown) {
        // Typed ahead, a tab would make the shell complete.
        let survives = !matches!(&item.payload, Payload::Submit(text) if text.contains('\t'));
        let starting = now.commands.phase() == Phase::Starting;
        return now.commands.feeds_a_raw_program()
            || survives && !starting && now.timer.is_silent_for(millis(PAUSE));
    }
    // ffmpeg looks for keys too, and would eat the line.
    (is_full_screen || was_told)
        && now.process.is_raw()
        && now.process.runs_a_child()
        && now.timer.has_passed(item.since + RAW_PROGRAM_WAIT)
}
