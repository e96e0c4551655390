//! What `doctor` asks of /proc and the control groups.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use procfs::ProcessCGroup;
use procfs::process::{Process, all_processes};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit, getuid};
use rustix::pty::OpenptFlags;
use rustix::termios::tcgetpgrp;

use crate::{MissingFeature, Quota};

fn number(path: impl AsRef<Path>) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

/// Root seems to be allowed to write in /proc and /sys, yet can make nothing there.
pub fn is_pseudo_filesystem(path: &Path) -> bool {
    let kinds = [libc::PROC_SUPER_MAGIC, libc::SYSFS_MAGIC, libc::DEVPTS_SUPER_MAGIC];
    rustix::fs::statfs(path)
        .is_ok_and(|disk| kinds.iter().any(|&kind| kind as i128 == disk.f_type as i128))
}

/// The limit on processes and threads that leaves the least room.
pub fn process_quota() -> Option<Quota> {
    user_quota().into_iter().chain(control_group_quotas()).min_by_key(|quota| quota.free())
}

fn user_quota() -> Option<Quota> {
    let user = getuid();
    // The kernel does not hold root to it.
    let limit = getrlimit(Resource::Nproc).current.filter(|_| !user.is_root())?;
    let processes = all_processes().ok()?.flatten();
    let own = processes.filter(|process| process.uid().is_ok_and(|uid| uid == user.as_raw()));
    let used = own.flat_map(|process| process.stat()).map(|stat| stat.num_threads as u64).sum();
    Some(Quota { used, limit })
}

fn control_group_quotas() -> Vec<Quota> {
    let memberships = Process::myself().and_then(|own| own.cgroups());
    let mut quotas = Vec::new();
    for ProcessCGroup { controllers, pathname: group, .. } in memberships.into_iter().flatten() {
        // Version 2 has one tree, with no name; version 1 has one for each controller.
        let tree = controllers.join(",");
        if !matches!(tree.as_str(), "" | "pids") {
            continue;
        }
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            let folder = Path::new("/sys/fs/cgroup").join(&tree).join(group);
            let counts = number(folder.join("pids.current")).zip(number(folder.join("pids.max")));
            quotas.extend(counts.map(|(used, limit)| Quota { used, limit }));
        }
    }
    quotas
}

pub fn pty_quota() -> Option<Quota> {
    let (used, limit) = (number("/proc/sys/kernel/pty/nr")?, number("/proc/sys/kernel/pty/max")?);
    Some(Quota { used, limit })
}

/// Reads, of a child made for the purpose, the files from which `sample` works.
pub fn try_inspecting_child() -> io::Result<()> {
    let failed = |what: &str, error: io::Error| io::Error::other(format!("cannot {what}: {error}"));
    if !super::has_own_proc() {
        return Err(io::Error::other("/proc is missing, or is that of another pid namespace"));
    }
    // It waits for commands until its input is closed.
    let mut child = (Command::new("/bin/sh").env_clear().stdin(Stdio::piped()))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|error| failed("start /bin/sh to try it", error))?;
    let folder = format!("/proc/{}", child.id());
    let result = fs::read(format!("{folder}/syscall"))
        .map_err(|error| failed("read a child's /proc/PID/syscall", error))
        .and_then(|_| {
            File::open(format!("{folder}/mem"))
                .map_err(|error| failed("open a child's /proc/PID/mem", error))
        });
    child.wait().ok();
    result.map(drop)
}

/// Yama's setting. From 2 on, a parent cannot look into its own children.
pub fn ptrace_scope() -> Option<u64> {
    number("/proc/sys/kernel/yama/ptrace_scope")
}

pub fn missing_kernel_features() -> Vec<MissingFeature> {
    let master = rustix::pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY);
    let features = [
        (
            master.is_ok_and(|master| tcgetpgrp(master) == Err(Errno::NOTTY)),
            "foreground_job",
            "terminals do not tell their foreground job, so `signal` and Ctrl+C go to a shell's newest one",
        ),
        (
            rustix::process::child_subreaper().is_err(),
            "subreaper",
            "orphans do not come to the daemon, so `close` misses one that has left its session and \
             cleared its environment",
        ),
        (
            !super::has_own_proc(),
            "processes",
            "/proc does not show this sandbox's processes, so `close` ends only those that a hangup ends",
        ),
        (
            !super::confinement::shows_peers(),
            "callers",
            "sockets do not tell who has connected, so the daemon cannot refuse a sandboxed caller",
        ),
    ];
    let missing = features.into_iter().filter(|&(is_missing, ..)| is_missing);
    missing.map(|(_, name, cost)| MissingFeature { name, cost }).collect()
}
