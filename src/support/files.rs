//! Files that users give us, and files that we leave for them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use anyhow::Context as _;
use serde::de::DeserializeOwned;

use crate::protocol::{Code, Error, Result};
use crate::sys;

const MAX_TOML_BYTES: u64 = 1 << 20;
const MAX_SLUG_CHARS: usize = 60;

fn cannot_read(name: &Path, cause: impl std::fmt::Display) -> Error {
    Code::CannotRead.error(format!("cannot read {}: {cause}", name.display()))
}

pub fn read_from(name: &Path, source: io::Result<impl Read>, max_bytes: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = source.and_then(|source| source.take(max_bytes + 1).read_to_end(&mut bytes));
    if read.map_err(|error| cannot_read(name, error))? as u64 > max_bytes {
        return Err(cannot_read(name, format!("it is longer than the limit of {max_bytes} bytes")));
    }
    Ok(bytes)
}

pub fn read(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    read_from(path, File::open(path), max_bytes)
}

/// With no BOM, and with `\n` for each kind of line end.
pub fn read_text_from(
    name: &Path,
    source: io::Result<impl Read>,
    max_bytes: u64,
) -> Result<String> {
    let text = String::from_utf8(read_from(name, source, max_bytes)?).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = memchr::memchr_iter(b'\n', valid).count() + 1;
        cannot_read(name, format!("line {line} is not UTF-8")).with_hint("save it as UTF-8")
    })?;
    Ok(with_plain_line_ends(&text))
}

/// And with no BOM.
pub fn with_plain_line_ends(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

pub fn read_text(path: &Path, max_bytes: u64) -> Result<String> {
    read_text_from(path, File::open(path), max_bytes)
}

pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = read_text(path, MAX_TOML_BYTES)?;
    toml::from_str(&text).map_err(|error| {
        let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        Code::InvalidFile.error(format!(
            "{}:{line}: {}",
            path.display(),
            error.message().trim_end()
        ))
    })
}

/// Writes the whole file or nothing: on a full disk, writing in place would lose the old one too.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let writer =
        format!("{:?}", std::thread::current().id()).replace(|c: char| !c.is_numeric(), "");
    let partial = target.with_file_name(format!(".{}-{writer}.part", std::process::id()));
    let written = fs::create_dir_all(partial.parent().unwrap_or(Path::new("")))
        .and_then(|()| fs::write(&partial, bytes))
        .and_then(|()| keep_permissions(&target, &partial))
        .and_then(|()| fs::rename(&partial, &target))
        .inspect_err(|_| drop(fs::remove_file(&partial)));
    Ok(written.with_context(|| format!("cannot write {}", path.display()))?)
}

fn keep_permissions(old: &Path, new: &Path) -> io::Result<()> {
    old.metadata().map_or(Ok(()), |old| fs::set_permissions(new, old.permissions()))
}

/// Also one in which a program has made folders that even their owner cannot empty.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|_| {
        open_up(folder);
        fs::remove_dir_all(folder)
    })
}

fn open_up(folder: &Path) {
    sys::make_removable(folder).ok();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            open_up(&entry.path());
        }
    }
}

/// A short part of a file's name that tells of `text`.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(MAX_SLUG_CHARS).collect()
}
