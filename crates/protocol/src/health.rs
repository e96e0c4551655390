//! A program's state once it has dealt with its input: what `expect no-crash` and `explore` judge.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_term::Size;

use crate::Timeout;

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct CheckHealth {
    /// Answer as soon as the program reads again, though a timer of its may be about to draw.
    pub eager: bool,
    /// How long input may lie unread.
    pub timeout: Timeout,
}

/// Answered once the screen no longer shows only the state from before the last input.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct AwaitReaction {
    pub timeout: Timeout,
}

/// Waits for the work that the last input has started, but not for what is meant to go on.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct FinishWork {
    /// How long after that input the program may still be computing.
    pub timeout: Timeout,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkEnd {
    Over,
    /// With what shows it.
    Hang(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Liveness {
    Reading,
    /// It has taken its input, but is not seen to wait for more.
    Working,
    /// It left its input unread for this many milliseconds.
    Stuck(u64),
    Exited(i64),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HealthReport {
    pub liveness: Liveness,
    /// A signal has ended the program.
    pub is_killed: bool,
    pub size: Size,
    pub text: String,
    pub highlights: Vec<Highlight>,
    pub takes_mouse: bool,
    pub line_mode: bool,
    /// Ctrl+S would stop its output instead of reaching it.
    pub flow_control: bool,
    /// What it has changed that a shell would not expect to find changed.
    pub changes: Vec<String>,
    pub recording: PathBuf,
    /// Now, in seconds on the recording's clock.
    pub clock: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Highlight {
    pub text: String,
    pub x: u16,
    pub y: u16,
}
