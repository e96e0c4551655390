//! The console's events that would end a process before it has tidied up.

use std::io;
use std::os::windows::process::CommandExt;
use std::process::Command;

use tokio::signal::windows::{CtrlC, ctrl_break, ctrl_c, ctrl_close};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, GenerateConsoleCtrlEvent};
use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;

/// Catches Ctrl+C from now on.
pub fn interrupts() -> io::Result<CtrlC> {
    ctrl_c()
}

/// Catches Ctrl+Break and the closing of the console from now on. The future ends at the first.
pub fn termination_except_interrupt() -> io::Result<impl Future<Output = ()>> {
    let (mut close, mut stop) = (ctrl_close()?, ctrl_break()?);
    Ok(async move {
        tokio::select! {
            _ = close.recv() => {}
            _ = stop.recv() => {}
        }
    })
}

/// Keeps the console's Ctrl+C from the new process.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP)
}

/// Asks the group that this process leads to end. It gets the event too.
pub fn terminate_own_group() {
    // SAFETY: the call takes no pointer.
    unsafe { GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, std::process::id()) };
}
