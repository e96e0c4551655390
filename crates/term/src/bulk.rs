//! The short way for what floods are made of: text, line ends and common colours.
//!
//! It stops at anything else, and leaves that to the tokenizer, vte and `Term`. Once it has filled
//! a whole screen, it keeps the rows above the cursor out of the grid, in the scrollback's form,
//! and makes each further line into a row directly. Anything else first puts them back.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::ansi::{Handler, StandardCharset};

use super::bulk_row::{RowReader, starts_a_cell};
use super::emulator::Emulator;
use super::{Row, Style};
use crate::Color;

fn is_printable(byte: u8) -> bool {
    matches!(byte, b' '..=b'~')
}

impl Emulator {
    pub fn has_bulk_modes(&self) -> bool {
        let cursor = &self.term.grid().cursor;
        let modes = self.term.mode().intersection(TermMode::LINE_WRAP | TermMode::INSERT);
        modes == TermMode::LINE_WRAP
            && cursor.charsets[self.charset] == StandardCharset::Ascii
            && cursor.template.extra.is_none()
    }

    /// Takes as much from the start of `text` as it can.
    pub fn print_bulk(&mut self, text: &mut &str) {
        if !self.has_bulk_modes() {
            return;
        }
        while let Some(byte) = text.bytes().next() {
            match byte {
                b'\r' => {
                    self.carriage_return();
                    *text = &text[1..];
                }
                b'\n' => {
                    self.linefeed();
                    *text = &text[1..];
                    self.start_row(text);
                }
                _ if self.term.grid().cursor.input_needs_wrap
                    && text.starts_with(|c| starts_a_cell(self.settings.widths, c)) =>
                {
                    self.wrap_if_full();
                    self.start_row(text);
                }
                _ => match self.fill_row(text.as_bytes()) {
                    0 => return,
                    taken => *text = &text[taken..],
                },
            }
        }
    }

    /// Prints no further than the end of the cursor's row. Returns how many bytes it took.
    fn fill_row(&mut self, text: &[u8]) -> usize {
        let cols = self.size.columns();
        let grid = self.term.grid_mut();
        let (point, mut style) = (grid.cursor.point, Style::of(&grid.cursor.template));
        let start = if grid.cursor.input_needs_wrap { cols } else { point.column.0 };
        let (row, mut col, mut at) = (&mut grid[point.line][..], start, 0);
        loop {
            let first = at;
            while let Some((next, length)) = style.after_sgr(&text[at..]) {
                (style, at) = (next, at + length);
            }
            let (blank, before) = (style.blank_cell(), col);
            for (cell, &byte) in row[col..cols].iter_mut().zip(&text[at..]) {
                // Overwriting half of a wide character takes the other half with it.
                let is_half = cell.flags.intersects(Flags::WIDE_CHAR | Flags::WIDE_CHAR_SPACER);
                if !is_printable(byte) || is_half {
                    break;
                }
                (cell.c, cell.fg, cell.bg, cell.flags) =
                    (byte.into(), blank.fg, blank.bg, blank.flags);
                if cell.extra.is_some() {
                    cell.extra = None;
                }
                col += 1;
            }
            at += col - before;
            if at == first {
                break;
            }
        }
        if col > start {
            self.last_printed = Some(row[col - 1].c);
            grid.cursor.point.column = Column(col.min(cols - 1));
            grid.cursor.input_needs_wrap = col == cols;
        }
        grid.cursor.template = style.blank_cell();
        at
    }

    /// The cursor has just moved down a row.
    fn start_row(&mut self, text: &mut &str) {
        let cursor = self.term.grid().cursor.point;
        let rows = i32::from(self.size.rows());
        if self.detached_rows.is_empty() {
            let scrolls = self.scroll_region == (0..rows) && cursor.line.0 == rows - 1;
            self.bulk_rows += i32::from(scrolls);
            // The first may have only reached the bottom row, and the next took older text along.
            if self.bulk_rows > rows + 1 {
                self.detached_rows = (0..rows - 1).map(|y| self.row(y)).collect();
            }
        } else if cursor.column.0 == 0 {
            self.take_rows(text);
        }
    }

    /// Takes the whole rows that `text` starts with, when the cursor starts an empty bottom row.
    fn take_rows(&mut self, text: &mut &str) {
        let mut style = Style::of(&self.term.grid().cursor.template);
        let mut reader = RowReader::new(self.size.columns(), self.settings.widths);
        // A row that scrolls in takes on the background of that moment.
        while style.bg == Color::Default {
            let read = reader.read(text, style).filter(|(.., next)| next.bg == Color::Default);
            let Some((row, rest, next)) = read else { break };
            (*text, style) = (rest, next);
            self.last_printed = reader.printed.chars().next_back().or(self.last_printed);
            self.has_joined |= reader.has_joined;
            self.push_detached(row);
        }
        self.term.grid_mut().cursor.template = style.blank_cell();
    }

    fn push_detached(&mut self, row: Row) {
        if let Some(top) = self.detached_rows.pop_front() {
            self.active_scrollback().push(top);
        }
        self.detached_rows.push_back(row);
    }

    /// A line feed while rows are detached.
    pub fn scroll_detached(&mut self) {
        let bottom = self.detached_rows.len() as i32;
        self.push_detached(self.row(bottom));
        let template = self.term.grid().cursor.template.clone();
        self.term.grid_mut()[Line(bottom)].reset(&template);
    }

    /// Must come before anything that the bulk path does not do.
    pub fn leave_bulk(&mut self) {
        self.bulk_rows = 0;
        for (y, row) in (0..).zip(self.detached_rows.drain(..)) {
            row.write_into(&mut self.term.grid_mut()[Line(y)][..]);
        }
    }
}

/// How many of the first bytes are printable ASCII.
#[inline(always)]
pub fn printable_length(bytes: &[u8]) -> usize {
    // Eight bytes at a time, by arithmetic, since a loop that can stop early is not vectorised.
    const EACH_BYTE: u64 = u64::MAX / 255;
    let all_printable = |block: &&[u8; 8]| {
        let word = u64::from_ne_bytes(**block);
        (word.wrapping_sub(0x20 * EACH_BYTE) | word.wrapping_add(EACH_BYTE) | word)
            & (0x80 * EACH_BYTE)
            == 0
    };
    let blocks = 8 * bytes.as_chunks().0.iter().take_while(all_printable).count();
    blocks + bytes[blocks..].iter().take_while(|&&byte| is_printable(byte)).count()
}
