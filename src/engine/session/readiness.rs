//! Whether the shell is at rest, and whether the program wants input.

use std::time::Duration;

use serde::Serialize;

use super::Session;
use super::commands::{Line, Phase};
use crate::engine::shell::Foreground;
use crate::protocol::Shell;
use crate::sys::{self, Activity, LineDiscipline, Reader, Scope};
use crate::term::Page;

/// An event loop or a second thread may still be about to draw: a few frames at 60 a second.
pub const EVENT_LOOP_SILENCE: Duration = Duration::from_millis(50);
/// A wait this short is a pause in the program's work, so it is sat out.
const SHORT_TIMEOUT: Duration = Duration::from_millis(200);
/// Programs wait up to a second to tell the Escape key from the start of a sequence.
const ESCAPE_TIMEOUT: Duration = Duration::from_millis(1100);
const TIMEOUT_MARGIN: Duration = Duration::from_millis(10);
/// Where the kernel will not say, silence this long stands in for it.
pub const GUESS_SILENCE: Duration = Duration::from_millis(250);
/// The same, when nothing on the screen asks for input either.
const LONG_GUESS_SILENCE: Duration = Duration::from_secs(2);
/// Long, because a full-screen program that is only slow looks the same.
const POLLING_GUESS: Duration = Duration::from_secs(3);
/// A line editor that goes back to reading for this long has not accepted the line.
const EDITOR_SILENCE: Duration = Duration::from_millis(150);

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Settled {
    Input,
    Prompt,
    Exit,
    /// Only a guess.
    Quiet,
}

impl Session {
    /// Whether the shell waits at its prompt, or for the rest of a line, with all input taken.
    pub(super) fn shell_is_at_rest(&mut self) -> bool {
        if self.exit.is_some() {
            return false;
        }
        match (self.tracker.phase(), self.tracker.line()) {
            (Phase::Untracked | Phase::Starting | Phase::Running, _) => return false,
            (Phase::Prompt | Phase::Continuation, Line::Empty | Line::Typed) => return true,
            (Phase::Prompt | Phase::Continuation | Phase::Drawing, line) => {
                let silence = if line == Line::Empty { Duration::ZERO } else { EVENT_LOOP_SILENCE };
                if !self.editor_is_reading(silence) {
                    return false;
                }
            }
            // The prompt's mark was lost, or the editor has none for an unfinished line.
            (Phase::Returning | Phase::Accepting, _) => {
                let reading = match self.activity() {
                    Some(Activity::Reading(_)) => true,
                    // fish 4 draws no new prompt after Ctrl+C.
                    Some(Activity::Unknown) => {
                        self.tracker.current().is_none()
                            && self.terminal.modes().bracketed_paste
                            && self.editor_is_reading(EDITOR_SILENCE)
                    }
                    _ => false,
                };
                if !(reading
                    && self.is_raw()
                    && !self.outbox.is_sending()
                    && self.is_silent_for(EDITOR_SILENCE))
                {
                    return false;
                }
            }
        }
        self.tracker.found_at_rest(&self.terminal);
        true
    }

    fn editor_is_reading(&mut self, event_loop_silence: Duration) -> bool {
        match self.activity() {
            _ if self.outbox.is_sending() => false,
            Some(Activity::Reading(reader)) => {
                self.is_silent_for(self.patience(reader, event_loop_silence))
            }
            Some(Activity::Unknown) => {
                !self.pty.has_unread_input() && self.is_silent_for(GUESS_SILENCE)
            }
            // Some editors poll.
            Some(Activity::Asleep) => {
                !self.pty.has_unread_input() && self.is_silent_for(LONG_GUESS_SILENCE)
            }
            Some(Activity::Busy) | None => false,
        }
    }

    /// How long a reader must have been silent before it counts as having nothing more to do.
    fn patience(&self, reader: Reader, event_loop_silence: Duration) -> Duration {
        let worth_waiting =
            if self.outbox.ended_with_escape() { ESCAPE_TIMEOUT } else { SHORT_TIMEOUT };
        let own_timeout = reader.timeout.filter(|&timeout| timeout <= worth_waiting);
        let others = if reader.alone { Duration::ZERO } else { event_loop_silence };
        own_timeout.map_or(others, |timeout| (timeout + TIMEOUT_MARGIN).max(event_loop_silence))
    }

