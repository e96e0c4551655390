//! The signals that would end a process before it has tidied up.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::task::Poll;

use rustix::process::{Signal, getpid, kill_process_group};
use tokio::signal::unix::{SignalKind, signal};

/// Catches Ctrl+C from now on.
pub fn interrupts() -> io::Result<tokio::signal::unix::Signal> {
    signal(SignalKind::interrupt())
}

/// Catches the other signals from now on. The future ends at the first.
pub fn termination_except_interrupt() -> io::Result<impl Future<Output = ()>> {
    let hangup = (!ignores_hangup()).then_some(SignalKind::hangup());
    let kinds = [SignalKind::terminate(), SignalKind::quit()];
    let mut signals = kinds.into_iter().chain(hangup).map(signal).collect::<Result<Vec<_>, _>>()?;
    Ok(std::future::poll_fn(move |context| {
        let came = signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready());
        if came { Poll::Ready(()) } else { Poll::Pending }
    }))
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
