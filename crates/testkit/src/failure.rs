//! Where and why a test has failed.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use shell_use_media::render::{Expected, MaskSet};
use shell_use_protocol::{Code, Error, Frame, SessionName};
use shell_use_support::{files, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// As the caller gave it.
    pub file: PathBuf,
    /// From 1.
    pub line: usize,
}

impl Location {
    /// The same error, with `FILE:LINE: ` before its message.
    pub fn prefix(&self, error: Error) -> Error {
        Error { message: format!("{self}: {}", error.message), ..error }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// An error, with the session that it is about.
#[derive(Debug, Clone)]
pub struct SessionFailure {
    pub session: SessionName,
    pub error: Box<Error>,
}

/// What a failed `expect snapshot` has compared, for pictures.
#[derive(Debug, Clone)]
pub struct SnapshotMismatch {
    pub expected: String,
    pub actual: String,
    pub masks: Vec<String>,
}

impl SnapshotMismatch {
    /// The expected screen, the actual one, and their difference. `None` for a broken file.
    pub fn frames(&self) -> Option<[Frame; 3]> {
        let expected = Expected::new(self.expected.clone());
        MaskSet::new(&self.masks).ok()?.apply(|masks| expected.frames(&self.actual, masks))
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

/// The name of the folder for a test's artifacts. The hash of its `title` separates those with the same `label`.
pub fn artifacts_folder_name(title: &str, label: &str) -> String {
    let hash = const_fnv1a_hash::fnv1a_hash_str_32(title);
    format!("{}-{hash:08x}", files::slug(label)).trim_start_matches('-').into()
}
