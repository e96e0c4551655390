//! The text of a `.snap` file, read back into cells.

use serde_json::Value;
use unicode_width::UnicodeWidthChar;

use crate::prelude::*;

const PLAIN: &str = "plain";

#[derive(Clone)]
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
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extras {
    colors: HashMap<String, BTreeMap<String, Value>>,
    title: Option<String>,
}

impl ParsedSnapshot {
    pub fn parse(text: &str) -> Option<Self> {
        let (framed, rest) = text.strip_prefix('╭')?.split_once("\n╰")?;
        let (bottom, extras) = rest.split_once("╯\n")?;
        let Extras { mut colors, title } = if extras.is_empty() {
            Extras::default()
        } else {
            serde_json::from_str(extras).ok()?
        };
        let (mut attributes, mut style) = (BTreeMap::new(), Arc::<str>::from(PLAIN));
        let mut rows = Vec::new();
        for (y, line) in framed.lines().skip(1).enumerate() {
            let texts = cell_texts(line.strip_prefix('│')?.strip_suffix('│')?);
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
        Some(Self { cols: bottom.chars().count(), rows, title })
    }

    pub fn size(&self) -> String {
        format!("{} columns and {} rows", self.cols, self.rows.len())
    }
}

/// Without the padding.
pub fn text_of(row: &[ParsedCell]) -> String {
    row.iter().map(|cell| cell.text.as_str()).collect::<String>().trim_end_matches(' ').into()
}

fn cell_texts(row: &str) -> Vec<String> {
    let mut texts: Vec<String> = Vec::new();
    for c in row.chars() {
        match (c.width().unwrap_or(1), texts.iter_mut().rfind(|text| !text.is_empty())) {
            (0, Some(base)) => base.push(c),
            (0 | 1, _) => texts.push(c.into()),
            _ => texts.extend([c.into(), String::new()]),
        }
    }
    texts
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
