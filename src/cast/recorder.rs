//! Writes one session's recording, a whole event at a time.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value, json};

use super::store;
use crate::paths::Home;
use crate::protocol::{RecordingOptions, SessionName, Size};
use crate::sys;

/// Tells a command's marker from one that `mark` made. A `"c"` event closes the latest of these.
pub const COMMAND_PREFIX: &str = "$ ";
const DROPPED: &str = "earlier output was dropped to keep the recording within its size budget";

pub struct Recorder {
    root: PathBuf,
    path: PathBuf,
    /// Or why recording has stopped.
    file: Result<File, String>,
    header: Value,
    length: u64,
    /// Where in the file each size began to hold.
    sizes: Vec<(u64, Size)>,
    started: Instant,
    pending: String,
    in_command: bool,
    options: RecordingOptions,
}

impl Recorder {
    /// A recording that cannot be written stops; the session goes on, and `error` tells why.
    pub fn start(
        home: &Home,
        name: &SessionName,
        size: Size,
        program: &str,
        options: RecordingOptions,
    ) -> Self {
        let path = store::new_path(home, name);
        let header = json!({
            "version": 2,
            "width": size.cols(),
            "height": size.rows(),
            "timestamp": jiff::Timestamp::now().as_second(),
            "command": program,
            "title": name,
            "env": { "TERM": "xterm-256color" },
        });
        let file = store::create(&path).map_err(|error| describe(&path, &error));
        let (root, started, sizes) = (home.recordings(), Instant::now(), vec![(0, size)]);
        let mut recorder = Self {
            root,
            path,
            file,
            header,
            length: 0,
            sizes,
            started,
            pending: String::new(),
            in_command: false,
            options,
        };
        recorder.append(format!("{}\n", recorder.header).as_bytes());
        recorder
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn error(&self) -> Option<&str> {
        self.file.as_ref().err().map(String::as_str)
    }

    pub fn output(&mut self, text: &str) {
        self.pending += text;
    }

    /// Writes the output so far as one event. Nothing is buffered, so a killed daemon loses nothing.
    pub fn flush(&mut self) {
        let text = std::mem::take(&mut self.pending);
        if !text.is_empty() {
            self.write_event("o", &text);
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.flush();
        self.sizes.push((self.length, size));
        self.event("r", &size.to_string());
    }

    pub fn takes_input(&self) -> bool {
        self.options.input && self.file.is_ok()
    }

    pub fn input(&mut self, bytes: &[u8]) {
        if self.takes_input() {
            self.event("i", &String::from_utf8_lossy(bytes));
        }
    }

    pub fn mark(&mut self, label: &str) {
        self.event("m", label);
    }

    pub fn start_command(&mut self, line: &str) {
        self.in_command = true;
        self.mark(&format!("{COMMAND_PREFIX}{line}"));
    }

    pub fn end_command(&mut self, exit_code: Option<i64>) {
        if std::mem::take(&mut self.in_command) {
            self.event("c", &exit_code.map(|code| code.to_string()).unwrap_or_default());
        }
    }

    /// Goes after the output so far.
    fn event(&mut self, code: &str, data: &str) {
        self.flush();
        self.write_event(code, data);
    }

    fn write_event(&mut self, code: &str, data: &str) {
        let mut line = Vec::with_capacity(data.len() + data.len() / 4 + 32);
        let seconds = self.started.elapsed().as_micros() as f64 / 1e6;
        serde_json::to_writer(&mut line, &(seconds, code, data)).expect("a vector takes any write");
        line.push(b'\n');
        self.append(&line);
        if self.file.is_ok() && self.length > self.options.max_bytes {
            self.file = self.drop_older_half().map_err(|error| describe(&self.path, &error));
        }
    }

    fn append(&mut self, line: &[u8]) {
        let Ok(file) = &mut self.file else { return };
        if let Err(error) = file.write_all(line) {
            // Half a line would keep the rest from playing.
            file.set_len(self.length).ok();
            self.file = Err(describe(&self.path, &error));
            return;
        }
        self.length += line.len() as u64;
        store::account(&self.root, line.len() as u64, self.options.max_total_bytes);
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
        (self.header["width"], self.header["height"]) = (size.cols().into(), size.rows().into());
        let opening = format!("{}\n{}\n", self.header, json!([seconds, "m", DROPPED]));
        let temporary = self.path.with_extension("part");
        let mut new =
            sys::private_file().create(true).write(true).truncate(true).open(&temporary)?;
        let copied = new
            .write_all((opening.clone() + &first).as_bytes())
            .and_then(|()| io::copy(&mut old, &mut new));
        copied
            .and_then(|_| fs::rename(&temporary, &self.path))
            .inspect_err(|_| drop(fs::remove_file(&temporary)))?;

        let moved = |offset: u64| offset.saturating_sub(cut) + opening.len() as u64;
        self.sizes.iter_mut().for_each(|(offset, _)| *offset = moved(*offset));
        self.length = moved(self.length);
        Ok(new)
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.end_command(None);
        store::release(&self.path);
    }
}

fn describe(path: &Path, error: &io::Error) -> String {
    format!("recording stopped: cannot write {}: {error}", path.display())
}
