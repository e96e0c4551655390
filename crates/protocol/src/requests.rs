//! Every request, with the type of its reply. A request with many options is defined in the file
//! for its topic; a small one is defined here.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_term::Size;

use crate::time_limit::TimeLimit;
use crate::{
    AnyRequest, AwaitReaction, CellList, CheckHealth, Closed, CommandList, DaemonDescription,
    DaemonStatus, DescribeDaemon, EventList, Exec, ExecResult, Expect, FieldReply, FinishWork,
    Frame, GetCells, GetEvents, GetField, GetFrame, GetInputState, GetText, Handle, HealthReport,
    Input, InputResult, InputState, Integrate, Integrated, JobReport, MarkerLabel, MatchList,
    MonitorFrame, NewOutput, OnceReport, OpenSession, Opened, ReadOutput, ReplyLine, Request,
    Resume, RunOnce, ScreenText, Search, Secret, SendInput, SessionList, SessionState, Signal,
    SnapshotText, StopIfUnused, TakeSnapshot, TextFound, Timeouts, Wait, WaitAny, WaitResult,
    Watch, WithNote, WorkEnd, millis,
};

/// For a request that does not wait.
pub const QUICK_REPLY: Duration = Duration::from_secs(3);

requests! {
    /// Answered by the daemon itself.
    DaemonRequest in Daemon {
        GetStatus => DaemonStatus,
        ListSessions => SessionList,
        OpenSession => WithNote<Opened>,
        RestartSession => WithNote<Opened>,
        CloseSession => Closed,
        CloseAll => Closed,
        StopSession => Closed,
        WaitAny => JobReport,
        GetEvents => EventList,
        DescribeDaemon => DaemonDescription,
        StopIfUnused => Closed,
        RunOnce => OnceReport,
    }
}

requests! {
    /// Answered by the session that the caller names.
    SessionRequest in Session {
        Exec => ExecResult,
        Resume => ExecResult,
        SendInput => WithNote<Option<InputResult>>,
        Integrate => WithNote<Integrated>,
        Resize => (),
        SendSignal => (),
        Kill => (),
        AddMarker => (),
        EditRecording => (),
        Sleep => (),
        GetState => SessionState,
        GetText => ScreenText,
        GetFrame => Frame,
        GetCells => CellList,
        GetField => FieldReply,
        GetHistory => CommandList,
        GetDetectedSecrets => Vec<Secret>,
        Search => MatchList,
        ReadOutput => NewOutput,
        Wait => Option<WaitResult>,
        Expect => Option<TextFound>,
        TakeSnapshot => SnapshotText,
        CheckHealth => HealthReport,
        AwaitReaction => (),
        FinishWork => WorkEnd,
        GetInputState => InputState,
        Watch => MonitorFrame,
        Attach => (),
    }
}

impl AnyRequest {
    /// Whether it ends when its client goes away. The others run to their end, so that nothing is
    /// left half open.
    pub fn is_cancellable(&self) -> bool {
        use DaemonRequest::{GetEvents, WaitAny};
        match self {
            Self::Session(_) => true,
            Self::Daemon(request) => matches!(**request, WaitAny(_) | GetEvents(_)),
            Self::Stop => false,
        }
    }

    /// Whether it starts a program or has a shell run a line, which its caller expects to act on the
    /// caller's own files.
    pub fn runs_a_command(&self) -> bool {
        use SessionRequest as R;
        match self {
            Self::Session(it) => {
                matches!(**it, R::Exec(_) | R::SendInput(SendInput { input: Input::Submit(_), .. }))
            }
            Self::Daemon(it) => matches!(**it, DaemonRequest::OpenSession(_)),
            Self::Stop => false,
        }
    }

    /// Whether it is of no use unless an earlier request has left a session open.
    pub fn needs_a_session(&self) -> bool {
        use DaemonRequest::{RestartSession, WaitAny};
        match self {
            Self::Session(_) => true,
            Self::Daemon(it) => matches!(**it, RestartSession(_) | WaitAny(_)),
            Self::Stop => false,
        }
    }

    /// Whether it closes sessions, which it does even if its client has gone or the daemon is full.
    pub fn makes_room(&self) -> bool {
        use DaemonRequest::{CloseAll, CloseSession, StopSession};
        match self {
            Self::Stop => true,
            Self::Daemon(it) => matches!(**it, CloseSession(_) | CloseAll(_) | StopSession(_)),
            Self::Session(_) => false,
        }
    }

    /// When its reply is due, as far as a client can know: the session may have timeouts of its own.
    pub fn expected_time(&self, timeouts: &Timeouts) -> Duration {
        let timeout = match self {
            // A daemon that is stopping takes no new connection, and so cannot show that it is alive.
            _ if self.makes_room() => Some(4 * QUICK_REPLY),
            Self::Session(request) => request.timeout(timeouts),
            Self::Daemon(request) => match &**request {
                DaemonRequest::WaitAny(it) => Some(it.time_limit(timeouts)),
                DaemonRequest::GetEvents(it) => Some(millis(it.timeout_ms)),
                _ => None,
            },
            Self::Stop => None,
        };
        timeout.unwrap_or(QUICK_REPLY)
    }
}

impl SessionRequest {
    fn timeout(&self, timeouts: &Timeouts) -> Option<Duration> {
        use SessionRequest as R;
        Some(match self {
            R::Exec(Exec { options, .. }) | R::Resume(Resume(options)) => {
                options.time_limit(timeouts)
            }
            R::SendInput(it) => it.time_limit(timeouts),
            R::Wait(it) => it.time_limit(timeouts),
            R::Expect(it) => it.time_limit(timeouts),
            R::Integrate(it) => it.time_limit(timeouts),
            R::ReadOutput(it) => it.time_limit(timeouts),
            R::TakeSnapshot(it) => it.time_limit(timeouts),
            R::CheckHealth(it) => it.time_limit(timeouts),
            R::AwaitReaction(it) => it.time_limit(timeouts),
            R::FinishWork(it) => it.time_limit(timeouts),
            R::GetInputState(it) => millis(it.timeout_ms),
            // A monitor waits for as long as the person does.
            R::Watch(_) => millis(u64::MAX),
            _ => return None,
        })
    }

    /// Whether it stays on the session until something happens there. A session takes only so many.
    pub fn waits(&self) -> bool {
        use SessionRequest as R;
        match self {
            R::ReadOutput(read) => read.wait,
            R::SendInput(send) => send.waits(),
            R::Exec(_) | R::Integrate(_) | R::Wait(_) | R::Expect(_) | R::TakeSnapshot(_) => true,
            R::CheckHealth(_) | R::GetInputState(_) | R::Watch(_) => true,
            R::Resume(_) | R::Attach(_) | R::AwaitReaction(_) | R::FinishWork(_) => true,
            _ => false,
        }
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetStatus;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListSessions {
    /// Also those of other projects.
    pub all: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RestartSession;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CloseSession;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CloseAll;

/// Closes the session, and stops the daemon if it was the last.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StopSession;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Resize(pub Size);

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SendSignal(pub Signal);

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Kill;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AddMarker(pub MarkerLabel);

/// Lets the program run for so many milliseconds, and makes the recording last that long.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Sleep(pub u32);

/// Tells exports how to play what follows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum EditRecording {
    Hide,
    Show,
    /// In milliseconds.
    Pause(u32),
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetState;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetHistory;

/// For a caller that keeps a session's replies in a file of its own.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetDetectedSecrets;

/// Says that a person has the keyboard, for as long as the connection lasts. It is never answered.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Attach;
