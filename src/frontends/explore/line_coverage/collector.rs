//! The thread that takes each launch's data, has it read in batches, and removes it.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use anyhow::Context as _;
use parking_lot::Mutex;
use shell_use_protocol::Result;
use shell_use_support::files;
use shell_use_sys as sys;
use tempfile::TempDir;

use super::CoverageTooling;
use super::line_hits::LineHits;

const MAX_BATCH_LAUNCHES: usize = 256;
/// For one launch, and for a batch before it takes another.
const MAX_BYTES: u64 = 256 << 20;
const MAX_LAUNCH_FILES: usize = 1024;
/// For finding the good launches in a batch that the tool refuses.
const BISECT_TIMEOUT: Duration = Duration::from_secs(20);
const MIN_PAUSE: Duration = Duration::from_secs(1);
/// The pause between batches is this many times what the last took, to leave the CPU to the jobs.
const PAUSE_FACTOR: u32 = 4;

pub enum CollectorMessage {
    LaunchEnded(PathBuf),
    Finish,
}

/// The folder that one launch may write to. Dropping it hands it to the collector.
pub struct DataFolder(PathBuf, SyncSender<CollectorMessage>);

impl DataFolder {
    pub fn new(parent: &Path, collector: SyncSender<CollectorMessage>) -> Result<Self> {
        Ok(Self(new_folder(parent)?.keep(), collector))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for DataFolder {
    fn drop(&mut self) {
        self.1.send(CollectorMessage::LaunchEnded(std::mem::take(&mut self.0))).ok();
    }
}

#[derive(Default)]
pub struct CollectorStatus {
    /// Lines covered, and all lines.
    pub totals: Option<(u64, u64)>,
    pub warning: Option<String>,
}

fn new_folder(parent: &Path) -> Result<TempDir> {
    Ok(TempDir::new_in(parent).context("cannot make a folder for coverage data")?)
}

/// One launch's sanitized files, where no app can reach them.
struct LaunchData {
    folder: TempDir,
    bytes: u64,
}

pub struct Collector {
    tooling: CoverageTooling,
    report: PathBuf,
    pub status: Arc<Mutex<CollectorStatus>>,
    hits: LineHits,
    launches: usize,
    counted: usize,
    first_failure: Option<String>,
}

impl Collector {
    pub fn new(tooling: CoverageTooling, report: PathBuf) -> Self {
        let (status, hits) = Default::default();
        Self { tooling, report, status, hits, launches: 0, counted: 0, first_failure: None }
    }

    pub fn run(mut self, receiver: &Receiver<CollectorMessage>) {
        let (mut batch, mut due) = (Vec::<LaunchData>::new(), Instant::now());
        loop {
            let message = match batch.is_empty() {
                true => receiver.recv().map_err(RecvTimeoutError::from),
                false => receiver.recv_timeout(due.saturating_duration_since(Instant::now())),
            };
            let is_due = match message {
                Ok(CollectorMessage::LaunchEnded(data_folder)) => {
                    self.launches += 1;
                    let sanitized = self.sanitize(&data_folder);
                    files::remove_folder(&data_folder).ok();
                    batch.extend(self.record_failure(sanitized).flatten());
                    batch.len() >= MAX_BATCH_LAUNCHES
                        || batch.iter().map(|launch| launch.bytes).sum::<u64>() >= MAX_BYTES
                }
                Err(RecvTimeoutError::Timeout) => true,
                Ok(CollectorMessage::Finish) | Err(RecvTimeoutError::Disconnected) => break,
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

    fn record_failure<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.first_failure.get_or_insert(error.message)).ok()
    }

    /// Only plain files are taken: a link or a FIFO would have a tool read what the app could not.
    fn sanitize(&self, data_folder: &Path) -> Result<Option<LaunchData>> {
        let folder = new_folder(self.tooling.folder.path())?;
        let (mut bytes_left, mut has_counts) = (MAX_BYTES, false);
        for entry in
            fs::read_dir(data_folder).into_iter().flatten().flatten().take(MAX_LAUNCH_FILES)
        {
            let fits =
                entry.metadata().is_ok_and(|file| file.is_file() && file.len() <= bytes_left);
            let Some(name) = entry.file_name().into_string().ok().filter(|_| fits) else {
                continue;
            };
            let mut bytes = Vec::new();
            let read = sys::open_without_waiting(&entry.path())
                .and_then(|file| file.take(bytes_left).read_to_end(&mut bytes));
            bytes_left -= bytes.len() as u64;
            if let (Ok(1..), Some(bytes)) = (read, self.tooling.backend.sanitize(&name, bytes)) {
                fs::write(folder.path().join(&name), bytes).context("cannot keep coverage data")?;
                has_counts |= self.tooling.backend.has_counts(&name);
            }
        }
        Ok(has_counts.then_some(LaunchData { folder, bytes: MAX_BYTES - bytes_left }))
    }

    fn count(&mut self, batch: &[LaunchData]) {
        if batch.is_empty() {
            return;
        }
        self.add(batch, Instant::now() + BISECT_TIMEOUT);
        if let totals @ (1.., _) = self.hits.totals() {
            let saved = files::replace(&self.report, self.hits.lcov().as_bytes());
            self.record_failure(saved);
            self.status.lock().totals = Some(totals);
        }
    }

    fn add(&mut self, batch: &[LaunchData], deadline: Instant) {
        match self.read(batch) {
            Ok(hits) => {
                self.hits.merge(hits);
                self.counted += batch.len();
            }
            // One launch's corrupt file must not lose the data of the others.
            Err(_) if batch.len() > 1 && Instant::now() < deadline => {
                batch.chunks(batch.len().div_ceil(2)).for_each(|half| self.add(half, deadline));
            }
            failed => drop(self.record_failure(failed)),
        }
    }

    fn read(&self, batch: &[LaunchData]) -> Result<LineHits> {
        let parent = self.tooling.folder.path();
        let (data, scratch) = (new_folder(parent)?, new_folder(parent)?);
        for (number, launch) in batch.iter().enumerate() {
            for entry in fs::read_dir(&launch.folder).into_iter().flatten().flatten() {
                let name = self
                    .tooling
                    .backend
                    .name_in_batch(&entry.file_name().to_string_lossy(), number);
                let to = data.path().join(name);
                if !to.exists() {
                    fs::hard_link(entry.path(), &to)
                        .or_else(|_| fs::copy(entry.path(), &to).map(drop))
                        .context("cannot keep coverage data")?;
                }
            }
        }
        self.tooling.backend.read(data.path(), scratch.path())
    }

    fn warning(&self) -> Option<String> {
        let (lost, all) = (self.launches - self.counted, self.launches);
        Some(match (self.hits.totals().0, &self.first_failure) {
            (0, Some(failure)) => format!("no line coverage: {failure}"),
            (0, None) if self.counted > 0 => {
                "no line coverage: none of the lines that ran are in the app's own files".into()
            }
            (0, None) => {
                format!(
                    "no line coverage: the app wrote no data; {}",
                    self.tooling.backend.no_data_hint()
                )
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
