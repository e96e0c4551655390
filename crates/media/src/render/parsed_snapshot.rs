//! The text of a `.snap` file, read back into cells.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use shell_use_protocol::{Frame, TextRun};
use shell_use_term::{Pen, Size, Widths};

use super::style_legend::{HEADING, OTHER, PLAIN, RUNS_MARK, pen_of};

#[derive(Clone, PartialEq)]
pub struct ParsedCell {
    /// Empty in the second cell of a wide character.
    pub text: String,
    /// Its colours and styles, in words.
    pub style: Arc<str>,
}

pub struct ParsedSnapshot {
    cols: usize,
    pub rows: Vec<Vec<ParsedCell>>,
    pub title: Option<String>,
    pub cursor: Option<String>,
    /// It has a legend.
    pub has_styles: bool,
    /// It has its colours as JSON.
    pub has_colors: bool,
    /// Each row is as wide as the frame with legacy widths.
    pub fits_legacy_widths: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extras {
    colors: HashMap<String, BTreeMap<String, Value>>,
    title: Option<String>,
    cursor: Option<String>,
}

impl ParsedSnapshot {
    pub fn parse(text: &str) -> Option<Self> {
        let (framed, rest) = text.strip_prefix('╭')?.split_once("\n╰")?;
        let (bottom, extras) = rest.split_once("╯\n")?;
        let (legend, extras) = split_legend(extras)?;
        let Extras { mut colors, title, cursor } = if extras.is_empty() {
            Extras::default()
        } else {
            serde_json::from_str(extras).ok()?
        };
        let (has_styles, has_colors) = (!legend.is_empty(), !colors.is_empty());
        let (mut attributes, mut style) = (BTreeMap::new(), Arc::<str>::from(PLAIN));
        style = legend.get(OTHER).cloned().unwrap_or(style);
        let mut rows: Vec<Vec<ParsedCell>> = Vec::new();
        let (cols, mut fits_legacy_widths) = (bottom.chars().count(), true);
        for line in framed.lines().skip(1) {
            if let Some(keys) = line.strip_prefix(RUNS_MARK) {
                let keyed = rows.last_mut()?.iter_mut().zip(keys.split_inclusive(|_| true));
                for (cell, key) in keyed.filter(|&(_, key)| key != " ") {
                    cell.style = legend.get(key)?.clone();
                }
                continue;
            }
            let y = rows.len();
            // The file does not name its widths, but only the right ones fill the frame.
            let row = line.strip_prefix('│')?.strip_suffix('│')?;
            let is_legacy = row.is_ascii() || Widths::Legacy.text_width(row) == cols;
            fits_legacy_widths &= is_legacy;
            let texts = cell_texts(row, if is_legacy { Widths::Legacy } else { Widths::Grapheme });
            let cell = |(x, text)| {
                let changes = (!colors.is_empty()).then(|| colors.remove(&format!("{x},{y}")));
                if let Some(changes) = changes.flatten() {
                    attributes.extend(changes);
                    style = describe(&attributes).into();
                }
                ParsedCell { text, style: style.clone() }
            };
            rows.push(texts.into_iter().enumerate().map(cell).collect());
        }
        Some(Self { cols, rows, title, cursor, has_styles, has_colors, fits_legacy_widths })
    }

    pub fn fits_a_terminal(&self) -> bool {
        let most = usize::from(Size::MAX);
        (1..=most).contains(&self.rows.len()) && self.rows.iter().all(|row| row.len() <= most)
    }

    pub fn size(&self) -> String {
        format!("{} columns and {} rows", self.cols, self.rows.len())
    }
}

/// Each key's style, and what follows the legend.
fn split_legend(text: &str) -> Option<(HashMap<&str, Arc<str>>, &str)> {
    let Some(rest) = text.strip_prefix(HEADING) else { return Some((HashMap::new(), text)) };
    let (lines, after) = rest.split_at(rest.find("\n{").map_or(rest.len(), |end| end + 1));
    let entries = lines.trim().lines().map(|line| line.trim().split_once(": "));
    Some((
        entries.map(|it| it.map(|(key, style)| (key, style.into()))).collect::<Option<_>>()?,
        after,
    ))
}

/// `look` may change each cell's pen.
pub fn frame_of(rows: &[Vec<ParsedCell>], look: impl Fn(usize, usize, Pen) -> Pen) -> Frame {
    let runs = |(y, row): (usize, &Vec<ParsedCell>)| {
        let run = |(x, cell): (usize, &ParsedCell)| TextRun {
            x: x as u16,
            width: 1 + u16::from(row.get(x + 1).is_some_and(|next| next.text.is_empty())),
            text: cell.text.replace(char::is_control, " "),
            single: true,
            pen: look(x, y, pen_of(&cell.style)),
        };
        row.iter().enumerate().filter(|(_, cell)| !cell.text.is_empty()).map(run).collect()
    };
    let cols = rows.iter().map(Vec::len).max().unwrap_or(0) as u16;
    Frame { cols, rows: rows.iter().enumerate().map(runs).collect(), ..Frame::default() }
}

/// Without the padding.
pub fn text_of(row: &[ParsedCell]) -> String {
    row.iter().map(|cell| cell.text.as_str()).collect::<String>().trim_end_matches(' ').into()
}

fn cell_texts(row: &str, widths: Widths) -> Vec<String> {
    let cells = widths
        .clusters(row)
        .flat_map(|(text, width)| [text, ""].into_iter().take(width.max(1).into()));
    cells.map(String::from).collect()
}

fn describe(attributes: &BTreeMap<String, Value>) -> String {
    let word = |(name, value): (&String, &Value)| match value {
        Value::Bool(on) => on.then(|| name.clone()),
        Value::String(value) if value == "default" || value == "none" => None,
        Value::String(value) => Some(format!("{name}={value}")),
        _ => Some(format!("{name}={value}")),
    };
    let words: Vec<_> = attributes.iter().filter_map(word).collect();
    if words.is_empty() { PLAIN.into() } else { words.join(" ") }
}
