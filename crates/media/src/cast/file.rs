//! A recording's file: whole lines only, within a budget.

use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use shell_use_protocol::RecordingOptions;
use shell_use_support::files;
use shell_use_support::logging::LogFailure;
use shell_use_support::paths::Home;
use shell_use_support::secrets::{Secrets, StreamMask};
use shell_use_sys as sys;
use shell_use_term::Size;

use super::drawn_text::{DrawnText, mask_drawn};
use super::store;

pub const DROPPED: &str = "earlier output was dropped to keep the recording within its size budget";

/// With a smaller budget, half of the file is copied too soon for the program to notice.
const LEAST_BACKGROUND_BYTES: u64 = 16 << 20;

/// A secret that is typed becomes known within this much of the file.
const RECENT_BYTES: u64 = 1 << 20;

/// A time, a code and its data.
pub type StoredEvent = (f64, String, String);

struct RecentEvents {
    /// Where in the file they start, and the terminal's size there.
    offset: u64,
    size: Size,
    events: Vec<StoredEvent>,
}

fn read_events(from: impl BufRead) -> impl Iterator<Item = io::Result<StoredEvent>> {
    from.lines().map(|line| Ok(serde_json::from_str(&line?)?))
}

pub enum CastEntry {
    Text(&'static str, String),
    Resize(Size),
}

pub struct CastFile {
    writer: Arc<Mutex<CastWriter>>,
    max_bytes: u64,
    /// The thread that drops the older half, while events go on being written.
    shortening: Option<JoinHandle<io::Result<()>>>,
}

struct CastWriter {
    home: Home,
    path: PathBuf,
    file: File,
    /// As text, which takes a tenth of the memory.
    header: String,
    length: u64,
    /// Where in the file each size began to hold.
    sizes: Vec<(u64, Size)>,
    max_total_bytes: u64,
}

fn write_event(to: &mut impl Write, seconds: f64, code: &str, mut data: &str) -> io::Result<()> {
    /// The escaper takes six times as much memory as its text.
    const PIECE_BYTES: usize = 4 << 10;
    write!(to, "[{},\"{code}\",\"", json!(seconds))?;
    let mut quoted = Vec::new();
    while !data.is_empty() {
        let piece;
        (piece, data) = data.split_at(data.ceil_char_boundary(PIECE_BYTES));
        quoted.clear();
        json_escape_simd::escape_into(piece, &mut quoted);
        to.write_all(&quoted[1..quoted.len() - 1])?;
    }
    to.write_all(b"\"]\n")
}

impl CastFile {
    pub fn create(
        home: Home,
        path: &Path,
        header: Value,
        size: Size,
        options: RecordingOptions,
    ) -> io::Result<Self> {
        let (file, sizes) = (store::create(path)?, vec![(0, size)]);
        let (path, header) = (path.into(), header.to_string());
        let RecordingOptions { max_bytes, max_total_bytes, .. } = options;
        let mut writer = CastWriter { home, path, file, header, length: 0, sizes, max_total_bytes };
        writer.append(format!("{}\n", writer.header).as_bytes())?;
        Ok(Self { writer: Arc::new(Mutex::new(writer)), max_bytes, shortening: None })
    }

    pub fn write(&mut self, seconds: f64, entry: CastEntry) -> io::Result<()> {
        let length = self.writer.lock().write(seconds, entry)?;
        // A slow disk must not let the file grow without end.
        let is_overdue = length / 2 > self.max_bytes;
        match &self.shortening {
            Some(thread) if thread.is_finished() || is_overdue => self.finish_shortening(),
            None if length > self.max_bytes => {
                let (writer, kept) = (self.writer.clone(), self.max_bytes / 2);
                let shorten = move || drop_older_part(&writer, kept);
                if self.max_bytes < LEAST_BACKGROUND_BYTES {
                    return sys::block_in_place(shorten);
                }
                thread::Builder::new().spawn(shorten).map(|it| self.shortening = Some(it))
            }
            _ => Ok(()),
        }
    }

    /// Writes the file again, with these secrets masked.
    pub fn scrub(&mut self, secrets: &Secrets) -> io::Result<()> {
        self.finish_shortening()?;
        self.writer.lock().scrub(secrets)
    }

    /// What the latest output has drawn.
    pub fn drawn_text(&mut self) -> io::Result<DrawnText> {
        self.finish_shortening()?;
        let recent = self.writer.lock().recent_events()?;
        let mut text = DrawnText::new(recent.size);
        for (_, code, data) in &recent.events {
            text.follow(code, data);
        }
        Ok(text)
    }

