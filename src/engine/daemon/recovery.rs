//! Tidies up after a daemon that was killed.

use crate::media::cast;
use crate::prelude::*;
use crate::support::paths::Home;
use crate::sys;

/// An empty file, named by a session's id, that is there until the session has been closed.
pub struct LiveMarker(PathBuf);

impl LiveMarker {
    /// A session is worth more than its marker, so this does not fail.
    pub fn create(home: &Home, id: &str) -> Self {
        let path = home.live_markers().join(id);
        sys::private_file().create(true).append(true).open(&path).ok();
        Self(path)
    }
}

impl Drop for LiveMarker {
    fn drop(&mut self) {
        fs::remove_file(&self.0).ok();
    }
}

/// For a new daemon, which holds the lifetime lock.
pub fn recover(home: &Home) {
    let unclosed = home.unclosed_sessions();
    if !unclosed.is_empty() {
        sys::kill_orphans(&unclosed);
        cast::repair(home);
        fs::remove_dir_all(home.live_markers()).ok();
    }
    fs::remove_dir_all(home.scratch()).ok();
    sys::create_private_dir(&home.live_markers()).ok();
}
