//! The exact bytes of an output, for a client that prints them. Long ones go through a file.

use std::io::Write;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use shell_use_protocol::{Code, Printed, Result};
use shell_use_support::secrets::Secrets;
use shell_use_term::exact_bytes;
use tempfile::NamedTempFile;

use super::bounded::Output;
use super::source::TextSink;
use crate::shell::SessionFiles;

const INLINE_BYTES: usize = 256 << 10;
/// A command that never stops printing must not fill the disk.
const MAX_BYTES: u64 = 2 << 30;

pub struct Spool {
    files: Arc<SessionFiles>,
    /// One may have been named after it was printed.
    secrets: Secrets,
    /// All that is not in the file.
    bytes: Vec<u8>,
    file: Option<NamedTempFile>,
    length: u64,
    /// Why it is not whole.
    problem: Option<String>,
}

impl Spool {
    pub fn new(files: Arc<SessionFiles>, secrets: Secrets) -> Self {
        Self { files, secrets, bytes: Vec::new(), file: None, length: 0, problem: None }
    }

    fn write_out(&mut self) -> anyhow::Result<()> {
        anyhow::ensure!(self.length <= MAX_BYTES, "it is over the limit of {MAX_BYTES} bytes");
        let mut file = self.file.take().map_or_else(|| self.files.new_file(), Ok)?;
        file.write_all(&self.bytes)?;
        self.bytes.clear();
        self.file = Some(file);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Printed> {
        let mut finish = || {
            self.problem.take().map_or(Ok(()), |problem| Err(anyhow::anyhow!(problem)))?;
            if self.file.is_some() {
                self.write_out()?;
            }
            anyhow::Ok(
                match (self.file.take(), String::from_utf8(std::mem::take(&mut self.bytes))) {
                    (Some(file), _) => Printed::File(file.keep()?.1.into()),
                    (None, Ok(text)) => Printed::Text(text),
                    (None, Err(error)) => Printed::Base64(BASE64_STANDARD.encode(error.as_bytes())),
                },
            )
        };
        finish().map_err(|cause| {
            let error =
                Code::OutputDropped.error(format!("cannot give the whole output: {cause:#}"));
            error.with_hint("`get output --tail N` prints its end")
        })
    }
}

impl TextSink for Spool {
    fn text(&mut self, exact: &str) {
        if self.problem.is_some() {
            return;
        }
        let before = self.bytes.len();
        self.bytes.extend_from_slice(&exact_bytes(&self.secrets.mask(exact)));
        self.length += (self.bytes.len() - before) as u64;
        if self.bytes.len() > INLINE_BYTES {
            let had_file = self.file.is_some();
            // With no room on the disk, a reply can still hold this much.
            let failure = self.write_out().err();
            self.problem = failure
                .filter(|_| had_file || self.bytes.len() > Output::MAX_BYTES)
                .map(|it| format!("{it:#}"));
        }
    }

    fn lost(&mut self, _: u64) {
        self.problem.get_or_insert("part of it is no longer kept".into());
    }
}
