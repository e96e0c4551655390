//! Gets events into the file: at once, or during a flood on another thread while the session reads on.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use shell_use_support::secrets::Secrets;
use tokio::sync::Semaphore;

use super::file::{CastEntry, CastFile};
use super::store;

/// Handing less than this to a thread costs more than writing it.
const FLOOD_BYTES: usize = 16 << 10;
/// How many turns of output the file may be behind.
const MAX_QUEUED: usize = 64;

/// Further floods write for themselves, so that threads and queues do not grow with the sessions.
static WRITER_THREADS: Semaphore = Semaphore::const_new(2);

#[derive(Default)]
struct WriteQueue {
    events: VecDeque<(f64, CastEntry)>,
    has_thread: bool,
}

#[derive(Default)]
pub struct CastWriter {
    pub path: PathBuf,
    queue: Mutex<WriteQueue>,
    /// `None` once writing has failed.
    file: Mutex<Option<CastFile>>,
    error: OnceLock<String>,
}

impl CastWriter {
    pub fn new(path: PathBuf, file: io::Result<CastFile>) -> Arc<Self> {
        let error = OnceLock::new();
        let file = file.map_err(|cause| error.set(describe(&path, &cause))).ok();
        Arc::new(Self { path, queue: Mutex::default(), file: Mutex::new(file), error })
    }

    pub fn off() -> Arc<Self> {
        Arc::default()
    }

    pub fn error(&self) -> Option<&str> {
        self.error.get().map(String::as_str)
    }

    pub fn push(self: &Arc<Self>, seconds: f64, entry: CastEntry) {
        let is_flood = matches!(&entry, CastEntry::Text(_, data) if data.len() >= FLOOD_BYTES);
        let mut queue = self.queue.lock();
        queue.events.push_back((seconds, entry));
        if is_flood
            && !queue.has_thread
            && let Ok(permit) = WRITER_THREADS.try_acquire()
        {
            queue.has_thread = true;
            let writer = self.clone();
            tokio::task::spawn_blocking(move || {
                writer.write_queued(|queue| queue.has_thread = false);
                drop(permit);
            });
        }
        if !queue.has_thread || queue.events.len() > MAX_QUEUED {
            drop(queue);
            self.catch_up();
        }
    }

    /// Returns once every event so far is in the file.
    pub fn catch_up(&self) {
        self.write_queued(|_| {});
    }

    fn write_queued(&self, when_empty: impl FnOnce(&mut WriteQueue)) {
        let mut file = self.file.lock();
        loop {
            let mut queue = self.queue.lock();
            let Some((seconds, entry)) = queue.events.pop_front() else {
                return when_empty(&mut queue);
            };
            drop(queue);
            if let Some(Err(cause)) = file.as_mut().map(|file| file.write(seconds, entry)) {
                self.error.get_or_init(|| describe(&self.path, &cause));
                *file = None;
            }
        }
    }

    pub fn scrub(&self, secrets: &Secrets) -> io::Result<()> {
        self.catch_up();
        self.file.lock().as_mut().map_or(Ok(()), |file| file.scrub(secrets))
    }

    pub fn finish(&self) {
        self.catch_up();
        *self.file.lock() = None;
        store::release(&self.path);
    }
}

fn describe(path: &Path, error: &io::Error) -> String {
    format!("recording stopped: cannot write {}: {error}", path.display())
}
