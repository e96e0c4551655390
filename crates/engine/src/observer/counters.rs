//! Tells work from rest where the kernel shows only run states, CPU time and context switches.

use std::collections::HashMap;
use std::time::Duration;

use shell_use_sys::{ProcessSample, ThreadState};
use tokio::time::Instant;

use super::elapsed;
use super::job::SampleContext;
use crate::classifier::timing::{LONG_PAUSE, MARGIN};
use crate::classifier::{Activity, CounterEvidence, JobEvidence};

/// Whether a process that may be the terminal's reader shows no more than its counters.
pub fn apply_to(job: &[ProcessSample]) -> bool {
    let foreground = || job.iter().filter(|process| process.in_foreground);
    foreground().any(|it| it.is_opaque) && !foreground().any(ProcessSample::reads_terminal)
}

/// The sums over a process's threads.
#[derive(Clone, Copy, Default, PartialEq)]
struct Counters {
    runs: u64,
    busy_time: Duration,
    is_running: bool,
}

impl Counters {
    fn of(process: &ProcessSample) -> Self {
        Self {
            runs: process.threads.iter().filter_map(|thread| thread.runs).sum(),
            busy_time: process.threads.iter().map(|thread| thread.busy_time).sum(),
            is_running: process.has_thread(ThreadState::Running),
        }
    }
}

#[derive(Default)]
pub struct CounterObserver {
    /// By pid, just before the input. It is empty for a program that has had none.
    baseline: HashMap<u32, Counters>,
    latest: HashMap<u32, Counters>,
    sampled: Option<Instant>,
    /// The last sample that differed from the one before it.
    moved: Option<Instant>,
    /// The last that showed more than a tick.
    worked: Option<Instant>,
}

impl CounterObserver {
    pub fn begin_input(&mut self, job: &[ProcessSample], now: Instant) {
        let baseline: HashMap<_, _> = job.iter().map(|it| (it.pid, Counters::of(it))).collect();
        *self = Self { latest: baseline.clone(), baseline, sampled: Some(now), ..Self::default() };
    }

    /// Replaces what `found` says of work, which counts on seeing each wait.
    pub fn evidence(
        &mut self,
        job: &[ProcessSample],
        found: JobEvidence,
        SampleContext { now, input, still_since, .. }: SampleContext,
    ) -> JobEvidence {
        let current: HashMap<_, _> = job.iter().map(|it| (it.pid, Counters::of(it))).collect();
        let ran_before = |pid: &u32| self.baseline.get(pid).is_some_and(|it| it.is_running);
        let gain = |(pid, it): (&u32, &Counters)| {
            it.busy_time.saturating_sub(self.latest.get(pid).copied().unwrap_or_default().busy_time)
        };
        let busy_time: Duration = current.iter().filter(|it| !ran_before(it.0)).map(gain).sum();
        let interval = now - self.sampled.unwrap_or(input);
        let has_same_processes = current.len() == self.latest.len()
            && current.keys().all(|pid| self.latest.contains_key(pid));
        if !has_same_processes
            || elapsed(now - interval, now) >= MARGIN && 2 * busy_time >= interval
        {
            self.worked = Some(now);
        }
        if current != self.latest {
            self.moved = Some(now);
        }
        let is_running = current.iter().any(|(pid, it)| it.is_running && !ran_before(pid));
        let is_new = |it: &&ProcessSample| !self.baseline.contains_key(&it.pid);
        let child = job.iter().rfind(is_new).filter(|_| !self.baseline.is_empty());
        let evidence = JobEvidence {
            activity: match found.activity {
                // After that long, the screen may show that the work is in the background.
                Activity::Busy if is_running && elapsed(still_since, now) < LONG_PAUSE => {
                    Activity::Busy
                }
                Activity::Stopped => return found,
                _ => Activity::Unknown,
            },
            child: child.map(|it| it.name.clone()),
            rested: self.worked.map(|time| elapsed(time, now)),
            counters: Some(CounterEvidence {
                is_running,
                // gVisor counts nothing, so there they seem to stand still all the time.
                still: match current.values().all(|it| *it != Counters::default()) {
                    true => elapsed(self.moved.unwrap_or(input), now),
                    false => 0,
                },
            }),
            ..JobEvidence::default()
        };
        (self.latest, self.sampled) = (current, Some(now));
        evidence
    }
}
