//! Tells the work that an input has started from what the job does anyway.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use shell_use_sys::{ProcessSample, ThreadSample, ThreadState, ThreadTimer, WakeSources};
use tokio::time::Instant;

use super::main_thread::MainThreadObserver;
use super::{elapsed, to_millis};
use crate::classifier::timing::{LONG_PAUSE, MARGIN, Millis, SECOND, SPINNER_STEP};
use crate::classifier::{Activity, JobEvidence, OutsideSource, TerminalReader};

/// What is remembered of a thread from one sample to the next.
#[derive(Clone, Copy)]
struct ThreadRecord {
    runs: Option<u64>,
    is_running: bool,
    busy_time: Duration,
    /// When its timer fires, at the latest.
    deadline: Option<Instant>,
    /// When it set that timer, at the earliest.
    set_after: Instant,
    /// When it began this wait, at the latest.
    waiting_since: Instant,
}

/// The timers that a process has when it is idle.
#[derive(Default)]
struct IdleTimers {
    longest: Millis,
    threads: HashSet<u32>,
}

/// The job as it was just before the input.
#[derive(Default)]
struct Baseline {
    /// Each process, and whether it was running.
    processes: HashMap<u32, bool>,
    threads: HashMap<u32, ThreadRecord>,
    /// The processes whose main thread was in an event loop, apart from the terminal.
    event_loops: HashSet<u32>,
}

#[derive(Default)]
pub struct JobObserver {
    threads: HashMap<u32, ThreadRecord>,
    sampled: Option<Instant>,
    baseline: Baseline,
    idle_timers: HashMap<u32, IdleTimers>,
    /// The length and deadline of the long timer that a process set as it started. Each key resets
    /// vim's of 4 s, and node's for its garbage runs on.
    startup_timers: HashMap<u32, (Millis, Instant)>,
    last_work: Option<Instant>,
    /// The process that has the terminal, at the last sample.
    own: Option<u32>,
    /// A sample has shown a thread that waits for the terminal.
    has_had_reader: bool,
    /// At the last sample nothing could wake it soon: no key, connection, file, new child or short timer.
    is_cut_off: bool,
    main_thread: MainThreadObserver,
}

/// What the screen and the input say of the time of a sample.
#[derive(Clone, Copy)]
pub struct SampleContext {
    pub now: Instant,
    /// When the input began.
    pub input: Instant,
    /// The last input or drawing.
    pub still_since: Instant,
    /// Only a clock or a blinking cursor has been drawn since.
    pub is_idling: bool,
    pub after_escape: bool,
}

fn is_running(process: &ProcessSample) -> bool {
    process.has_thread(ThreadState::Running)
}

/// The thread that watches the terminal, with its process. One that does nothing else comes first.
fn find_reader(job: &[ProcessSample]) -> Option<(&ProcessSample, &WakeSources)> {
    let foreground = job.iter().filter(|process| process.in_foreground);
    let waits = foreground.flat_map(|process| process.wake_sources().map(move |it| (process, it)));
    waits.filter(|(_, it)| it.terminal).min_by_key(|(_, it)| (it.edge_triggered, it.other))
}

/// The processes below `pid`.
fn descendants(job: &[ProcessSample], pid: u32) -> HashSet<u32> {
    let mut found = HashSet::new();
    for process in job {
        if process.parent == pid || found.contains(&process.parent) {
            found.insert(process.pid);
        }
    }
    found
}

/// Whether it waits to be asked for something, as a language server does.
fn serves(process: &ProcessSample) -> bool {
    process.wake_sources().any(|it| it.stdin || it.socket && it.request_age.is_none())
}

/// A thread that only passes keys on to the rest of its program times out just to see if it should end.
pub(super) fn is_input_thread(process: &ProcessSample, thread: &ThreadSample) -> bool {
    let reads = thread.wake_sources().is_some_and(|it| it.terminal && !it.edge_triggered);
    reads && thread.id != process.pid && !thread.wake_sources().is_some_and(|it| it.socket)
}

