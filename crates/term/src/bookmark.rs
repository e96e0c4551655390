//! Remembers a moment of the screen, to tell later what is new. Text that has only moved is not.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Page, Position, Row, RowSlice, View};

/// In place of a row that has gone, so that nothing is taken for it any more.
const GONE: u64 = 0;

#[derive(Debug, Clone, Default)]
pub struct Bookmark {
    /// Where the cursor was.
    pub position: Position,
    top: u64,
    /// The lines before this had left the screen already.
    screen_top: u64,
    /// Programs also draw above and below the cursor, so each row's text is compared.
    rows: Vec<u64>,
    before_cursor: u64,
    /// The screen has been cleared, and has stood without its old rows.
    is_replaced: bool,
    /// The lines whose old text was nowhere at the last look.
    missing: Vec<u64>,
    /// On the alternate page, one for each of `rows`.
    ends: Vec<RowEnds>,
}

fn fingerprint(row: &Row, cols: Range<u16>) -> u64 {
    let mut hasher = DefaultHasher::new();
    row.shown(cols).hash(&mut hasher);
    hasher.finish()
}

/// A scroll bar does not move with the text beside it.
fn row_fingerprint(row: &Row) -> u64 {
    let (mut hasher, text) = (DefaultHasher::new(), row.shown(0..u16::MAX));
    let bare = text.trim_end_matches(|c| matches!(c, '│' | '┃' | '▀'..='▓'));
    let is_bar = text[bare.len()..].chars().count() == 1 && bare.ends_with("  ");
    (if is_bar { bare.trim_end() } else { &text }).hash(&mut hasher);
    hasher.finish()
}

/// As much of a row's start and of its end as has not changed, each with a blank beyond the text.
#[derive(Debug, Clone, Default)]
struct RowEnds {
    start: String,
    end: String,
}

impl RowEnds {
    fn of(row: &Row) -> Self {
        let text = row.shown(0..u16::MAX);
        Self { start: format!("{} ", text.trim_end()), end: format!(" {}", text.trim_end()) }
    }

    fn keep_common(&mut self, now: &Self) {
        let same = |(old, new): (char, char)| (old == new).then_some(old.len_utf8());
        self.start.truncate(self.start.chars().zip(now.start.chars()).map_while(same).sum());
        let kept: usize = self.end.chars().rev().zip(now.end.chars().rev()).map_while(same).sum();
        self.end.drain(..self.end.len() - kept);
    }
}

/// How often each text is there. Each stands for one row that may have moved.
#[derive(Default)]
struct RowCounts(FxHashMap<u64, usize>);

impl RowCounts {
    fn of(rows: impl Iterator<Item = u64>) -> Self {
        let mut counts = Self::default();
        for row in rows {
            *counts.0.entry(row).or_default() += 1;
        }
        counts
    }

    fn take(&mut self, row: u64) -> bool {
        self.0.get_mut(&row).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }
}

impl Bookmark {
    pub fn new(view: &View<'_>) -> Self {
        let (screen, height) = (&view.screen, view.screen.rows.len() as u64);
        // A full-screen program may bring back the rows that it has moved off the top.
        let top = match screen.page() {
            Page::Primary => screen.top,
            Page::Alternate => screen.top.saturating_sub(height).max(view.first_line()),
        };
        let rows = view.rows_from(top).filter(|_| screen.page() == Page::Alternate);
        let ends = rows.map(|(_, row)| RowEnds::of(row)).collect();
        Self { ends, ..Self::with_rows(view, screen.cursor, top..u64::MAX) }
    }

    /// The rows that had left the top are new if they come back, as when a pager goes back a page.
    pub fn forget_rows_above(&mut self, line: u64) {
        let count = (line.saturating_sub(self.top) as usize).min(self.rows.len());
        self.rows[..count].fill(GONE);
        self.ends.iter_mut().take(count).for_each(|ends| *ends = RowEnds::default());
    }

    /// Whether these cells are in a part of their row that has stayed while the rest changed, as a
    /// title does beside a clock.
    pub fn has_stayed(&self, slice: &RowSlice<'_>) -> bool {
        let index = slice.line.checked_sub(self.top).map(|index| index as usize);
        let Some(ends) = index.and_then(|index| self.ends.get(index)) else { return false };
        // With the cell on each side, since "1" is new where "10" was.
        let text =
            |cols: Range<u16>| slice.row.cell_texts(cols.end)[usize::from(cols.start)..].concat();
        let after = match slice.cols.start.checked_sub(1) {
            Some(before) => slice.row.shown(before..u16::MAX),
            None => format!(" {}", slice.row.shown(0..u16::MAX)),
        };
        ends.start.starts_with(&text(0..slice.cols.end + 1)) || ends.end.ends_with(after.trim_end())
    }

