//! The `--verbose` log of a session's traffic and lifecycle.

use std::fmt::Arguments;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::error::Result;
use crate::sys;

pub struct Log {
    path: PathBuf,
    file: Option<File>,
}

impl Log {
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None }
    }

    pub fn turn_on(&mut self) -> Result<()> {
        if self.file.is_none() {
            let file = sys::private_file().create(true).append(true).open(&self.path);
            self.file =
                Some(file.with_context(|| format!("cannot write {}", self.path.display()))?);
        }
        Ok(())
    }

    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|_| self.path.as_path())
    }

    pub fn event(&mut self, what: Arguments<'_>) {
        if let Some(file) = &mut self.file {
            // A log that cannot be written must not stop the session.
            file.write_all(format!("{:.3} {what}\n", jiff::Timestamp::now()).as_bytes()).ok();
        }
    }

    pub fn traffic(&mut self, direction: &str, bytes: &[u8]) {
        if self.file.is_some() {
            self.event(format_args!("{direction} {:?}", String::from_utf8_lossy(bytes)));
        }
    }
}
