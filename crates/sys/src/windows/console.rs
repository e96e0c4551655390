//! The console that this process was started in.

use windows_sys::Win32::System::Console::{
    FlushConsoleInputBuffer, GetConsoleMode, GetStdHandle, STD_INPUT_HANDLE, SetConsoleMode,
};

pub fn discard_typed_ahead() {
    // SAFETY: the calls take no pointer, and fail on a handle that is no console's.
    unsafe { FlushConsoleInputBuffer(GetStdHandle(STD_INPUT_HANDLE)) };
}

/// Puts the console's modes back as they are now.
pub fn terminal_restorer() -> impl FnOnce() + Send {
    let mut modes = 0;
    // SAFETY: `modes` outlives the call.
    let is_console = unsafe { GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mut modes) } != 0;
    move || {
        if is_console {
            // SAFETY: the calls take no pointer.
            unsafe { SetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), modes) };
        }
    }
}
