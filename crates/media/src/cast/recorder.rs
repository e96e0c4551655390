//! Turns what happens in one session into its recording's events.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::json;
use shell_use_protocol::{
    COMMAND_PREFIX, EditRecording, OpenSession, Result, Secret, SessionKey, cannot_write,
};
use shell_use_support::logging::LogFailure;
use shell_use_support::paths::Home;
use shell_use_support::secrets::{Secrets, StreamMask, bare_secret};
use shell_use_sys as sys;
use shell_use_term::Size;

use super::drawn_text::DrawnText;
use super::file::{CastEntry, CastFile};
use super::store;
use crate::themes;

/// Of the line that is being typed. That is enough to tell any secret by.
const MAX_TYPED_BYTES: usize = 512;
/// A secret that has not shown within this much output was read without an echo.
const ECHO_WATCH_BYTES: usize = 64 << 10;

/// Follows the output after a secret has been typed.
struct EchoWatch {
    text: DrawnText,
    bytes: usize,
}

pub struct Recorder {
    path: PathBuf,
    /// `None` once writing has failed.
    file: Option<CastFile>,
    error: Option<String>,
    started: Instant,
    pending: String,
    in_command: bool,
    takes_input: bool,
    secrets: Secrets,
    output_mask: StreamMask,
    /// The program, or else the latest command, names a secret and so may print it.
    asks_for_secret: bool,
    typed: String,
    echo: Option<Box<EchoWatch>>,
}

impl Recorder {
    /// A recording that cannot be written stops; the session goes on, and `error` tells why.
    pub fn start(
        home: &Home,
        session: &SessionKey,
        program: &str,
        open: &OpenSession,
        secrets: Secrets,
    ) -> Self {
        let (path, started) = store::new_path(home, session);
        let (size, options, settings) = (open.size, open.recording, open.terminal);
        let mut header = json!({
            "version": 2,
            "width": size.cols(),
            "height": size.rows(),
            "timestamp": jiff::Timestamp::now().as_second(),
            "command": secrets.mask(program),
            "title": session.name,
            "env": { "TERM": "xterm-256color" },
            "widths": settings.widths,
        });
        if options.input {
            header["input"] = "filtered".into();
        }
        if let Some(theme) = &settings.theme {
            header["theme"] = themes::to_asciicast(theme);
        }
        let file = CastFile::create(home.clone(), &path, header, size, options);
        let mut recorder = Self {
            error: file.as_ref().err().map(|cause| describe(&path, cause)),
            file: file.ok(),
            path,
            started,
            pending: String::new(),
            in_command: false,
            takes_input: options.input,
            asks_for_secret: secrets.is_named_in(program),
            secrets,
            output_mask: StreamMask::default(),
            typed: String::new(),
            echo: None,
        };
        if options.hidden {
            recorder.edit(EditRecording::Hide);
        }
        recorder
    }

