//! macOS.

mod libproc;

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use shell_use_protocol::{Privileges, Shell};

use self::libproc::all_pids;
pub use self::libproc::{children, process_info, task_counters};
use super::children::{Leaders, Processes, session_of};
use crate::{ProcessSample, Scope};

pub const LINE_LIMIT: usize = 1023;
pub const OWN_DESCRIPTORS: &str = "/dev/fd";

pub fn default_shell() -> Shell {
    Shell::Zsh
}

/// There is no such thing here: orphans go to launchd, and are found by their Unix session.
pub fn become_subreaper() -> io::Result<()> {
    Ok(())
}

/// Without /proc they cannot be found.
pub fn kill_orphans(_session_ids: &BTreeSet<String>) {}

/// No limit here can carry a session's tag.
pub fn tagger(_session_id: Option<&str>) -> impl Fn() + Send + Sync + use<> {
    || {}
}

pub fn note_opened(_processes: &Processes) {}

/// Finds the processes of a session that is ending.
pub struct Members<'a>(&'a Processes);

impl<'a> Members<'a> {
    pub fn of_ending(processes: &'a Processes) -> Self {
        Self(processes)
    }

    pub fn list(&self, leaders: &Leaders, known: &BTreeSet<i32>) -> Vec<i32> {
        members(self.0, leaders, known)
    }
}

/// The system's allocator needs no advice.
pub fn tune_allocator() {}

/// A container runs in a virtual machine here, out of sight.
pub struct ContainerTerminal;

impl ContainerTerminal {
    pub fn new(_session_id: &str) -> Self {
        Self
    }

    pub fn init(&self) -> Option<i32> {
        None
    }

    pub fn open(&self) -> Option<File> {
        None
    }

    pub fn foreground(&self) -> Option<u32> {
        None
    }

    pub fn is_relaying(&self, _client: i32) -> bool {
        false
    }
}

/// The kernel does not say what a thread is blocked on.
pub fn sample(leader: i32, group: i32, _: &File, scope: Scope) -> Option<Vec<ProcessSample>> {
    super::counters::sample(leader, group).filter(|_| scope != Scope::Leader)
}

/// There are none beyond those of every Unix.
pub mod settings {
    pub const LIMITS: &[(&str, rustix::process::Resource)] = &[];

    pub fn read() -> Vec<(&'static str, Vec<u64>)> {
        Vec::new()
    }

    pub fn applier(_name: &str, _value: &[u64]) -> Option<crate::unix::settings::Apply> {
        None
    }
}

/// No public call tells of a sandbox.
pub fn peer_sandbox(_socket: BorrowedFd<'_>) -> Option<crate::SandboxDifference> {
    None
}

/// Seatbelt ends no process.
pub fn host_sandbox() -> Option<crate::HostSandbox> {
    None
}

pub fn privileges() -> Privileges {
    Privileges { can_set_groups: rustix::process::geteuid().is_root(), ..Privileges::default() }
}

pub fn can_stop_at_exec() -> bool {
    false
}

/// Nothing does that here, so the parent stops the program just after its start.
pub fn stop_at_exec() {}

/// Returns the pid.
///
/// # Safety
///
/// `set_up` runs between fork and exec, so it must not allocate or lock.
pub unsafe fn spawn(
    mut command: std::process::Command,
    arg0: &std::ffi::OsStr,
    mut set_up: impl FnMut(Option<std::os::fd::RawFd>) -> io::Result<()> + Send + Sync + 'static,
) -> io::Result<i32> {
    use std::os::unix::process::CommandExt;
    // SAFETY: the caller has promised that.
    unsafe { command.arg0(arg0).pre_exec(move || set_up(None)) }
        .spawn()
        .map(|child| child.id() as i32)
}

/// For a new child. The first is its own group.
pub fn set_groups(groups: &[libc::gid_t]) -> bool {
    // SAFETY: the pointer and the length are those of `groups`.
    unsafe {
        libc::setgroups(groups.len() as _, groups.as_ptr()) == 0 && libc::setgid(groups[0]) == 0
    }
}

