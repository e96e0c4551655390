//! The options of `batch` and `checklist`, on the command line and in a script alike.

use std::path::{Path, PathBuf};

use clap::Args;

use super::pipeline;
use super::rounds::Rounds;
use crate::protocol::{Error, Result};

#[derive(Debug, Args)]
pub struct BatchOptions {
    /// The script [default: -, which is standard input]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    pub(super) pipeline: pipeline::Options,
}

impl BatchOptions {
    pub(super) fn file(&self) -> Option<&Path> {
        self.file.as_deref().filter(|&file| file != Path::new("-"))
    }

    pub(super) fn only_file(&self) -> Result<&Path> {
        let file = self.file().filter(|_| self.pipeline.id.is_none());
        file.ok_or(Error::usage("in a script, `batch` takes a file and nothing else"))
    }
}

#[derive(Debug, Args)]
pub struct ChecklistOptions {
    #[command(flatten)]
    pub rounds: Rounds,
    /// The verb to repeat, with its arguments. It must not return before its work is done
    #[arg(last = true, required = true, value_name = "VERB")]
    pub command: Vec<String>,
}
