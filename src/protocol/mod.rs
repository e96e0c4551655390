//! What client and daemon say to each other: one JSON line out, one back.
//!
//! Types that hold a verb's options derive clap's traits as well as serde's, so that each option
//! is spelled out once. They have no doc comment of their own, which clap would show as the verb's.

mod color;
mod error;
mod examine;
mod frame;
mod input;
mod inspect;
mod key;
mod launch;
mod locator;
mod moment;
mod parse;
mod timeouts;
mod values;
mod wait;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::color::*;
pub use self::error::*;
pub use self::examine::*;
pub use self::frame::*;
pub use self::input::*;
pub use self::inspect::*;
pub use self::key::*;
pub use self::launch::*;
pub use self::locator::*;
pub use self::moment::*;
pub use self::parse::*;
pub use self::timeouts::*;
pub use self::values::*;
pub use self::wait::*;

/// Raised whenever a request changes shape or meaning.
pub const VERSION: u32 = 2;

/// The longest request line that the daemon reads. Leaves room for the largest input, escaped.
pub const MAX_REQUEST_BYTES: usize = 8 * MAX_INPUT_BYTES;

/// What a new daemon prints once it listens.
pub const READY: &str = "ready";
/// The error of a daemon that takes no more sessions. The client then starts another.
pub const STOPPING: &str = "the daemon is stopping";

#[derive(Debug, Serialize, Deserialize)]
pub struct Envelope {
    pub protocol: u32,
    pub session: SessionName,
    #[serde(default)]
    pub verbose: bool,
    /// The caller's `SHELL_USE_TIMEOUT_*` variables.
    #[serde(default)]
    pub timeouts: Timeouts,
    pub request: Request,
}

impl Envelope {
    pub fn new(request: Request) -> Self {
        let (session, timeouts) = Default::default();
        Self { protocol: VERSION, session, verbose: false, timeouts, request }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Every version accepts `"request":"stop"` from every other.
    Stop,
    /// Closes the session, and stops the daemon if it was the last.
    StopSession,
    Status,
    Sessions,
    Open(Box<Open>),
    Close,
    CloseAll,
    Session(SessionRequest),
}

/// A request that one live session answers.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionRequest {
    Inspect(Inspect),
    Input(Input, Delivery),
    Control(Control),
    Wait(Wait),
    Expect(Expect),
    Snapshot(Snapshot),
    Exec(Exec),
    Integrate(Integrate),
    /// Answered with an [`Observation`].
    Examine(Examine),
    /// Answered with a [`Sight`] as soon as there is one with another digest than this.
    Watch(Option<u64>),
    /// Answered with a [`Moment`] once the program has settled, or after this many milliseconds.
    Observe(u64),
}

impl SessionRequest {
    /// Whether it stays on the session until something happens there.
    pub fn waits(&self) -> bool {
        match self {
            Self::Inspect(inspect) => matches!(inspect, Inspect::Read(Read { wait: true, .. })),
            Self::Input(_, delivery) => delivery.wait,
            Self::Control(_) => false,
            _ => true,
        }
    }
}

/// What a request that succeeded has to say.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    /// Something the caller may not expect, for stderr.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl From<Value> for Answer {
    fn from(data: Value) -> Self {
        Self { data: Some(data), note: None }
    }
}

impl Answer {
    pub fn with_note(self, note: Option<String>) -> Self {
        Self { note, ..self }
    }
}

/// Its JSON form, `{"Ok":…}` or `{"Err":…}`, is the same in every version.
pub type Reply = Result<Answer>;
