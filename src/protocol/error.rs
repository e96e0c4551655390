//! The one error type, whose kind decides the exit code.

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    Assertion = 1,
    Usage = 2,
    NoSession = 3,
    Daemon = 4,
    Internal = 5,
}

impl ErrorKind {
    pub fn of_exit_code(code: Option<i32>) -> Self {
        let kinds = [Self::Assertion, Self::Usage, Self::NoSession, Self::Daemon];
        kinds.into_iter().find(|&kind| Some(kind as i32) == code).unwrap_or(Self::Internal)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screen: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl Error {
    fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, screen: None, data: None }
    }

    pub fn assertion(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Assertion, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub fn no_session(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NoSession, message)
    }

    pub fn missing_session(name: &impl std::fmt::Display) -> Self {
        Self::no_session(format!("no active session '{name}'"))
            .with_hint("start one with `open` or `run`")
    }

    pub fn missing_recording(name: &impl std::fmt::Display) -> Self {
        Self::no_session(format!("session '{name}' has no recording"))
    }

    pub fn daemon(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Daemon, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn with_screen(self, screen: String) -> Self {
        Self { screen: Some(screen), ..self }
    }

    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(Box::new(data)), ..self }
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::internal(format!("{error:#}"))
    }
}

/// Quotes foreign text for a message: short, on one line, with control characters escaped.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}