/// Each timer that the job's processes have set.
fn timers(job: &[ProcessSample]) -> impl Iterator<Item = (&ProcessSample, &ThreadSample, Millis)> {
    job.iter().flat_map(|process| {
        let timer =
            move |thread: &ThreadSample| Some(to_millis(thread.wake_sources()?.timer?.duration()));
        process.threads.iter().filter_map(move |thread| Some((process, thread, timer(thread)?)))
    })
}

/// What the job is doing, from one sample alone.
pub fn activity(job: &[ProcessSample]) -> Activity {
    let foreground = || job.iter().filter(|process| process.in_foreground);
    let Some((process, wait)) = find_reader(job) else {
        return match () {
            () if foreground().next().is_none() || job.iter().any(is_running) => Activity::Busy,
            () if foreground().any(|it| it.has_thread(ThreadState::Stopped)) => Activity::Stopped,
            () if stopped_child(job).is_some() => Activity::Stopped,
            () if foreground().any(|it| it.has_thread(ThreadState::Hidden)) => Activity::Unknown,
            () => Activity::Asleep,
        };
    };
    let is_passing_on = job.iter().any(|it| it.relays_to.is_some() && is_running(it));
    match is_running(process) || is_passing_on {
        true => Activity::Busy,
        false => Activity::Reading(describe(process, wait)),
    }
}

/// One in another group, as below `timeout`. A job that has a timer may be about to resume it.
fn stopped_child(job: &[ProcessSample]) -> Option<&ProcessSample> {
    let is_stopped = |it: &&ProcessSample| !it.in_foreground && it.has_thread(ThreadState::Stopped);
    job.iter().find(is_stopped).filter(|_| timers(job).next().is_none())
}

/// Whether the screen has any bearing on the verdict.
pub fn may_be_done(job: &[ProcessSample]) -> bool {
    find_reader(job).is_some() || !job.iter().any(is_running)
}

pub(super) fn watches_events(wait: &WakeSources) -> bool {
    wait.files || wait.socket && !wait.terminal
}

fn is_in_event_loop(process: &ProcessSample) -> bool {
    let main = process.threads.iter().find(|thread| thread.id == process.pid);
    main.and_then(ThreadSample::wake_sources).is_some_and(watches_events)
}

fn describe(process: &ProcessSample, wait: &WakeSources) -> TerminalReader {
    let can_wake = |it: &&WakeSources| it.terminal || it.other || it.timer.is_some();
    TerminalReader {
        pid: process.pid,
        timeout: wait.timer.map(|timer| to_millis(timer.duration())),
        alone: !wait.other
            && process.wake_sources().filter(can_wake).count() == 1
            && !process.has_thread(ThreadState::Hidden)
            && !is_running(process),
        watches_socket: wait.socket,
        watches_events: process.wake_sources().any(watches_events),
        outside: match () {
            () if process.wake_sources().any(|it| it.local_server) => OutsideSource::LocalServer,
            () if process.wake_sources().any(|it| it.files) => OutsideSource::Files,
            () => OutsideSource::None,
        },
        is_standing: false,
    }
}

impl JobObserver {
    /// Takes the sample from just before an input. Returns whether the job could draw by itself.
    pub fn begin_input(&mut self, job: &[ProcessSample], now: Instant) -> bool {
        let previous = self.record(job, now).0;
        let periodic = timers(job).filter(|&(process, thread, timer)| {
            timer <= LONG_PAUSE + MARGIN && !is_input_thread(process, thread)
        });
        self.startup_timers.retain(|&pid, _| job.iter().any(|process| process.pid == pid));
        let mut known = std::mem::take(&mut self.idle_timers);
        for (process, thread, timer) in periodic {
            // This sample may have caught a shorter timer than the process has shown before.
            let earlier = || known.remove(&process.pid).unwrap_or_default();
            self.idle_timers.entry(process.pid).or_insert_with(earlier).add(thread, timer);
        }
        // Of a thread that has run since the last look, it is not known when it set its timer.
        let mut threads = self.threads.clone();
        for (id, record) in &mut threads {
            record
                .deadline
                .take_if(|_| !previous.get(id).is_some_and(|it| it.is_same_wait(record.runs)));
        }
        let processes = job.iter().map(|process| (process.pid, is_running(process))).collect();
        let event_loops = job.iter().filter(|it| is_in_event_loop(it)).map(|it| it.pid).collect();
        (self.baseline, self.last_work) = (Baseline { processes, threads, event_loops }, None);
        self.main_thread.note_input(job, now);
        let is_fed = job.iter().flat_map(ProcessSample::wake_sources).any(|it| it.socket);
        !self.idle_timers.is_empty() || is_fed || !matches!(activity(job), Activity::Reading(_))
    }

