//! The hidden verb that a sandboxed session runs, outside the sandbox and again inside bubblewrap.

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result};
use clap::Args;
use shell_use_support::interrupt;
use shell_use_sys as sys;

use super::scratch::ScratchDir;
use super::{SandboxKind, SandboxPlan, bubblewrap, container};

/// As `docker run` and `env` say that the failure is theirs and not the program's.
pub const OWN_FAILURE: u8 = 125;

#[derive(Debug, Clone, Args)]
pub struct SandboxedArgs {
    plan: Option<String>,
    /// Inside the sandbox: the program, and nothing to prepare.
    #[arg(last = true, required_unless_present = "plan")]
    command: Vec<String>,
}

pub fn run(options: SandboxedArgs) -> ExitCode {
    let exit = match options.plan {
        Some(plan) => {
            serde_json::from_str(&plan).map_err(Into::into).and_then(|plan| launch(&plan))
        }
        None => run_foreground(&mut command_of(&options.command)),
    };
    ExitCode::from(exit.unwrap_or_else(|error| {
        eprintln!("shell-use: {error:#}");
        OWN_FAILURE
    }))
}

fn command_of(words: &[String]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

fn run_foreground(command: &mut Command) -> Result<u8> {
    let program = command.get_program().display().to_string();
    sys::run_in_foreground(command).with_context(|| format!("cannot run {program}"))
}

fn launch(plan: &SandboxPlan) -> Result<u8> {
    let name = container::new_name()?;
    let engine = plan.kind.is_container().then(|| container::engine(plan.kind)).transpose()?;
    // Closing the session signals the sandbox too. This process stays to remove the copy.
    let to_remove = engine.clone().map(|engine| (engine, name.clone()));
    let (stopping, exit) = std::sync::mpsc::channel();
    interrupt::on_termination(move || {
        let (done, removed) = std::sync::mpsc::channel::<()>();
        stopping.send(removed).ok();
        to_remove.inspect(|(engine, name)| container::remove(engine, name));
        drop(done);
    })?;
    let scratch = ScratchDir::new(&plan.inputs)?;
    let mut command = match (plan.kind, engine) {
        (_, Some(engine)) => container::command(&engine, &name, plan, scratch.root()),
        (SandboxKind::Bwrap, _) => bubblewrap::command(plan, scratch.root())?,
        _ => unconfined(plan, scratch.root()),
    };
    let code = run_foreground(&mut command);
    exit.try_recv().map(|removed| removed.recv()).ok();
    code
}

fn unconfined(plan: &SandboxPlan, scratch: &Path) -> Command {
    let mut command = command_of(&plan.command);
    command.current_dir(scratch.join(ScratchDir::WORK)).envs(ScratchDir::variables(scratch));
    command
}
