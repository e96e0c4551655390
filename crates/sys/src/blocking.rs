//! Blocking work in the middle of an async task.

use tokio::runtime::{Handle, RuntimeFlavor};

/// First hands this thread's other tasks to another thread, if the runtime has any.
pub fn block_in_place<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}
