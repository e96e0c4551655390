//! Linux and macOS.

mod children;
mod console;
mod counters;
mod daemon;
mod diagnostics;
mod files;
mod job;
#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod os;
#[cfg(target_os = "macos")]
#[path = "macos/mod.rs"]
mod os;
mod pty;
mod read_ahead;
mod reaper;
mod removal_watcher;
mod settings;
mod signals;
mod socket;
mod termination;

pub use portable_pty::native_pty_system as pty_system;

pub use self::children::Processes;
pub use self::console::*;
pub use self::daemon::*;
pub use self::diagnostics::*;
pub use self::files::*;
pub use self::job::*;
pub use self::os::{
    command_line, default_shell, environment, host_sandbox, kill_orphans, last_child, privileges,
    running_jobs, stdin_is_terminal, stopped_job,
};
pub use self::pty::Pty;
pub use self::reaper::{adopt_orphans, keep_exit_statuses};
pub use self::removal_watcher::RemovalWatcher;
pub use self::settings::{is_more_limited, process_settings};
pub use self::signals::signal_name;
pub use self::socket::*;
pub use self::termination::*;

/// Whether a program on a terminal can be given pipes for its output.
pub const SPLITS_STREAMS: bool = true;
/// What a process needs from the environment to run at all.
pub const ESSENTIAL_VARIABLES: &[&str] = &["PATH", "HOME", "USER", "LOGNAME", "TMPDIR"];
/// For a caller that has none.
pub const DEFAULT_PATH: Option<&str> = Some("/usr/local/bin:/usr/bin:/bin");
/// Where a sandbox that denies the temporary folder may still let a process write.
pub const SPARE_TEMP_FOLDERS: &[&str] = &["/tmp", "/dev/shm"];
/// What `stty` must set for a program to read lines, and its output to pass unchanged.
pub const STTY_DEFAULTS: &str = match cfg!(target_os = "linux") {
    true => {
        "icanon echo isig iexten icrnl -inlcr -igncr opost onlcr -ocrnl -onocr -onlret -olcuc tabs"
    }
    false => "icanon echo isig iexten icrnl -inlcr -igncr opost onlcr tabs",
};
/// A UTF-8 locale that is always installed.
pub const UTF8_LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
/// Terminals on macOS start login shells, so that is where people set `PATH`.
pub const STARTS_LOGIN_SHELLS: bool = cfg!(target_os = "macos");
/// Apple's bash would print its advice to change to zsh.
pub const BASH_VARIABLES: &[(&str, &str)] =
    if cfg!(target_os = "macos") { &[("BASH_SILENCE_DEPRECATION_WARNING", "1")] } else { &[] };
/// Whether two file names that differ can name one file, as they do if case is ignored.
pub const FOLDS_FILE_NAMES: bool = cfg!(target_os = "macos");
/// A folder below the home for what containers mount, where their virtual machine sees no other.
pub const CONTAINER_FOLDER: Option<&str> =
    if cfg!(target_os = "macos") { Some("Library/Caches/shell-use") } else { None };
