//! The long poll behind `monitor`. Between requests a monitor costs the session nothing.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use shell_use_protocol::{Handle, MonitorFrame, Result, Watch};

use super::handler::SessionHandler;
use super::inspect::frame;
use crate::session::state::Session;

/// After this long the same frame is sent again.
const LONGEST_POLL: Duration = Duration::from_secs(3600);
/// Output that changes nothing must not cost a frame each turn.
const FRAME_INTERVAL: Duration = Duration::from_millis(16);

impl Handle<Watch> for SessionHandler {
    async fn handle(&self, Watch { seen }: Watch) -> Result<MonitorFrame> {
        let (mut compared, mut next_frame) = (None, self.session.started);
        let check = move |Session { terminal, process, timer, .. }: &mut Session, expired: bool| {
            let exit_code = process.exit_code();
            let state = Some((timer.last_traffic(), exit_code));
            if !expired && (compared == state || !timer.has_passed(next_frame)) {
                return Ok(None);
            }
            (compared, next_frame) = (state, timer.now() + FRAME_INTERVAL);
            let frame = frame(terminal, false)?;
            let wants_mouse = terminal.modes().mouse_tracking.is_some();
            let digest = BuildHasherDefault::<DefaultHasher>::new()
                .hash_one((&frame, exit_code, wants_mouse));
            let is_new = expired || seen != Some(digest);
            Ok(is_new.then_some(MonitorFrame { digest, frame, exit_code, wants_mouse }))
        };
        self.session.until(LONGEST_POLL, check).await
    }
}
