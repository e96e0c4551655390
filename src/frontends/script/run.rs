//! Runs steps in order, over one connection, until one fails.

use std::process::Stdio;
use std::slice;

use anyhow::Context as _;
use serde_json::json;

use super::observer::{Observer, Ran};
use super::{Kind, Step, line};
use crate::protocol::{Code, Result, SESSION_VARIABLE};
use crate::sys;
use crate::verbs::grammar::usage_error;
use crate::verbs::{Context, Invocation, Outcome};

/// After a failure, `context` is still addressed to the session of the step that failed.
pub fn run<'a>(steps: &'a [Step], context: &mut Context, observer: &mut dyn Observer) -> Ran<'a> {
    for step in steps {
        let outer = (context.caller.clone(), context.session_was_named);
        if let Some(session) = step.globals.session.clone() {
            context.caller.session =
                context.preset.session(session).map_err(|e| step.failure(e))?;
            context.session_was_named = true;
        }
        context.caller.verbose |= step.globals.verbose;
        run_one(step, context, observer)?;
        (context.caller, context.session_was_named) = outer;
    }
    Ok(())
}

fn run_one<'a>(step: &'a Step, context: &mut Context, observer: &mut dyn Observer) -> Ran<'a> {
    let failure = |error| step.failure(error);
    observer.starting(step, context).map_err(failure)?;
    let outcome = match &step.kind {
        Kind::Stage(_) => return Ok(()),
        Kind::Include(steps) => return run(steps, context, observer),
        Kind::Checklist(rounds, inner) => rounds
            .repeat(step, observer, |observer| run(slice::from_ref(inner), context, observer))?,
        Kind::Verb(matches) => {
            let call = Invocation::of(matches.clone()).map_err(|error| usage_error(&error));
            call.and_then(|call| call.verb.run(context)).map_err(failure)?
        }
        Kind::Program(words) => program(words, context).map_err(failure)?,
    };
    observer.passed(step, outcome, context).map_err(failure)
}

fn program(words: &[String], context: &Context) -> Result<Outcome> {
    let stream = || if line::is_interactive(words) { Stdio::inherit() } else { Stdio::piped() };
    let output = sys::current_exe_command().and_then(|mut command| {
        command.args(words).envs(context.preset.env.clone());
        for name in context.preset.withheld {
            command.env_remove(name);
        }
        command.env(SESSION_VARIABLE, context.caller.session.as_str());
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
