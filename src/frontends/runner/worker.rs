//! The process that runs one attempt. The end of its standard input cancels it, so it cleans up
//! even after a runner that was killed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::Context as _;
use shell_use_protocol::{Code, Error, ErrorKind, Result, SessionName, millis};
use shell_use_support::interrupt;
use shell_use_support::logging::LogFailure;
use shell_use_sys as sys;
use shell_use_testkit::artifacts::FailedAttempt;
use shell_use_testkit::{Redaction, SessionFailure, SnapshotMismatch, TestBed, TestFailure};

use super::job::{Attempt, AttemptEnd, WorkerJob};
use super::trace::Tracer;
use crate::frontends::script::{self, Grammar, Script, Step, StepFailure};
use crate::verbs::{Context, Globals, Outcome, Snapshots};

/// For a step that was aborted. `once` needs half of it to end a program that ignores TERM.
const STEP_GRACE: Duration = Duration::from_secs(1);

enum WorkerEvent {
    Passed(Box<Snapshots>),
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
    let caller = Globals::default().context()?.caller;

    let (sender, events) = mpsc::channel();
    let (signalled, orphaned) = (sender.clone(), sender.clone());
    interrupt::on_termination(move || drop(signalled.send(WorkerEvent::Cancelled)))
        .context("cannot catch signals")?;
    thread::spawn(move || {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        orphaned.send(WorkerEvent::Cancelled).ok();
    });
    let bed = Arc::new(TestBed::start(job.setup.clone())?);
    // For the steps that are processes of their own.
    env::set_current_dir(job.setup.scratch.cwd()).context("cannot enter the test's directory")?;

    let mut context = Context::in_test(&bed, bed.endpoint().client(), caller);
    context.defaults.shell = job.shell;
    context.defaults.size = job.size;
    context.defaults.widths = job.widths;
    context.snapshots.changed = job.reviews.then(Vec::new);
    let tracer = Tracer::new(bed.clone(), job.updates.clone().unwrap_or_default());
    let run = StepRun {
        bed: bed.clone(),
        context,
        tracer: tracer.clone(),
        is_updating: job.updates.is_some(),
    };
    thread::spawn(move || {
        let run = AssertUnwindSafe(|| run.run(&steps));
        let panicked =
            |_| WorkerEvent::Failed(Box::new(Error::internal("shell-use panicked").into()));
        sender.send(catch_unwind(run).unwrap_or_else(panicked)).ok();
    });
    let attempt = supervise(&job, &bed, &tracer, &events);
    Ok(Outcome::plain(serde_json::to_string(&attempt).context("cannot report the result")?))
}

struct StepRun {
    bed: Arc<TestBed>,
    context: Context,
    tracer: Tracer,
    is_updating: bool,
}

impl StepRun {
    fn run(self, steps: &[Step]) -> WorkerEvent {
        let Self { bed, mut context, mut tracer, is_updating } = self;
        let Err(StepFailure(step, mut error)) = script::run(steps, &mut context, &mut tracer)
        else {
            return match bed.failure() {
                None => WorkerEvent::Passed(context.snapshots.into()),
                Some(SessionFailure { session, error }) => WorkerEvent::Failed(
                    FailureCause { session: Some(session), ..(*error).into() }.into(),
                ),
            };
        };
        tracer.failed(&error);
        bed.secrets.add_from(&context.caller).log_failure("note the secrets");
        if is_updating && error.kind() == ErrorKind::Assertion && tracer.is_comparing(&context) {
            let hint = "this run has already written that snapshot from another screen: give each its \
                        own name, or mask what differs";
            error.hint = Some(hint.into());
        }
        // A crash is the likely cause, unless the step has told of it.
        if !matches!(error.code, Code::Crashed | Code::CommandFailed)
            && let Some(crash) = bed.failure()
        {
            error.message += &format!("\n\n{}", crash.error.message);
        }
        let (step, session) = (Some(step.clone()), Some(context.caller.session));
        let snapshot = context.snapshots.mismatch;
        WorkerEvent::Failed(FailureCause { step, session, error: *error, snapshot }.into())
    }
}

fn supervise(
    job: &WorkerJob,
    bed: &TestBed,
    tracer: &Tracer,
    events: &Receiver<WorkerEvent>,
) -> Attempt {
    let started = Instant::now();
    let event = match job.timeout_ms {
        0 => events.recv().ok(),
        ms => events.recv_timeout(millis(ms)).ok(),
    };
    let written_snapshots = tracer.end();
    let duration_ms = started.elapsed().as_millis() as u64;
    let mut attempt = Attempt { duration_ms, written_snapshots, ..Attempt::default() };
    let is_aborted = matches!(event, None | Some(WorkerEvent::Cancelled));
    let mut snapshot = None;
    attempt.end = match event {
        Some(WorkerEvent::Cancelled) => AttemptEnd::Cancelled,
        Some(WorkerEvent::Passed(snapshots)) => {
            attempt.used_snapshots = snapshots.used;
            attempt.changed_snapshots = snapshots.changed.unwrap_or_default();
            AttemptEnd::Passed
        }
        Some(WorkerEvent::Failed(mut cause)) => {
            snapshot = cause.snapshot.take();
            AttemptEnd::Failed(describe_failure(job, bed, *cause).into())
        }
        None => {
            let message = format!("the test timed out after {} ms", job.timeout_ms);
            let error = Code::Timeout.error(message).with_hint(
                "to allow more time, add --timeout MS to its `test` line or to `shell-use test`",
            );
            AttemptEnd::Failed(
                TestFailure { timed_out: true, ..describe_failure(job, bed, error.into()) }.into(),
            )
        }
    };
    if let Some((folder, failure)) = job.artifacts.as_ref().zip(attempt.failure()) {
        let (command, snapshot) = (Some(job.command.as_str()), snapshot.as_ref());
        attempt.warnings =
            FailedAttempt { title: &job.title, command, failure, snapshot }.save(bed, folder);
    }

    attempt.warnings.extend(bed.close_sessions().note());
    if is_aborted {
        sys::terminate_own_group();
        let deadline = Instant::now() + STEP_GRACE;
        let next = || events.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        while matches!(next(), Ok(WorkerEvent::Cancelled)) {}
    }
    // The runner tries again, and reports what is left.
    bed.end().log_failure("remove the test's folders");
    attempt
}

fn describe_failure(job: &WorkerJob, bed: &TestBed, cause: FailureCause) -> TestFailure {
    let FailureCause { step, session, mut error, .. } = cause;
    let last = {
        let steps = bed.steps.lock();
        session.as_ref().and_then(|it| steps.cause_of(it, &error.message)).or(steps.last()).cloned()
    };
    let session = session.or(last.as_ref().map(|last| last.session.clone()));
    if let Some(session) = session.as_ref().filter(|_| error.screen.is_none()) {
        error.screen = bed.screens().remove(session);
    }
    let step = step.as_ref().map(|it| (&it.location, it.text.as_str()));
    let (location, text) = step
        .or(last.as_ref().map(|it| (&it.location, it.text.as_str())))
        .unwrap_or((&job.location, ""));
    Redaction::of(bed).failure(TestFailure { session, ..TestFailure::new(location, text, &error) })
}
