//! What runs in the daemon's process. All other code reaches it through `client`.

pub mod daemon;
pub mod session;
mod shell;
