//! The process that runs one attempt. The end of its standard input cancels it, so it cleans up
//! even after a runner that was killed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{env, fs, io, path, thread};

use anyhow::Context as _;
use shell_use_protocol::{Code, Error, ErrorKind, GetText, Result, SessionName, millis};
use shell_use_support::interrupt;
use shell_use_sys as sys;

use super::artifacts::FailedAttempt;
use super::job::{Attempt, AttemptEnd, TestFailure, WorkerJob};
use super::scratch::StoppedDaemon;
use super::trace::{AttemptLog, Tracer};
use crate::frontends::script::{self, Grammar, Script, Step, StepFailure};
use crate::verbs::crash::CrashWatch;
use crate::verbs::{Context, DIR_VARIABLE, Globals, Outcome, SnapshotMismatch};

pub const TEST_DIR_VARIABLE: &str = "SHELL_USE_TEST_DIR";
/// For a step that was aborted. `once` needs half of it to end a program that ignores TERM.
const STEP_GRACE: Duration = Duration::from_secs(1);

enum WorkerEvent {
    Passed { used_snapshots: Vec<PathBuf>, warnings: Vec<String> },
    Failed(Box<FailureCause>),
    Cancelled,
}

struct FailureCause {
    /// By default the last one to start, as is its session.
    step: Option<Step>,
    session: Option<SessionName>,
    error: Error,
    snapshot: Option<SnapshotMismatch>,
}

impl From<Error> for FailureCause {
    fn from(error: Error) -> Self {
        Self { step: None, session: None, error, snapshot: None }
    }
}

pub fn run_worker(grammar: Grammar) -> Result<Outcome> {
    let mut line = String::new();
    io::stdin().read_line(&mut line).context("cannot read the job")?;
    let mut job: WorkerJob =
        serde_json::from_str(&line).context("this verb is internal to `test`")?;
    let steps = Script::from_lines(&job.location.file, &job.lines, grammar)?.steps;
    job.artifacts = job.artifacts.map(path::absolute).transpose().context("no directory")?;
    let context = context(&job)?;

    let (sender, events) = mpsc::channel();
    let (signalled, orphaned) = (sender.clone(), sender.clone());
    interrupt::on_termination(move || drop(signalled.send(WorkerEvent::Cancelled)))
        .context("cannot catch signals")?;
    thread::spawn(move || {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        orphaned.send(WorkerEvent::Cancelled).ok();
    });
    let entered = job.scratch.create().and_then(|()| env::set_current_dir(job.scratch.cwd()));
    entered.with_context(|| format!("cannot make {}", job.scratch.root().display()))?;

    let tracer = Tracer::new(job.updates.clone().unwrap_or_default());
    let (observer, updating, strict) = (tracer.clone(), job.updates.is_some(), job.strict_exit);
    thread::spawn(move || {
        let run = AssertUnwindSafe(|| run_steps(&steps, context, observer, updating, strict));
        let panicked =
            |_| WorkerEvent::Failed(Box::new(Error::internal("shell-use panicked").into()));
        sender.send(catch_unwind(run).unwrap_or_else(panicked)).ok();
    });
    let attempt = supervise(&job, &tracer, &events);
    Ok(Outcome::plain(serde_json::to_string(&attempt).context("cannot report the result")?))
}

fn context(job: &WorkerJob) -> Result<Context> {
    let mut context = Globals::default().context()?;
    context.caller.project = job.scratch.project();
    let preset = &mut context.preset;
    (preset.shell, preset.size, preset.widths) = (job.shell, job.size, job.widths);
    let folder = |name| (name, job.folder.clone().into());
    preset.env = [TEST_DIR_VARIABLE, DIR_VARIABLE].map(folder).into();
    preset.withheld = job.withheld.clone();
    preset.snapshots.beside = job.folder.clone();
    Ok(context)
}

