//! Waits for the programs of sessions to end, with no signal handler.
//!
//! In someone else's process, a thread waits for each program and for nothing else. In a process
//! that is ours, one thread waits for all of them, and for the orphans that they leave.

use std::io;
use std::sync::OnceLock;
use std::thread::{self, Thread};

use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, wait, waitid, waitpid};

use super::children::{leaders, report_exit};

const STACK_BYTES: usize = 64 << 10;
/// The child is reaped only under the lock, so that no signal goes to a pid that has been reused.
const UNTIL_EXIT: WaitIdOptions = WaitIdOptions::EXITED.union(WaitIdOptions::NOWAIT);

/// The thread that waits for every child, if there is one.
static SOLE_REAPER: OnceLock<Thread> = OnceLock::new();

/// For a process that has no children but its sessions' programs. What they leave behind stays
/// below it, where even a process that has lost every sign of its session is found.
pub fn adopt_orphans() -> io::Result<()> {
    keep_exit_statuses();
    // Without it, orphans are looked for among all processes.
    if let Err(error) = super::os::become_subreaper() {
        tracing::debug!("cannot become a subreaper: {error}");
    }
    let reaper = spawn(reap_all)?;
    SOLE_REAPER.get_or_init(|| reaper);
    Ok(())
}

/// Undoes an ignored SIGCHLD, with which the kernel would throw them away.
pub fn keep_exit_statuses() {
    // SAFETY: it installs no handler.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
}

/// For a session's program that has just been started.
pub(super) fn watch(leader: i32) -> io::Result<()> {
    match SOLE_REAPER.get() {
        Some(reaper) => reaper.unpark(),
        None => drop(spawn(move || reap_one(leader))?),
    }
    Ok(())
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    let builder = thread::Builder::new().name("reaper".into()).stack_size(STACK_BYTES);
    Ok(builder.spawn(work)?.thread().clone())
}

fn reap_all() {
    loop {
        if let Err(Errno::CHILD) = waitid(WaitId::All, UNTIL_EXIT) {
            thread::park();
        }
        let mut leaders = leaders();
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            report_exit(&mut leaders, pid.as_raw_pid(), Some(status));
        }
    }
}

fn reap_one(leader: i32) {
    let Some(pid) = Pid::from_raw(leader) else { return };
    let waited = retry_on_intr(|| waitid(WaitId::Pid(pid), UNTIL_EXIT));
    let mut leaders = leaders();
    // There is no status if the process's owner ignores SIGCHLD, or has reaped the child itself.
    let reaped = waited.and_then(|_| waitpid(Some(pid), WaitOptions::NOHANG));
    report_exit(&mut leaders, leader, reaped.ok().flatten().map(|(_, status)| status));
}
