//! The folders that a sandboxed program may write to.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use shell_use_protocol::{Code, Result};
use shell_use_support::container_engine::mountable_temp_dir;
use shell_use_support::files;
use shell_use_support::logging::LogFailure;
use walkdir::{DirEntry, WalkDir};

/// They are copied at each launch.
const MAX_BYTES: u64 = 1 << 30;
const MAX_FILES: usize = 100_000;
/// A folder with this file in it is one of ours, which a copy of the folder around it leaves out.
const RUN_FOLDER_MARKER: &str = "session.jsonl";

pub struct ScratchDir(PathBuf);

impl Drop for ScratchDir {
    fn drop(&mut self) {
        files::remove_folder(&self.0).log_failure("remove a sandbox's folder");
    }
}

impl ScratchDir {
    pub const WORK: &str = "work";

    pub fn new(inputs: &[(PathBuf, PathBuf)]) -> Result<Self> {
        let root = mountable_temp_dir("su-sandbox-").context("cannot make a scratch directory")?;
        let scratch = Self(root.keep());
        // Some apps count on the folders that every real home has.
        for folder in ["home/.cache", "home/.config", "home/.local/share", "tmp", Self::WORK] {
            fs::create_dir_all(scratch.0.join(folder))
                .context("cannot make a scratch directory")?;
        }
        copy_inputs(inputs, &scratch.0.join(Self::WORK))?;
        Ok(scratch)
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// For a program that sees the scratch folder at `root`.
    pub fn variables(root: &Path) -> [(&'static str, PathBuf); 4] {
        // ncurses would wait a second after each Escape.
        [
            ("HOME", root.join("home")),
            ("TMPDIR", root.join("tmp")),
            ("PWD", root.join(Self::WORK)),
            ("ESCDELAY", "25".into()),
        ]
    }
}

/// Each thing in the inputs with its path in the scratch directory, a folder before its contents.
pub fn files_in(inputs: &[(PathBuf, PathBuf)]) -> Result<Vec<(DirEntry, PathBuf)>> {
    let (mut files, mut bytes) = (Vec::new(), 0);
    for (original, relative) in inputs {
        let is_wanted = |entry: &DirEntry| {
            entry.depth() == 0
                || !entry.file_type().is_dir()
                || !entry.path().join(RUN_FOLDER_MARKER).exists()
        };
        for entry in WalkDir::new(original).sort_by_file_name().into_iter().filter_entry(is_wanted)
        {
            let entry = entry.map_err(|error| {
                Code::CannotRead.error(format!("cannot read an input: {error}"))
            })?;
            bytes += entry.metadata().map_or(0, |metadata| metadata.len());
            let inside = entry.path().strip_prefix(original).unwrap_or(Path::new(""));
            let relative = relative.components().chain(inside.components()).collect();
            files.push((entry, relative));
            if bytes > MAX_BYTES || files.len() > MAX_FILES {
                return Err(Code::LimitExceeded
                    .error(format!(
                        "the inputs are over the limit of {MAX_BYTES} bytes or {MAX_FILES} files"
                    ))
                    .with_hint("--mount lets the program read a path without a copy"));
            }
        }
    }
    Ok(files)
}

pub fn copy_inputs(inputs: &[(PathBuf, PathBuf)], to: &Path) -> Result<()> {
    for (entry, relative) in files_in(inputs)? {
        let copy = to.join(relative);
        let copied = match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir_all(&copy),
            // A link could lead out of the copy, so a file's is followed and a folder's left out.
            _ if entry.path().is_file() && !copy.exists() => {
                fs::create_dir_all(copy.parent().unwrap_or(to))
                    .and_then(|()| fs::copy(entry.path(), &copy).map(drop))
            }
            _ => Ok(()),
        };
        copied.with_context(|| format!("cannot copy {}", entry.path().display()))?;
    }
    Ok(())
}
