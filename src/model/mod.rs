//! A client for language models, in the dialects of OpenAI and Anthropic.

mod config;
mod conversation;

use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub use self::config::{Choice, ConfigFile, Settings};
pub use self::conversation::*;
use crate::error::{Error, Result};

#[derive(Clone)]
pub struct Keys {}

impl Keys {
    /// Takes them out of the environment, so that no child gets them. Call it before any thread starts.
    pub fn take() -> Self {
        todo!()
    }

    /// With `[key]` in place of each key.
    pub fn redact(&self, text: &str) -> String {
        todo!("{text}")
    }
}

/// Threads may share one.
pub struct Model {}

/// What happens while a reply is awaited.
pub enum Event<'a> {
    Text(&'a str),
    /// The text so far is void.
    Retry {
        cause: &'a str,
        after: Duration,
    },
}

#[derive(Debug)]
pub enum Failure {
    Cancelled,
    /// The service says that the request does not fit the model's context.
    TooLong(Error),
    Other(Error),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Cancelled => Error::internal("the request to the model was cancelled"),
            Failure::TooLong(error) | Failure::Other(error) => error,
        }
    }
}

impl Model {
    /// Contacts nothing. With no model configured, the error says how to configure one.
    pub fn new(choice: Choice, settings: &Settings, keys: &Keys) -> Result<Self> {
        todo!("{choice:?} {settings:?} {}", keys.redact(""))
    }

    /// With every field set.
    pub fn choice(&self) -> Choice {
        todo!()
    }

    pub fn context_tokens(&self) -> u64 {
        todo!()
    }

    /// Blocks until the reply is whole, retries included.
    pub fn ask(
        &self,
        _request: Request,
        _cancel: &CancellationToken,
        _on_event: &mut dyn FnMut(Event),
    ) -> Result<Reply, Failure> {
        todo!()
    }
}
