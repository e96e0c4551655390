//! The settings of a process that only Linux has.

use libc::{c_long, c_ulong};
use rustix::process::Resource;

use crate::CAPABILITIES_SETTING;
use crate::unix::settings::Apply;

pub const LIMITS: &[(&str, Resource)] = &[
    ("ulimit -e", Resource::Nice),
    ("ulimit -i", Resource::Sigpending),
    ("ulimit -m", Resource::Rss),
    ("ulimit -q", Resource::Msgqueue),
    ("ulimit -r", Resource::Rtprio),
    ("ulimit -x", Resource::Locks),
];
const AFFINITY: &str = "CPU affinity";
const IO_PRIORITY: &str = "I/O priority";
const POLICY: &str = "scheduling policy";
const NO_NEW_PRIVILEGES: &str = "no_new_privs";
const IOPRIO_WHO_PROCESS: c_long = 1;

fn prctl(option: i32, argument: c_ulong) -> i32 {
    let unused: c_ulong = 0;
    // SAFETY: the options used here take no pointer.
    unsafe { libc::prctl(option, argument, unused, unused, unused) }
}

/// The most capabilities that a child can get.
fn bounding_set() -> u64 {
    (0..64).filter(|&bit| prctl(libc::PR_CAPBSET_READ, bit) == 1).map(|bit| 1 << bit).sum()
}

pub fn read() -> Vec<(&'static str, Vec<u64>)> {
    let mut cpus = [0u64; 16];
    // SAFETY: the size is that of `cpus`, and the other calls take no pointer.
    let (affinity, io_priority, policy) = unsafe {
        (
            libc::syscall(libc::SYS_sched_getaffinity, 0, size_of_val(&cpus), cpus.as_mut_ptr()),
            libc::syscall(libc::SYS_ioprio_get, IOPRIO_WHO_PROCESS, 0),
            libc::syscall(libc::SYS_sched_getscheduler, 0),
        )
    };
    let one = |value: c_long| Some(vec![u64::try_from(value).ok()?]);
    let settings = [
        (AFFINITY, usize::try_from(affinity).ok().map(|bytes| cpus[..bytes.div_ceil(8)].to_vec())),
        (IO_PRIORITY, one(io_priority)),
        (POLICY, one(policy)),
        (NO_NEW_PRIVILEGES, one(prctl(libc::PR_GET_NO_NEW_PRIVS, 0).into())),
        (CAPABILITIES_SETTING, Some(vec![bounding_set()])),
    ];
    settings.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

pub fn applier(name: &str, value: &[u64]) -> Option<Apply> {
    let (cpus, first) = (value.to_vec(), *value.first()?);
    Some(match name {
        // SAFETY: the size and the pointer are those of `cpus`.
        AFFINITY => Box::new(move || unsafe {
            libc::syscall(libc::SYS_sched_setaffinity, 0, 8 * cpus.len(), cpus.as_ptr()) == 0
        }),
        // SAFETY: it takes no pointer.
        IO_PRIORITY => Box::new(move || unsafe {
            libc::syscall(libc::SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, first) == 0
        }),
        // SAFETY: the kernel's `sched_param` is one int.
        POLICY => Box::new(move || unsafe {
            libc::syscall(libc::SYS_sched_setscheduler, 0, first, &0i32) == 0
        }),
        NO_NEW_PRIVILEGES => {
            Box::new(move || first == 1 && prctl(libc::PR_SET_NO_NEW_PRIVS, 1) == 0)
        }
        CAPABILITIES_SETTING => Box::new(move || {
            for bit in (0..64).filter(|bit| first & (1 << bit) == 0) {
                prctl(libc::PR_CAPBSET_DROP, bit);
            }
            bounding_set() == first
        }),
        _ => return None,
    })
}
