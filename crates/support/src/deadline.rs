//! Runs a closure that may never return, on a thread that is left behind when the time is up.

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{io, thread};

pub struct BackgroundTask<T>(Receiver<T>);

impl<T: Send + 'static> BackgroundTask<T> {
    pub fn spawn(work: impl FnOnce() -> T + Send + 'static) -> io::Result<Self> {
        let (sender, result) = mpsc::channel();
        thread::Builder::new().spawn(move || sender.send(work()).ok())?;
        Ok(Self(result))
    }

    pub fn wait_until(&self, deadline: Instant) -> Option<T> {
        self.0.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()
    }
}

/// `None` if the time ran out. It fails if no thread can be started.
pub fn run_with_timeout<T: Send + 'static>(
    timeout: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<Option<T>> {
    Ok(BackgroundTask::spawn(work)?.wait_until(Instant::now() + timeout))
}
