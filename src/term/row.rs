//! One row of the screen or scrollback in compact form: its text, and styles only where they change.

use std::ops::Range;

use alacritty_terminal::term::cell::{Cell, Flags, Hyperlink};
use alacritty_terminal::vte::ansi;
use unicode_width::UnicodeWidthChar;

use crate::protocol::{Attribute, Color, Underline};

/// alacritty does not keep blink, but it carries along the one flag bit that it leaves free.
pub(super) const BLINK: Flags = Flags::from_bits_retain(1 << 15);
/// Stands for a tab at the right margin, which moves the cursor nowhere and so has no cell.
pub(super) const TAB_AT_MARGIN: char = '\u{b}';

const LAYOUT: Flags = Flags::WRAPLINE
    .union(Flags::WIDE_CHAR)
    .union(Flags::WIDE_CHAR_SPACER)
    .union(Flags::LEADING_WIDE_CHAR_SPACER);
const TAB_WIDTH: u16 = 8;

#[derive(Debug, Clone)]
pub struct Style {
    pub fg: Color,
    pub bg: Color,
    pub underline_color: Color,
    flags: Flags,
    link: Option<Hyperlink>,
}

static PLAIN: Style = Style {
    fg: Color::Default,
    bg: Color::Default,
    underline_color: Color::Default,
    flags: Flags::empty(),
    link: None,
};

impl PartialEq for Style {
    fn eq(&self, other: &Self) -> bool {
        // A link's id differs each time it is printed; only its address shows.
        (self.fg, self.bg, self.underline_color, self.flags, self.link())
            == (other.fg, other.bg, other.underline_color, other.flags, other.link())
    }
}

impl Style {
    pub fn plain() -> &'static Self {
        &PLAIN
    }

    fn of(cell: &Cell) -> Self {
        Self {
            fg: color(cell.fg),
            bg: color(cell.bg),
            underline_color: cell.underline_color().map_or(Color::Default, color),
            flags: cell.flags.difference(LAYOUT),
            link: cell.hyperlink(),
        }
    }

    pub fn has(&self, attribute: Attribute) -> bool {
        self.flags.intersects(match attribute {
            Attribute::Bold => Flags::BOLD,
            Attribute::Dim => Flags::DIM,
            Attribute::Italic => Flags::ITALIC,
            Attribute::Underline => Flags::ALL_UNDERLINES,
            Attribute::Inverse => Flags::INVERSE,
            Attribute::Invisible => Flags::HIDDEN,
            Attribute::Strike => Flags::STRIKEOUT,
            Attribute::Blink => BLINK,
        })
    }

    pub fn underline_style(&self) -> Underline {
        match self.flags.intersection(Flags::ALL_UNDERLINES) {
            Flags::UNDERLINE => Underline::Single,
            Flags::DOUBLE_UNDERLINE => Underline::Double,
            Flags::UNDERCURL => Underline::Curly,
            Flags::DOTTED_UNDERLINE => Underline::Dotted,
            Flags::DASHED_UNDERLINE => Underline::Dashed,
            _ => Underline::None,
        }
    }

    pub fn link(&self) -> Option<&str> {
        self.link.as_ref().map(Hyperlink::uri)
    }
}

fn color(color: ansi::Color) -> Color {
    match color {
        ansi::Color::Named(named) if (named as usize) < 16 => Color::Indexed(named as u8),
        ansi::Color::Named(_) => Color::Default,
        ansi::Color::Indexed(index) => Color::Indexed(index),
        ansi::Color::Spec(rgb) => Color::Rgb([rgb.r, rgb.g, rgb.b]),
    }
}

/// A style that holds from a column until the next span.
#[derive(Debug, Clone, PartialEq)]
struct Span {
    start: u16,
    style: Style,
}

/// A character with its combining marks, and the cells that it takes.
#[derive(Debug, Clone, Copy)]
pub struct Glyph<'a> {
    pub col: u16,
    pub width: u16,
    raw: &'a str,
}

impl<'a> Glyph<'a> {
    /// What shows: a tab's cell is a blank.
    pub fn text(&self) -> &'a str {
        if self.raw.starts_with('\t') { " " } else { self.raw.trim_end_matches(TAB_AT_MARGIN) }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Row {
    /// Every character's width is the cells it takes. Only a wrapped row keeps trailing blanks.
    text: Box<str>,
    spans: Box<[Span]>,
    /// The line goes on in the next row.
    pub wrapped: bool,
}

fn width(c: char) -> u16 {
    if c == '\t' { 1 } else { c.width().unwrap_or(0).min(2) as u16 }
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
        let mut text = String::with_capacity(length);
        let mut col = 0;
        while col < length {
            let cell = &cells[col];
            col += 1;
            if cell.c.is_ascii() {
                if col == cells.len() && cell.flags.contains(Flags::LEADING_WIDE_CHAR_SPACER) {
                    break;
                }
                text.push(cell.c);
            } else if width(cell.c) < 2 {
                text.push(cell.c);
            } else if cells.get(col).is_some_and(|c| c.flags.contains(Flags::WIDE_CHAR_SPACER)) {
                text.push(cell.c);
                col += 1;
            } else {
                // Half of this wide character was erased.
                text.push(' ');
            }
            if let Some(marks) = cell.zerowidth() {
                text.extend(marks);
            }
        }
        Self { text: text.into(), spans: spans(cells), wrapped }
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }

    /// The cells that the text takes.
    pub fn width(&self) -> usize {
        self.text.chars().map(|c| usize::from(width(c))).sum()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let links: usize = self.spans.iter().filter_map(|s| s.style.link()).map(str::len).sum();
        self.text.len() + size_of_val(&*self.spans) + links
    }

    pub fn glyphs(&self) -> impl Iterator<Item = Glyph<'_>> {
        let (mut rest, mut col) = (&*self.text, 0);
        std::iter::from_fn(move || {
            let mut chars = rest.char_indices();
            let cells = width(chars.next()?.1);
            let end = chars.find(|&(_, c)| width(c) > 0).map_or(rest.len(), |(at, _)| at);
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

    pub fn style_at(&self, col: u16) -> &Style {
        let after = self.spans.partition_point(|span| span.start <= col);
        after.checked_sub(1).map_or(&PLAIN, |index| &self.spans[index].style)
    }

    /// The stretches of one style that make up a row of `cols` cells.
    pub fn runs(&self, cols: u16) -> impl Iterator<Item = (Range<u16>, &Style)> {
        let starts = self.spans.iter().map(|span| (span.start, &span.style));
        let ends = self.spans.iter().map(|span| span.start).chain([cols]);
        std::iter::once((0, &PLAIN))
            .chain(starts)
            .zip(ends)
            .map(move |((start, style), end)| (start..end.min(cols), style))
            .filter(|(range, _)| !range.is_empty())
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

fn spans(cells: &[Cell]) -> Box<[Span]> {
    let mut spans: Vec<Span> = Vec::new();
    let blank = Cell::default();
    let mut previous = &blank;
    for (col, cell) in cells.iter().enumerate() {
        let alike = cell.fg == previous.fg
            && cell.bg == previous.bg
            && cell.flags == previous.flags
            && cell.extra.is_none()
            && previous.extra.is_none();
        if !alike {
            let style = Style::of(cell);
            if style != *spans.last().map_or(&PLAIN, |span| &span.style) {
                spans.push(Span { start: col as u16, style });
            }
            previous = cell;
        }
    }
    spans.into()
}
