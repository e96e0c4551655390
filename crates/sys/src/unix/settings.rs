//! The limits, priorities and groups that a session takes over from its opener.

use std::collections::BTreeSet;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use shell_use_protocol::ProcessSettings;

use super::os;
use crate::{CAPABILITIES_SETTING, GROUPS_SETTING};

const NICE: &str = "nice value";
/// The values of settings are not negative.
const NICE_OFFSET: i32 = 20;

/// It runs between fork and exec, so it must not allocate. Returns whether the value now holds.
pub(super) type Apply = Box<dyn Fn() -> bool + Send + Sync>;

const LIMITS: &[(&str, Resource)] = &[
    ("ulimit -c", Resource::Core),
    ("ulimit -d", Resource::Data),
    ("ulimit -f", Resource::Fsize),
    ("ulimit -l", Resource::Memlock),
    ("ulimit -n", Resource::Nofile),
    ("ulimit -s", Resource::Stack),
    ("ulimit -t", Resource::Cpu),
    ("ulimit -u", Resource::Nproc),
    ("ulimit -v", Resource::As),
];

fn limits() -> impl Iterator<Item = (&'static str, Resource)> {
    LIMITS.iter().chain(os::settings::LIMITS).copied()
}

/// This process's.
pub fn process_settings() -> ProcessSettings {
    let limit = |(name, resource)| {
        let Rlimit { current, maximum } = getrlimit(resource);
        (name, vec![current.unwrap_or(u64::MAX), maximum.unwrap_or(u64::MAX)])
    };
    let nice = rustix::process::getpriority_process(None).unwrap_or(0) + NICE_OFFSET;
    let own = rustix::process::getegid().as_raw();
    let others = rustix::process::getgroups().unwrap_or_default().into_iter();
    let others: BTreeSet<_> = others.map(|group| group.as_raw()).filter(|&it| it != own).collect();
    let groups = [own].into_iter().chain(others).map(u64::from).collect();
    let all = limits().map(limit).chain([(NICE, vec![nice as u64]), (GROUPS_SETTING, groups)]);
    all.chain(os::settings::read()).map(|(name, value)| (name.into(), value)).collect()
}

/// Whether a process with the settings `own` could not give a child all of `wanted`.
pub fn is_more_limited(own: &ProcessSettings, wanted: &ProcessSettings) -> bool {
    own.iter().filter_map(|(name, own)| Some((name, own, wanted.get(name)?))).any(
        |(name, own, wanted)| match name.as_str() {
            NICE => own > wanted,
            _ => name.starts_with("ulimit") && own.get(1) < wanted.get(1),
        },
    )
}

/// How to apply each setting that differs from this process's. Privileges are dropped last.
pub(super) fn plan(wanted: &ProcessSettings) -> Vec<(String, Apply)> {
    let own = if wanted.is_empty() { ProcessSettings::new() } else { process_settings() };
    let differs = |(name, value): &(&String, &Vec<u64>)| own.get(*name) != Some(value);
    let mut changes: Vec<_> = wanted.iter().filter(differs).collect();
    changes.sort_by_key(|(name, _)| (*name == CAPABILITIES_SETTING, *name == "ulimit -u"));
    let step = |(name, value): (&String, &Vec<u64>)| {
        (name.clone(), applier(name, value).unwrap_or_else(|| Box::new(|| false)))
    };
    changes.into_iter().map(step).collect()
}

fn applier(name: &str, value: &[u64]) -> Option<Apply> {
    Some(match (name, value, limits().find(|limit| limit.0 == name)) {
        (_, &[soft, hard], Some((_, resource))) => {
            Box::new(move || set_limit(resource, soft, hard))
        }
        (NICE, &[nice], _) => Box::new(move || {
            let nice = nice.min(64) as i32 - NICE_OFFSET;
            rustix::process::setpriority_process(None, nice).is_ok()
        }),
        (GROUPS_SETTING, [_, ..], _) => {
            let groups: Vec<_> = value.iter().map(|&group| group as libc::gid_t).collect();
            Box::new(move || os::set_groups(&groups))
        }
        _ => return os::settings::applier(name, value),
    })
}

/// Comes as near as the hard limit allows.
fn set_limit(resource: Resource, soft: u64, hard: u64) -> bool {
    let set = |soft: u64, hard: u64| {
        let [current, maximum] = [soft, hard].map(|it| Some(it).filter(|&it| it != u64::MAX));
        setrlimit(resource, Rlimit { current, maximum }).is_ok()
    };
    let is_set = set(soft, hard);
    if !is_set {
        let hard = getrlimit(resource).maximum.unwrap_or(u64::MAX).min(hard);
        set(soft.min(hard), hard);
    }
    is_set
}

/// The daemon works for every caller, so it sheds what it can of its starter's limits.
pub(super) fn lift_own_limits() {
    for resource in [Resource::Fsize, Resource::Cpu] {
        set_limit(resource, u64::MAX, u64::MAX);
    }
    for resource in [Resource::As, Resource::Data, Resource::Nproc] {
        let hard = getrlimit(resource).maximum.unwrap_or(u64::MAX);
        set_limit(resource, hard, hard);
    }
}
