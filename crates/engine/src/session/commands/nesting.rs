//! Which of the tracked shells has the terminal. Each has its own nonce, so a mark from an outer
//! shell shows that the inner one has gone.

use shell_use_protocol::Shell;
use shell_use_term::Mark;

use super::history::CommandOrigin;
use super::tracker::{EditorLine, Phase, TrackedShell, Tracker};
use crate::session::terminal::SessionTerminal;

/// A tracked shell has given the terminal back to one around it.
pub struct ShellEnd {
    /// The command that started it.
    pub started_by: Option<String>,
    /// The record that the outer shell's status will end, if that shell is tracked.
    pub command: Option<u64>,
    /// The line that it was running, unless that has been given lines of its own.
    pub last_line: Option<String>,
    /// Other tracked shells have gone with it.
    pub skips_a_level: bool,
}

impl Tracker {
    /// That of the shell which has the terminal.
    pub fn nonce(&self) -> &str {
        self.nested.last().map_or(&self.nonce, |shell| &shell.nonce)
    }

    /// For a shell that is about to be tracked.
    pub fn new_nonce(&self) -> String {
        format!("{}-{}", self.nonce, self.next_number())
    }

    pub(super) fn is_ours(&self, mark: &Mark) -> bool {
        mark.nonce.as_ref().is_some_and(|nonce| nonce.starts_with(&self.nonce))
    }

    /// The running command has become a shell that is tracked itself, so its own end is not seen.
    pub fn hand_over(
        &mut self,
        shell: Shell,
        nonce: String,
        pid: Option<u32>,
        terminal: &SessionTerminal,
    ) {
        let started_by = self.current().and_then(|command| command.line.clone());
        let replaces = started_by.as_ref().is_some_and(|it| it.trim_start().starts_with("exec "));
        let shell_itself = match self.nested.pop_if(|_| replaces) {
            Some(replaced) => TrackedShell { nonce, ..replaced },
            None => TrackedShell { nonce, started_by, pid },
        };
        self.nested.push(shell_itself);
        self.shell = Some(shell);
        self.start_again(terminal);
    }

    /// The shell that has the terminal is about to set up its hooks, and will mark no end before.
    pub fn start_again(&mut self, terminal: &SessionTerminal) {
        self.end(None, terminal);
        (self.phase, self.line) = (Phase::Starting, EditorLine::Empty);
    }

    /// To be called before a mark takes effect.
    pub fn follow_shell(&mut self, mark: &Mark, terminal: &SessionTerminal) -> Option<ShellEnd> {
        let nonce = mark.nonce.as_ref().filter(|it| self.is_ours(mark) && *it != self.nonce())?;
        let depth = match self.nested.iter().position(|shell| shell.nonce == *nonce) {
            Some(index) => index + 1,
            None if *nonce == self.nonce => 0,
            // One that was suspended is back.
            None => {
                let started_by = self.current().and_then(|command| command.line.clone());
                self.nested.push(TrackedShell { nonce: nonce.clone(), started_by, pid: None });
                return None;
            }
        };
        Some(self.return_to(depth, terminal))
    }

    /// The local job of the shell that has the terminal.
    pub fn shell_pid(&self) -> Option<u32> {
        self.nested.last()?.pid
    }

    /// Whether a tracked shell is anywhere around the one that has the terminal.
    pub fn has_outer_marks(&self) -> bool {
        self.is_outermost_tracked || self.nested.len() > 1
    }

    /// That job has ended, and an untracked shell around it has no mark to say so with.
    pub fn leave_shell(&mut self, terminal: &SessionTerminal) -> ShellEnd {
        self.return_to(self.nested.len() - 1, terminal)
    }

    fn return_to(&mut self, depth: usize, terminal: &SessionTerminal) -> ShellEnd {
        let gone = self.nested.split_off(depth);
        let started_by = gone[0].started_by.clone();
        let last_line = self.current().and_then(|command| command.line.clone());
        let last_line = last_line.filter(|_| !self.feeds_a_raw_program());
        let skips_a_level = gone.len() > 1;
        if depth == 0 && !self.is_outermost_tracked {
            self.end(None, terminal);
            (self.shell, self.loader, self.cwd) = (None, None, None);
            (self.marks_start, self.phase) = (false, Phase::Untracked);
            return ShellEnd { started_by, command: None, last_line, skips_a_level };
        }
        if self.open.is_none() {
            if self.output_start.is_none() {
                self.start_output(terminal, 0);
            }
            self.begin(started_by.clone(), true, 0).command.origin = CommandOrigin::Continued;
        }
        self.open.iter_mut().for_each(|open| open.started = true);
        self.phase = Phase::Running;
        let command = self.current().map(|command| command.number);
        ShellEnd { started_by, command, last_line, skips_a_level }
    }

    /// The open command's shell has gone, so nothing can tell that the command has succeeded.
    pub fn cut_off(&mut self) {
        if let Some(open) = &mut self.open {
            open.is_cut_off = open.command.origin != CommandOrigin::Continued;
        }
    }
}
