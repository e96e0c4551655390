//! Reads the state of every thread of the foreground job from /proc.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use super::abi::Abi;
use super::syscall::wake_sources;
use super::{borrow_descriptors, children, outsiders, threads};
use crate::unix::counters::{ProcessInfo, TaskCounters};
use crate::unix::pty::discipline_of;
use crate::{LineDiscipline, ProcessSample, Scope, ThreadSample, ThreadState};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TreePlace {
    AboveJob,
    InJob,
    /// With the device of the terminal that the relay has made.
    BehindRelay(u64),
}

/// `None` where there is no /proc of our own.
pub fn sample(
    leader: i32,
    group: i32,
    terminal: &File,
    scope: Scope,
) -> Option<Vec<ProcessSample>> {
    let device = terminal.metadata().ok().filter(|_| super::has_own_proc())?.rdev();
    let mut job = Vec::new();
    let start = if scope == Scope::Leader { group } else { leader };
    let mut pending = VecDeque::from([(start, TreePlace::AboveJob)]);
    while let Some((pid, place)) = pending.pop_front() {
        // SAFETY: getpgid takes no pointer.
        let in_foreground = unsafe { libc::getpgid(pid) } == group;
        let mut below = place;
        if in_foreground || place != TreePlace::AboveJob {
            let relayed =
                if let TreePlace::BehindRelay(inner) = place { Some(inner) } else { None };
            let relayed = relayed.filter(|&inner| is_in_foreground_of(pid, inner));
            below = place.max(TreePlace::InJob);
            if let Some((mut sample, count)) = process(pid, relayed.unwrap_or(device)) {
                (sample.in_foreground, sample.is_relayed_to) = (in_foreground, relayed.is_some());
                if let Some((inner, discipline)) = inner_terminal(&sample) {
                    (sample.relays_to, below) = (Some(discipline), TreePlace::BehindRelay(inner));
                }
                job.push((sample, count));
            }
        }
        // After its threads, so that one which starts a child from now on is seen to have run.
        if scope != Scope::Leader {
            pending.extend(children(pid).into_iter().map(|child| (child, below)));
        }
    }
    if scope == Scope::Job && may_wait_for_outsider(&job) {
        let outsiders = outsiders::of_terminal(device).into_iter();
        let readers =
            outsiders.filter_map(|pid| process(pid, device)).filter(|it| it.0.reads_terminal());
        for (reader, count) in readers {
            job.retain(|(process, _)| process.pid != reader.pid);
            job.push((ProcessSample { in_foreground: true, ..reader }, count));
        }
    }
    // One thread may have woken another, or started one, while the rest were being read.
    for (process, count) in &mut job {
        let pid = process.pid as i32;
        for thread in process.threads.iter_mut().filter(|it| it.state != ThreadState::Running) {
            let id = thread.id as i32;
            let is_same = |stat: ThreadStat| !stat.can_run() && stat.thread_count == *count;
            if !stat(pid, id).is_some_and(is_same) || schedstat(pid, id).0 != thread.runs {
                thread.state = ThreadState::Running;
            }
        }
    }
    Some(job.into_iter().map(|(process, _)| process).collect())
}

/// Whether the job waits for something outside itself, which may be asking in its place.
fn may_wait_for_outsider(job: &[(ProcessSample, usize)]) -> bool {
    let processes = || job.iter().map(|(process, _)| process);
    !processes()
        .any(|it| it.in_foreground && it.reads_terminal() || it.has_thread(ThreadState::Running))
        && processes().flat_map(ProcessSample::wake_sources).any(|it| it.other)
}

/// The terminal that a process watches from the master's side, while it also reads its own.
fn inner_terminal(process: &ProcessSample) -> Option<(u64, LineDiscipline)> {
    const FIRST_PTS_MAJOR: u32 = 136;
    let master =
        process.wake_sources().find_map(|it| it.pty_master).filter(|_| process.reads_terminal())?;
    let master = borrow_descriptors(process.pid as i32, &[master]).pop()?;
    let name = rustix::pty::ptsname(&master, Vec::new()).ok()?;
    let number = name.to_str().ok()?.strip_prefix("/dev/pts/")?.parse().ok()?;
    Some((rustix::fs::makedev(FIRST_PTS_MAJOR, number), discipline_of(&master)?))
}

fn is_in_foreground_of(pid: i32, terminal: u64) -> bool {
    super::stat(pid).is_some_and(|it| it.tty_nr as u64 == terminal && it.pgrp == it.tpgid)
}

