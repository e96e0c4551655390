//! Turns the bytes that a command prints into its output.
//!
//! Text that is only printed is kept as it is. When a program goes back to change some, the last
//! lines move to a [`TextGrid`] until it stops. The session's own screen plays no part, so no mode
//! that an earlier program left there can change the result.

mod frames;
mod grid;
mod row;
mod sequences;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use alacritty_terminal::vte::ansi::StandardCharset;
use shell_use_term::{Size, Terminal, Token, Tokenizer, Widths, printable_length};

use self::frames::Frames;
use self::grid::TextGrid;
use super::Output;

/// Of a very long line, only this much can be gone back to.
const MAX_GRID_BYTES: usize = 256 << 10;

pub struct Capture {
    tokenizer: Tokenizer,
    printer: Printer,
}

#[derive(Clone)]
struct Printer {
    size: Size,
    widths: Widths,
    /// The row of the screen on which the output begins.
    first_row: usize,
    frames: Frames,
    /// All since the last clear that is not in the grid.
    output: Output,
    grid: Option<TextGrid>,
    /// A return has come, and may yet turn out to be the start of a line's end.
    pending_return: bool,
    on_alternate_screen: bool,
    /// G0 and G1, and the index of the one in use.
    charsets: ([StandardCharset; 2], usize),
    last_char: Option<char>,
}

impl Capture {
    /// Starts at the terminal's cursor.
    pub fn at_cursor(terminal: &Terminal) -> Self {
        Self {
            tokenizer: terminal.tokenizer(),
            ..Self::new(terminal.size(), terminal.settings().widths, terminal.cursor_row())
        }
    }

    /// Starts in the middle of a line, after a prompt.
    pub fn after_prompt(terminal: &Terminal) -> Self {
        let mut capture = Self::at_cursor(terminal);
        capture.printer.print(&" ".repeat(terminal.cursor().col.into()));
        capture
    }

    pub fn new(size: Size, widths: Widths, first_row: usize) -> Self {
        let (frames, output, charsets) = Default::default();
        let printer = Printer {
            size,
            widths,
            first_row,
            frames,
            output,
            grid: None,
            pending_return: false,
            on_alternate_screen: false,
            charsets,
            last_char: None,
        };
        Self { tokenizer: Tokenizer::default(), printer }
    }

    pub fn feed(&mut self, mut text: &str) {
        let printer = &mut self.printer;
        loop {
            if self.tokenizer.is_between_tokens() && printer.only_appends() {
                printer.append_bulk(&mut text);
            } else if self.tokenizer.is_between_tokens() && printer.on_alternate_screen {
                text = skip_drawing(text);
            }
            match self.tokenizer.next(&mut text) {
                Some(Token::Text(text)) => printer.text(text),
                Some(Token::Sequence(bytes)) => printer.sequence(&bytes[1..]),
                Some(Token::Osc { .. } | Token::Dcs(_)) => {}
                None => break,
            }
            printer.grid.iter_mut().for_each(|grid| grid.take_old_rows(&mut printer.output.text));
        }
        printer.output.enforce_limit();
    }

    /// Takes `plain` in place of `text`, where parsing that would give the same.
    pub fn feed_plain(&mut self, text: &str, plain: &str) {
        if !self.printer.only_appends() {
            return self.feed(text);
        }
        self.printer.output.text.push_str(plain);
        self.printer.last_char = plain.chars().next_back().filter(|&c| c != '\n');
    }

    pub fn resize(&mut self, size: Size) {
        self.printer.size = size;
        self.printer.grid.iter_mut().for_each(|grid| grid.size = size);
    }

    /// About how many bytes it holds.
    pub fn len(&self) -> usize {
        self.printer.output.text.len()
    }

    pub fn is_on_alternate_screen(&self) -> bool {
        self.printer.on_alternate_screen
    }

    /// The output so far.
    pub fn peek(&self) -> Output {
        self.printer.clone().into_output()
    }

    pub fn finish(self) -> Output {
        let mut output = self.printer.into_output();
        output.text.shrink_to_fit();
        output
    }
}

/// Leaves out text, and the sequences that can only move the cursor or draw.
fn skip_drawing(text: &str) -> &str {
    let bytes = text.as_bytes();
    let is_drawing = |at: usize| matches!(bytes[at..], [_, b'[', b'0'..=b';' | b'A'..=b'z', ..]);
    &text[memchr::memchr_iter(0x1b, bytes).find(|&at| !is_drawing(at)).unwrap_or(text.len())..]
}

/// Whether a character is part of the output, rather than an order to the terminal.
fn is_text(c: char) -> bool {
    !c.is_control() || matches!(c, '\t' | '\x0b' | '\x0c')
}

