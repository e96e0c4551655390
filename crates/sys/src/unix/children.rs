//! Starting and ending the processes of sessions.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, PipeWriter, Read};
use std::ops::Range;
use std::os::fd::{OwnedFd, RawFd};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rustix::fs::Mode;
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, WaitStatus, kill_process, setrlimit,
    waitid,
};
use shell_use_protocol::{Launch, Survivors};
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout};

use crate::{ExitStatus, SESSION_ID_VARIABLE, block_in_place, signal_name};

/// How long processes get to clean up before they are killed.
const GRACE_PERIOD: Duration = Duration::from_millis(500);
/// A process stuck in the kernel, or another user's, cannot be ended.
const KILL_TIMEOUT: Duration = Duration::from_secs(2);
/// What an engine gets to remove a container.
const REMOVAL_TIME: Duration = Duration::from_secs(5);
/// For a new process to get its first turn on a loaded machine.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);
/// Nothing tells when a child has stopped, or when an orphan that has gone to init has ended.
const POLL_INTERVAL: Range<Duration> = Duration::from_millis(1)..Duration::from_millis(25);

/// Each running session leader, with the session's id and where its status goes.
pub(super) type Leaders = BTreeMap<i32, (String, oneshot::Sender<ExitStatus>)>;

/// The descriptor limit that the daemon started with, for a session whose opener names none.
pub(super) static ORIGINAL_FILE_LIMIT: OnceLock<Rlimit> = OnceLock::new();
static LEADERS: Mutex<Leaders> = Mutex::new(BTreeMap::new());
static REAPED: Notify = Notify::const_new();

/// How many programs are starting, and the children that have been reaped meanwhile. One of those
/// may turn out to be a leader. It is locked after `LEADERS`.
static STARTING: Mutex<(usize, BTreeMap<i32, Option<WaitStatus>>)> =
    Mutex::new((0, BTreeMap::new()));

struct StartGuard;

impl StartGuard {
    fn new() -> Self {
        STARTING.lock().0 += 1;
        Self
    }
}

impl Drop for StartGuard {
    fn drop(&mut self) {
        let (count, reaped) = &mut *STARTING.lock();
        *count -= 1;
        if *count == 0 {
            reaped.clear();
        }
    }
}

/// While this is held nothing is reaped.
pub(super) fn leaders() -> MutexGuard<'static, Leaders> {
    LEADERS.try_lock().unwrap_or_else(|| block_in_place(|| LEADERS.lock()))
}

pub(super) fn unblock_signals() {
    // SAFETY: an all-zero set is the empty set, and sigprocmask is async-signal-safe.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut()) };
}

