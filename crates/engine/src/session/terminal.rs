//! What a program has printed, as a screen and as a log, and how much of that callers have seen.

use std::ops::Deref;
use std::time::Duration;

use shell_use_media::render;
use shell_use_protocol::{Code, Error, ScreenText};
use shell_use_support::secrets::Secrets;
use shell_use_term::{
    Page, Pause, Position, SYNC_TIMEOUT, Screen, Size, Terminal, TerminalSettings, View,
};
use tokio::time::Instant;

use super::output::{LogPoint, OutputLog, OutputSource, OutputSpan};
use super::timer::Timer;
use super::unread_output::{Bookmarks, Since, UnreadOutput, as_printed, cut_at};

/// Compacting and expanding a screen take some 50 µs. A program that animates must not pay that
/// for each frame, while a shell's next command hardly notices it.
const PROGRAM_IDLE: Duration = Duration::from_millis(1500);
const PROMPT_IDLE: Duration = Duration::from_millis(20);

/// Anyone may read the [`Terminal`]. It changes only through these methods.
pub struct SessionTerminal {
    terminal: Terminal,
    pub log: OutputLog,
    log_start: LogPoint,
    unread: UnreadOutput,
    /// The last screen that a caller is known to have, which `--diff` starts from.
    returned_screen: Option<Screen>,
    /// The synchronized update that is open, and when it will be shown anyway.
    update: Option<(u64, Instant)>,
    /// Output that may be the start of a secret has not been fed yet.
    pub is_output_held: bool,
    bells_before_input: u64,
}

/// Where a command's output has ended, on the screen and in the log.
#[derive(Clone, Copy, Default)]
pub struct OutputEnd {
    pub position: Position,
    pub offset: u64,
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
            log: OutputLog::default(),
            log_start: LogPoint::at(0, &terminal),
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
        self.log.note_resize(size);
    }

    /// Frees memory once there has been no output for a while.
    pub fn compact_if_idle(&mut self, timer: &Timer, runs_a_program: bool) {
        let idle = if runs_a_program { PROGRAM_IDLE } else { PROMPT_IDLE };
        if !self.terminal.is_compact() && timer.has_passed(timer.last_output() + idle) {
            self.terminal.compact();
            self.log.compact();
        }
    }

    /// The end of the log, or the start of the escape sequence that it ends in.
    pub fn point(&self) -> LogPoint {
        let (start, tail) = self.log.tail();
        let sequence = self.is_in_sequence().then(|| memchr::memrchr(0x1b, tail)).flatten();
        LogPoint::at(start + sequence.unwrap_or(tail.len()) as u64, &self.terminal)
    }

    /// The start of the log's last line.
    pub fn line_point(&self) -> LogPoint {
        let (start, tail) = self.log.tail();
        LogPoint::at(
            start + memchr::memrchr(b'\n', tail).map_or(0, |end| end + 1) as u64,
            &self.terminal,
        )
    }

    /// The text of the alternate screen, if that is showing.
    pub fn full_screen_text(&self) -> Option<String> {
        (self.cursor().page == Page::Alternate).then(|| self.text().trim_matches('\n').into())
    }

    pub fn whole_span(&self) -> OutputSpan {
        OutputSpan { start: self.log_start, end: self.log.end(), ..OutputSpan::default() }
    }

    /// All that the log has had since then, without the echo of the input.
    pub fn span_since(&self, since: Since) -> OutputSpan {
        let bookmarks = self.since(since);
        OutputSpan {
            start: bookmarks.point,
            end: self.log.end(),
            echo_lines: bookmarks.echo_lines(),
            starts_in_line: bookmarks.echo_lines() == 0,
            last_screen: self.full_screen_text(),
        }
    }

    /// The output since then, up to `end` if that is given. A program may answer by redrawing a few
    /// cells, which only the screen can make sense of, so its rows are used while it has them all.
    pub fn output_since(&self, since: Since, end: Option<OutputEnd>) -> OutputSource {
        let (view, bookmarks) = (self.view(), self.since(since));
        if bookmarks.lost_lines(&view) > 0 || self.holds_back_lines() {
            let span = self.span_since(since);
            return OutputSource::new(
                OutputSpan { end: end.map_or(span.end, |end| end.offset), ..span },
                &self.log,
            );
        }
        let mut slices = bookmarks.changes(&view, 0);
        if let Some(end) = end {
            cut_at(&mut slices, end.position);
        }
        OutputSource::Rows(as_printed(&slices))
    }

    /// The rows that are new since the input and have already left the top of the alternate screen.
    pub fn scrolled_off(&self, view: &View<'_>, max_bytes: usize) -> Option<String> {
        if view.screen.page() == Page::Primary {
            return None;
        }
        let mut slices = self.since(Since::Input).changes(view, 0);
        slices.retain(|slice| slice.line < view.screen.top);
        let mut text = as_printed(&slices);
        if (1..text.len()).contains(&max_bytes) {
            text.truncate(text.floor_char_boundary(max_bytes));
            text += "\n[… `text --full` has the rest …]";
        }
        Some(text).filter(|text| !text.is_empty())
    }

    pub fn is_mid_update(&self) -> bool {
        self.update.is_some() || self.is_output_held
    }

    /// A status's message comes encoded, so the masking of output has not seen it.
    pub fn mask_status(&mut self, secrets: &Secrets) {
        for message in self.terminal.status_messages_mut() {
            *message = secrets.mask(message).into();
        }
    }

    pub fn clear_status(&mut self) {
        self.terminal.clear_status();
    }

    pub fn note_rest(&mut self) {
        self.terminal.note_rest();
    }

    /// To be called when the output at hand has been fed.
    pub fn note_pause(&mut self) {
        self.terminal.note_pause();
    }

    pub fn forget_gone_rows(&mut self, timer: &Timer) {
        self.unread.forget_gone_rows(&self.terminal, self.log.end(), timer);
    }

    pub fn end_update(&mut self) {
        self.terminal.end_update();
    }

    pub fn expire_update(&mut self, timer: &mut Timer) {
        self.update = self.terminal.open_update().map(|number| match self.update {
            Some(known) if known.0 == number => known,
            _ => (number, timer.now() + SYNC_TIMEOUT),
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
        self.unread.mark(since, Bookmarks::new(&self.terminal, self.point()));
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
        let mut now = Bookmarks::new(&self.terminal, self.point());
        // A chat brings old rows back when a dialog closes. Elsewhere, a key that does so is meant to.
        if self.cursor().page == Page::Alternate
            && self.status().current().is_none()
            && !is_line
            && !echo.contains('\r')
        {
            now.forget_rows_above(self.view().screen.top);
        }
        self.unread.input_sent(now, echo);
        if is_line {
            self.unread.line_sent(&self.terminal);
        }
    }

    pub fn has_rung_since_input(&self) -> bool {
        self.terminal.bells() > self.bells_before_input
    }

    pub fn note_command_start(&mut self, prompt: Position) {
        self.log.note_command_start();
        self.unread
            .command_started(Bookmarks::new(&self.terminal, self.point()), prompt..self.cursor());
    }

    pub fn text(&self) -> String {
        self.view().text(false)
    }

    /// Whether the screen that readers see is the alternate one.
    pub fn is_full_screen(&self) -> bool {
        self.view().screen.page() == Page::Alternate
    }

    /// A failed wait or assertion, with the screen that shows why.
    pub fn failure(&self, code: Code, message: impl Into<String>) -> Error {
        code.error(message).with_screen(self.text())
    }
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
