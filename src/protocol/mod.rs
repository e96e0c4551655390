//! What client and daemon say to each other: one JSON line out, one back. `requests.rs` lists it all.
//!
//! Types that hold a verb's options derive clap's traits as well as serde's, so that each option
//! is spelled out once. They have no doc comment of their own, which clap would show as the verb's.

#[macro_use]
mod dispatch;
mod codes;
mod color;
mod daemon;
mod envelope;
mod error;
mod events;
mod frame;
mod health;
mod input;
mod input_state;
mod inspect;
mod key;
mod launch;
mod locator;
mod process;
mod project;
mod requests;
mod secret;
mod theme;
mod timeouts;
mod values;
mod wait;

use clap::{Args, Subcommand, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    codes::*, color::*, daemon::*, dispatch::*, envelope::*, error::*, events::*, frame::*,
    health::*, input::*, input_state::*, inspect::*, key::*, launch::*, locator::*, process::*,
    project::*, requests::*, secret::*, theme::*, timeouts::*, values::*, wait::*,
};