    /// Whether the terminal has gone to a process that the input has started.
    pub fn has_new_program(&self) -> bool {
        self.own.is_none_or(|pid| !self.baseline.processes.contains_key(&pid))
    }

    /// Whether it ran before the input too and has never waited for one, as a loop that polls does.
    pub fn always_runs(&self) -> bool {
        !self.has_had_reader
            && self.own.is_some_and(|pid| self.baseline.processes.get(&pid) == Some(&true))
    }

    /// Whether it used to wait for keys, and now waits where none can reach it.
    pub fn is_frozen(&self) -> bool {
        self.has_had_reader && self.is_cut_off || self.main_thread.is_away()
    }

    /// Returns the records that it replaces, and when they were made.
    fn record(
        &mut self,
        job: &[ProcessSample],
        now: Instant,
    ) -> (HashMap<u32, ThreadRecord>, Instant) {
        let (previous, sampled) = (std::mem::take(&mut self.threads), self.sampled.replace(now));
        self.has_had_reader |= find_reader(job).is_some();
        for thread in job.iter().flat_map(|process| &process.threads) {
            let timer = thread.wake_sources().and_then(|it| it.timer);
            let total = timer.filter(|it| matches!(it, ThreadTimer::Total(_)));
            let earliest = total.and_then(|timer| now.checked_sub(timer.duration()));
            let known = previous.get(&thread.id).filter(|it| it.is_same_wait(thread.runs));
            let record = known.filter(|it| it.deadline.is_some() && timer.is_some()).copied();
            let record = record.unwrap_or(ThreadRecord {
                runs: thread.runs.filter(|_| thread.state != ThreadState::Running),
                is_running: thread.state == ThreadState::Running,
                busy_time: thread.busy_time,
                deadline: timer.and_then(|timer| now.checked_add(timer.duration())),
                set_after: sampled.max(earliest).unwrap_or(now),
                waiting_since: known.map_or(now, |it| it.waiting_since),
            });
            self.threads.insert(thread.id, record);
        }
        (previous, sampled.unwrap_or(now))
    }

