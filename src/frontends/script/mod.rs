//! `.su` scripts: one command line a line. `batch` and `checklist` run them, and so do tests.

pub mod batch;
pub mod checklist;
mod line;
mod pipeline;
mod run;
mod source;

use std::slice;

use shell_use_testkit::Location;

use crate::verbs::input::InputVerb;
use crate::verbs::recordings::RecordingVerb;
use crate::verbs::{Globals, Verb};

pub use self::batch::BatchOptions;
pub use self::checklist::ChecklistOptions;
pub use self::run::{Observer, StepFailure, run};
pub use self::source::{Script, TestLineOptions, join_errors};

/// The whole command line's grammar, which only the CLI knows.
pub type Grammar = fn() -> clap::Command;

/// One line, checked.
#[derive(Debug, Clone)]
pub struct Step {
    pub location: Location,
    /// As it is written.
    pub text: String,
    pub globals: Globals,
    pub kind: StepKind,
}

#[derive(Debug, Clone)]
pub enum StepKind {
    Stage(String),
    Verb(Box<Verb>),
    /// With the step that it repeats.
    Checklist(checklist::Checklist, Box<Step>),
    /// `batch FILE`
    Include(Vec<Step>),
    /// What needs a process of its own, such as `once`.
    Subprocess {
        words: Vec<String>,
        is_interactive: bool,
    },
}

impl Step {
    /// The steps that a `batch` or `checklist` line runs.
    pub fn children(&self) -> &[Step] {
        match &self.kind {
            StepKind::Include(steps) => steps,
            StepKind::Checklist(_, step) => slice::from_ref(step),
            _ => &[],
        }
    }

    pub fn verb(&self) -> Option<&Verb> {
        if let StepKind::Verb(verb) = &self.kind { Some(verb) } else { None }
    }

    /// Whether it, or a step inside it, makes a film that needs the input.
    pub fn shows_keys(&self) -> bool {
        matches!(self.verb(), Some(Verb::Recordings(RecordingVerb::Export(it))) if it.show_keys)
            || self.children().iter().any(Self::shows_keys)
    }

    /// Whether it, or a step inside it, reads standard input or takes over the terminal.
    pub fn uses_stdin(&self) -> bool {
        use InputVerb::{Exec, Paste, Submit, Type, Write};
        match (self.verb(), &self.kind) {
            (Some(Verb::Input(Exec { stdin, .. })), _) => *stdin,
            (
                Some(Verb::Input(
                    Submit(text) | Type { input: text, .. } | Paste(text) | Write(text),
                )),
                _,
            ) => text.stdin,
            (_, StepKind::Subprocess { is_interactive, .. }) => *is_interactive,
            _ => self.children().iter().any(Self::uses_stdin),
        }
    }
}
