//! The screen in snapshot form: once it is the expected one, or once it is fit to be kept.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::{Call, timed_out};
use crate::engine::session::Session;
use crate::engine::session::readiness::Settled;
use crate::media::render::{self, Expected, MaskSet, Masks};
use crate::protocol::{Reply, Result, Snapshot, SnapshotOptions, TimeoutClass};
use crate::sys::{Activity, Reader};

/// A program that may go on by itself has finished drawing once it shows nothing new for this long.
const STILL: Duration = Duration::from_millis(500);

impl Call {
    pub(super) async fn snapshot(&self, request: Snapshot) -> Reply {
        let Snapshot { options, expected, timeout } = request;
        let timeout = self.timeout(TimeoutClass::Text, timeout);
        let (mask_set, expected) = (MaskSet::new(&options.mask)?, expected.map(Expected::new));
        let mut rest = Rest { timeout, shown: None };
        let check = move |session: &mut Session, expired: bool| {
            mask_set.apply(|masks| {
                let actual = session.snapshot(&options, masks)?;
                let done = match &expected {
                    _ if session.exit.is_some() => true,
                    Some(expected) => expired || expected.matches(&actual, masks),
                    None => rest.has_come(session, &actual, masks, expired)?,
                };
                let screen = || session.terminal.view().text(false);
                Ok(done.then(|| json!({ "snapshot": actual, "screen": screen() }).into()))
            })
        };
        self.session.until(timeout, check).await
    }
}

struct Rest {
    timeout: Duration,
    /// The latest picture, and since when it has shown.
    shown: Option<(Expected, Instant)>,
}

impl Rest {
    fn has_come(
        &mut self,
        session: &mut Session,
        actual: &str,
        masks: Option<Masks<'_>>,
        expired: bool,
    ) -> Result<bool> {
        let has_changed = self.shown.take_if(|(shown, _)| !shown.matches(actual, masks)).is_some();
        let first = || (Expected::new(actual.into()), session.last_output);
        let since = self.shown.get_or_insert_with(first).1.max(session.last_input);
        let still = STILL.min(self.timeout / 2);
        let is_still = session.has_passed(since + still);
        if expired && (has_changed || !is_still) && !still.is_zero() {
            let problem = "the screen kept changing, so no snapshot was written";
            return Err(session
                .failure(format!("{}: {problem}", timed_out(self.timeout)))
                .with_hint("--mask and --region leave out what changes"));
        }
        let repaints = session.last_output > since + still / 2 && session.update.is_none();
        Ok(expired || session.only_waits() || (is_still && (repaints || !session.is_at_work())))
    }
}

impl Session {
    fn snapshot(&self, options: &SnapshotOptions, masks: Option<Masks<'_>>) -> Result<String> {
        render::snapshot(&self.terminal.view(), self.terminal.title(), options, masks)
    }

    /// Whether nothing but input can make the program draw again.
    fn only_waits(&mut self) -> bool {
        match self.settled() {
            Some(Settled::Prompt | Settled::Exit) => true,
            Some(Settled::Input) => matches!(
                self.activity(),
                Some(Activity::Reading(Reader { alone: true, timeout: None, .. }))
            ),
            Some(Settled::Quiet) | None => false,
        }
    }
}
