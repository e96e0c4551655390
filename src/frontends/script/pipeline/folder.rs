//! A run's folder, and its note of how far the run has come.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use serde::{Deserialize, Serialize};

use crate::protocol::{Error, Result};
use crate::support::files;

const OUTPUT: &str = "output";
const REQUEST: &str = "request.txt";
const PROGRESS: &str = ".run.json";
const LOCK: &str = ".run.lock";
const VERSION: u32 = 1;
const MAX_PROGRESS_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Progress {
    version: u32,
    /// The names of the stages that have finished, in order.
    stages: Vec<String>,
    complete: bool,
}

pub struct Folder {
    /// From the caller's directory.
    pub shown: PathBuf,
    progress: Progress,
    _lock: File,
}

impl Folder {
    pub fn enter(id: &str, input: Option<Vec<u8>>, resume: bool, stages: &[&str]) -> Result<Self> {
        let shown = Path::new(OUTPUT).join(id);
        let name = shown.display();
        let is_new = || !shown.join(PROGRESS).exists();
        if resume && input.is_none() && is_new() {
            return Err(Error::usage(format!("there is no run to resume in {name}")));
        }
        let cannot_write = || format!("cannot write {name}");
        fs::create_dir_all(&shown).with_context(cannot_write)?;
        let lock = File::create(shown.join(LOCK)).with_context(cannot_write)?;
        if lock.try_lock().is_err() {
            return Err(Error::usage(format!("another batch is running in {name}")));
        }
        let progress = if is_new() {
            input.map_or(Ok(()), |input| files::replace(&shown.join(REQUEST), &input))?;
            Progress { version: VERSION, stages: Vec::new(), complete: false }
        } else if !resume {
            // Its files would pass for this run's.
            return Err(Error::usage(format!("{name} holds an earlier run"))
                .with_hint("add --resume, choose another --id, or delete the folder"));
        } else if input.is_some_and(|input| fs::read(shown.join(REQUEST)).ok() != Some(input)) {
            return Err(Error::usage(format!("the run in {name} was started with another input"))
                .with_hint("leave the input out to resume it, or choose another --id"));
        } else {
            Progress::read(&shown.join(PROGRESS))?.within(stages)
        };
        std::env::set_current_dir(&shown).with_context(cannot_write)?;
        let folder = Self { shown, progress, _lock: lock };
        folder.save().map(|()| folder)
    }

    pub fn finished(&self) -> Option<usize> {
        (!self.progress.complete).then_some(self.progress.stages.len())
    }

    pub fn note_stage(&mut self, name: &str) -> Result<()> {
        self.progress.stages.push(name.into());
        self.save()
    }

    pub fn note_end(&mut self) -> Result<()> {
        self.progress.complete = true;
        self.save()
    }

    fn save(&self) -> Result<()> {
        let text = format!("{:#}\n", serde_json::json!(self.progress));
        files::replace(Path::new(PROGRESS), text.as_bytes())
    }
}

impl Progress {
    fn read(path: &Path) -> Result<Self> {
        let cannot =
            |cause| Error::usage(format!("cannot resume from {}: {cause}", path.display()));
        match serde_json::from_str::<Self>(&files::read_text(path, MAX_PROGRESS_BYTES)?) {
            Ok(progress) if progress.version == VERSION => Ok(progress),
            Ok(_) => Err(cannot("a later release wrote it".into())),
            Err(error) => Err(cannot(error.to_string())),
        }
    }

    /// The script may have changed since. From its first new stage on, all run again.
    fn within(mut self, stages: &[&str]) -> Self {
        let same = self.stages.iter().zip(stages).take_while(|(old, new)| old == *new).count();
        self.stages.truncate(same);
        Self { complete: self.complete && same == stages.len(), ..self }
    }
}
