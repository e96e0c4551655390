//! Tidies up after a daemon that was killed.

use std::fs;

use shell_use_media::cast;
use shell_use_support::logging::LogFailure;
use shell_use_support::paths::Home;
use shell_use_support::session_markers;
use shell_use_sys as sys;

/// For a new daemon, which holds the lifetime lock.
pub fn recover(home: &Home) {
    sys::create_private_dir(&home.lost_markers()).log_failure("make a folder for markers");
    let unclosed = session_markers::unclosed_ids(home);
    if !unclosed.is_empty() {
        sys::kill_orphans(&unclosed);
        cast::repair(home);
        session_markers::note_all_as_lost(home);
        for marker in fs::read_dir(home.live_markers()).into_iter().flatten().flatten() {
            fs::remove_file(marker.path()).log_failure("remove a marker");
        }
    }
    fs::remove_dir_all(home.scratch()).log_failure("remove the scratch files");
    sys::create_private_dir(&home.live_markers()).log_failure("make a folder for markers");
}
