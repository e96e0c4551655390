//! The folder of recordings: one subfolder a session name, one file each time it was opened.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::paths::Home;
use crate::protocol::SessionName;
use crate::sys;

/// The least room that a file takes on disk.
const BLOCK_BYTES: u64 = 4096;

/// The recordings that are being written, which are never swept.
static LIVE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
/// Starts full, so that a new daemon sweeps at its first recording.
static BYTES_SINCE_SWEEP: AtomicU64 = AtomicU64::new(u64::MAX / 2);

fn live() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Names sort by age.
pub fn new_path(home: &Home, session: &SessionName) -> PathBuf {
    let stamp = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.6fZ");
    home.recordings().join(session.as_str()).join(format!("{stamp}.cast"))
}

pub fn create(path: &Path) -> io::Result<File> {
    // Held so that a sweep does not take the empty folder away meanwhile.
    let mut live = live();
    path.parent().map_or(Ok(()), sys::create_private_dir)?;
    let file = sys::private_file().create_new(true).read(true).append(true).open(path)?;
    live.insert(path.into());
    BYTES_SINCE_SWEEP.fetch_add(BLOCK_BYTES, Ordering::Relaxed);
    Ok(file)
}

pub fn release(path: &Path) {
    live().remove(path);
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn casts(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).filter(|path| path.extension().is_some_and(|extension| extension == "cast"))
}

/// The newest recording of a session name.
pub fn latest(home: &Home, session: &SessionName) -> Option<PathBuf> {
    casts(&home.recordings().join(session.as_str())).max()
}

pub struct Kept {
    pub session: String,
    pub path: PathBuf,
    pub bytes: u64,
    /// Since its last event.
    pub age: Duration,
}

/// Every recording, in the order in which they were started.
pub fn kept(home: &Home) -> Vec<Kept> {
    kept_in(&home.recordings())
}

fn kept_in(root: &Path) -> Vec<Kept> {
    let describe = |path: PathBuf| {
        let metadata = fs::metadata(&path).ok()?;
        let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
        let session = path.parent()?.file_name()?.to_string_lossy().into();
        Some(Kept { session, path, bytes: metadata.len(), age: age.unwrap_or_default() })
    };
    let mut kept: Vec<_> =
        entries(root).flat_map(|folder| casts(&folder)).filter_map(describe).collect();
    kept.sort_by(|a, b| a.path.file_name().cmp(&b.path.file_name()));
    kept
}

/// Counts bytes written, and sweeps each time they come to a sixteenth of the budget.
pub fn account(root: &Path, bytes: u64, budget: u64) {
    if BYTES_SINCE_SWEEP.fetch_add(bytes, Ordering::Relaxed) + bytes >= budget / 16 {
        BYTES_SINCE_SWEEP.store(0, Ordering::Relaxed);
        let root = root.to_owned();
        tokio::task::spawn_blocking(move || sweep(&root, budget));
    }
}

fn sweep(root: &Path, budget: u64) {
    let sized = |kept: Kept| (kept.bytes.max(BLOCK_BYTES), kept.path);
    let files: Vec<_> = kept_in(root).into_iter().map(sized).collect();
    let mut total: u64 = files.iter().map(|(size, _)| size).sum();
    for (size, path) in files {
        let live = live();
        if total > budget && !live.contains(&path) && fs::remove_file(&path).is_ok() {
            total -= size;
            eprintln!("dropped {} to keep recordings within {budget} bytes", path.display());
            // Fails, as it should, while the folder has other recordings.
            path.parent().map(fs::remove_dir);
        }
    }
}