/// With the number of its threads, which counts those that have ended too.
fn process(pid: i32, device: u64) -> Option<(ProcessSample, usize)> {
    let (ids, mut samples, mut identity) = (threads(pid).collect::<Vec<_>>(), Vec::new(), None);
    let abi = LazyCell::new(|| Abi::of(pid));
    for &id in &ids {
        let (runs, busy_time) = schedstat(pid, id);
        let Some(stat) = stat(pid, id) else { continue };
        let state = match stat.state {
            _ if stat.can_run() => Some(ThreadState::Running),
            'Z' | 'X' => None,
            'T' => Some(ThreadState::Stopped),
            _ => Some(match read_short(pid, id, "syscall") {
                Ok(line) => {
                    abi.map_or(ThreadState::Hidden, |abi| wake_sources(pid, abi, &line, device))
                }
                Err(error) if is_hidden(&error) => ThreadState::Hidden,
                Err(_) => ThreadState::Running,
            }),
        };
        samples.extend(state.map(|state| ThreadSample { id: id as u32, state, runs, busy_time }));
        identity.get_or_insert((stat.parent, stat.expects_alarm(), stat.name));
    }
    let (parent, expects_alarm, name) = identity.filter(|_| !samples.is_empty())?;
    let mut process = ProcessSample {
        pid: pid as u32,
        parent,
        name,
        expects_alarm,
        threads: samples,
        ..Default::default()
    };
    // One that is running shows no wait in any case.
    let hides_waits = || {
        read_short(pid, pid, "syscall").is_err_and(|it| is_hidden(&it)) && stat(pid, pid).is_some()
    };
    process.is_opaque = process.wake_sources().next().is_none() && hides_waits();
    Some((process, ids.len()))
}

/// Some sandboxes have no such file.
fn is_hidden(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound)
}

pub fn process_info(pid: i32) -> Option<ProcessInfo> {
    let stat = super::stat(pid).filter(|it| it.state != 'Z')?;
    let (parent, is_stopped) = (stat.ppid as u32, stat.state == 'T');
    Some(ProcessInfo { name: stat.comm, parent, group: stat.pgrp, is_stopped })
}

/// As on macOS, there are none for another user's process.
pub fn task_counters(pid: i32) -> Option<TaskCounters> {
    let owner = std::fs::metadata(format!("/proc/{pid}")).ok()?.uid();
    let mut task = TaskCounters::default();
    for thread in threads(pid) {
        let (runs, busy_time) = schedstat(pid, thread);
        task.is_running |= stat(pid, thread).is_some_and(|it| it.state == 'R');
        task.switches += runs.unwrap_or(0);
        task.cpu_time += busy_time;
    }
    (owner == rustix::process::geteuid().as_raw()).then_some(task)
}

struct ThreadStat {
    name: String,
    state: char,
    parent: u32,
    thread_count: usize,
    /// A bit for each signal that has a handler.
    caught: u64,
}

impl ThreadStat {
    /// A wait for the disk counts, since it ends by itself.
    fn can_run(&self) -> bool {
        matches!(self.state, 'R' | 'D')
    }

    /// Go, readline and others catch it along with many more, only to tidy up.
    fn expects_alarm(&self) -> bool {
        let catches = |signal: i32| self.caught >> (signal - 1) & 1 == 1;
        catches(libc::SIGALRM) && !catches(libc::SIGXCPU) && !catches(libc::SIGTTIN)
    }
}

fn stat(pid: i32, thread: i32) -> Option<ThreadStat> {
    let text = read_short(pid, thread, "stat").ok()?;
    let (name, fields) = text.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = fields.split(' ');
    Some(ThreadStat {
        name: name.into(),
        state: fields.next()?.chars().next()?,
        parent: fields.next()?.parse().ok()?,
        thread_count: fields.nth(15)?.parse().ok()?,
        caught: fields.nth(13)?.parse().ok()?,
    })
}

fn schedstat(pid: i32, thread: i32) -> (Option<u64>, Duration) {
    let text = read_short(pid, thread, "schedstat").unwrap_or_default();
    let mut numbers = text.split_whitespace().flat_map(str::parse::<u64>);
    let busy_time = Duration::from_nanos(numbers.by_ref().take(2).sum());
    (numbers.next().filter(|&runs| runs > 0), busy_time)
}

/// In one call, since a sample reads five of these for each thread.
fn read_short(pid: i32, thread: i32, file: &str) -> io::Result<String> {
    let mut buffer = [0; 512];
    let length = File::open(format!("/proc/{pid}/task/{thread}/{file}"))?.read(&mut buffer)?;
    Ok(String::from_utf8_lossy(&buffer[..length]).into())
}
