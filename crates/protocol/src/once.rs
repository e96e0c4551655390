//! `once`: one program, with no session.

use std::ffi::OsString;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, ProcessEnvironment};

/// Only an engine in the caller's own process takes it, since the program shares the caller's files.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunOnce {
    pub command: Vec<OsString>,
    pub environment: ProcessEnvironment,
    /// It reads the caller's standard input, and has the terminal only as `/dev/tty`.
    pub inherits_stdin: bool,
    pub timeout: Duration,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct OnceReport {
    pub status: OnceStatus,
    pub exit_code: Option<i64>,
    pub stdout: String,
    pub stderr: String,
    pub message: String,
    pub reason: Option<EndReason>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum OnceStatus {
    Completed,
    Interactive,
    Error,
}

/// Why the program was ended.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    NeedsInput,
    Timeout,
}

impl From<&Error> for OnceReport {
    fn from(error: &Error) -> Self {
        Self {
            status: OnceStatus::Error,
            exit_code: None,
            stdout: String::new(),
            stderr: String::new(),
            message: error.message.clone(),
            reason: None,
        }
    }
}
