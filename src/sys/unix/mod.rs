//! Linux and macOS.

mod children;
mod console;
mod daemon;
mod files;
mod health;
mod job;
mod orphans;
#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod os;
#[cfg(target_os = "macos")]
#[path = "macos.rs"]
mod os;
mod pty;
mod removals;
mod socket;
mod termination;

pub use portable_pty::native_pty_system as pty_system;

pub use self::children::{Processes, signal_name};
pub use self::console::{discard_typed_ahead, terminal_restorer};
pub use self::daemon::{
    become_daemon, descriptor_limit, hard_descriptor_limit, own_program, reap_children,
    release_stdout, spawn_detached,
};
pub use self::files::{
    FileId, create_private_dir, file_id, is_anothers, is_same_file, make_removable,
    open_without_waiting, private_file, umask,
};
pub use self::health::*;
pub use self::job::{run_in_foreground, user_and_group};
pub use self::orphans::kill_orphans;
pub use self::os::{DEFAULT_SHELL, adopt_orphans, command_line};
pub use self::pty::Pty;
pub use self::removals::Removals;
pub use self::socket::{is_owner, listen, socket_name, socket_path};
pub use self::termination::{in_own_group, interrupts, terminate_own_group, termination_by_others};

/// Whether a program on a terminal can be given pipes for its output.
pub const SPLITS_STREAMS: bool = true;
/// What a process needs from the environment to run at all.
pub const ESSENTIAL_VARIABLES: &[&str] = &["PATH", "HOME", "USER", "LOGNAME", "TMPDIR"];
/// A UTF-8 locale that is always installed.
pub const UTF8_LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
