//! The folder that a model may read: nothing outside it, and no secret inside it.

mod read;
mod search;
mod secrets;

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use encoding_rs::UTF_8;
use shell_use_protocol::{Error, Result};
use shell_use_support::files;
use shell_use_support::paths::Home;
use shell_use_sys as sys;

use crate::llm::ApiKeys;

pub use self::read::ReadVerb;
pub use self::search::SearchArgs;

pub const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Clone)]
pub struct ProjectFiles {
    root: PathBuf,
    /// shell-use's home is off limits: it holds the allowlist and other runs' transcripts.
    home: PathBuf,
    keys: ApiKeys,
}

impl ProjectFiles {
    pub fn new(root: &Path, home: &Home, keys: &ApiKeys) -> Result<Self> {
        let refusal = |cause: &dyn std::fmt::Display| {
            Error::usage(format!("cannot use the folder {}: {cause}", root.display()))
        };
        let root = dunce::canonicalize(root).map_err(|error| refusal(&error))?;
        if !root.is_dir() {
            return Err(refusal(&"it is a file"));
        }
        Ok(Self { root, home: real_path(home.root())?, keys: keys.clone() })
    }

    /// Another folder, with the same checks.
    pub fn at(&self, root: &Path) -> Result<Self> {
        Self::new(root, &Home::at(self.home.clone()), &self.keys)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where `path` really is, or would be. Its links and `..` are followed before it is checked.
    pub fn resolve(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let (path, given) = (path.as_ref(), self.root.join(&path));
        let real = real_path(&given)?;
        let is_state = real.starts_with(&self.home) && !self.root.starts_with(&self.home);
        let named = given.strip_prefix(&self.root).unwrap_or(path);
        let cause = match real.strip_prefix(&self.root) {
            Err(_) => format!("is outside {}", self.root.display()),
            Ok(inside) if [inside, named].into_iter().any(secrets::has_secret_name) => {
                "may hold keys or other secrets".into()
            }
            Ok(_) if is_state || self.root == self.home => "is among shell-use's own files".into(),
            Ok(_) => return Ok(real),
        };
        Err(Error::usage(format!("refused: {} {cause}", path.display())))
    }

    /// A resolved path as the model and the user know it.
    pub fn name(&self, real: &Path) -> String {
        let inside = real.strip_prefix(&self.root).unwrap_or(real);
        inside.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }

    /// The text at a resolved path, with its BOM and line ends as they are.
    pub fn raw_text(&self, real: &Path) -> Result<String> {
        let name = self.name(real);
        if real.is_dir() {
            return Err(Error::usage(format!("{name} is a folder")));
        }
        let bytes =
            files::read_from(name.as_ref(), sys::open_without_waiting(real), MAX_FILE_BYTES)?;
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.filter(|_| real.is_file());
        let text = text.ok_or_else(|| Error::usage(format!("{name} is not UTF-8 text")))?;
        self.refuse_keys(real, &text).map(|()| text)
    }

    /// Checks a file that something else will read, and that may be large, binary or not there yet.
    pub fn check_readable(&self, path: impl AsRef<Path>) -> Result<()> {
        let (real, mut head) = (self.resolve(path)?, Vec::new());
        let file = sys::open_without_waiting(&real);
        file.and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut head)).ok();
        self.refuse_keys(&real, &String::from_utf8_lossy(&head))
    }

    fn refuse_keys(&self, real: &Path, text: &str) -> Result<()> {
        if secrets::holds_private_key(text) || self.keys.redact(text) != text {
            return Err(Error::usage(format!(
                "refused: {} contains a key or a secret",
                self.name(real)
            )));
        }
        Ok(())
    }

    /// With no BOM, and with `\n` for each kind of line end.
    pub fn text(&self, path: impl AsRef<Path>) -> Result<String> {
        let text = self.raw_text(&self.resolve(path)?)?;
        Ok(files::with_plain_line_ends(&UTF_8.decode_with_bom_removal(text.as_bytes()).0))
    }
}

/// Like `canonicalize`, for a path whose last parts need not exist yet.
fn real_path(path: &Path) -> Result<PathBuf> {
    let cannot = |cause: &dyn std::fmt::Display| {
        Error::usage(format!("cannot find {}: {cause}", path.display()))
    };
    // A link that leads nowhere counts as there, and is refused, since a write would follow it.
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(path);
    let rest = path.strip_prefix(existing).unwrap_or(path);
    if !rest.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(cannot(&"it leads through a folder that does not exist"));
    }
    let mut real = dunce::canonicalize(existing).map_err(|error| cannot(&error))?;
    real.extend(rest);
    Ok(real)
}
