//! One caller's use of a session.

use std::sync::Arc;
use std::time::Duration;

use shell_use_protocol::Timeouts;

use crate::session::handle::SessionHandle;

/// For a wait that something else ends.
pub const FOREVER: Duration = Duration::from_secs(365 * 24 * 3600);

pub struct SessionHandler {
    pub(super) session: Arc<SessionHandle>,
    pub(super) timeouts: Timeouts,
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
