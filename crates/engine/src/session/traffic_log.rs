//! The `--verbose` log of a session's traffic and lifecycle.

use std::fmt::Arguments;
use std::fs::{self, File};
use std::io::Write;
use std::mem::{Discriminant, discriminant};
use std::path::{Path, PathBuf};

use shell_use_protocol::{Result, cannot_write};
use shell_use_support::files;
use shell_use_support::logging::LogFailure;
use shell_use_support::secrets::{Secrets, StreamMask};
use shell_use_sys as sys;

use crate::classifier::{Evidence, ProgramState, Reason, Verdict};

/// A longer log becomes `<session>.log.1`, in place of the one before.
const MAX_BYTES: u64 = 32 << 20;

pub struct TrafficLog {
    path: PathBuf,
    file: Option<File>,
    length: u64,
    secrets: Secrets,
    output_mask: StreamMask,
    last_verdict: Option<(ProgramState, Discriminant<Reason>)>,
}

impl TrafficLog {
    pub fn new(path: PathBuf, secrets: Secrets) -> Self {
        Self {
            path,
            file: None,
            length: 0,
            secrets,
            output_mask: StreamMask::default(),
            last_verdict: None,
        }
    }

    pub fn turn_on(&mut self) -> Result<()> {
        if self.file.is_none() {
            if files::is_special(&self.path) {
                return Err(cannot_write(&self.path)("it is not a regular file"));
            }
            let file = sys::private_file().create(true).append(true).open(&self.path);
            let file = file.map_err(cannot_write(&self.path))?;
            self.length = file.metadata().map_or(0, |metadata| metadata.len());
            self.file = Some(file);
        }
        Ok(())
    }

    fn rotate(&mut self) {
        self.file = None;
        if fs::rename(&self.path, self.path.with_extension("log.1")).is_ok() || !self.path.exists()
        {
            self.turn_on().log_failure("open a session's log");
        }
    }

    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|_| self.path.as_path())
    }

    pub fn event(&mut self, what: Arguments<'_>) {
        if self.file.is_some() && self.length >= MAX_BYTES {
            self.rotate();
        }
        if let Some(file) = &mut self.file {
            let what = what.to_string();
            let line = format!("{:.3} {}\n", jiff::Timestamp::now(), self.secrets.mask(&what));
            // A log that cannot be written must not stop the session.
            if file.write_all(line.as_bytes()).is_ok() {
                self.length += line.len() as u64;
            }
        }
    }

    /// Only a verdict that differs from the last, or that follows traffic, is written.
    pub fn verdict(&mut self, verdict: &Verdict, evidence: &Evidence) {
        let kind = Some((verdict.state, discriminant(&verdict.reason)));
        if self.file.is_some() && std::mem::replace(&mut self.last_verdict, kind) != kind {
            let evidence = serde_json::to_string(evidence).unwrap_or_default();
            self.event(format_args!("verdict {:?} {evidence} {verdict}", verdict.state));
        }
    }

    pub fn output(&mut self, text: &str) {
        if self.file.is_some() {
            let text = self.output_mask.pass(&self.secrets, text);
            self.traffic("read", text.as_bytes());
        }
    }

    /// Takes the secrets that have become known out of what it has written.
    pub fn scrub(&mut self) -> Result<()> {
        if self.file.take().is_none() {
            return Ok(());
        }
        for path in [self.path.clone(), self.path.with_extension("log.1")] {
            if let Ok(text) = fs::read_to_string(&path) {
                files::replace(&path, self.secrets.mask(&text).as_bytes())?;
            }
        }
        self.turn_on()
    }

    pub fn traffic(&mut self, direction: &str, bytes: &[u8]) {
        if self.file.is_some() {
            self.last_verdict = None;
            // Before it is quoted, which would put letters into a secret that wraps.
            let text = self.secrets.mask(&String::from_utf8_lossy(bytes)).into_owned();
            self.event(format_args!("{direction} {text:?}"));
        }
    }
}
