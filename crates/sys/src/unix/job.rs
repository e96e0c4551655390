//! Runs a program as a shell runs a job.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process_group, setpgid, waitpid};

/// Returns its exit code, or 128+n. In a group of its own it alone gets the terminal's signals, and
/// it alone is asked whether it waits for input.
pub fn run_in_foreground(command: &mut Command) -> io::Result<u8> {
    // SAFETY: each call is one async-signal-safe system call, and nothing is allocated.
    unsafe {
        command.pre_exec(|| {
            setpgid(None, None)?;
            libc::signal(libc::SIGTTOU, libc::SIG_IGN);
            rustix::termios::tcsetpgrp(rustix::stdio::stdin(), getpid())?;
            libc::signal(libc::SIGTTOU, libc::SIG_DFL);
            Ok(())
        });
    }
    #[allow(clippy::zombie_processes, reason = "waitpid reaps it")]
    let job = Pid::from_child(&command.spawn()?);
    loop {
        let waited = rustix::io::retry_on_intr(|| waitpid(Some(job), WaitOptions::UNTRACED))?;
        let Some((_, status)) = waited else { continue };
        match super::children::exit_code(status) {
            Some(code) => return Ok(code as u8),
            // Nobody is there to type `fg`.
            None => kill_process_group(job, Signal::CONT)?,
        }
    }
}

/// As `uid:gid`.
pub fn user_and_group() -> Option<String> {
    let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
    Some(format!("{}:{}", user.as_raw(), group.as_raw()))
}
