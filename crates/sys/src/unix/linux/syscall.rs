//! What can wake a thread, from the system call that it is blocked in.

use std::fs;
use std::fs::File;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::time::Duration;

use super::abi::Abi;
use super::{borrow_descriptors, sockets};
use crate::{ThreadState, ThreadTimer, WakeSources};

/// Nobody watches a terminal among more descriptors than this.
const MAX_WATCHED: usize = 1024;
/// A process with more sockets than this is a server, whose connections are not looked into.
const MAX_SOCKETS: usize = 64;

struct Watched {
    fd: i32,
    edge_triggered: bool,
}

fn level_triggered(fd: i32) -> Watched {
    Watched { fd, edge_triggered: false }
}

/// `line` is that of /proc/PID/syscall, and `device` is the terminal's.
pub fn wake_sources(pid: i32, abi: Abi, line: &str, device: u64) -> ThreadState {
    let mut words = line.split_whitespace();
    let Some(Ok(number)) = words.next().map(str::parse::<isize>) else {
        return ThreadState::Running;
    };
    let mut hex = words.flat_map(|word| u64::from_str_radix(word.trim_start_matches("0x"), 16));
    let arguments = std::array::from_fn(|_| hex.next().unwrap_or(0));
    let name = abi.call_name(number as usize).unwrap_or_default();
    let has_short_times = abi.is_32_bit() && !name.ends_with("_time64") && name != "epoll_pwait2";
    let process = BlockedProcess { pid, device, abi, has_short_times };
    let sources = process.decode(name.trim_end_matches("_time64"), arguments);
    sources.map_or(ThreadState::Hidden, ThreadState::Blocked)
}

struct BlockedProcess {
    pid: i32,
    device: u64,
    abi: Abi,
    /// The call's timespec or timeval has fields of 32 bits.
    has_short_times: bool,
}

impl BlockedProcess {
    fn decode(&self, name: &str, [a, b, c, d, e]: [u64; 5]) -> Option<WakeSources> {
        let milliseconds = |ms: u64| {
            u64::try_from(ms as i32).ok().map(Duration::from_millis).map(ThreadTimer::Total)
        };
        let total = |address, unit| self.duration(address, unit).map(ThreadTimer::Total);
        let only = |timer| Some(WakeSources { timer, ..WakeSources::default() });
        let (watched, timer) = match name {
            "read" | "recv" | "readv" | "splice" | "recvfrom" | "recvmsg" | "accept"
            | "accept4" => (vec![level_triggered(a as i32)], None),
            "pselect6" => (self.select_set(a, b)?, total(e, 1)),
            "ppoll" => (self.poll_set(a, b)?, total(c, 1)),
            "epoll_pwait" => (self.epoll_set(a as i32)?, milliseconds(d)),
            "epoll_pwait2" => (self.epoll_set(a as i32)?, total(d, 1)),
            // This old form has its arguments in memory.
            "select" if self.abi == Abi::I386 => return None,
            "select" | "_newselect" => (self.select_set(a, b)?, total(e, 1000)),
            "poll" => (self.poll_set(a, b)?, milliseconds(c)),
            "epoll_wait" => (self.epoll_set(a as i32)?, milliseconds(d)),
            // A call that was resumed after a stop keeps its arguments. Of those that are resumed,
            // only `poll` has an address and then a small count.
            "restart_syscall" if a > 4096 && (1..128).contains(&b) => {
                (self.poll_set(a, b)?, milliseconds(c))
            }
            "nanosleep" => (Vec::new(), total(a, 1)),
            "clock_nanosleep" if b as i32 == libc::TIMER_ABSTIME => {
                (Vec::new(), self.time_until(c, a as i32))
            }
            "clock_nanosleep" => (Vec::new(), total(c, 1)),
            "futex" if b as i32 & libc::FUTEX_CMD_MASK == libc::FUTEX_WAIT_BITSET => {
                let is_realtime = b as i32 & libc::FUTEX_CLOCK_REALTIME != 0;
                let clock = if is_realtime { libc::CLOCK_REALTIME } else { libc::CLOCK_MONOTONIC };
                return only(self.time_until(d, clock));
            }
            "futex" => return only(total(d, 1)),
            "rt_sigtimedwait" => return only(total(c, 1)),
            "wait4" | "waitpid" | "waitid" | "rt_sigsuspend" => return only(None),
            "io_uring_enter" => return None,
            _ => return Some(WakeSources { other: true, ..WakeSources::default() }),
        };
        Some(self.describe(&watched, timer))
    }

