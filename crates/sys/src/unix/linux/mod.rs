//! What Linux tells of processes, through /proc.

mod abi;
mod confinement;
mod container;
pub mod diagnostics;
mod launcher;
mod members;
mod outsiders;
mod sample;
pub mod settings;
mod sockets;
mod spawn;
mod syscall;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use procfs::FromRead;
use procfs::process::{Process, Stat};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use shell_use_protocol::Shell;

pub use self::confinement::{peer_sandbox, privileges};
pub use self::container::ContainerTerminal;
pub use self::launcher::host_sandbox;
pub use self::members::{Members, kill_orphans, note_opened, tagger};
pub use self::sample::{process_info, sample, task_counters};
pub use self::spawn::spawn;
use crate::SESSION_ID_VARIABLE;

pub const LINE_LIMIT: usize = 4095;
pub const OWN_DESCRIPTORS: &str = "/proc/self/fd";

/// A sandbox may leave a process the /proc of an outer pid namespace, where its pids mean others.
fn has_own_proc() -> bool {
    static IS_OWN: LazyLock<bool> = LazyLock::new(|| {
        fs::read_link("/proc/self")
            .is_ok_and(|pid| pid == Path::new(&std::process::id().to_string()))
    });
    *IS_OWN
}

/// Keeps whatever a session leaves behind below the daemon, where `close` finds and reaps it.
pub fn become_subreaper() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// Makes glibc give large blocks back at once, and keep one heap for all threads. Left alone, it
/// would hold on to as much as the longest output ever needed.
pub fn tune_allocator() {
    #[cfg(target_env = "gnu")]
    // SAFETY: mallopt takes no pointer.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// gVisor would stop the child before it has let its parent go on. It is known by its made-up date.
pub fn can_stop_at_exec() -> bool {
    !fs::read_to_string("/proc/version").is_ok_and(|it| it.contains("Jan 10 15:06:54 PST 2016"))
}

/// For a new child. When exec closes a pipe of its own, the kernel sends it SIGSTOP, which it
/// gets before the new program's first instruction.
pub fn stop_at_exec() {
    const F_SETSIG: i32 = 10;
    let mut ends = [0; 2];
    // SAFETY: pipe2 fills `ends`, and fcntl takes no pointer here. Both are async-signal-safe.
    unsafe {
        if libc::pipe2(ends.as_mut_ptr(), libc::O_CLOEXEC) == 0 {
            for end in ends {
                libc::fcntl(end, libc::F_SETOWN, libc::getpid());
                if libc::fcntl(end, F_SETSIG, libc::SIGSTOP) == 0 {
                    libc::fcntl(end, libc::F_SETFL, libc::O_ASYNC);
                }
            }
        }
    }
}

/// For a new child. The C library's own calls would signal every thread of its parent.
pub fn set_groups(groups: &[libc::gid_t]) -> bool {
    // SAFETY: the pointer and the length are those of `groups`.
    unsafe {
        libc::syscall(libc::SYS_setgroups, groups.len(), groups.as_ptr()) == 0
            && libc::syscall(libc::SYS_setgid, groups[0]) == 0
    }
}

/// `value` is what the kernel overwrites.
fn socket_option<T: Copy>(socket: BorrowedFd<'_>, name: i32, mut value: T) -> io::Result<T> {
    let (fd, mut length) = (socket.as_raw_fd(), size_of::<T>() as libc::socklen_t);
    // SAFETY: the pointer and the length are those of `value`, which is made of integers.
    let result = unsafe {
        libc::getsockopt(fd, libc::SOL_SOCKET, name, (&raw mut value).cast(), &mut length)
    };
    if result == 0 { Ok(value) } else { Err(io::Error::last_os_error()) }
}

/// interprocess and rustix take the pid 0, of a peer in another pid namespace, for a failure.
fn peer_credentials(socket: BorrowedFd<'_>) -> Option<libc::ucred> {
    socket_option(socket, libc::SO_PEERCRED, libc::ucred { pid: 0, uid: u32::MAX, gid: 0 }).ok()
}

pub fn peer_user(socket: BorrowedFd<'_>) -> Option<u32> {
    Some(peer_credentials(socket)?.uid)
}

/// procfs's `cmdline` drops empty arguments, and fails on those that are not UTF-8.
pub fn command_line(pid: u32) -> Vec<String> {
    if has_own_proc() { listed_command_line(pid) } else { Vec::new() }
}

/// `pid` is as /proc has it.
fn listed_command_line(pid: u32) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect()
}

pub fn last_child(pid: u32) -> Option<u32> {
    children(pid as i32).pop().map(|child| child as u32)
}

pub fn default_shell() -> Shell {
    Shell::Bash
}

/// The process group of a shell's latest job that is stopped.
pub fn stopped_job(shell: u32) -> Option<u32> {
    let stopped = children(shell as i32).into_iter().filter_map(stat).rfind(|it| it.state == 'T');
    stopped.map(|job| job.pgrp as u32)
}

