//! What each request does to a session.

mod command;
mod examine;
mod exec;
mod input;
mod inspect;
mod integrate;
mod lifecycle;
mod mouse;
mod observe;
mod snapshot;
mod wait;
mod watch;

use std::sync::Arc;
use std::time::Duration;

pub use self::examine::Habit;
use super::Handle;
use crate::protocol::{Reply, SessionRequest, Timeout, TimeoutClass, Timeouts, millis};

/// One caller's use of a session.
pub struct Call {
    session: Arc<Handle>,
    timeouts: Timeouts,
}

impl Call {
    pub fn new(session: Arc<Handle>, callers_timeouts: Timeouts) -> Self {
        let timeouts = session.timeouts.or(callers_timeouts).or(session.inherited_timeouts);
        Self { session, timeouts }
    }

    pub async fn run(&self, request: SessionRequest) -> Reply {
        match request {
            SessionRequest::Inspect(request) => self.inspect(request).await,
            SessionRequest::Input(input, delivery) => self.input(input, delivery).await,
            SessionRequest::Control(request) => self.control(request).await,
            SessionRequest::Wait(request) => self.wait(request).await,
            SessionRequest::Expect(request) => self.expect(request).await,
            SessionRequest::Snapshot(request) => self.snapshot(request).await,
            SessionRequest::Exec(request) => self.exec(request).await,
            SessionRequest::Integrate(request) => self.integrate(request).await,
            SessionRequest::Examine(request) => self.examine(request).await,
            SessionRequest::Watch(seen) => self.watch(seen).await,
            SessionRequest::Observe(patience) => self.observe(millis(patience)).await,
        }
    }

    fn timeout(&self, class: TimeoutClass, explicit: Timeout) -> Duration {
        self.timeouts.resolve(class, explicit)
    }
}

fn timed_out(timeout: Duration) -> String {
    format!("timed out after {} ms", timeout.as_millis())
}
