//! The terminal inside a Podman container. The session's own shows only Podman's client, which
//! passes everything on through conmon, and so always reads.

use std::fs;
use std::fs::File;
use std::sync::OnceLock;

use rustix::fs::{Mode, OFlags};

use super::{children, environment, numbered_entries, stat_field, threads};
use crate::SESSION_ID_VARIABLE;

pub struct ContainerTerminal {
    session_id: String,
    /// conmon, and the container's first process.
    processes: OnceLock<(i32, i32)>,
}

impl ContainerTerminal {
    pub fn new(session_id: &str) -> Self {
        Self { session_id: session_id.into(), processes: OnceLock::new() }
    }

    /// `None` until the container has started.
    pub fn init(&self) -> Option<i32> {
        if self.processes.get().is_none() {
            let is_conmon =
                |pid: &i32| fs::read(format!("/proc/{pid}/comm")).is_ok_and(|it| it == b"conmon\n");
            let is_ours = |pid: &i32| {
                environment(*pid as u32)
                    .iter()
                    .any(|(name, id)| name == SESSION_ID_VARIABLE && *id == *self.session_id)
            };
            let mut conmons = numbered_entries("/proc").filter(is_conmon);
            // The runtime, too, is conmon's child for a moment, and has no terminal.
            let has_terminal = |pid: &i32| foreground_of(*pid).is_some();
            let found = conmons.find_map(|it| {
                Some((it, children(it).into_iter().filter(has_terminal).find(is_ours)?))
            })?;
            self.processes.set(found).ok();
        }
        let &(conmon, init) = self.processes.get()?;
        (stat_field(init, 1)?.parse() == Ok(conmon)).then_some(init)
    }

    /// It must be closed soon, since conmon waits for that when the container ends.
    pub fn open(&self) -> Option<File> {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        rustix::fs::open(format!("/proc/{}/fd/0", self.init()?), flags, Mode::empty())
            .ok()
            .map(File::from)
    }

    pub fn foreground(&self) -> Option<u32> {
        foreground_of(self.init()?)
    }

    /// Whether bytes may be on their way between the two terminals.
    pub fn is_relaying(&self, client: i32) -> bool {
        let Some(&(conmon, _)) = self.processes.get() else { return false };
        let runs = |thread| matches!(stat_field(thread, 0).as_deref(), Some("R" | "D"));
        // In both orders, since each wakes the other.
        [client, conmon, client].into_iter().flat_map(threads).any(runs)
    }
}

fn foreground_of(pid: i32) -> Option<u32> {
    stat_field(pid, 5)?.parse().ok().filter(|&group| group > 0)
}
