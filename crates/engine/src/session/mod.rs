//! One program on one terminal.
//!
//! The `machine` holds all of its state, and changes only when it is given an event and the time.
//! The `task` reads the terminal and the clock for it. The files here import each other in no circle.

mod boxes;
mod commands;
mod departure_watcher;
mod environment_watch;
mod events;
mod finder;
mod handle;
mod handlers;
mod input;
mod io;
mod job;
mod machine;
mod markers;
mod mouse;
mod nested_search;
mod output;
mod output_watcher;
mod place;
mod probe;
mod process;
mod prompt_line;
mod pty_reader;
mod question_watch;
mod questions;
mod secret_detection;
#[cfg(test)]
mod simulation;
mod start;
mod startup;
mod state;
mod status;
mod task;
mod terminal;
mod timer;
mod traffic_log;
mod unread_output;
mod waiters;

pub use self::handle::SessionHandle;
pub use self::handlers::{SessionHandler, timed_out};
pub use self::output::Output;
pub use self::start::PreparedSession;
pub use self::startup::FirstPrompt;
