//! The hidden verb that a sandboxed session runs, outside the sandbox and again inside bubblewrap.

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result};
use clap::Args;

use super::scratch::Scratch;
use super::{Kind, Plan, bubblewrap, container};
use crate::support::interrupt;
use crate::sys;

/// As `docker run` and `env` say that the failure is theirs and not the program's.
const OWN_FAILURE: u8 = 125;

#[derive(Debug, Clone, Args)]
pub struct Options {
    plan: Option<String>,
    /// Inside the sandbox: the program, and nothing to prepare.
    #[arg(last = true, required_unless_present = "plan")]
    command: Vec<String>,
}

pub fn run(options: Options) -> ExitCode {
    let ended = match options.plan {
        Some(plan) => {
            serde_json::from_str(&plan).map_err(Into::into).and_then(|plan| launch(&plan))
        }
        None => job(&mut command_of(&options.command)),
    };
    ExitCode::from(ended.unwrap_or_else(|error| {
        eprintln!("shell-use: {error:#}");
        OWN_FAILURE
    }))
}

fn command_of(words: &[String]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

fn job(command: &mut Command) -> Result<u8> {
    let program = command.get_program().display().to_string();
    sys::run_in_foreground(command).with_context(|| format!("cannot run {program}"))
}

fn launch(plan: &Plan) -> Result<u8> {
    let name = container::new_name()?;
    let engine = plan.kind.is_container().then(|| container::engine(plan.kind)).transpose()?;
    // Closing the session signals the sandbox too. This process stays to remove the copy.
    let doomed = engine.clone().map(|engine| (engine, name.clone()));
    let (ending, ended) = std::sync::mpsc::channel();
    interrupt::on_termination(move || {
        let (done, removed) = std::sync::mpsc::channel::<()>();
        ending.send(removed).ok();
        doomed.inspect(|(engine, name)| container::remove(engine, name));
        drop(done);
    })?;
    let scratch = Scratch::new(&plan.inputs)?;
    let mut command = match (plan.kind, engine) {
        (_, Some(engine)) => container::command(&engine, &name, plan, scratch.root()),
        (Kind::Bwrap, _) => bubblewrap::command(plan, scratch.root())?,
        _ => unconfined(plan, scratch.root()),
    };
    let code = job(&mut command);
    ended.try_recv().map(|removed| removed.recv()).ok();
    code
}

fn unconfined(plan: &Plan, scratch: &Path) -> Command {
    let mut command = command_of(&plan.command);
    command.current_dir(scratch.join(Scratch::WORK)).envs(Scratch::variables(scratch));
    command
}
