//! The files that shells are given: the scripts, and each session's own.

use anyhow::Context;
use tempfile::{NamedTempFile, TempPath};

use crate::prelude::*;
use crate::support::files::write_atomically;
use crate::support::paths::Home;
use crate::sys;

fn create_folder(path: &Path) -> Result<()> {
    sys::create_private_dir(path).map_err(cannot_write(path))
}

/// Writes a script once for each daemon, and atomically, since other shells may be reading it.
pub fn install(home: &Home, name: &str, text: &str) -> Result<PathBuf> {
    let path = home.scratch().join(name);
    if !path.exists() {
        create_folder(&home.scratch())?;
        let written =
            write_atomically(&path, sys::private_file(), |it| it.write_all(text.as_bytes()));
        // Windows refuses to replace the copy that another session has just written and opened.
        written
            .map(drop)
            .or_else(|e| if path.exists() { Ok(()) } else { Err(cannot_write(&path)(e)) })?;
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

    pub(super) fn line_path(&self) -> Result<PathBuf> {
        self.path("line")
    }

    /// The file that the script loads a line from, until the path is dropped. It appears whole.
    pub fn offer_line(&self, order: &str) -> Result<TempPath> {
        let path = self.line_path()?;
        let mut file = NamedTempFile::new_in(&self.0).map_err(cannot_write(&path))?;
        file.write_all(order.as_bytes()).map_err(cannot_write(&path))?;
        file.persist(&path).map_err(|failure| cannot_write(&path)(failure.error))?;
        TempPath::try_from_path(&path).map_err(cannot_write(&path))
    }
}

impl Drop for SessionFiles {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).ok();
    }
}
