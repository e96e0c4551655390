//! Finds the processes that have opened a terminal which is not their own, as pinentry does.

use std::fs;
use std::time::Instant;

use parking_lot::Mutex;

use super::{all_stats, numbered_entries};

/// A search reads every descriptor of every process, so it gets one part in this many of the time.
const TIME_SHARE: u32 = 20;

struct OutsiderSearch {
    /// Each process with the number of such a terminal.
    found: Vec<(i32, u32)>,
    next: Instant,
}

/// One search serves all sessions.
static LAST_SEARCH: Mutex<Option<OutsiderSearch>> = Mutex::new(None);

fn terminals_of(pid: i32) -> impl Iterator<Item = u32> {
    numbered_entries(&format!("/proc/{pid}/fd")).filter_map(move |fd| {
        let path = fs::read_link(format!("/proc/{pid}/fd/{fd}")).ok()?;
        path.to_str()?.strip_prefix("/dev/pts/")?.parse().ok()
    })
}

fn search() -> OutsiderSearch {
    let (started, own) = (Instant::now(), std::process::id() as i32);
    let mut found = Vec::new();
    for process in all_stats().filter(|it| it.pid != own && it.state == 'S') {
        // Job control keeps a background job from reading its own terminal.
        let is_foreign = |&number: &u32| process.tty_nr == 0 || process.tty_nr().1 != number as i32;
        found.extend(terminals_of(process.pid).filter(is_foreign).map(|it| (process.pid, it)));
    }
    found.dedup();
    OutsiderSearch { found, next: started + started.elapsed() * TIME_SHARE }
}

/// As of a moment ago.
pub fn of_terminal(device: u64) -> Vec<i32> {
    let Some(mut last) = LAST_SEARCH.try_lock() else { return Vec::new() };
    last.take_if(|search| search.next <= Instant::now());
    let found = last.get_or_insert_with(search).found.iter();
    found.filter(|it| it.1 == rustix::fs::minor(device)).map(|it| it.0).collect()
}
