//! Windows.

mod caller_job;
mod command;
mod console;
mod daemon;
mod diagnostics;
mod files;
mod job;
mod pipe;
mod pty;
mod termination;

use std::ffi::OsString;
use std::io;
use std::process::Command;

use shell_use_protocol::{Privileges, ProcessSettings, Shell};

pub use self::caller_job::{binds_daemon, peer_sandbox};
pub use self::console::{discard_typed_ahead, terminal_restorer};
pub use self::daemon::*;
pub use self::diagnostics::*;
pub use self::files::*;
pub use self::job::Processes;
pub use self::pipe::{has_hung_up, is_owner, listen, socket_name, socket_path};
pub use self::pty::{Pty, pty_system};
pub use self::termination::*;

pub const STARTS_LOGIN_SHELLS: bool = false;
pub const BASH_VARIABLES: &[(&str, &str)] = &[];
/// Case is ignored, and names such as `nul` are devices.
pub const FOLDS_FILE_NAMES: bool = true;
pub const CONTAINER_FOLDER: Option<&str> = None;
/// Whether a program on a terminal can be given pipes for its output.
pub const SPLITS_STREAMS: bool = false;
pub const DEFAULT_PATH: Option<&str> = None;
pub const SPARE_TEMP_FOLDERS: &[&str] = &[];
/// What a process needs from the environment to run at all.
pub const ESSENTIAL_VARIABLES: &[&str] = &[
    "PATH", "PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "USERPROFILE", "USERNAME",
    "APPDATA", "LOCALAPPDATA", "TEMP", "TMP",
];
/// For a remote shell.
pub const STTY_DEFAULTS: &str = "icanon echo isig iexten icrnl opost onlcr";
/// For programs ported from Unix.
pub const UTF8_LOCALE: &str = "C.UTF-8";

pub fn default_shell() -> Shell {
    if which::which("pwsh").is_ok() { Shell::Pwsh } else { Shell::Powershell }
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// ConPTY has no foreground job to ask about.
pub fn command_line(_pid: u32) -> Vec<String> {
    Vec::new()
}

/// A session has the daemon's token and priority, and they are not compared with the caller's.
pub fn process_settings() -> ProcessSettings {
    ProcessSettings::new()
}

pub fn is_more_limited(_own: &ProcessSettings, _wanted: &ProcessSettings) -> bool {
    false
}

pub fn host_sandbox() -> Option<crate::HostSandbox> {
    None
}

pub fn are_sockets_denied() -> bool {
    false
}

/// A sandbox's refusal looks like any other here.
pub fn is_forbidden(_error: &std::io::Error) -> bool {
    false
}

/// Each user has a temporary folder of their own.
pub fn user_folder_in(temporary: &std::path::Path) -> std::io::Result<std::path::PathBuf> {
    let folder = temporary.join("shell-use");
    create_private_dir(&folder).map(|()| folder)
}

pub fn running_jobs(_shell: u32) -> Vec<u32> {
    Vec::new()
}

pub fn privileges() -> Privileges {
    Privileges::default()
}

pub fn stopped_job(_shell: u32) -> Option<u32> {
    None
}

pub fn last_child(_pid: u32) -> Option<u32> {
    None
}

pub fn environment(_pid: u32) -> Vec<(OsString, OsString)> {
    Vec::new()
}

pub fn signal_name(_number: i32) -> Option<&'static str> {
    None
}

/// A code that does not fit is a failure all the same.
pub fn run_in_foreground(command: &mut Command) -> io::Result<u8> {
    Ok(command.status()?.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX))
}

pub fn user_and_group() -> Option<String> {
    None
}

/// Only Linux tells.
pub fn stdin_is_terminal(_pid: u32) -> bool {
    false
}

/// No program could be given it here, so there is no need to look.
pub fn has_piped_input() -> bool {
    false
}
