//! Tells when a program is stuck whose keys a side thread goes on reading, as Textual's does.
//!
//! A wait for a lock counts only in a main thread that otherwise rests in an event loop. One that
//! takes its keys from a queue looks the same whether it is stuck or not.

use std::time::Duration;

use shell_use_sys::{ProcessSample, ThreadState, WakeSources};
use tokio::time::Instant;

use super::job::{is_input_thread, watches_events};
use super::to_millis;
use crate::classifier::timing::{PAUSE, SECOND};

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
    /// Where it waited at the last sample, if that was at one of these.
    resting_place: Option<RestingPlace>,
    /// Where inputs have found it at rest. Once that has been a lock, it stays so.
    home: Option<RestingPlace>,
}

#[derive(Clone, Copy, PartialEq)]
enum RestingPlace {
    EventLoop,
    Lock,
}

/// Whether only another thread, a child or a signal will end the wait soon.
fn is_cut_off(wait: &WakeSources) -> bool {
    !wait.terminal && !wait.other && wait.timer.is_none_or(|it| to_millis(it.duration()) > SECOND)
}

impl MainThreadObserver {
    /// Whether it has been computing, in a long sleep or waiting for a lock since the last sample.
    pub fn is_away(&self) -> bool {
        self.took_input_as_event && self.is_occupied
    }

    /// Takes the sample from just before an input.
    pub fn note_input(&mut self, job: &[ProcessSample], now: Instant) {
        let was_away = self.is_away();
        self.note_sample(job, now);
        self.took_input_as_event = self.rests_on_events || was_away && self.is_occupied;
        if !self.is_occupied && self.home != Some(RestingPlace::Lock) {
            self.home = self.resting_place.or(self.home);
        }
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
        self.resting_place = wait.and_then(|wait| match () {
            () if watches_events(wait) && wait.request_age.is_none() => {
                Some(RestingPlace::EventLoop)
            }
            () => is_cut_off(wait).then_some(RestingPlace::Lock),
        });
        // A wait for a child, such as an editor, cannot be told from one for a lock.
        let is_locked_out = self.home == Some(RestingPlace::EventLoop)
            && self.resting_place == Some(RestingPlace::Lock)
            && !job.iter().any(|it| it.parent == main.id);
        self.is_occupied =
            computes || is_locked_out || sleep.is_some_and(|it| to_millis(it.duration()) > PAUSE);
        if let Some(wait) = wait {
            self.rests_on_events = !wait.is_sleep;
        }
    }
}
