//! Puts characters into cells. `Term` measures each by itself, so clusters are put together here.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Point};
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::ansi::Handler;

use super::clusters::{JOINER, MAX_COMBINING_MARKS, char_width, needs_joiner};
use super::emulator::Emulator;
use super::row::cell_text;
use super::style::LAYOUT;
use crate::Widths;

/// By their widths, to make room for a cluster.
const BLANKS: [char; 2] = [' ', '\u{3000}'];

impl Emulator {
    pub fn print_char(&mut self, c: char) {
        self.last_printed = Some(c);
        let (widths, width) = (self.settings.widths, char_width(c));
        let follows_joiner = || {
            let marks = self.previous_cell().and_then(|at| self.term.grid()[at].zerowidth());
            marks.is_some_and(|marks| marks.ends_with(&[JOINER]))
        };
        if width > 0 && (!widths.may_join(c) || needs_joiner(c) && !follows_joiner()) {
            return self.put(c, width);
        }
        match self.previous_cell().map(|at| (at, cell_text(&self.term.grid()[at]))) {
            Some((at, cluster)) if widths == Widths::Grapheme && widths.joins(&cluster, c) => {
                self.combine(c);
                self.has_joined |= width > 0;
                self.refit(at);
            }
            _ if width == 0 => self.combine(c),
            _ => self.put(c, width),
        }
    }

    fn put(&mut self, c: char, width: u16) {
        self.wrap_if_full();
        // Overwriting a wide character can change the row above.
        if self
            .term
            .grid_mut()
            .cursor_cell()
            .flags
            .intersects(Flags::WIDE_CHAR | Flags::WIDE_CHAR_SPACER)
        {
            self.leave_bulk();
        }
        if width > 1
            && self.term.grid().cursor.point.column + 1 == self.size.columns()
            && self.has_mode(TermMode::LINE_WRAP)
        {
            self.term.input(' ');
            self.term.grid_mut().cursor_cell().flags.insert(Flags::LEADING_WIDE_CHAR_SPACER);
            self.wrap_if_full();
        }
        self.term.input(c);
    }

    /// Where the character before the cursor starts.
    fn previous_cell(&self) -> Option<Point> {
        let (grid, cursor) = (self.term.grid(), &self.term.grid().cursor);
        let col = cursor.point.column.0.checked_sub(usize::from(!cursor.input_needs_wrap))?;
        let is_spacer =
            grid[cursor.point.line][Column(col)].flags.contains(Flags::WIDE_CHAR_SPACER);
        Some(Point::new(cursor.point.line, Column(col.saturating_sub(is_spacer.into()))))
    }

    /// Attaches a character to the one before the cursor.
    pub fn combine(&mut self, mark: char) {
        let at = self.previous_cell().unwrap_or(self.term.grid().cursor.point);
        let cell = &mut self.term.grid_mut()[at];
        if cell.zerowidth().map_or(0, <[char]>::len) < MAX_COMBINING_MARKS {
            cell.push_zerowidth(mark);
        }
    }

    /// Prints a cluster again if its width has changed, so that it wraps as any character does.
    fn refit(&mut self, at: Point) {
        let mut cell = self.term.grid()[at].clone();
        let old = 1 + u16::from(cell.flags.contains(Flags::WIDE_CHAR));
        let new = Widths::Grapheme.cluster_width(&cell_text(&cell)).max(1);
        let has_room = at.column + 1 < self.size.columns() || self.has_mode(TermMode::LINE_WRAP);
        if new == old || !has_room {
            return;
        }
        self.has_joined = true;
        let cursor = &mut self.term.grid_mut().cursor;
        (cursor.point, cursor.input_needs_wrap) = (at, false);
        if self.has_mode(TermMode::INSERT) {
            self.delete_chars(old.into());
        }
        self.put(BLANKS[usize::from(new - 1)], new);
        let Some(at) = self.previous_cell() else { return };
        let placed = &mut self.term.grid_mut()[at];
        cell.flags = cell.flags.difference(LAYOUT) | placed.flags.intersection(LAYOUT);
        *placed = cell;
    }
}
