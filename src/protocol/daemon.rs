//! Replies about the daemon and its set of sessions.

use super::*;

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
    pub program: String,
    pub pid: u32,
    pub cols: Option<u16>,
    pub rows: Option<u16>,
    pub age_ms: u64,
    pub status: SessionStatus,
    pub exit_code: Option<i64>,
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

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Closed {
    pub closed: Vec<SessionName>,
    /// The daemon closes the connection by exiting.
    pub exiting: bool,
}
