//! What the runner and a worker send each other: one JSON line in, one out.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use shell_use_protocol::{Code, Error, SessionName, Shell};
use shell_use_support::text;
use shell_use_term::{Size, Widths};

use super::scratch::ScratchDirs;
use crate::frontends::script::Location;

#[derive(Serialize, Deserialize)]
pub struct WorkerJob {
    pub title: String,
    /// From the runner's directory, in which the worker starts.
    pub location: Location,
    pub lines: Vec<(usize, String)>,
    pub folder: PathBuf,
    pub scratch: ScratchDirs,
    pub shell: Option<Shell>,
    pub size: Option<Size>,
    pub widths: Option<Widths>,
    /// The command that runs it again.
    pub command: String,
    pub timeout_ms: u64,
    pub strict_exit: bool,
    /// Variables that are for the worker, and not for the programs that it starts.
    pub withheld: Vec<String>,
    /// With `-u`, the snapshots that are this attempt's to write.
    pub updates: Option<BTreeSet<PathBuf>>,
    pub artifacts: Option<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Attempt {
    pub end: AttemptEnd,
    pub duration_ms: u64,
    /// The folder, if anything was saved.
    pub artifacts: Option<String>,
    pub used_snapshots: Vec<PathBuf>,
    pub written_snapshots: Vec<PathBuf>,
    /// What went wrong around the test, and does not fail it.
    pub warnings: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub enum AttemptEnd {
    Passed,
    Failed(Box<TestFailure>),
    #[default]
    Cancelled,
}

impl Attempt {
    pub fn failure(&self) -> Option<&TestFailure> {
        if let AttemptEnd::Failed(failure) = &self.end { Some(failure) } else { None }
    }
}

/// Its texts are safe to print.
#[derive(Serialize, Deserialize)]
pub struct TestFailure {
    pub file: String,
    pub line: usize,
    /// As it is written. Empty if no step had started.
    pub step: String,
    #[serde(flatten)]
    pub code: Code,
    /// The one that the step acted on, or that crashed.
    pub session: Option<SessionName>,
    /// Whether the whole test's time was up.
    pub timed_out: bool,
    pub message: String,
    pub hint: Option<String>,
    /// A command's, if the screen does not hold all of it.
    pub output: Option<String>,
    pub screen: Option<String>,
}

impl TestFailure {
    pub fn new(location: &Location, step: &str, error: &Error) -> Self {
        let screen = error.screen.as_deref().filter(|screen| !screen.is_empty());
        let output = error.output();
        // The screen wraps lines and expands tabs.
        let without_spaces = |text: &str| text.split_whitespace().collect::<String>();
        let shown = without_spaces(screen.unwrap_or_default());
        let output = output.filter(|output| !shown.contains(&without_spaces(output)));
        Self {
            file: text::one_line(&location.file.to_string_lossy()),
            line: location.line,
            step: text::one_line(step),
            code: error.code,
            session: None,
            timed_out: false,
            message: text::sanitize(&error.message),
            hint: error.hint.as_deref().map(text::sanitize),
            output: output.map(text::sanitize),
            screen: screen.map(text::sanitize),
        }
    }

    pub fn reason(&self) -> String {
        let hint = self.hint.as_ref().map(|hint| format!("\nhint: {hint}"));
        self.message.clone() + &hint.unwrap_or_default()
    }

    /// What the program showed, each part with its heading.
    pub fn evidence(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let parts = [("Output", &self.output), ("Terminal content", &self.screen)];
        parts.into_iter().filter_map(|(heading, text)| Some((heading, text.as_deref()?)))
    }
}

impl std::fmt::Display for TestFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}: {}\n{}", self.file, self.line, self.step, self.reason())?;
        self.evidence().try_for_each(|(heading, text)| write!(f, "\n\n{heading}:\n{text}"))
    }
}
