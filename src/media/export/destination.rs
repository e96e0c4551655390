//! An output file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{self, Path, PathBuf};

pub struct Destination {
    path: PathBuf,
    /// Has no name, so that even a killed export leaves nothing behind.
    draft: BufWriter<File>,
}

impl Destination {
    pub fn new(path: &Path) -> io::Result<Self> {
        // A symbolic link is written through, not replaced.
        let path = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
        if path.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        // Asked first because tempfile's error would name a file that the user never chose.
        fs::metadata(folder(&path))?;
        let draft = BufWriter::new(tempfile::tempfile_in(folder(&path))?);
        Ok(Self { path, draft })
    }

    /// Puts the file in place, and returns its length.
    pub fn commit(self) -> io::Result<u64> {
        let mut draft = self.draft.into_inner()?;
        draft.rewind()?;
        // Unlike tempfile's own files, one from `create_new` has the usual permissions.
        let mut named =
            tempfile::Builder::new().make_in(folder(&self.path), |path| File::create_new(path))?;
        if let Ok(old) = fs::metadata(&self.path) {
            named.as_file().set_permissions(old.permissions())?;
        }
        let length = io::copy(&mut draft, named.as_file_mut())?;
        named.persist(&self.path)?;
        Ok(length)
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.flush()
    }
}
