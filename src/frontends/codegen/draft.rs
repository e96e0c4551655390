//! The lines of the test that is being written.

use std::fmt;
use std::path::Path;

use crate::frontends::script::words;
use crate::protocol::Result;
use crate::support::files;

pub type Words = Vec<String>;

pub fn step(words: &[&str]) -> Words {
    words.iter().map(|&word| word.into()).collect()
}

pub enum Line {
    Step(Words),
    /// An assertion on text, which may prove to change from run to run.
    Anchor(Words),
    /// A step that stands where a secret was typed.
    Placeholder(Words),
    Comment(String),
    Blank,
}

impl Line {
    pub fn words(&self) -> Option<&Words> {
        match self {
            Self::Step(words) | Self::Anchor(words) | Self::Placeholder(words) => Some(words),
            Self::Comment(_) | Self::Blank => None,
        }
    }
}

pub struct Draft(pub Vec<Line>);

impl Draft {
    /// Each with its index among the lines.
    pub fn steps(&self) -> impl Iterator<Item = (usize, &Words)> {
        self.0.iter().enumerate().filter_map(|(index, line)| Some((index, line.words()?)))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        files::replace(path, self.to_string().as_bytes())
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|line| match line {
            Line::Comment(text) => writeln!(f, "# {text}"),
            _ => writeln!(f, "{}", line.words().map(|step| words::join(step)).unwrap_or_default()),
        })
    }
}
