//! The one error type. Programs branch on its code; its message is for people.

use std::fmt::Display;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_term::{InvalidValue, MouseError};

use crate::{Code, ErrorKind, ExecResult, InputResult};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    #[serde(flatten)]
    pub code: Code,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screen: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<ErrorData>>,
}

/// What a call has to show although it failed.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorData {
    Exec(ExecResult),
    Input(InputResult),
    PartialWrite(PartialWrite),
    /// Made in the client, only to be printed: `json` with `--json`, and else any `text`.
    #[serde(skip)]
    Report {
        json: serde_json::Value,
        text: Option<String>,
    },
}

/// In bytes.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PartialWrite {
    pub sent: usize,
    pub total: usize,
}

impl Code {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into(), hint: None, screen: None, data: None }
    }
}

impl Error {
    pub fn usage(message: impl Into<String>) -> Self {
        Code::InvalidArgument.error(message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Code::Internal.error(message)
    }

    pub fn missing_session(name: &impl Display) -> Self {
        let error = Code::SessionNotFound.error(format!("no active session '{name}'"));
        error.with_hint("start one with `open` or `run`")
    }

    pub fn no_sessions() -> Self {
        Code::SessionNotFound
            .error("no active sessions")
            .with_hint("start one with `open` or `run`")
    }

    pub fn missing_recording(name: &impl Display) -> Self {
        Code::RecordingNotFound.error(format!("session '{name}' has no recording"))
    }

    pub fn kind(&self) -> ErrorKind {
        self.code.kind()
    }

    pub fn message_with_hint(&self) -> String {
        self.hint.iter().fold(self.message.clone(), |message, hint| message + "\nhint: " + hint)
    }

    /// What the failed command printed, or the text of a report.
    pub fn output(&self) -> Option<&str> {
        match self.data.as_deref()? {
            ErrorData::Exec(ExecResult { output, .. })
            | ErrorData::Input(InputResult { output, .. }) => Some(output),
            ErrorData::PartialWrite(_) => None,
            ErrorData::Report { text, .. } => text.as_deref(),
        }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn with_screen(self, screen: String) -> Self {
        Self { screen: Some(screen), ..self }
    }

    pub fn with_data(self, data: ErrorData) -> Self {
        Self { data: Some(Box::new(data)), ..self }
    }

    /// With this as the `data` of its JSON envelope.
    pub fn with_report(self, report: impl Serialize) -> Self {
        self.with_data(ErrorData::Report { json: to_json(report), text: None })
    }
}

impl ErrorData {
    /// As it is printed, which is without the variant's name.
    pub fn into_json(self) -> serde_json::Value {
        match self {
            Self::Exec(result) => to_json(result),
            Self::Input(result) => to_json(result),
            Self::PartialWrite(counts) => to_json(counts),
            Self::Report { json, .. } => json,
        }
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::internal(format!("{error:#}"))
    }
}

impl From<InvalidValue> for Error {
    fn from(InvalidValue { message, hint }: InvalidValue) -> Self {
        Self { hint: hint.map(Into::into), ..Self::usage(message) }
    }
}

impl From<MouseError> for Error {
    fn from(error: MouseError) -> Self {
        Code::InputRefused.error(error.to_string())
    }
}

/// For `map_err`.
pub fn cannot_write<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |error| Code::CannotWrite.error(format!("cannot write {}: {error}", path.display()))
}

/// For printing.
pub fn to_json(value: impl Serialize) -> serde_json::Value {
    serde_json::to_value(value).expect("what is printed is plain data")
}

/// Quotes foreign text for a message: short, on one line, with control characters escaped.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}
