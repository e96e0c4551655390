//! Starting the daemon so that it shares nothing with its caller.

use std::os::unix::process::CommandExt;
use std::process::{ChildStdout, Command, Stdio};
use std::{fs, io};

use rustix::fs::Mode;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use shell_use_protocol::SHARE_VARIABLE;

/// Returns the new process's stdout, on which it says that it is ready.
pub fn spawn_detached(command: &mut Command) -> io::Result<ChildStdout> {
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| {
        name.to_str().is_some_and(|name| {
            name.starts_with("SHELL_USE_DAEMON_")
                || [crate::DEBUG_VARIABLE, SHARE_VARIABLE, "RUST_BACKTRACE"].contains(&name)
        })
    }));
    // The caller may be in a session, whose end must not take other callers' sessions with it.
    let leave_session = super::os::tagger(None);
    // SAFETY: each call is one async-signal-safe system call, and nothing is allocated.
    unsafe {
        command.pre_exec(move || {
            leave_session();
            super::children::start_session()?;
            // The second fork leaves the caller no child to reap.
            match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => Ok(()),
                _ => libc::_exit(0),
            }
        });
    }
    let mut child = command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    // This fails only if the caller ignores SIGCHLD, and then there is nothing to reap.
    child.wait().ok();
    Ok(child.stdout.take().expect("stdout is piped"))
}

/// Must come first in the daemon, before it opens a file or starts a thread.
pub fn become_daemon() -> io::Result<()> {
    let inherited: Vec<i32> = fs::read_dir(super::os::OWN_DESCRIPTORS)?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for fd in inherited.into_iter().filter(|&fd| fd > 2) {
        // SAFETY: no Rust value owns a descriptor yet. The listing's own is closed, and fails.
        unsafe { libc::close(fd) };
    }
    super::children::unblock_signals();
    // SAFETY: ignoring a signal installs no handler. A write past the file size limit then fails.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    rustix::process::umask(Mode::RWXG | Mode::RWXO);
    let limit = *super::children::ORIGINAL_FILE_LIMIT.get_or_init(|| getrlimit(Resource::Nofile));
    // A lower limit only means fewer sessions.
    setrlimit(Resource::Nofile, Rlimit { current: hard_descriptor_limit(), ..limit }).ok();
    super::settings::lift_own_limits();
    super::os::tune_allocator();
    super::reaper::adopt_orphans()
}

/// Lets go of the pipe to the client that started the daemon.
pub fn release_stdout() -> io::Result<()> {
    Ok(rustix::stdio::dup2_stdout(rustix::stdio::stderr())?)
}

/// What a daemon started from here raises its limit to.
pub fn hard_descriptor_limit() -> Option<u64> {
    // The most that macOS is sure to grant, whatever maximum it reports.
    const OPEN_MAX: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let maximum = limit.maximum.filter(|&most| cfg!(target_os = "linux") || most < OPEN_MAX);
    maximum.or(Some(OPEN_MAX)).max(limit.current)
}

pub fn descriptor_limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// This very program, even if an upgrade has replaced or deleted its file. Only Linux keeps it.
pub fn current_exe_command() -> io::Result<Command> {
    let path = std::env::current_exe()?;
    if path.exists() || !cfg!(target_os = "linux") {
        return Ok(Command::new(path));
    }
    let mut command = Command::new("/proc/self/exe");
    command.arg0(env!("CARGO_PKG_NAME"));
    Ok(command)
}

/// A daemon leaves its caller's session, so only a sandbox can end it with the caller.
pub fn binds_daemon() -> bool {
    false
}
