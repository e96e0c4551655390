//! The grammar of the verbs, and what each does on the client's side.
//!
//! Every front end builds a [`Verb`] and runs it here, so a verb is defined once.

pub mod check;
mod context;
mod copy;
#[cfg(feature = "pictures")]
mod export;
mod file;
pub mod grammar;
pub mod input;
pub mod inputs;
pub mod inspect;
mod invocation;
pub mod isolated_test;
pub mod lifecycle;
mod outcome;
mod owned_sessions;
#[cfg(feature = "pictures")]
mod picture_options;
pub mod print;
mod printed;
pub mod recordings;
pub mod sandbox;
#[cfg(feature = "pictures")]
mod screenshot;
mod session_defaults;
mod session_names;
mod session_options;
mod snapshot;
pub mod spec;
pub mod supervise;
mod test_step;

use clap::Subcommand;
use shell_use_protocol::Result;
use shell_use_support::secrets::Secrets;

pub use self::context::Context;
pub use self::invocation::{Globals, Invocation};
pub use self::outcome::Outcome;
pub use self::owned_sessions::OwnedSessions;
pub use self::session_defaults::SessionDefaults;
pub use self::session_names::{RUN_SEPARATOR, SessionNames};
pub use self::session_options::{
    DEFAULT_TOTAL_RECORDING_BYTES, SessionOptions, parse_variable, recording_budget,
};
pub use self::snapshot::{SnapshotChange, Snapshots, sized_snapshot};
pub use self::test_step::step_output;

#[derive(Debug, Clone, Subcommand)]
pub enum Verb {
    #[command(flatten)]
    Lifecycle(lifecycle::LifecycleVerb),
    #[command(flatten)]
    Input(input::InputVerb),
    #[command(flatten)]
    Inspect(inspect::InspectVerb),
    #[command(flatten)]
    Check(check::CheckVerb),
    #[command(flatten)]
    Recordings(recordings::RecordingVerb),
}

impl Verb {
    pub fn specs() -> impl Iterator<Item = &'static spec::VerbSpec> {
        [input::SPECS, lifecycle::SPECS, inspect::SPECS, check::SPECS, recordings::SPECS]
            .into_iter()
            .flatten()
    }

    pub fn results() -> impl Iterator<Item = &'static spec::ResultSpec> {
        [input::RESULTS, lifecycle::RESULTS, inspect::RESULTS, check::RESULTS, recordings::RESULTS]
            .into_iter()
            .flatten()
    }

    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        match context.crashes.clone() {
            Some(crashes) => self.run_watched(&crashes, context),
            None => self.run_unwatched(context),
        }
    }

    fn run_unwatched(self, context: &mut Context) -> Result<Outcome> {
        let result = match self {
            Self::Lifecycle(verb) => verb.run(context),
            Self::Input(verb) => verb.run(context),
            Self::Inspect(verb) => verb.run(context),
            Self::Check(verb) => verb.run(context),
            Self::Recordings(verb) => verb.run(context),
        };
        // One that is made on this side may quote an argument or a file.
        result.map_err(|error| {
            Secrets::new(&context.caller.secrets).unwrap_or_default().mask_error(error)
        })
    }
}
