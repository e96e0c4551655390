//! What `doctor` asks of any Unix.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use rustix::fs::{Access, access, statvfs};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};

#[cfg(target_os = "linux")]
pub use super::os::diagnostics::*;
use crate::Ownership;

pub const USES_LOCALE_AND_TERMINFO: bool = true;

/// Whether a file, or the entries of a folder, could be written. Nothing is.
pub fn check_writable(path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if is_pseudo_filesystem(path) {
        return Err(io::Error::other("it is one of the kernel's own folders"));
    }
    let enter = if path.is_dir() { Access::EXEC_OK } else { Access::empty() };
    Ok(access(path, Access::WRITE_OK | enter)?)
}

pub fn ownership(path: &Path) -> Option<Ownership> {
    let metadata = path.metadata().ok()?;
    let user = metadata.uid();
    Some(Ownership { user, is_own: user == geteuid().as_raw(), mode: metadata.mode() & 0o7777 })
}

/// How much more can be written on the disk that holds `path`.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let disk = statvfs(path)?;
    if disk.f_blocks == 0 {
        return Err(io::Error::other("its file system has no size"));
    }
    // Some file systems do not count their files.
    let is_out_of_files = disk.f_files > 0 && disk.f_favail == 0;
    let blocks = if geteuid().is_root() { disk.f_bfree } else { disk.f_bavail };
    Ok(if is_out_of_files { 0 } else { blocks.saturating_mul(disk.f_frsize) })
}

pub fn socket_address(run_dir: &Path) -> io::Result<String> {
    Ok(super::socket_path(run_dir)?.display().to_string())
}

/// Whether a call failed for want of descriptors, processes or memory.
pub fn is_out_of_resources(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::EAGAIN | libc::ENOMEM))
}

/// Starts a program that cannot reach the caller's terminal, and that `kill_with_group` can end.
pub fn spawn_in_own_session(command: &mut Command) -> io::Result<Child> {
    // SAFETY: setsid is async-signal-safe, and nothing is allocated.
    unsafe { command.pre_exec(super::children::start_session) };
    command.spawn()
}

/// Kills a child that has not been waited for, with its process group.
pub fn kill_with_group(child: &mut Child) {
    kill_process_group(Pid::from_child(child), Signal::KILL).ok();
}

/// What a person types to let a stopped process go on.
pub fn resume_command(pid: i64) -> Option<String> {
    Some(format!("kill -CONT {pid}"))
}

pub fn kill_command(pid: i64) -> String {
    format!("kill -KILL {pid}")
}
