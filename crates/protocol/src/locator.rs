//! How a caller points at text.

use std::collections::BTreeMap;
use std::ops::Range;
use std::str::FromStr;

use clap::{Args, Command, FromArgMatches};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use shell_use_term::{Attribute, Color, Point};

use crate::Region;

#[derive(Debug, Clone, Copy, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Syntax {
    /// Treat the text as a regular expression; ^ and $ match at the start and end of each line
    #[arg(long)]
    pub regex: bool,
    /// Ignore case when matching
    #[arg(long, short = 'i')]
    pub ignore_case: bool,
    /// Let any white space, such as a line break, match any other
    #[arg(long, conflicts_with = "regex")]
    #[serde(default)]
    pub ignore_whitespace: bool,
}

impl Syntax {
    pub const TEXT: Self = Self { regex: false, ignore_case: false, ignore_whitespace: false };
    pub const REGEX: Self = Self { regex: true, ..Self::TEXT };
}

// Texts that end a wait. It has no `-i`, which `type -i` must go on sending.
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct StopPatterns {
    /// Return once the program prints this text, and leave it running
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub until: Vec<String>,
    /// Return once this text has left the screen
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub until_gone: Vec<String>,
    /// Fail if the program prints this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub fail_on: Vec<String>,
    /// The texts are regular expressions
    #[arg(long)]
    pub regex: bool,
}

impl StopPatterns {
    pub const NONE: Self =
        Self { until: Vec::new(), until_gone: Vec::new(), fail_on: Vec::new(), regex: false };

    pub fn is_empty(&self) -> bool {
        self.until.is_empty() && self.until_gone.is_empty() && self.fail_on.is_empty()
    }
}

// Narrows down the places where a text shows.
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Locator {
    #[command(flatten)]
    pub syntax: Syntax,
    /// Look only inside this rectangle
    #[arg(long, value_name = "X,Y,W,H")]
    pub region: Option<Region>,
    /// Use only the Nth match, counting from 0; -1 is the last
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub nth: Option<i32>,
    /// Look only after the first occurrence of this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub after: Option<String>,
    /// Match only text in this colour: default, 0-255, #rrggbb, r,g,b or a name
    #[arg(long, value_name = "COLOR")]
    pub fg: Option<Color>,
    /// Match only text with this background colour
    #[arg(long, value_name = "COLOR")]
    pub bg: Option<Color>,
    /// Match only text with this style
    #[arg(long, value_delimiter = ',')]
    pub style: Vec<Attribute>,
    /// Match only text that is a hyperlink to this address
    #[arg(long, value_name = "URL")]
    pub link: Option<String>,
    /// Look only inside the drawn box, such as a dialog, that shows this text
    #[arg(long, value_name = "LOCATOR", allow_hyphen_values = true)]
    pub in_box: Vec<NestedSearch>,
    /// Look only in a row that shows this text
    #[arg(long, value_name = "LOCATOR", allow_hyphen_values = true)]
    pub in_row: Vec<NestedSearch>,
    /// Look only inside a match of this text
    #[arg(long, value_name = "LOCATOR", allow_hyphen_values = true)]
    pub within: Vec<NestedSearch>,
    /// Look for each of these instead of the text, which then only names them
    #[arg(long, value_name = "LOCATOR", allow_hyphen_values = true)]
    pub any_of: Vec<NestedSearch>,
}

/// A plain text, or a JSON object with a `text` and the other parameters of `find`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct NestedSearch(pub Search);

impl FromStr for NestedSearch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let fields = serde_json::from_str::<Map<String, Value>>(text).ok();
        let Some(mut fields) = fields.filter(|it| it.contains_key("text")) else {
            let (text, locator) = (text.into(), Locator::default());
            return Ok(Self(Search { text, locator, full: false, new: false }));
        };
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let (text, mut words) = (fields.remove("text").unwrap_or_default(), Vec::new());
        for (name, value) in fields {
            let option = format!("--{}", name.replace('_', "-"));
            match value {
                Value::Null | Value::Bool(false) => {}
                Value::Bool(true) => words.push(option),
                Value::Array(all) => {
                    words.extend(all.iter().map(|it| format!("{option}={}", word(it))))
                }
                one => words.push(format!("{option}={}", word(&one))),
            }
        }
        let grammar = Search::augment_args(Command::new("find").no_binary_name(true));
        let matches =
            grammar.try_get_matches_from(words.into_iter().chain(["--".into(), word(&text)]));
        let search = matches.and_then(|it| Search::from_arg_matches(&it));
        search
            .map(Self)
            .map_err(|error| error.to_string().lines().next().unwrap_or_default().into())
    }
}

// A text, and where to look for it.
#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
pub struct Search {
    /// The text to look for
    #[arg(allow_hyphen_values = true)]
    pub text: String,
    #[command(flatten)]
    pub locator: Locator,
    /// Include the scrollback
    #[arg(long, conflicts_with = "region")]
    pub full: bool,
    /// Look only at output since the last input, without its echo
    #[arg(long)]
    pub new: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct MatchList {
    pub matches: Vec<Match>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Match {
    /// `None`, as is `y`, for text that the terminal no longer holds.
    pub x: Option<u16>,
    /// Negative in the scrollback.
    pub y: Option<i64>,
    pub text: String,
    /// What the groups of a regular expression matched, from the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Option<String>>,
    /// Those of them that have a name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub named: BTreeMap<String, String>,
    /// Where the mouse aims. It stays in the daemon.
    #[serde(skip)]
    pub middle: Point,
    /// Its columns in each line. They stay there too.
    #[serde(skip)]
    pub cells: Vec<(u64, Range<u16>)>,
    /// It ends at the cursor, and more output could make it longer.
    #[serde(skip)]
    pub may_grow: bool,
}
