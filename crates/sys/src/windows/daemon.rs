//! Starting the daemon so that it shares nothing with its caller.

use std::collections::BTreeSet;
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::process::{ChildStdout, Command, Stdio};
use std::{env, io};

use windows_sys::Win32::Foundation::{CloseHandle, GetHandleInformation, HANDLE_FLAG_INHERIT};
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS,
};

use super::check;

/// No documented call lists a process's handles, but they are small multiples of four.
const HIGHEST_HANDLE: usize = 1 << 16;

/// Returns the new process's stdout, on which it says that it is ready.
pub fn spawn_detached(command: &mut Command) -> io::Result<ChildStdout> {
    // A process's directory cannot be deleted, so it gets one that nobody would delete.
    if let Some(root) = env::current_exe()?.ancestors().last() {
        command.current_dir(root);
    }
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    let detached = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;
    // The caller's job may forbid leaving it.
    let mut child = match command.creation_flags(detached | CREATE_BREAKAWAY_FROM_JOB).spawn() {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            command.creation_flags(detached).spawn()?
        }
        spawned => spawned?,
    };
    Ok(child.stdout.take().expect("stdout is piped"))
}

/// Must come first in the daemon, before it opens a file or starts a thread.
pub fn become_daemon() -> io::Result<()> {
    close_inherited_handles();
    // A new process group ignores Ctrl+C, and sessions would inherit that.
    // SAFETY: no handler is passed.
    check(unsafe { SetConsoleCtrlHandler(None, 0) })
}

/// A process inherits the pipes of all its callers, and whoever reads one would wait for the daemon.
fn close_inherited_handles() {
    let own =
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()];
    let handles = (4..=HIGHEST_HANDLE).step_by(4).map(|value| value as RawHandle);
    for handle in handles.filter(|handle| !own.contains(handle)) {
        let mut flags = 0;
        // SAFETY: asking fails cleanly on what is no handle. One that can be inherited has been,
        // since this process has made none yet, and so nothing here owns it.
        unsafe {
            if GetHandleInformation(handle, &mut flags) != 0 && flags == HANDLE_FLAG_INHERIT {
                CloseHandle(handle);
            }
        }
    }
}

/// The client reads one line and closes its end, so the pipe keeps nobody waiting.
pub fn release_stdout() -> io::Result<()> {
    Ok(())
}

/// A job object keeps them.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// A handle keeps a process's exit status.
pub fn keep_exit_statuses() {}

/// A session's job ends with the daemon.
pub fn kill_orphans(_session_ids: &BTreeSet<String>) {}

/// Handles have no limit that sessions could reach.
pub fn hard_descriptor_limit() -> Option<u64> {
    None
}

pub fn descriptor_limit() -> u64 {
    u64::MAX
}

pub fn current_exe_command() -> io::Result<Command> {
    env::current_exe().map(Command::new)
}
