//! Replies about the daemon and its set of sessions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_term::ProgramStatus;

use crate::{Project, SessionName, quote};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DaemonStatus {
    pub running: bool,
    pub pid: u32,
    pub version: String,
    pub protocol: u32,
    pub session: SessionName,
    pub shell_pid: Option<u32>,
    /// The session's, if it has one.
    pub log: Option<String>,
    pub daemon_log: String,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SessionList {
    pub sessions: Vec<SessionSummary>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SessionSummary {
    pub name: SessionName,
    pub project: Project,
    pub program: String,
    pub pid: u32,
    pub cols: Option<u16>,
    pub rows: Option<u16>,
    pub age_ms: u64,
    pub status: SessionStatus,
    pub exit_code: Option<i64>,
    #[serde(flatten)]
    pub activity: SessionActivity,
}

// What a session is doing. It is empty for one that did not answer.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SessionActivity {
    pub activity: Option<ActivityKind>,
    /// The command that is running.
    pub command: Option<String>,
    /// How long that command, or a program with no shell, has been running.
    pub duration_ms: Option<u64>,
    /// What the program is doing or waiting for.
    pub reason: Option<String>,
    /// With the activity `needs_input`, as is `guess`.
    pub prompt: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guess: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program_status: Option<ProgramStatus>,
    pub attached: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActivityKind {
    Prompt,
    Running,
    NeedsInput,
    Stopped,
    Exited,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionStatus {
    Running,
    Exited,
    Failed,
    /// It did not answer in time.
    Busy,
}

/// A daemon of any version answers `daemon stop` with this, so a new field must have a default.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Closed {
    pub closed: Vec<SessionName>,
    /// The same sessions, by project.
    pub projects: BTreeMap<Project, Vec<SessionName>>,
    pub survivors: Survivors,
    /// The daemon closes the connection by exiting.
    pub exiting: bool,
}

/// The processes of a closed session that could not be ended: each one's name by its pid.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Survivors(pub BTreeMap<u32, String>);

impl Survivors {
    pub fn note(&self) -> Option<String> {
        const MAX_NAMED: usize = 10;
        let name = |(pid, name): (&u32, &String)| format!("{} (pid {pid})", quote(name));
        let mut names = self.0.iter().take(MAX_NAMED).map(name).reduce(|a, b| a + ", " + &b)?;
        if self.0.len() > MAX_NAMED {
            names += &format!(" and {} more", self.0.len() - MAX_NAMED);
        }
        Some(format!(
            "could not end {names}, which may belong to another user, as a program under sudo does"
        ))
    }
}
