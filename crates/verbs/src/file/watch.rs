//! Tells when a path may have come to name something else, or its file to hold something else.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::mpsc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

/// Where the system refuses a watch, as it does past its limit on their number.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const MAX_LINKS: usize = 40;

pub struct PathWatcher {
    path: PathBuf,
    watcher: Option<RecommendedWatcher>,
    events: Receiver<notify::Result<Event>>,
    /// Each folder, link and file on the way to the path, up to the first that is missing.
    components: HashSet<PathBuf>,
    sees_all: bool,
}

impl PathWatcher {
    pub fn new(path: &Path) -> Self {
        let (sender, events) = mpsc::channel();
        let mut watch = Self {
            path: std::path::absolute(path).unwrap_or_else(|_| path.into()),
            watcher: notify::recommended_watcher(sender).ok(),
            events,
            components: HashSet::new(),
            sees_all: false,
        };
        watch.follow_path();
        watch
    }

    /// Returns after a change, or at the deadline.
    pub fn wait(&mut self, deadline: Instant) {
        let until =
            if self.sees_all { deadline } else { deadline.min(Instant::now() + POLL_INTERVAL) };
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            match self.events.recv_timeout(left) {
                Ok(Ok(event)) if !self.matters(&event) => {}
                Ok(_) => break,
                Err(_) => std::thread::sleep(until.saturating_duration_since(Instant::now())),
            }
        }
        // The look that follows covers these too.
        self.events.try_iter().for_each(drop);
        self.follow_path();
    }

    fn matters(&self, event: &Event) -> bool {
        // Our own reading is an event too.
        event.need_rescan()
            || (!event.kind.is_access()
                && event.paths.iter().any(|path| self.components.contains(path)))
    }

    /// A folder is watched before its entry is looked at, so that no change falls in between.
    fn follow_path(&mut self) {
        self.components.clear();
        self.sees_all = true;
        let (mut reached, mut rest, mut links) = (PathBuf::new(), self.path.clone(), 0);
        loop {
            let mut parts = rest.components();
            let Some(part) = parts.next() else { return };
            let mut after = parts.as_path().to_owned();
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(reached.pop()),
                Component::Prefix(_) => reached.push(part),
                _ => {
                    reached.push(part);
                    self.components.insert(reached.clone());
                    match (fs::read_link(&reached), fs::metadata(&reached)) {
                        (Ok(target), _) if links < MAX_LINKS => {
                            reached.pop();
                            (after, links) = (target.join(after), links + 1);
                        }
                        (Err(_), Ok(found)) if found.is_dir() || found.is_file() => {
                            self.add(&reached)
                        }
                        _ => return,
                    }
                }
            }
            rest = after;
        }
    }

    fn add(&mut self, path: &Path) {
        let watched = self.watcher.as_mut().map(|w| w.watch(path, RecursiveMode::NonRecursive));
        self.sees_all &= matches!(watched, Some(Ok(())));
    }
}
