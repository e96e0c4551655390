//! One row of the screen or scrollback in compact form: its text, and styles only where they change.

use std::ops::Range;

use alacritty_terminal::term::cell::{Cell, Flags};

use super::clusters::char_width;
use super::style::{Cluster, RowStyles, Span, Style};

/// Stands for a tab at the right margin, which moves the cursor nowhere and so has no cell.
pub(super) const TAB_AT_MARGIN: char = '\u{b}';

const TAB_WIDTH: u16 = 8;

/// The text of one cell, and the columns that it takes.
#[derive(Debug, Clone, Copy)]
pub struct Glyph<'a> {
    pub col: u16,
    pub width: u16,
    raw: &'a str,
}

impl<'a> Glyph<'a> {
    /// What shows: a tab's cell is a blank.
    pub fn text(&self) -> &'a str {
        let shown = self.raw.split_once(TAB_AT_MARGIN).map_or(self.raw, |(shown, _)| shown);
        if self.raw.starts_with('\t') { " " } else { shown }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Row {
    /// A character takes the cells of its width, unless `styles` lists it in a cluster. Only a wrapped row keeps trailing blanks.
    text: Box<str>,
    styles: Option<Box<RowStyles>>,
    /// The line goes on in the next row.
    pub wrapped: bool,
}

impl Row {
    pub(super) fn of(cells: &[Cell]) -> Self {
        let wrapped = cells.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE));
        let is_filled =
            |cell: &Cell| cell.c != ' ' || cell.zerowidth().is_some_and(|z| !z.is_empty());
        let length = match wrapped {
            true => cells.len(),
            false => cells.iter().rposition(is_filled).map_or(0, |last| last + 1),
        };
        let mut clusters = Vec::new();
        let text =
            ascii_text(&cells[..length]).unwrap_or_else(|| text(cells, length, &mut clusters));
        Self { text: text.into(), styles: RowStyles::of(cells, clusters), wrapped }
    }

    pub(super) fn new(text: &str, spans: &[Span], clusters: &[Cluster], wrapped: bool) -> Self {
        let text = if wrapped { text } else { text.trim_ascii_end() };
        Self {
            text: text.into(),
            styles: RowStyles::new(spans.into(), Vec::new(), clusters.into()),
            wrapped,
        }
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }

    /// The cells that the text takes.
    pub fn width(&self) -> usize {
        self.glyphs().map(|glyph| usize::from(glyph.width)).sum()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.text.len() + self.styles.as_ref().map_or(0, |styles| styles.heap_bytes())
    }

    pub fn glyphs(&self) -> impl Iterator<Item = Glyph<'_>> {
        let (mut rest, mut col) = (&*self.text, 0);
        let mut clusters = self.styles.iter().flat_map(|styles| &styles.clusters).peekable();
        std::iter::from_fn(move || {
            let mut chars = rest.char_indices();
            let first = chars.next()?.1;
            let (end, cells) = match clusters.next_if(|cluster| cluster.col == col) {
                Some(cluster) => (cluster.bytes.into(), cluster.width),
                None => {
                    let next = chars.find(|&(_, c)| char_width(c) > 0);
                    (next.map_or(rest.len(), |(at, _)| at), char_width(first))
                }
            };
            let glyph = Glyph { col, width: cells, raw: &rest[..end] };
            (rest, col) = (&rest[end..], col + cells);
            Some(glyph)
        })
    }

    /// The text of each of `cols` cells; the second cell of a wide character has none.
    pub fn cell_texts(&self, cols: u16) -> Vec<&str> {
        let mut texts = Vec::with_capacity(cols.into());
        for glyph in self.glyphs() {
            texts.push(glyph.text());
            texts.resize(usize::from(glyph.col + glyph.width), "");
        }
        texts.resize(cols.into(), " ");
        texts
    }

    fn spans(&self) -> &[Span] {
        self.styles.as_ref().map_or(&[], |styles| &styles.spans)
    }

    pub fn style_at(&self, col: u16) -> &Style {
        let after = self.spans().partition_point(|span| span.start <= col);
        after.checked_sub(1).map_or(Style::plain(), |index| &self.spans()[index].style)
    }

    pub fn link_at(&self, col: u16) -> Option<&str> {
        self.styles.as_ref()?.link_at(col)
    }

    /// The stretches of one style that make up a row of `cols` cells.
    pub fn runs(&self, cols: u16) -> impl Iterator<Item = (Range<u16>, &Style)> {
        let starts = self.spans().iter().map(|span| (span.start, &span.style));
        let ends = self.spans().iter().map(|span| span.start).chain([cols]);
        std::iter::once((0, Style::plain()))
            .chain(starts)
            .zip(ends)
            .map(move |((start, style), end)| (start..end.min(cols), style))
            .filter(|(range, _)| !range.is_empty())
    }

    /// The opposite of `of`, for a row with no link and no underline colour.
    pub(super) fn write_into(&self, cells: &mut [Cell]) {
        for (range, style) in self.runs(cells.len() as u16) {
            cells[range.start.into()..range.end.into()].fill(style.blank_cell());
        }
        let mut end = 0;
        for Glyph { col, width, raw } in self.glyphs() {
            let Some([cell, spacer @ ..]) = cells.get_mut(col.into()..(col + width).into()) else {
                break;
            };
            let mut chars = raw.chars();
            cell.c = chars.next().unwrap_or(' ');
            chars.for_each(|mark| cell.push_zerowidth(mark));
            cell.flags.set(Flags::WIDE_CHAR, width > 1);
            spacer.iter_mut().for_each(|it| it.flags.insert(Flags::WIDE_CHAR_SPACER));
            end = usize::from(col + width);
        }
        let has_gap = end < cells.len();
        if let Some(last) = cells.last_mut().filter(|_| self.wrapped) {
            last.flags.insert(Flags::WRAPLINE);
            last.flags.set(Flags::LEADING_WIDE_CHAR_SPACER, has_gap);
        }
    }

    fn has_tabs(&self) -> bool {
        memchr::memchr2(b'\t', TAB_AT_MARGIN as u8, self.text.as_bytes()).is_some()
    }

    /// Appends what shows in `cols`.
    pub fn push_shown(&self, out: &mut String, cols: Range<u16>) {
        if cols == (0..u16::MAX) && !self.has_tabs() {
            return out.push_str(&self.text);
        }
        out.extend(self.glyphs().filter(|glyph| cols.contains(&glyph.col)).map(|g| g.text()));
    }

    /// What shows in `cols`, without trailing blanks.
    pub fn shown(&self, cols: Range<u16>) -> String {
        let mut text = String::new();
        self.push_shown(&mut text, cols);
        text.truncate(text.trim_end_matches(' ').len());
        text
    }

    /// Appends what was printed from column `from` on: a tab is a tab, not the gap it left.
    pub fn push_printed(&self, out: &mut String, from: u16) {
        if from == 0 && !self.has_tabs() {
            return out.push_str(&self.text);
        }
        let glyphs: Vec<Glyph<'_>> = self.glyphs().filter(|glyph| glyph.col >= from).collect();
        let mut gap_end = 0;
        for (index, glyph) in glyphs.iter().enumerate() {
            if glyph.raw.starts_with('\t') {
                let stop = (glyph.col / TAB_WIDTH + 1) * TAB_WIDTH;
                // The last column stops a tab short, and the text after it starts there.
                let before_margin = &glyphs[index + 1..glyphs.len().max(index + 2) - 1];
                let mut gap = before_margin.iter().take_while(|next| next.col < stop);
                if gap.all(|next| next.text() == " ") {
                    gap_end = stop;
                    out.push('\t');
                } else {
                    out.push(' ');
                }
            } else if glyph.col >= gap_end || glyph.text() != " " {
                out.push_str(glyph.text());
            }
            out.extend(glyph.raw.matches(TAB_AT_MARGIN).map(|_| '\t'));
        }
    }
}

