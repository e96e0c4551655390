//! Copies the files that a test or a sandbox starts with.

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use shell_use_protocol::{Code, Error, Result};
use walkdir::{DirEntry, WalkDir};

/// They are copied at each launch.
const MAX_BYTES: u64 = 1 << 30;
const MAX_FILES: usize = 100_000;
/// A folder with this file in it is one of ours, which a copy of the folder around it leaves out.
const RUN_FOLDER_MARKER: &str = "session.jsonl";

pub struct InputEntry {
    pub original: PathBuf,
    /// Its path in the copy.
    pub relative: PathBuf,
    pub kind: EntryKind,
}

pub enum EntryKind {
    Folder,
    File,
    /// With its target, which is inside the copy too, or cannot be copied.
    Link(PathBuf),
}

#[derive(Default)]
pub struct InputList {
    /// A folder comes before its contents.
    pub entries: Vec<InputEntry>,
    pub bytes: u64,
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Code::CannotRead.error(format!("cannot copy {}: {cause}", path.display()))
}

/// Whether a link cannot lead out of the folder being copied, and so not to the originals.
fn stays_inside(target: &Path, depth: usize) -> bool {
    let parts = || target.components().filter(|part| *part != Component::CurDir);
    let ups = parts().take_while(|part| *part == Component::ParentDir).count();
    ups < depth && parts().skip(ups).all(|part| matches!(part, Component::Normal(_)))
}

/// The target of a link that is to stay one. `places` has the real folder of that link, and of
/// each that was followed on the way to it. Following a link to one of those would never end.
fn kept_target(link: &DirEntry, places: &[PathBuf]) -> Option<PathBuf> {
    let (target, real) = (fs::read_link(link.path()).ok()?, link.path().canonicalize());
    let can_follow = real.is_ok_and(|real| !places.iter().any(|place| place.starts_with(&real)));
    (!can_follow || cfg!(unix) && stays_inside(&target, link.depth())).then_some(target)
}

impl InputList {
    /// Each input is a path, and the path of its copy.
    pub fn of(inputs: &[(PathBuf, PathBuf)]) -> Result<Self> {
        let mut list = Self::default();
        for (original, relative) in inputs {
            list.add_tree(original, relative, &[])?;
        }
        Ok(list)
    }

    /// `links` has the real place of each link that was followed on the way to `root`.
    fn add_tree(&mut self, root: &Path, copy: &Path, links: &[PathBuf]) -> Result<()> {
        let is_wanted = |entry: &DirEntry| {
            entry.depth() == 0
                || !entry.file_type().is_dir()
                || !entry.path().join(RUN_FOLDER_MARKER).exists()
        };
        for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_wanted) {
            let entry = entry.map_err(|error| unreadable(root, error))?;
            let (original, is_link) = (entry.path(), entry.depth() > 0 && entry.path_is_symlink());
            let inside = original.strip_prefix(root).unwrap_or(Path::new(""));
            let relative: PathBuf = copy.components().chain(inside.components()).collect();
            let place = is_link.then(|| original.with_file_name(".").canonicalize().ok()).flatten();
            let links = [links, place.as_slice()].concat();
            let kind = match is_link.then(|| kept_target(&entry, &links)).flatten() {
                Some(target) => EntryKind::Link(target),
                None => match original.metadata().map_err(|error| unreadable(original, error))? {
                    found if found.is_dir() && is_link => {
                        self.add_tree(original, &relative, &links)?;
                        continue;
                    }
                    found if found.is_dir() => EntryKind::Folder,
                    found if found.is_file() => {
                        self.bytes += found.len();
                        EntryKind::File
                    }
                    // A socket, a FIFO or a device holds nothing to copy.
                    _ => continue,
                },
            };
            self.entries.push(InputEntry { original: original.into(), relative, kind });
            if self.bytes > MAX_BYTES || self.entries.len() > MAX_FILES {
                return Err(Code::LimitExceeded
                    .error(format!(
                        "the inputs are over the limit of {MAX_BYTES} bytes or {MAX_FILES} files"
                    ))
                    .with_hint("--mount lets the program read a path without a copy"));
            }
        }
        Ok(())
    }
}

impl InputEntry {
    /// Replaces a file or a link that is at `copy`.
    pub fn copy_to(&self, copy: &Path) -> io::Result<()> {
        let make_room = || {
            // If one is there and cannot be removed, writing it fails too.
            fs::remove_file(copy).ok();
            fs::create_dir_all(copy.with_file_name(""))
        };
        match &self.kind {
            EntryKind::Folder => fs::create_dir_all(copy),
            // A copy onto itself would remove the original.
            EntryKind::File if self.original.canonicalize().ok() == copy.canonicalize().ok() => {
                Ok(())
            }
            EntryKind::File => make_room().and_then(|()| fs::copy(&self.original, copy).map(drop)),
            EntryKind::Link(target) if fs::read_link(copy).is_ok_and(|it| it == *target) => Ok(()),
            EntryKind::Link(target) => {
                make_room().and_then(|()| shell_use_sys::symlink(target, copy))
            }
        }
    }
}

/// Of two inputs with the same path in the copy, the first counts.
pub fn copy_inputs(inputs: &[(PathBuf, PathBuf)], to: &Path) -> Result<()> {
    for entry in InputList::of(inputs)?.entries {
        let copy = to.join(&entry.relative);
        if copy.symlink_metadata().is_err() {
            entry.copy_to(&copy).map_err(|error| unreadable(&entry.original, error))?;
        }
    }
    Ok(())
}
