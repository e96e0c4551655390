//! A run folder that may be someone else's. Nothing outside it is read.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use crate::frontends::explore::record::SUMMARY;
use crate::protocol::{Error, Result};

pub struct Source {
    /// As the caller wrote it.
    pub path: PathBuf,
    root: PathBuf,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let refuse = |why: &dyn std::fmt::Display| {
            Error::usage(format!("{} is not a run folder: {why}", path.display()))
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

    /// A file that there is no page without.
    pub fn needed(&self, name: &str) -> Result<PathBuf> {
        self.file(name)
            .map_err(|why| Error::usage(format!("{} {why}", self.path.join(name).display())))
    }
}
