//! Tells a crash report that a healthy program only displays, as a pager does, from its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use shell_use_support::files;

use super::{Fault, causes_in};

const MAX_FILES: usize = 500;
const MAX_FILE_BYTES: u64 = 64 << 20;

/// Where a test's programs find their input.
#[derive(Debug, Default)]
pub struct InputFolders {
    /// All of it is searched.
    pub work: Option<PathBuf>,
    /// Only the files that a command line names are.
    pub source: PathBuf,
}

impl InputFolders {
    /// Whether the report is in a file that the program has not written, since it is older.
    pub fn hold(&self, fault: &Fault, command_line: &str, started: SystemTime) -> bool {
        let words = command_line.split(|c: char| c.is_whitespace() || "\"'=<;|".contains(c));
        // A word may begin with the variable that stands for the source folder.
        let named = words.flat_map(|word| {
            let below = word.split_once('/').filter(|(first, _)| first.starts_with('$'));
            [self.source.join(below.map_or(word, |(_, rest)| rest)), word.into()]
        });
        let mut candidates: Vec<_> = named.collect();
        self.work.iter().for_each(|folder| add_files(folder, &mut candidates));
        let is_older = |path: &&PathBuf| {
            fs::metadata(path)
                .is_ok_and(|it| it.is_file() && it.modified().is_ok_and(|it| it <= started))
        };
        let mut contents =
            candidates.iter().filter(is_older).flat_map(|it| files::read(it, MAX_FILE_BYTES));
        contents.any(|bytes| causes_in(&String::from_utf8_lossy(&bytes)).contains(&fault.cause))
    }
}

fn add_files(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.file_type() {
            _ if found.len() >= MAX_FILES => return,
            Ok(kind) if kind.is_dir() => add_files(&entry.path(), found),
            _ => found.push(entry.path()),
        }
    }
}
