//! When a session last had input and output, and when it must wake next.

use std::time::Duration;

use tokio::time::Instant;

pub struct Timer {
    last_output: Instant,
    last_input: Instant,
    /// The earliest time at which a condition asked, in this turn, to be checked again.
    alarm: Option<Instant>,
}

impl Timer {
    pub fn new(now: Instant) -> Self {
        Self { last_output: now, last_input: now, alarm: None }
    }

    pub fn note_output(&mut self) {
        self.last_output = Instant::now();
    }

    pub fn note_input(&mut self) {
        self.last_input = Instant::now();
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

    /// Whether `time` has come. If not, the session wakes then.
    pub fn has_passed(&mut self, time: Instant) -> bool {
        let passed = Instant::now() >= time;
        if !passed {
            self.alarm = Some(self.alarm.map_or(time, |alarm| alarm.min(time)));
        }
        passed
    }

    pub fn has_passed_since_input(&mut self, duration: Duration) -> bool {
        self.has_passed(self.last_input + duration)
    }

    pub fn is_silent_for(&mut self, duration: Duration) -> bool {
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
