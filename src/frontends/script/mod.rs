//! `.su` scripts: one command line a line. `batch` and `checklist` run them, and so do tests.

pub mod batch;
pub mod checklist;
mod line;
mod observer;
mod options;
mod pipeline;
mod rounds;
mod run;
mod source;
pub mod words;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::observer::{Failure, Observer};
pub use self::options::{BatchOptions, ChecklistOptions};
pub use self::run::run;
pub use self::source::{Script, together};
use crate::protocol::Error;
pub use crate::verbs::DIR_VARIABLE;
use crate::verbs::Globals;

/// The whole command line's grammar, which only the CLI knows.
pub type Grammar = fn() -> clap::Command;

#[derive(Debug, Clone)]
pub struct Place {
    /// As the caller gave it.
    pub file: Arc<Path>,
    /// From 1.
    pub line: usize,
}

impl Place {
    /// The same error, starting with this place.
    pub fn blame(&self, error: Error) -> Error {
        Error { message: format!("{self}: {}", error.message), ..error }
    }

    fn folder(&self) -> PathBuf {
        self.file.parent().unwrap_or(Path::new("")).into()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// One line, checked.
#[derive(Debug, Clone)]
pub struct Step {
    pub place: Place,
    /// As it is written.
    pub text: String,
    pub globals: Globals,
    pub kind: Kind,
}

#[derive(Debug, Clone)]
pub enum Kind {
    Stage(String),
    /// A verb is used up by running, so its arguments are kept instead.
    Verb(clap::ArgMatches),
    Checklist(rounds::Rounds, Box<Step>),
    /// `batch FILE`
    Include(Vec<Step>),
    /// What needs a process of its own, such as `once`.
    Program(Vec<String>),
}

impl Step {
    /// Whether it, or a step inside it, reads standard input or takes over the terminal.
    pub fn needs_a_caller(&self) -> bool {
        match &self.kind {
            Kind::Stage(_) => false,
            Kind::Verb(matches) => line::flag(line::innermost(matches), "stdin"),
            Kind::Checklist(_, step) => step.needs_a_caller(),
            Kind::Include(steps) => steps.iter().any(Self::needs_a_caller),
            Kind::Program(words) => line::is_interactive(words),
        }
    }
}
