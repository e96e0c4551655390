//! `batch --id`: a run with a folder and sessions of its own, which can be resumed.

mod folder;
mod recordings;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context as _;
use clap::Args;
use parking_lot::{Mutex, MutexGuard};

use self::folder::Folder;
use self::recordings::Recordings;
use crate::client::Client;
use crate::protocol::{Error, Result, SessionName};
use crate::support::{files, interrupt};
use crate::verbs::{Context, RUN_SEPARATOR, print};

const ID_VARIABLE: &str = "SHELL_USE_RUN_ID";
/// Leaves half of a session's name to the script.
const MAX_ID_BYTES: usize = 64;
const MAX_INPUT_BYTES: u64 = 256 << 20;

#[derive(Debug, Args)]
#[group(id = "pipeline")]
pub struct Options {
    /// Run in output/ID/, with sessions of its own
    #[arg(long, value_parser = parse_id)]
    pub id: Option<String>,
    /// What to write to output/ID/request.txt
    #[arg(long, value_name = "TEXT", requires = "id", allow_hyphen_values = true)]
    input: Option<String>,
    /// A file to copy to output/ID/request.txt
    #[arg(long, value_name = "FILE", requires = "id", conflicts_with = "input")]
    input_file: Option<PathBuf>,
    /// Go on from the run's first unfinished stage
    #[arg(long, requires = "id")]
    resume: bool,
}

fn parse_id(id: &str) -> Result<String> {
    let is_good = id.len() <= MAX_ID_BYTES && !id.contains(RUN_SEPARATOR);
    id.parse::<SessionName>().ok().filter(|_| is_good).map(|_| id.into()).ok_or_else(|| {
        Error::usage(format!(
            r#"an id has 1 to {MAX_ID_BYTES} bytes, with no leading dot and none of /\<>:"|?*{RUN_SEPARATOR}"#
        ))
    })
}

struct State {
    folder: Folder,
    recordings: Recordings,
    /// With a connection of its own, since a step may be waiting on the script's.
    context: Context,
}

/// An interrupt takes the lock and keeps it until the process ends.
pub struct Pipeline(Arc<Mutex<State>>);

impl Pipeline {
    /// Makes the run's folder the current directory. `None` without an id.
    pub fn enter(options: Options, stages: &[&str], context: &mut Context) -> Result<Option<Self>> {
        let Some(id) = options.id else { return Ok(None) };
        let from_file = options.input_file.map(|file| files::read(&file, MAX_INPUT_BYTES));
        let input = from_file.transpose()?.or(options.input.map(String::into_bytes));
        let folder = Folder::enter(&id, input, options.resume, stages)?;

        context.preset.env.push((ID_VARIABLE, id.clone().into()));
        context.preset.run = Some(id.clone());
        context.caller.session = context.preset.session(context.caller.session.clone())?;
        let mut own =
            Context::new(Client::new(context.client.home.clone()), context.caller.clone());
        own.preset.run = Some(id.clone());
        // What a run that was killed left running.
        own.close_own_sessions()?;
        print::progress(&match folder.finished() {
            Some(_) => format!(
                "running in {}; to watch: shell-use monitor --session {}",
                folder.shown.display(),
                super::words::join(&[context.caller.session.as_str()])
            ),
            None => format!("{} has already run to its end", folder.shown.display()),
        });
        let state = State { folder, recordings: Recordings::new(&own), context: own };
        let pipeline = Self(Arc::new(Mutex::new(state)));
        let interrupted = Self(pipeline.0.clone());
        let tidy_up = move || {
            let mut state = interrupted.state();
            state.close().unwrap_or_else(|error| print::progress(&error.message));
            print::progress("interrupted; --resume goes on from the unfinished stage");
            std::process::exit(interrupt::EXIT_CODE.into());
        };
        interrupt::on_termination(tidy_up).context("cannot catch signals")?;
        Ok(Some(pipeline))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub fn stop_if_interrupted(&self) {
        drop(self.state());
    }

    /// How many stages need not run again. `None` if nothing does.
    pub fn finished(&self) -> Option<usize> {
        self.state().folder.finished()
    }

    pub fn begin_stage(&self, index: usize, name: &str) -> Result<()> {
        let State { recordings, context, .. } = &mut *self.state();
        recordings.copy(context)?;
        recordings.begin_stage(index + 1, name);
        Ok(())
    }

    pub fn finish_stage(&self, name: &str) -> Result<()> {
        self.state().folder.note_stage(name)
    }

    pub fn leave(&self, succeeded: bool) -> Result<()> {
        let mut state = self.state();
        let closed = state.close();
        if succeeded { state.folder.note_end().and(closed) } else { closed }
    }
}

impl State {
    fn close(&mut self) -> Result<()> {
        self.context.close_own_sessions().and(self.recordings.copy(&self.context))
    }
}