    /// A bookmark to which everything from `position` on is new.
    pub fn at(view: &View<'_>, position: Position) -> Self {
        Self::with_rows(view, position, view.screen.top.min(position.line)..position.line)
    }

    fn with_rows(view: &View<'_>, position: Position, lines: Range<u64>) -> Self {
        let rows = view.rows_from(lines.start).take_while(|(line, _)| lines.contains(line));
        let rows = rows.map(|(_, row)| row_fingerprint(row)).collect();
        let row = view.row(position.line);
        let before_cursor = row.map_or(0, |row| fingerprint(row, 0..position.col));
        Self {
            position,
            top: lines.start,
            screen_top: view.screen.top.min(position.line),
            rows,
            before_cursor,
            is_replaced: false,
            missing: Vec::new(),
            ends: Vec::new(),
        }
    }

    /// How many new lines have already left the scrollback.
    pub fn lost_lines(&self, view: &View<'_>) -> u64 {
        let same_page = view.screen.page() == self.position.page;
        if same_page { view.first_line().saturating_sub(self.position.line) } else { 0 }
    }

    fn old_row(&self, line: u64) -> Option<u64> {
        self.rows.get(usize::try_from(line.checked_sub(self.top)?).ok()?).copied()
    }

    fn has_only_grown(&self, view: &View<'_>, line: u64) -> bool {
        let has_same_start = |row| fingerprint(row, 0..self.position.col) == self.before_cursor;
        line == self.position.line && view.row(line).is_some_and(has_same_start)
    }

