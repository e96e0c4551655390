//! A conversation, saved as it goes: `<home>/transcripts/ID.jsonl`.

mod entry;
pub mod list;
pub mod markdown;
mod state;

use std::fs::{self, File, TryLockError};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use encoding_rs::UTF_8;
use regex::regex;
use shell_use_protocol::{Code, Error, Result, cannot_write, quote};
use shell_use_support::files;
use shell_use_support::paths::Home;
use shell_use_sys as sys;

use self::entry::VERSION;
use crate::llm::{ApiKeys, ToolResult};

pub use self::entry::{Edit, TranscriptEntry, TurnStatus};
pub use self::state::TranscriptState;

const MAX_BYTES: u64 = 1 << 30;
const LOCK: &str = "lock";
const EXTENSION: &str = "jsonl";

/// Open for writing, and locked against a second agent.
pub struct Transcript {
    pub id: String,
    pub path: PathBuf,
    pub state: TranscriptState,
    file: File,
    _lock: File,
    length: u64,
    keys: ApiKeys,
    /// When the latest transcript had been written, as this one was opened.
    latest_write: Option<SystemTime>,
}

/// A transcript as it is on disk, read without the lock.
pub struct TranscriptFile {
    pub id: String,
    pub entries: Vec<TranscriptEntry>,
    /// In bytes, up to the end of the last complete line.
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
        Code::TranscriptNotFound.error(format!("there is no transcript {}", quote(name))).with_hint(
            "`agent --list` shows them; `last` means the latest one in the current folder",
        )
    })
}

impl TranscriptFile {
    pub fn read(home: &Home, id: &str) -> Result<Self> {
        let path = path_of(home, id);
        let bytes = files::read(&path, MAX_BYTES)?;
        // A kill may have cut the last line.
        let whole = &bytes[..memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1)];
        let damaged = |line: usize, cause: &dyn std::fmt::Display| {
            Code::InvalidFile.error(format!("cannot read {}:{line}: {cause}", path.display()))
        };
        let text = files::with_plain_line_ends(&UTF_8.decode_with_bom_removal(whole).0);
        let mut entries = Vec::new();
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            let entry = serde_json::from_str(line).map_err(|error| damaged(number, &error))?;
            match entry {
                TranscriptEntry::Start { version, .. } if version > VERSION => {
                    return Err(damaged(number, &"a later release of shell-use wrote it"));
                }
                entry => entries.push(entry),
            }
        }
        match entries.first() {
            Some(TranscriptEntry::Start { .. }) => {
                Ok(Self { id: id.into(), entries, length: whole.len() as u64 })
            }
            _ => Err(damaged(1, &"its first entry is not a transcript header")),
        }
    }

    pub fn state(self) -> TranscriptState {
        let mut state = TranscriptState::default();
        self.entries.into_iter().for_each(|entry| state.apply(entry));
        state
    }
}

impl Transcript {
    pub fn fork(home: &Home, id: &str, keys: &ApiKeys) -> Result<Self> {
        let mut entries = TranscriptFile::read(home, id)?.entries.into_iter();
        let Some(TranscriptEntry::Start { project, .. }) = entries.next() else {
            unreachable!("reading checks the first entry")
        };
        let mut copy = Self::create(home, &project, Some(id), keys)?;
        entries.try_for_each(|entry| copy.record(entry)).map(|()| copy)
    }

    pub fn create(
        home: &Home,
        project: &Path,
        origin: Option<&str>,
        keys: &ApiKeys,
    ) -> Result<Self> {
        let id = format!("{:08x}", fastrand::u32(..));
        let path = path_of(home, &id);
        let created = sys::create_private_dir(home.root())
            .and_then(|()| sys::create_private_dir(&home.transcripts()))
            .and_then(|()| sys::private_file().write(true).create_new(true).open(&path));
        created.map_err(cannot_write(&path))?;
        let mut transcript = Self::open(home, &id, keys)?;
        let time = format!("{:.0}", jiff::Timestamp::now());
        let (project, forked_from) = (project.into(), origin.map(Into::into));
        transcript.record(TranscriptEntry::Start {
            version: VERSION,
            time,
            project,
            forked_from,
        })?;
        Ok(transcript)
    }

    pub fn resume(home: &Home, id: &str, keys: &ApiKeys) -> Result<Self> {
        let mut transcript = Self::open(home, id, keys)?;
        let stored = TranscriptFile::read(home, id)?;
        (transcript.length, transcript.state) = (stored.length, stored.state());
        Ok(transcript)
    }

    fn open(home: &Home, id: &str, keys: &ApiKeys) -> Result<Self> {
        let path = path_of(home, id);
        let file = File::options().write(true).open(&path).map_err(cannot_write(&path))?;
        // A file of its own, because a lock on Windows keeps readers out.
        let lock = sys::lock_file(&path.with_extension(LOCK)).map_err(cannot_write(&path))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                return Err(Error::usage(format!("another agent is using {id}"))
                    .with_hint("use --fork to continue in a copy"));
            }
            locked => locked.map_err(cannot_write(&path))?,
        }
        let latest_write = list::latest_write(home);
        let (state, keys) = (TranscriptState::default(), keys.clone());
        Ok(Self { id: id.into(), path, state, file, _lock: lock, length: 0, keys, latest_write })
    }

    /// The state gets the entry as it is stored, with no key in it.
    pub fn record(&mut self, entry: TranscriptEntry) -> Result<()> {
        let line = serde_json::to_string(&entry).map_err(cannot_write(&self.path))?;
        let line = self.keys.redact_json(&line) + "\n";
        // After the last whole line, whatever a kill or a full disk has left behind it.
        let written = (self.file.set_len(self.length))
            .and_then(|()| self.file.seek(SeekFrom::Start(self.length)))
            .and_then(|_| self.file.write_all(line.as_bytes()));
        written.map_err(cannot_write(&self.path))?;
        // Their times order the transcripts, and the clock may have been set back.
        if let Some(latest) = self.latest_write.filter(|&latest| latest > SystemTime::now()) {
            self.file.set_modified(latest + Duration::from_secs(1)).ok();
        }
        self.length += line.len() as u64;
        self.state.apply(serde_json::from_str(&line).map_err(cannot_write(&self.path))?);
        Ok(())
    }

    /// Tells the model something that the user did not type.
    pub fn note(&mut self, text: &str) -> Result<()> {
        self.record(TranscriptEntry::Note { text: text.into() })
    }

    /// A call that was under way at a kill is not made again: it may have been done.
    pub fn close_open_calls(&mut self) -> Result<()> {
        for (number, call) in self.state.open_calls().into_iter().enumerate() {
            let text = match number {
                0 => "the agent was stopped; this may have been done, in part, or not at all",
                _ => "not done: the agent was stopped",
            };
            let result = ToolResult { id: call.id, text: text.into(), is_error: true, png: None };
            self.record(TranscriptEntry::Result(result))?;
        }
        Ok(())
    }

    /// A prompt that was opened and left is not worth keeping.
    pub fn discard_if_empty(&self) {
        if self.state.goals.is_empty() {
            self.remove().ok();
        }
    }

    /// Unless an agent is at work on it.
    pub fn delete(home: &Home, id: &str, keys: &ApiKeys) -> Result<()> {
        Self::open(home, id, keys)?.remove()
    }

    fn remove(&self) -> Result<()> {
        fs::remove_file(self.path.with_extension(LOCK)).ok();
        fs::remove_file(&self.path).map_err(cannot_write(&self.path))
    }
}
