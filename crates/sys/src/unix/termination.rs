//! The signals that would end a process before it has tidied up.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;

use rustix::process::{Signal, getpid, kill_process_group};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// tokio's own handler wakes its runtime with `send`, which a sandbox may deny. This one has a pipe.
pub struct CaughtSignals(AsyncFd<OwnedFd>);

impl CaughtSignals {
    fn new(signals: impl IntoIterator<Item = i32>) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        // The handlers stay for good, and a pipe with no reader would raise SIGPIPE.
        let ends = Arc::new((writer, reader.try_clone()?));
        for signal in signals {
            let ends = ends.clone();
            let wake = move || _ = rustix::io::write(&ends.0, &[0]);
            // SAFETY: the action is one async-signal-safe system call.
            unsafe { signal_hook_registry::register(signal, wake) }?;
        }
        super::pty::watch(reader.into(), Interest::READABLE).map(Self)
    }

    /// `None` if the runtime has ended.
    pub async fn recv(&mut self) -> Option<()> {
        let drain = |pipe: &OwnedFd| Ok(rustix::io::read(pipe, &mut [0; 64])?);
        self.0.async_io(Interest::READABLE, drain).await.ok().map(drop)
    }
}

/// Catches Ctrl+C from now on.
pub fn interrupts() -> io::Result<CaughtSignals> {
    CaughtSignals::new([libc::SIGINT])
}

/// Catches the other signals from now on. The future ends at the first.
pub fn termination_except_interrupt() -> io::Result<impl Future<Output = ()>> {
    let hangup = (!ignores_hangup()).then_some(libc::SIGHUP);
    let mut signals = CaughtSignals::new([libc::SIGTERM, libc::SIGQUIT].into_iter().chain(hangup))?;
    Ok(async move { signals.recv().await.unwrap_or_default() })
}

/// Keeps the terminal's Ctrl+C from the new process.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Asks the group that this process leads to end. It gets the signal too.
pub fn terminate_own_group() {
    kill_process_group(getpid(), Signal::TERM).ok();
}

/// As under `nohup`, which a handler would undo.
fn ignores_hangup() -> bool {
    // SAFETY: the struct is plain data, and with no new action the call only reads the current one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
