//! The last rows of an output, while the program moves its cursor among them.
//!
//! It acts as a terminal in its default modes, but never drops a row that scrolls away.

use std::collections::VecDeque;
use std::ops::Range;

use crate::{Size, Widths, printable_length};

use super::row::{TextRow, advance};

/// How far above the screen a program can go back, so that a small terminal gives the same text.
const EXTRA_ROWS: usize = 256;
/// More marks than this change no width, and are not worth printing again for each read.
const MAX_CLUSTER_BYTES: usize = 128;
/// A row of characters that take no room wraps here.
const MAX_ROW_BYTES: usize = 4 << 10;

pub struct TextGrid {
    pub size: Size,
    widths: Widths,
    rows: VecDeque<TextRow>,
    /// How many of the first rows were on the screen before the command.
    earlier_rows: usize,
    /// No row has been taken out yet, so unused ones are only space above the output.
    at_start: bool,
    is_taking_redrawn_line: bool,
    /// The index of the screen's first row.
    top: usize,
    x: usize,
    y: usize,
    saved: (usize, usize),
    /// The scroll region, and what `top` was when it was set.
    region: Option<(Range<usize>, usize)>,
    /// How many times the line being printed has wrapped.
    wraps: usize,
    /// The cursor has gone back over such wraps, in this line.
    rewound: bool,
    /// Newlines since the cursor last went back.
    plain_lines: usize,
    /// The cursor was sent to the top left, and nothing has happened since.
    is_home: bool,
}

impl TextGrid {
    /// `row` is where the cursor is on the screen.
    pub fn new(size: Size, widths: Widths, row: usize) -> Self {
        Self {
            size,
            widths,
            rows: VecDeque::new(),
            earlier_rows: row,
            at_start: true,
            is_taking_redrawn_line: false,
            top: 0,
            x: 0,
            y: row,
            saved: (0, row),
            region: None,
            wraps: 0,
            rewound: false,
            plain_lines: 0,
            is_home: false,
        }
    }

    /// An empty grid with the cursor in the same place.
    pub fn cleared(&self) -> Self {
        let (x, row) = (self.x, self.y.saturating_sub(self.top));
        Self { x, earlier_rows: 0, ..Self::new(self.size, self.widths, row) }
    }

    fn height(&self) -> usize {
        self.size.rows().into()
    }

    fn width(&self) -> usize {
        self.size.cols().into()
    }

    /// How many rows are kept for the cursor to go back to.
    pub fn capacity(&self) -> usize {
        self.height() + EXTRA_ROWS
    }

    fn row(&mut self) -> &mut TextRow {
        if self.rows.len() <= self.y {
            self.rows.resize_with(self.y + 1, TextRow::default);
        }
        self.rows[self.y].widths = self.widths;
        &mut self.rows[self.y]
    }

    /// Prints text in which nothing but a tab moves the cursor. Other control characters take no room.
    pub fn print(&mut self, text: &str) {
        self.finish_return();
        self.is_home = false;
        let rejoined = self.rejoin(text);
        let mut text = rejoined.as_deref().unwrap_or(text);
        while !text.is_empty() {
            if self.row().text().len() > MAX_ROW_BYTES && self.x >= self.row().width() {
                self.wrap();
                // The cursor may stay in the first column, which must not be taken for a return.
                self.wraps = 0;
            }
            let (start, width) = (self.x, self.width());
            let is_appending = start >= self.row().width();
            let room = width.saturating_sub(start);
            let mut ascii = printable_length(&text.as_bytes()[..room.min(text.len())]);
            // The last of them may start a cluster.
            ascii = ascii
                .saturating_sub(text.as_bytes().get(ascii).is_some_and(|it| !it.is_ascii()).into());
            let (mut end, mut length) = (start + ascii, ascii);
            for cluster in self.widths.clusters(&text[ascii..]) {
                let (next, is_tab) = (advance(end, cluster), cluster.0.starts_with('\t'));
                let fits = next <= width || next == end || end == 0 || (is_tab && end < width);
                if !fits || (is_tab && !is_appending && length > 0) {
                    break;
                }
                (end, length) = (next, length + cluster.0.len());
                if is_tab && !is_appending {
                    break;
                }
            }
            let (part, rest) = text.split_at(length);
            (self.x, text) = (end, rest);
            match part {
                "" => self.wrap(),
                // Over existing text a tab only moves the cursor.
                "\t" if !is_appending => {}
                _ => self.row().write(start..end, part),
            }
        }
    }

    fn wrap(&mut self) {
        (self.row().wrapped, self.x) = (true, 0);
        self.next_row();
        self.wraps += 1;
    }

