//! Tells when a program is stuck whose keys a side thread goes on reading, as Textual's does.
//!
//! A main thread that waits for a lock is never taken to be stuck: one that waits for its queue of
//! keys looks the same.

use std::time::Duration;

use shell_use_sys::{ProcessSample, ThreadState};
use tokio::time::Instant;

use super::job::is_input_thread;
use super::to_millis;
use crate::classifier::timing::PAUSE;

#[derive(Default)]
pub struct MainThreadObserver {
    /// The process, and its thread that was last seen to read keys.
    reader: Option<(u32, u32)>,
    /// The main thread's CPU time at the last sample.
    busy_time: Option<(Duration, Instant)>,
    /// When last seen at rest, it waited for an event. One that polls only sleeps or runs.
    rests_on_events: bool,
    /// The same as of the input.
    took_input_as_event: bool,
    is_occupied: bool,
}

impl MainThreadObserver {
    /// Whether it has been computing, or in a long sleep, since the last sample.
    pub fn is_away(&self) -> bool {
        self.took_input_as_event && self.is_occupied
    }

    /// Takes the sample from just before an input.
    pub fn note_input(&mut self, job: &[ProcessSample], now: Instant) {
        let was_away = self.is_away();
        self.note_sample(job, now);
        self.took_input_as_event = self.rests_on_events || was_away && self.is_occupied;
    }

    pub fn note_sample(&mut self, job: &[ProcessSample], now: Instant) {
        let reader_of = |process: &ProcessSample| {
            Some((process.pid, process.threads.iter().find(|it| is_input_thread(process, it))?.id))
        };
        // In Python it also waits for its turn to run, so it is not always seen reading.
        self.reader = job.iter().filter(|it| it.in_foreground).find_map(reader_of).or(self.reader);
        let main = self.reader.and_then(|(pid, reader)| {
            let threads = &job.iter().find(|it| it.pid == pid)?.threads;
            threads.iter().find(|it| it.id == pid && threads.iter().any(|it| it.id == reader))
        });
        let Some(main) = main else { return *self = Self::default() };
        let before = self.busy_time.replace((main.busy_time, now));
        let computes = main.state == ThreadState::Running
            || before
                .is_some_and(|(busy, time)| 2 * main.busy_time.saturating_sub(busy) > now - time);
        let wait = main.wake_sources();
        let sleep = wait.filter(|it| it.is_sleep).and_then(|it| it.timer);
        self.is_occupied = computes || sleep.is_some_and(|it| to_millis(it.duration()) > PAUSE);
        if let Some(wait) = wait {
            self.rests_on_events = !wait.is_sleep;
        }
    }
}
