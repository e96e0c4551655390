//! The namespaces, mounts and privileges of this process.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use shell_use_protocol::Confinement;

const CAP_SETGID: u64 = 1 << 6;
const CAP_SETPCAP: u64 = 1 << 8;
/// A sandbox mounts its own copies of these, and nobody's work is in them.
const KERNEL_FOLDERS: [&str; 3] = ["/proc", "/dev", "/sys"];

fn namespace(kind: &str) -> String {
    fs::read_link(format!("/proc/self/ns/{kind}")).unwrap_or_default().display().to_string()
}

/// procfs refuses a whole file for one missing field or one name that is not UTF-8, and a
/// confinement that goes unseen would let a caller out of its sandbox.
fn own_file(name: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/self/{name}")).unwrap_or_default()).into()
}

/// Quick to get. Two processes with the same one see the same files.
pub fn sandbox_id() -> String {
    let root = fs::metadata("/").map(|root| (root.dev(), root.ino())).unwrap_or_default();
    format!("{} {root:?} {}", namespace("mnt"), super::settings::has_seccomp())
}

pub fn confinement(with_mounts: bool) -> Confinement {
    let status = own_file("status");
    let field = |name: &str, radix| {
        let value = status.lines().find_map(|line| line.strip_prefix(name));
        value.and_then(|value| u64::from_str_radix(value.trim(), radix).ok()).unwrap_or(0)
    };
    let count = |line: &str| line.split_whitespace().nth(2)?.parse::<u64>().ok();
    let label = own_file("attr/current").trim_end_matches(['\0', '\n']).to_owned();
    let capabilities = field("CapPrm:", 16);
    Confinement {
        mounts: if with_mounts { mounts(&own_file("mountinfo")) } else { BTreeMap::new() },
        network_namespace: namespace("net"),
        pid_namespace: namespace("pid"),
        user_namespace: namespace("user"),
        mapped_users: own_file("uid_map").lines().filter_map(count).sum(),
        seccomp_filters: field("Seccomp_filters:", 10).max(field("Seccomp:", 10).min(1)),
        security_label: if label.contains("unconfined") { String::new() } else { label },
        no_new_privileges: field("NoNewPrivs:", 10) == 1,
        capabilities,
        can_drop_capabilities: capabilities & CAP_SETPCAP != 0,
        can_set_groups: capabilities & CAP_SETGID != 0,
    }
}

/// For each mount point, the device, the folder of it that shows there, and `ro` or `rw`.
fn mounts(mountinfo: &str) -> BTreeMap<String, String> {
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
