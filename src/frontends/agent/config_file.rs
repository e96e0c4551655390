//! Changes the user's config file, and keeps its comments and its order.

use std::path::PathBuf;

use shell_use_protocol::{Code, Error, Result, cannot_write};
use shell_use_support::files;
use shell_use_sys as sys;
use toml_edit::{DocumentMut, Item, Table};

use super::options::AgentSettings;
use crate::llm::ConfigFile;

const MAX_BYTES: u64 = 1 << 20;

/// The file with changes that are not saved yet.
pub struct ConfigDraft {
    path: PathBuf,
    document: DocumentMut,
}

impl ConfigDraft {
    pub fn open(path: PathBuf) -> Result<Self> {
        let text = if path.exists() { files::read_text(&path, MAX_BYTES)? } else { String::new() };
        let invalid = |error| Code::InvalidFile.error(format!("{}: {error}", path.display()));
        Ok(Self { document: text.parse().map_err(invalid)?, path })
    }

    /// `Item::None` removes the key.
    pub fn set(&mut self, tables: &[&str], key: &str, item: Item) -> Result<()> {
        let mut table: &mut dyn toml_edit::TableLike = self.document.as_table_mut();
        for name in tables {
            let mut empty = Table::new();
            empty.set_implicit(true);
            let inner = table.entry(name).or_insert(empty.into()).as_table_like_mut();
            table = inner.ok_or_else(|| Error::usage(format!("`{name}` is not a table")))?;
        }
        match table.get_mut(key) {
            _ if item.is_none() => drop(table.remove(key)),
            Some(old) => *old = item,
            None => drop(table.insert(key, item)),
        }
        Ok(())
    }

    pub fn parse(&self) -> Result<ConfigFile<AgentSettings>> {
        toml::from_str(&self.document.to_string()).map_err(|error| Error::usage(error.message()))
    }

    /// Returns what to tell the user. A new file is private, since it may get a server's token.
    pub fn save(&self) -> Result<String> {
        let text = self.document.to_string();
        let folder = self.path.parent().filter(|it| !it.as_os_str().is_empty() && !it.exists());
        let write = |file: &mut std::fs::File| std::io::Write::write_all(file, text.as_bytes());
        (folder.map_or(Ok(()), sys::create_private_dir))
            .and_then(|()| files::write_atomically(&self.path, sys::private_file(), write))
            .map_err(cannot_write(&self.path))?;
        Ok(format!("saved in {}", self.path.display()))
    }
}