pub fn peer_user(socket: BorrowedFd<'_>) -> Option<u32> {
    let (mut user, mut group) = (0, 0);
    // SAFETY: both pointers are to integers that outlive the call.
    let result = unsafe { libc::getpeereid(socket.as_raw_fd(), &mut user, &mut group) };
    (result == 0).then_some(user)
}

/// There are none.
pub fn real_time_signal(_name: &str) -> Option<i32> {
    None
}

/// The process group of a shell's latest job that is stopped.
pub fn stopped_job(shell: u32) -> Option<u32> {
    let jobs = children(shell as i32).into_iter().filter_map(process_info);
    jobs.filter(|it| it.is_stopped).map(|it| it.group as u32).next_back()
}

/// They are needed only where the terminal does not tell its foreground job.
pub fn running_jobs(_shell: u32) -> Vec<u32> {
    Vec::new()
}

pub fn last_child(pid: u32) -> Option<u32> {
    children(pid as i32).pop().map(|child| child as u32)
}

/// Empty, since macOS hides that of most other programs.
pub fn environment(_pid: u32) -> Vec<(std::ffi::OsString, std::ffi::OsString)> {
    Vec::new()
}

pub fn command_line(pid: u32) -> Vec<String> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid as i32];
    // The call refuses a buffer that is larger than `kern.argmax`.
    // SAFETY: sysconf takes no pointer.
    let mut buffer = vec![0u8; unsafe { libc::sysconf(libc::_SC_ARG_MAX) }.max(4096) as usize];
    let mut length = buffer.len();
    let (old, new) = (buffer.as_mut_ptr().cast(), std::ptr::null_mut());
    // SAFETY: `name` has three entries, and `buffer` has room for `length` bytes.
    let failed = unsafe { libc::sysctl(name.as_mut_ptr(), 3, old, &mut length, new, 0) } != 0;
    // The number of arguments, the executable's path, padding, then the arguments.
    let Some((count, strings)) = buffer[..length].split_first_chunk().filter(|_| !failed) else {
        return Vec::new();
    };
    let arguments = strings.split(|&byte| byte == 0).skip(1).skip_while(|word| word.is_empty());
    let arguments = arguments.take(u32::from_ne_bytes(*count) as usize);
    arguments.map(|word| String::from_utf8_lossy(word).into_owned()).collect()
}

/// A session's processes: those in its Unix session or `known` to be its own, and their descendants.
fn members(processes: &Processes, leaders: &Leaders, known: &BTreeSet<i32>) -> Vec<i32> {
    if processes.pid_is_reused(leaders) {
        return Vec::new();
    }
    let all: Vec<(i32, i32)> = all_pids()
        .into_iter()
        .filter_map(|pid| Some((pid, process_info(pid)?.parent as i32)))
        .collect();
    let belongs = |pid: &i32| known.contains(pid) || session_of(*pid) == Some(processes.leader);
    let mut members: Vec<i32> = all.iter().map(|&(pid, _)| pid).filter(belongs).collect();
    let mut next = 0;
    while let Some(&member) = members.get(next) {
        let children = all.iter().filter(|&(pid, parent)| *parent == member && !belongs(pid));
        members.extend(children.map(|&(pid, _)| pid));
        next += 1;
    }
    // libproc hides a process from the start of its exit, which lasts until its output is read.
    if leaders.contains_key(&processes.leader) && !members.contains(&processes.leader) {
        members.push(processes.leader);
    }
    members
}

/// Only Linux tells.
pub fn stdin_is_terminal(_pid: u32) -> bool {
    false
}

/// There is no call for that here.
pub fn keep_descriptors_from_child(_except: Option<std::os::fd::RawFd>) {}

/// Close-on-exec is set in a second step here, so no other program may start meanwhile.
pub fn turn_to_start() -> impl Sized {
    static TURN: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    crate::block_in_place(|| TURN.lock())
}
