//! What each request does to a session: one `impl Handle<…>` for each.
//!
//! A handler passes a closure to the session's task. `with` runs it once, and `until` runs it after
//! every turn until it has an answer.

mod command;
mod control;
mod exec;
mod follow;
mod handler;
mod health;
mod input;
mod input_state;
mod inspect;
mod integrate;
mod lifecycle;
mod once;
mod output;
mod reaction;
mod reply_output;
mod settle;
mod snapshot;
mod supervise;
mod wait;
mod watch;

pub use self::handler::{SessionHandler, timed_out};
