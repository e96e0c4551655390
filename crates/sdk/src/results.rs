//! What calls return.

use std::fmt;
use std::ops::Deref;

use serde::Deserialize;

/// The text of a screen, without blanks at the end of a row or empty rows at the end.
///
/// It can be used as a `&str`, and prints as the plain text, which suits `insta::assert_snapshot!`.
///
/// ```
/// # let terminal = shell_use_sdk::Terminal::run(["printf", "one\\ntwo"])?;
/// # terminal.wait_exit()?;
/// assert_eq!(terminal.screen()?.lines().last(), Some("two"));
/// # shell_use_sdk::Result::<()>::Ok(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Screen(pub(crate) String);

impl Deref for Screen {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl PartialEq<&str> for Screen {
    fn eq(&self, text: &&str) -> bool {
        self.0 == *text
    }
}

impl fmt::Display for Screen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

impl fmt::Debug for Screen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

/// What came of [`Terminal::exec`](crate::Terminal::exec).
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Output {
    /// Whether the command has ended.
    pub status: Status,
    /// `None` unless it has.
    pub exit_code: Option<i64>,
    /// What it has printed, as plain text without the last newline.
    #[serde(rename = "output")]
    pub text: String,
    /// Its question, if it waits for an answer.
    pub prompt: Option<String>,
}

/// How far a command has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It has ended, with any exit code.
    Completed,
    /// It has asked a question. Answer with [`Terminal::submit`](crate::Terminal::submit).
    NeedsInput,
    /// It was still running at the timeout.
    Running,
    /// The shell wanted more lines, so nothing has run.
    Incomplete,
}

/// A place where a [`Locator`](crate::Locator) has found its text.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Match {
    /// The column, from 0.
    pub x: u16,
    /// The row, from 0. It is negative in the scrollback.
    pub y: i64,
    /// What has matched.
    pub text: String,
    /// What the groups of a regular expression have matched, from the first.
    #[serde(default)]
    pub groups: Vec<Option<String>>,
}

/// One cell of the screen.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Cell {
    /// Its character, with any that combine with it. The second half of a wide one is empty.
    #[serde(rename = "char")]
    pub text: String,
    /// The colour of the text.
    pub fg: Color,
    /// The colour behind it.
    pub bg: Color,
    /// Whether it is bold.
    pub bold: bool,
    /// Whether it is faint.
    pub dim: bool,
    /// Whether it is italic.
    pub italic: bool,
    /// Whether it is underlined in any style.
    pub underline: bool,
    /// Whether its two colours are swapped.
    pub inverse: bool,
    /// The address that it links to.
    pub link: Option<String>,
}

/// A cell's colour, as the program has set it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(from = "serde_json::Value")]
pub enum Color {
    /// The terminal's own.
    Default,
    /// One of the 256 of the palette, in which 1 is red.
    Index(u8),
    /// Red, green and blue.
    Rgb(u8, u8, u8),
}

#[doc(hidden)]
impl From<serde_json::Value> for Color {
    fn from(value: serde_json::Value) -> Self {
        let hex = value.as_str().and_then(|it| u32::from_str_radix(it.strip_prefix('#')?, 16).ok());
        match (value.as_u64(), hex.map(u32::to_be_bytes)) {
            (Some(index), _) => Self::Index(index as u8),
            (_, Some([_, red, green, blue])) => Self::Rgb(red, green, blue),
            _ => Self::Default,
        }
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Index(index) => index.fmt(f),
            Self::Rgb(red, green, blue) => write!(f, "{red},{green},{blue}"),
        }
    }
}