    /// If `text` goes on with the cluster before the cursor, moves back over that and returns both.
    fn rejoin(&mut self, text: &str) -> Option<String> {
        let (widths, x) = (self.widths, self.x);
        let first = text.chars().next().filter(|c| widths.may_extend(*c))?;
        let row = self.row();
        let is_short = |cluster: &str| cluster.len() < MAX_CLUSTER_BYTES;
        let (cluster, width) =
            row.cluster_before(x).filter(|it| is_short(it.0) && widths.joins(it.0, first))?;
        let (both, bytes, width) = ([cluster, text].concat(), cluster.len(), usize::from(width));
        if x == row.width() {
            row.take_back(bytes, width);
        }
        self.x -= width;
        Some(both)
    }

    /// A return in a line that has wrapped goes to the start of that line, as on a wider terminal.
    /// That waits until now, because a program that counts the rows itself moves up next.
    fn finish_return(&mut self) {
        if self.x == 0 && self.wraps > 0 {
            let first = self.y.saturating_sub(std::mem::take(&mut self.wraps));
            if self.row().width() == 0 {
                self.rows.range_mut(first..=self.y).for_each(|row| *row = TextRow::default());
            }
            (self.y, self.rewound) = (first, true);
        }
    }

    pub fn carriage_return(&mut self) {
        // Line editors print a blank and a return to force a wrap.
        if self.wraps > 0 && self.row().text() == " " && !self.row().redrawn {
            self.wraps = 0;
        }
        self.x = 0;
    }

    /// `returns` is how many the program itself has put before it.
    pub fn newline(&mut self, returns: usize) {
        if self.row().width() == 0 {
            self.finish_return();
        }
        // The rest of a longer line that this one has overwritten in part.
        while self.row().wrapped && self.rewound {
            self.next_row();
        }
        let is_overwritten = std::mem::take(&mut self.rewound) || self.row().redrawn;
        self.row().used = true;
        self.row().line_end = Some(if is_overwritten { 0 } else { returns });
        self.next_row();
        (self.x, self.wraps, self.is_home) = (0, 0, false);
        self.plain_lines += 1;
    }

    pub fn next_row(&mut self) {
        self.y += 1;
        if self.region.as_ref().is_some_and(|(rows, _)| self.y == self.top + rows.end) {
            self.rows.insert(self.y.min(self.rows.len()), TextRow::default());
            self.top += 1;
        }
        self.top = self.top.max((self.y + 1).saturating_sub(self.height()));
    }

    /// At the top of the screen it scrolls back, as a pager does before it prints an earlier line.
    pub fn previous_row(&mut self) {
        if self.y > self.top {
            return self.up(1);
        }
        if self.y == 0 {
            return self.insert_rows(1);
        }
        self.top = self.y - 1;
        self.move_to_row(self.top);
        *self.row() = TextRow::default();
        self.rows.truncate(self.top + self.height());
    }

    pub fn left(&mut self, mut count: usize) {
        while count > self.x && self.wraps > 0 && self.y > 0 {
            (count, self.wraps, self.y) = (count - self.x, self.wraps - 1, self.y - 1);
            (self.x, self.rewound) = (self.row().width(), true);
        }
        self.x = self.x.saturating_sub(count);
    }

    pub fn right(&mut self, count: usize) {
        self.finish_return();
        self.x = (self.x + count).min(self.width() - 1);
    }

    pub fn go_to_column(&mut self, col: usize) {
        self.carriage_return();
        if col > 0 {
            self.right(col);
        }
    }

    pub fn note_edit(&mut self) {
        self.plain_lines = 0;
    }

    fn move_to_row(&mut self, y: usize) {
        (self.y, self.wraps, self.plain_lines, self.is_home) = (y, 0, 0, false);
        self.rewound = false;
    }

    pub fn up(&mut self, count: usize) {
        let target = self.y.checked_sub(count).filter(|&y| y >= self.top.min(self.earlier_rows));
        self.move_to_row(target.unwrap_or(self.top.min(self.y)));
    }

    pub fn down(&mut self, count: usize) {
        self.move_to_row((self.y + count).min(self.top + self.height() - 1));
    }

    /// `row` counts from the top of the screen.
    pub fn go_to_row(&mut self, row: usize) {
        let header = self.region.as_ref().filter(|(rows, _)| row < rows.start);
        self.move_to_row(header.map_or(self.top, |&(_, top)| top) + row.min(self.height() - 1));
    }

