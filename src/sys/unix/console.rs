//! The terminal that this process was started in.

use rustix::stdio::stdin;
use rustix::termios::{OptionalActions, QueueSelector, tcflush, tcgetattr, tcsetattr};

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
