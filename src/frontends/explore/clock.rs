//! The time that a run has spent exploring. It stands still for a job that confirms or shrinks.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub struct ExploringClock {
    jobs: u32,
    state: Mutex<ClockState>,
}

struct ClockState {
    /// Up to `since`.
    elapsed: Duration,
    since: Instant,
    running_jobs: u32,
}

impl ExploringClock {
    pub fn start(jobs: u32) -> Self {
        let state =
            ClockState { elapsed: Duration::ZERO, since: Instant::now(), running_jobs: jobs };
        Self { jobs, state: state.into() }
    }

    /// The mean of the jobs.
    pub fn elapsed(&self) -> Duration {
        self.advance(0)
    }

    pub fn paused<T>(&self, work: impl FnOnce() -> T) -> T {
        self.advance(-1);
        let result = work();
        self.advance(1);
        result
    }

    fn advance(&self, more_jobs: i32) -> Duration {
        let (state, now) = (&mut *self.state.lock(), Instant::now());
        state.elapsed += (now - state.since) * state.running_jobs / self.jobs;
        state.since = now;
        state.running_jobs = state.running_jobs.saturating_add_signed(more_jobs);
        state.elapsed
    }
}