fn run_steps(
    steps: &[Step],
    mut context: Context,
    mut tracer: Tracer,
    updating: bool,
    strict_exit: bool,
) -> WorkerEvent {
    let crashes = Arc::new(CrashWatch::default());
    context.preset.crashes = Some(crashes.clone());
    let Err(StepFailure(step, mut error)) = script::run(steps, &mut context, &mut tracer) else {
        let (crash, failures) = (crashes.first_crash(&mut context), crashes.unasserted_failures());
        return match crash.or(failures.first().filter(|_| strict_exit).cloned()) {
            None => {
                let warning = |(_, it): (_, Error)| {
                    format!("{}; {}", it.message, it.hint.as_deref().unwrap_or_default())
                };
                let warnings = failures.into_iter().map(warning).collect();
                WorkerEvent::Passed { used_snapshots: context.preset.snapshots.used, warnings }
            }
            Some((session, crash)) => {
                WorkerEvent::Failed(FailureCause { session: Some(session), ..crash.into() }.into())
            }
        };
    };
    tracer.failed(&error);
    if updating && error.kind() == ErrorKind::Assertion && tracer.is_comparing(&context) {
        let hint = "this run has already written that snapshot from another screen: give each its \
                    own name, or mask what differs";
        error.hint = Some(hint.into());
    }
    // A crash is the likely cause, unless the step has told of it.
    let is_told = matches!(error.code, Code::Crashed | Code::CommandFailed);
    if let Some((_, crash)) = (!is_told).then(|| crashes.first_crash(&mut context)).flatten() {
        error.message += &format!("\n\n{}", crash.message);
    }
    let (step, session) = (Some(step.clone()), Some(context.caller.session));
    let snapshot = context.preset.snapshots.mismatch;
    WorkerEvent::Failed(FailureCause { step, session, error: *error, snapshot }.into())
}

fn supervise(job: &WorkerJob, tracer: &Tracer, events: &Receiver<WorkerEvent>) -> Attempt {
    let started = Instant::now();
    let event = match job.timeout_ms {
        0 => events.recv().ok(),
        ms => events.recv_timeout(millis(ms)).ok(),
    };
    let trace = tracer.end();
    let duration_ms = started.elapsed().as_millis() as u64;
    let mut attempt = Attempt { duration_ms, ..Attempt::default() };
    let is_aborted = matches!(event, None | Some(WorkerEvent::Cancelled));
    let mut snapshot = None;
    attempt.end = match event {
        Some(WorkerEvent::Cancelled) => AttemptEnd::Cancelled,
        Some(WorkerEvent::Passed { used_snapshots, warnings }) => {
            (attempt.used_snapshots, attempt.warnings) = (used_snapshots, warnings);
            AttemptEnd::Passed
        }
        Some(WorkerEvent::Failed(mut cause)) => {
            snapshot = cause.snapshot.take();
            AttemptEnd::Failed(describe_failure(job, &trace, *cause).into())
        }
        None => {
            let message = format!("the test timed out after {} ms", job.timeout_ms);
            let error = Code::Timeout.error(message).with_hint(
                "to allow more time, add --timeout MS to its `test` line or to `shell-use test`",
            );
            AttemptEnd::Failed(
                TestFailure { timed_out: true, ..describe_failure(job, &trace, error.into()) }
                    .into(),
            )
        }
    };
    if let Some((folder, failure)) = job.artifacts.as_ref().zip(attempt.failure()) {
        let (WorkerJob { title, scratch, command, .. }, steps) = (job, &trace.steps.to_vec());
        let (command, snapshot) = (Some(command.as_str()), snapshot.as_ref());
        attempt.warnings =
            FailedAttempt { title, command, scratch, steps, failure, snapshot }.save(folder);
    }
    attempt.written_snapshots = trace.written_snapshots;

    let StoppedDaemon { start_lock, survivors } = job.scratch.stop_daemon();
    attempt.warnings.extend(survivors.note());
    if is_aborted {
        sys::terminate_own_group();
        let deadline = Instant::now() + STEP_GRACE;
        let next = || events.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        while matches!(next(), Ok(WorkerEvent::Cancelled)) {}
    }
    // The runner tries again, and reports what is left.
    job.scratch.remove().ok();
    // Held until the process, and with it any step, has ended.
    std::mem::forget(start_lock);
    attempt
}

fn describe_failure(job: &WorkerJob, trace: &AttemptLog, cause: FailureCause) -> TestFailure {
    let (FailureCause { step, session, mut error, .. }, last) = (cause, trace.steps.last());
    let session = session.or(last.map(|last| last.session.clone()));
    if let Some(session) = session.clone().filter(|_| error.screen.is_none()) {
        error.screen = job.scratch.with_daemon(|mut context| {
            context.caller.session = session;
            Some(context.send(GetText::default()).ok()?.text)
        });
    }
    if error.kind() == ErrorKind::Daemon {
        // The usual hint names the log, which is about to be removed.
        let log = fs::read_to_string(job.scratch.home().daemon_log()).unwrap_or_default();
        error.hint =
            (!log.is_empty()).then(|| format!("the daemon's log has:\n{}", log.trim_end()));
    }
    let step = step.as_ref().map(|it| (&it.location, it.text.as_str()));
    let (location, text) =
        step.or(last.map(|it| (&it.location, it.text.as_str()))).unwrap_or((&job.location, ""));
    TestFailure { session, ..TestFailure::new(location, text, &error) }
}
