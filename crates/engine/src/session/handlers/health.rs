//! Waits until a program has dealt with its input, however it reads, or has left it unread.

use shell_use_media::render;
use shell_use_protocol::{CheckHealth, Handle, HealthReport, Liveness, Result, TimeLimit, millis};
use shell_use_term::Page;

use super::handler::SessionHandler;
use crate::classifier::timing::{FRAME, MARGIN, PAUSE, SECOND};
use crate::classifier::{Activity, Policy, Reason};
use crate::session::process::ReadStyle;
use crate::session::state::Session;
use crate::session::status::Readiness;

impl Handle<CheckHealth> for SessionHandler {
    async fn handle(&self, request: CheckHealth) -> Result<HealthReport> {
        let timeout = request.time_limit(&self.timeouts);
        let check = move |session: &mut Session, expired: bool| {
            let now = session.readiness();
            let liveness = match liveness(&now, request.eager) {
                Some(liveness) => liveness,
                None if !expired => return Ok(None),
                None if holds_input(&now) => Liveness::Stuck(timeout.as_millis() as u64),
                None => Liveness::Working,
            };
            match liveness {
                Liveness::Reading => {
                    let verdict = now
                        .wants_input(&Policy::explorer(request.eager, now.input.ended_with_escape));
                    let is_certain =
                        verdict.is_some_and(|it| it.is_waiting() && it.reason != Reason::Reading);
                    session.process.observer.note_done(is_certain);
                    session.process.read_style = Some(ReadStyle::Blocking);
                }
                Liveness::Working => session.process.read_style = Some(ReadStyle::Polling),
                _ => {}
            }
            Ok(Some(report(session, liveness)))
        };
        self.session.until(timeout, check).await
    }
}

/// A key that a frozen program has not finished with, or has only queued, is as good as unread.
fn holds_input(now: &Readiness) -> bool {
    !now.input.is_empty
        || now.process.io().has_unread_input()
        || now.is_frozen() && now.timer.is_silent_for(millis(PAUSE))
}

fn liveness(now: &Readiness, eager: bool) -> Option<Liveness> {
    if let Some(code) = now.process.exit_code() {
        return Some(Liveness::Exited(code));
    }
    let activity = now.process.activity().filter(|_| !holds_input(now))?;
    let wait = match (activity, now.process.read_style) {
        (Activity::Reading(_), _) => {
            let policy = Policy::explorer(eager, now.input.ended_with_escape);
            return now.wants_input(&policy).map(|_| Liveness::Reading);
        }
        // It is still starting, unless it has set up its terminal or stopped at a prompt.
        (_, None) => {
            let is_blank = now.terminal.view().screen.rows.iter().all(|row| row.is_blank());
            let is_up = (now.terminal.is_full_screen() || !is_blank)
                && (now.process.is_raw() || activity != Activity::Busy)
                && (now.timer.is_silent_for(millis(PAUSE))
                    || now.timer.has_passed_since_input(millis(SECOND)));
            return is_up.then_some(Liveness::Working);
        }
        // One that stays away from its input for this long may have turned to polling for it.
        (_, Some(ReadStyle::Blocking)) => SECOND,
        _ if !eager => PAUSE,
        // Time to get from the key to its next pause, or to its end.
        (Activity::Asleep | Activity::Stopped, _) => 2 * MARGIN,
        (Activity::Unknown, _) if now.timer.is_silent_for(millis(FRAME)) => 0,
        (Activity::Unknown | Activity::Busy, _) => 2 * FRAME,
    };
    now.timer.has_passed_since_input(millis(wait)).then_some(Liveness::Working)
}

fn report(
    Session { process, terminal, recorder, .. }: &Session,
    liveness: Liveness,
) -> HealthReport {
    let (view, modes, line) = (terminal.view(), terminal.modes(), process.io().discipline());
    let changes = [
        (process.is_raw(), "raw mode is on"),
        (line.is_some_and(|line| !line.echo), "echo is off"),
        (view.screen.page() == Page::Alternate, "the alternate screen is on"),
        (!view.screen.cursor_visible, "the cursor is hidden"),
        (modes.mouse_tracking.is_some(), "mouse reporting is on"),
        (modes.kitty_flags != 0, "the kitty keyboard protocol is on"),
    ];
    HealthReport {
        liveness,
        is_killed: process.exit().is_some_and(|status| status.signal.is_some()),
        size: view.screen.size,
        text: view.text(false),
        highlights: render::highlights(&view.screen),
        takes_mouse: modes.mouse_tracking.is_some(),
        line_mode: line.is_some_and(|line| !line.is_raw()),
        flow_control: line.is_some_and(|line| line.flow_control),
        changes: changes.iter().filter(|(on, _)| *on).map(|&(_, what)| what.into()).collect(),
        recording: recorder.path().into(),
        clock: recorder.clock(),
    }
}
