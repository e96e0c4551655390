//! A look at a program once it has dealt with its input, to judge its health and pick what is next.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Size, Timeout};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Examine {
    /// Answer as soon as the program reads again, though a timer of its may be about to draw.
    pub eager: bool,
    /// How long input may lie unread.
    pub timeout: Timeout,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Liveness {
    Reading,
    /// It has taken its input, but is not seen to wait for more.
    Working,
    /// It left its input unread for this many milliseconds.
    Stuck(u64),
    Exited(i64),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Observation {
    pub liveness: Liveness,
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

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Highlight {
    pub text: String,
    pub x: u16,
    pub y: u16,
}
