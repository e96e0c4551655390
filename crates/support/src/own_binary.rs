//! The `shell-use` program, which runs the daemon and the sandbox.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::{env, io};

use shell_use_sys as sys;

static OTHER: OnceLock<PathBuf> = OnceLock::new();

/// For the Rust library, whose process is another program.
pub fn set(find: impl FnOnce() -> PathBuf) {
    OTHER.get_or_init(find);
}

pub fn path() -> io::Result<PathBuf> {
    OTHER.get().cloned().map_or_else(env::current_exe, Ok)
}

pub fn command() -> io::Result<Command> {
    OTHER.get().map_or_else(sys::current_exe_command, |path| Ok(Command::new(path)))
}
