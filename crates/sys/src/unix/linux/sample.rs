//! Reads the state of every thread of the foreground job from /proc.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use super::abi::Abi;
use super::syscall::wake_sources;
use super::{children, threads};
use crate::{ProcessSample, Scope, ThreadSample, ThreadState};

/// `None` where there is no /proc.
pub fn sample(
    leader: i32,
    group: i32,
    terminal: &File,
    scope: Scope,
) -> Option<Vec<ProcessSample>> {
    let device = terminal.metadata().ok().filter(|_| Path::new("/proc/self").exists())?.rdev();
    let mut job = Vec::new();
    let mut pending = VecDeque::from([(if scope == Scope::Job { leader } else { group }, false)]);
    while let Some((pid, is_below_job)) = pending.pop_front() {
        // SAFETY: getpgid takes no pointer.
        let in_foreground = unsafe { libc::getpgid(pid) } == group;
        let is_in_job = in_foreground || is_below_job;
        job.extend(is_in_job.then(|| process(pid, in_foreground, device)).flatten());
        // After its threads, so that one which starts a child from now on is seen to have run.
        if scope == Scope::Job {
            pending.extend(children(pid).into_iter().map(|child| (child, is_in_job)));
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

/// With the number of its threads, which counts those that have ended too.
fn process(pid: i32, in_foreground: bool, device: u64) -> Option<(ProcessSample, usize)> {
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
                // Some sandboxes have no such file.
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::PermissionDenied | ErrorKind::NotFound
                    ) =>
                {
                    ThreadState::Hidden
                }
                Err(_) => ThreadState::Running,
            }),
        };
        samples.extend(state.map(|state| ThreadSample { id: id as u32, state, runs, busy_time }));
        identity.get_or_insert((stat.parent, stat.name));
    }
    let (parent, name) = identity.filter(|_| !samples.is_empty())?;
    let process = ProcessSample { pid: pid as u32, parent, name, in_foreground, threads: samples };
    Some((process, ids.len()))
}

struct ThreadStat {
    name: String,
    state: char,
    parent: u32,
    thread_count: usize,
}

impl ThreadStat {
    /// A wait for the disk counts, since it ends by itself.
    fn can_run(&self) -> bool {
        matches!(self.state, 'R' | 'D')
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
