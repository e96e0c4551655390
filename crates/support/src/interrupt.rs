//! Ctrl+C and its kin, for a front end that has no runtime and must tidy up first.

use std::{io, thread};

use shell_use_sys as sys;

/// What a shell reports for a program that Ctrl+C has ended.
pub const EXIT_CODE: u8 = 130;

/// From now on the signals do not end the process. The first runs `action` on another thread.
pub fn on_termination(action: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let terminated = runtime.block_on(async { sys::termination() })?;
    thread::spawn(move || {
        runtime.block_on(terminated);
        action();
    });
    Ok(())
}
