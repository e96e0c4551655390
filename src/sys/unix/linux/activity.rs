//! Whether the foreground job is waiting for its terminal, from the call each thread is blocked in.

use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};

use libc::c_long;

use super::{stat_field, threads, with_descendants};
use crate::prelude::*;
use crate::sys::{Activity, Scope, TerminalReader};

/// Nobody watches a terminal among more descriptors than this.
const MAX_WATCHED: usize = 1024;

pub fn activity(leader: i32, group: i32, terminal: &File, scope: Scope) -> Activity {
    let Ok(device) = terminal.metadata().map(|metadata| metadata.rdev()) else {
        return Activity::Unknown;
    };
    let Some(job) = blocked_threads(leader, group, scope) else { return Activity::Busy };
    let (mut reader, mut alone, mut unknown) = (None, true, false);
    for thread in &job {
        match thread.blocked_on(device) {
            BlockedOn::Terminal(found) => alone &= reader.replace(found).is_none(),
            BlockedOn::WithinJob => {}
            BlockedOn::Other => alone = false,
            BlockedOn::Unknown => (alone, unknown) = (false, true),
        }
    }
    // One thread may have woken another, or gone on itself, while the rest were being read.
    if blocked_threads(leader, group, scope).as_ref() != Some(&job) {
        return Activity::Busy;
    }
    match reader {
        Some(reader) => {
            Activity::Reading(TerminalReader { alone: alone && reader.alone, ..reader })
        }
        None if unknown => Activity::Unknown,
        None => Activity::Asleep,
    }
}

#[derive(PartialEq)]
struct Thread {
    pid: i32,
    /// The call's number and arguments; `None` where the kernel will not say.
    syscall: Option<(c_long, [u64; 6])>,
    /// Changes whenever the thread has run.
    schedstat: String,
}

/// `None` if any thread can run, or the job is just starting or ending.
fn blocked_threads(leader: i32, group: i32, scope: Scope) -> Option<Vec<Thread>> {
    let mut job = Vec::new();
    // SAFETY: getpgid takes no pointer.
    let in_group = |pid: &i32| unsafe { libc::getpgid(*pid) } == group;
    let pids = if scope == Scope::Job { with_descendants(vec![leader]) } else { vec![group] };
    for pid in pids.into_iter().filter(in_group) {
        for tid in threads(pid) {
            match stat_field(tid, 0)?.as_str() {
                "Z" | "X" => continue,
                "R" | "D" => return None,
                _ => {}
            }
            let syscall = match fs::read_to_string(format!("/proc/{tid}/syscall")) {
                Ok(line) => Some(parse_syscall(&line)?),
                Err(error) if error.kind() == ErrorKind::PermissionDenied => None,
                // Some sandboxes have no such file.
                Err(_) => stat_field(tid, 0).map(|_| None)?,
            };
            let schedstat =
                fs::read_to_string(format!("/proc/{tid}/schedstat")).unwrap_or_default();
            job.push(Thread { pid, syscall, schedstat });
        }
    }
    Some(job).filter(|job| !job.is_empty())
}

fn parse_syscall(line: &str) -> Option<(c_long, [u64; 6])> {
    let mut words = line.split_whitespace();
    let number = words.next()?.parse().ok()?;
    let mut hex = words.flat_map(|word| u64::from_str_radix(word.trim_start_matches("0x"), 16));
    Some((number, std::array::from_fn(|_| hex.next().unwrap_or(0))))
}

enum BlockedOn {
    Terminal(TerminalReader),
    /// Only another thread or process of the job, or a signal, ends this wait.
    WithinJob,
    Other,
    Unknown,
}

