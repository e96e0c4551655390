//! When to ask the kernel what the foreground job is doing.
//!
//! No event tells of it, so the session looks: only while a condition wants to know, once output
//! has paused, and less often the longer nothing happens.

use std::time::Duration;

use tokio::time::Instant;

use super::Session;
use super::intake::Intake;
use crate::engine::shell::Foreground;
use crate::sys::{self, Activity, LineDiscipline, Scope};

const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Probe {
    wanted: bool,
    /// Holds only for the turn in which it was seen, and only until more input is sent.
    seen: Option<Activity>,
    last: Option<Instant>,
}

impl Probe {
    pub fn forget(&mut self) {
        (self.wanted, self.seen) = (false, None);
    }
}

impl Session {
    /// What the foreground job is doing, if the session has just looked. Asking makes it look.
    pub(super) fn activity(&mut self) -> Option<Activity> {
        self.probe.wanted = true;
        self.probe.seen
    }

    pub(super) fn next_probe(&self) -> Option<Instant> {
        let traffic = self.last_traffic();
        let after_traffic = traffic + SHORTEST_PAUSE;
        let next = match self.probe.last {
            Some(last) if last >= traffic => {
                last + ((last - traffic) / 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
            }
            Some(last) => after_traffic.min(last + LONGEST_PAUSE),
            None => after_traffic,
        };
        (self.probe.wanted && self.exit.is_none()).then_some(next)
    }

    /// Returns whether it looked.
    pub(super) fn probe_if_due(&mut self, look_now: bool) -> bool {
        let (Some(due), now) = (self.next_probe(), Instant::now()) else { return false };
        let paused = now >= self.last_traffic() + SHORTEST_PAUSE;
        if now < due && !(look_now && paused) {
            return false;
        }
        // A shell's helpers share its process group, and may work on while its editor reads.
        let editing = !self.tracker.phase().runs_a_program();
        let editor = editing.then(|| self.pty.activity(Scope::Leader));
        let editor = editor.filter(|activity| matches!(activity, Activity::Reading(_)));
        let activity = self.beyond_relays(editor.unwrap_or_else(|| self.pty.activity(Scope::Job)));
        // What it printed before it blocked may change the meaning: a prompt, or a query.
        let printed = self.read_output() != Intake::Nothing;
        self.probe.seen = Some(if printed { Activity::Busy } else { activity });
        self.probe.last = Some(now);
        true
    }

    pub(super) fn beyond_relays(&self, activity: Activity) -> Activity {
        match activity {
            Activity::Reading(reader) if self.relays(reader.pid) => Activity::Unknown,
            activity => activity,
        }
    }

    pub(super) fn is_raw(&self) -> bool {
        self.pty.discipline().is_some_and(LineDiscipline::is_raw)
    }

    /// Windows does not tell, and its console takes keys one at a time in either mode.
    pub(super) fn may_be_raw(&self) -> bool {
        self.pty.discipline().is_none_or(LineDiscipline::is_raw)
    }

    /// Whether a process only passes the terminal on, as ssh does. It always reads, which says
    /// nothing of the program at the far end.
    pub(super) fn relays(&self, pid: u32) -> bool {
        self.is_raw() && matches!(Foreground::of(&sys::command_line(pid)), Foreground::Relay(_))
    }
}