    /// The job's reader, once it has taken all input and has nothing more to show.
    pub(super) fn idle_reader(&mut self, event_loop_silence: Duration) -> Option<Reader> {
        let Activity::Reading(reader) = self.activity()? else { return None };
        let busy = self.update.is_some() || self.outbox.is_sending();
        (!busy && self.is_silent_for(self.patience(reader, event_loop_silence))).then_some(reader)
    }

    /// `Input` if the kernel says that the program waits for it, `Quiet` if it only looks so.
    pub(super) fn wants_input(&mut self, event_loop_silence: Duration) -> Option<Settled> {
        if self.activity()? == Activity::Unknown {
            let asks = !self.pty.has_unread_input() && self.seems_to_ask();
            return (asks && self.is_silent_for(GUESS_SILENCE)).then_some(Settled::Quiet);
        }
        let reader = self.idle_reader(event_loop_silence)?;
        // A server, or ssh running a command, reads its terminal without asking for anything.
        let serves = reader.watches_socket && !self.is_raw() && self.cursor_line().is_empty();
        (!serves).then_some(Settled::Input)
    }

    /// What termios and the screen suggest, for when the kernel will not say.
    pub(super) fn seems_to_ask(&self) -> bool {
        let relayed = self.pty.foreground().is_some_and(|pid| self.relays(pid));
        self.asks_for_secret()
            || self.terminal.cursor().page == Page::Alternate
            || (self.is_raw() && !relayed)
            || self.cursor_line().ends_with([':', '?', '>', '$', '#', '%', ']', ')', '❯'])
    }

    pub(super) fn asks_for_secret(&self) -> bool {
        self.pty.discipline().is_some_and(LineDiscipline::is_secret)
    }

    /// The text of the line that the cursor is on.
    pub(super) fn cursor_line(&self) -> String {
        let view = self.terminal.view();
        let cursor = view.screen.cursor.line;
        let mut text = String::new();
        for (_, row) in
            view.rows_from(view.line_start(cursor)).take_while(|&(line, _)| line <= cursor)
        {
            row.push_shown(&mut text, 0..u16::MAX);
        }
        text.trim_end().into()
    }

    /// Why the program will do no more until it gets input, if that is so.
    pub(super) fn settled(&mut self) -> Option<Settled> {
        if self.exit.is_some() {
            return Some(Settled::Exit);
        }
        if !self.outbox.is_empty() {
            return None;
        }
        let at_rest = self.shell_is_at_rest();
        match self.tracker.phase() {
            Phase::Prompt if at_rest => return Some(Settled::Prompt),
            Phase::Continuation if at_rest => return Some(Settled::Input),
            Phase::Untracked | Phase::Starting | Phase::Running => {}
            _ => return None,
        }
        if self.owes_a_prompt() {
            return self.is_silent_for(POLLING_GUESS).then_some(Settled::Quiet);
        }
        if let Some(settled) = self.wants_input(EVENT_LOOP_SILENCE) {
            return Some(settled);
        }
        let activity = self.activity()?;
        let own_job =
            self.tracker.phase() == Phase::Untracked || self.pty.foreground() != Some(self.pid);
        let guess = match activity {
            _ if self.pty.has_unread_input() => false,
            // An animation is never silent.
            Activity::Reading(_) => {
                self.is_raw() && self.has_passed(self.last_input + ESCAPE_TIMEOUT + SHORT_TIMEOUT)
            }
            // A game loop sleeps, then looks for keys without blocking.
            Activity::Asleep => {
                own_job && self.is_raw() && self.has_passed(self.last_input + POLLING_GUESS)
            }
            // No mark will come, and a program that is starting looks the same.
            Activity::Unknown => {
                (self.tracker.phase() == Phase::Untracked || self.untracked_relay().is_some())
                    && self.is_silent_for(LONG_GUESS_SILENCE)
            }
            Activity::Busy => false,
        };
        guess.then_some(Settled::Quiet)
    }

