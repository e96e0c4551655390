//! Secrets that arrive in the environment.

use std::env;
use std::ffi::OsString;

/// Removes the variable. Call it before any thread starts.
pub fn take_secret(name: &str) -> Option<OsString> {
    let value = env::var_os(name)?;
    #[cfg(unix)]
    overwrite(name);
    // SAFETY: there is no other thread to read the environment.
    unsafe { env::remove_var(name) };
    Some(value)
}

/// Removal leaves the text in the block that `ps e` and `/proc/PID/environ` show.
#[cfg(unix)]
fn overwrite(name: &str) {
    let Ok(name) = std::ffi::CString::new(name) else { return };
    // SAFETY: getenv gives null or a string in that block, which is writable, and no other thread
    // reads it.
    unsafe {
        let value = libc::getenv(name.as_ptr());
        if !value.is_null() {
            value.write_bytes(0, libc::strlen(value));
        }
    }
}
