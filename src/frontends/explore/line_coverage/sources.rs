//! Finds the originals of the files that an app names.

use std::path::{Component, Path, PathBuf};

use regex::regex;

use crate::frontends::explore::settings::RunSettings;

/// A larger file is no source, and a tool is not asked to parse it.
const MAX_SOURCE_BYTES: u64 = 64 << 20;

pub struct Sources {
    /// Each original, and its path in the scratch directory.
    inputs: Vec<(PathBuf, PathBuf)>,
    pub folders: Vec<PathBuf>,
    pub command: Vec<String>,
}

impl Sources {
    pub fn of(settings: &RunSettings) -> Self {
        Self {
            inputs: settings.inputs.clone(),
            folders: settings.config.from.clone(),
            command: settings.config.command.clone(),
        }
    }

    fn find_file(&self, word: &str) -> Option<PathBuf> {
        self.folders.iter().map(|folder| folder.join(word)).find(|path| path.is_file())
    }

    /// Not the file that a link leads to: a virtual environment's Python knows itself by its path.
    pub fn program(&self) -> Option<PathBuf> {
        match Path::new(&self.command[0]).components().count() {
            1 => which::which(&self.command[0]).ok(),
            _ => self.find_file(&self.command[0]).map(|path| path.components().collect()),
        }
    }

    /// The program, and the files that its arguments name: it may be a wrapper or an interpreter.
    pub fn command_files(&self) -> Vec<PathBuf> {
        let arguments = self.command[1..].iter().filter_map(|word| self.find_file(word));
        self.program().into_iter().chain(arguments).flat_map(|path| path.canonicalize()).collect()
    }

    /// The app may report any path, so only a plain file of a source's size will do.
    pub fn original(&self, reported: &str) -> Option<String> {
        let scratch = regex!(r"^(/run/sandbox|/sandbox|.*[/\\]su-sandbox-[^/\\]+)[/\\]work[/\\]");
        let is_plain = Path::new(reported).is_absolute()
            && !Path::new(reported).components().any(|part| part == Component::ParentDir);
        let path = match scratch.find(reported) {
            _ if !is_plain => return None,
            Some(root) => self.input(Path::new(&reported[root.end()..]))?,
            None => reported.into(),
        };
        let file = path.metadata().ok()?;
        let is_source = file.is_file() && (1..=MAX_SOURCE_BYTES).contains(&file.len());
        path.to_str().filter(|path| is_source && !path.contains(char::is_control)).map(Into::into)
    }

    fn input(&self, copy: &Path) -> Option<PathBuf> {
        let originals = self.inputs.iter().filter_map(|(original, place)| {
            let rest = copy.strip_prefix(place).ok()?;
            Some(original.components().chain(rest.components()).collect::<PathBuf>())
        });
        originals.into_iter().find(|path| path.exists())
    }
}
