//! A launch that a model proposes. The app's screen goes back to the model, so the app gets only
//! files that the model might read itself, and the sandbox shows nothing more for it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context as _;
use shell_use_protocol::{Error, Result, quote};
use shell_use_support::container_engine::mountable_temp_dir;
use shell_use_support::files;
use tempfile::TempDir;

use crate::frontends::explore::config::Config;
use crate::frontends::explore::settings::RunSettings;
use crate::frontends::project::ProjectFiles;
use crate::sandbox;
use crate::verbs::inputs::InputList;

const MAX_WRITTEN_FILES: usize = 32;
const MAX_WRITTEN_BYTES: usize = 256 << 10;
/// The inputs are copied at each launch.
const MAX_COPIED_FILES: usize = 5000;
const MAX_COPIED_BYTES: u64 = 64 << 20;
const MAX_COMMAND_BYTES: usize = 4096;

pub struct LaunchProposal<'a> {
    project: &'a ProjectFiles,
    /// The user's settings, with the folders that inputs come from.
    base: Config,
    folder: Arc<TempDir>,
    written: Vec<PathBuf>,
}

/// A sandbox would show or copy what any other path names.
fn inner_path(word: &str) -> Result<&Path> {
    match sandbox::stays_inside(Path::new(word)) && !word.contains('\0') {
        true => Ok(Path::new(word)),
        false => Err(Error::usage(format!("refused: {} is absolute or has `..`", quote(word)))
            .with_hint("use paths from the project's root, and a program's name on PATH")),
    }
}

impl<'a> LaunchProposal<'a> {
    pub fn new(mut base: Config, project: &'a ProjectFiles) -> Result<Self> {
        let folder = mountable_temp_dir("su-inputs-")
            .context("cannot make a folder for the model's input files")?;
        if base.input.is_empty() && base.mount.is_empty() {
            base.from.clear();
        }
        base.from.extend([project.root().into(), folder.path().into()]);
        Ok(Self { project, base, folder: folder.into(), written: Vec::new() })
    }

    pub fn write(&mut self, path: &str, content: &str) -> Result<String> {
        let relative = sandbox::scratch_path(inner_path(path)?);
        if relative.as_os_str().is_empty() || path.contains(char::is_control) {
            return Err(Error::usage(format!("{} is not a file name", quote(path))));
        }
        let is_new = !self.written.contains(&relative);
        if is_new && self.original(&relative).is_some() {
            return Err(Error::usage(format!("{path} exists already; choose another name")));
        }
        if content.len() > MAX_WRITTEN_BYTES || (is_new && self.written.len() == MAX_WRITTEN_FILES)
        {
            return Err(Error::usage(format!(
                "write at most {MAX_WRITTEN_FILES} files of {MAX_WRITTEN_BYTES} bytes each"
            )));
        }
        files::replace(&self.folder.path().join(&relative), content.as_bytes())?;
        self.written.extend(is_new.then_some(relative));
        Ok(format!("{path} will be in the app's directory"))
    }

    fn original(&self, path: &Path) -> Option<PathBuf> {
        self.base.from.iter().map(|folder| folder.join(path)).find(|path| path.exists())
    }

    pub fn settings(&self, command: Vec<String>, copied: &[String]) -> Result<RunSettings> {
        if command.concat().len() > MAX_COMMAND_BYTES {
            return Err(Error::usage(format!("a command has at most {MAX_COMMAND_BYTES} bytes")));
        }
        command.iter().chain(copied).try_for_each(|word| inner_path(word).map(drop))?;
        self.check_program(Path::new(&command[0]))?;
        let mut config = Config { command, ..self.base.clone() };
        config.input.extend(copied.iter().map(PathBuf::from).chain(self.written.clone()));
        let settings = RunSettings::new(config)?;
        // They now include the files that arguments name.
        let is_chosen = |(original, relative): &&(PathBuf, PathBuf)| {
            let is_given =
                |given: &PathBuf| *relative == sandbox::scratch_path(given) || relative == given;
            !self.base.input.iter().any(is_given) && !original.starts_with(self.folder.path())
        };
        self.check_files(&settings.inputs.iter().filter(is_chosen).cloned().collect::<Vec<_>>())?;
        Ok(RunSettings { written_inputs: Some(self.folder.clone()), ..settings })
    }

    /// One that is given by a path runs where it is.
    fn check_program(&self, program: &Path) -> Result<()> {
        let Some(found) = self.original(program).filter(|_| program.components().count() > 1)
        else {
            return Ok(());
        };
        let real = self.project.resolve(&found)?;
        // The sandbox shows the whole installation around such a folder.
        let folders = [&found, &real].map(|file| sandbox::installation_of(file));
        let around = folders.into_iter().filter(|folder| folder.is_dir());
        self.check_files(&around.map(|folder| (folder, PathBuf::new())).collect::<Vec<_>>())
    }

    fn check_files(&self, inputs: &[(PathBuf, PathBuf)]) -> Result<()> {
        let list = InputList::of(inputs)?;
        if list.entries.len() > MAX_COPIED_FILES || list.bytes > MAX_COPIED_BYTES {
            return Err(Error::usage(format!(
                "that is over {MAX_COPIED_FILES} files or {MAX_COPIED_BYTES} bytes; copy less"
            )));
        }
        list.entries.iter().try_for_each(|entry| self.project.check_readable(&entry.original))
    }
}
