//! Runs steps in order, over one connection, until one fails.

use std::path::Path;
use std::process::Stdio;

use anyhow::Context as _;
use serde_json::json;
use shell_use_protocol::{
    Code, Error, OnceReport, PROJECT_VARIABLE, ProjectScope, Result, SESSION_PROJECT_VARIABLE,
    SESSION_VARIABLE,
};
use shell_use_sys as sys;

use super::{Step, StepKind};
use crate::verbs::{Context, Outcome};

/// Called for each step, also for those inside a `batch` or `checklist` line. An error stops the run.
pub trait Observer {
    /// `context` is addressed to the step's session.
    fn starting(&mut self, _step: &Step, _context: &mut Context) -> Result<()> {
        Ok(())
    }

    /// Not called for a `stage` or `batch` line, which has no outcome.
    fn passed(&mut self, step: &Step, outcome: Outcome, context: &mut Context) -> Result<()>;
}

/// The innermost step that failed, and why.
pub struct StepFailure<'a>(pub &'a Step, pub Box<Error>);

pub type StepResult<'a, T = ()> = Result<T, StepFailure<'a>>;

impl Step {
    pub(super) fn failure(&self, error: Error) -> StepFailure<'_> {
        StepFailure(self, Box::new(error))
    }
}

/// After a failure, `context` is still addressed to the session of the step that failed.
pub fn run<'a>(
    steps: &'a [Step],
    context: &mut Context,
    observer: &mut dyn Observer,
) -> StepResult<'a> {
    context.defaults.record_input |= steps.iter().any(Step::shows_keys);
    for step in steps {
        let outer = (context.caller.clone(), context.session_was_named);
        if let Some(session) = step.globals.session.clone() {
            context.caller.session = context.names.session(session).map_err(|e| step.failure(e))?;
            context.session_was_named = true;
        }
        if let Some(folder) = &step.globals.project {
            context.caller.project = step_project(folder, context).map_err(|e| step.failure(e))?;
        }
        context.caller.verbose |= step.globals.verbose;
        run_one(step, context, observer)?;
        (context.caller, context.session_was_named) = outer;
    }
    Ok(())
}

fn step_project(folder: &Path, context: &Context) -> Result<ProjectScope> {
    // These close and check their sessions, and would miss one in another project.
    if context.names.is_run() || context.crashes.is_some() {
        return Err(Error::usage("a test, or a script run with --id, cannot use --project"));
    }
    context.environment.project(Some(folder), context.client.home())
}

fn run_one<'a>(
    step: &'a Step,
    context: &mut Context,
    observer: &mut dyn Observer,
) -> StepResult<'a> {
    let failure = |error| step.failure(error);
    observer.starting(step, context).map_err(failure)?;
    let outcome = match &step.kind {
        StepKind::Stage(_) => return Ok(()),
        StepKind::Include(steps) => return run(steps, context, observer),
        StepKind::Checklist(checklist, _) => {
            checklist.repeat(step, || run(step.children(), context, observer))?
        }
        StepKind::Verb(verb) => verb.clone().run(context).map_err(failure)?,
        StepKind::Subprocess { words, is_interactive } => {
            let outcome = run_subprocess(words, *is_interactive, context).map_err(failure)?;
            let report = outcome.data.clone().and_then(|data| serde_json::from_value(data).ok());
            if let Some((OnceReport { exit_code: Some(code), stderr, .. }, crashes)) =
                report.zip(context.crashes.as_ref())
            {
                crashes.note_once(context.caller.session.clone(), &step.text, code, &stderr);
            }
            outcome
        }
    };
    observer.passed(step, outcome, context).map_err(failure)
}

fn run_subprocess(words: &[String], is_interactive: bool, context: &Context) -> Result<Outcome> {
    let stream = || if is_interactive { Stdio::inherit() } else { Stdio::piped() };
    let output = sys::current_exe_command().and_then(|mut command| {
        command.args(words).envs(context.defaults.env.clone());
        for name in &context.defaults.withheld {
            command.env_remove(name);
        }
        command.env(SESSION_VARIABLE, context.caller.session.as_str());
        command.env_remove(PROJECT_VARIABLE);
        command.env(SESSION_PROJECT_VARIABLE, context.caller.project.own().path());
        command.stdin(Stdio::inherit()).stdout(stream()).stderr(stream()).output()
    });
    let output = output.context("cannot start shell-use")?;
    let [out, err] = [output.stdout, output.stderr]
        .map(|bytes| String::from_utf8_lossy(&bytes).trim_end().to_owned());
    if output.status.success() {
        let data = Some(serde_json::from_str(&out).unwrap_or_else(|_| json!({ "text": out })));
        let note = Some(err).filter(|note| !note.is_empty());
        return Ok(Outcome { data, plain: Some(out), note, ..Outcome::default() });
    }
    Err(Code::of_exit_code(output.status.code()).error([out, err].join("\n").trim()))
}
