//! The terminal inside a Podman container. The session's own shows only Podman's client, which
//! passes everything on through conmon, and so always reads.

use std::fs::File;
use std::sync::OnceLock;

use rustix::fs::{Mode, OFlags};

use super::{all_stats, children, session_id_of, stat, threads};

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
            let is_ours = |pid: &i32| session_id_of(*pid).as_ref() == Some(&self.session_id);
            let mut conmons = all_stats().filter(|it| it.comm == "conmon").map(|it| it.pid);
            // The runtime, too, is conmon's child for a moment, and has no terminal.
            let has_terminal = |pid: &i32| foreground_of(*pid).is_some();
            let found = conmons.find_map(|it| {
                Some((it, children(it).into_iter().filter(has_terminal).find(is_ours)?))
            })?;
            self.processes.set(found).ok();
        }
        let &(conmon, init) = self.processes.get()?;
        (stat(init)?.ppid == conmon).then_some(init)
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
        let runs = |thread| stat(thread).is_some_and(|it| matches!(it.state, 'R' | 'D'));
        // In both orders, since each wakes the other.
        [client, conmon, client].into_iter().flat_map(threads).any(runs)
    }
}

fn foreground_of(pid: i32) -> Option<u32> {
    u32::try_from(stat(pid)?.tpgid).ok().filter(|&group| group > 0)
}
