//! What client and daemon say to each other: one JSON line out, one back. `requests.rs` lists it all.
//!
//! Types that hold a verb's options derive clap's traits as well as serde's, so that each option
//! is spelled out once. They have no doc comment of their own, which clap would show as the verb's.

#[macro_use]
mod dispatch;
mod codes;
mod daemon;
mod envelope;
mod error;
mod events;
mod frame;
mod health;
mod input;
mod input_state;
mod inspect;
mod launch;
mod locator;
mod once;
mod process;
mod project;
mod requests;
mod secret;
mod time_limit;
mod timeouts;
mod values;
mod wait;

pub use self::codes::{CODES, Code, ErrorKind};
pub use self::daemon::{
    ActivityKind, Closed, DaemonStatus, SessionActivity, SessionList, SessionStatus,
    SessionSummary, Survivors,
};
pub use self::dispatch::{AnyRequest, Handle, ReplyLine, Request, StopDaemon, WithNote};
pub use self::envelope::{
    Caller, Envelope, MAX_REQUEST_BYTES, READY, VERSION, check_input_size, request_too_long,
};
pub use self::error::{Error, ErrorData, PartialWrite, Result, cannot_write, quote, to_json};
pub use self::events::{
    EventDetail, EventList, GetEvents, JobReport, SessionEvent, SessionEventKind, SessionFilter,
    WaitAny,
};
pub use self::frame::{Frame, TextRun};
pub use self::health::{
    AwaitReaction, CheckHealth, FinishWork, HealthReport, Highlight, Liveness, WorkEnd,
};
pub use self::input::{
    Button, ButtonAt, DEFAULT_MAX_OUTPUT, FocusChange, Input, InputOptions, InputResult,
    MAX_INPUT_BYTES, Mouse, MouseTarget, RESUME_ADVICE, SendInput, Settled,
};
pub use self::input_state::{GetInputState, InputState, LastCommand, Waiting};
pub use self::inspect::{
    CellInfo, CellList, CellStyle, CommandList, CommandSummary, EmphasisChange, Field, FieldReply,
    FieldValue, GetCells, GetField, GetFrame, GetText, LineFilter, LineRange, MonitorFrame,
    NewOutput, ReadOutput, ScreenText, SessionState, TerminalModes, Watch,
};
pub use self::launch::{
    ENGINE_VARIABLE, Exec, ExecOptions, ExecResult, ExecStatus, Integrate, Integrated, Launch,
    OpenSession, Opened, OutputLimit, Printed, ProcessEnvironment, Program, RECORDING_VARIABLE,
    RECORDINGS_VARIABLE, RecordingOptions, Resume, Shell, ShellOptions,
};
pub use self::locator::{Locator, Match, MatchList, NestedSearch, Search, StopPatterns, Syntax};
pub use self::once::{EndReason, OnceReport, OnceStatus, RunOnce};
pub use self::process::{
    DaemonDescription, DescribeDaemon, Privileges, ProcessSettings, SHARE_VARIABLE, StopIfUnused,
    shares_daemon,
};
pub use self::project::{
    PROJECT_VARIABLE, Project, ProjectScope, SESSION_PROJECT_VARIABLE, SessionKey,
};
pub use self::requests::{
    AddMarker, Attach, CloseAll, CloseSession, DaemonRequest, EditRecording, GetDetectedSecrets,
    GetHistory, GetState, GetStatus, Kill, ListSessions, QUICK_REPLY, Resize, RestartSession,
    SendSignal, SessionRequest, Sleep, StopSession,
};
pub use self::secret::{MIN_SECRET_CHARS, NOT_SECRETS_VARIABLE, SECRETS_VARIABLE, Secret};
pub use self::time_limit::TimeLimit;
pub use self::timeouts::{
    EffectiveTimeouts, Timeout, TimeoutClass, Timeouts, millis, number_from_env,
};
pub use self::values::{
    COMMAND_PREFIX, MarkerLabel, Region, SESSION_VARIABLE, SessionName, Signal,
};
pub use self::wait::{
    Condition, CursorCondition, Expect, InputWanted, SnapshotOptions, SnapshotText, TakeSnapshot,
    TerminalMode, TextCondition, TextFound, Wait, WaitResult,
};