    pub fn evidence(&mut self, job: &[ProcessSample], context: SampleContext) -> JobEvidence {
        let SampleContext { now, input, .. } = context;
        let (previous, sampled) = self.record(job, now);
        let (mut evidence, reader) = (JobEvidence::default(), find_reader(job).map(|it| it.0));
        evidence.activity = activity(job);
        // It is still handling the input if it waits for a lock or a thread, as on its way out.
        let has_left_its_loop = reader.is_some_and(|it| {
            self.baseline.event_loops.contains(&it.pid)
                && !it.wake_sources().any(watches_events)
                && it.threads.iter().any(|thread| is_input_thread(it, thread))
        });
        if has_left_its_loop && elapsed(input, now) < SECOND {
            evidence.activity = Activity::Busy;
        }
        self.main_thread.note_sample(job, now);
        let below = reader.map(|reader| descendants(job, reader.pid)).unwrap_or_default();
        let own = reader.or(job.first());
        self.own = own.map(|process| process.pid);
        let mut busy_time = Duration::ZERO;
        for process in job {
            let was_running = self.baseline.processes.get(&process.pid).copied();
            let is_own = own.is_some_and(|own| own.pid == process.pid);
            let is_recent = |age: Duration| age <= now - input + Duration::from_millis(MARGIN);
            evidence.awaits_reply |= (is_own || was_running.is_none())
                && process.wake_sources().any(|it| it.request_age.is_some_and(is_recent));
            let sleeps = process.wake_sources().any(|it| it.timer.is_some() && !it.terminal);
            // A pipeline's other programs, and a program's own back end, as in nvim.
            let is_part = process.in_foreground && !below.contains(&process.pid)
                || own.is_some_and(|own| own.name == process.name);
            match was_running {
                _ if is_own => busy_time += self.busy_since(&previous, process),
                None if (is_running(process) || sleeps) && !serves(process) => {
                    evidence.child = Some(process.name.clone());
                }
                Some(true) => {}
                _ if !is_running(process) => {}
                _ if is_part => evidence.activity = Activity::Busy,
                _ => evidence.helper = Some(process.name.clone()),
            }
        }
        if let Some((process, wait)) = find_reader(job).filter(|(process, _)| is_running(process)) {
            let mut running = process.threads.iter().filter(|it| it.state == ThreadState::Running);
            let is_background = running.clone().all(|thread| thread.id != process.pid);
            evidence.reader_beside_threads = is_background.then(|| describe(process, wait));
            let ran_before = |it: &ThreadSample| {
                self.baseline.threads.get(&it.id).is_some_and(|it| it.is_running)
            };
            evidence.helper = running.all(ran_before).then(|| process.name.clone());
        }
        // A tick that happens to be caught running is no work.
        let computes = elapsed(sampled, now) >= MARGIN && 2 * busy_time >= now - sampled;
        if computes || evidence.child.is_some() || evidence.awaits_reply {
            self.last_work = Some(now);
        }
        if let Some(process) = reader {
            let is_standing = self.is_standing(process, evidence.child.is_some(), context);
            if let Activity::Reading(reader) = &mut evidence.activity {
                reader.is_standing = is_standing;
            }
            if let Some(reader) = &mut evidence.reader_beside_threads {
                reader.is_standing = is_standing;
            }
        }
        if evidence.activity == Activity::Stopped {
            evidence.child = stopped_child(job).map(|child| child.name.clone());
        }
        evidence.expects_alarm = own.is_some_and(|it| it.expects_alarm);
        (evidence.timer, evidence.next_tick) = self.sort_timers(job, context);
        self.is_cut_off = evidence.activity == Activity::Asleep
            && timers(job).all(|(_, _, timer)| timer > SECOND)
            && job.iter().all(|process| {
                self.baseline.processes.contains_key(&process.pid)
                    && !process.wake_sources().any(watches_events)
            });
        evidence.rested = self.last_work.map(|time| elapsed(time, now));
        evidence
    }

    /// Whether a side thread's read began before the last drawing, or goes on beside other work.
    fn is_standing(
        &self,
        process: &ProcessSample,
        has_child: bool,
        context: SampleContext,
    ) -> bool {
        let main = process.threads.iter().find(|thread| thread.id == process.pid);
        let main = main.and_then(ThreadSample::wake_sources);
        let has_other_work = main.is_some_and(|it| it.is_sleep) || has_child;
        let is_old = |thread: &ThreadSample| {
            context.still_since > context.input
                && self.threads[&thread.id].waiting_since < context.still_since
        };
        let mut readers = process.threads.iter().filter(|it| is_input_thread(process, it));
        !main.is_some_and(|it| it.terminal) && readers.any(|it| has_other_work || is_old(it))
    }

    fn busy_since(
        &self,
        previous: &HashMap<u32, ThreadRecord>,
        process: &ProcessSample,
    ) -> Duration {
        let gain = |thread: &ThreadSample| {
            Some(thread.busy_time.saturating_sub(previous.get(&thread.id)?.busy_time))
        };
        process.threads.iter().filter_map(gain).max().unwrap_or_default()
    }

