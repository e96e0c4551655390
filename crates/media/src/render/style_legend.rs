//! A snapshot's styles in the form that people review: a letter under each cell, and a legend.

use std::collections::{BTreeMap, HashSet};

use const_fnv1a_hash::fnv1a_hash_str_32;
use shell_use_protocol::{Code, Result};
use shell_use_term::{Color, Pen, Underline};
use unicode_width::UnicodeWidthChar;

/// Starts the line under a row.
pub const RUNS_MARK: char = '┊';
pub const HEADING: &str = "styles:";
/// In the legend, for the commonest style, which has no letter.
pub const OTHER: &str = "other";
pub const PLAIN: &str = "plain";
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

pub struct StyleLegend<'a> {
    commonest: &'a str,
    keys: BTreeMap<&'a str, char>,
}

/// A cell's style in words. What cannot be seen on a blank is left out.
pub fn describe(text: &str, pen: Pen, blinks: bool, link: Option<&str>) -> String {
    let is_drawn = text != " " || pen.inverse || pen.strike || pen.underline != Underline::None;
    let pen = if is_drawn { pen } else { Pen { bg: pen.bg, ..Pen::default() } };
    let colors = [("fg", pen.fg), ("bg", pen.bg), ("underline_color", pen.underline_color)];
    let colors = colors.into_iter().filter(|&(_, color)| color != Color::Default);
    let mut words: Vec<_> = colors.map(|(name, color)| format!("{name}={color}")).collect();
    let flags = [
        ("bold", pen.bold),
        ("dim", pen.dim),
        ("italic", pen.italic),
        ("inverse", pen.inverse),
        ("invisible", pen.invisible),
        ("strike", pen.strike),
        ("blink", blinks && is_drawn),
    ];
    words.extend(flags.into_iter().filter(|&(_, on)| on).map(|(name, _)| name.into()));
    let underline = Some(pen.underline).filter(|&it| it != Underline::None);
    words.extend(underline.map(|it| format!("underline={it:?}").to_lowercase()));
    words.extend(link.map(|link| format!("link={link:?}")));
    if words.is_empty() { PLAIN.into() } else { words.join(" ") }
}

/// The other way, for pictures. The colours of the JSON form are spelled alike.
pub fn pen_of(style: &str) -> Pen {
    let words: Vec<_> = style.split(' ').take_while(|it| !it.starts_with("link=")).collect();
    let value = |name: &str| words.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
    let color = |name| value(name).and_then(|it| it.parse().ok()).unwrap_or_default();
    let underline = value("underline").and_then(|it| serde_json::from_value(it.into()).ok());
    let [bold, dim, italic, inverse, invisible, strike] =
        ["bold", "dim", "italic", "inverse", "invisible", "strike"].map(|it| words.contains(&it));
    let ([fg, bg, underline_color], underline) =
        (["fg", "bg", "underline_color"].map(color), underline.unwrap_or_default());
    Pen { fg, bg, underline_color, underline, bold, dim, italic, inverse, invisible, strike }
}

impl<'a> StyleLegend<'a> {
    pub fn new(styles: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut counts = BTreeMap::<_, usize>::new();
        styles.for_each(|style| *counts.entry(style).or_default() += 1);
        let commonest = counts.iter().max_by_key(|&(_, count)| count).map_or(PLAIN, |it| *it.0);
        counts.remove(commonest);
        // Without the scripts that are written from the right, or that join their letters.
        let mut rare = ('\u{c0}'..'\u{530}')
            .chain('\u{1401}'..'\u{1670}')
            .chain('\u{1e00}'..'\u{2000}')
            .filter(|c| c.is_alphabetic() && c.width() == Some(1));
        let (mut keys, mut taken) = (BTreeMap::new(), HashSet::new());
        for &style in counts.keys() {
            // By its hash, so that a new style seldom renames the others.
            let start = fnv1a_hash_str_32(style) as usize % LETTERS.len();
            let mut letters = LETTERS[start..].chars().chain(LETTERS[..start].chars());
            let key = letters.find(|&key| taken.insert(key)).or_else(|| rare.next());
            let too_many = || {
                let message =
                    format!("the screen has {} styles, too many for a legend", counts.len());
                Code::LimitExceeded
                    .error(message)
                    .with_hint("use --region, --include-colors or --text-only")
            };
            keys.insert(style, key.ok_or_else(too_many)?);
        }
        Ok(Self { commonest, keys })
    }

    /// The line under a row, or nothing if it would have no letter.
    pub fn runs(&self, styles: &[String]) -> String {
        let keys: String =
            styles.iter().map(|it| self.keys.get(it.as_str()).unwrap_or(&' ')).collect();
        if keys.trim().is_empty() {
            String::new()
        } else {
            format!("{RUNS_MARK}{}\n", keys.trim_end())
        }
    }

    pub fn lines(&self) -> String {
        let by_key: BTreeMap<_, _> = self.keys.iter().map(|(style, key)| (key, style)).collect();
        let lines: String =
            by_key.iter().map(|(key, style)| format!("  {key}: {style}\n")).collect();
        format!("{HEADING}\n{lines}  {OTHER}: {}\n", self.commonest)
    }
}
