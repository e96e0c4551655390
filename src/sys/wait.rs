//! Waits for a child, but not for ever.

use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

/// The standard library's wait for a child has no timeout.
const RECHECK: Duration = Duration::from_millis(2);

pub struct StillRunning;

/// There is no status if this process was started with SIGCHLD ignored.
pub fn wait_until(
    child: &mut Child,
    deadline: Instant,
) -> Result<Option<ExitStatus>, StillRunning> {
    loop {
        match child.try_wait() {
            Ok(None) if Instant::now() > deadline => return Err(StillRunning),
            Ok(None) => std::thread::sleep(RECHECK),
            ended => return Ok(ended.ok().flatten()),
        }
    }
}
