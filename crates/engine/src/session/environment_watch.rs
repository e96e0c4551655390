//! When to read a job's environments, to which a wrapper such as `dotenv run` may have added secrets.

use std::time::Duration;

use tokio::time::Instant;

use super::timer::Timer;

/// Between two looks. It doubles, since programs mostly start early and each look costs.
const FIRST_DELAY: Duration = Duration::from_millis(10);
const LONGEST_DELAY: Duration = Duration::from_secs(5);

pub struct EnvironmentWatch {
    looked: Instant,
    /// How many bytes the session had printed by then.
    printed: u64,
    delay: Duration,
}

impl EnvironmentWatch {
    pub fn new(now: Instant) -> Self {
        Self { looked: now, printed: 0, delay: FIRST_DELAY }
    }

    /// Whether to look now. A job that has printed nothing since has given nothing away.
    pub fn take_turn(&mut self, timer: &Timer, printed: u64, is_urgent: bool) -> bool {
        let is_due =
            printed > self.printed && (is_urgent || timer.has_passed(self.looked + self.delay));
        if is_due {
            *self = Self { looked: timer.now(), printed, delay: LONGEST_DELAY.min(2 * self.delay) };
        }
        is_due
    }
}
