//! `batch --id`: a run with a folder and sessions of its own, which can be resumed.

mod folder;
mod recordings;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context as _;
use clap::Args;
use parking_lot::Mutex;
use shell_use_protocol::{Error, ProjectScope, Result, SessionName};
use shell_use_support::{files, interrupt};

use self::folder::RunFolder;
use self::recordings::RecordingCopier;
use crate::verbs::{Context, RUN_SEPARATOR, SessionNames, print};

const ID_VARIABLE: &str = "SHELL_USE_RUN_ID";
/// Leaves half of a session's name to the script.
const MAX_ID_BYTES: usize = 64;
const MAX_INPUT_BYTES: u64 = 256 << 20;

#[derive(Debug, Args)]
#[group(id = "pipeline")]
pub struct PipelineOptions {
    /// Run the script in the folder output/ID/, with its own sessions; `auto` generates an id and
    /// prints it
    #[arg(long, value_parser = parse_id)]
    pub id: Option<String>,
    /// Write this text to output/ID/request.txt, for the script to read
    #[arg(long, value_name = "TEXT", requires = "id", allow_hyphen_values = true)]
    input: Option<String>,
    /// Copy this file to output/ID/request.txt, for the script to read
    #[arg(long, value_name = "FILE", requires = "id", conflicts_with = "input")]
    input_file: Option<PathBuf>,
    /// Continue the run with this --id from its first unfinished stage
    #[arg(long, requires = "id")]
    resume: bool,
}

impl PipelineOptions {
    /// Puts a new id in the place of `auto`. With --resume, that can only name an earlier run.
    pub fn make_id(&mut self) -> Option<&str> {
        let id = self.id.as_mut().filter(|id| *id == "auto" && !self.resume)?;
        *id = format!(
            "{}-{:04x}",
            jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"),
            fastrand::u16(..)
        );
        Some(id)
    }
}

fn parse_id(id: &str) -> Result<String> {
    let is_valid = id.len() <= MAX_ID_BYTES && !id.contains(RUN_SEPARATOR);
    id.parse::<SessionName>().ok().filter(|_| is_valid).map(|_| id.into()).ok_or_else(|| {
        Error::usage(format!(
            r#"an id has 1 to {MAX_ID_BYTES} bytes, with no leading dot and none of /\<>:"|?*{RUN_SEPARATOR}"#
        ))
    })
}

pub struct Pipeline {
    pub folder: RunFolder,
    recordings: RecordingCopier,
    /// With a connection of its own, since a step may be waiting on the script's.
    context: Context,
}

impl Pipeline {
    /// Makes the run's folder the current directory. `None` without an id. An interrupt takes the
    /// lock and keeps it until the process ends.
    pub fn enter(
        options: PipelineOptions,
        stages: &[&str],
        context: &mut Context,
    ) -> Result<Option<Arc<Mutex<Self>>>> {
        let Some(id) = options.id else { return Ok(None) };
        let from_file = options.input_file.map(|file| files::read(&file, MAX_INPUT_BYTES));
        let input = from_file.transpose()?.or(options.input.map(String::into_bytes));
        let folder = RunFolder::enter(&id, input, options.resume, stages)?;

        context.defaults.env.push((ID_VARIABLE, id.clone().into()));
        context.names = SessionNames::of_run(id.clone());
        context.caller.session = context.names.session(context.caller.session.clone())?;
        // A run in a folder above may have the same id.
        context.caller.project = ProjectScope::only(context.caller.project.own().clone());
        let mut own = Context { names: context.names.clone(), ..context.another() };
        // What a run that was killed left running.
        own.close_own_sessions()?;
        print::progress(&match folder.finished_stages() {
            Some(_) => format!(
                "running in {}; to watch: shell-use monitor --session {}",
                folder.path.display(),
                shell_use_support::words::join(&[context.caller.session.as_str()])
            ),
            None => format!("{} has already run to its end", folder.path.display()),
        });
        let recordings = RecordingCopier::new(&own);
        let pipeline = Arc::new(Mutex::new(Self { folder, recordings, context: own }));
        let shared = pipeline.clone();
        let on_interrupt = move || {
            let mut pipeline = shared.lock();
            pipeline.leave(false).unwrap_or_else(|error| print::progress(&error.message));
            print::progress("interrupted; --resume continues from the unfinished stage");
            std::process::exit(interrupt::EXIT_CODE.into());
        };
        interrupt::on_termination(on_interrupt).context("cannot catch signals")?;
        Ok(Some(pipeline))
    }

    pub fn begin_stage(&mut self, index: usize, name: &str) -> Result<()> {
        self.recordings.copy(&self.context)?;
        self.recordings.stage = format!("{:02}-{}", index + 1, files::slug(name));
        Ok(())
    }

    /// Closes the run's sessions and copies their recordings.
    pub fn leave(&mut self, succeeded: bool) -> Result<()> {
        let closed = self.context.close_own_sessions();
        let closed = closed.map(|survivors| print::progress(&survivors.note().unwrap_or_default()));
        let closed = closed.and(self.recordings.copy(&self.context));
        self.context.client.endpoint().end_fallback();
        if succeeded { self.folder.record_completion().and(closed) } else { closed }
    }
}
