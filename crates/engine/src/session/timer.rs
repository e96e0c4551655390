//! The time of the step, when a session last had input and output, and when it must wake next.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::Instant;

pub struct Timer {
    now: Instant,
    last_output: Instant,
    last_input: Instant,
    /// The earliest time that anything in this step depends on. Like a task's waker, it is no state
    /// of the session: each step starts without one.
    alarm: Cell<Option<Instant>>,
}

impl Timer {
    pub fn new(now: Instant) -> Self {
        Self { now, last_output: now, last_input: now, alarm: Cell::new(None) }
    }

    pub fn now(&self) -> Instant {
        self.now
    }

    pub fn set_time(&mut self, now: Instant) {
        self.now = now;
    }

    pub fn note_output(&mut self) {
        self.last_output = self.now;
    }

    pub fn note_input(&mut self) {
        self.last_input = self.now;
    }

    pub fn last_output(&self) -> Instant {
        self.last_output
    }

    pub fn last_input(&self) -> Instant {
        self.last_input
    }

    pub fn last_traffic(&self) -> Instant {
        self.last_output.max(self.last_input)
    }

    pub fn wake_after(&self, delay: Duration) {
        self.has_passed(self.now + delay);
    }

    /// Whether `time` has come. If not, there is another step then.
    pub fn has_passed(&self, time: Instant) -> bool {
        if time > self.now {
            self.alarm.set(Some(self.alarm.get().map_or(time, |alarm| alarm.min(time))));
        }
        time <= self.now
    }

    pub fn has_passed_since_input(&self, duration: Duration) -> bool {
        self.has_passed(self.last_input + duration)
    }

    pub fn is_silent_for(&self, duration: Duration) -> bool {
        self.has_passed(self.last_traffic() + duration)
    }

    pub fn take_alarm(&mut self) -> Option<Instant> {
        self.alarm.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn asking_about_the_future_sets_the_earliest_alarm() {
        let (now, hour) = (Instant::now(), Duration::from_secs(3600));
        let mut timer = Timer::new(now);
        assert!(timer.has_passed(now) && timer.take_alarm().is_none());
        assert!(!timer.is_silent_for(hour) && !timer.has_passed_since_input(2 * hour));
        assert_eq!((timer.take_alarm(), timer.take_alarm()), (Some(now + hour), None));
    }
}
