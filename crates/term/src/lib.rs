//! The terminal: text in; screen, scrollback, marks and replies out. No I/O and no clock.

mod bookmark;
mod bulk;
mod bulk_row;
mod clusters;
mod compact;
mod emulator;
mod excerpt;
mod extract;
mod handler;
mod keys;
mod marks;
mod modes;
mod mouse;
mod print;
mod queries;
mod reflow;
mod repaint;
mod reset;
mod row;
mod scrollback;
mod sgr;
mod status;
mod style;
#[cfg(test)]
mod tests;
mod tokens;
mod utf8;
mod values;
mod view;

use std::cell::RefCell;
use std::time::Duration;

use alacritty_terminal::vte::ansi::{Processor, Timeout};

pub use self::bookmark::Bookmark;
use self::bulk::printable_length;
use self::emulator::Emulator;
pub use self::excerpt::{Excerpt, Padding, RowSlice};
pub use self::extract::{TextExtractor, TextStart};
pub use self::keys::encode_key;
pub use self::marks::{Mark, MarkKind};
pub use self::modes::Modes;
pub use self::mouse::{MouseAction, MouseError, MouseEvent, encode_mouse};
pub use self::queries::MAX_REPEAT;
use self::repaint::FrameEnd;
pub use self::row::Row;
pub use self::scrollback::MAX_ROWS as SCROLLBACK_ROWS;
pub use self::status::StatusTracker;
pub use self::style::Style;
use self::tokens::{Token, Tokenizer};
pub use self::utf8::{ExactDecoder, Utf8Decoder, exact_bytes, next_run};
pub use self::values::color::{Color, PrintedColor, Rgb, palette};
pub use self::values::geometry::{Direction, Point, Size};
pub use self::values::key::{Key, KeyCode, KeyPhase, KeyToken, Modifiers, MouseButton};
pub use self::values::pen::{Attribute, Pen, Underline};
pub use self::values::status::{BlockedKind, ProgramStatus, StatusState};
pub use self::values::theme::{DynamicColors, TerminalSettings, Theme, Widths, mix};
pub use self::values::{InvalidValue, VALUES_VERSION};
pub use self::view::{Page, Position, Screen, View};

/// How long an unfinished synchronized update stays hidden.
pub const SYNC_TIMEOUT: Duration = Duration::from_secs(1);

/// Keeps vte from buffering synchronized updates. The emulator freezes what readers see instead,
/// so that queries and marks inside an update are handled at once.
#[derive(Default)]
struct NeverBuffer;

impl Timeout for NeverBuffer {
    fn set_timeout(&mut self, _: Duration) {}
    fn clear_timeout(&mut self) {}
    fn pending_timeout(&self) -> bool {
        false
    }
}

/// vte gets only whole sequences, so terminals can share a parser. Each would map 2 MB.
fn parse(emulator: &mut Emulator, bytes: &[u8]) {
    thread_local!(static PARSER: RefCell<Processor<NeverBuffer>> = RefCell::default());
    PARSER.with_borrow_mut(|parser| parser.advance(emulator, bytes));
}

/// Why [`Terminal::feed`] has returned.
#[derive(Debug, PartialEq)]
pub enum Pause {
    Mark(Mark),
    /// A few bytes may have cost as much as a screenful, so the caller may want to do other work.
    Costly,
}

/// Whether a sequence can clear, fill, scroll or copy the whole screen.
fn is_costly(sequence: &[u8]) -> bool {
    sequence.last().is_some_and(|last| b"JSTLMbchl8ry".contains(last))
}

pub struct Terminal {
    tokenizer: Tokenizer,
    emulator: Emulator,
}

impl Terminal {
    pub fn new(size: Size) -> Self {
        Self::with_settings(size, TerminalSettings::default())
    }

    pub fn with_settings(size: Size, settings: TerminalSettings) -> Self {
        Self { tokenizer: Tokenizer::default(), emulator: Emulator::new(size, settings) }
    }

    pub fn settings(&self) -> &TerminalSettings {
        &self.emulator.settings
    }

    /// Whether any text so far would have been laid out otherwise with legacy widths.
    pub fn has_joined_clusters(&self) -> bool {
        self.emulator.has_joined
    }

    /// With an indexed colour that the program has redefined made into its new value.
    pub fn redefined(&self, color: Color) -> Color {
        let Color::Indexed(index) = color else { return color };
        self.emulator.redefined(index.into()).map_or(color, Color::Rgb)
    }

    pub fn dynamic_colors(&self) -> DynamicColors {
        self.emulator.dynamic_colors()
    }