impl Thread {
    fn blocked_on(&self, device: u64) -> BlockedOn {
        let Some((number, [a, b, c, d, e, _])) = self.syscall else { return BlockedOn::Unknown };
        let milliseconds = |ms: u64| u64::try_from(ms as i32).ok().map(Duration::from_millis);
        let (watched, timeout) = match number {
            libc::SYS_read | libc::SYS_readv | libc::SYS_splice => (Some(vec![a as i32]), None),
            libc::SYS_pselect6 => (self.select_set(a, b), self.duration(e, 1)),
            libc::SYS_ppoll => (self.poll_set(a, b), self.duration(c, 1)),
            libc::SYS_epoll_pwait => (self.epoll_set(a as i32), milliseconds(d)),
            libc::SYS_epoll_pwait2 => (self.epoll_set(a as i32), self.duration(d, 1)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_select => (self.select_set(a, b), self.duration(e, 1000)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => (self.poll_set(a, b), milliseconds(c)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait => (self.epoll_set(a as i32), milliseconds(d)),
            libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_rt_sigsuspend => {
                return BlockedOn::WithinJob;
            }
            // With no timeout.
            libc::SYS_futex if d == 0 => return BlockedOn::WithinJob,
            libc::SYS_rt_sigtimedwait if c == 0 => return BlockedOn::WithinJob,
            libc::SYS_io_uring_enter => return BlockedOn::Unknown,
            _ => return BlockedOn::Other,
        };
        let Some(watched) = watched else { return BlockedOn::Unknown };
        let files: Vec<_> = watched
            .iter()
            .flat_map(|fd| fs::metadata(format!("/proc/{}/fd/{fd}", self.pid)))
            .collect();
        let dev_tty = rustix::fs::makedev(5, 0);
        let is_ours = |file: &fs::Metadata| {
            file.file_type().is_char_device() && [device, dev_tty].contains(&file.rdev())
        };
        if !files.iter().any(is_ours) {
            return BlockedOn::Other;
        }
        BlockedOn::Terminal(TerminalReader {
            pid: self.pid as u32,
            timeout,
            alone: files.iter().all(is_ours),
            watches_socket: files.iter().any(|file| file.file_type().is_socket()),
        })
    }

    fn memory(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; if address == 0 { 0 } else { length }];
        File::open(format!("/proc/{}/mem", self.pid))
            .ok()?
            .read_exact_at(&mut bytes, address)
            .ok()?;
        Some(bytes)
    }

    /// A timespec or timeval, whose second field counts in `unit` nanoseconds.
    fn duration(&self, address: u64, unit: u64) -> Option<Duration> {
        let bytes = self.memory(address, 16)?;
        let &[seconds, fraction] = bytes.as_chunks().0 else { return None };
        let fraction = Duration::from_nanos(u64::from_ne_bytes(fraction).saturating_mul(unit));
        Duration::from_secs(u64::from_ne_bytes(seconds)).checked_add(fraction)
    }

    fn select_set(&self, count: u64, address: u64) -> Option<Vec<i32>> {
        let count = (count as u32 as usize).min(MAX_WATCHED);
        let bits = self.memory(address, count.div_ceil(8))?;
        let is_set = |fd: &usize| bits.get(fd / 8).is_some_and(|byte| byte >> (fd % 8) & 1 == 1);
        Some((0..count).filter(is_set).map(|fd| fd as i32).collect())
    }

    fn poll_set(&self, address: u64, count: u64) -> Option<Vec<i32>> {
        let entries = self.memory(address, (count as usize).min(MAX_WATCHED) * 8)?;
        let for_reading = |&[a, b, c, d, low, high, ..]: &[u8; 8]| {
            let events = i16::from_ne_bytes([low, high]);
            (events & (libc::POLLIN | libc::POLLRDNORM) != 0)
                .then_some(i32::from_ne_bytes([a, b, c, d]))
        };
        Some(entries.as_chunks().0.iter().filter_map(for_reading).collect())
    }

    fn epoll_set(&self, epoll: i32) -> Option<Vec<i32>> {
        let info = fs::read_to_string(format!("/proc/{}/fdinfo/{epoll}", self.pid)).ok()?;
        let for_reading = |line: &str| {
            let mut words = line.strip_prefix("tfd:")?.split_whitespace();
            let fd = words.next()?.parse().ok()?;
            let events = u32::from_str_radix(words.nth(1)?, 16).ok()?;
            (events & libc::EPOLLIN as u32 != 0).then_some(fd)
        };
        Some(info.lines().filter_map(for_reading).take(MAX_WATCHED).collect())
    }
}