    /// One that writes nothing.
    pub fn off() -> Self {
        Self {
            path: PathBuf::new(),
            file: None,
            error: None,
            started: Instant::now(),
            pending: String::new(),
            in_command: false,
            takes_input: false,
            asks_for_secret: false,
            secrets: Secrets::default(),
            output_mask: StreamMask::default(),
            typed: String::new(),
            echo: None,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    pub fn output(&mut self, text: &str) {
        self.pending += text;
    }

    /// Makes the output so far one event.
    pub fn flush(&mut self) {
        let text = std::mem::take(&mut self.pending);
        if !text.is_empty() {
            let masked = match self.output_mask.pass(&self.secrets, &text) {
                Cow::Borrowed(same) if same.len() == text.len() => text,
                masked => masked.into(),
            };
            let has_drawn_secret = self.echo.as_mut().is_some_and(|echo| {
                echo.bytes += masked.len();
                !echo.text.feed("o", &masked, &self.secrets).is_empty()
            });
            self.echo.take_if(|echo| echo.bytes > ECHO_WATCH_BYTES);
            self.push(CastEntry::Text("o", masked));
            if has_drawn_secret {
                sys::block_in_place(|| self.scrub()).log_failure("mask a typed secret");
            }
        }
    }

    /// Takes all input, whether or not it is recorded, since the program may draw a secret in it.
    pub fn note_typed(&mut self, keys: &str) {
        let typed = std::mem::take(&mut self.typed) + keys;
        let typed = &typed[typed.ceil_char_boundary(typed.len().saturating_sub(MAX_TYPED_BYTES))..];
        if !self.secrets.find_known(typed).is_empty() {
            self.watch_echo();
        }
        // A line that is cancelled, or that is for an editor, is never reported as a command.
        let (ended, rest) = typed.rsplit_once(['\r', '\n', '\x03']).unwrap_or(("", typed));
        if !ended.is_empty() {
            self.output_mask.recognized.extend(self.secrets.recognize(ended, u16::MAX));
        }
        self.typed = rest.into();
    }

    fn watch_echo(&mut self) {
        self.flush();
        let Some(file) = self.file.as_mut() else { return };
        let text = match self.echo.take() {
            Some(echo) => Ok(echo.text),
            None => sys::block_in_place(|| file.drawn_text()),
        };
        let watch = |text| self.echo = Some(Box::new(EchoWatch { text, bytes: 0 }));
        text.map(watch).log_failure("look for a typed secret");
    }

    /// The values in the output that looked like secrets, since the last call.
    pub fn take_recognized(&mut self) -> Vec<Secret> {
        std::mem::take(&mut self.output_mask.recognized)
    }

    /// Takes the secrets that have become known out of what it has written.
    pub fn scrub(&mut self) -> Result<()> {
        self.flush();
        let scrubbed = self.file.as_mut().map_or(Ok(()), |file| file.scrub(&self.secrets));
        scrubbed.map_err(cannot_write(&self.path))
    }

    pub fn resize(&mut self, size: Size) {
        self.flush();
        self.push(CastEntry::Resize(size));
        if let Some(echo) = &mut self.echo {
            echo.text.follow("r", &size.to_string());
        }
    }

    pub fn takes_input(&self) -> bool {
        self.takes_input && self.error.is_none()
    }

    pub fn input(&mut self, text: &str) {
        if self.takes_input() {
            self.event("i", text);
        }
    }

    pub fn mark(&mut self, label: &str) {
        self.event("m", label);
    }

    pub fn edit(&mut self, edit: EditRecording) {
        let data = match edit {
            EditRecording::Hide => "hide".into(),
            EditRecording::Show => "show".into(),
            EditRecording::Pause(milliseconds) => format!("pause {milliseconds}"),
        };
        self.flush();
        self.push(CastEntry::Text("e", data));
    }

    pub fn start_command(&mut self, line: &str) {
        (self.in_command, self.asks_for_secret) = (true, self.secrets.is_named_in(line));
        self.mark(&format!("{COMMAND_PREFIX}{line}"));
    }

    /// The same that `exec` and `history` give, which the screen alone does not tell.
    pub fn describe_command(&mut self, record: impl FnOnce() -> (Duration, Option<String>)) {
        if self.in_command {
            let (duration, output) = record();
            self.note_answer(|| output.clone().unwrap_or_default());
            let output = output.map(|text| format!(" {text}")).unwrap_or_default();
            self.event("d", &format!("{}{output}", duration.as_millis()));
        }
    }

    /// Takes all that the program or the command has printed, which may be just a secret.
    pub fn note_answer(&mut self, output: impl FnOnce() -> String) {
        if std::mem::take(&mut self.asks_for_secret) {
            self.output_mask.recognized.extend(bare_secret(&output()));
        }
    }

    pub fn ready(&mut self) {
        self.event("e", "ready");
    }

    pub fn end_command(&mut self, exit_code: Option<i64>) {
        if std::mem::take(&mut self.in_command) {
            self.event("c", &exit_code.map(|code| code.to_string()).unwrap_or_default());
        }
    }

    /// Goes after the output so far.
    fn event(&mut self, code: &'static str, data: &str) {
        self.flush();
        self.push(CastEntry::Text(code, self.secrets.mask(data).into()));
    }

    /// The time that an event would get now.
    pub fn clock(&self) -> f64 {
        self.started.elapsed().as_micros() as f64 / 1e6
    }

    fn push(&mut self, entry: CastEntry) {
        let seconds = self.clock();
        if let Some(Err(cause)) = self.file.as_mut().map(|file| file.write(seconds, entry)) {
            (self.file, self.error) = (None, Some(describe(&self.path, &cause)));
        }
    }
}

fn describe(path: &Path, error: &io::Error) -> String {
    format!("recording stopped: cannot write {}: {error}", path.display())
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.end_command(None);
        self.file = None;
        store::release(&self.path);
    }
}