    /// Consumes `text` up to the next pause, so that the caller sees the screen as it was at each
    /// mark. Rows that scroll off stay in the scrollback at least until the next call.
    pub fn feed(&mut self, text: &mut &str) -> Option<Pause> {
        self.emulator.expand();
        self.emulator.trim_scrollback();
        loop {
            if self.tokenizer.is_between_tokens() {
                self.emulator.print_bulk(text);
            }
            match self.tokenizer.next(text)? {
                Token::Text(text) => self.emulator.print(text),
                Token::Sequence(bytes) => {
                    // Each read cuts a style's sequence in two, in a flood of them.
                    if !bytes.ends_with(b"m") {
                        self.emulator.leave_bulk();
                    }
                    let is_compared = matches!(bytes, b"\x1b[H" | b"\x1b[1;1H")
                        && self.emulator.end_frame(FrameEnd::NextFrame);
                    if !self.emulator.intercept_sequence(bytes) {
                        parse(&mut self.emulator, bytes);
                    }
                    if is_compared || is_costly(bytes) {
                        return Some(Pause::Costly);
                    }
                }
                Token::Osc { payload, terminator } => {
                    if let Some(mark) = Mark::parse(payload) {
                        return Some(Pause::Mark(mark));
                    }
                    if !self.emulator.intercept_osc(payload) {
                        for part in ["\x1b]", payload, terminator] {
                            parse(&mut self.emulator, part.as_bytes());
                        }
                    }
                }
                Token::Dcs(payload) => self.emulator.answer_dcs(payload),
            }
        }
    }

    /// Frees most of the screen's memory until the next output. Nothing that can be read changes.
    pub fn compact(&mut self) {
        self.emulator.compact();
    }

    pub fn is_compact(&self) -> bool {
        !self.emulator.compacted_rows.is_empty()
    }

    /// Resizes, and moves each of `anchors` to where its text has flowed.
    pub fn resize(&mut self, size: Size, anchors: Vec<&mut Position>) {
        self.emulator.resize(size, anchors);
    }

    /// What a person would see: during a synchronized update, the last whole frame.
    pub fn view(&self) -> View<'_> {
        self.emulator.view()
    }

    /// One page as it is now, even if it is hidden or half drawn. `None` if it is not there.
    pub fn page_view(&self, page: Page) -> Option<View<'_>> {
        self.emulator.page_view(page)
    }

    /// The rows that have scrolled off a page, from `line` on.
    pub fn scrolled(&self, page: Page, line: u64) -> impl Iterator<Item = (u64, &Row)> {
        self.emulator.scrollback(page).rows_from(line)
    }

    pub fn cursor(&self) -> Position {
        self.emulator.cursor()
    }

    /// Counted from the top of the screen.
    pub fn cursor_row(&self) -> usize {
        self.emulator.term.grid().cursor.point.line.0 as usize
    }

    /// Whether the output so far ends inside an escape sequence.
    pub fn is_in_sequence(&self) -> bool {
        !self.tokenizer.is_between_tokens()
    }

    /// Whether such a sequence holds lines, which will be shown if it turns out to have no end.
    pub fn holds_back_lines(&self) -> bool {
        !self.tokenizer.held_lines().is_empty()
    }

    pub fn size(&self) -> Size {
        self.emulator.size
    }

    pub fn modes(&self) -> Modes {
        self.emulator.modes()
    }

    pub fn title(&self) -> Option<&str> {
        self.emulator.title.as_deref()
    }

    pub fn status(&self) -> &StatusTracker {
        &self.emulator.status
    }

    pub fn status_messages_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.emulator.status.messages_mut()
    }

    /// The program that the status was about has ended.
    pub fn clear_status(&mut self) {
        self.emulator.status.clear();
    }

    /// Whether it has passed over the last frames of a flood, which `note_rest` makes up for.
    pub fn has_skipped_frames(&self) -> bool {
        self.emulator.frame_pace.is_behind()
    }

    /// The program has printed nothing for a moment, so any flood is over.
    pub fn note_rest(&mut self) {
        if std::mem::take(&mut self.emulator.frame_pace).is_behind() {
            self.note_pause();
        }
    }

    /// No more output is at hand, so a program that does not mark its frames may have ended one.
    pub fn note_pause(&mut self) {
        self.emulator.end_frame(FrameEnd::Pause);
    }

    pub fn bells(&self) -> u64 {
        self.emulator.bells
    }

    pub fn clipboard(&self) -> Option<&str> {
        self.emulator.clipboard.as_deref()
    }

    /// The answers to the program's queries since the last call.
    pub fn take_replies(&mut self) -> String {
        std::mem::take(&mut self.emulator.replies)
    }

    /// The number of the synchronized update that is under way.
    pub fn open_update(&self) -> Option<u64> {
        self.emulator.frozen.as_ref().map(|_| self.emulator.updates)
    }

    /// Shows a synchronized update that the program did not end.
    pub fn end_update(&mut self) {
        self.emulator.frozen = None;
    }
}
