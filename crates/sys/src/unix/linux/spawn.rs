//! Starts a program without copying this process's memory, as `posix_spawn` does.
//!
//! The standard library forks whenever the child has to be set up. A fork takes longer with each
//! session that the daemon holds, and makes the daemon's next write to each page fault.

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::io;
use std::io::Read;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use rustix::process::{Pid, WaitOptions};

/// Besides the copy of the arguments that the C library makes to run a script with no `#!` line.
const STACK_BYTES: usize = 128 << 10;

/// Takes the program, arguments, directory and whole environment from `command`. Returns the pid.
///
/// # Safety
///
/// `set_up` runs in the child with every signal blocked, and on this process's memory. It may make
/// system calls, but must not allocate, lock or panic. It must leave open the descriptor that it is given.
pub unsafe fn spawn(
    command: Command,
    arg0: &OsStr,
    mut set_up: impl FnMut(Option<RawFd>) -> io::Result<()> + Send + Sync + 'static,
) -> io::Result<i32> {
    let program = c_string(&[command.get_program()])?;
    let cwd = command.get_current_dir().map(|it| c_string(&[it.as_os_str()])).transpose()?;
    let arguments = [arg0].into_iter().chain(command.get_args()).map(|it| c_string(&[it]));
    let variables = command
        .get_envs()
        .filter_map(|(name, value)| Some(c_string(&[name, "=".as_ref(), value?])));
    let arguments = arguments.collect::<io::Result<Vec<_>>>()?;
    let variables = variables.collect::<io::Result<Vec<_>>>()?;
    let (argv, envp) = (pointers(&arguments), pointers(&variables));
    // A pipe, since emulators such as qemu give the child a copy of the memory after all.
    let (mut errors, error_writer) = io::pipe()?;
    let mut child = || {
        let result = cwd.iter().try_for_each(|it| rustix::process::chdir(it.as_c_str()));
        let error = result
            .map_err(io::Error::from)
            .and_then(|()| set_up(Some(error_writer.as_raw_fd())))
            .err()
            .unwrap_or_else(|| {
                // SAFETY: both lists end in a null pointer, and their strings outlive the call.
                unsafe { libc::execvpe(program.as_ptr(), argv.as_ptr(), envp.as_ptr()) };
                io::Error::last_os_error()
            });
        let number = error.raw_os_error().unwrap_or(libc::EINVAL);
        rustix::io::write(&error_writer, &number.to_ne_bytes()).ok();
    };
    // SAFETY: `child` keeps to what the caller has promised of `set_up`.
    let pid = unsafe { vfork(&mut child, STACK_BYTES + size_of_val(&*argv)) }?;
    drop(error_writer);
    let mut number = [0; 4];
    if errors.read_exact(&mut number).is_err() {
        return Ok(pid);
    }
    rustix::process::waitpid(Pid::from_raw(pid), WaitOptions::empty()).ok();
    Err(io::Error::from_raw_os_error(i32::from_ne_bytes(number)))
}

/// Runs `child` in a new process that shares this one's memory, until it has called exec or ended.
unsafe fn vfork(mut child: &mut dyn FnMut(), stack_bytes: usize) -> io::Result<i32> {
    extern "C" fn run(child: *mut c_void) -> c_int {
        // SAFETY: it points to the argument of `vfork`, whose thread is suspended meanwhile.
        unsafe { (*child.cast::<&mut dyn FnMut()>())() };
        127
    }
    let mut stack = Box::<[u128]>::new_uninit_slice(stack_bytes / size_of::<u128>());
    let (mut all, mut old) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: each set is filled before it is read. The stack grows down from its aligned end, and
    // outlives its use. With signals blocked, no handler of ours can run in the child.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), old.as_mut_ptr());
        let pid =
            libc::clone(run, stack.as_mut_ptr_range().end.cast(), flags, (&raw mut child).cast());
        let result = if pid == -1 { Err(io::Error::last_os_error()) } else { Ok(pid) };
        libc::pthread_sigmask(libc::SIG_SETMASK, old.as_ptr(), std::ptr::null_mut());
        result
    }
}

fn c_string(parts: &[&OsStr]) -> io::Result<CString> {
    Ok(CString::new(parts.iter().map(|part| part.as_bytes()).collect::<Vec<_>>().concat())?)
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|it| it.as_ptr()).chain([std::ptr::null()]).collect()
}