    /// The time until the first timer that the input has started, and until the first idle one.
    fn sort_timers(
        &mut self,
        job: &[ProcessSample],
        context: SampleContext,
    ) -> (Option<Millis>, Option<Millis>) {
        let (mut timers_left, mut ticks_left) = (Vec::new(), Vec::new());
        let quiet_since =
            self.last_work.map_or(context.still_since, |it| it.max(context.still_since));
        for (process, thread, timer) in timers(job) {
            let ThreadRecord { deadline: Some(deadline), set_after, .. } = self.threads[&thread.id]
            else {
                continue;
            };
            let least_left = match thread.wake_sources().and_then(|it| it.timer) {
                Some(ThreadTimer::Total(total)) => elapsed(context.now, set_after + total),
                _ => timer,
            };
            if is_input_thread(process, thread) {
                // It is also what tells the Escape key from the start of a sequence.
                ticks_left.extend(context.after_escape.then_some(least_left));
                continue;
            }
            let old = self.baseline.threads.get(&thread.id);
            // A short timer, or the one that follows Escape, may fall due with an old one by chance.
            let is_brief = timer <= if context.after_escape { SECOND } else { SPINNER_STEP };
            let is_near = |old: Instant| {
                !is_brief && elapsed(old, deadline).max(elapsed(deadline, old)) < SPINNER_STEP
            };
            let is_old = old.is_some_and(|old| {
                old.is_same_wait(thread.runs) || old.deadline.is_some_and(is_near)
            });
            // A new program's idle timers show by firing without drawing anything.
            let is_new_program = !self.baseline.processes.contains_key(&process.pid);
            let has_ticked = elapsed(quiet_since, set_after) >= SPINNER_STEP && timer <= LONG_PAUSE;
            if has_ticked && (is_new_program || context.is_idling) {
                self.idle_timers.entry(process.pid).or_default().add(thread, timer);
            }
            if is_new_program && timer > LONG_PAUSE + MARGIN {
                self.startup_timers.entry(process.pid).or_insert((timer, deadline));
            }
            let startup = self.startup_timers.get_mut(&process.pid).filter(|_| !is_new_program);
            let is_startup_timer = startup.is_some_and(|(length, due)| {
                let is_reset = length.abs_diff(timer) < SPINNER_STEP;
                *due = if is_reset { deadline } else { *due };
                is_reset || is_near(*due)
            });
            let is_old = is_old || is_startup_timer;
            // Runtimes such as Go's pass their timers from thread to thread.
            let is_sleep = thread.wake_sources().is_some_and(|it| it.is_sleep);
            let is_idle = self.idle_timers.get(&process.pid).is_some_and(|idle| {
                timer <= 2 * idle.longest + MARGIN
                    && (idle.threads.contains(&thread.id) || !is_sleep)
            });
            // The idle timer is known to be due later, so this is another.
            let known = old.and_then(|old| old.deadline);
            let is_idle = is_idle && known.is_none_or(|old| elapsed(deadline, old) < SPINNER_STEP);
            if is_idle {
                ticks_left.push(least_left);
            } else if !is_old {
                timers_left.push(elapsed(context.now, deadline));
            }
        }
        (timers_left.into_iter().min(), ticks_left.into_iter().min())
    }
}

impl ThreadRecord {
    fn is_same_wait(&self, runs: Option<u64>) -> bool {
        runs.is_some() && runs == self.runs
    }
}

impl IdleTimers {
    fn add(&mut self, thread: &ThreadSample, timer: Millis) {
        self.longest = self.longest.max(timer);
        self.threads.insert(thread.id);
    }
}

#[cfg(test)]
mod tests {
    use shell_use_protocol::millis;

    use super::*;

    /// A program that waits for a key, in its `runs`th wait.
    fn editor(runs: u64, timeout: Millis) -> [ProcessSample; 1] {
        let timer = Some(ThreadTimer::Total(millis(timeout)));
        let state =
            ThreadState::Blocked(WakeSources { terminal: true, timer, ..Default::default() });
        let threads =
            vec![ThreadSample { id: 1, state, runs: Some(runs), busy_time: Duration::ZERO }];
        [ProcessSample { pid: 1, in_foreground: true, threads, ..Default::default() }]
    }

    #[test]
    fn a_keys_timer_counts_even_if_the_idle_one_was_due_with_it() {
        for (timeout, after_escape) in [(25, false), (1000, true)] {
            let (mut observer, start) = (JobObserver::default(), Instant::now());
            let at = |now| SampleContext {
                now,
                input: now,
                still_since: now,
                is_idling: false,
                after_escape,
            };
            observer.evidence(&editor(1, 4000), at(start));
            let key = start + millis(4000 - timeout);
            observer.begin_input(&editor(1, 4000), key);
            assert_eq!(observer.evidence(&editor(2, timeout), at(key)).timer, Some(timeout));
        }
    }
}
