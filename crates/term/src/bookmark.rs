//! Remembers a moment of the screen, to tell later what is new.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::{Position, Row, RowSlice, View};

#[derive(Debug, Clone, Default)]
pub struct Bookmark {
    /// Where the cursor was.
    pub position: Position,
    top: u64,
    /// Programs also draw above and below the cursor, so each row's text is compared.
    rows: Vec<u64>,
    before_cursor: u64,
}

fn fingerprint(row: &Row, cols: Range<u16>) -> u64 {
    let mut hasher = DefaultHasher::new();
    row.shown(cols).hash(&mut hasher);
    hasher.finish()
}

impl Bookmark {
    pub fn new(view: &View<'_>) -> Self {
        let rows = view.screen.rows.iter().map(|row| fingerprint(row, 0..u16::MAX)).collect();
        Self::with_rows(view, view.screen.cursor, rows)
    }

    /// A bookmark to which everything from `position` on is new.
    pub fn at(view: &View<'_>, position: Position) -> Self {
        let above = view.rows_from(view.screen.top).take_while(|&(line, _)| line < position.line);
        let rows = above.map(|(_, row)| fingerprint(row, 0..u16::MAX)).collect();
        Self::with_rows(view, position, rows)
    }

    fn with_rows(view: &View<'_>, position: Position, rows: Vec<u64>) -> Self {
        let row = view.row(position.line);
        let before_cursor = row.map_or(0, |row| fingerprint(row, 0..position.col));
        Self { position, top: view.screen.top.min(position.line), rows, before_cursor }
    }

    /// How many new lines have already left the scrollback.
    pub fn lost_lines(&self, view: &View<'_>) -> u64 {
        let same_page = view.screen.page() == self.position.page;
        if same_page { view.first_line().saturating_sub(self.position.line) } else { 0 }
    }

    fn has_changed(&self, line: u64, row: &Row) -> bool {
        self.rows
            .get((line - self.top) as usize)
            .is_none_or(|&old| old != fingerprint(row, 0..u16::MAX))
    }

    /// From now on a row that has changed stays new, even if it changes back.
    pub fn keep_changes(&mut self, view: &View<'_>) {
        for (line, old) in (self.top..).zip(&mut self.rows) {
            if view.row(line).is_some_and(|row| *old != fingerprint(row, 0..u16::MAX)) {
                *old = 0;
            }
        }
    }

    /// What has been printed or redrawn since, on the bookmark's page, from the line `first` on.
    pub fn changed_since<'a>(&self, view: &'a View<'_>, first: u64) -> Vec<RowSlice<'a>> {
        let mut slices = Vec::new();
        for (line, row) in view.rows_from(self.top.max(first)) {
            let changed = self.has_changed(line, row);
            let mut slice = RowSlice::whole((line, row));
            if line == self.position.line
                && fingerprint(row, 0..self.position.col) == self.before_cursor
            {
                slice.cols.start = self.position.col;
                if !changed && !row.shown(slice.cols.clone()).is_empty() {
                    continue;
                }
            } else if !changed && (line < self.position.line || !row.is_blank()) {
                continue;
            }
            slices.push(slice);
        }
        slices
    }
}
