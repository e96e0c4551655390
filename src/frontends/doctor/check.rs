//! The result of one check.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};
use shell_use_support::paths::HOME_VARIABLE;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Ok,
    /// Something is missing or limited, but sessions work.
    Warning,
    /// Sessions do not work.
    Problem,
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["ok", "warning", "problem"][self as usize]
    }
}

#[derive(Serialize)]
pub struct Check {
    pub section: &'static str,
    /// Unique in its section, and stable.
    pub name: String,
    pub status: Severity,
    pub detail: String,
    /// There is one unless the status is ok.
    pub fix: Option<String>,
    /// What the detail says, as an object for programs to read.
    pub facts: Value,
}

impl Check {
    /// `fix` is dropped if the status is ok.
    pub fn new(
        name: &str,
        status: Severity,
        detail: impl AsRef<str>,
        fix: impl AsRef<str>,
    ) -> Self {
        Self {
            section: "",
            name: printable(name),
            status,
            detail: printable(detail.as_ref()),
            fix: (status != Severity::Ok).then(|| printable(fix.as_ref())),
            facts: json!({}),
        }
    }

    pub fn ok(name: &str, detail: impl AsRef<str>) -> Self {
        Self::new(name, Severity::Ok, detail, "")
    }

    pub fn warning(name: &str, detail: impl AsRef<str>, fix: impl AsRef<str>) -> Self {
        Self::new(name, Severity::Warning, detail, fix)
    }

    pub fn problem(name: &str, detail: impl AsRef<str>, fix: impl AsRef<str>) -> Self {
        Self::new(name, Severity::Problem, detail, fix)
    }

    pub fn with_facts(self, facts: Value) -> Self {
        Self { facts, ..self }
    }
}

/// Paths, variables and programs' output may hold escape sequences and newlines.
fn printable(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(shown).collect()
}

/// A path as one word of a command that is to be pasted.
pub fn shell_quote(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub fn other_home_fix() -> String {
    format!("set {HOME_VARIABLE} to a folder of your own")
}
