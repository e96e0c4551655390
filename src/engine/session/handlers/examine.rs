//! Waits until a program has dealt with its input, however it reads, or has left it unread.

use std::time::Duration;

use serde_json::json;

use super::Call;
use crate::engine::session::Session;
use crate::engine::session::readiness::EVENT_LOOP_SILENCE;
use crate::media::render;
use crate::protocol::{Examine, Liveness, Observation, Reply, TimeoutClass};
use crate::sys::Activity;
use crate::term::Page;

/// A program that does not come back to its input for this long may have turned to polling for it.
const WORK: Duration = Duration::from_secs(1);
/// Time for several frames of a program that polls, or never falls silent.
const FRAMES: Duration = Duration::from_millis(300);
/// For an eager look at one that polls: time to get from the key to its next pause, or to its end.
const EAGER_PAUSE: Duration = Duration::from_millis(20);
const EAGER_WORK: Duration = Duration::from_millis(100);

/// How the program has been seen to get its input.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Habit {
    #[default]
    Unseen,
    Blocks,
    Polls,
}

impl Call {
    pub(super) async fn examine(&self, request: Examine) -> Reply {
        let timeout = self.timeout(TimeoutClass::Text, request.timeout);
        let recording = self.session.recording.clone();
        let check = move |session: &mut Session, expired: bool| {
            let liveness = match session.liveness(request.eager) {
                Some(liveness) => liveness,
                None if !expired => return Ok(None),
                None if session.holds_input() => Liveness::Stuck(timeout.as_millis() as u64),
                None => Liveness::Working,
            };
            match liveness {
                Liveness::Reading => session.habit = Habit::Blocks,
                Liveness::Working => session.habit = Habit::Polls,
                _ => {}
            }
            Ok(Some(session.observation(liveness, recording.clone())))
        };
        Ok(json!(self.session.until(timeout, check).await?).into())
    }
}

impl Session {
    fn holds_input(&self) -> bool {
        !self.outbox.is_empty() || self.pty.has_unread_input()
    }

    fn liveness(&mut self, eager: bool) -> Option<Liveness> {
        if let Some(status) = self.exit {
            return Some(Liveness::Exited(status.code));
        }
        let activity = self.activity()?;
        if self.holds_input() {
            return None;
        }
        let after_escape = self.outbox.ended_with_escape();
        let wait = match (activity, self.habit) {
            (Activity::Reading(_), _) => {
                let is_done = (eager && !after_escape && self.update.is_none())
                    || self.idle_reader(EVENT_LOOP_SILENCE).is_some()
                    || self.has_passed(
                        self.last_input + if after_escape { WORK + FRAMES } else { FRAMES },
                    );
                return is_done.then_some(Liveness::Reading);
            }
            // It is still starting, unless it has set up its terminal or stopped at a prompt.
            (_, Habit::Unseen) => {
                let is_up = self.has_printed() && (self.is_raw() || activity != Activity::Busy);
                let is_up = is_up
                    && (self.is_silent_for(FRAMES) || self.has_passed(self.last_input + WORK));
                return is_up.then_some(Liveness::Working);
            }
            (_, Habit::Blocks) => WORK,
            _ if !eager => FRAMES,
            (Activity::Asleep, _) => EAGER_PAUSE,
            (Activity::Unknown, _) if self.is_silent_for(EVENT_LOOP_SILENCE) => Duration::ZERO,
            (Activity::Unknown | Activity::Busy, _) => EAGER_WORK,
        };
        self.has_passed(self.last_input + wait).then_some(Liveness::Working)
    }

    fn has_printed(&self) -> bool {
        let view = self.terminal.view();
        view.screen.page() == Page::Alternate || view.screen.rows.iter().any(|row| !row.is_blank())
    }

    fn observation(&self, liveness: Liveness, recording: std::path::PathBuf) -> Observation {
        let (view, modes, line) =
            (self.terminal.view(), self.terminal.modes(), self.pty.discipline());
        let changes = [
            (self.is_raw(), "raw mode is on"),
            (line.is_some_and(|line| !line.echo), "echo is off"),
            (view.screen.page() == Page::Alternate, "the alternate screen shows"),
            (!view.screen.cursor_visible, "the cursor is hidden"),
            (modes.mouse_tracking.is_some(), "mouse reporting is on"),
            (modes.kitty_flags != 0, "the kitty keyboard protocol is on"),
        ];
        Observation {
            liveness,
            size: view.screen.size,
            text: view.text(false),
            highlights: render::highlights(&view.screen),
            takes_mouse: modes.mouse_tracking.is_some(),
            line_mode: line.is_some_and(|line| !line.is_raw()),
            flow_control: line.is_some_and(|line| line.flow_control),
            changes: changes
                .into_iter()
                .filter(|(on, _)| *on)
                .map(|(_, what)| what.into())
                .collect(),
            recording,
            clock: self.recorder.clock(),
        }
    }
}
