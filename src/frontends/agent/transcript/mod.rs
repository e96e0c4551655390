//! A conversation, saved as it goes: `<home>/transcripts/ID.jsonl`.

mod entry;
mod history;
pub mod list;
pub mod markdown;

use std::fs::{self, File, TryLockError};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use regex::regex;

pub use self::entry::{Edit, Entry, Status};
pub use self::history::History;
use crate::llm::{Keys, ToolResult};
use crate::protocol::{Code, Error, Result, quote};
use crate::support::files;
use crate::support::paths::Home;
use crate::sys;

const MAX_BYTES: u64 = 1 << 30;
const LOCK: &str = "lock";
const EXTENSION: &str = "jsonl";

/// Open for writing, and locked against a second agent.
pub struct Transcript {
    pub id: String,
    pub path: PathBuf,
    pub history: History,
    file: File,
    _lock: File,
    length: u64,
    keys: Keys,
}

/// As read, by anyone at any time.
pub struct Stored {
    pub id: String,
    pub entries: Vec<Entry>,
    /// Of the whole lines.
    length: u64,
}

fn path_of(home: &Home, id: &str) -> PathBuf {
    home.transcripts().join(format!("{id}.{EXTENSION}"))
}

/// The id that `name` stands for.
pub fn find(home: &Home, name: &str) -> Result<String> {
    let found = match name {
        "last" => list::latest_here(home),
        id => (regex!(r"^[\w-]+$").is_match(id) && path_of(home, id).is_file()).then(|| id.into()),
    };
    found.ok_or_else(|| {
        Code::TranscriptNotFound
            .error(format!("there is no transcript {}", quote(name)))
            .with_hint("`agent --list` shows them; `last` is the latest of the current folder")
    })
}

impl Stored {
    pub fn read(home: &Home, id: &str) -> Result<Self> {
        let path = path_of(home, id);
        let bytes = files::read(&path, MAX_BYTES)?;
        // A kill may have cut the last line.
        let whole = &bytes[..memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1)];
        let damaged = |line: usize, cause: &dyn std::fmt::Display| {
            Error::usage(format!("cannot read {}:{line}: {cause}", path.display()))
        };
        let text = files::with_plain_line_ends(&String::from_utf8_lossy(whole));
        let mut entries = Vec::new();
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            let entry = serde_json::from_str(line).map_err(|error| damaged(number, &error))?;
            match entry {
                Entry::Start { version, .. } if version > entry::VERSION => {
                    return Err(damaged(number, &"a later release of shell-use wrote it"));
                }
                entry => entries.push(entry),
            }
        }
        match entries.first() {
            Some(Entry::Start { .. }) => {
                Ok(Self { id: id.into(), entries, length: whole.len() as u64 })
            }
            _ => Err(damaged(1, &"it does not start as a transcript does")),
        }
    }

    pub fn history(self) -> History {
        let mut history = History::default();
        self.entries.into_iter().for_each(|entry| history.apply(entry));
        history
    }
}

impl Transcript {
    pub fn create(home: &Home, project: &Path, keys: &Keys) -> Result<Self> {
        Self::start(home, project.into(), None, keys)
    }

    pub fn fork(home: &Home, id: &str, keys: &Keys) -> Result<Self> {
        let mut entries = Stored::read(home, id)?.entries.into_iter();
        let Some(Entry::Start { project, .. }) = entries.next() else {
            unreachable!("reading checks the first entry")
        };
        let mut copy = Self::start(home, project, Some(id.into()), keys)?;
        entries.try_for_each(|entry| copy.record(entry)).map(|()| copy)
    }

    fn start(
        home: &Home,
        project: PathBuf,
        forked_from: Option<String>,
        keys: &Keys,
    ) -> Result<Self> {
        let id = format!("{:08x}", fastrand::u32(..));
        let path = path_of(home, &id);
        let created = sys::create_private_dir(home.root())
            .and_then(|()| sys::create_private_dir(&home.transcripts()))
            .and_then(|()| sys::private_file().write(true).create_new(true).open(&path));
        created.with_context(|| format!("cannot write {}", path.display()))?;
        let mut transcript = Self::open(home, &id, keys)?;
        let time = format!("{:.0}", jiff::Timestamp::now());
        transcript.record(Entry::Start { version: entry::VERSION, time, project, forked_from })?;
        Ok(transcript)
    }

    pub fn resume(home: &Home, id: &str, keys: &Keys) -> Result<Self> {
        let mut transcript = Self::open(home, id, keys)?;
        let stored = Stored::read(home, id)?;
        (transcript.length, transcript.history) = (stored.length, stored.history());
        Ok(transcript)
    }

    fn open(home: &Home, id: &str, keys: &Keys) -> Result<Self> {
        let path = path_of(home, id);
        let cannot_write = || format!("cannot write {}", path.display());
        let file = File::options().write(true).open(&path).with_context(cannot_write)?;
        // A file of its own, because a lock on Windows keeps readers out.
        let lock = sys::lock_file(&path.with_extension(LOCK)).with_context(cannot_write)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                return Err(Error::usage(format!("another agent is at work on {id}"))
                    .with_hint("--fork goes on with a copy"));
            }
            locked => locked.with_context(cannot_write)?,
        }
        let (history, keys) = (History::default(), keys.clone());
        Ok(Self { id: id.into(), path, history, file, _lock: lock, length: 0, keys })
    }

    /// The history gets the entry as it is stored, with no key in it.
    pub fn record(&mut self, entry: Entry) -> Result<()> {
        let cannot_write = || format!("cannot write {}", self.path.display());
        let line = serde_json::to_string(&entry).with_context(cannot_write)?;
        let line = self.keys.redact(&line) + "\n";
        // After the last whole line, whatever a kill or a full disk has left behind it.
        let written = (self.file.set_len(self.length))
            .and_then(|()| self.file.seek(SeekFrom::Start(self.length)))
            .and_then(|_| self.file.write_all(line.as_bytes()));
        written.with_context(cannot_write)?;
        self.length += line.len() as u64;
        self.history.apply(serde_json::from_str(&line).with_context(cannot_write)?);
        Ok(())
    }

    /// A call that was under way at a kill is not made again: it may have been done.
    pub fn close_open_calls(&mut self) -> Result<()> {
        for (number, call) in self.history.open_calls().into_iter().enumerate() {
            let text = match number {
                0 => "the agent was stopped; this may have been done, in part, or not at all",
                _ => "not done: the agent was stopped",
            };
            let result = ToolResult { id: call.id, text: text.into(), is_error: true, png: None };
            self.record(Entry::Result(result))?;
        }
        Ok(())
    }

    /// A prompt that was opened and left is not worth keeping.
    pub fn discard_if_empty(&self) {
        if self.history.goals.is_empty() {
            fs::remove_file(&self.path).ok();
            fs::remove_file(self.path.with_extension(LOCK)).ok();
        }
    }
}