    fn describe(&self, watched: &[Watched], timer: Option<ThreadTimer>) -> WakeSources {
        let is_sleep = watched.is_empty() && timer.is_some();
        let mut sources = WakeSources { timer, is_sleep, ..WakeSources::default() };
        let (terminals, mut sockets) = ([self.device, rustix::fs::makedev(5, 0)], Vec::new());
        for &Watched { fd, edge_triggered } in watched {
            let Ok(file) = fs::metadata(format!("/proc/{}/fd/{fd}", self.pid)) else { continue };
            let kind = file.file_type();
            if kind.is_char_device() && terminals.contains(&file.rdev()) {
                (sources.terminal, sources.edge_triggered) = (true, edge_triggered);
                continue;
            }
            (sources.other, sources.stdin) = (true, sources.stdin || fd == 0);
            let name = || fs::read_link(format!("/proc/{}/fd/{fd}", self.pid)).unwrap_or_default();
            if kind.is_socket() {
                sockets.push(fd);
            } else if kind.is_fifo() {
                sources.files |= name().is_absolute();
            } else if kind.is_char_device() {
                let is_master = file.rdev() == rustix::fs::makedev(5, 2);
                sources.pty_master = sources.pty_master.or(is_master.then_some(fd));
            } else {
                sources.files |= name().as_os_str() == "anon_inode:inotify";
                let timers = sources.timer.into_iter().chain(self.timerfd(fd));
                sources.timer = timers.min_by_key(|timer| timer.duration());
            }
        }
        let borrowed = match sockets.len() {
            1..=MAX_SOCKETS => borrow_descriptors(self.pid, &sockets),
            _ => Vec::new(),
        };
        WakeSources {
            socket: !sockets.is_empty(),
            local_server: borrowed.iter().any(sockets::leads_to_local_server),
            request_age: sockets::latest_request(borrowed),
            ..sources
        }
    }

    fn memory(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        if address == 0 || length == 0 {
            return Some(Vec::new());
        }
        let (memory, mut bytes) = (File::open(format!("/proc/{}/mem", self.pid)), vec![0; length]);
        memory.ok()?.read_exact_at(&mut bytes, address).ok().map(|()| bytes)
    }

    /// A timespec or timeval, whose second field counts in `unit` nanoseconds.
    fn duration(&self, address: u64, unit: u64) -> Option<Duration> {
        let (seconds, fraction) = if self.has_short_times {
            let bytes = self.memory(address, 8)?;
            let &[seconds, fraction] = bytes.as_chunks().0 else { return None };
            (u32::from_ne_bytes(seconds).into(), u32::from_ne_bytes(fraction))
        } else {
            let bytes = self.memory(address, 16)?;
            let &[seconds, fraction] = bytes.as_chunks().0 else { return None };
            // A 32-bit program may leave anything in the fraction's upper half.
            (u64::from_ne_bytes(seconds), u64::from_ne_bytes(fraction) as u32)
        };
        Duration::from_secs(seconds).checked_add(Duration::from_nanos(u64::from(fraction) * unit))
    }

    fn time_until(&self, address: u64, clock: libc::clockid_t) -> Option<ThreadTimer> {
        let deadline = self.duration(address, 1)?;
        let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `now` is a valid timespec.
        unsafe { libc::clock_gettime(clock, &mut now) };
        let now = Duration::new(now.tv_sec as u64, now.tv_nsec as u32);
        Some(ThreadTimer::Remaining(deadline.saturating_sub(now)))
    }

    fn fdinfo(&self, fd: i32) -> Option<String> {
        fs::read_to_string(format!("/proc/{}/fdinfo/{fd}", self.pid)).ok()
    }

    fn timerfd(&self, fd: i32) -> Option<ThreadTimer> {
        let info = self.fdinfo(fd)?;
        let (seconds, rest) = info.split_once("it_value: (")?.1.split_once(", ")?;
        let left = Duration::new(seconds.parse().ok()?, rest.split_once(')')?.0.parse().ok()?);
        (!left.is_zero()).then_some(ThreadTimer::Remaining(left))
    }

    fn select_set(&self, count: u64, address: u64) -> Option<Vec<Watched>> {
        let count = (count as u32 as usize).min(MAX_WATCHED);
        let bits = self.memory(address, count.div_ceil(8))?;
        let is_set = |fd: &usize| bits.get(fd / 8).is_some_and(|byte| byte >> (fd % 8) & 1 == 1);
        Some((0..count).filter(is_set).map(|fd| level_triggered(fd as i32)).collect())
    }

    fn poll_set(&self, address: u64, count: u64) -> Option<Vec<Watched>> {
        let entries = self.memory(address, (count as usize).min(MAX_WATCHED) * 8)?;
        let for_reading = |&[a, b, c, d, low, high, ..]: &[u8; 8]| {
            let events = i16::from_ne_bytes([low, high]);
            (events & (libc::POLLIN | libc::POLLRDNORM) != 0)
                .then_some(level_triggered(i32::from_ne_bytes([a, b, c, d])))
        };
        Some(entries.as_chunks().0.iter().filter_map(for_reading).collect())
    }

    fn epoll_set(&self, epoll: i32) -> Option<Vec<Watched>> {
        let for_reading = |line: &str| {
            let mut words = line.strip_prefix("tfd:")?.split_whitespace();
            let fd = words.next()?.parse().ok()?;
            let events = u32::from_str_radix(words.nth(1)?, 16).ok()?;
            let edge_triggered = events & libc::EPOLLET as u32 != 0;
            (events & libc::EPOLLIN as u32 != 0).then_some(Watched { fd, edge_triggered })
        };
        Some(self.fdinfo(epoll)?.lines().filter_map(for_reading).take(MAX_WATCHED).collect())
    }
}