    fn finish_shortening(&mut self) -> io::Result<()> {
        let Some(thread) = self.shortening.take() else { return Ok(()) };
        // Other sessions move to another thread meanwhile.
        let joined = sys::block_in_place(|| thread.join());
        joined.unwrap_or_else(|_| Err(io::Error::other("the thread that shortens it has failed")))
    }
}

impl Drop for CastFile {
    fn drop(&mut self) {
        self.finish_shortening().log_failure("shorten a recording");
    }
}

impl CastWriter {
    /// Returns the file's new length.
    fn write(&mut self, seconds: f64, entry: CastEntry) -> io::Result<u64> {
        let (code, data) = match entry {
            CastEntry::Text(code, data) => (code, data),
            CastEntry::Resize(size) => {
                self.sizes.push((self.length, size));
                ("r", size.to_string())
            }
        };
        let mut line = Vec::with_capacity(2 * data.len() + 32);
        write_event(&mut line, seconds, code, &data)?;
        self.append(&line).map(|()| self.length)
    }

    fn append(&mut self, line: &[u8]) -> io::Result<()> {
        // Half a line would keep the rest from playing.
        self.file.write_all(line).inspect_err(|_| drop(self.file.set_len(self.length)))?;
        self.length += line.len() as u64;
        store::account(&self.home, line.len() as u64, self.max_total_bytes);
        Ok(())
    }

    fn edit_header(&mut self, edit: impl FnOnce(&mut Value)) -> io::Result<()> {
        let mut header = serde_json::from_str(&self.header)?;
        edit(&mut header);
        self.header = header.to_string();
        Ok(())
    }

    fn recent_events(&self) -> io::Result<RecentEvents> {
        let mut file = BufReader::new(File::open(&self.path)?);
        file.seek(SeekFrom::Start(self.length.saturating_sub(RECENT_BYTES)))?;
        file.skip_until(b'\n')?;
        let offset = file.stream_position()?;
        let size = self.sizes[self.size_index_at(offset)].1;
        Ok(RecentEvents { offset, size, events: read_events(file).collect::<io::Result<_>>()? })
    }

    fn size_index_at(&self, offset: u64) -> usize {
        self.sizes.partition_point(|&(start, _)| start < offset).saturating_sub(1)
    }

    fn scrub(&mut self, secrets: &Secrets) -> io::Result<()> {
        self.edit_header(|header| {
            header["command"] = secrets.mask(header["command"].as_str().unwrap_or_default()).into();
        })?;
        let mut recent = self.recent_events()?;
        mask_drawn(&mut recent.events, recent.size, secrets);
        let mut older = BufReader::new(File::open(&self.path)?.take(recent.offset));
        older.skip_until(b'\n')?;
        let (mut mask, mut resizes) = (StreamMask::default(), Vec::new());
        let mut file = files::write_atomically(&self.path, sys::private_file(), |new| {
            let mut new = BufWriter::new(new);
            writeln!(new, "{}", self.header)?;
            for event in read_events(older).chain(recent.events.into_iter().map(Ok)) {
                let (seconds, code, data) = event?;
                let data =
                    if code == "o" { mask.pass(secrets, &data) } else { secrets.mask(&data) };
                if code == "r" {
                    resizes.push(new.stream_position()?);
                }
                write_event(&mut new, seconds, &code, &data)?;
            }
            new.flush()
        })?;
        for ((offset, _), moved) in self.sizes.iter_mut().rev().zip(resizes.into_iter().rev()) {
            *offset = moved;
        }
        (self.length, self.file) = (file.stream_position()?, file);
        Ok(())
    }
}

/// Keeps the last `kept` bytes, and whatever is written meanwhile.
fn drop_older_part(shared: &Mutex<CastWriter>, kept: u64) -> io::Result<()> {
    let mut writer = shared.lock();
    let path = writer.path.clone();
    let mut old = BufReader::new(File::open(&path)?);
    old.seek(SeekFrom::Start(writer.length - kept))?;
    old.skip_until(b'\n')?;
    let cut = old.stream_position()?;
    let mut first = String::new();
    old.read_line(&mut first)?;
    let seconds = serde_json::from_str::<Value>(&first).map_or(json!(0), |event| event[0].clone());

    let earlier_sizes = writer.size_index_at(cut);
    writer.sizes.drain(..earlier_sizes);
    let size = writer.sizes[0].1;
    writer.edit_header(|header| {
        (header["width"], header["height"]) = (size.cols().into(), size.rows().into());
    })?;
    let opening = format!("{}\n{}\n", writer.header, json!([seconds, "m", DROPPED]));
    let new = files::write_atomically(&path, sys::private_file(), |new| {
        new.write_all((opening.clone() + &first).as_bytes())?;
        MutexGuard::unlocked(&mut writer, || io::copy(&mut old, new))?;
        io::copy(&mut old, new).map(drop)
    })?;

    let moved = |offset: u64| offset.saturating_sub(cut) + opening.len() as u64;
    writer.sizes.iter_mut().for_each(|(offset, _)| *offset = moved(*offset));
    writer.length = moved(writer.length);
    let replaced = std::mem::replace(&mut writer.file, new);
    // Freeing its pages takes as long as the copy did.
    drop(writer);
    drop((replaced, old));
    Ok(())
}
