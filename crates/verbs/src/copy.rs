//! `copy`, which brings a fixture from a script's folder into the directory that it runs in.

use std::path::{Path, PathBuf};

use clap::Args;
use shell_use_protocol::{Code, Error, Result, cannot_write};
use shell_use_testkit::DIR_VARIABLE;

use super::Context;
use crate::inputs::InputList;
use crate::sandbox::stays_inside;

#[derive(Debug, Clone, Args)]
pub struct CopyArgs {
    /// The file or folder to copy, relative to the script's folder
    path: PathBuf,
    /// The name of the copy, or a folder to copy the file into [default: the same name]
    to: Option<PathBuf>,
}

impl CopyArgs {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let (caller, folder) = (&context.environment, context.defaults.script_folder());
        let folder = folder.map(Into::into).or(caller.variable(DIR_VARIABLE).map(PathBuf::from));
        let source =
            folder.ok_or(Error::usage("`copy` works only in scripts and tests"))?.join(&self.path);
        let found = source.metadata().map_err(|error| {
            Code::CannotRead.error(format!("cannot copy {}: {error}", source.display()))
        })?;
        if !found.is_file() && !found.is_dir() {
            return Err(
                Code::CannotRead.error(format!("{} is not a file or folder", source.display()))
            );
        }
        let name = Path::new(self.path.file_name().unwrap_or(".".as_ref()));
        let is_folder = |to: &Path| {
            caller.resolve(to).is_dir() || to.to_string_lossy().ends_with(std::path::is_separator)
        };
        let to = match self.to {
            Some(to) if found.is_file() && is_folder(&to) => to.join(name),
            to => to.unwrap_or(name.into()),
        };
        if !stays_inside(&to) {
            return Err(Error::usage(format!("{} is outside the test's directory", to.display())));
        }
        let list = InputList::of(&[(source, to)]).map_err(|error| Error { hint: None, ..error })?;
        for entry in list.entries {
            entry
                .copy_to(&caller.resolve(&entry.relative))
                .map_err(cannot_write(&entry.relative))?;
        }
        Ok(())
    }
}
