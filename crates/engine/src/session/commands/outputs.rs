//! Where each command's output is in the log, and how much of it callers have been given.

use shell_use_term::TextStart;

use super::history::CommandRecord;
use super::tracker::{Phase, Tracker};
use crate::session::output::OutputSpan;
use crate::session::terminal::{OutputEnd, SessionTerminal};
use crate::shell::BASH_FIRST_HOOK;

impl Tracker {
    /// An output is read in the terminal's default modes, whatever the last command has left.
    pub(super) fn start_output(&mut self, terminal: &SessionTerminal, indent: u16) {
        let mut point = terminal.point();
        point.screen = TextStart { indent, on_alternate_screen: false, ..point.screen };
        self.output_start = Some(point);
    }

    /// For a command that may never mark its start, and then has its echo before its output.
    pub(super) fn start_output_after_prompt(&mut self, terminal: &SessionTerminal) {
        self.start_output(terminal, terminal.cursor().col);
    }

    fn output_so_far(&self, terminal: &SessionTerminal) -> Option<OutputSpan> {
        let (start, echo_lines) = (self.output_start?, self.open.as_ref()?.echo_lines);
        Some(OutputSpan { start, end: terminal.log.end(), echo_lines, ..OutputSpan::default() })
    }

    /// Keeps the output as it is now, in case this turns out to have been its end.
    pub(super) fn note_output(&mut self, terminal: &SessionTerminal) {
        let Some((span, open)) = self.output_so_far(terminal).zip(self.open.as_mut()) else {
            return;
        };
        let end = end_before_hook(terminal).map_or(span.end, |end| end.max(span.start.offset));
        open.command.output =
            Some(OutputSpan { end, last_screen: terminal.full_screen_text(), ..span });
        open.command.duration = self.now - open.since;
        self.output_end = OutputEnd { position: terminal.cursor(), offset: end };
    }

    pub(super) fn end_output(&mut self, terminal: &SessionTerminal) {
        if self.open.is_some() {
            self.note_output(terminal);
            self.output_start = None;
        }
    }

    /// So far, if the command is still running.
    pub fn output(&self, command: &CommandRecord, terminal: &SessionTerminal) -> OutputSpan {
        let so_far = self.open_as(command).and_then(|_| self.output_so_far(terminal));
        so_far.or_else(|| command.output.clone()).unwrap_or_default()
    }

    /// The part of it that no caller has been given yet.
    pub fn rest(&self, command: &CommandRecord, terminal: &SessionTerminal) -> OutputSpan {
        let whole = self.output(command, terminal);
        match command.returned.filter(|point| point.offset >= whole.start.offset) {
            _ if command.number <= self.returned_through => OutputSpan::default(),
            Some(start) if start.offset >= whole.end => OutputSpan::default(),
            Some(start) => OutputSpan {
                start,
                echo_lines: 0,
                starts_in_line: command.is_returned_in_line,
                ..whole
            },
            None => whole,
        }
    }

    pub fn mark_returned(&mut self, terminal: &SessionTerminal) {
        let has_output = self.has_started() || self.phase == Phase::Running;
        let command = match &mut self.open {
            Some(open) => has_output.then_some(&mut open.command),
            None => self.history.last_mut(),
        };
        if let Some(command) = command {
            command.returned = Some(terminal.point());
            command.is_returned_in_line = terminal.cursor().col > 0;
        }
    }

    /// `read` has shown the output of every command that has ended.
    pub fn mark_ended_as_returned(&mut self) {
        self.returned_through = self.history.last().map_or(0, |command| command.number);
    }
}

/// pwsh asks where the cursor is, and ends the line if the command has not.
const PWSH_LINE_END: &[u8] = b"\x1b[6n\r\n";

/// Leaves out what a shell prints just before the last mark. Under `set -v`, bash prints our first hook.
fn end_before_hook(terminal: &SessionTerminal) -> Option<u64> {
    let (start, tail) = terminal.log.tail();
    let before_mark = &tail[..memchr::memrchr(0x1b, tail)?];
    let before_hook = || before_mark.trim_ascii_end().strip_suffix(BASH_FIRST_HOOK.as_bytes());
    Some(start + before_mark.strip_suffix(PWSH_LINE_END).or_else(before_hook)?.len() as u64)
}
