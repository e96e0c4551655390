//! Windows.

mod console;
mod health;
mod job;
mod pipe;
mod pty;

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command, Stdio};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, GenerateConsoleCtrlEvent, GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE,
    STD_OUTPUT_HANDLE, SetConsoleCtrlHandler,
};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS,
};

pub use self::console::{discard_typed_ahead, terminal_restorer};
pub use self::health::*;
pub use self::job::Processes;
pub use self::pipe::{is_owner, listen, socket_name};
pub use self::pty::Pty;
use crate::protocol::Shell;

pub const DEFAULT_SHELL: Shell = Shell::Powershell;
/// Whether a program on a terminal can be given pipes for its output.
pub const SPLITS_STREAMS: bool = false;
/// What a process needs from the environment to run at all.
pub const ESSENTIAL_VARIABLES: &[&str] = &[
    "PATH",
    "PATHEXT",
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "WINDIR",
    "COMSPEC",
    "USERPROFILE",
    "USERNAME",
    "APPDATA",
    "LOCALAPPDATA",
    "TEMP",
    "TMP",
];
/// For programs ported from Unix.
pub const UTF8_LOCALE: &str = "C.UTF-8";

/// Files inherit the access list of the user's profile, which is private.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Where a program that uses a Unix socket may put it.
pub fn socket_path(folder: &Path) -> io::Result<PathBuf> {
    Ok(folder.join("daemon.sock"))
}

/// Removing a tree already overrides the read-only attribute.
pub fn make_removable(_folder: &Path) -> io::Result<()> {
    Ok(())
}

pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

#[derive(PartialEq)]
pub enum FileId {}

/// Asked only about the socket, and a pipe is not a file that can be deleted.
pub fn file_id(_path: &Path) -> Option<FileId> {
    None
}

pub fn is_same_file(_file: &File, path: &Path) -> bool {
    path.exists()
}

/// Each user has a pipe of their own.
pub fn is_anothers(_path: &Path) -> bool {
    false
}

/// Nothing is watched, so the daemon looks at its home from time to time.
pub enum Removals {}

impl Removals {
    pub fn watch(_folders: &[&Path]) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub async fn next(&self) {}
}

/// Windows has none.
pub fn umask() -> u32 {
    0
}

/// ConPTY has no foreground job to ask about.
pub fn command_line(_pid: u32) -> Vec<String> {
    Vec::new()
}

/// Returns the new process's stdout, on which it says that it is ready.
pub fn spawn_detached(command: &mut Command) -> io::Result<ChildStdout> {
    // The daemon would inherit these, and whoever reads this process's output would wait for it.
    for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
        // SAFETY: neither call takes a pointer, and the second fails cleanly on a bad handle.
        unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
    }
    command.current_dir(std::env::temp_dir()).stdin(Stdio::null()).stdout(Stdio::piped());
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

/// A job object keeps them.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub fn become_daemon() -> io::Result<()> {
    // A new process group ignores Ctrl+C, and sessions would inherit that.
    // SAFETY: no handler is passed.
    check(unsafe { SetConsoleCtrlHandler(None, 0) })
}

/// The client reads one line and closes its end, so the pipe keeps nobody waiting.
pub fn release_stdout() -> io::Result<()> {
    Ok(())
}

/// There are no zombies.
pub fn reap_children() -> io::Result<()> {
    Ok(())
}

/// A session's job ends with the daemon.
pub fn kill_strays(_session_ids: &BTreeSet<String>) {}

impl Processes {
    pub fn session_id(&self) -> String {
        self.pid().to_string()
    }
}

/// Handles have no limit that a daemon would meet.
pub fn descriptor_limit() -> u64 {
    u64::MAX
}

pub fn own_program() -> io::Result<Command> {
    std::env::current_exe().map(Command::new)
}

/// Catches the console's requests to end from now on. The future ends at the first.
pub fn interrupts() -> io::Result<tokio::signal::windows::CtrlC> {
    tokio::signal::windows::ctrl_c()
}

pub fn termination_by_others() -> io::Result<impl Future<Output = ()>> {
    let mut close = tokio::signal::windows::ctrl_close()?;
    let mut stop = tokio::signal::windows::ctrl_break()?;
    Ok(async move {
        tokio::select! {
            _ = close.recv() => {}
            _ = stop.recv() => {}
        }
    })
}

/// Keeps the console's Ctrl+C from the new process.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP)
}

/// Asks the group that this process leads to end. It gets the event too.
pub fn terminate_own_group() {
    // SAFETY: the call takes no pointer.
    unsafe { GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, std::process::id()) };
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub fn open_without_waiting(path: &Path) -> io::Result<std::fs::File> {
    std::fs::File::open(path)
}

pub fn signal_name(_number: i32) -> Option<&'static str> {
    None
}

/// A code that does not fit is a failure all the same.
pub fn run_in_foreground(command: &mut Command) -> io::Result<u8> {
    Ok(command.status()?.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX))
}

pub fn user_and_group() -> Option<String> {
    None
}