    /// How to say that the program has not settled, without claiming more than is known.
    pub(super) fn not_waiting(&self) -> &'static str {
        match self.beyond_relays(self.pty.activity(Scope::Job)) {
            Activity::Unknown => {
                "shows no sign of waiting for input, though the system cannot tell"
            }
            _ => "is not waiting for input",
        }
    }

    /// Whether a REPL has taken a line, shows no prompt, and has a timer running: `await` in node.
    fn owes_a_prompt(&mut self) -> bool {
        let Some(Activity::Reading(Reader { alone: false, timeout: Some(_), .. })) =
            self.activity()
        else {
            return false;
        };
        let screen = self.terminal.view().screen;
        let is_line_editor =
            self.is_raw() && screen.page() == Page::Primary && screen.cursor_visible;
        is_line_editor && self.news.last_input_was_a_line() && self.cursor_line().is_empty()
    }

    /// The name of the program that carries submitted lines to a shell elsewhere.
    fn untracked_relay(&self) -> Option<String> {
        match Foreground::of(&sys::command_line(self.pty.foreground()?)) {
            Foreground::Relay(name) if self.is_raw() && self.tracker.feeds_a_raw_program() => {
                Some(name)
            }
            _ => None,
        }
    }

    /// What to add to the advice on a prompt that may be that of an untracked shell elsewhere.
    pub(super) fn relay_advice(&self) -> &'static str {
        let is_untracked = |&pid: &u32| {
            self.relays(pid) && !self.tracked_shells.contains(&(pid, sys::command_line(pid)))
        };
        match self.pty.foreground().filter(is_untracked) {
            Some(_) if !self.asks_for_secret() => {
                "; if that is a remote shell's prompt, `integrate` lets `exec` work there"
            }
            _ => "",
        }
    }

    /// Says so if a prompt that carries none of our marks is waiting, so no command will end.
    pub(super) fn untracked_prompt(&mut self) -> Option<String> {
        let pid = match self.activity()? {
            Activity::Reading(_) => self.idle_reader(EDITOR_SILENCE)?.pid,
            Activity::Unknown => {
                if let Some(relay) = self.untracked_relay() {
                    // Long enough for `exit` to cross a network.
                    let silent = self.is_silent_for(4 * GUESS_SILENCE);
                    return silent.then(|| format!("commands inside {relay} are not tracked"));
                }
                self.wants_input(EDITOR_SILENCE).and(self.pty.foreground())?
            }
            _ => return None,
        };
        let argv = sys::command_line(pid);
        let Foreground::InteractiveShell(name) = Foreground::of(&argv) else { return None };
        if !self.tracked_shells.contains(&(pid, argv)) {
            return Some(format!("commands in this nested {name} are not tracked"));
        }
        // In these two, one command can remove both our hooks and our prompt.
        let fragile = matches!(self.tracker.shell(), Some(Shell::Bash | Shell::Zsh));
        (fragile && self.terminal.modes().bracketed_paste).then(|| {
            "the shell is editing a line but has not ended the command: either that runs `read -e` \
             or `vared`, or tracking was lost with the prompt's hooks and commands are not tracked"
                .into()
        })
    }

    /// Whether the reader is a shell of its own, where lines are commands that nothing marks.
    pub(super) fn is_nested_shell(&mut self) -> bool {
        let Some(Activity::Reading(reader)) = self.activity() else { return false };
        let argv = sys::command_line(reader.pid);
        matches!(Foreground::of(&argv), Foreground::InteractiveShell(_))
            && !self.tracked_shells.contains(&(reader.pid, argv))
    }

    /// Notes that the process in the foreground is one whose prompt carries our marks.
    pub(super) fn note_tracked_shell(&mut self) {
        self.tracked_shells.extend(self.pty.foreground().map(|pid| (pid, sys::command_line(pid))));
    }
}
