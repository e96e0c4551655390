//! Files and folders, which inherit their access list from the user's private profile.

use std::fs::{File, OpenOptions};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::{fs, io};

use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, GetFileInformationByHandle,
};

use super::check;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Removing a tree already overrides the read-only attribute.
pub fn make_removable(_folder: &Path) -> io::Result<()> {
    Ok(())
}

pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

pub fn open_special_for_writing(path: &Path) -> io::Result<File> {
    File::options().write(true).open(path)
}

pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}

#[derive(PartialEq)]
pub struct FileId([u32; 3]);

fn id_of(file: &File) -> Option<FileId> {
    let mut info = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and `info` outlives the call.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut info) }).ok()?;
    Some(FileId([info.dwVolumeSerialNumber, info.nFileIndexHigh, info.nFileIndexLow]))
}

pub fn file_id(path: &Path) -> Option<FileId> {
    // With no access asked for, a program that has the file to itself is not in the way.
    id_of(&OpenOptions::new().access_mode(0).open(path).ok()?)
}

pub fn is_same_file(file: &File, path: &Path) -> bool {
    id_of(file).is_some_and(|id| Some(id) == file_id(path))
}

/// The pipe keeps other users out.
pub fn is_owned_by_other_user(_path: &Path) -> bool {
    false
}

/// Windows has none.
pub fn umask() -> u32 {
    0
}

/// Nothing is watched, so the daemon looks at its home from time to time.
pub enum RemovalWatcher {}

impl RemovalWatcher {
    pub fn watch(_folders: &[&Path]) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub async fn next(&self) {}
}

/// With no symbolic link in it, and spelled as the file system spells it.
pub fn working_directory() -> io::Result<std::path::PathBuf> {
    dunce::canonicalize(".")
}

/// No shell here needs one.
pub fn ascii_alias(folder: &std::path::Path) -> std::io::Result<std::path::PathBuf> {
    Ok(folder.into())
}

/// An ordinary user may not make one.
pub fn symlink(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
