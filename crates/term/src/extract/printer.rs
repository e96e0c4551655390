//! Adds text to the output, or to the grid while a program goes back over its lines.

use std::borrow::Cow;

use alacritty_terminal::vte::ansi::StandardCharset;

use super::TextStart;
use super::frames::ClearedLines;
use super::grid::TextGrid;
use crate::{Size, Widths};

/// Only this much can be gone back to.
const MAX_GRID_BYTES: usize = 256 << 10;

pub struct Printer {
    pub size: Size,
    widths: Widths,
    /// The row of the screen on which the output begins.
    first_row: usize,
    /// In the order of the output, these three come before the grid.
    settled: String,
    cleared: ClearedLines,
    recent: String,
    grid: Option<TextGrid>,
    /// How many returns have just come. The terminal adds one to each newline, so any others before
    /// that are the program's own CRLF.
    returns: usize,
    /// fish sets the title as a command starts, and follows that with a return of its own.
    is_after_first_title: bool,
    pub on_alternate_screen: bool,
    /// G0 and G1, and the index of the one in use.
    pub charsets: ([StandardCharset; 2], usize),
    pub last_char: Option<char>,
}

/// How many bytes come before the first that can move the cursor or change the character set.
#[inline]
fn text_length(bytes: &[u8]) -> usize {
    // A loop that can stop early is not vectorised, so whole blocks are checked first.
    let has_no_control = |block: &&[u8; 16]| block.iter().fold(true, |all, &it| all & (it >= b' '));
    let blocks = 16 * bytes.as_chunks().0.iter().take_while(has_no_control).count();
    let is_text = |byte: &&u8| !matches!(byte, 0x08..=b'\n' | b'\r'..=0x0f | 0x1b);
    blocks + bytes[blocks..].iter().take_while(is_text).count()
}

/// The length of the style sequence that `bytes` starts with.
#[inline]
fn sgr_length(bytes: &[u8]) -> Option<usize> {
    let parameters = bytes.strip_prefix(b"\x1b[")?;
    let end = parameters.iter().position(|byte| !matches!(byte, b'0'..=b';'))?;
    (parameters[end] == b'm').then_some(end + 3)
}