/// The process groups of a shell's jobs that are not stopped, the oldest first.
pub fn running_jobs(shell: u32) -> Vec<u32> {
    let Some(shell) = stat(shell as i32) else { return Vec::new() };
    let is_job = |it: &Stat| {
        it.session == shell.session && it.pgrp != shell.pgrp && !matches!(it.state, 'T' | 'Z')
    };
    let jobs = children(shell.pid).into_iter().filter_map(stat).filter(is_job);
    BTreeSet::from_iter(jobs.map(|job| job.pgrp as u32)).into_iter().collect()
}

/// The number of a name such as `RTMIN+2`.
pub fn real_time_signal(name: &str) -> Option<i32> {
    let range = libc::SIGRTMIN()..=libc::SIGRTMAX();
    let (base, offset) = match name.split_at_checked(5)? {
        ("RTMIN", offset) => (range.start(), offset),
        ("RTMAX", offset) => (range.end(), offset),
        _ => return None,
    };
    let offset: i8 = if offset.is_empty() { 0 } else { offset.parse().ok()? };
    Some(base + i32::from(offset)).filter(|number| range.contains(number))
}

/// As the process was started.
pub fn environment(pid: u32) -> Vec<(OsString, OsString)> {
    let variables = Process::new(pid as i32).and_then(|process| process.environ());
    variables.into_iter().filter(|_| has_own_proc()).flatten().collect()
}

/// The session whose id a process has in its environment.
fn session_id_of(pid: i32) -> Option<String> {
    let mut variables = Process::new(pid).ok()?.environ().ok()?;
    variables.remove(OsStr::new(SESSION_ID_VARIABLE))?.into_string().ok()
}

/// Copies of those of a process's descriptors that we may have.
fn borrow_descriptors(pid: i32, descriptors: &[i32]) -> Vec<OwnedFd> {
    let process = Pid::from_raw(pid).and_then(|pid| pidfd_open(pid, PidfdFlags::empty()).ok());
    let borrow = |&fd| pidfd_getfd(process.as_ref()?, fd, PidfdGetfdFlags::empty()).ok();
    descriptors.iter().filter_map(borrow).collect()
}

fn with_descendants(mut pids: Vec<i32>) -> Vec<i32> {
    let mut next = 0;
    while let Some(&pid) = pids.get(next) {
        pids.extend(children(pid));
        next += 1;
    }
    pids
}

fn numbered_entries(folder: &str) -> impl Iterator<Item = i32> + use<> {
    let entries = fs::read_dir(folder).into_iter().filter(|_| has_own_proc()).flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

fn threads(pid: i32) -> impl Iterator<Item = i32> {
    numbered_entries(&format!("/proc/{pid}/task"))
}

pub fn children(pid: i32) -> Vec<i32> {
    children_of_threads(pid, threads(pid))
}

/// It may add those of the process's other threads.
fn children_of_threads(pid: i32, threads: impl IntoIterator<Item = i32>) -> Vec<i32> {
    // The list is a kernel option, CONFIG_PROC_CHILDREN.
    static LISTED: LazyLock<bool> =
        LazyLock::new(|| Path::new("/proc/thread-self/children").exists());
    if !*LISTED || !has_own_proc() {
        return all_stats().filter(|it| it.ppid == pid).map(|it| it.pid).collect();
    }
    let mut children = Vec::new();
    for thread in threads {
        let list = fs::read_to_string(format!("/proc/{pid}/task/{thread}/children"));
        children.extend(list.unwrap_or_default().split_whitespace().flat_map(str::parse::<i32>));
    }
    children
}

/// `None` if the process has ended.
fn stat(pid: i32) -> Option<Stat> {
    Stat::from_file(format!("/proc/{pid}/stat")).ok().filter(|_| has_own_proc())
}

fn all_stats() -> impl Iterator<Item = Stat> {
    numbered_entries("/proc").filter_map(stat)
}

/// As opposed to a file, a pipe, or `/dev/tty` for the length of one question.
pub fn stdin_is_terminal(pid: u32) -> bool {
    has_own_proc()
        && fs::read_link(format!("/proc/{pid}/fd/0")).is_ok_and(|file| file.starts_with("/dev/pts"))
}

/// For a new child, which is to get none of this process's files. They are closed now, since the
/// program may take long to load, and would hold other sessions' terminals and pipes meanwhile.
pub fn keep_descriptors_from_child(except: Option<RawFd>) {
    let kept = except.unwrap_or(2) as u32;
    for (first, last) in [(3, kept - 1), (kept + 1, u32::MAX)] {
        // SAFETY: it takes no pointer. Before Linux 5.9 it fails, and changes nothing.
        unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) };
    }
}

/// Programs need not take turns here, since each closes what it has got of another's files.
pub fn turn_to_start() -> impl Sized {}
