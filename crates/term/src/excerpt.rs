//! Parts of rows as one string, with a way back from the string to the cells.

use std::ops::Range;

use super::{Position, Row, View};

/// Some columns of one row.
#[derive(Debug, Clone)]
pub struct RowSlice<'a> {
    pub line: u64,
    pub row: &'a Row,
    pub cols: Range<u16>,
}

impl<'a> RowSlice<'a> {
    pub fn whole((line, row): (u64, &'a Row)) -> Self {
        Self { line, row, cols: 0..u16::MAX }
    }

    /// Whether `next` carries on this slice's line after a soft wrap.
    pub fn continues_in(&self, next: &Self) -> bool {
        self.row.wrapped
            && self.cols.end == u16::MAX
            && next.cols.start == 0
            && next.line == self.line + 1
    }
}

/// What follows the last character of a line.
#[derive(Clone, Copy, PartialEq)]
pub enum Padding {
    None,
    /// Blanks up to the cursor, on its row: the space after a prompt.
    ToCursor,
    /// Blanks up to the right margin.
    Full,
}

pub struct Excerpt<'a> {
    /// The slices as they show, with soft wraps joined.
    pub text: String,
    /// Each slice with its part of `text`.
    parts: Vec<(Range<usize>, &'a RowSlice<'a>)>,
}

impl<'a> Excerpt<'a> {
    pub fn new(view: &View<'_>, slices: &'a [RowSlice<'a>], padding: Padding) -> Self {
        let (mut text, mut parts) = (String::new(), Vec::with_capacity(slices.len()));
        let screen = &view.screen;
        for (index, slice) in slices.iter().enumerate() {
            let start = text.len();
            slice.row.push_shown(&mut text, slice.cols.clone());
            let next = slices.get(index + 1);
            let ends_line = !next.is_some_and(|next| slice.continues_in(next));
            if ends_line {
                text.truncate(start + text[start..].trim_end_matches(' ').len());
                let pad_to = match padding {
                    Padding::Full => screen.size.cols(),
                    Padding::ToCursor if slice.line == screen.cursor.line => screen.cursor.col,
                    _ => 0,
                };
                if pad_to > 0 {
                    let end = column(slice, text.len() - start);
                    let blanks = pad_to.min(slice.cols.end).saturating_sub(end);
                    text.extend(std::iter::repeat_n(' ', blanks.into()));
                }
            }
            parts.push((start..text.len(), slice));
            if ends_line && next.is_some() {
                text.push('\n');
            }
        }
        Self { text, parts }
    }

    /// The cells that hold a range of the text, row by row.
    pub fn cells(&self, range: Range<usize>) -> Vec<RowSlice<'a>> {
        let first = self.parts.partition_point(|(part, _)| part.end < range.start);
        let touched = self.parts[first..].iter().take_while(|(part, _)| part.start <= range.end);
        let cells: Vec<_> = touched
            .map(|(part, slice)| {
                let [start, end] =
                    [range.start, range.end].map(|at| at.clamp(part.start, part.end) - part.start);
                let (mut start, is_empty, end) =
                    (column(slice, start), start == end, column(slice, end));
                // A match may lie wholly inside a cluster, as one face of a family does.
                if start == end && !is_empty {
                    start = slice
                        .row
                        .glyphs()
                        .take_while(|it| it.col < end)
                        .last()
                        .map_or(end, |it| it.col);
                }
                RowSlice { cols: start..end, ..**slice }
            })
            .collect();
        if cells.iter().all(|slice| slice.cols.is_empty()) {
            return cells;
        }
        cells.into_iter().filter(|slice| !slice.cols.is_empty()).collect()
    }

    pub fn holds(&self, line: u64) -> bool {
        self.parts.binary_search_by_key(&line, |(_, slice)| slice.line).is_ok()
    }

    /// Where a position is in the text, or the nearest place if it is left out.
    pub fn offset(&self, position: Position) -> usize {
        let index = self.parts.partition_point(|(_, slice)| slice.line < position.line);
        match self.parts.get(index) {
            Some((part, slice)) if slice.line == position.line => {
                let mut before = String::new();
                slice.row.push_shown(&mut before, slice.cols.start..position.col);
                (part.start + before.len()).min(part.end)
            }
            Some((part, _)) => part.start,
            None => self.text.len(),
        }
    }
}

/// The column that is `offset` bytes into a slice's text.
fn column(slice: &RowSlice<'_>, offset: usize) -> u16 {
    let (mut col, mut bytes) = (slice.cols.start, 0);
    for glyph in slice.row.glyphs().filter(|glyph| slice.cols.contains(&glyph.col)) {
        if bytes >= offset {
            return glyph.col;
        }
        (col, bytes) = (glyph.col + glyph.width, bytes + glyph.text().len());
    }
    col + offset.saturating_sub(bytes) as u16
}
