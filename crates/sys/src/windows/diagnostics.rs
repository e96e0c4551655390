//! What `doctor` asks of Windows.

use std::fs::OpenOptions;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::process::{Child, Command};
use std::ptr::null_mut;

use widestring::U16CString;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_WRITE_DATA, GetDiskFreeSpaceExW,
};

use super::check;
use crate::Ownership;

pub const USES_LOCALE_AND_TERMINFO: bool = false;

/// Whether a file, or the entries of a folder, could be written. Nothing is.
pub fn check_writable(path: &Path) -> io::Result<()> {
    // The flag lets a folder be opened, and of a folder this right is that to add a file.
    let mut options = OpenOptions::new();
    options.access_mode(FILE_WRITE_DATA).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    options.open(path).map(drop)
}

/// Access lists have no mode to show.
pub fn ownership(_path: &Path) -> Option<Ownership> {
    None
}

/// How much more can be written on the disk that holds `path`.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let (path, mut free) = (U16CString::from_os_str_truncate(path), 0);
    // SAFETY: the path ends in a zero, and the results that are not wanted may be null.
    check(unsafe { GetDiskFreeSpaceExW(path.as_ptr(), &mut free, null_mut(), null_mut()) })?;
    Ok(free)
}

pub fn socket_address(_run_dir: &Path) -> io::Result<String> {
    Ok("a named pipe".into())
}

pub fn is_out_of_resources(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::OutOfMemory
}

pub fn spawn_in_own_session(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}

pub fn kill_with_group(child: &mut Child) {
    child.kill().ok();
}

/// No signal stops a process here.
pub fn resume_command(_pid: i64) -> Option<String> {
    None
}

pub fn kill_command(pid: i64) -> String {
    format!("taskkill /F /PID {pid}")
}