/// rustix's `setsid` takes for granted that the result is a pid, and gVisor's is 0.
pub(super) fn start_session() -> io::Result<()> {
    // SAFETY: it takes no pointer, and is async-signal-safe.
    if unsafe { libc::setsid() } == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Starts a program on a terminal. portable-pty's own spawn would hide a failed exec, lose the
/// signal that ends the program, and pass on ignored signals.
pub(super) fn spawn(
    launch: &Launch,
    id: &str,
    terminal: &File,
    pipes: Option<[PipeWriter; 2]>,
) -> io::Result<(Processes, oneshot::Receiver<ExitStatus>)> {
    let mut command = Command::new(&launch.executable);
    command.args(&launch.argv[1..]).current_dir(&launch.environment.cwd);
    command.env_clear().envs(launch.environment.env.iter().cloned()).env(SESSION_ID_VARIABLE, id);
    let terminal = OwnedFd::from(terminal.try_clone()?);
    let pipes = pipes.map(|pipes| pipes.map(OwnedFd::from));
    let umask = Mode::from_bits_truncate(launch.environment.umask as _);
    let (settings, starts_paused) = (&launch.environment.settings, launch.starts_paused);
    let file_limit = ORIGINAL_FILE_LIMIT.get().copied().filter(|_| settings.is_empty());
    let (names, appliers): (Vec<_>, Vec<_>) = super::settings::plan(settings).into_iter().unzip();
    let stops_at_exec = starts_paused && super::os::can_stop_at_exec();
    let inherits_stdin = launch.inherits_stdin;
    let has_container = launch.container_engine().is_some();
    let tag = super::os::tagger((!has_container).then_some(id));
    // The child writes the index of each setting that it could not apply.
    let (mut failures, failure_writer) = io::pipe()?;
    let set_up = move |error_pipe: Option<RawFd>| {
        for signal in 1..32 {
            // SAFETY: it installs no handler.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        start_session()?;
        unblock_signals();
        rustix::process::ioctl_tiocsctty(&terminal)?;
        if !inherits_stdin {
            rustix::stdio::dup2_stdin(&terminal)?;
        }
        let [stdout, stderr] = pipes.as_ref().map_or([&terminal; 2], |pipes| pipes.each_ref());
        rustix::stdio::dup2_stdout(stdout)?;
        rustix::stdio::dup2_stderr(stderr)?;
        rustix::process::umask(umask);
        for (index, _) in (0..=u8::MAX).zip(&appliers).filter(|(_, apply)| !apply()) {
            rustix::io::write(&failure_writer, &[index])?;
        }
        tag();
        if pipes.is_none() {
            super::os::keep_descriptors_from_child(error_pipe);
        }
        if stops_at_exec {
            super::os::stop_at_exec();
        }
        file_limit.map_or(Ok(()), |limit| Ok(setrlimit(Resource::Nofile, limit)?))
    };
    let _starting = StartGuard::new();
    // It returns once the program is loaded, which takes long on a busy machine or a slow disk.
    // SAFETY: each call in `set_up` is one system call, and nothing is allocated.
    let leader = block_in_place(|| unsafe { super::os::spawn(command, &launch.argv[0], set_up) })?;
    if starts_paused {
        send(leader, Signal::STOP);
    }
    let mut failed = [0; 256];
    let count = rustix::io::ioctl_fionread(&failures).unwrap_or(0).min(256) as usize;
    failures.read_exact(&mut failed[..count]).ok();
    let unapplied =
        failed[..count].iter().map(|&index| names[usize::from(index)].clone()).collect();
    let (mut leaders, (sender, exit)) = (leaders(), oneshot::channel());
    let early_exit = STARTING.lock().1.remove(&leader);
    if early_exit.is_none() {
        super::reaper::watch(leader).inspect_err(|_| send(leader, Signal::KILL))?;
    }
    leaders.insert(leader, (id.to_owned(), sender));
    if let Some(status) = early_exit {
        report_exit(&mut leaders, leader, status);
    }
    let processes = Processes { leader, id: id.to_owned(), unapplied, has_container };
    super::os::note_opened(&processes);
    Ok((processes, exit))
}

/// Tells a session of its program's end.
pub(super) fn report_exit(leaders: &mut Leaders, pid: i32, status: Option<WaitStatus>) {
    if let Some((_, session)) = leaders.remove(&pid) {
        let code = status.and_then(exit_code).unwrap_or(-1).into();
        let signal = status.and_then(WaitStatus::terminating_signal).and_then(signal_name);
        // The session may have been closed.
        session.send(ExitStatus { code, signal }).ok();
    } else if let (1.., reaped) = &mut *STARTING.lock() {
        reaped.insert(pid, status);
    }
    REAPED.notify_waiters();
}

/// 128+n for death by signal n, and `None` for a process that has only stopped.
pub(super) fn exit_code(status: WaitStatus) -> Option<i32> {
    status.terminating_signal().map(|number| 128 + number).or(status.exit_status())
}

/// Everything that one session has started.
#[derive(Debug, Clone)]
pub struct Processes {
    /// Its leader starts another process to remove that, which must be left to finish.
    has_container: bool,
    pub(super) leader: i32,
    pub(super) id: String,
    unapplied: Vec<String>,
}

impl Processes {
    pub fn pid(&self) -> u32 {
        self.leader as u32
    }

    /// The names of the opener's settings that the program has not got.
    pub fn unapplied_settings(&self) -> &[String] {
        &self.unapplied
    }

    /// Lets a program run that was started paused.
    pub async fn resume(&self) {
        // Until it has stopped, a SIGSTOP may still be on its way, and would undo the SIGCONT.
        let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let is_running = |pid| matches!(waitid(WaitId::Pid(pid), options), Ok(None));
        let started = Instant::now();
        while started.elapsed() < STOP_TIMEOUT {
            if !Pid::from_raw(self.leader).is_some_and(is_running) {
                break;
            }
            tokio::time::sleep(poll_interval(started)).await;
        }
        self.signal_leader(Signal::CONT);
    }

    /// Whether the leader's pid has been given to another session since.
    pub(super) fn pid_is_reused(&self, leaders: &Leaders) -> bool {
        leaders.get(&self.leader).is_some_and(|(id, _)| *id != self.id)
    }

    pub fn kill_leader(&self) {
        self.signal_leader(Signal::KILL);
    }

    fn signal_leader(&self, signal: Signal) {
        let leaders = leaders();
        if leaders.get(&self.leader).is_some_and(|(id, _)| *id == self.id) {
            send(self.leader, signal);
        }
    }

    /// Asks every process to end, and kills those that do not.
    pub async fn end(&self) -> Survivors {
        let (started, members) = (Instant::now(), super::os::Members::of_ending(self));
        let mut signalled = BTreeSet::new();
        let extra = if self.has_container { REMOVAL_TIME } else { Duration::ZERO };
        while started.elapsed() < KILL_TIMEOUT + extra {
            let reaped = REAPED.notified();
            {
                let leaders = leaders();
                let members = members.list(&leaders, &signalled);
                if members.is_empty() {
                    return Survivors::default();
                }
                let spares_new = self.has_container && !signalled.is_empty();
                for pid in members {
                    if signalled.insert(pid) && !spares_new {
                        for signal in [Signal::HUP, Signal::TERM, Signal::CONT] {
                            send(pid, signal);
                        }
                    } else if started.elapsed() >= GRACE_PERIOD + extra {
                        send(pid, Signal::KILL);
                    }
                }
            }
            timeout(poll_interval(started), reaped).await.ok();
        }
        let left = members.list(&leaders(), &signalled);
        Survivors(left.into_iter().filter_map(|pid| with_name(pid as u32)).collect())
    }
}

fn poll_interval(started: Instant) -> Duration {
    (started.elapsed() / 2).clamp(POLL_INTERVAL.start, POLL_INTERVAL.end)
}

/// Without its arguments, which may hold a secret. `None` for a zombie.
fn with_name(pid: u32) -> Option<(u32, String)> {
    let words = super::os::command_line(pid);
    Some((pid, words.first()?.split(' ').next()?.into()))
}

pub(super) fn send(pid: i32, signal: Signal) {
    // It may have just exited.
    Pid::from_raw(pid).map(|pid| kill_process(pid, signal));
}

pub(super) fn session_of(pid: i32) -> Option<i32> {
    // SAFETY: getsid takes no pointer. rustix's would panic on a kernel thread's session, 0.
    Some(unsafe { libc::getsid(pid) }).filter(|&session| session > 0)
}
