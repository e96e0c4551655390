//! The run folder's files. Each is always complete, so a run that is killed leaves a valid folder.

use std::fs;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::json;
use shell_use_protocol::{Error, Result, cannot_write};
use shell_use_support::files;
use shell_use_support::paths::RUN_FINDINGS;

use super::record::{CONFIG, EVENTS, INPUTS, LogLine, RunSummary, SUMMARY};
use super::settings::RunSettings;
use crate::verbs::inputs::copy_inputs;

const RUNS: &str = "runs";

pub struct RunWriter {
    /// As the caller would write it.
    pub path: PathBuf,
    events: File,
    length: u64,
}

impl RunWriter {
    pub fn create(settings: &RunSettings) -> Result<Self> {
        let path =
            settings.config.out.clone().unwrap_or_else(|| new_path(&settings.config.command[0]));
        check_unused(&path)?;
        fs::create_dir_all(&path).map_err(cannot_write(&path))?;
        let events = File::options().create_new(true).append(true).open(path.join(EVENTS));
        let folder =
            Self { events: events.map_err(cannot_write(&path))?, path: path.clone(), length: 0 };
        for name in [RUN_FINDINGS, "recordings", "screens"] {
            fs::create_dir(path.join(name)).map_err(cannot_write(&path))?;
        }
        copy_inputs(&settings.inputs, &path.join(INPUTS))?;
        let mut config = settings.config.clone();
        config
            .dockerfile_text
            .iter()
            .try_for_each(|text| folder.write("Dockerfile", text.as_bytes()))?;
        config.from.retain(|folder| !settings.is_temporary(folder));
        config.from.extend((!config.input.is_empty()).then(|| INPUTS.into()));
        let config = toml::to_string(&config)
            .map_err(|error| Error::usage(format!("cannot save the settings: {error}")))?;
        folder.write(CONFIG, config.as_bytes()).map(|()| folder)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        files::replace(&self.path.join(name), bytes)
    }

    pub fn append(&mut self, line: &LogLine) -> Result<()> {
        let line = format!("{}\n", json!(line));
        let written = self.events.write_all(line.as_bytes());
        let written = written.inspect_err(|_| drop(self.events.set_len(self.length)));
        written.map_err(cannot_write(&self.path.join(EVENTS)))?;
        self.length += line.len() as u64;
        Ok(())
    }

    pub fn save(&self, summary: &RunSummary) -> Result<()> {
        self.write(SUMMARY, format!("{:#}\n", json!(summary)).as_bytes())
    }
}

pub fn check_unused(path: &Path) -> Result<()> {
    if fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::usage(format!("{} is not empty", path.display()))
            .with_hint("each run needs a folder of its own"));
    }
    Ok(())
}

fn new_path(program: &str) -> PathBuf {
    let name = files::slug(&Path::new(program).file_name().unwrap_or_default().to_string_lossy());
    let stem = format!("{}-{name}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
    let names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
    fs::create_dir_all(RUNS).ok();
    // Made at once, so that two runs in one second do not pick the same.
    let is_free = |path: &PathBuf| {
        !fs::create_dir(path).is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists)
    };
    names.map(|name| Path::new(RUNS).join(name)).find(is_free).expect("the numbers do not end")
}
