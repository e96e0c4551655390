//! Which processes are a session's.
//!
//! A server leaves its parent and its Unix session, and may overwrite its environment with its
//! title. So each session's processes also carry a tag in their soft limit on file locks, which
//! Linux passes on, shows to everyone and does not enforce.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::DirEntryExt;

use parking_lot::Mutex;
use procfs::process::{LimitValue, Process};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};

use super::{children_of_threads, numbered_entries, session_id_of, stat, with_descendants};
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
    /// Orphans come to this process, and all of them are from its sessions.
    adopts_orphans: bool,
}

impl<'a> Members<'a> {
    pub fn of_ending(processes: &'a Processes) -> Self {
        let tag = tag_for(&processes.id);
        let adopts_orphans = matches!(rustix::process::child_subreaper(), Ok(Some(_)));
        Self { processes, tag, started: OPEN.lock().remove(&tag), adopts_orphans }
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
        let orphans = self.possible_orphans().into_iter();
        let orphans = orphans.filter(|pid| !leaders.contains_key(pid)).filter(belongs);
        let leader = Some(*leader).filter(|pid| leaders.contains_key(pid) && !is_reused);
        with_descendants(leader.into_iter().chain(orphans).collect())
    }

    fn possible_orphans(&self) -> Vec<i32> {
        if self.adopts_orphans {
            // Linux gives them to the main thread. The others have the leaders, which may be thousands.
            let own = std::process::id() as i32;
            return children_of_threads(own, [own]);
        }
        let since = self.started.map_or(0, |(ticks, _)| ticks);
        // An init that reaps nothing, as in many containers, leaves zombies for ever.
        let is_alive = |&pid: &i32| stat(pid).is_some_and(|it| it.state != 'Z');
        started_since(since).into_iter().filter(is_alive).collect()
    }

    /// An orphan that has lost its tag, as under sudo, still comes from one of the sessions that
    /// are older than it. It ends with the last of them.
    fn is_last_to_own(&self, orphan: i32) -> bool {
        let Some((own, orphan)) = self.started.zip(start_order(orphan)) else { return false };
        self.adopts_orphans && own < orphan && OPEN.lock().values().all(|&other| orphan < other)
    }
}

/// Reading every process's start would be a third of a short test, so the starts are remembered. A
/// pid that is used again has a folder with another inode.
fn started_since(ticks: u64) -> Vec<i32> {
    static STARTS: Mutex<BTreeMap<(i32, u64), u64>> = Mutex::new(BTreeMap::new());
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes =
        entries.filter_map(|it| Some((it.file_name().to_str()?.parse().ok()?, it.ino())));
    let mut starts = STARTS.lock();
    let with_start = |process @ (pid, inode): (i32, u64)| {
        // 1 stands for an inode that the kernel could not make.
        let known = starts.get(&process).copied().filter(|_| inode > 1);
        Some((process, known.or_else(|| Some(stat(pid)?.starttime))?))
    };
    *starts = processes.filter_map(with_start).collect();
    starts.iter().filter(|(_, start)| **start >= ticks).map(|((pid, _), _)| *pid).collect()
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
    match Process::new(pid).ok()?.limits().ok()?.max_file_locks.soft_limit {
        LimitValue::Value(tag) => Some(tag),
        LimitValue::Unlimited => None,
    }
}

fn start_order(pid: i32) -> Option<StartOrder> {
    Some((stat(pid)?.starttime, pid))
}
