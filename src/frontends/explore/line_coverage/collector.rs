//! The thread that takes each launch's data, has it read in batches, and removes it.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Context as _;
use parking_lot::Mutex;
use tempfile::TempDir;

use super::Meter;
use super::tally::Tally;
use crate::protocol::Result;
use crate::support::files;
use crate::sys;

/// The jobs wait when this many launches are unread, which bounds the data on disk.
const MAX_WAITING: usize = 64;
const MAX_BATCH_LAUNCHES: usize = 256;
/// For one launch, and for a batch before it takes another.
const MAX_BYTES: u64 = 256 << 20;
const MAX_LAUNCH_FILES: usize = 1024;
/// For finding the good launches in a batch that the tool refuses.
const SALVAGE_TIME: Duration = Duration::from_secs(20);
const MIN_PAUSE: Duration = Duration::from_secs(1);
/// The pause between batches is this many times what the last took, to leave the CPU to the jobs.
const PAUSE_FACTOR: u32 = 4;

enum Message {
    Ended(PathBuf),
    Finish,
}

/// The folder that one launch may write to.
pub struct Outlet(PathBuf, SyncSender<Message>);

impl Outlet {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Outlet {
    fn drop(&mut self) {
        self.1.send(Message::Ended(std::mem::take(&mut self.0))).ok();
    }
}

#[derive(Default)]
struct Status {
    /// Lines covered, and all lines.
    totals: Option<(u64, u64)>,
    warning: Option<String>,
}

pub struct Collector {
    pub meter: Arc<dyn Meter>,
    folder: PathBuf,
    sender: SyncSender<Message>,
    status: Arc<Mutex<Status>>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Collector {
    pub fn start(meter: Arc<dyn Meter>, folder: TempDir, report: PathBuf) -> Self {
        let (sender, receiver) = mpsc::sync_channel(MAX_WAITING);
        let (status, path) = (Arc::<Mutex<Status>>::default(), folder.path().to_owned());
        let worker = Worker {
            meter: meter.clone(),
            folder,
            report,
            status: status.clone(),
            tally: Tally::default(),
            launches: 0,
            counted: 0,
            failure: None,
        };
        let thread = Some(thread::spawn(move || worker.run(&receiver))).into();
        Self { meter, folder: path, sender, status, thread }
    }

    pub fn outlet(&self) -> Result<Outlet> {
        Ok(Outlet(new_folder(&self.folder)?.keep(), self.sender.clone()))
    }

    pub fn totals(&self) -> Option<(u64, u64)> {
        self.status.lock().totals
    }

    pub fn warning(&self) -> Option<String> {
        self.status.lock().warning.clone()
    }

    pub fn finish(&self) {
        self.sender.send(Message::Finish).ok();
        self.thread.lock().take().map(JoinHandle::join);
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        self.finish();
    }
}

fn new_folder(parent: &Path) -> Result<TempDir> {
    Ok(TempDir::new_in(parent).context("cannot make a folder for coverage data")?)
}

/// One launch's vetted files, where no app can reach them.
struct Vetted {
    folder: TempDir,
    bytes: u64,
}

struct Worker {
    meter: Arc<dyn Meter>,
    folder: TempDir,
    report: PathBuf,
    status: Arc<Mutex<Status>>,
    tally: Tally,
    launches: usize,
    counted: usize,
    /// The first.
    failure: Option<String>,
}

impl Worker {
    fn run(mut self, receiver: &Receiver<Message>) {
        let (mut batch, mut due) = (Vec::<Vetted>::new(), Instant::now());
        loop {
            let message = match batch.is_empty() {
                true => receiver.recv().map_err(RecvTimeoutError::from),
                false => receiver.recv_timeout(due.saturating_duration_since(Instant::now())),
            };
            let is_due = match message {
                Ok(Message::Ended(outlet)) => {
                    self.launches += 1;
                    let vetted = self.vet(&outlet);
                    files::remove_folder(&outlet).ok();
                    batch.extend(self.noting_failure(vetted).flatten());
                    batch.len() >= MAX_BATCH_LAUNCHES
                        || batch.iter().map(|launch| launch.bytes).sum::<u64>() >= MAX_BYTES
                }
                Err(RecvTimeoutError::Timeout) => true,
                Ok(Message::Finish) | Err(RecvTimeoutError::Disconnected) => break,
            };
            if is_due {
                let began = Instant::now();
                self.count(&std::mem::take(&mut batch));
                due = Instant::now() + MIN_PAUSE.max(began.elapsed() * PAUSE_FACTOR);
            }
        }
        self.count(&batch);
        self.status.lock().warning = self.warning();
    }