/// `None` unless each cell is one ASCII character.
fn ascii_text(cells: &[Cell]) -> Option<String> {
    let mut unusual = cells.last()?.flags.contains(Flags::LEADING_WIDE_CHAR_SPACER);
    let byte = |cell: &Cell| {
        unusual |= !cell.c.is_ascii() | cell.extra.is_some();
        cell.c as u8
    };
    String::from_utf8(cells.iter().map(byte).collect()).ok().filter(|_| !unusual)
}

pub(super) fn cell_text(cell: &Cell) -> String {
    std::iter::once(&cell.c).chain(cell.zerowidth().unwrap_or_default()).collect()
}

/// The text of the first `length` cells.
fn text(cells: &[Cell], length: usize, clusters: &mut Vec<Cluster>) -> String {
    let mut text = String::with_capacity(length);
    let mut col = 0;
    while col < length {
        let (cell, start) = (&cells[col], text.len());
        if cell.c == ' '
            && col + 1 == cells.len()
            && cell.flags.contains(Flags::LEADING_WIDE_CHAR_SPACER)
        {
            break;
        }
        let is_wide = cell.flags.contains(Flags::WIDE_CHAR);
        if is_wide
            && !cells.get(col + 1).is_some_and(|it| it.flags.contains(Flags::WIDE_CHAR_SPACER))
        {
            // Half of it was erased.
            text.push(' ');
            col += 1;
            continue;
        }
        let (marks, width) = (cell.zerowidth().unwrap_or_default(), 1 + u16::from(is_wide));
        text.push(cell.c);
        text.extend(marks);
        if !marks.is_empty()
            && (char_width(cell.c) != width || marks.iter().any(|&c| char_width(c) > 0))
        {
            clusters.push(Cluster { col: col as u16, width, bytes: (text.len() - start) as u16 });
        }
        col += usize::from(width);
    }
    text
}
