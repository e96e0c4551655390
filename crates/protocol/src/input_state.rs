//! Whether a program is ready for input, as `codegen` and the agent ask before they send any.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Answered once the program has settled, or after the timeout as things are then.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GetInputState {
    pub timeout_ms: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct InputState {
    pub waiting: Waiting,
    pub text: String,
    pub full_screen: bool,
    pub echo_is_off: bool,
    /// A program in raw mode shows the word for one on the cursor's line.
    pub names_a_secret: bool,
    /// Input is on its way, or has been submitted and has yet to start.
    pub has_input_pending: bool,
    pub command: Option<LastCommand>,
    pub exit_code: Option<i64>,
    pub since_input_ms: u64,
    /// From the last input to the last output.
    pub answer_ms: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Waiting {
    /// A tracked shell is editing the first line of a command.
    AtPrompt,
    ForInput,
    /// It may look for keys while it works.
    Perhaps,
    /// Input would only lie there, for a reader that is not yet known.
    No,
    Exited,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LastCommand {
    pub number: u64,
    pub line: Option<String>,
    /// Only its end.
    pub output: String,
    pub exit_code: Option<i64>,
}
