//! When to ask the kernel what the foreground job is doing.
//!
//! No event tells of it, so the session polls: only while a condition wants to know, once output
//! has paused, and less often the longer nothing happens.

use tokio::time::Instant;

use crate::prelude::*;
use crate::sys::Activity;

const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct ActivityProbe {
    wanted: bool,
    /// Holds only for the turn in which it was seen, and only until more input is sent.
    seen: Option<Activity>,
    last: Option<Instant>,
}

impl ActivityProbe {
    /// The latest result, if it still holds. Asking schedules a probe.
    pub fn request(&mut self) -> Option<Activity> {
        self.wanted = true;
        self.seen
    }

    pub fn record(&mut self, activity: Activity, time: Instant) {
        (self.seen, self.last) = (Some(activity), Some(time));
    }

    pub fn forget(&mut self) {
        (self.wanted, self.seen) = (false, None);
    }

    /// When the next is due, if the last input or output was at `traffic`.
    pub fn next(&self, traffic: Instant) -> Option<Instant> {
        self.wanted.then(|| match self.last {
            Some(last) if last >= traffic => {
                last + ((last - traffic) / 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
            }
            Some(last) => (traffic + SHORTEST_PAUSE).min(last + LONGEST_PAUSE),
            None => traffic + SHORTEST_PAUSE,
        })
    }

    /// An `urgent` one needs only a pause in the traffic.
    pub fn is_due(&self, now: Instant, traffic: Instant, urgent: bool) -> bool {
        let paused = now >= traffic + SHORTEST_PAUSE;
        self.next(traffic).is_some_and(|due| now >= due || (urgent && paused))
    }
}

#[test]
fn probes_come_only_on_request_and_back_off() {
    let (mut probe, start) = (ActivityProbe::default(), Instant::now());
    assert_eq!((probe.next(start), probe.request()), (None, None));
    for (last, next) in [(0, 1), (40, 60), (9000, 9100)] {
        probe.record(Activity::Busy, start + Duration::from_millis(last));
        assert_eq!(probe.next(start), Some(start + Duration::from_millis(next)));
    }
}
