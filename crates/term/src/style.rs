//! How cells look, and a row's styles and links in compact form.

use std::ops::Range;

use alacritty_terminal::term::cell::{Cell, Flags, Hyperlink};
use alacritty_terminal::vte::ansi::{self, NamedColor};

use crate::{Attribute, Color, Underline};

/// alacritty does not keep blink, but it carries along the one flag bit that it leaves free.
pub(super) const BLINK: Flags = Flags::from_bits_retain(1 << 15);

pub(super) const LAYOUT: Flags = Flags::WRAPLINE
    .union(Flags::WIDE_CHAR)
    .union(Flags::WIDE_CHAR_SPACER)
    .union(Flags::LEADING_WIDE_CHAR_SPACER);

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Style {
    pub fg: Color,
    pub bg: Color,
    pub underline_color: Color,
    pub(super) flags: Flags,
}

impl Style {
    pub fn plain() -> &'static Self {
        const PLAIN: Style = Style {
            fg: Color::Default,
            bg: Color::Default,
            underline_color: Color::Default,
            flags: Flags::empty(),
        };
        &PLAIN
    }

    pub(super) fn of(cell: &Cell) -> Self {
        Self {
            fg: from_alacritty(cell.fg),
            bg: from_alacritty(cell.bg),
            underline_color: cell.underline_color().map_or(Color::Default, from_alacritty),
            flags: cell.flags.difference(LAYOUT),
        }
    }

    /// It has no underline colour.
    pub(super) fn blank_cell(&self) -> Cell {
        Cell {
            c: ' ',
            fg: to_alacritty(self.fg, NamedColor::Foreground),
            bg: to_alacritty(self.bg, NamedColor::Background),
            flags: self.flags,
            extra: None,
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

    /// The parameters of the SGR sequence that sets it, starting with a reset.
    pub fn sgr(&self) -> String {
        use Attribute::*;
        let codes = [
            (Bold, 1),
            (Dim, 2),
            (Italic, 3),
            (Blink, 5),
            (Inverse, 7),
            (Invisible, 8),
            (Strike, 9),
        ];
        let mut codes: Vec<_> =
            codes.iter().filter(|it| self.has(it.0)).map(|it| it.1.to_string()).collect();
        codes.extend(match self.underline_style() as u8 {
            0 => None,
            1 => Some("4".into()),
            style => Some(format!("4:{style}")),
        });
        codes.sort();
        for (color, base) in [(self.fg, 30), (self.bg, 40), (self.underline_color, 50)] {
            codes.extend(match color {
                Color::Default => None,
                Color::Indexed(index @ ..16) if base < 50 => {
                    Some((base + index / 8 * 60 + index % 8).to_string())
                }
                Color::Indexed(index) => Some(format!("{}:5:{index}", base + 8)),
                Color::Rgb([r, g, b]) => Some(format!("{}:2::{r}:{g}:{b}", base + 8)),
            });
        }
        codes.iter().fold("0".into(), |all, code| format!("{all};{code}"))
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
}

fn from_alacritty(color: ansi::Color) -> Color {
    match color {
        ansi::Color::Named(named) if (named as usize) < 16 => Color::Indexed(named as u8),
        ansi::Color::Named(_) => Color::Default,
        ansi::Color::Indexed(index) => Color::Indexed(index),
        ansi::Color::Spec(rgb) => Color::Rgb([rgb.r, rgb.g, rgb.b]),
    }
}

fn to_alacritty(color: Color, default: NamedColor) -> ansi::Color {
    match color {
        Color::Default => ansi::Color::Named(default),
        Color::Indexed(index) => ansi::Color::Indexed(index),
        Color::Rgb([r, g, b]) => ansi::Color::Spec(ansi::Rgb { r, g, b }),
    }
}

/// A style that holds from a column until the next span.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Span {
    pub start: u16,
    pub style: Style,
}

impl Span {
    /// Adds a span, unless its style holds already.
    #[inline(always)]
    pub fn note(spans: &mut Vec<Self>, col: usize, style: Style) {
        if style != *spans.last().map_or(Style::plain(), |span| &span.style) {
            spans.push(Self { start: col as u16, style });
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Link {
    cols: Range<u16>,
    target: Hyperlink,
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        self.cols == other.cols && is_same_address(&self.target, &other.target)
    }
}

/// A link's id differs each time it is printed; only its address shows.
fn is_same_address(a: &Hyperlink, b: &Hyperlink) -> bool {
    std::ptr::eq(a.uri(), b.uri()) || a.uri() == b.uri()
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct RowStyles {
    pub spans: Box<[Span]>,
    links: Box<[Link]>,
    pub clusters: Box<[Cluster]>,
}

/// A cell whose text and width do not follow from the widths of its characters.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Cluster {
    pub col: u16,
    pub width: u16,
    pub bytes: u16,
}

impl RowStyles {
    /// `None` for a plain row.
    pub fn new(spans: Vec<Span>, links: Vec<Link>, clusters: Vec<Cluster>) -> Option<Box<Self>> {
        let is_plain = spans.is_empty() && links.is_empty() && clusters.is_empty();
        (!is_plain).then(|| {
            Box::new(Self { spans: spans.into(), links: links.into(), clusters: clusters.into() })
        })
    }

    pub fn of(cells: &[Cell], clusters: Vec<Cluster>) -> Option<Box<Self>> {
        let (mut spans, mut links) = (Vec::new(), Vec::<Link>::new());
        let mut previous = &Cell::default();
        for (col, cell) in cells.iter().enumerate() {
            if (cell.fg, cell.bg, cell.flags) == (previous.fg, previous.bg, previous.flags)
                && cell.extra.is_none()
                && previous.extra.is_none()
            {
                continue;
            }
            previous = cell;
            Span::note(&mut spans, col, Style::of(cell));
            let (Some(target), col) = (cell.hyperlink(), col as u16) else { continue };
            match links.last_mut() {
                Some(link) if link.cols.end == col && is_same_address(&link.target, &target) => {
                    link.cols.end += 1;
                }
                _ => links.push(Link { cols: col..col + 1, target }),
            }
        }
        Self::new(spans, links, clusters)
    }

    pub fn link_at(&self, col: u16) -> Option<&str> {
        self.links.iter().find(|link| link.cols.contains(&col)).map(|link| link.target.uri())
    }

    pub fn heap_bytes(&self) -> usize {
        let addresses: usize = self.links.iter().map(|link| link.target.uri().len()).sum();
        size_of::<Self>()
            + size_of_val(&*self.spans)
            + size_of_val(&*self.links)
            + size_of_val(&*self.clusters)
            + addresses
    }
}
