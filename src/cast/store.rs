//! The folder of recordings: one subfolder a session name, one file each time it was opened.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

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

/// Counts bytes written, and sweeps each time they come to a sixteenth of the budget.
pub fn account(root: &Path, bytes: u64, budget: u64) {
    if BYTES_SINCE_SWEEP.fetch_add(bytes, Ordering::Relaxed) + bytes >= budget / 16 {
        BYTES_SINCE_SWEEP.store(0, Ordering::Relaxed);
        let root = root.to_owned();
        tokio::task::spawn_blocking(move || sweep(&root, budget));
    }
}

fn sweep(root: &Path, budget: u64) {
    let sized = |path: PathBuf| Some((fs::metadata(&path).ok()?.len().max(BLOCK_BYTES), path));
    let mut files: Vec<_> =
        entries(root).flat_map(|folder| casts(&folder)).filter_map(sized).collect();
    files.sort_by(|a, b| a.1.file_name().cmp(&b.1.file_name()));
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
