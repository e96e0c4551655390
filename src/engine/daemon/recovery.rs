//! Tidies up after a daemon that was killed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;

use crate::media::cast;
use crate::support::paths::Home;
use crate::sys;

/// An empty file, named by a session's id, that is there until the session has been closed.
pub struct Trace(PathBuf);

fn traces(home: &Home) -> PathBuf {
    home.run().join("live")
}

impl Trace {
    /// A session is worth more than its trace, so this does not fail.
    pub fn leave(home: &Home, id: &str) -> Self {
        let path = traces(home).join(id);
        sys::private_file().create(true).append(true).open(&path).ok();
        Self(path)
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        fs::remove_file(&self.0).ok();
    }
}

fn unclosed_sessions(home: &Home) -> BTreeSet<String> {
    let entries = fs::read_dir(traces(home)).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

/// For a new daemon, which holds the lifetime lock, or for whoever ends a home that has none.
pub fn recover(home: &Home) {
    let unclosed = unclosed_sessions(home);
    if !unclosed.is_empty() {
        sys::kill_strays(&unclosed);
        cast::mend(home);
        fs::remove_dir_all(traces(home)).ok();
    }
    fs::remove_dir_all(home.scratch()).ok();
    sys::create_private_dir(&traces(home)).ok();
}

/// For a client that is about to name recordings, which any player may then be given.
pub fn mend_abandoned_recordings(home: &Home) {
    if let Ok(lock) = File::open(home.lifetime_lock())
        && lock.try_lock().is_ok()
        && !unclosed_sessions(home).is_empty()
    {
        cast::mend(home);
    }
}
