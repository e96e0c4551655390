//! A run folder that may be someone else's. Nothing outside it is read.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use shell_use_protocol::{Code, Result};
use shell_use_support::files;

use crate::frontends::explore::record::{RunSummary, SUMMARY, VERSION};

const MAX_SUMMARY_BYTES: u64 = 8 << 20;

pub struct RunReader {
    /// As the caller wrote it.
    pub path: PathBuf,
    root: PathBuf,
}

impl RunReader {
    pub fn open(path: &Path) -> Result<Self> {
        let refuse = |why: &dyn std::fmt::Display| {
            Code::CannotRead
                .error(format!("{} is not a run folder: {why}", path.display()))
                .with_hint("give the folder that `explore` wrote, by default one under runs/")
        };
        let root = path.canonicalize().map_err(|error| refuse(&error))?;
        if !root.is_dir() {
            return Err(refuse(&"it is a file"));
        }
        let source = Self { path: path.into(), root };
        source.file(SUMMARY).map_err(|why| refuse(&format!("{SUMMARY} {why}")))?;
        Ok(source)
    }

    /// The error ends a sentence that starts with the name.
    pub fn file(&self, name: &str) -> Result<PathBuf, &'static str> {
        const OUTSIDE: &str = "leads out of the run folder";
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(OUTSIDE);
        }
        match self.root.join(name).canonicalize() {
            Err(error) if error.kind() == ErrorKind::NotFound => Err("is missing"),
            Err(_) => Err("cannot be read"),
            Ok(path) if !path.starts_with(&self.root) => Err(OUTSIDE),
            Ok(path) if !path.is_file() => Err("is not a regular file"),
            Ok(path) => Ok(path),
        }
    }

    pub fn summary(&self) -> Result<RunSummary> {
        let name = self.path.join(SUMMARY);
        let refuse =
            |why: String| Code::InvalidFile.error(format!("cannot read {}: {why}", name.display()));
        let text = files::read_text(&self.needed(SUMMARY)?, MAX_SUMMARY_BYTES)?;
        let damaged = |error: serde_json::Error| refuse(error.to_string());
        // Looked at first, because a later version may differ in everything else.
        match serde_json::from_str::<serde_json::Value>(&text).map_err(damaged)?["version"].as_u64()
        {
            None | Some(0) => {
                Err(refuse("it has no version, so `explore` did not write it".into()))
            }
            Some(version) if version > VERSION.into() => Err(refuse(format!(
                "its format is version {version}, and this shell-use reads up to version {VERSION}"
            ))
            .with_hint("update shell-use")),
            Some(_) => serde_json::from_str(&text).map_err(damaged),
        }
    }

    /// A file without which there can be no page.
    pub fn needed(&self, name: &str) -> Result<PathBuf> {
        self.file(name).map_err(|why| {
            Code::CannotRead.error(format!("{} {why}", self.path.join(name).display()))
        })
    }
}
