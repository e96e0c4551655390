//! Work that may never end, on a thread that is then left behind.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{io, thread};

pub struct Work<T>(Receiver<T>);

pub fn start<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<Work<T>> {
    let (sender, result) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(work()).ok())?;
    Ok(Work(result))
}

impl<T> Work<T> {
    pub fn finish_within(self, limit: Duration) -> Option<T> {
        self.0.recv_timeout(limit).ok()
    }
}
