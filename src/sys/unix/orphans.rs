//! Processes that ignored the hangup when their daemon was killed.

use std::collections::BTreeSet;
use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use super::Processes;
use crate::sys::SESSION_ID_VARIABLE;

impl Processes {
    pub fn session_id(&self) -> String {
        self.id.clone()
    }
}

/// Kills whatever has one of these session ids in its environment. Without /proc it finds nothing.
pub fn kill_orphans(session_ids: &BTreeSet<String>) {
    let prefix = format!("{SESSION_ID_VARIABLE}=");
    let is_orphan = |pid: &i32| {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        String::from_utf8_lossy(&environment)
            .split('\0')
            .any(|entry| entry.strip_prefix(&prefix).is_some_and(|id| session_ids.contains(id)))
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for pid in pids.filter(is_orphan).filter_map(Pid::from_raw) {
        // It may have ended by itself a moment ago.
        kill_process(pid, Signal::KILL).ok();
    }
}
