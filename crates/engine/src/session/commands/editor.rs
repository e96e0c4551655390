//! What the tracker knows of the shell's line editor, from the input that it is sent.

use shell_use_protocol::Shell;

use super::history::CommandOrigin;
use super::tracker::{EditorLine, INTERRUPTED, Phase, PossibleEnd, Tracker};
use crate::session::terminal::SessionTerminal;
use crate::shell::ShellTraits;

/// A shell may miss an interrupt that comes just as it wakes for something else.
const MAX_CANCELS: u8 = 3;

impl Tracker {
    /// The shell has a whole line to accept, which is just `text` if it is `exact`.
    /// Returns the number of its record.
    pub fn submitted(&mut self, text: &str, exact: bool, terminal: &SessionTerminal) -> u64 {
        let lines = if self.shows_line { text.split('\n').count() } else { 0 };
        if let Some(open) = &mut self.open {
            open.exact &= exact;
            open.command.line = open.command.line.take().map(|line| format!("{line}\n{text}"));
            open.echo_lines += if open.started { 0 } else { lines };
        } else {
            if lines == 0 {
                self.start_output(terminal, 0);
            } else if self.line == EditorLine::Empty || self.output_start.is_none() {
                self.start_output_after_prompt(terminal);
            }
            self.begin(Some(text.into()), exact, lines).command.origin = CommandOrigin::Submitted;
        }
        self.reported = None;
        self.line = EditorLine::Empty;
        self.phase = if self.marks_start { Phase::Accepting } else { Phase::Running };
        self.next_number() - 1
    }

    /// The end of the last output, if bash has put its prompt on the same row.
    pub fn text_before_prompt(&self, terminal: &SessionTerminal) -> Option<String> {
        let (end, prompt) = (self.output_end.position, self.prompt.0);
        let shares_row = (end.page, end.line) == (prompt.page, prompt.line)
            && (1..prompt.col).contains(&end.col);
        let view = (shares_row && self.shell == Some(Shell::Bash)).then(|| terminal.view())?;
        let text = view.row(end.line)?.shown(0..end.col);
        Some(format!("{text}\x1b[{}G", end.col + 1))
    }

    /// Keys are about to be sent, for the shell or whatever it runs.
    pub fn typed(&mut self, has_return: bool, to_raw_program: bool, terminal: &SessionTerminal) {
        if self.phase == Phase::Prompt
            && has_return
            && !self.marks_start
            && terminal.cursor() != self.prompt.0
        {
            self.begin(None, false, 1);
            self.phase = Phase::Running;
        } else if let Some(open) = &mut self.open {
            open.fed_raw_program |= has_return && to_raw_program;
        }
        self.typed_at_prompt = self.phase == Phase::Prompt && !has_return;
        self.line = EditorLine::Unchecked;
    }

    /// The line has been changed, or may be, by something other than a caller's keys.
    pub fn line_changed(&mut self) {
        self.line = EditorLine::Unchecked;
    }

    /// The terminal is about to answer a query.
    pub fn replied(&mut self) {
        if self.phase == Phase::Running {
            (self.replied, self.line) = (true, EditorLine::Unchecked);
        }
    }

    /// Whether the line at this prompt holds an answer that the last command did not read.
    pub fn has_unread_reply(&self) -> bool {
        self.replied && self.line != EditorLine::Empty && !self.typed_at_prompt
    }

    /// The same for a caller who is about to replace the line.
    pub fn take_unread_reply(&mut self) -> bool {
        let has_reply = self.has_unread_reply();
        self.replied = false;
        has_reply
    }

    /// Whether the command that has not ended has begun to run.
    pub fn has_started(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.started)
    }

    /// Ctrl+C is about to be sent.
    pub fn interrupted(&mut self, terminal: &SessionTerminal) {
        if let Some(open) = self.open.as_mut().filter(|_| self.phase == Phase::Continuation) {
            open.cancels = open.cancels.saturating_add(1);
            open.cancelled_at = Some(terminal.cursor());
        }
    }

    /// Whether there is no use in sending Ctrl+C again to cancel the unfinished line.
    pub fn ignores_cancel(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.cancels >= MAX_CANCELS)
    }

    /// Whether text typed at this prompt is waiting for Enter, rather than left over from typing ahead.
    pub fn has_unsent_line(&self) -> bool {
        self.line == EditorLine::Typed && self.typed_at_prompt
    }

    /// Whether lines have been sent to the running command while it had the terminal raw.
    pub fn feeds_a_raw_program(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.fed_raw_program)
    }

    /// The shell has been seen to wait with all its input read.
    pub fn found_at_rest(&mut self, terminal: &SessionTerminal) {
        let has_prompted = matches!(self.possible_end(), Some(PossibleEnd::Prompt(_)));
        if let Some(PossibleEnd::Hook(code) | PossibleEnd::Prompt(code)) = self.possible_end() {
            self.confirm_end(code, terminal);
        }
        let cursor = terminal.cursor();
        // elvish drops an unfinished line at Ctrl+C without running any hook.
        let cancelled_at = self.open.as_mut().and_then(|open| open.cancelled_at.take());
        let has_moved = cancelled_at.is_some_and(|before| before != cursor);
        if has_moved && (self.shell == Some(Shell::Elvish) || cursor == self.prompt.0) {
            self.on_end(Some(INTERRUPTED), terminal);
        }
        if self.phase == Phase::Returning
            && self.open.is_none()
            && self.shell == Some(Shell::Bash)
            && !has_prompted
        {
            // No prompt has shown. bash writes that, its echo and our C to its standard error.
            (self.marks_start, self.shows_line) = (false, false);
        }
        let marks_continuation =
            self.shell.is_some_and(|it| ShellTraits::of(it).marks_continuation);
        if self.phase == Phase::Accepting && marks_continuation {
            // The shell has a question about the line, such as zsh's spelling correction.
            self.phase = Phase::Running;
            return;
        }
        if self.open.is_some() {
            self.phase = Phase::Continuation;
            self.line =
                if self.line == EditorLine::Empty { EditorLine::Empty } else { EditorLine::Typed };
            return;
        }
        if !self.prompt.1 {
            self.prompt = (cursor, true);
            self.start_output_after_prompt(terminal);
        } else if self.line != EditorLine::Empty {
            // Where nothing is echoed, neither keys nor an answer to a query move the cursor.
            let is_unseen = !self.shows_line && (self.replied || self.typed_at_prompt);
            let is_empty = cursor == self.prompt.0 && !is_unseen;
            self.line = if is_empty { EditorLine::Empty } else { EditorLine::Typed };
        }
        self.line = if self.line == EditorLine::Unchecked { EditorLine::Typed } else { self.line };
        self.phase = Phase::Prompt;
    }
}
