//! What the classifier answers.

use std::fmt;

use serde::{Deserialize, Serialize};
use shell_use_protocol::Settled;
use shell_use_term::ProgramStatus;

use super::timing::Millis;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProgramState {
    /// It will do no more until it gets input.
    Waiting,
    Working,
    /// It looks done, but the evidence cannot show that.
    Guess,
    Stopped,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    pub state: ProgramState,
    pub reason: Reason,
    /// How soon time alone may change the verdict.
    pub recheck: Option<Millis>,
}

/// Each reads as the end of a sentence that starts with "the program".
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Reason {
    #[error("waits for input and nothing else")]
    OnlyTerminal,
    #[error("waits for input, with no work pending")]
    NothingPending,
    #[error("waits for input at a new prompt")]
    Prompt,
    #[error("waits for input, and its timers draw nothing new")]
    IdleTimers,
    #[error("says that it {0}")]
    Says(ProgramStatus),
    #[error("waits for input")]
    Reading,
    #[error("has not read its input")]
    UnreadInput,
    #[error("is computing")]
    Computing,
    #[error("is waiting for something other than the terminal")]
    Asleep,
    #[error("is waiting for its child process {0}")]
    Child(String),
    #[error("has background work going on in {0}")]
    Helper(String),
    #[error("is waiting for a reply from the network")]
    Network,
    #[error("has a timer that fires in {0} ms")]
    Timer(Millis),
    #[error("may be about to draw")]
    AboutToDraw,
    #[error("keeps drawing")]
    Drawing,
    #[error("shows a progress indicator")]
    Progress,
    #[error("is watching a socket or files as well as its terminal, and shows no prompt")]
    Server,
    #[error("has not shown its prompt again")]
    NoPrompt,
    #[error("accepts keys, but shows no prompt and may continue by itself")]
    MayGoOn,
    #[error("has shown little of a result, and its regular timers may hide one that brings more")]
    HiddenTimer,
    #[error("may yet get a reply through a file or a local socket")]
    HiddenReply,
    #[error("reads its terminal in a thread all the time, whether or not it has a question")]
    StandingRead,
    #[error("seems to be polling for keys")]
    Polling,
    #[error(
        "has stopped printing at what looks like a question, but the operating system cannot \
         confirm that it is waiting"
    )]
    SeemsToAsk,
    #[error("has stopped printing, but the operating system cannot tell why")]
    Silent,
    #[error("shows no sign of waiting for input, but the operating system cannot confirm this")]
    NoSign,
    #[error("is stopped")]
    Stopped,
    #[error(
        "has a child process {0} that is stopped, as after reading the terminal from the background"
    )]
    StoppedChild(String),
}

impl Verdict {
    pub(super) fn new(state: ProgramState, reason: Reason) -> Self {
        Self { state, reason, recheck: None }
    }

    pub fn is_waiting(&self) -> bool {
        self.state == ProgramState::Waiting
    }

    /// Known or guessed.
    pub fn wants_input(&self) -> bool {
        matches!(self.state, ProgramState::Waiting | ProgramState::Guess)
    }

    /// `None` while the program is at work.
    pub fn settled(&self) -> Option<Settled> {
        match self.state {
            ProgramState::Waiting => Some(Settled::Input),
            ProgramState::Guess => Some(Settled::Quiet),
            ProgramState::Stopped => Some(Settled::Stopped),
            ProgramState::Working => None,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the program {}", self.reason)
    }
}
