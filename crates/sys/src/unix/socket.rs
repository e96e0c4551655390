//! The daemon's socket: a file in a folder that only its owner can enter.

use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::{fs, io};

use interprocess::local_socket::tokio::Listener;
use interprocess::local_socket::{self, GenericFilePath, ListenerOptions, Name, ToFsName};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::geteuid;

/// `sun_path` holds 104 bytes on macOS.
const MAX_PATH_BYTES: usize = 100;

/// Where the socket of a folder is: in it, unless that path would be too long.
pub fn socket_path(run_dir: &Path) -> io::Result<PathBuf> {
    // Every spelling of a home must lead to the same socket.
    let path = run_dir.canonicalize()?.join("daemon.sock");
    if path.as_os_str().len() <= MAX_PATH_BYTES {
        return Ok(path);
    }
    Ok(stand_in_path(&path)?.with_extension("sock"))
}

/// A path to a folder with only ASCII in it: its own, or else that of a link.
pub fn ascii_alias(folder: &Path) -> io::Result<PathBuf> {
    if folder.as_os_str().is_ascii() {
        return Ok(folder.into());
    }
    let link = stand_in_path(folder)?;
    match std::os::unix::fs::symlink(folder, &link) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(link),
    }
}

/// A short name that is only `path`'s, in a folder that is only this user's.
fn stand_in_path(path: &Path) -> io::Result<PathBuf> {
    let folder = super::user_folder_in(Path::new("/tmp"))?;
    let hash = const_fnv1a_hash::fnv1a_hash_64(path.as_os_str().as_bytes(), None);
    Ok(folder.join(format!("{hash:016x}")))
}

pub fn socket_name(run_dir: &Path) -> io::Result<Name<'static>> {
    socket_path(run_dir)?.to_fs_name::<GenericFilePath>()
}

/// Replaces a dead daemon's socket, so the caller must hold the lifetime lock.
pub fn listen(run_dir: &Path) -> io::Result<Listener> {
    let options = ListenerOptions::new().name(socket_name(run_dir)?);
    let listener = options.try_overwrite(true).reclaim_name(false).create_tokio()?;
    fs::set_permissions(socket_path(run_dir)?, fs::Permissions::from_mode(0o600))?;
    Ok(listener)
}

pub trait SocketStream {
    fn fd(&self) -> BorrowedFd<'_>;
}

impl SocketStream for local_socket::Stream {
    fn fd(&self) -> BorrowedFd<'_> {
        let Self::UdSocket(stream) = self;
        stream.inner().as_fd()
    }
}

impl SocketStream for local_socket::tokio::Stream {
    fn fd(&self) -> BorrowedFd<'_> {
        let Self::UdSocket(stream) = self;
        stream.inner().as_fd()
    }
}

/// Whether the other end runs as this user.
pub fn is_owner(stream: &impl SocketStream) -> bool {
    super::os::peer_user(stream.fd()) == Some(geteuid().as_raw())
}

pub fn peer_sandbox(stream: &impl SocketStream) -> Option<crate::SandboxDifference> {
    super::os::peer_sandbox(stream.fd())
}

/// A filter refuses the call before the kernel finds that this file is no socket.
pub fn are_sockets_denied() -> bool {
    UnixStream::connect("/dev/null").is_err_and(|error| super::is_forbidden(&error))
}

pub fn has_hung_up(stream: &impl SocketStream) -> bool {
    let mut polled = [PollFd::from_borrowed_fd(stream.fd(), PollFlags::IN)];
    poll(&mut polled, Some(&Timespec::default())).is_ok()
        && polled[0].revents().contains(PollFlags::HUP)
}
