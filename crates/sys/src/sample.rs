//! What the kernel shows of a terminal's foreground job at one moment.

use std::time::Duration;

use crate::LineDiscipline;

/// Which processes to look at.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scope {
    /// The foreground process group and its descendants, in any group or session. If none of them
    /// reads the terminal, also a process elsewhere that does, as pinentry does for gpg.
    Job,
    /// The same without that other process, which takes a look at every process to find.
    Descendants,
    /// Only the leader of that group.
    Leader,
    /// The group and its descendants, with no more than macOS tells: each blocked thread is hidden.
    Counters,
}

/// A sample lists parents before their children.
#[derive(Debug, Clone, Default)]
pub struct ProcessSample {
    pub pid: u32,
    pub parent: u32,
    pub name: String,
    /// It may read the terminal.
    pub in_foreground: bool,
    /// The kernel shows its counters, but not what it waits for.
    pub is_opaque: bool,
    /// It has a handler for `SIGALRM`. The kernel does not show whether an alarm is set.
    pub expects_alarm: bool,
    /// It may read a second terminal, to which an ancestor passes on what it reads from the first.
    pub is_relayed_to: bool,
    /// The settings of that second terminal, if this is the ancestor.
    pub relays_to: Option<LineDiscipline>,
    pub threads: Vec<ThreadSample>,
}

#[derive(Debug, Clone)]
pub struct ThreadSample {
    pub id: u32,
    pub state: ThreadState,
    /// How often it has been scheduled, if the kernel counts that. macOS counts for a whole process.
    pub runs: Option<u64>,
    /// How long it has been running or ready to run.
    pub busy_time: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ThreadState {
    /// Or it ran while the sample was taken.
    Running,
    Stopped,
    /// Blocked, and the kernel will not say on what.
    Hidden,
    Blocked(WakeSources),
}

/// What can end a thread's wait. With none of these, only another thread, a child or a signal can.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct WakeSources {
    pub terminal: bool,
    /// The terminal is in a runtime's list of all open files, as in Go, which need not mean a read.
    pub edge_triggered: bool,
    /// Any descriptor but the terminal, or a call that we do not know.
    pub other: bool,
    /// Standard input, where that is not the terminal.
    pub stdin: bool,
    pub socket: bool,
    /// A Unix socket that is connected to a server.
    pub local_server: bool,
    /// An inotify descriptor or a named pipe.
    pub files: bool,
    /// The descriptor of another terminal's master side.
    pub pty_master: Option<i32>,
    /// How long ago it sent a request on a TCP connection that has been silent since.
    pub request_age: Option<Duration>,
    pub timer: Option<ThreadTimer>,
    /// The call is a plain sleep, which only its timer ends.
    pub is_sleep: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ThreadTimer {
    /// Counted from when the thread blocked, which the kernel does not tell.
    Total(Duration),
    Remaining(Duration),
}

impl ThreadTimer {
    pub fn duration(self) -> Duration {
        let (Self::Total(duration) | Self::Remaining(duration)) = self;
        duration
    }
}

impl ThreadSample {
    pub fn wake_sources(&self) -> Option<&WakeSources> {
        if let ThreadState::Blocked(sources) = &self.state { Some(sources) } else { None }
    }
}

impl ProcessSample {
    pub fn has_thread(&self, state: ThreadState) -> bool {
        self.threads.iter().any(|thread| thread.state == state)
    }

    pub fn reads_terminal(&self) -> bool {
        self.wake_sources().any(|wait| wait.terminal)
    }

    /// One for each of its blocked threads.
    pub fn wake_sources(&self) -> impl Iterator<Item = &WakeSources> {
        self.threads.iter().filter_map(ThreadSample::wake_sources)
    }
}
