//! A session's emulator, with what its callers have read and the timeout of a synchronized update.

use std::ops::Deref;
use std::time::Duration;

use shell_use_media::render;
use shell_use_protocol::{Code, Error, ScreenText};
use shell_use_term::{
    Page, Pause, Position, SYNC_TIMEOUT, Screen, Size, Terminal, TerminalSettings, View,
};
use tokio::time::Instant;

use super::timer::Timer;
use super::unread_output::{Bookmarks, Since, UnreadOutput};

/// Compacting and expanding a screen take some 50 µs. A program that animates must not pay that
/// for each frame, while a shell's next command hardly notices it.
const PROGRAM_IDLE: Duration = Duration::from_millis(1500);
const PROMPT_IDLE: Duration = Duration::from_millis(20);

/// Anyone may read the [`Terminal`]. It changes only through these methods.
pub struct SessionTerminal {
    terminal: Terminal,
    unread: UnreadOutput,
    /// The last screen that a caller is known to have, which `--diff` starts from.
    returned_screen: Option<Screen>,
    /// The synchronized update that is open, and when it will be shown anyway.
    update: Option<(u64, Instant)>,
    /// Output that may be the start of a secret has not been fed yet.
    pub is_output_held: bool,
    bells_before_input: u64,
}

impl Deref for SessionTerminal {
    type Target = Terminal;

    fn deref(&self) -> &Terminal {
        &self.terminal
    }
}

impl SessionTerminal {
    pub fn new(size: Size, settings: TerminalSettings) -> Self {
        let terminal = Terminal::with_settings(size, settings);
        Self {
            unread: UnreadOutput::new(&terminal),
            terminal,
            returned_screen: None,
            update: None,
            is_output_held: false,
            bells_before_input: 0,
        }
    }

    /// Also returns the terminal's replies to any queries in what was fed.
    pub fn feed(&mut self, text: &mut &str) -> (Option<Pause>, String) {
        (self.terminal.feed(text), self.terminal.take_replies())
    }

    pub fn resize<'a>(&'a mut self, size: Size, anchors: impl Iterator<Item = &'a mut Position>) {
        let mut anchors: Vec<_> = anchors.collect();
        anchors.extend(self.unread.anchors());
        self.terminal.resize(size, anchors);
        self.unread.resized(&self.terminal);
    }

    /// Frees the screen's cells once there has been no output for a while. Returns when that is.
    pub fn compact_if_idle(
        &mut self,
        last_output: Instant,
        runs_a_program: bool,
    ) -> Option<Instant> {
        let due = last_output + if runs_a_program { PROGRAM_IDLE } else { PROMPT_IDLE };
        if due <= Instant::now() {
            self.terminal.compact();
        }
        (!self.terminal.is_compact()).then_some(due)
    }

    pub fn is_mid_update(&self) -> bool {
        self.update.is_some() || self.is_output_held
    }

    pub fn end_update(&mut self) {
        self.terminal.end_update();
    }

    pub fn expire_update(&mut self, timer: &mut Timer) {
        self.update = self.terminal.open_update().map(|number| match self.update {
            Some(known) if known.0 == number => known,
            _ => (number, Instant::now() + SYNC_TIMEOUT),
        });
        if self.update.take_if(|(_, deadline)| timer.has_passed(*deadline)).is_some() {
            self.terminal.end_update();
            timer.note_output();
        }
    }

    pub fn unread(&self) -> &UnreadOutput {
        &self.unread
    }

    pub fn since(&self, since: Since) -> &Bookmarks {
        self.unread.since(since)
    }

    pub fn mark(&mut self, since: Since) {
        self.unread.mark(since, &self.terminal);
    }

    pub fn set_returned_screen(&mut self, screen: Option<Screen>) {
        self.returned_screen = screen;
    }

    /// The screen's text, for a caller.
    pub fn return_screen(&mut self) -> String {
        let view = self.terminal.view();
        let text = view.text(false);
        self.returned_screen = Some(view.screen.into_owned());
        text
    }

    /// How `screen` differs from the last that was returned, or else its whole `text`.
    pub fn return_diff(&mut self, screen: Screen, text: String) -> ScreenText {
        let old = self.returned_screen.as_ref();
        let diff = old.and_then(|old| render::diff(old, &screen));
        let emphasis = old.map(|old| render::emphasis_change(old, &screen)).unwrap_or_default();
        self.returned_screen = Some(screen);
        ScreenText { diff: diff.is_some(), text: diff.unwrap_or(text), emphasis }
    }

    /// `is_line` says that it is a whole line for a program that marks nothing.
    pub fn note_input(&mut self, echo: &str, is_line: bool) {
        self.bells_before_input = self.terminal.bells();
        self.unread.input_sent(&self.terminal, echo);
        if is_line {
            self.unread.line_sent(&self.terminal);
        }
    }

    pub fn has_rung_since_input(&self) -> bool {
        self.terminal.bells() > self.bells_before_input
    }

    pub fn note_command_start(&mut self, prompt: Position) {
        self.unread.command_started(&self.terminal, prompt);
    }

    pub fn text(&self) -> String {
        self.view().text(false)
    }

    /// Whether the screen that readers see is the alternate one.
    pub fn is_full_screen(&self) -> bool {
        self.view().screen.page() == Page::Alternate
    }

    /// The text of the line that the cursor is on.
    pub fn cursor_line(&self) -> String {
        let view = self.view();
        line_text(&view, view.screen.cursor.line)
    }

    /// The cursor's line or, if that is empty, the last line before it that has text.
    pub fn prompt_line(&self) -> String {
        let view = self.view();
        let has_text = |line: &u64| view.row(*line).is_some_and(|row| !row.is_blank());
        let line = (view.screen.top..=view.screen.cursor.line).rfind(has_text);
        // The shell's own prompt, with the command after it, is not the command's question.
        let start = self.unread.command_start().filter(|start| start.page == view.screen.page());
        if line.zip(start).is_some_and(|(line, start)| line < start.line) {
            return String::new();
        }
        line.map_or_else(
            || view.text(false).lines().last().unwrap_or_default().into(),
            |line| line_text(&view, line),
        )
    }

    /// A failed wait or assertion, with the screen that shows why.
    pub fn failure(&self, code: Code, message: impl Into<String>) -> Error {
        code.error(message).with_screen(self.text())
    }
}

/// From the start of a wrapped line to the end of the row `last`.
fn line_text(view: &View<'_>, last: u64) -> String {
    let mut text = String::new();
    let rows = view.rows_from(view.line_start(last)).take_while(|&(line, _)| line <= last);
    rows.for_each(|(_, row)| row.push_shown(&mut text, 0..u16::MAX));
    text.trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_has_been_read_stays_read_through_a_resize() {
        let mut terminal = SessionTerminal::new(Size::new(4, 9).unwrap(), Default::default());
        terminal.feed(&mut "wrapped\r\n");
        terminal.mark(Since::Read);
        terminal.feed(&mut "new> ");
        terminal.resize(Size::new(20, 9).unwrap(), std::iter::empty());
        let view = terminal.view();
        let unread = terminal.since(Since::Read).changes(&view, 0);
        assert_eq!(
            unread.iter().map(|it| it.row.shown(it.cols.clone())).collect::<String>(),
            "new>"
        );
    }
}
