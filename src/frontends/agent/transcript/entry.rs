//! The stored form of a transcript: one of these a line. Fields may be added, with a default.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::TextDiff;

use crate::llm::{AssistantMessage, ModelChoice, TokenUsage, ToolResult};

pub const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TranscriptEntry {
    /// The first line.
    Start {
        version: u32,
        time: String,
        project: PathBuf,
        forked_from: Option<String>,
    },
    Model(ModelChoice),
    Persona {
        text: String,
    },
    User {
        text: String,
    },
    /// From us to the model.
    Note {
        text: String,
    },
    Assistant {
        #[serde(rename = "said")]
        message: AssistantMessage,
        usage: TokenUsage,
    },
    Result(ToolResult),
    /// Saved before the file is written.
    Edit(Edit),
    /// Of the last edit that stands.
    Undo,
    /// Takes the place of the first `replaced` messages.
    Summary {
        text: String,
        replaced: usize,
        usage: TokenUsage,
    },
    /// The model is shown nothing from before, but for what is pinned.
    Clear,
    /// Takes back that many of the user's requests, with all that has followed them.
    Rewind {
        turns: usize,
    },
    Pin {
        text: String,
    },
    Unpin {
        text: String,
    },
    /// All of them, from now on.
    Tags {
        tags: BTreeSet<String>,
    },
    /// The folder from now on.
    Project {
        path: PathBuf,
    },
    End {
        status: TurnStatus,
        message: Option<String>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edit {
    /// In the project.
    pub path: String,
    /// There was no file, if none.
    pub before: Option<String>,
    pub after: String,
}

impl Edit {
    /// Unified, without the files' names.
    pub fn diff(&self) -> String {
        let plain = |text: &str| text.replace("\r\n", "\n");
        let (before, after) =
            (plain(self.before.as_deref().unwrap_or_default()), plain(&self.after));
        // Past the timeout a diff is longer than it need be, but still right.
        let diff =
            TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&before, &after);
        diff.unified_diff().to_string()
    }
}

/// How a turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    /// The model has answered, whether or not it reached the goal.
    Done,
    MaxSteps,
    MaxTokens,
    /// The answer ran into the limit on one reply.
    CutShort,
    Declined,
    /// It did not have the format that was asked for.
    InvalidAnswer,
    Cancelled,
    Failed,
}

impl TurnStatus {
    /// As it is stored.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }
}
