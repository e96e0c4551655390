//! The daemon's named pipe, which only its owner can open.

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::{fs, io};

use interprocess::local_socket::tokio::Listener;
use interprocess::local_socket::traits::StreamCommon;
use interprocess::local_socket::{GenericNamespaced, ListenerOptions, Name, ToNsName};
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use widestring::{U16CStr, U16CString};
use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows_sys::Win32::Security::{
    GetTokenInformation, TOKEN_ELEVATION, TOKEN_QUERY, TOKEN_USER, TokenElevation, TokenUser,
};
use windows_sys::Win32::System::Threading::{
    OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION,
};

use super::check;

/// Whom a process runs as.
#[derive(PartialEq)]
struct ProcessUser {
    sid: String,
    /// As administrator. That has the same SID, but must not run commands for a process that is not.
    is_elevated: bool,
}

impl ProcessUser {
    fn own() -> io::Result<Self> {
        Self::of(std::process::id())
    }

    fn of(pid: u32) -> io::Result<Self> {
        // SAFETY: each handle is checked and then owned once. `buffer` is aligned for TOKEN_USER, has
        // room for the largest SID, and outlives the pointer into it. The text is copied, then freed.
        unsafe {
            let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
            check((!process.is_null()).into())?;
            let process = OwnedHandle::from_raw_handle(process);
            let mut token = null_mut();
            check(OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token))?;
            let token = OwnedHandle::from_raw_handle(token);
            let query = |class, value: *mut _, size: usize| {
                check(GetTokenInformation(token.as_raw_handle(), class, value, size as _, &mut 0))
            };
            let (mut elevation, mut buffer) = (TOKEN_ELEVATION::default(), [0u64; 32]);
            query(TokenElevation, (&raw mut elevation).cast(), size_of_val(&elevation))?;
            query(TokenUser, buffer.as_mut_ptr().cast(), size_of_val(&buffer))?;
            let mut text = null_mut();
            let user = buffer.as_ptr().cast::<TOKEN_USER>();
            check(ConvertSidToStringSidW((*user).User.Sid, &mut text))?;
            let sid = U16CStr::from_ptr_str(text).to_string_lossy();
            LocalFree(text.cast());
            Ok(Self { sid, is_elevated: elevation.TokenIsElevated != 0 })
        }
    }
}

/// The file that holds the pipe's name. Each daemon takes a new name, because a pipe lives on, and
/// keeps its name from the next daemon, for as long as any client has it open.
pub fn socket_path(run_dir: &Path) -> io::Result<PathBuf> {
    Ok(run_dir.join("daemon.sock"))
}

pub fn socket_name(run_dir: &Path) -> io::Result<Name<'static>> {
    let name = fs::read_to_string(socket_path(run_dir)?)?;
    // It is being written.
    if name.is_empty() {
        return Err(io::ErrorKind::NotFound.into());
    }
    name.to_ns_name::<GenericNamespaced>()
}

/// Replaces a dead daemon's file, so the caller must hold the lifetime lock.
pub fn listen(run_dir: &Path) -> io::Result<Listener> {
    let random = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
    let name = format!("shell-use-{random:016x}");
    let owner_only = format!("D:P(A;;GA;;;{})", ProcessUser::own()?.sid);
    let descriptor = SecurityDescriptor::deserialize(&U16CString::from_str_truncate(owner_only))?;
    let listener = ListenerOptions::new()
        .name(name.as_str().to_ns_name::<GenericNamespaced>()?)
        .security_descriptor(descriptor)
        .create_tokio()?;
    fs::write(socket_path(run_dir)?, name)?;
    Ok(listener)
}

/// Whether the other end runs as this user. Anyone can take the name of a dead daemon's pipe.
pub fn is_owner(stream: &impl StreamCommon) -> bool {
    let peer = stream.peer_creds().ok().and_then(|peer| ProcessUser::of(peer.pid()?).ok());
    peer.is_some() && peer == ProcessUser::own().ok()
}

/// Only a read would tell.
pub fn has_hung_up(_stream: &impl StreamCommon) -> bool {
    false
}
