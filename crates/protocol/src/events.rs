//! What happens in sessions, for callers that follow several at once.

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_term::ProgramStatus;

use crate::{ExecResult, OutputLimit, SessionActivity, SessionName, Timeout};

/// Which of the sessions in its caller's project a request is about.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SessionFilter {
    pub names: Vec<SessionName>,
    /// Also every session whose name ends with this. An empty one takes them all.
    pub suffix: Option<String>,
}

impl SessionFilter {
    pub fn covers(&self, name: &SessionName) -> bool {
        self.suffix.as_ref().is_some_and(|suffix| name.as_str().ends_with(suffix))
            || self.names.contains(name)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WaitAny {
    pub filter: SessionFilter,
    pub limit: OutputLimit,
    pub timeout: Timeout,
}

/// A job has ended, or asks for input.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct JobReport {
    pub session: SessionName,
    #[serde(flatten)]
    pub result: ExecResult,
    /// The session's own program has ended.
    pub exited: bool,
}

/// Answered as soon as there is an event, and with none when the time is up.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GetEvents {
    pub filter: SessionFilter,
    /// The `seq` of the last event that the caller has. `None` asks for the present state.
    pub after: Option<u64>,
    pub timeout_ms: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EventList {
    pub events: Vec<SessionEvent>,
    /// The `after` of the next request.
    pub seq: u64,
    /// The daemon is stopping.
    pub is_last: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SessionEvent {
    #[serde(flatten)]
    pub detail: EventDetail,
    pub session: Option<SessionName>,
    /// It grows by one with each of the daemon's events.
    pub seq: u64,
    /// Since the Unix epoch.
    pub time_ms: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum EventDetail {
    State {
        program: Option<String>,
        exit_code: Option<i64>,
        #[serde(flatten)]
        activity: SessionActivity,
    },
    Opened {
        program: String,
    },
    CommandStarted {
        command: Option<String>,
        number: u64,
    },
    CommandEnded {
        command: Option<String>,
        number: u64,
        exit_code: Option<i64>,
        duration_ms: u64,
    },
    NeedsInput {
        prompt: String,
        secret: bool,
        guess: bool,
    },
    Status {
        program_status: Option<ProgramStatus>,
    },
    Title {
        title: Option<String>,
    },
    Bell {
        count: u64,
    },
    Attached,
    Detached,
    Exited {
        exit_code: i64,
        signal: Option<String>,
    },
    Closed,
    /// The reader was too slow for this many events, of any session.
    Lost {
        count: u64,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum SessionEventKind {
    State,
    Opened,
    CommandStarted,
    CommandEnded,
    NeedsInput,
    Status,
    Title,
    Bell,
    Attached,
    Detached,
    Exited,
    Closed,
    Lost,
}

impl EventDetail {
    pub fn kind(&self) -> SessionEventKind {
        match self {
            Self::State { .. } => SessionEventKind::State,
            Self::Opened { .. } => SessionEventKind::Opened,
            Self::CommandStarted { .. } => SessionEventKind::CommandStarted,
            Self::CommandEnded { .. } => SessionEventKind::CommandEnded,
            Self::NeedsInput { .. } => SessionEventKind::NeedsInput,
            Self::Status { .. } => SessionEventKind::Status,
            Self::Title { .. } => SessionEventKind::Title,
            Self::Bell { .. } => SessionEventKind::Bell,
            Self::Attached => SessionEventKind::Attached,
            Self::Detached => SessionEventKind::Detached,
            Self::Exited { .. } => SessionEventKind::Exited,
            Self::Closed => SessionEventKind::Closed,
            Self::Lost { .. } => SessionEventKind::Lost,
        }
    }
}
