//! What a program says that it is doing.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the program itself says that it is doing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProgramStatus {
    pub state: StatusState,
    /// What it is blocked on, if it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<BlockedKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
    /// From 0 to 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<u8>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StatusState {
    #[default]
    Idle,
    Working,
    /// It cannot go on until its user does something.
    Blocked,
    Done,
    Error,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BlockedKind {
    Permission,
    Question,
    Auth,
}

/// It reads as the end of "the program says that it".
impl fmt::Display for ProgramStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match (self.state, self.kind) {
            (StatusState::Idle, _) => "is idle",
            (StatusState::Working, _) => "is working",
            (StatusState::Blocked, None) => "is blocked",
            (StatusState::Blocked, Some(BlockedKind::Permission)) => "needs permission",
            (StatusState::Blocked, Some(BlockedKind::Question)) => "needs an answer",
            (StatusState::Blocked, Some(BlockedKind::Auth)) => "needs a login",
            (StatusState::Done, _) => "is done",
            (StatusState::Error, _) => "has failed",
        })?;
        if let Some(progress) = self.progress {
            write!(f, " ({progress}%)")?;
        }
        self.message.as_ref().map_or(Ok(()), |message| write!(f, ": {message:?}"))
    }
}
