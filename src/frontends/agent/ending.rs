//! How a turn ends.

use super::transcript::Status;
use crate::llm::Failure;
use crate::protocol::{Code, Error};

pub struct Ending {
    pub status: Status,
    /// The model's last words, if it ended the turn itself.
    pub answer: Option<String>,
    pub error: Option<Error>,
}

/// Why a turn ends before the model has answered.
pub enum Halt {
    Cancelled,
    OutOfTokens,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Cancelled => Self::Cancelled,
            failure => Self::Failed(failure.into()),
        }
    }
}

impl Ending {
    pub fn early(status: Status, error: Error) -> Self {
        Self { status, answer: None, error: Some(error) }
    }
}

impl From<Halt> for Ending {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Cancelled => Self::early(Status::Cancelled, Code::NotMet.error("cancelled")),
            Halt::OutOfTokens => {
                let cause = "stopped: the next request would pass the token budget (--max-tokens)";
                Self::early(Status::MaxTokens, Code::NotMet.error(cause))
            }
            Halt::Failed(error) => Self::early(Status::Failed, error),
        }
    }
}
