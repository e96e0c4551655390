//! The screen in snapshot form: once it is the expected one, or once it is fit to be kept.

use std::borrow::Cow;
use std::time::Duration;

use shell_use_media::export::playback;
use shell_use_media::render::{self, Expected, MaskSet, Masks};
use shell_use_protocol::{Code, Handle, Result, SnapshotText, TakeSnapshot, TimeLimit, millis};
use shell_use_sys as sys;
use shell_use_term::{Terminal, Widths};
use tokio::time::Instant;

use super::handler::{SessionHandler, timed_out};
use super::reaction::{had_drawn, has_reacted};
use crate::classifier::timing::LONG_PAUSE;
use crate::classifier::{Policy, Reason};
use crate::session::state::Session;
use crate::session::status::Readiness;
use crate::session::timer::Timer;

/// A program that may go on by itself has finished drawing once it shows nothing new for this long.
/// That is longer than a phase of a blinking cursor.
const STILL: Duration = Duration::from_millis(700);
/// Output must pause for this long before the recording is replayed with legacy widths.
const REST: Duration = Duration::from_millis(50);
/// A screen that changes back sooner is animated.
const SHORTEST_BLINK: Duration = Duration::from_millis(200);

impl Handle<TakeSnapshot> for SessionHandler {
    async fn handle(&self, request: TakeSnapshot) -> Result<SnapshotText> {
        let timeout = request.time_limit(&self.timeouts);
        let TakeSnapshot { options, expected, .. } = request;
        let (mask_set, expected) = (MaskSet::new(&options.mask)?, expected.map(Expected::new));
        let mut stability = Stability { timeout, shown: None, previous: None };
        let (mut replayed_until, mut may_be_stale) = (None, true);
        let check = move |session: &mut Session, expired: bool| {
            may_be_stale &= had_drawn(&session.terminal) || session.has_input_in_flight();
            session.detect_shown_secrets();
            mask_set.apply(|masks| {
                let terminal = &session.terminal;
                let actual = render::snapshot(&terminal.view(), terminal.title(), &options, masks)?;
                // The file is kept. One that has a secret from before keeps its verdict.
                let is_expected =
                    |text: &str| expected.as_ref().is_some_and(|it| it.matches(text, masks));
                let actual = match session.secrets.for_files().mask_with_checksums(&actual) {
                    Cow::Owned(masked) if !is_expected(&actual) => masked,
                    _ => actual,
                };
                if let Some(phase) = stability.blink_phase(&actual, &session.timer) {
                    return Ok(Some(SnapshotText { snapshot: phase, screen: terminal.text() }));
                }
                // A file that was written with legacy widths keeps its meaning.
                if let Some(expected) = expected.as_ref().filter(|it| it.fits_legacy_widths())
                    && terminal.has_joined_clusters()
                    && !expected.matches(&actual, masks)
                    && (!may_be_stale || has_reacted(session, expired))
                    && let Some(legacy) = legacy_terminal(session, &mut replayed_until, expired)
                {
                    let snapshot =
                        render::snapshot(&legacy.view(), legacy.title(), &options, masks)?;
                    if expected.matches(&snapshot, masks) {
                        return Ok(Some(SnapshotText {
                            snapshot,
                            screen: session.terminal.text(),
                        }));
                    }
                }
                let done = match &expected {
                    _ if session.process.has_exited() => true,
                    Some(_) if is_expected(&actual) => {
                        !may_be_stale || has_reacted(session, expired)
                    }
                    Some(_) => {
                        may_be_stale &= session.has_input_in_flight();
                        expired
                    }
                    None => stability.is_reached(session.readiness(), &actual, masks, expired)?,
                };
                Ok(done.then(|| SnapshotText { snapshot: actual, screen: session.terminal.text() }))
            })
        };
        self.session.until(timeout, check).await
    }
}

/// The session's recording, played with legacy widths. That is costly, so it is done once for each
/// screen on which the program rests.
fn legacy_terminal(
    session: &mut Session,
    replayed_until: &mut Option<Instant>,
    expired: bool,
) -> Option<Terminal> {
    let latest = session.timer.last_output();
    let rests = session.process.has_exited() || session.timer.has_passed(latest + REST);
    if !(rests || expired) || replayed_until.replace(latest) == Some(latest) {
        return None;
    }
    session.recorder.flush();
    let path = session.recorder.error().is_none().then(|| session.recorder.path())?;
    // Other sessions move to another thread meanwhile.
    sys::block_in_place(|| playback::last_terminal(path, Widths::Legacy)).ok()
}

struct Stability {
    timeout: Duration,
    /// The latest picture, and since when it has shown.
    shown: Option<(Expected, Instant)>,
    /// The one before it.
    previous: Option<Expected>,
}

impl Stability {
    /// If a cursor that the program draws has blinked off and on, the same one of its two phases
    /// each time. A comparison needs none of this, since it waits for the phase that was kept.
    fn blink_phase(&self, actual: &str, timer: &Timer) -> Option<String> {
        let ((shown, since), previous) = self.shown.as_ref().zip(self.previous.as_ref())?;
        let has_blinked = previous.text() == actual
            && *since > timer.last_input()
            && timer.last_output() > *since + SHORTEST_BLINK
            && previous.differs_in_one_glyph(shown);
        // The phase with the cursor takes more to write down.
        let phases = has_blinked.then(|| [actual, shown.text()])?;
        phases.into_iter().max_by_key(|&text| (text.len(), text)).map(Into::into)
    }

    fn is_reached(
        &mut self,
        now: Readiness,
        actual: &str,
        masks: Option<Masks<'_>>,
        expired: bool,
    ) -> Result<bool> {
        let gone = self.shown.take_if(|(shown, _)| !shown.matches(actual, masks));
        let has_changed = gone.is_some();
        self.previous = gone.map(|(shown, _)| shown).or(self.previous.take());
        let first = || (Expected::new(actual.into()), now.timer.last_output());
        let since = self.shown.get_or_insert_with(first).1.max(now.timer.last_input());
        let still = STILL.min(self.timeout / 2);
        let is_still = now.timer.has_passed(since + still);
        if expired && (has_changed || !is_still) && !still.is_zero() {
            let problem = "the screen kept changing, so no snapshot was written";
            return Err(now
                .terminal
                .failure(Code::Timeout, format!("{}: {problem}", timed_out(self.timeout)))
                .with_hint("use --mask or --region to leave out the part that changes"));
        }
        let repaints = now.timer.last_output() > since + still / 2 && !now.terminal.is_mid_update();
        if expired || now.input.is_empty && now.shell_is_at_rest() {
            return Ok(true);
        }
        let reason = now.verdict(&Policy::STEP).map(|verdict| verdict.reason);
        Ok(match reason.filter(|_| now.input.is_empty) {
            Some(Reason::OnlyTerminal) if now.commands.phase().runs_a_program() => true,
            // Work that ends by itself. A program that only sleeps may have shown all that it will.
            None | Some(Reason::Computing | Reason::Drawing) => is_still && repaints,
            Some(Reason::Timer(_) | Reason::Child(_) | Reason::Network) if now.is_reading() => {
                is_still && now.settled_under(&Policy::STEP).is_some()
            }
            Some(_) if is_still && now.is_about_to_go_on() => {
                now.timer.has_passed(since + millis(LONG_PAUSE))
            }
            Some(_) => is_still,
        })
    }
}
