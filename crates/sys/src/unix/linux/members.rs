//! Which processes are a session's.
//!
//! A server leaves its parent and its Unix session, and may overwrite its environment with its
//! title. So each session's processes also carry a tag in their soft limit on file locks, which
//! Linux passes on, shows to everyone and does not enforce.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};

use super::{children_of_threads, numbered_entries, stat_field, strings, with_descendants};
use crate::SESSION_ID_VARIABLE;
use crate::unix::children::{Leaders, Processes, send, session_of};

/// The tag of what outlives the session that started it, because others use it too.
const SHARED: u64 = 633;

/// When a process started, in clock ticks, and its pid for the order within a tick.
type StartOrder = (u64, i32);

/// When each session started that has not been told to end, by its tag.
static OPEN: Mutex<BTreeMap<u64, StartOrder>> = Mutex::new(BTreeMap::new());

/// It is above any limit that someone would set, and below what means "unlimited".
fn tag_for(session_id: &str) -> u64 {
    const_fnv1a_hash::fnv1a_hash_str_64(session_id) >> 2 | 1 << 61
}

/// What a new child runs to join a session. A container's engine starts helpers that all of the
/// user's containers share, so `None` joins none.
pub fn tagger(session_id: Option<&str>) -> impl Fn() + Send + Sync + use<> {
    let current = Some(session_id.map_or(SHARED, tag_for));
    // Under a hard limit this fails, and the other signs have to do.
    move || _ = setrlimit(Resource::Locks, Rlimit { current, ..getrlimit(Resource::Locks) })
}

pub fn note_opened(processes: &Processes) {
    OPEN.lock().insert(tag_for(&processes.id), start_order(processes.leader).unwrap_or_default());
}

/// Finds the processes of a session that is ending.
pub struct Members<'a> {
    processes: &'a Processes,
    tag: u64,
    started: Option<StartOrder>,
}

impl<'a> Members<'a> {
    pub fn of_ending(processes: &'a Processes) -> Self {
        let tag = tag_for(&processes.id);
        Self { processes, tag, started: OPEN.lock().remove(&tag) }
    }

    /// The leader, and the orphans that are `known` to be the session's or show it, with all that
    /// is below them.
    pub fn list(&self, leaders: &Leaders, known: &BTreeSet<i32>) -> Vec<i32> {
        let Processes { leader, id, .. } = self.processes;
        let is_reused = self.processes.pid_is_reused(leaders);
        let belongs = |&pid: &i32| {
            known.contains(&pid)
                || session_of(pid) == Some(*leader) && !is_reused
                || match tag_of(pid) {
                    Some(tag) if tag == self.tag => true,
                    Some(tag) if OPEN.lock().contains_key(&tag) => false,
                    Some(SHARED) => session_id_of(pid).as_ref() == Some(id),
                    _ => session_id_of(pid).as_ref() == Some(id) || self.is_last_to_own(pid),
                }
        };
        // Linux gives orphans to the main thread. The others have the leaders, which may be thousands.
        let daemon = std::process::id() as i32;
        let orphans = children_of_threads(daemon, [daemon]).into_iter();
        let orphans = orphans.filter(|pid| !leaders.contains_key(pid)).filter(belongs);
        let leader = Some(*leader).filter(|pid| leaders.contains_key(pid) && !is_reused);
        with_descendants(leader.into_iter().chain(orphans).collect())
    }

    /// An orphan that has lost its tag, as under sudo, still comes from one of the sessions that
    /// are older than it. It ends with the last of them.
    fn is_last_to_own(&self, orphan: i32) -> bool {
        let Some((own, orphan)) = self.started.zip(start_order(orphan)) else { return false };
        own < orphan && OPEN.lock().values().all(|&other| orphan < other)
    }
}

/// Kills the processes of these sessions, which ignored the hangup when their daemon was killed.
pub fn kill_orphans(session_ids: &BTreeSet<String>) {
    let tags: BTreeSet<_> = session_ids.iter().map(|id| tag_for(id)).collect();
    let is_orphan = |&pid: &i32| {
        tag_of(pid).is_some_and(|tag| tags.contains(&tag))
            || session_id_of(pid).is_some_and(|id| session_ids.contains(&id))
    };
    numbered_entries("/proc").filter(is_orphan).for_each(|pid| send(pid, Signal::KILL));
}

fn tag_of(pid: i32) -> Option<u64> {
    let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
    limits.split_once("Max file locks")?.1.split_whitespace().next()?.parse().ok()
}

fn session_id_of(pid: i32) -> Option<String> {
    let prefix = format!("{SESSION_ID_VARIABLE}=");
    strings(pid, "environ").iter().find_map(|entry| Some(entry.strip_prefix(&prefix)?.into()))
}

fn start_order(pid: i32) -> Option<StartOrder> {
    Some((stat_field(pid, 19)?.parse().ok()?, pid))
}
