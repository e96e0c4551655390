//! A run's folder, and its record of which stages have finished.

use std::fs;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use shell_use_protocol::{Code, Error, Result, cannot_write};
use shell_use_support::files;

const OUTPUT: &str = "output";
const REQUEST: &str = "request.txt";
const PROGRESS: &str = ".run.json";
const LOCK: &str = ".run.lock";
const VERSION: u32 = 1;
const MAX_PROGRESS_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct RunProgress {
    version: u32,
    /// The names of the stages that have finished, in order.
    stages: Vec<String>,
    complete: bool,
}

pub struct RunFolder {
    /// From the caller's directory.
    pub path: PathBuf,
    progress: RunProgress,
    _lock: File,
}

impl RunFolder {
    pub fn enter(id: &str, input: Option<Vec<u8>>, resume: bool, stages: &[&str]) -> Result<Self> {
        let path = Path::new(OUTPUT).join(id);
        let name = path.display();
        let is_new = || !path.join(PROGRESS).exists();
        if resume && input.is_none() && is_new() {
            return Err(Error::usage(format!("there is no run to resume in {name}")));
        }
        fs::create_dir_all(&path).map_err(cannot_write(&path))?;
        let lock = File::create(path.join(LOCK)).map_err(cannot_write(&path))?;
        if lock.try_lock().is_err() {
            return Err(Error::usage(format!("another batch is running in {name}")));
        }
        let progress = if is_new() {
            input.map_or(Ok(()), |input| files::replace(&path.join(REQUEST), &input))?;
            RunProgress { version: VERSION, stages: Vec::new(), complete: false }
        } else if !resume {
            // Its files would pass for this run's.
            return Err(Error::usage(format!("{name} already contains an earlier run"))
                .with_hint("add --resume, choose another --id, or delete the folder"));
        } else if input.is_some_and(|input| fs::read(path.join(REQUEST)).ok() != Some(input)) {
            return Err(Error::usage(format!("the run in {name} was started with another input"))
                .with_hint("leave the input out to resume it, or choose another --id"));
        } else {
            RunProgress::read(&path.join(PROGRESS))?.keep_unchanged(stages)
        };
        std::env::set_current_dir(&path).map_err(cannot_write(&path))?;
        let folder = Self { path, progress, _lock: lock };
        folder.save().map(|()| folder)
    }

    /// How many stages need not run again. `None` if the whole run is complete.
    pub fn finished_stages(&self) -> Option<usize> {
        (!self.progress.complete).then_some(self.progress.stages.len())
    }

    pub fn record_stage(&mut self, name: &str) -> Result<()> {
        self.progress.stages.push(name.into());
        self.save()
    }

    pub fn record_completion(&mut self) -> Result<()> {
        self.progress.complete = true;
        self.save()
    }

    fn save(&self) -> Result<()> {
        let text = format!("{:#}\n", serde_json::json!(self.progress));
        files::replace(Path::new(PROGRESS), text.as_bytes())
    }
}

impl RunProgress {
    fn read(path: &Path) -> Result<Self> {
        let cause = match serde_json::from_str::<Self>(&files::read_text(path, MAX_PROGRESS_BYTES)?)
        {
            Ok(progress) if progress.version == VERSION => return Ok(progress),
            Ok(_) => "a later release wrote it".into(),
            Err(error) => error.to_string(),
        };
        Err(Code::InvalidFile.error(format!("cannot resume from {}: {cause}", path.display())))
    }

    /// The script may have changed since. From its first new stage on, all run again.
    fn keep_unchanged(mut self, stages: &[&str]) -> Self {
        let same = self.stages.iter().zip(stages).take_while(|(old, new)| old == *new).count();
        self.stages.truncate(same);
        Self { complete: self.complete && same == stages.len(), ..self }
    }
}
