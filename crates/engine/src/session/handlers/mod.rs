//! What each request does to a session: one `impl Handle<…>` for each.
//!
//! A handler passes a closure to the session's task. `with` runs it once, and `until` runs it after
//! every turn until it has an answer.

mod command;
mod control;
mod exec;
mod follow;
mod health;
mod input;
mod input_state;
mod inspect;
mod integrate;
mod lifecycle;
mod output;
mod settle;
mod snapshot;
mod supervise;
mod wait;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use shell_use_protocol::Timeouts;

use super::{Session, SessionHandle};

/// For a wait that something else ends.
const FOREVER: Duration = Duration::from_secs(365 * 24 * 3600);

/// One caller's use of a session.
pub struct SessionHandler {
    session: Arc<SessionHandle>,
    timeouts: Timeouts,
}

impl SessionHandler {
    pub fn new(session: Arc<SessionHandle>, callers_timeouts: Timeouts) -> Self {
        let timeouts = session.timeouts.or(callers_timeouts).or(session.inherited_timeouts);
        Self { session, timeouts }
    }
}

pub fn timed_out(timeout: Duration) -> String {
    format!("timed out after {} ms", timeout.as_millis())
}
