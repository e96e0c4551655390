//! The terminal that this process was started in.

use rustix::stdio::stdin;
use rustix::termios::{OptionalActions, QueueSelector, tcflush, tcgetattr, tcsetattr};

/// Whether a pipe or a file on standard input has bytes that nobody has read.
pub fn has_piped_input() -> bool {
    !rustix::termios::isatty(stdin())
        && rustix::io::ioctl_fionread(stdin()).is_ok_and(|bytes| bytes > 0)
}

pub fn discard_typed_ahead() {
    tcflush(stdin(), QueueSelector::IFlush).ok();
}

/// Puts the terminal's modes back as they are now.
pub fn terminal_restorer() -> impl FnOnce() + Send {
    let saved = tcgetattr(stdin()).ok();
    move || {
        saved.and_then(|modes| tcsetattr(stdin(), OptionalActions::Now, &modes).ok());
    }
}
