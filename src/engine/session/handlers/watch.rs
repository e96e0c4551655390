//! The long poll behind `monitor`. Between requests a monitor costs the session nothing.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::Call;
use super::inspect::within_limit;
use crate::engine::session::Session;
use crate::media::render;
use crate::protocol::{Reply, Result, Sight};

/// After this long the same frame is sent again.
const LONGEST_POLL: Duration = Duration::from_secs(3600);
/// Output that changes nothing must not cost a frame each turn.
const LOOK_INTERVAL: Duration = Duration::from_millis(16);

impl Call {
    /// Answers once the session differs from the sight whose digest is `seen`.
    pub(super) async fn watch(&self, seen: Option<u64>) -> Reply {
        let (mut looked_at, mut next_look) = (None, Instant::now());
        let check = move |session: &mut Session, expired: bool| {
            let state = Some((session.last_traffic(), session.exit));
            if !expired && (looked_at == state || !session.has_passed(next_look)) {
                return Ok(None);
            }
            (looked_at, next_look) = (state, Instant::now() + LOOK_INTERVAL);
            let sight = session.sight()?;
            Ok((expired || seen != Some(sight.digest)).then_some(sight))
        };
        Ok(json!(self.session.until(LONGEST_POLL, check).await?).into())
    }
}

impl Session {
    fn sight(&self) -> Result<Sight> {
        let frame =
            within_limit(render::frame(&self.terminal.view(), self.terminal.title(), false))?;
        let exit_code = self.exit.map(|status| status.code);
        let wants_mouse = self.terminal.modes().mouse_tracking.is_some();
        let mut hasher = DefaultHasher::new();
        serde_json::to_vec(&(&frame, exit_code, wants_mouse))
            .expect("a frame is plain data")
            .hash(&mut hasher);
        Ok(Sight { digest: hasher.finish(), frame, exit_code, wants_mouse })
    }
}
