//! The process that runs one attempt. The end of its standard input cancels it, so it tidies up
//! even after a runner that was killed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{self, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use anyhow::Context as _;

use super::artifacts;
use super::environment::CI_VARIABLE;
use super::job::{Attempt, Ending, Failure, Job};
use super::trace::{Trace, Tracer};
use crate::client::Client;
use crate::frontends::script::{self, Grammar, Place, Script, Step};
use crate::protocol::{Caller, Code, Error, ErrorKind, GetText, Result, millis};
use crate::support::interrupt;
use crate::sys;
use crate::verbs::{Context, Globals, Outcome};

pub const TEST_DIR_VARIABLE: &str = "SHELL_USE_TEST_DIR";
/// For a step that was broken off. `once` needs half of it to end a stubborn program.
const STEP_GRACE: Duration = Duration::from_secs(1);

enum Event {
    /// With the snapshots that were used, or the step that failed.
    Finished(Result<Vec<PathBuf>, Box<(Option<Step>, Error)>>),
    Cancelled,
}

pub fn work(grammar: Grammar) -> Result<Outcome> {
    let mut line = String::new();
    io::stdin().read_line(&mut line).context("cannot read the job")?;
    let mut job: Job = serde_json::from_str(&line).context("this verb is for `test` alone")?;
    let steps = Script::from_lines(&job.file, &job.lines, grammar)?.steps;
    let shown_artifacts = job.artifacts.as_ref().map(|folder| folder.display().to_string());
    job.artifacts = job.artifacts.map(path::absolute).transpose().context("no directory")?;
    let context = context(&job)?;

    let (sender, events) = mpsc::channel();
    let (signalled, orphaned) = (sender.clone(), sender.clone());
    interrupt::on_termination(move || drop(signalled.send(Event::Cancelled)))
        .context("cannot catch signals")?;
    thread::spawn(move || {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        orphaned.send(Event::Cancelled).ok();
    });
    let entered = job.scratch.create().and_then(|()| env::set_current_dir(job.scratch.cwd()));
    entered.with_context(|| format!("cannot make {}", job.scratch.root().display()))?;

    let tracer = Tracer::new(job.updates.clone().unwrap_or_default());
    start(steps, context, tracer.clone(), job.updates.is_some(), sender);
    let mut attempt = supervise(&job, &tracer, &events);
    attempt.artifacts = attempt.artifacts.and(shown_artifacts);
    let plain = serde_json::to_string(&attempt).context("cannot report the result")?;
    Ok(Outcome::plain(plain))
}

fn context(job: &Job) -> Result<Context> {
    let mut context = Globals::default().context()?;
    let preset = &mut context.preset;
    preset.shell = job.shell;
    let folder = |name| (name, job.folder.clone().into());
    preset.env = [TEST_DIR_VARIABLE, script::DIR_VARIABLE].map(folder).into();
    preset.withheld = if job.shows_ci { &[] } else { &[CI_VARIABLE] };
    preset.snapshots.beside = job.folder.clone();
    Ok(context)
}

fn start(
    steps: Vec<Step>,
    mut context: Context,
    mut tracer: Tracer,
    updating: bool,
    events: Sender<Event>,
) {
    let run = move || match script::run(&steps, &mut context, &mut tracer) {
        Ok(()) => Ok(context.preset.snapshots.used),
        Err(script::Failure { step, mut error }) => {
            if updating && error.kind() == ErrorKind::Assertion && tracer.is_comparing(&context) {
                let hint = "this run has already written that snapshot from another screen: give \
                            each its own name, or mask what differs";
                error.hint = Some(hint.into());
            }
            Err(Box::new((Some(step.clone()), *error)))
        }
    };
    thread::spawn(move || {
        let panicked = |_| Err(Box::new((None, Error::internal("shell-use panicked"))));
        events.send(Event::Finished(catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(panicked)))
    });
}

fn supervise(job: &Job, tracer: &Tracer, events: &Receiver<Event>) -> Attempt {
    let started = Instant::now();
    let event = match job.timeout_ms {
        0 => events.recv().ok(),
        ms => events.recv_timeout(millis(ms)).ok(),
    };
    let trace = tracer.end();
    let duration_ms = started.elapsed().as_millis() as u64;
    let mut attempt = Attempt { duration_ms, ..Attempt::default() };
    let is_broken_off = !matches!(event, Some(Event::Finished(_)));
    attempt.ending = match event {
        Some(Event::Cancelled) => Ending::Cancelled,
        Some(Event::Finished(Ok(used))) => {
            attempt.used_snapshots = used;
            Ending::Passed
        }
        Some(Event::Finished(Err(failed))) => {
            Ending::Failed(examine(job, &trace, failed.0.as_ref(), failed.1).into())
        }
        None => {
            let message = format!("the test timed out after {} ms", job.timeout_ms);
            let error = Code::NotMet.error(message).with_hint("`test --timeout MS` allows more");
            Ending::Failed(Failure { timed_out: true, ..examine(job, &trace, None, error) }.into())
        }
    };
    if let Some((folder, failure)) = job.artifacts.as_ref().zip(attempt.failure()) {
        attempt.warnings = artifacts::save(folder, job, &trace, failure);
        attempt.artifacts = folder.is_dir().then(|| folder.display().to_string());
    }
    attempt.written_snapshots = trace.written_snapshots;

    let start_lock = job.scratch.stop_daemon();
    if is_broken_off {
        sys::terminate_own_group();
        let deadline = Instant::now() + STEP_GRACE;
        let next = || events.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        while matches!(next(), Ok(Event::Cancelled)) {}
    }
    // The runner tries again, and reports what is left.
    job.scratch.remove().ok();
    // Held until the process, and with it any step, has ended.
    std::mem::forget(start_lock);
    attempt
}

/// Without `step`, the one under way is to blame.
fn examine(job: &Job, trace: &Trace, step: Option<&Step>, mut error: Error) -> Failure {
    let last = trace.steps.last();
    if let Some(last) = last.filter(|_| error.screen.is_none()) {
        error.screen = job.scratch.ask(last.session.clone(), screen).flatten();
    }
    if error.kind() == ErrorKind::Daemon {
        // The usual hint names the log, which is about to be removed.
        let log = fs::read_to_string(job.scratch.home().daemon_log()).unwrap_or_default();
        error.hint =
            (!log.is_empty()).then(|| format!("the daemon's log has:\n{}", log.trim_end()));
    }
    match step.or(last.map(|last| &last.step)) {
        Some(step) => Failure::new(&step.place, &step.text, &error),
        None => {
            Failure::new(&Place { file: job.file.as_path().into(), line: job.line }, "", &error)
        }
    }
}

fn screen(client: &mut Client, to: &Caller) -> Option<String> {
    client.send(to, GetText { full: false }).ok().map(|reply| reply.text)
}
