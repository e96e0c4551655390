//! Parts of rows as one string, with a way back from the string to the cells.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::{Position, Row, View};

/// Some columns of one row.
#[derive(Debug, Clone)]
pub struct Piece<'a> {
    pub line: u64,
    pub row: &'a Row,
    pub cols: Range<u16>,
}

impl<'a> Piece<'a> {
    pub fn whole((line, row): (u64, &'a Row)) -> Self {
        Self { line, row, cols: 0..u16::MAX }
    }

    /// Whether `next` carries on this piece's line after a soft wrap.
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
    /// The pieces as they show, with soft wraps joined.
    pub text: String,
    /// Each piece with its part of `text`.
    parts: Vec<(Range<usize>, &'a Piece<'a>)>,
}

impl<'a> Excerpt<'a> {
    pub fn new(view: &View<'_>, pieces: &'a [Piece<'a>], padding: Padding) -> Self {
        let (mut text, mut parts) = (String::new(), Vec::with_capacity(pieces.len()));
        let screen = &view.screen;
        for (index, piece) in pieces.iter().enumerate() {
            let start = text.len();
            piece.row.push_shown(&mut text, piece.cols.clone());
            let next = pieces.get(index + 1);
            let ends_line = !next.is_some_and(|next| piece.continues_in(next));
            if ends_line {
                text.truncate(start + text[start..].trim_end_matches(' ').len());
                let pad_to = match padding {
                    Padding::Full => screen.size.cols(),
                    Padding::ToCursor if piece.line == screen.cursor.line => screen.cursor.col,
                    _ => 0,
                };
                if pad_to > 0 {
                    let wanted = pad_to.min(piece.cols.end).saturating_sub(piece.cols.start);
                    let blanks = usize::from(wanted).saturating_sub(text[start..].width());
                    text.extend(std::iter::repeat_n(' ', blanks));
                }
            }
            parts.push((start..text.len(), piece));
            if ends_line && next.is_some() {
                text.push('\n');
            }
        }
        Self { text, parts }
    }

    /// The cells that hold a range of the text, row by row.
    pub fn cells(&self, range: Range<usize>) -> Vec<Piece<'a>> {
        let first = self.parts.partition_point(|(part, _)| part.end < range.start);
        let touched = self.parts[first..].iter().take_while(|(part, _)| part.start <= range.end);
        let cells: Vec<_> = touched
            .map(|(part, piece)| {
                let col =
                    |offset: usize| column(piece, offset.clamp(part.start, part.end) - part.start);
                Piece { cols: col(range.start)..col(range.end), ..**piece }
            })
            .collect();
        if cells.iter().all(|piece| piece.cols.is_empty()) {
            return cells;
        }
        cells.into_iter().filter(|piece| !piece.cols.is_empty()).collect()
    }

    pub fn holds(&self, line: u64) -> bool {
        self.parts.binary_search_by_key(&line, |(_, piece)| piece.line).is_ok()
    }

    /// Where a position is in the text, or the nearest place if it is left out.
    pub fn offset(&self, position: Position) -> usize {
        let index = self.parts.partition_point(|(_, piece)| piece.line < position.line);
        match self.parts.get(index) {
            Some((part, piece)) if piece.line == position.line => {
                let mut before = String::new();
                piece.row.push_shown(&mut before, piece.cols.start..position.col);
                (part.start + before.len()).min(part.end)
            }
            Some((part, _)) => part.start,
            None => self.text.len(),
        }
    }
}

/// The column that is `offset` bytes into a piece's text.
fn column(piece: &Piece<'_>, offset: usize) -> u16 {
    let (mut col, mut bytes) = (piece.cols.start, 0);
    for glyph in piece.row.glyphs().filter(|glyph| piece.cols.contains(&glyph.col)) {
        if bytes >= offset {
            return glyph.col;
        }
        (col, bytes) = (glyph.col + glyph.width, bytes + glyph.text().len());
    }
    col + offset.saturating_sub(bytes) as u16
}
