//! Files that users give us, and files that we leave for them.

use std::env;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use serde::de::DeserializeOwned;
use shell_use_protocol::{Code, Error, Result, cannot_write};
use shell_use_sys as sys;

use crate::logging::LogFailure;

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
    let bytes = read_from(name, source, max_bytes)?;
    let (text, is_damaged) = UTF_8.decode_with_bom_removal(&bytes);
    if is_damaged {
        let valid = &bytes[..Encoding::utf8_valid_up_to(&bytes)];
        let line = memchr::memchr_iter(b'\n', valid).count() + 1;
        let error = cannot_read(name, format!("line {line} is not UTF-8"));
        return Err(error.with_hint("save it as UTF-8"));
    }
    Ok(with_plain_line_ends(&text))
}

pub fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The bytes after a byte order mark, for a parser that takes no text.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    match Encoding::for_bom(bytes) {
        Some((encoding, length)) if encoding == UTF_8 => &bytes[length..],
        _ => bytes,
    }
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

/// Ends the name of a file that `write_atomically` has not finished.
pub const PARTIAL_SUFFIX: &str = ".part";

/// Writes the whole file or nothing: on a full disk, writing in place would lose the old one too.
/// A new file gets the permissions of `options`. A symbolic link is written through, not replaced,
/// and so is a FIFO or a device.
pub fn write_atomically(
    path: &Path,
    mut options: OpenOptions,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<File> {
    if is_special(path) {
        let mut file = sys::open_special_for_writing(path)?;
        return write(&mut file).map(|()| file);
    }
    let (path, folder) = resolve(path)?;
    let create = |partial: &Path| options.create_new(true).write(true).open(partial);
    let mut partial = tempfile::Builder::new().suffix(PARTIAL_SUFFIX).make_in(folder, create)?;
    path.metadata().map_or(Ok(()), |old| partial.as_file().set_permissions(old.permissions()))?;
    write(partial.as_file_mut())?;
    Ok(partial.persist(path)?)
}

/// As `File::create`, but it does not wait for a FIFO's reader.
pub fn create(path: &Path) -> io::Result<File> {
    if is_special(path) { sys::open_special_for_writing(path) } else { File::create(path) }
}

/// Whether it exists, and is neither a regular file nor a folder.
pub fn is_special(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// The file that `path` leads to, which need not exist, and its folder.
fn resolve(path: &Path) -> io::Result<(PathBuf, PathBuf)> {
    let path = match path.canonicalize() {
        Err(error) if path.is_symlink() && error.kind() == io::ErrorKind::NotFound => {
            return resolve(&path.with_file_name("").join(path.read_link()?));
        }
        Err(error) if path.is_symlink() => return Err(error),
        real => real.or_else(|_| std::path::absolute(path))?,
    };
    let folder = path.parent().unwrap_or(&path).into();
    Ok((path, folder))
}

/// Atomically, and with any folders that are missing.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path)).map_err(cannot_write(path))?;
    let written = write_atomically(path, File::options(), |file| file.write_all(bytes));
    written.map(drop).map_err(cannot_write(path))
}

/// Replaces `path` once `write` has ended, and returns its length. Until then the output is in a
/// file with no name, so a long job that is killed leaves nothing behind.
pub fn replace_when_done(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> anyhow::Result<()>,
) -> Result<u64> {
    let run = || {
        let (target, folder) =
            if is_special(path) { (path.into(), env::temp_dir()) } else { resolve(path)? };
        anyhow::ensure!(!target.is_dir(), io::Error::from(io::ErrorKind::IsADirectory));
        // Asked first because tempfile's error would name a file that the user never chose.
        fs::metadata(&folder)?;
        let mut draft = BufWriter::new(tempfile::tempfile_in(folder)?);
        write(&mut draft)?;
        let mut draft = draft.into_inner()?;
        draft.rewind()?;
        let copy = |file: &mut File| io::copy(&mut draft, file).map(drop);
        write_atomically(path, File::options(), copy)?;
        Ok(draft.metadata()?.len())
    };
    // The product's own errors keep their code and hint; the rest come from writing.
    run().map_err(|error| error.downcast().unwrap_or_else(|e| cannot_write(path)(format!("{e:#}"))))
}

/// Also one in which a program has made folders that even their owner cannot empty.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|_| {
        make_tree_removable(folder);
        fs::remove_dir_all(folder)
    })
}

fn make_tree_removable(folder: &Path) {
    sys::make_removable(folder).log_failure("make a folder removable");
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_tree_removable(&entry.path());
        }
    }
}

/// For a page that may be passed on: from the current directory, or else only the last name.
pub fn portable_path(path: &Path) -> &Path {
    let inside = env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    match inside {
        _ if path.is_relative() => path,
        Some(inside) if inside.as_os_str().is_empty() => Path::new("."),
        _ => inside.or(path.file_name().map(Path::new)).unwrap_or(path),
    }
}

/// A short part of a file's name that tells of `text`.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(MAX_SLUG_CHARS).collect()
}

/// Why no file may be made in a folder. It tries to make one, since a sandbox's rules need not show
/// in the folder's permissions.
pub fn write_denial(folder: &Path) -> Option<io::Error> {
    use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
    let error = tempfile::tempfile_in(folder).err()?;
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem).then_some(error)
}