    fn noting_failure<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.failure = self.failure.take().or(Some(error.message))).ok()
    }

    /// Only plain files are taken: a link or a FIFO would have a tool read what the app could not.
    fn vet(&self, outlet: &Path) -> Result<Option<Vetted>> {
        let folder = new_folder(self.folder.path())?;
        let (mut room, mut has_counts) = (MAX_BYTES, false);
        for entry in fs::read_dir(outlet).into_iter().flatten().flatten().take(MAX_LAUNCH_FILES) {
            let fits = entry.metadata().is_ok_and(|file| file.is_file() && file.len() <= room);
            let Some(name) = entry.file_name().into_string().ok().filter(|_| fits) else {
                continue;
            };
            let mut bytes = Vec::new();
            let read = sys::open_without_waiting(&entry.path())
                .and_then(|file| file.take(room).read_to_end(&mut bytes));
            room -= bytes.len() as u64;
            if let (Ok(1..), Some(bytes)) = (read, self.meter.vet(&name, bytes)) {
                fs::write(folder.path().join(&name), bytes).context("cannot keep coverage data")?;
                has_counts |= self.meter.has_counts(&name);
            }
        }
        Ok(has_counts.then_some(Vetted { folder, bytes: MAX_BYTES - room }))
    }

    fn count(&mut self, batch: &[Vetted]) {
        if batch.is_empty() {
            return;
        }
        self.add(batch, Instant::now() + SALVAGE_TIME);
        if let totals @ (1.., _) = self.tally.totals() {
            let saved = files::replace(&self.report, self.tally.lcov().as_bytes());
            self.noting_failure(saved);
            self.status.lock().totals = Some(totals);
        }
    }

    fn add(&mut self, batch: &[Vetted], deadline: Instant) {
        match self.read(batch) {
            Ok(tally) => {
                self.tally.merge(tally);
                self.counted += batch.len();
            }
            // One launch's spoilt file is not to cost the others theirs.
            Err(_) if batch.len() > 1 && Instant::now() < deadline => {
                batch.chunks(batch.len().div_ceil(2)).for_each(|half| self.add(half, deadline));
            }
            failed => drop(self.noting_failure(failed)),
        }
    }

    fn read(&self, batch: &[Vetted]) -> Result<Tally> {
        let (data, scratch) = (new_folder(self.folder.path())?, new_folder(self.folder.path())?);
        for (number, launch) in batch.iter().enumerate() {
            for entry in fs::read_dir(&launch.folder).into_iter().flatten().flatten() {
                let name = self.meter.name_in_batch(&entry.file_name().to_string_lossy(), number);
                let to = data.path().join(name);
                if !to.exists() {
                    fs::hard_link(entry.path(), &to)
                        .or_else(|_| fs::copy(entry.path(), &to).map(drop))
                        .context("cannot keep coverage data")?;
                }
            }
        }
        self.meter.read(data.path(), scratch.path())
    }

    fn warning(&self) -> Option<String> {
        let (lost, all) = (self.launches - self.counted, self.launches);
        Some(match (self.tally.totals().0, &self.failure) {
            (0, Some(failure)) => format!("no line coverage: {failure}"),
            (0, None) if self.counted > 0 => {
                "no line coverage: none of the lines that ran are in the app's own files".into()
            }
            (0, None) => {
                format!("no line coverage: the app wrote no data; {}", self.meter.advice())
            }
            (_, Some(failure)) => {
                format!("line coverage leaves out {lost} of {all} launches: {failure}")
            }
            (_, None) if lost > 0 => format!(
                "line coverage leaves out {lost} of {all} launches, which ended without writing data"
            ),
            (_, None) => return None,
        })
    }
}
