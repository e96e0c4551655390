//! The files that shells are given: the scripts, and each session's own.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempPath};

use crate::protocol::Result;
use crate::support::paths::Home;
use crate::sys;

fn write(path: &Path, text: &str) -> Result<()> {
    let file = sys::private_file().create(true).write(true).truncate(true).open(path);
    let written = file.and_then(|mut file| file.write_all(text.as_bytes()));
    Ok(written.with_context(|| format!("cannot write {}", path.display()))?)
}

fn create_folder(path: &Path) -> Result<()> {
    Ok(sys::create_private_dir(path).with_context(|| format!("cannot write {}", path.display()))?)
}

/// Writes a script once for each daemon: rewriting it would race with shells that are reading it.
pub fn install(home: &Home, name: &str, text: &str) -> Result<PathBuf> {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _turn = INSTALLING.lock();
    let (path, partial) = (home.scratch().join(name), home.scratch().join("partial"));
    if !path.exists() {
        create_folder(&home.scratch())?;
        write(&partial, text)?;
        fs::rename(&partial, &path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(path)
}

/// A folder that is made when first needed, and goes with its session.
pub struct SessionFiles(PathBuf);

impl SessionFiles {
    pub fn new(home: &Home, id: &str) -> Self {
        Self(home.scratch().join(id))
    }

    pub(super) fn path(&self, name: &str) -> Result<PathBuf> {
        create_folder(&self.0)?;
        Ok(self.0.join(name))
    }

    /// A path short enough for a socket.
    pub(super) fn socket(&self) -> Result<PathBuf> {
        create_folder(&self.0)?;
        Ok(sys::socket_path(&self.0).context("cannot place the shell's socket")?)
    }

    /// A file that holds `text` until the path is dropped.
    pub fn keep(&self, text: &str) -> anyhow::Result<TempPath> {
        create_folder(&self.0)?;
        let mut file = NamedTempFile::new_in(&self.0)?;
        file.write_all(text.as_bytes())?;
        Ok(file.into_temp_path())
    }

    /// The script deletes the file when it has seen it.
    pub fn flag_exec(&self) -> Result<()> {
        write(&self.path("exec")?, "")
    }

    pub fn write_line(&self, line: &str) -> Result<()> {
        write(&self.path("line")?, line)
    }
}

impl Drop for SessionFiles {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).ok();
    }
}
