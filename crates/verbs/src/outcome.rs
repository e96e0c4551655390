//! What a verb that succeeded has to show. It is only for printing: code that needs a fact sends the
//! request itself, and gets the typed reply.

use serde::Serialize;
use serde_json::Value;
use shell_use_protocol::{Printed, SessionName, Survivors, to_json};

#[derive(Debug, Default)]
pub struct Outcome {
    pub data: Option<Value>,
    /// A list that the JSON envelope has beside `data`, with its field's name.
    pub names: Option<(&'static str, Vec<SessionName>)>,
    /// Shown in place of `data` without `--json`.
    pub plain: Option<String>,
    /// Shown in place of `plain`, with no newline added.
    pub printed: Option<Printed>,
    /// `plain` is a program's output, so only `data` tells how the call ended.
    pub plain_omits_status: bool,
    /// For stderr, or for the envelope.
    pub note: Option<String>,
    /// For stderr alone, since `data` says the same.
    pub warning: Option<String>,
    pub png: Option<Vec<u8>>,
}

impl Outcome {
    pub fn data(data: impl Serialize) -> Self {
        Self { data: Some(to_json(data)), ..Self::default() }
    }

    pub fn plain(text: impl Into<String>) -> Self {
        Self::default().with_plain(text)
    }

    pub fn with_plain(self, text: impl Into<String>) -> Self {
        Self { plain: Some(text.into()), ..self }
    }

    pub fn with_note(self, note: Option<String>) -> Self {
        Self { note, ..self }
    }
}

/// The reply to a request that has nothing to say.
impl From<()> for Outcome {
    fn from((): ()) -> Self {
        Self::default()
    }
}

/// The result of closing sessions.
impl From<Survivors> for Outcome {
    fn from(survivors: Survivors) -> Self {
        Self::default().with_note(survivors.note())
    }
}
