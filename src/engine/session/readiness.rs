//! Whether the shell is at rest, and whether the program wants input.

use super::commands::{EditorLine, Phase, Tracker};
use super::input::QueueStatus;
use super::{Process, SessionTerminal, Timer};
use crate::engine::shell::Foreground;
use crate::prelude::*;
use crate::sys::{self, Activity, TerminalReader};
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
pub const EDITOR_SILENCE: Duration = Duration::from_millis(150);
/// In raw mode, as through ssh, only its words give a password prompt away.
const SECRET_WORDS: [&str; 2] = ["password", "passphrase"];

/// The parts of a session that tell. Asking may set the timer, or schedule a probe.
pub struct Readiness<'a> {
    pub process: &'a mut Process,
    pub terminal: &'a SessionTerminal,
    pub commands: &'a mut Tracker,
    pub timer: &'a mut Timer,
    pub input: QueueStatus,
}

impl Readiness<'_> {
    /// Whether the shell is at its prompt, with nothing on its way to it.
    pub fn is_ready(&mut self) -> bool {
        self.input.is_empty && self.shell_is_at_rest() && self.commands.phase() == Phase::Prompt
    }

    /// The same without waiting for a probe.
    pub fn seems_ready(&self) -> bool {
        let at_prompt = matches!(self.commands.phase(), Phase::Prompt | Phase::Drawing);
        at_prompt && self.input.is_empty && !self.process.has_exited()
    }

    /// Whether the program is in the middle of drawing, or of getting ready to.
    pub fn is_at_work(&mut self) -> bool {
        !self.process.has_exited() && (self.terminal.is_mid_update() || self.process.may_be_busy())
    }

    /// Whether the shell waits at its prompt, or for the rest of a line, with all input taken.
    pub fn shell_is_at_rest(&mut self) -> bool {
        if self.process.has_exited() {
            return false;
        }
        match (self.commands.phase(), self.commands.line()) {
            (Phase::Untracked | Phase::Starting | Phase::Running, _) => return false,
            (Phase::Prompt | Phase::Continuation, EditorLine::Empty | EditorLine::Typed) => {
                return true;
            }
            (Phase::Prompt | Phase::Continuation | Phase::Drawing, line) => {
                let silence =
                    if line == EditorLine::Empty { Duration::ZERO } else { EVENT_LOOP_SILENCE };
                if !self.editor_is_reading(silence) {
                    return false;
                }
            }
            // The prompt's mark was lost, or the editor has none for an unfinished line.
            (Phase::Returning | Phase::Accepting, _) => {
                let reading = match self.process.activity() {
                    Some(Activity::Reading(_)) => true,
                    // fish 4 draws no new prompt after Ctrl+C.
                    Some(Activity::Unknown) => {
                        self.commands.current().is_none()
                            && self.terminal.modes().bracketed_paste
                            && self.editor_is_reading(EDITOR_SILENCE)
                    }
                    _ => false,
                };
                if !(reading
                    && self.process.is_raw()
                    && !self.input.is_sending
                    && self.timer.is_silent_for(EDITOR_SILENCE))
                {
                    return false;
                }
            }
        }
        self.commands.found_at_rest(self.terminal);
        self.commands.phase() != Phase::Running
    }

    pub fn editor_is_reading(&mut self, event_loop_silence: Duration) -> bool {
        match self.process.activity() {
            _ if self.input.is_sending => false,
            Some(Activity::Reading(reader)) => {
                self.timer.is_silent_for(self.required_silence(reader, event_loop_silence))
            }
            Some(Activity::Unknown) => {
                !self.process.pty().has_unread_input() && self.timer.is_silent_for(GUESS_SILENCE)
            }
            // Some editors poll.
            Some(Activity::Asleep) => {
                !self.process.pty().has_unread_input()
                    && self.timer.is_silent_for(LONG_GUESS_SILENCE)
            }
            Some(Activity::Busy) | None => false,
        }
    }

    /// How long a reader must have been silent before it counts as having nothing more to do.
    fn required_silence(&self, reader: TerminalReader, event_loop_silence: Duration) -> Duration {
        let worth_waiting =
            if self.input.ended_with_escape { ESCAPE_TIMEOUT } else { SHORT_TIMEOUT };
        let own_timeout = reader.timeout.filter(|&timeout| timeout <= worth_waiting);
        let others = if reader.alone { Duration::ZERO } else { event_loop_silence };
        own_timeout.map_or(others, |timeout| (timeout + TIMEOUT_MARGIN).max(event_loop_silence))
    }

    /// The job's reader, once it has taken all input and has nothing more to show.
    pub fn idle_reader(&mut self, event_loop_silence: Duration) -> Option<TerminalReader> {
        let Activity::Reading(reader) = self.process.activity()? else { return None };
        let busy = self.terminal.is_mid_update() || self.input.is_sending;
        (!busy && self.timer.is_silent_for(self.required_silence(reader, event_loop_silence)))
            .then_some(reader)
    }

    /// `Input` if the kernel says that the program waits for it, `Quiet` if it only looks so.
    pub fn wants_input(&mut self, event_loop_silence: Duration) -> Option<Settled> {
        if self.process.activity()? == Activity::Unknown {
            let asks =
                !self.process.pty().has_unread_input() && seems_to_ask(self.process, self.terminal);
            return (asks && self.timer.is_silent_for(GUESS_SILENCE)).then_some(Settled::Quiet);
        }
        let reader = self.idle_reader(event_loop_silence)?;
        // A server, or ssh running a command, reads its terminal without asking for anything.
        let serves = reader.watches_socket
            && !self.process.is_raw()
            && self.terminal.cursor_line().is_empty();
        (!serves).then_some(Settled::Input)
    }

    /// Why the program will do no more until it gets input, if that is so.
    pub fn settled(&mut self) -> Option<Settled> {
        if self.process.has_exited() {
            return Some(Settled::Exit);
        }
        if !self.input.is_empty {
            return None;
        }
        let at_rest = self.shell_is_at_rest();
        match self.commands.phase() {
            Phase::Prompt if at_rest => return Some(Settled::Prompt),
            Phase::Continuation if at_rest => return Some(Settled::Input),
            Phase::Untracked | Phase::Starting | Phase::Running => {}
            _ => return None,
        }
        if self.is_awaiting_result() {
            return self.timer.is_silent_for(POLLING_GUESS).then_some(Settled::Quiet);
        }
        if let Some(settled) = self.wants_input(EVENT_LOOP_SILENCE) {
            return Some(settled);
        }
        let activity = self.process.activity()?;
        let own_job = self.commands.phase() == Phase::Untracked || !self.process.is_in_foreground();
        let guess = match activity {
            _ if self.process.pty().has_unread_input() => false,
            // An animation is never silent.
            Activity::Reading(_) => {
                self.process.is_raw()
                    && self.timer.has_passed_since_input(ESCAPE_TIMEOUT + SHORT_TIMEOUT)
            }
            // A game loop sleeps, then looks for keys without blocking.
            Activity::Asleep => {
                own_job && self.process.is_raw() && self.timer.has_passed_since_input(POLLING_GUESS)
            }
            // No mark will come, and a program that is starting looks the same.
            Activity::Unknown => {
                (self.commands.phase() == Phase::Untracked || self.untracked_relay().is_some())
                    && self.timer.is_silent_for(LONG_GUESS_SILENCE)
            }
            Activity::Busy => false,
        };
        guess.then_some(Settled::Quiet)
    }

    /// How to say that the program has not settled, without claiming more than is known.
    pub fn not_waiting(&self) -> &'static str {
        match self.process.sample_activity(false) {
            Activity::Unknown => {
                "shows no sign of waiting for input, though the system cannot tell"
            }
            _ => "is not waiting for input",
        }
    }

    /// Whether a REPL has taken a line, shows no prompt, and has a timer running: `await` in node.
    fn is_awaiting_result(&mut self) -> bool {
        let Some(Activity::Reading(TerminalReader { alone: false, timeout: Some(_), .. })) =
            self.process.activity()
        else {
            return false;
        };
        let screen = self.terminal.view().screen;
        let is_line_editor =
            self.process.is_raw() && screen.page() == Page::Primary && screen.cursor_visible;
        is_line_editor
            && self.terminal.unread().last_input_was_a_line()
            && self.terminal.cursor_line().is_empty()
    }

    /// The name of the program that carries submitted lines to a shell elsewhere.
    fn untracked_relay(&self) -> Option<String> {
        match Foreground::of(&sys::command_line(self.process.pty().foreground()?)) {
            Foreground::Relay(name)
                if self.process.is_raw() && self.commands.feeds_a_raw_program() =>
            {
                Some(name)
            }
            _ => None,
        }
    }

    /// What to add to the advice on a prompt that may be that of an untracked shell elsewhere.
    pub fn relay_advice(&self) -> &'static str {
        let is_untracked =
            |&pid: &u32| self.process.is_relay(pid) && !self.process.is_tracked_shell(pid);
        match self.process.pty().foreground().filter(is_untracked) {
            Some(_) if !self.process.asks_for_secret() => {
                "; if that is a remote shell's prompt, `integrate` lets `exec` work there"
            }
            _ => "",
        }
    }

    /// Says so if a prompt that carries none of our marks is waiting, so no command will end.
    pub fn untracked_prompt(&mut self) -> Option<String> {
        let pid = match self.process.activity()? {
            Activity::Reading(_) => self.idle_reader(EDITOR_SILENCE)?.pid,
            Activity::Unknown => {
                if let Some(relay) = self.untracked_relay() {
                    // Long enough for `exit` to cross a network.
                    let silent = self.timer.is_silent_for(4 * GUESS_SILENCE);
                    return silent.then(|| format!("commands inside {relay} are not tracked"));
                }
                self.wants_input(EDITOR_SILENCE).and(self.process.pty().foreground())?
            }
            _ => return None,
        };
        let argv = sys::command_line(pid);
        let Foreground::InteractiveShell(name) = Foreground::of(&argv) else { return None };
        if !self.process.is_tracked_shell(pid) {
            return Some(format!("commands in this nested {name} are not tracked"));
        }
        // In these two, one command can remove both our hooks and our prompt.
        let fragile = matches!(self.commands.shell(), Some(Shell::Bash | Shell::Zsh));
        (fragile && self.terminal.modes().bracketed_paste).then(|| {
            "the shell is editing a line but has not ended the command: either that runs `read -e` \
             or `vared`, or tracking was lost with the prompt's hooks and commands are not tracked"
                .into()
        })
    }

    /// Whether the reader is a shell of its own, where lines are commands that nothing marks.
    pub fn is_nested_shell(&mut self) -> bool {
        let Some(Activity::Reading(TerminalReader { pid, .. })) = self.process.activity() else {
            return false;
        };
        matches!(Foreground::of(&sys::command_line(pid)), Foreground::InteractiveShell(_))
            && !self.process.is_tracked_shell(pid)
    }
}

/// What termios and the screen suggest, for when the kernel will not say.
pub fn seems_to_ask(process: &Process, terminal: &SessionTerminal) -> bool {
    let relayed = process.pty().foreground().is_some_and(|pid| process.is_relay(pid));
    process.asks_for_secret()
        || terminal.cursor().page == Page::Alternate
        || (process.is_raw() && !relayed)
        || terminal.cursor_line().ends_with([':', '?', '>', '$', '#', '%', ']', ')', '❯'])
}

pub fn names_a_secret(process: &Process, terminal: &SessionTerminal, commands: &Tracker) -> bool {
    let line = terminal.cursor_line().to_lowercase();
    matches!(commands.phase(), Phase::Running | Phase::Untracked)
        && process.may_be_raw()
        && SECRET_WORDS.iter().any(|word| line.contains(word))
}
