//! The grammar of the verbs, and what each does on the client's side.
//!
//! Every front end parses into a [`Verb`] and runs it here, so a verb is defined once.

mod call;
mod check;
pub mod crash;
mod export;
mod file;
pub mod grammar;
pub mod input;
mod inspect;
mod lifecycle;
mod no_crash;
mod preset;
pub mod print;
mod recordings;
pub mod sandbox;
mod screenshot;
mod setup;
mod snapshot;

use clap::Subcommand;
use serde_json::{Map, Value};

pub use self::call::{Call, Globals};
pub use self::preset::{DIR_VARIABLE, Preset, RUN_SEPARATOR};
pub use self::setup::{
    DEFAULT_TOTAL_RECORDING_BYTES, RECORDING_VARIABLE, RECORDINGS_VARIABLE, Setup, parse_variable,
    recording_budget,
};
pub use self::snapshot::{SnapshotArgs, snapshot_path};
use crate::client::{Addressee, Client};
use crate::protocol::{Answer, Error, Moment, Request, Result, SessionRequest};

#[derive(Debug, Subcommand)]
pub enum Verb {
    #[command(flatten)]
    Lifecycle(lifecycle::Verb),
    #[command(flatten)]
    Input(input::Verb),
    #[command(flatten)]
    Inspect(inspect::Verb),
    #[command(flatten)]
    Check(check::Verb),
    #[command(flatten)]
    Recordings(recordings::Verb),
    /// Turn a recording into a GIF, a browser replay, a video, a picture or text
    Export(export::Export),
}

impl Verb {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        match self {
            Self::Lifecycle(verb) => verb.run(context),
            Self::Input(verb) => verb.run(context),
            Self::Inspect(verb) => verb.run(context),
            Self::Check(verb) => verb.run(context),
            Self::Recordings(verb) => verb.run(context),
            Self::Export(verb) => verb.run(context),
        }
    }
}

pub struct Context {
    pub client: Client,
    pub to: Addressee,
    /// Whether the caller named the session, or got the default.
    pub session_was_named: bool,
    /// Whether the front end can show an [`Outcome::png`].
    pub takes_pictures: bool,
    pub preset: Preset,
}

impl Context {
    /// All, unless the sessions are a run's own.
    pub fn close_own_sessions(&mut self) -> Result<()> {
        if self.preset.run.is_none() {
            return self.client.ask(&self.to, Request::CloseAll).map(drop);
        }
        let listed = self.client.ask(&self.to, Request::Sessions)?.and_then(|answer| answer.data);
        for name in items(&listed.unwrap_or_default()["sessions"]).iter().map(|s| bare(&s["name"]))
        {
            if self.preset.own_name(&name).is_some() {
                let to = Addressee { session: name.try_into()?, ..self.to.clone() };
                self.client.ask(&to, Request::Close)?;
            }
        }
        Ok(())
    }

    /// Once the program has settled, or after `patience_ms` as things are then.
    pub fn observe(&mut self, patience_ms: u64) -> Result<Moment> {
        let answer = self.ask_session(SessionRequest::Observe(patience_ms))?;
        serde_json::from_value(answer.data.unwrap_or_default())
            .map_err(|error| Error::daemon(format!("cannot read the daemon's answer: {error}")))
    }

    pub fn ask_session(&mut self, request: SessionRequest) -> Result<Answer> {
        let answer = self.client.ask(&self.to, Request::Session(request))?;
        answer.ok_or_else(|| Error::missing_session(&self.to.session))
    }
}

/// What a verb that succeeded has to show.
#[derive(Debug, Default)]
pub struct Outcome {
    pub data: Option<Value>,
    /// Fields that the JSON envelope has beside `data`.
    pub beside: Map<String, Value>,
    /// Shown in place of `data` without `--json`.
    pub plain: Option<String>,
    pub note: Option<String>,
    pub png: Option<Vec<u8>>,
}

impl From<Answer> for Outcome {
    fn from(Answer { data, note }: Answer) -> Self {
        Self { data, note, ..Self::default() }
    }
}

impl Outcome {
    fn shown_as(self, plain: impl FnOnce(&Value) -> String) -> Self {
        Self { plain: self.data.as_ref().map(plain), ..self }
    }
}

/// A string without its quotes, nothing for null, and JSON for the rest.
fn bare(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
