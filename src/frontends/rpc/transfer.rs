//! Carries a call's files to and from a client on another machine, through a temporary folder.

use std::collections::BTreeMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use shell_use_protocol::{Error, Result, cannot_write, quote};
use shell_use_support::files;
use shell_use_support::paths::temp_dir;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::sandbox::stays_inside;

const MAX_BYTES: u64 = 256 << 20;

/// Each file's relative path, and its content in base64.
pub type EncodedFiles = BTreeMap<String, String>;

pub struct FileTransfer {
    folder: TempDir,
    given: EncodedFiles,
}

impl FileTransfer {
    pub fn receive(given: EncodedFiles) -> Result<Self> {
        let folder =
            TempDir::with_prefix_in("su-files-", temp_dir()).map_err(cannot_write(temp_dir()))?;
        for (name, content) in &given {
            let bytes =
                BASE64_STANDARD.decode(content).ok().filter(|_| stays_inside(name.as_ref()));
            let message = format!("the file {} needs a relative path, and base64", quote(name));
            files::replace(&folder.path().join(name), &bytes.ok_or(Error::usage(message))?)?;
        }
        Ok(Self { folder, given })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Those that the call has written.
    pub fn changed(&self) -> Result<EncodedFiles> {
        let mut changed = EncodedFiles::new();
        let entries = WalkDir::new(self.folder()).into_iter().flatten();
        for entry in entries.filter(|it| it.file_type().is_file()) {
            let name = self.without_folder(&entry.path().to_string_lossy()).replace('\\', "/");
            let content = BASE64_STANDARD.encode(files::read(entry.path(), MAX_BYTES)?);
            if self.given.get(&name) != Some(&content) {
                changed.insert(name, content);
            }
        }
        Ok(changed)
    }

    /// With the paths in `text` made relative again.
    pub fn without_folder(&self, text: &str) -> String {
        text.replace(&*self.folder().join("").to_string_lossy(), "")
    }
}
