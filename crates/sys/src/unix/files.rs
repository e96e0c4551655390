//! Files and folders that only their owner can read.

use std::fs::{DirBuilder, File, OpenOptions, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::Mode;

/// A folder that is already there and in use keeps its mode: it may be `/tmp`.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let metadata = fs::metadata(path)?;
    let is_open_to_others = metadata.mode() & 0o077 != 0 && metadata.mode() & 0o200 != 0;
    if is_open_to_others
        && metadata.uid() == rustix::process::geteuid().as_raw()
        && fs::read_dir(path)?.next().is_none()
    {
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// A folder that is only this user's, in one that all users share.
pub fn user_folder_in(temporary: &Path) -> io::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = temporary.join(format!("shell-use-{user}"));
    create_private_dir(&folder)?;
    let metadata = fs::symlink_metadata(&folder)?;
    if !metadata.is_dir() || metadata.uid() != user || metadata.mode() & 0o077 != 0 {
        let message = format!("{} is not a private folder of this user", folder.display());
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
    }
    Ok(folder)
}

/// Whether a sandbox's rule has refused a call, and not a file's permissions.
pub fn is_forbidden(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::EPERM)
}

/// Lets a folder's owner list and empty it.
pub fn make_removable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

/// For reading. A FIFO would otherwise wait for a writer.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

#[derive(PartialEq)]
pub struct FileId(u64, u64);

fn id_of(metadata: fs::Metadata) -> FileId {
    FileId(metadata.dev(), metadata.ino())
}

pub fn file_id(path: &Path) -> Option<FileId> {
    fs::metadata(path).map(id_of).ok()
}

pub fn is_same_file(file: &File, path: &Path) -> bool {
    file.metadata().is_ok_and(|metadata| Some(id_of(metadata)) == file_id(path))
}

/// Whether it exists, and another user owns it.
pub fn is_owned_by_other_user(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.uid() != rustix::process::geteuid().as_raw())
}

#[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
pub fn umask() -> u32 {
    // It can be read only by setting it.
    let mask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
    rustix::process::umask(mask);
    mask.bits().into()
}

/// A FIFO that nobody reads is refused, since opening it would wait without end.
pub fn open_special_for_writing(path: &Path) -> io::Result<File> {
    let file =
        OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path);
    let file = file.map_err(|error| match error.raw_os_error() {
        Some(libc::ENXIO) => {
            io::Error::other("it is not a regular file, and nothing reads from it")
        }
        _ => error,
    })?;
    rustix::io::ioctl_fionbio(&file, false)?;
    Ok(file)
}

/// With no symbolic link in it. On Linux it may have been deleted.
pub fn working_directory() -> io::Result<PathBuf> {
    std::env::current_dir().or_else(|error| {
        let link = fs::read_link("/proc/self/cwd").unwrap_or_default();
        let path = link.to_str().and_then(|link| link.strip_suffix(" (deleted)"));
        path.map(PathBuf::from).ok_or(error)
    })
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}
