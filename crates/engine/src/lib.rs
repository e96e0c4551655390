//! What runs in the daemon's process. All other code reaches it through `client`.

pub mod classifier;
pub mod daemon;
mod event_log;
pub mod observer;
pub mod session;
mod shell;
