//! The lines of the test that is being written.

use std::path::Path;

use shell_use_protocol::Result;
use shell_use_support::files;

use super::language::{TestFrame, TestLanguage};
use crate::frontends::rpc::RpcMethods;

/// A line of the test that runs a verb.
pub struct DraftStep {
    /// With its subcommand, as in `mouse click`.
    verb: &'static str,
    arguments: Vec<String>,
}

impl DraftStep {
    pub fn new(verb: &'static str) -> Self {
        Self { verb, arguments: Vec::new() }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item: ToString>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.to_string()));
        self
    }

    /// Adds `text` such that it cannot be taken for an option.
    pub fn text(self, text: &str) -> Self {
        self.args(text.starts_with('-').then_some("--")).args([text])
    }

    /// Adds `--wait` and `options`, before any text.
    pub fn waiting(self, options: Vec<String>) -> Self {
        Self::new(self.verb).args(["--wait"]).args(options).args(self.arguments)
    }

    pub fn words(&self) -> Vec<&str> {
        self.verb.split(' ').chain(self.arguments.iter().map(String::as_str)).collect()
    }
}

pub enum DraftLine {
    Step(DraftStep),
    /// An assertion on text, which may prove to change from run to run. The fallback replaces it
    /// then, so that the next step still does not come too early.
    Anchor {
        step: DraftStep,
        fallback_verb: &'static str,
    },
    /// A step that stands where a secret was typed.
    Placeholder(DraftStep),
    /// A step that is commented out.
    Disabled(DraftStep),
    Comment(String),
    Blank,
}

impl DraftLine {
    pub fn words(&self) -> Option<Vec<&str>> {
        match self {
            Self::Step(step) | Self::Anchor { step, .. } | Self::Placeholder(step) => {
                Some(step.words())
            }
            Self::Disabled(_) | Self::Comment(_) | Self::Blank => None,
        }
    }
}

pub struct TestDraft(pub Vec<DraftLine>);

impl TestDraft {
    /// Each with its index among the lines.
    pub fn steps(&self) -> impl Iterator<Item = (usize, Vec<&str>)> {
        self.0.iter().enumerate().filter_map(|(index, line)| Some((index, line.words()?)))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        files::replace(path, self.render(path).as_bytes())
    }

    /// In the language that the file's name calls for.
    pub fn render(&self, path: &Path) -> String {
        let (frame, lines) = self.rendered_lines(path);
        frame.start + &lines.concat() + frame.end
    }

    /// Of the line with that index, in the file.
    pub fn line_number(&self, path: &Path, index: usize) -> usize {
        let (frame, lines) = self.rendered_lines(path);
        (frame.start + &lines[..index].concat()).lines().count() + 1
    }

    /// A statement may take several lines of the file.
    fn rendered_lines(&self, path: &Path) -> (TestFrame, Vec<String>) {
        let language = TestLanguage::of(path).unwrap_or(TestLanguage::Script);
        let uses_time = self.steps().any(|(_, words)| {
            words.iter().take_while(|it| **it != "--").any(|it| *it == "--timeout")
        });
        let (frame, mut methods) = (language.frame(path, uses_time), RpcMethods::new());
        let TestFrame { indent, comment, .. } = frame;
        let mut statement = |words: Vec<&str>| language.statement(&words, &mut methods);
        let lines = self.0.iter().map(|line| match (line, line.words()) {
            (_, Some(words)) => format!("{indent}{}\n", statement(words)),
            (DraftLine::Disabled(step), _) => {
                let disable = |line: &str| format!("{indent}{comment} {}\n", line.trim_start());
                statement(step.words()).lines().map(disable).collect()
            }
            (DraftLine::Comment(text), _) => format!("{indent}{comment} {text}\n"),
            _ => "\n".into(),
        });
        (frame, lines.collect())
    }
}