    pub fn go_to(&mut self, row: usize, col: usize) {
        self.go_to_row(row);
        (self.x, self.is_home) = (col.min(self.width() - 1), (row, col) == (0, 0));
    }

    pub fn is_home(&self) -> bool {
        self.is_home
    }

    pub fn save_cursor(&mut self) {
        (self.saved, self.plain_lines) = ((self.x, self.y), 0);
    }

    pub fn restore_cursor(&mut self) {
        self.move_to_row(self.saved.1);
        self.x = self.saved.0;
    }

    /// The cursor stays, though a terminal sends it home: later lines would cover earlier ones.
    pub fn set_region(&mut self, rows: Range<usize>) {
        let is_part = rows.start > 0 || rows.end < self.height();
        self.region = (is_part && !rows.is_empty()).then_some((rows, self.top));
    }

    pub fn erase_in_line(&mut self, mode: usize) {
        let x = self.x;
        // The rest of a longer line goes too.
        let mut y = self.y;
        while self.rewound && mode != 1 && self.rows.get(y).is_some_and(|row| row.wrapped) {
            y += 1;
        }
        self.row();
        let rest = self.y + 1..(y + 1).min(self.rows.len());
        self.rows.range_mut(rest).for_each(|row| *row = TextRow::default());
        self.row().erase(match mode {
            0 => x..usize::MAX,
            1 => 0..x + 1,
            _ => 0..usize::MAX,
        });
    }

    pub fn erase_below(&mut self) {
        self.erase_in_line(0);
        self.rows.truncate(self.y + 1);
    }

    pub fn erase_above(&mut self) {
        self.erase_in_line(1);
        self.rows.range_mut(self.top.min(self.y)..self.y).for_each(|row| row.erase(0..usize::MAX));
    }

    pub fn erase_chars(&mut self, count: usize) {
        let x = self.x;
        self.row().erase(x..x + count);
    }

    pub fn delete_chars(&mut self, count: usize) {
        let x = self.x;
        self.row().delete(x..x + count);
    }

    pub fn insert_blanks(&mut self, count: usize) {
        let (x, width) = (self.x, self.width());
        self.row().insert_blanks(x, count.min(width));
        self.row().delete(width..usize::MAX);
    }

    pub fn insert_rows(&mut self, count: usize) {
        self.row();
        (0..count.min(self.height())).for_each(|_| self.rows.insert(self.y, TextRow::default()));
        self.rows.truncate(self.top + self.height());
    }

    pub fn delete_rows(&mut self, count: usize) {
        self.row();
        self.rows.drain(self.y..(self.y + count).min(self.rows.len()));
    }

    pub fn scroll_up(&mut self, count: usize) {
        let count = count.min(self.height());
        self.top += count;
        self.move_to_row(self.y + count);
    }

    /// Whether the program has only added lines for so long that the grid is no longer needed.
    pub fn is_idle(&self) -> bool {
        self.plain_lines > self.capacity() && self.region.is_none() && self.rows.len() <= self.y
    }

    /// Moves the rows that the cursor can no longer reach to `text`.
    pub fn take_old_rows(&mut self, text: &mut String) {
        let count = self.top.saturating_sub(EXTRA_ROWS).min(self.y);
        self.take_rows(count, text);
        (self.top, self.y) = (self.top - count, self.y - count);
        self.saved.1 = self.saved.1.saturating_sub(count);
        self.region.iter_mut().for_each(|(_, top)| *top = top.saturating_sub(count));
    }

    pub fn take_all(mut self, text: &mut String) {
        if self.row().width() == 0 {
            self.finish_return();
        }
        let used = self.rows.iter().rposition(|row| row.used);
        let is_open =
            used.is_some_and(|last| !self.rows[last].wrapped && self.rows[last].line_end.is_none());
        self.take_rows(used.map_or(0, |last| last + 1), text);
        if is_open {
            text.pop();
        }
    }

    fn take_rows(&mut self, count: usize, text: &mut String) {
        for _ in 0..count {
            let row = self.rows.pop_front().unwrap_or_default();
            if row.used || !(self.at_start || self.earlier_rows > 0) {
                text.push_str(row.text());
                self.is_taking_redrawn_line |= row.redrawn;
                if !row.wrapped {
                    if std::mem::take(&mut self.is_taking_redrawn_line) {
                        text.truncate(text.trim_end_matches(' ').len());
                    }
                    text.extend(std::iter::repeat_n('\r', row.line_end.unwrap_or(0)).chain(['\n']));
                }
                self.at_start = false;
            }
            self.earlier_rows = self.earlier_rows.saturating_sub(1);
        }
    }
}
