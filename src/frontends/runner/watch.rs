//! `--watch`: tells which of the project's files have changed since a run began.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context as _;
use ignore::WalkBuilder;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use shell_use_protocol::{Code, Error, Result};

use super::TestOptions;
use super::discovery::real_path;

/// An editor saves in several steps, and a build writes many files.
const QUIET: Duration = Duration::from_millis(100);
const MAX_FILES: usize = 100_000;
/// They are written by running the tests, or are too large, even where no `.gitignore` says so.
const SKIPPED: [&str; 3] = ["__pycache__", "node_modules", "target"];

pub enum WatchEvent {
    Change,
    Interrupt,
}

type FileStates = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

pub struct ProjectWatcher {
    roots: Vec<PathBuf>,
    /// What the runner itself writes.
    outputs: Vec<PathBuf>,
    watcher: RecommendedWatcher,
    events: mpsc::Receiver<WatchEvent>,
    seen: FileStates,
}

impl ProjectWatcher {
    pub fn new(
        options: &TestOptions,
        (sender, events): (mpsc::Sender<WatchEvent>, mpsc::Receiver<WatchEvent>),
    ) -> Result<Self> {
        let on_event = move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                sender.send(WatchEvent::Change).ok();
            }
        };
        let watcher = notify::recommended_watcher(on_event).context("cannot watch for changes")?;
        let folders =
            options.paths.iter().map(|it| real_path(it)).map(|path| match path.is_file() {
                true => path.with_file_name(""),
                false => path,
            });
        let named = options.watch_path.iter().map(|it| real_path(it));
        let roots = folders.chain(named).chain([real_path(Path::new("."))]).collect();
        let outputs = options.artifacts.iter().chain(&options.junit);
        let outputs = outputs.flat_map(|it| [real_path(it), real_path(Path::new(".")).join(it)]);
        let mut watcher =
            Self { roots, outputs: outputs.collect(), watcher, events, seen: FileStates::new() };
        watcher.seen = watcher.scan()?;
        Ok(watcher)
    }

    /// A folder is watched before it is listed, so that no change falls in between.
    fn scan(&mut self) -> Result<FileStates> {
        let (mut states, outputs) = (FileStates::new(), self.outputs.clone());
        let mut walk = WalkBuilder::new(&self.roots[0]);
        for root in &self.roots {
            walk.add(root);
            if !root.is_dir() {
                self.watcher.watch(&root.with_file_name(""), RecursiveMode::NonRecursive).ok();
            }
        }
        walk.require_git(false).filter_entry(move |entry| {
            !SKIPPED.iter().any(|name| entry.file_name() == *name)
                && !outputs.iter().any(|output| entry.path() == output)
        });
        for entry in walk.build().flatten() {
            let Ok(found) = entry.path().metadata() else { continue };
            if found.is_dir() {
                let watched = self.watcher.watch(entry.path(), RecursiveMode::NonRecursive);
                // It may have gone meanwhile.
                if let Err(error) = watched
                    && entry.path().exists()
                {
                    return Err(Error::internal(format!("cannot watch for changes: {error}")));
                }
            } else {
                states.insert(entry.into_path(), (found.modified().ok(), found.len()));
            }
            if states.len() > MAX_FILES {
                let message = format!("--watch can watch at most {MAX_FILES} files");
                return Err(Code::LimitExceeded
                    .error(message)
                    .with_hint("run it in a smaller folder"));
            }
        }
        Ok(states)
    }

    /// Waits for files other than `written` to change. `None` after an interrupt.
    pub fn wait(&mut self, mut written: Vec<PathBuf>) -> Result<Option<BTreeSet<PathBuf>>> {
        loop {
            let now = self.scan()?;
            let differs =
                |path: &&PathBuf| now.get(*path) != self.seen.get(*path) && !written.contains(path);
            let changed: BTreeSet<_> =
                now.keys().chain(self.seen.keys()).filter(differs).cloned().collect();
            (self.seen, written) = (now, Vec::new());
            if !changed.is_empty() {
                return Ok(Some(changed));
            }
            let first = self.events.recv().ok();
            // A log that never rests must not keep the tests from running.
            let latest = Instant::now() + 10 * QUIET;
            let next = || self.events.recv_timeout(QUIET).ok();
            let more = std::iter::from_fn(|| (Instant::now() < latest).then(next).flatten());
            if first.into_iter().chain(more).any(|event| matches!(event, WatchEvent::Interrupt)) {
                return Ok(None);
            }
        }
    }
}
