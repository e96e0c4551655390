//! The operating system. All `unsafe` and all platform `cfg` is below this module.
#![allow(unsafe_code)]

mod blocking;
mod diagnostics;
mod nss;
mod sample;
mod sandbox;
mod secrets;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::fs::File;
use std::io;
use std::path::Path;

pub use self::blocking::block_in_place;
pub use self::diagnostics::*;
pub use self::nss::pin_nss_databases;
pub use self::sample::*;
pub use self::sandbox::*;
pub use self::secrets::take_secret;
#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;

/// Set in each session's environment, to find the processes that have left its process tree.
pub const SESSION_ID_VARIABLE: &str = "SHELL_USE_SESSION_ID";
/// Makes each process, the daemon too, log the failures that it ignores.
pub const DEBUG_VARIABLE: &str = "SHELL_USE_DEBUG";
/// Among the names of [`ProcessSettings`].
pub const GROUPS_SETTING: &str = "groups";
pub const CAPABILITIES_SETTING: &str = "capabilities";

/// Catches the signals that would end this process, from now on. The future ends at the first.
pub fn termination() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupts, others) = (interrupts()?, termination_except_interrupt()?);
    Ok(async move {
        tokio::select! {
            _ = interrupts.recv() => {}
            () = others => {}
        }
    })
}

/// Opens a file to lock it. Windows will not lock one that is open only for appending.
pub fn lock_file(path: &Path) -> io::Result<File> {
    private_file().create(true).read(true).append(true).open(path)
}

/// Whether a window that is opened now would show to the user.
pub fn has_display() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    match cfg!(target_os = "linux") {
        true => ["DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"].into_iter().any(is_set),
        false => !is_set("SSH_CONNECTION"),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ExitStatus {
    /// 128+n for death by signal n.
    pub code: i64,
    pub signal: Option<&'static str>,
}

impl std::fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.code)?;
        self.signal.map_or(Ok(()), |signal| write!(f, " ({signal})"))
    }
}

pub enum PtyEvent {
    /// Reading or writing may make progress.
    Ready,
    Exited(ExitStatus),
}

/// How the terminal driver treats input.
#[derive(Debug, Clone, Copy)]
pub struct LineDiscipline {
    /// In line mode, the most bytes that a line may have; the driver drops the rest.
    pub line_limit: Option<usize>,
    pub echo: bool,
    /// Ctrl+S stops output.
    pub flow_control: bool,
    /// Ctrl+C and its kin are signals.
    pub signal_keys: bool,
    /// Output passes unchanged, but for a return before each newline.
    pub plain_output: bool,
}

impl LineDiscipline {
    pub fn is_raw(self) -> bool {
        self.line_limit.is_none()
    }

    /// Line mode with echo off is how every program asks for a password.
    pub fn is_secret(self) -> bool {
        !self.is_raw() && !self.echo
    }
}
