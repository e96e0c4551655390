//! What confines this process or another: namespaces, mounts, filters and privileges.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::sync::OnceLock;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use shell_use_protocol::Privileges;

use crate::SandboxDifference;

const CAP_SETGID: u64 = 1 << 6;
const CAP_SETPCAP: u64 = 1 << 8;
/// Since Linux 6.5.
const SO_PEERPIDFD: i32 = 77;
/// A sandbox mounts its own copies of these, and nobody's work is in them.
const KERNEL_FOLDERS: [&str; 3] = ["/proc", "/dev", "/sys"];
const OWN: &str = "self";
/// It stands for a process that is in no sandbox.
const INIT: &str = "1";

/// procfs refuses a whole file for one missing field or one name that is not UTF-8, and a
/// confinement that goes unseen would let a caller out of its sandbox.
fn read(process: impl Display, file: &str) -> Option<String> {
    // These files have no size, so `fs::read` would start with reads of 32 bytes.
    let mut bytes = Vec::with_capacity(4 << 10);
    let file = File::open(format!("/proc/{process}/{file}")).ok()?;
    file.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

fn field(status: &str, name: &str, radix: u32) -> u64 {
    let value = status.lines().find_map(|line| line.strip_prefix(name));
    value.and_then(|value| u64::from_str_radix(value.trim(), radix).ok()).unwrap_or(0)
}

fn inode(process: impl Display, file: &str) -> Option<(u64, u64)> {
    fs::metadata(format!("/proc/{process}/{file}")).ok().map(|it| (it.dev(), it.ino()))
}

/// gVisor makes up a number for each path to a namespace, so two paths to our own must agree.
fn is_stable(file: &str) -> bool {
    inode(OWN, file).is_some_and(|own| Some(own) == inode("thread-self", file))
}

/// Whether a file below /proc is the same for two processes. `None` if that cannot be told.
fn is_shared(one: &str, other: &str, file: &str) -> Option<bool> {
    let is_same = inode(one, file)? == inode(other, file)?;
    (is_same || is_stable(file)).then_some(is_same)
}

/// Only a process that we may trace shows its namespace, but anyone may look at its sockets.
fn shares_network(one: &str, other: &str) -> Option<bool> {
    is_shared(one, other, "ns/net").or_else(|| is_shared(one, other, "net/unix"))
}

fn seccomp_filters(status: &str) -> u64 {
    field(status, "Seccomp_filters:", 10).max(field(status, "Seccomp:", 10).min(1))
}

/// Of AppArmor or SELinux.
fn security_label(process: &str) -> Option<String> {
    let label = read(process, "attr/current")?.trim_end_matches(['\0', '\n']).to_owned();
    Some(label).filter(|label| !label.is_empty() && !label.contains("unconfined"))
}

pub fn privileges() -> Privileges {
    let status = read(OWN, "status").unwrap_or_default();
    let namespace = |file| inode(OWN, file).filter(|_| is_stable(file)).map(|(_, number)| number);
    let count = |line: &str| line.split_whitespace().nth(2)?.parse::<u64>().ok();
    let capabilities = field(&status, "CapPrm:", 16);
    Privileges {
        pid_namespace: namespace("ns/pid"),
        user_namespace: namespace("ns/user"),
        mapped_users: read(OWN, "uid_map").unwrap_or_default().lines().filter_map(count).sum(),
        no_new_privileges: field(&status, "NoNewPrivs:", 10) == 1,
        capabilities,
        can_drop_capabilities: capabilities & CAP_SETPCAP != 0,
        can_set_groups: capabilities & CAP_SETGID != 0,
    }
}

/// How the sandbox of the process that has connected differs from ours. One that cannot be
/// inspected counts as confined.
pub fn peer_sandbox(socket: BorrowedFd<'_>) -> Option<SandboxDifference> {
    let own_filters = own_filters()?;
    let pid = super::peer_credentials(socket).map_or(0, |peer| peer.pid);
    // After the comparison, since the pid of a peer that has ended may be another's by now.
    let differences = compare(&pid.to_string(), own_filters).filter(|_| !has_ended(socket));
    let Some(differences) = differences else {
        let cause = "cannot be inspected, as when it is outside the daemon's pid namespace";
        return Some(SandboxDifference { is_confined: true, cause: cause.into() });
    };
    differences.into_iter().min_by_key(|difference| !difference.is_confined)
}

/// With no /proc, nothing can be known of any process. A failure is not remembered, since one that
/// passes, as for want of a descriptor, would turn the check off for good.
fn own_filters() -> Option<u64> {
    static KNOWN: OnceLock<u64> = OnceLock::new();
    KNOWN.get().copied().or_else(|| {
        let status = read(OWN, "status").filter(|_| super::has_own_proc())?;
        Some(*KNOWN.get_or_init(|| seccomp_filters(&status)))
    })
}

/// gVisor answers with the asker's own pid, even for a socket that has no peer.
pub(super) fn shows_peers() -> bool {
    let socket = UnixDatagram::unbound().ok();
    let peer = socket.and_then(|socket| super::peer_credentials(socket.as_fd()));
    peer.is_none_or(|peer| peer.pid == 0) && super::has_own_proc()
}

fn has_ended(socket: BorrowedFd<'_>) -> bool {
    match super::socket_option(socket, SO_PEERPIDFD, -1) {
        Ok(descriptor) => {
            // SAFETY: the kernel has just made this descriptor for us.
            let process = unsafe { OwnedFd::from_raw_fd(descriptor) };
            poll(&mut [PollFd::new(&process, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
        }
        Err(error) => matches!(error.raw_os_error(), Some(libc::ESRCH | libc::EINVAL)),
    }
}

/// `None` if the peer cannot be inspected.
fn compare(peer: &str, own_filters: u64) -> Option<Vec<SandboxDifference>> {
    let mut differences = Vec::new();
    let mut add = |is_confined, cause: &str| {
        differences.push(SandboxDifference { is_confined, cause: cause.into() });
    };
    let filters = seccomp_filters(&read(peer, "status")?);
    if ["ns/mnt", "root"].iter().any(|file| is_shared(peer, OWN, file) != Some(true)) {
        let [own, system] =
            [OWN, INIT].map(|it| mounts(&read(it, "mountinfo").unwrap_or_default()));
        if let Some((point, is_confined)) =
            other_mount(&mounts(&read(peer, "mountinfo")?), &own, &system)
        {
            let cause = "because it has a different mount namespace or root";
            add(is_confined, &format!("sees different files at {point}, {cause}"));
        }
    }
    if shares_network(peer, OWN) == Some(false) {
        add(shares_network(peer, INIT) != Some(true), "has another network namespace");
    }
    if filters != own_filters {
        add(filters > own_filters, "has different seccomp filters");
    }
    let label = security_label(peer);
    if label != security_label(OWN) {
        add(label.is_some(), "has another AppArmor or SELinux label");
    }
    Some(differences)
}

/// For each mount point, the device, the folder of it that shows there, and `ro` or `rw`.
type Mounts = BTreeMap<String, String>;

fn mounts(mountinfo: &str) -> Mounts {
    let mount = |line: &str| {
        let [_, _, device, root, point, options, ..] = line.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let is_kernels = KERNEL_FOLDERS.iter().any(|folder| Path::new(point).starts_with(folder));
        (!is_kernels).then(|| (point.into(), format!("{device} {root} {options:.2}")))
    };
    mountinfo.lines().filter_map(mount).collect()
}

/// A point at which the peer sees other files, and whether that confines it. It does not where the
/// peer sees what the system has there.
fn other_mount(peer: &Mounts, own: &Mounts, system: &Mounts) -> Option<(String, bool)> {
    let points = peer.keys().chain(own.keys()).filter(|&it| peer.get(it) != own.get(it));
    let is_confined = |point| system.is_empty() || peer.get(point) != system.get(point);
    points.map(|point| (point.clone(), is_confined(point))).min_by_key(|&(_, confined)| !confined)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_confines_the_process_that_differs_from_the_system() {
        let system = mounts("1 0 8:1 / / rw\n2 1 8:2 / /data rw\n3 1 0:4 / /proc rw");
        let read_only = mounts("7 0 8:1 / / ro\n8 7 8:2 / /data rw");
        let without_data = mounts("7 0 8:1 / / rw");
        let copy = mounts("7 0 8:1 / / rw\n8 7 8:2 / /data rw\n9 7 0:9 / /proc ro");
        assert_eq!(other_mount(&read_only, &system, &system), Some(("/".into(), true)));
        assert_eq!(other_mount(&without_data, &system, &system), Some(("/data".into(), true)));
        assert_eq!(other_mount(&system, &read_only, &system), Some(("/".into(), false)));
        assert_eq!(other_mount(&system, &read_only, &Mounts::new()), Some(("/".into(), true)));
        assert_eq!(other_mount(&copy, &system, &system), None);
    }
}
