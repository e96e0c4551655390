//! The files that shells are given: the scripts, and each session's own.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use shell_use_protocol::{Result, cannot_write};
use shell_use_support::files::write_atomically;
use shell_use_support::logging::LogFailure;
use shell_use_support::paths::Home;
use shell_use_sys as sys;
use tempfile::{NamedTempFile, TempPath};

use super::LoadOrder;

const VARIABLES_FILE: &str = "variables";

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
        Ok(sys::socket_path(&self.0).context("cannot choose a path for the shell's socket")?)
    }

    pub fn new_file(&self) -> anyhow::Result<NamedTempFile> {
        create_folder(&self.0)?;
        Ok(NamedTempFile::new_in(&self.0)?)
    }

    /// A file that holds `bytes` until the path is dropped.
    pub fn keep(&self, bytes: &[u8]) -> anyhow::Result<TempPath> {
        let mut file = self.new_file()?;
        file.write_all(bytes)?;
        Ok(file.into_temp_path())
    }

    pub(super) fn line_path(&self) -> Result<PathBuf> {
        self.path("line")
    }

    /// Where a script lists its variables, for secrets to be found in.
    pub fn variables_path(&self) -> Result<PathBuf> {
        self.path(VARIABLES_FILE)
    }

    /// Reads and removes that list.
    pub fn take_variables(&self) -> Option<String> {
        let path = self.0.join(VARIABLES_FILE);
        // The shell's umask may have left it unreadable. After `sudo`, it is not ours to change.
        #[cfg(unix)]
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600))
            .log_failure("make a shell's variables readable");
        let list = fs::read(&path).log_failure("read a shell's variables");
        fs::remove_file(&path).log_failure("remove a shell's variables");
        Some(String::from_utf8_lossy(&list?).into())
    }

    pub fn open_line_file(&self) -> Result<LineFile> {
        let path = self.line_path()?;
        let file = sys::private_file().create(true).write(true).truncate(false).open(&path);
        Ok(LineFile { file: file.map_err(cannot_write(&path))?, path })
    }
}

/// The file that a script loads a line from. It is written in place, since making a new one for
/// each command would take a tenth of the command's time.
pub struct LineFile {
    file: File,
    path: PathBuf,
}

impl LineFile {
    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// The id comes last, so that a script never acts on half an order.
    pub fn offer(&mut self, order: &LoadOrder) -> Result<()> {
        let text = order.for_file();
        let id_length = text.find(' ').unwrap_or(0);
        let written = self.replace(&("0".repeat(id_length) + &text[id_length..]));
        written
            .and_then(|()| self.write_at_start(&text[..id_length]))
            .map_err(cannot_write(&self.path))
    }

    pub fn withdraw(&mut self) {
        if self.replace(&LoadOrder::default().for_file()).is_err() {
            self.remove();
        }
    }

    pub fn remove(&self) {
        fs::remove_file(&self.path).log_failure("remove an order");
    }

    fn replace(&mut self, text: &str) -> io::Result<()> {
        self.write_at_start(text).and_then(|()| self.file.set_len(text.len() as u64))
    }

    fn write_at_start(&mut self, text: &str) -> io::Result<()> {
        self.file.rewind().and_then(|()| self.file.write_all(text.as_bytes()))
    }
}

impl Drop for SessionFiles {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).log_failure("remove a shell's folder");
    }
}
