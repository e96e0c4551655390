//! When to ask the kernel what the foreground job is doing.
//!
//! No event tells of it, so the session polls: only while a condition wants to know, once output
//! has paused, and less often the longer nothing happens.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::Instant;

use crate::classifier::{Activity, JobEvidence};

const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// A job that computes between its frames is described by what it does otherwise.
const BUSY_SPELL: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct ProbeResult {
    pub job: JobEvidence,
    pub is_relay: bool,
}

#[derive(Default)]
pub struct ActivityProbe {
    /// Something in this step depends on a sample. As with the timer's alarm, each step starts anew.
    wanted: Cell<bool>,
    /// Holds only for the turn in which it was seen, and only until more input is sent.
    seen: Option<ProbeResult>,
    /// What best describes the last moments, and when it was seen.
    recent: Option<(ProbeResult, Instant)>,
    stopped_since: Option<Instant>,
    last: Option<Instant>,
    /// How long the last took. A job of many threads is probed less often.
    cost: Duration,
}

impl ActivityProbe {
    /// The latest result, if it still holds. Asking schedules a probe.
    pub fn request(&self) -> Option<&ProbeResult> {
        self.wanted.set(true);
        self.seen.as_ref()
    }

    /// Whether this step has a sample. Asking schedules none.
    pub fn is_fresh(&self) -> bool {
        self.seen.is_some()
    }

    pub fn latest(&self) -> ProbeResult {
        self.seen.clone().unwrap_or_default()
    }

    pub fn recent(&self) -> ProbeResult {
        self.recent.as_ref().map(|(result, _)| result.clone()).unwrap_or_default()
    }

    pub fn stopped_since(&self) -> Option<Instant> {
        self.stopped_since
    }

    /// The probe took from `started` until `ended`.
    pub fn record(&mut self, result: ProbeResult, started: Instant, ended: Instant) {
        let is_busy = |result: &ProbeResult| result.job.activity == Activity::Busy;
        let is_better = |(old, time): &(_, Instant)| !is_busy(old) && ended < *time + BUSY_SPELL;
        if !(is_busy(&result) && self.recent.as_ref().is_some_and(is_better)) {
            self.recent = Some((result.clone(), ended));
        }
        let is_stopped = result.job.activity == Activity::Stopped;
        self.stopped_since = is_stopped.then(|| self.stopped_since.unwrap_or(ended));
        (self.seen, self.last, self.cost) = (Some(result), Some(started), ended - started);
    }

    pub fn forget(&mut self) {
        self.wanted.set(false);
        self.seen = None;
    }

    /// When the next is due, if the last input or output was at `traffic`. Unless a caller
    /// `is_waiting`, the pauses grow without end.
    pub fn next(&self, traffic: Instant, is_waiting: bool) -> Option<Instant> {
        let longest = if is_waiting { LONGEST_PAUSE } else { Duration::MAX };
        let due = match self.last {
            Some(last) if last >= traffic => {
                last + ((last - traffic) / 2).clamp(SHORTEST_PAUSE, longest)
            }
            Some(last) => (traffic + SHORTEST_PAUSE).min(last + LONGEST_PAUSE),
            None => traffic + SHORTEST_PAUSE,
        };
        let rested = self.last.map(|last| last + (3 * self.cost).min(LONGEST_PAUSE));
        self.wanted.get().then(|| rested.map_or(due, |rested| rested.max(due)))
    }

    /// For a request or a deadline, a pause in the traffic is enough.
    pub fn is_due_urgently(&self, now: Instant, traffic: Instant) -> bool {
        self.wanted.get() && now >= traffic + SHORTEST_PAUSE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probes_come_only_on_request_and_back_off() {
        let (mut probe, start) = (ActivityProbe::default(), Instant::now());
        assert_eq!(probe.next(start, true), None);
        assert!(probe.request().is_none());
        for (last, next) in [(0, 1), (40, 60), (9000, 9100)] {
            let last = start + Duration::from_millis(last);
            probe.record(ProbeResult::default(), last, last);
            assert_eq!(probe.next(start, true), Some(start + Duration::from_millis(next)));
        }
    }
}