impl Printer {
    pub fn new(start: TextStart) -> Self {
        Self {
            size: start.size,
            widths: start.widths,
            first_row: start.row,
            settled: String::new(),
            cleared: ClearedLines::default(),
            recent: " ".repeat(start.indent.into()),
            grid: None,
            returns: 0,
            is_after_first_title: false,
            on_alternate_screen: start.on_alternate_screen,
            charsets: Default::default(),
            last_char: None,
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        if let Some(grid) = &mut self.grid {
            grid.size = size;
        }
    }

    fn charset(&self) -> StandardCharset {
        self.charsets.0[self.charsets.1]
    }

    pub fn only_appends(&self) -> bool {
        let is_plain = self.charset() == StandardCharset::Ascii && !self.on_alternate_screen;
        is_plain && self.grid.is_none() && self.returns == 0 && !self.is_after_first_title
    }

    /// Takes lines of text and colours off the front of `text`, which is all that most floods hold.
    pub fn append_bulk(&mut self, text: &mut &str) {
        let (output, length) = (&mut self.recent, text.len());
        loop {
            if let Some(length) = sgr_length(text.as_bytes()) {
                *text = &text[length..];
                // Dense colour has a sequence after every character.
                if let [byte @ b' '..=b'~', 0x1b, ..] = *text.as_bytes() {
                    output.push(byte.into());
                    *text = &text[1..];
                }
                continue;
            }
            let (printed, rest) = text.split_at(text_length(text.as_bytes()));
            let (kept, taken) = match rest.as_bytes() {
                [b'\r', b'\n', ..] => ("\n", 2),
                [b'\r', b'\r', b'\n', ..] => ("\r\n", 3),
                [b'\t' | b'\n', ..] => (&rest[..1], 1),
                _ => ("", 0),
            };
            output.push_str(printed);
            output.push_str(kept);
            *text = &rest[taken..];
            if taken == 0 && printed.is_empty() {
                break;
            }
        }
        if text.len() < length {
            self.last_char = output.chars().next_back().filter(|&c| c != '\n');
        }
    }

    pub fn text(&mut self, mut text: &str) {
        while !self.on_alternate_screen {
            if self.only_appends() {
                self.append_bulk(&mut text);
            }
            let Some(c) = text.chars().next() else { return };
            let length = text_length(text.as_bytes()).max(c.len_utf8());
            match c {
                '\n' => self.newline(),
                '\r' => self.carriage_return(),
                '\x08' => self.grid().left(1),
                // Shift Out and Shift In are plain bytes until there is another set to shift to.
                '\x0e' | '\x0f'
                    if self.charsets.0[1] != StandardCharset::Ascii || self.charsets.1 == 1 =>
                {
                    self.charsets.1 = usize::from(c == '\x0e');
                }
                _ => self.print(&text[..length]),
            }
            text = &text[length..];
        }
    }

    pub fn note_osc(&mut self, payload: &str) {
        let is_at_start = self.grid.is_none() && self.recent.is_empty() && self.returns == 0;
        self.is_after_first_title |=
            is_at_start && matches!(payload.as_bytes(), [b'0'..=b'2', b';', ..]);
    }

    fn carriage_return(&mut self) {
        if std::mem::take(&mut self.is_after_first_title) {
            return;
        }
        // A flood of them overwrites nothing, and must not fill the memory.
        self.returns = (self.returns + 1).min(MAX_GRID_BYTES);
        if let Some(grid) = &mut self.grid {
            grid.carriage_return();
        }
    }

    pub fn print(&mut self, text: &str) {
        let text: Cow<str> = match self.charset() {
            StandardCharset::Ascii => text.into(),
            charset => text.chars().map(|c| charset.map(c)).collect(),
        };
        self.last_char = text.chars().next_back();
        self.is_after_first_title = false;
        if self.grid.is_none() && (self.recent.is_empty() || self.recent.ends_with('\n')) {
            self.returns = 0;
        }
        if self.grid.is_some() || self.returns > 0 {
            self.grid().print(&text);
        } else {
            self.recent.push_str(&text);
        }
    }

    pub fn newline(&mut self) {
        self.is_after_first_title = false;
        let own_returns = std::mem::take(&mut self.returns).saturating_sub(1);
        let Some(grid) = &mut self.grid else {
            return self.recent.extend(std::iter::repeat_n('\r', own_returns).chain(['\n']));
        };
        grid.newline(own_returns);
        if let Some(grid) = self.grid.take_if(|grid| grid.is_idle()) {
            grid.take_all(&mut self.recent);
            self.first_row = 0;
        }
    }

    /// Moves the last lines to the grid, if they are not there yet.
    pub fn grid(&mut self) -> &mut TextGrid {
        self.is_after_first_title = false;
        let has_returned = std::mem::take(&mut self.returns) > 0;
        let Self { grid, recent, size, widths, first_row, .. } = self;
        grid.get_or_insert_with(|| {
            let mut grid = TextGrid::new(*size, *widths, *first_row);
            let earliest = recent.ceil_char_boundary(recent.len().saturating_sub(MAX_GRID_BYTES));
            let mut starts = memchr::memrchr_iter(b'\n', &recent.as_bytes()[earliest..]);
            let start = earliest + starts.nth(grid.capacity()).map_or(0, |newline| newline + 1);
            for line in recent.split_off(start).split_inclusive('\n') {
                let text = line.trim_end_matches(['\r', '\n']);
                grid.print(text);
                if line.ends_with('\n') {
                    grid.newline(line.len() - text.len() - 1);
                }
            }
            if has_returned {
                grid.carriage_return();
            }
            grid.note_edit();
            grid
        })
    }

    pub fn take_old_rows(&mut self) {
        if let Some(grid) = &mut self.grid {
            grid.take_old_rows(&mut self.recent);
        }
    }

    pub fn clear(&mut self) {
        let (cleared, max_lines) = (self.grid().cleared(), self.grid().capacity());
        if let Some(grid) = self.grid.replace(cleared) {
            grid.take_all(&mut self.recent);
        }
        self.cleared.push(&std::mem::take(&mut self.recent), max_lines, &mut self.settled);
    }

    pub fn take_settled(&mut self) -> String {
        if self.recent.len() > 2 * MAX_GRID_BYTES {
            self.cleared.settle(&self.recent, &mut self.settled);
            let latest = self.recent.floor_char_boundary(self.recent.len() - MAX_GRID_BYTES);
            // At a line's end if there is one, so that a secret is in one piece.
            let end = self.recent[..latest].rfind('\n').filter(|&end| 2 * end > latest);
            let end = end.map_or(latest, |end| end + 1);
            self.settled += &self.recent[..end];
            self.recent.drain(..end);
        }
        std::mem::take(&mut self.settled)
    }

    pub fn finish(mut self) -> String {
        match self.grid.take() {
            Some(grid) => grid.take_all(&mut self.recent),
            None => self.recent.extend(std::iter::repeat_n('\r', self.returns)),
        }
        self.cleared.settle(&self.recent, &mut self.settled);
        self.settled + &self.recent
    }
}
