//! How a caller points at text.

use super::*;

#[derive(Debug, Clone, Copy, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Syntax {
    /// Read the text as a regular expression; ^ and $ match at each line
    #[arg(long)]
    pub regex: bool,
    /// Match upper and lower case alike
    #[arg(long, short = 'i')]
    pub ignore_case: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
pub enum Attribute {
    Bold,
    Dim,
    Italic,
    Underline,
    Inverse,
    Invisible,
    Strike,
    Blink,
}

// Narrows down the places where a text shows.
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Locator {
    #[command(flatten)]
    pub syntax: Syntax,
    /// Look only inside this rectangle
    #[arg(long, value_name = "X,Y,W,H")]
    pub region: Option<Region>,
    /// Take only the Nth match, counting from 0; -1 is the last
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub nth: Option<i32>,
    /// Look only after the first place where this text shows
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub after: Option<String>,
    /// Every cell has this text colour: default, 0-255, #rrggbb, r,g,b or a name
    #[arg(long, value_name = "COLOR")]
    pub fg: Option<Color>,
    /// Every cell has this background colour
    #[arg(long, value_name = "COLOR")]
    pub bg: Option<Color>,
    /// Every cell has this style
    #[arg(long, value_delimiter = ',')]
    pub style: Vec<Attribute>,
    /// Every cell is a hyperlink to this address
    #[arg(long, value_name = "URL")]
    pub link: Option<String>,
}

// A text, and where to look for it.
#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
pub struct Search {
    /// The text to look for
    #[arg(allow_hyphen_values = true)]
    pub text: String,
    #[command(flatten)]
    pub locator: Locator,
    /// Look in the scrollback too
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

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Match {
    pub x: u16,
    /// Negative in the scrollback.
    pub y: i64,
    pub text: String,
    /// Where the mouse aims. It stays in the daemon.
    #[serde(skip)]
    pub middle: Point,
}
