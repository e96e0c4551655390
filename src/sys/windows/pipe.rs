//! The daemon's named pipe, which only its owner can open.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use interprocess::local_socket::tokio::Listener;
use interprocess::local_socket::traits::StreamCommon;
use interprocess::local_socket::{GenericNamespaced, ListenerOptions, Name, ToNsName};
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use widestring::{U16CStr, U16CString};
use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows_sys::Win32::Security::{GetTokenInformation, TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::System::Threading::{
    OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION,
};

use super::check;

/// The security identifier of the user that a process runs as.
fn user_of(pid: u32) -> io::Result<String> {
    // SAFETY: each handle is checked and then owned once. `buffer` is aligned for TOKEN_USER, has
    // room for the largest SID, and outlives the pointer into it. The text is copied, then freed.
    unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
        check((!process.is_null()).into())?;
        let process = OwnedHandle::from_raw_handle(process);
        let mut token = null_mut();
        check(OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        let (mut buffer, mut length) = ([0u64; 32], 0);
        let (pointer, size) = (buffer.as_mut_ptr(), size_of_val(&buffer) as u32);
        check(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            pointer.cast(),
            size,
            &mut length,
        ))?;
        let mut text = null_mut();
        check(ConvertSidToStringSidW((*pointer.cast::<TOKEN_USER>()).User.Sid, &mut text))?;
        let user = U16CStr::from_ptr_str(text).to_string_lossy();
        LocalFree(text.cast());
        Ok(user)
    }
}

pub fn socket_name(run_dir: &Path) -> io::Result<Name<'static>> {
    let home = run_dir.canonicalize()?;
    let hash = const_fnv1a_hash::fnv1a_hash_64(home.as_os_str().as_encoded_bytes(), None);
    format!("shell-use-{}-{hash:016x}", user_of(std::process::id())?)
        .to_ns_name::<GenericNamespaced>()
}

pub fn listen(run_dir: &Path) -> io::Result<Listener> {
    let owner_only = format!("D:P(A;;GA;;;{})", user_of(std::process::id())?);
    let descriptor = SecurityDescriptor::deserialize(&U16CString::from_str_truncate(owner_only))?;
    ListenerOptions::new()
        .name(socket_name(run_dir)?)
        .security_descriptor(descriptor)
        .create_tokio()
}

/// Whether the other end runs as this user. Anyone can create a pipe of a given name first.
pub fn is_owner(stream: &impl StreamCommon) -> bool {
    let peer = stream.peer_creds().ok().and_then(|peer| user_of(peer.pid()?).ok());
    peer.is_some() && peer == user_of(std::process::id()).ok()
}