/// How many bytes come before the first control character, or one that shares its first byte with C1.
fn text_length(bytes: &[u8]) -> usize {
    let ascii = printable_length(bytes);
    ascii + bytes[ascii..].iter().take_while(|&&byte| !matches!(byte, ..b' ' | 0x7f | 0xc2)).count()
}

impl Printer {
    fn charset(&self) -> StandardCharset {
        self.charsets.0[self.charsets.1]
    }

    fn only_appends(&self) -> bool {
        let is_plain = self.charset() == StandardCharset::Ascii && !self.on_alternate_screen;
        is_plain && self.grid.is_none() && !self.pending_return
    }

    /// Takes lines of text and colours off the front of `text`, which is all that most floods hold.
    fn append_bulk(&mut self, text: &mut &str) {
        let (output, length) = (&mut self.output.text, text.len());
        loop {
            let (printed, rest) = text.split_at(text_length(text.as_bytes()));
            output.push_str(printed);
            let (kept, taken) = match rest.as_bytes() {
                [b'\r', b'\n', ..] => (Some('\n'), 2),
                [byte @ (b'\t' | b'\n'), ..] => (Some(char::from(*byte)), 1),
                [0x1b, b'[', rest @ ..] => {
                    match rest.iter().position(|b| !matches!(b, b'0'..=b';')) {
                        Some(end) if rest[end] == b'm' => (None, end + 3),
                        _ => (None, 0),
                    }
                }
                _ => (None, 0),
            };
            output.extend(kept);
            *text = &rest[taken..];
            if taken == 0 {
                break;
            }
        }
        if text.len() < length {
            self.last_char = output.chars().next_back().filter(|&c| c != '\n');
        }
    }

    fn text(&mut self, mut text: &str) {
        while !self.on_alternate_screen {
            if self.only_appends() {
                self.append_bulk(&mut text);
            }
            let Some(c) = text.chars().next() else { return };
            let length = text_length(text.as_bytes()).max(c.len_utf8());
            match (c, &mut self.grid) {
                ('\n', _) => self.newline(),
                ('\r', Some(grid)) => grid.carriage_return(),
                ('\r', None) => self.pending_return = true,
                ('\x08', _) => self.grid().left(1),
                ('\x0e' | '\x0f', _) => self.charsets.1 = usize::from(c == '\x0e'),
                _ if is_text(c) => self.print(&text[..length]),
                _ => {}
            }
            text = &text[length..];
        }
    }

    fn print(&mut self, text: &str) {
        let text: Cow<str> = match self.charset() {
            StandardCharset::Ascii => text.into(),
            charset => text.chars().map(|c| charset.map(c)).collect(),
        };
        self.last_char = text.chars().next_back();
        self.pending_return &= !(self.output.text.is_empty() || self.output.text.ends_with('\n'));
        if self.grid.is_some() || self.pending_return {
            self.grid().print(&text);
        } else {
            self.output.text.push_str(&text);
        }
    }

    fn newline(&mut self) {
        self.pending_return = false;
        let Some(grid) = &mut self.grid else { return self.output.text.push('\n') };
        grid.newline();
        if let Some(grid) = self.grid.take_if(|grid| grid.is_idle()) {
            grid.take_all(&mut self.output.text);
            self.first_row = 0;
        }
    }

    /// Moves the last lines to the grid, if they are not there yet.
    fn grid(&mut self) -> &mut TextGrid {
        let Self { grid, output, size, widths, first_row, pending_return, .. } = self;
        grid.get_or_insert_with(|| {
            let mut grid = TextGrid::new(*size, *widths, *first_row);
            let text = &mut output.text;
            let earliest = text.ceil_char_boundary(text.len().saturating_sub(MAX_GRID_BYTES));
            let mut starts = memchr::memrchr_iter(b'\n', &text.as_bytes()[earliest..]);
            let start = earliest + starts.nth(grid.capacity()).map_or(0, |newline| newline + 1);
            for (index, line) in text.split_off(start).split('\n').enumerate() {
                if index > 0 {
                    grid.newline();
                }
                grid.print(line);
            }
            if std::mem::take(pending_return) {
                grid.carriage_return();
            }
            grid.note_edit();
            grid
        })
    }

    fn clear(&mut self) {
        let cleared = self.grid().cleared();
        self.end_frame();
        self.grid = Some(cleared);
    }

    fn end_frame(&mut self) {
        self.grid.take().into_iter().for_each(|grid| grid.take_all(&mut self.output.text));
        self.frames.push(std::mem::take(&mut self.output));
    }

    fn into_output(mut self) -> Output {
        self.end_frame();
        self.frames.into_output()
    }
}