    /// The old rows that something else has taken the place of.
    fn displaced<'a>(&'a self, view: &'a View<'_>) -> impl Iterator<Item = (u64, u64)> {
        let last = view.screen.top + view.screen.rows.len() as u64;
        (self.top..).zip(self.rows.iter().copied()).filter(move |&(line, old)| {
            old != GONE && view.row(line).map_or(line >= last, |row| row_fingerprint(row) != old)
        })
    }

    /// From now on, an old row that is nowhere any more counts as new if it comes back. Unless the
    /// frame `is_whole`, the row may be about to be painted, so it must be missing twice in a row.
    pub fn forget_gone_rows(&mut self, view: &View<'_>, is_whole: bool) {
        let is_blank = |line| view.row(line).is_none_or(Row::is_blank);
        // A clear takes them all off the screen, and leaves them at their lines.
        let is_cleared = view.scrollback.clears_after(self.top).next().is_some();
        let mut gone: Vec<_> = self.displaced(view).collect();
        gone.retain(|&(line, _)| is_whole || !is_blank(line));
        for (line, ends) in (self.top..).zip(&mut self.ends) {
            if let Some(row) = view.row(line).filter(|row| is_whole || !row.is_blank()) {
                ends.keep_common(&RowEnds::of(row));
            }
        }
        let was_missing = std::mem::take(&mut self.missing);
        if !gone.is_empty() {
            let moved = view.rows_from(self.top).map(|(line, row)| (line, row_fingerprint(row)));
            let moved = moved.filter(|&(line, row)| self.old_row(line) != Some(row));
            let mut moved = RowCounts::of(moved.map(|(_, row)| row));
            for (line, _) in gone.into_iter().filter(|&(_, old)| !moved.take(old)) {
                if is_whole || was_missing.contains(&line) {
                    self.rows[(line - self.top) as usize] = GONE;
                } else {
                    self.missing.push(line);
                }
            }
        }
        if is_cleared && is_whole && self.repainted(view, view.screen.top).is_empty() {
            self.is_replaced = true;
        }
    }

    /// The lines from `first` on that repeat the old screen after a clear, as a chat's history does.
    /// A watcher's next result may end as its last did, so such a line must follow the same line as
    /// before, or start a frame that goes on as the old screen did.
    fn repainted(&self, view: &View<'_>, first: u64) -> Vec<u64> {
        let mut starts: Vec<_> = view.scrollback.clears_after(self.top).collect();
        if starts.is_empty() || self.is_replaced {
            return Vec::new();
        }
        starts.push(u64::MAX);
        let blank = row_fingerprint(&Row::default());
        let old: Vec<_> = self.rows.iter().copied().filter(|&row| row != blank).collect();
        let pair = |rows: &[u64]| rows[0].rotate_left(1) ^ rows[1];
        let mut lines = Vec::new();
        for frame in starts.windows(2).filter(|frame| frame[1] > first) {
            let rows = view.rows_from(frame[0]).take_while(|&(line, _)| line < frame[1]);
            let rows = rows.map(|(line, row)| (line, row_fingerprint(row)));
            let (numbers, new): (Vec<_>, Vec<_>) = rows.filter(|&(_, row)| row != blank).unzip();
            // The very same again is another run.
            if new == old {
                continue;
            }
            let mut pairs = RowCounts::of(old.windows(2).map(pair));
            // The line that it followed has left the top, where only a header may be.
            let first_in_body = usize::from(new.first() == old.first());
            let has_risen =
                new.get(first_in_body).is_some_and(|row| old.iter().skip(2).any(|it| it == row));
            let is_paired = new
                .get(first_in_body..first_in_body + 2)
                .is_some_and(|it| old.windows(2).any(|old| old == it));
            lines.extend(numbers.get(first_in_body).filter(|_| has_risen && !is_paired));
            let mut is_first = true;
            for (index, rows) in new.windows(2).enumerate() {
                if pairs.take(pair(rows)) {
                    // What has scrolled off the old screen may be above it.
                    let is_start =
                        std::mem::take(&mut is_first) && (index <= 1 || rows[0] == old[0]);
                    lines.extend(&numbers[index + usize::from(!is_start)..index + 2]);
                }
            }
        }
        lines.sort_unstable();
        lines
    }

    /// What has been printed or redrawn since, on the bookmark's page, from the line `first` on.
    pub fn changed_since<'a>(&self, view: &'a View<'_>, first: u64) -> Vec<RowSlice<'a>> {
        // The cursor's row goes on with whatever comes next, and leaves its prompt where it was.
        let has_stayed = |line| self.position.col > 0 && self.has_only_grown(view, line);
        let displaced = self.displaced(view).filter(|&(line, _)| !has_stayed(line));
        let blank = row_fingerprint(&Row::default());
        let mut displaced = RowCounts::of(displaced.map(|it| it.1).filter(|&row| row != blank));
        let repainted = self.repainted(view, first);
        // The rows that have moved must be counted off from the start, for as long as they are near.
        let is_near = first < self.top + 4 * self.rows.len() as u64 && !displaced.0.is_empty();
        if !is_near {
            displaced = RowCounts::default();
        }
        let mut slices = Vec::new();
        let top = self.top.max(self.screen_top.min(view.screen.top));
        for (line, row) in view.rows_from(if is_near { top } else { top.max(first) }) {
            let old = self.old_row(line);
            let is_compared = old.is_some() || !displaced.0.is_empty();
            let text = is_compared.then(|| row_fingerprint(row));
            let changed = old.is_none() || old != text;
            let has_moved = changed && text.is_some_and(|it| displaced.take(it));
            if line < first || has_moved || repainted.binary_search(&line).is_ok() {
                continue;
            }
            let mut slice = RowSlice::whole((line, row));
            if self.has_only_grown(view, line) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Size, Terminal};

    /// The rows that are new after each piece but the first, each of which stands for a while.
    fn news(pieces: &[&str]) -> String {
        let (mut terminal, mut bookmark) = (Terminal::new(Size::new(20, 8).unwrap()), None);
        for piece in pieces {
            let text = piece.replace(' ', "\x1b[K\r\n").replace('!', "\x1b[H\x1b[2J");
            let text = text.replace('^', "\x1b[H").replace('*', "\x1b[?1049h");
            let mut text = text.as_str();
            while terminal.feed(&mut text).is_some() {}
            terminal.note_pause();
            let view = terminal.view();
            bookmark.get_or_insert_with(|| Bookmark::new(&view)).forget_gone_rows(&view, true);
        }
        let view = terminal.view();
        let slices = bookmark.unwrap().changed_since(&view, 0);
        let rows: Vec<_> = slices.iter().map(|it| it.row.shown(it.cols.clone())).collect();
        rows.join(" ").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn text_that_a_repaint_has_moved_is_not_new_but_its_second_copy_is() {
        for page in ["", "*"] {
            for start in ["^", "!"] {
                let old = format!("{page}x q1 a DONE ");
                let moved = format!("{start}q1 a DONE q2 ");
                assert_eq!(news(&[&old, &moved]), "q2", "{page}{start}");
                let next = format!("{start}a DONE q2 a DONE ");
                assert!(news(&[&old, &moved, &next]).ends_with("q2 a DONE"), "{page}{start}");
            }
        }
    }

    #[test]
    fn text_that_is_printed_again_is_new() {
        assert_eq!(news(&["a PASS >", " a PASS >"]), "a PASS >");
        assert_eq!(news(&["run1 PASS ", "!run2 PASS "]), "run2 PASS");
        assert_eq!(news(&["a PASS ", "!a PASS "]), "a PASS");
        assert_eq!(news(&["a b PASS ", "!", "a b PASS c"]), "a b PASS c");
        assert_eq!(news(&["*a Saved ", "^a b ", "^a b Saved"]), "b Saved");
    }
}
