//! A recording's file: whole lines only, within a budget.

use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use shell_use_protocol::RecordingOptions;
use shell_use_support::files;
use shell_use_support::paths::Home;
use shell_use_support::secrets::{Secrets, StreamMask};
use shell_use_sys as sys;
use shell_use_term::Size;

use super::store;

pub const DROPPED: &str = "earlier output was dropped to keep the recording within its size budget";

pub enum CastEntry {
    Text(&'static str, String),
    Resize(Size),
}

pub struct CastFile {
    home: Home,
    path: PathBuf,
    file: File,
    /// As text, which takes a tenth of the memory.
    header: String,
    length: u64,
    /// Where in the file each size began to hold.
    sizes: Vec<(u64, Size)>,
    options: RecordingOptions,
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
        let header = header.to_string();
        let mut created = Self { home, path: path.into(), file, header, length: 0, sizes, options };
        created.append(format!("{}\n", created.header).as_bytes())?;
        Ok(created)
    }

    pub fn write(&mut self, seconds: f64, entry: CastEntry) -> io::Result<()> {
        let (code, data) = match entry {
            CastEntry::Text(code, data) => (code, data),
            CastEntry::Resize(size) => {
                self.sizes.push((self.length, size));
                ("r", size.to_string())
            }
        };
        let mut line = Vec::with_capacity(2 * data.len() + 32);
        write_event(&mut line, seconds, code, &data)?;
        self.append(&line)?;
        if self.length > self.options.max_bytes {
            // Other sessions move to another thread meanwhile.
            let shortened = sys::block_in_place(|| self.drop_older_half())?;
            let old = std::mem::replace(&mut self.file, shortened);
            // Freeing its pages takes as long as the copy did.
            tokio::task::spawn_blocking(move || drop(old));
        }
        Ok(())
    }

    fn append(&mut self, line: &[u8]) -> io::Result<()> {
        // Half a line would keep the rest from playing.
        self.file.write_all(line).inspect_err(|_| drop(self.file.set_len(self.length)))?;
        self.length += line.len() as u64;
        store::account(&self.home, line.len() as u64, self.options.max_total_bytes);
        Ok(())
    }

    fn edit_header(&mut self, edit: impl FnOnce(&mut Value)) -> io::Result<()> {
        let mut header = serde_json::from_str(&self.header)?;
        edit(&mut header);
        self.header = header.to_string();
        Ok(())
    }

    /// Writes the file again, with these secrets masked.
    pub fn scrub(&mut self, secrets: &Secrets) -> io::Result<()> {
        self.edit_header(|header| {
            header["command"] = secrets.mask(header["command"].as_str().unwrap_or_default()).into();
        })?;
        let old = BufReader::new(File::open(&self.path)?);
        let (mut mask, mut resizes) = (StreamMask::default(), Vec::new());
        let mut file = files::write_atomically(&self.path, sys::private_file(), |new| {
            let mut new = BufWriter::new(new);
            writeln!(new, "{}", self.header)?;
            for line in old.lines().skip(1) {
                let (seconds, code, data): (f64, String, String) = serde_json::from_str(&line?)?;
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

    fn drop_older_half(&mut self) -> io::Result<File> {
        let mut old = BufReader::new(File::open(&self.path)?);
        old.seek(SeekFrom::Start(self.length - self.options.max_bytes / 2))?;
        old.skip_until(b'\n')?;
        let cut = old.stream_position()?;
        let mut first = String::new();
        old.read_line(&mut first)?;
        let seconds =
            serde_json::from_str::<Value>(&first).map_or(json!(0), |event| event[0].clone());

        self.sizes
            .drain(..self.sizes.partition_point(|&(offset, _)| offset < cut).saturating_sub(1));
        let size = self.sizes[0].1;
        self.edit_header(|header| {
            (header["width"], header["height"]) = (size.cols().into(), size.rows().into());
        })?;
        let opening = format!("{}\n{}\n", self.header, json!([seconds, "m", DROPPED]));
        let new = files::write_atomically(&self.path, sys::private_file(), |new| {
            new.write_all((opening.clone() + &first).as_bytes())?;
            io::copy(&mut old, new).map(drop)
        })?;

        let moved = |offset: u64| offset.saturating_sub(cut) + opening.len() as u64;
        self.sizes.iter_mut().for_each(|(offset, _)| *offset = moved(*offset));
        self.length = moved(self.length);
        Ok(new)
    }
}
