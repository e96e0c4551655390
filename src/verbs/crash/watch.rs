//! Finds the programs that crashed during a test, unless the test has asserted how they ended.

use std::collections::HashSet;

use parking_lot::Mutex;
use shell_use_protocol::{
    CheckHealth, Code, CommandSummary, Error, Expect, Field, FieldReply, FieldValue, GetField,
    GetHistory, Liveness, Result, SessionName, Timeout, Waiting, quote,
};

use super::{Fault, FaultKind};
use crate::verbs::check::{Assertion, CheckVerb};
use crate::verbs::input::InputVerb;
use crate::verbs::inspect::InspectVerb;
use crate::verbs::lifecycle::LifecycleVerb::{Close, Daemon, Open, Restart, Run};
use crate::verbs::{Context, Outcome, Verb};

/// For a program to deal with the test's last input.
const SETTLE: Timeout = Timeout { timeout: Some(1500) };
/// A shell's statuses for a command that it cannot start.
const NOT_STARTED: [i64; 2] = [126, 127];

/// A command by its number, or else the session's own program.
type JobId = Option<u64>;

#[derive(Debug, Default)]
pub struct CrashWatch {
    /// A library's caller can assert on an exit code that it has only read.
    counts_reads: bool,
    /// The jobs whose bad end the test has asserted.
    asserted: Mutex<HashSet<(SessionName, JobId)>>,
    first: Mutex<Option<(SessionName, Error)>>,
    /// Programs that failed with no sign of a crash, which their output alone cannot rule out.
    failures: Mutex<Vec<(SessionName, Error)>>,
}

impl CrashWatch {
    pub fn for_library() -> Self {
        Self { counts_reads: true, ..Self::default() }
    }

    /// Runs a step. A session that the step would end is looked at first.
    pub fn run(&self, verb: Verb, context: &mut Context) -> Result<Outcome> {
        let (mut asserts_exit, mut is_exec) = (false, false);
        match &verb {
            Verb::Lifecycle(Close { all: true } | Daemon(_)) => self.inspect_all(context),
            Verb::Lifecycle(Open { session, .. } | Run { session, .. }) if session.reuse => {}
            Verb::Lifecycle(Open { .. } | Run { .. } | Restart { .. } | Close { .. }) => {
                self.inspect(context);
                self.asserted.lock().retain(|(session, _)| *session != context.caller.session);
            }
            Verb::Check(CheckVerb::Expect { assertion: Assertion::InSession(expect) }) => {
                asserts_exit = matches!(expect, Expect::ExitCode { .. });
            }
            Verb::Inspect(InspectVerb::Get { get, .. }) => {
                asserts_exit = self.counts_reads && get.field == Field::ExitCode;
            }
            Verb::Input(InputVerb::Exec { .. }) => is_exec = self.counts_reads,
            _ => {}
        }
        let result = verb.run_unwatched(context);
        if result
            .as_ref()
            .map_or_else(|e| is_exec && e.code == Code::CommandFailed, |_| asserts_exit)
        {
            self.note_exit(context).ok();
        }
        result
    }

    /// The first crash so far, with its session.
    pub fn first_crash(&self, context: &mut Context) -> Option<(SessionName, Error)> {
        self.inspect_all(context);
        self.first.lock().clone()
    }

    /// The sessions whose program has failed without a crash report, and without the test's
    /// asserting it. Call it after `first_crash`.
    pub fn unasserted_failures(&self) -> Vec<(SessionName, Error)> {
        self.failures.lock().clone()
    }

    /// `expect crash`.
    pub fn expect(&self, context: &mut Context, timeout: Timeout) -> Result<()> {
        let Some((job, _)) = self.find(context, timeout)? else {
            let screen = context.input_state(0)?.text;
            return Err(Code::NotMet.error("the program has not crashed").with_screen(screen));
        };
        self.asserted.lock().insert((context.caller.session.clone(), job));
        Ok(())
    }

    /// Fails if the screen may show an error that the test did not mean to keep.
    pub fn require_success(&self, context: &mut Context) -> Result<()> {
        if let Some((_, crash)) = self.find(context, SETTLE)? {
            return Err(crash);
        }
        let state = context.input_state(0)?;
        let command = state.command.and_then(|it| Some((Some(it.number), it.exit_code?)));
        let failure = match command {
            Some(command) => Some(command).filter(|(_, code)| NOT_STARTED.contains(code)),
            None => state.exit_code.filter(|&code| code != 0).map(|code| (None, code)),
        };
        match failure.filter(|&(job, _)| !self.is_asserted(context, job)) {
            None => Ok(()),
            Some((_, code)) => Err(unasserted_failure("the program", code, state.text)),
        }
    }

    fn is_asserted(&self, context: &Context, job: JobId) -> bool {
        self.asserted.lock().contains(&(context.caller.session.clone(), job))
    }

    /// Exit code 0 excuses nothing, since some frameworks give it after a crash.
    fn note_exit(&self, context: &mut Context) -> Result<()> {
        let (state, session) = (context.input_state(0)?, &context.caller.session);
        let command = state.command.map(|it| (Some(it.number), it.exit_code));
        let ends = command.into_iter().chain([(None, state.exit_code)]);
        let failed = ends.filter(|(_, code)| code.is_some_and(|code| code != 0));
        self.asserted.lock().extend(failed.map(|(job, _)| (session.clone(), job)));
        Ok(())
    }

    fn inspect_all(&self, context: &mut Context) {
        let own = context.caller.session.clone();
        for session in context.sessions().unwrap_or_default().sessions {
            context.caller.session = session.name;
            self.inspect(context);
        }
        context.caller.session = own;
    }

    /// A session that is missing has nothing to tell.
    fn inspect(&self, context: &mut Context) {
        let session = context.caller.session.clone();
        if let Ok(Some((_, crash))) = self.find(context, SETTLE) {
            self.first.lock().get_or_insert((session, crash));
        } else if let Ok(state) = context.input_state(0)
            && state.command.is_none()
            && let Some(code) = state.exit_code.filter(|&code| super::is_own_failure(code))
            && !self.is_asserted(context, None)
        {
            let what = format!("the program in session '{session}'");
            self.failures.lock().push((session, unasserted_failure(&what, code, state.text)));
        }
    }

    fn find(&self, context: &mut Context, timeout: Timeout) -> Result<Option<(JobId, Error)>> {
        let (session, state) = (context.caller.session.clone(), context.input_state(0)?);
        let health = (state.waiting != Waiting::AtPrompt)
            .then(|| context.send(CheckHealth { eager: false, timeout }))
            .transpose()?;
        let failure = |what: &str, code: Option<i64>, fault: Fault| {
            let report = fault.report.iter().map(|report| format!("\n\n{report}"));
            let message = format!("{what} in session '{session}' crashed: {}", fault.summary);
            let step =
                code.filter(|&it| it != 0).map_or("crash".into(), |it| format!("exit-code {it}"));
            Code::Crashed
                .error(message + &report.collect::<String>())
                .with_hint(format!("if that is expected, assert it: `expect {step}`"))
                .with_report(fault)
                .with_screen(health.as_ref().map_or(&state.text, |it| &it.text).clone())
        };
        let commands = context.send(GetHistory)?.commands;
        for CommandSummary { number, command, exit_code, .. } in &commands {
            let Some(code) = exit_code.filter(|_| !self.is_asserted(context, Some(*number))) else {
                continue;
            };
            let output = match context.send(GetField::end_of_output(*number)) {
                Ok(FieldReply { value: Some(FieldValue::Text(output)), .. }) => output,
                _ => String::new(),
            };
            if let Some(fault) = super::detect_in_command(code, &output) {
                let line = quote(command.as_deref().unwrap_or_default());
                return Ok(Some((Some(*number), failure(&line, Some(code), fault))));
            }
        }
        // What a shell has printed is its commands'.
        let own =
            health.as_ref().filter(|_| commands.is_empty() && !self.is_asserted(context, None));
        Ok(own.and_then(|health| {
            let is_crash = |it: &Fault| matches!(it.kind, FaultKind::Signal | FaultKind::Panic);
            let code = if let Liveness::Exited(code) = health.liveness { Some(code) } else { None };
            Some((None, failure("the program", code, super::detect(health).filter(is_crash)?)))
        }))
    }
}

fn unasserted_failure(what: &str, code: i64, screen: String) -> Error {
    Code::CommandFailed
        .error(format!("{what} has failed with exit code {code}"))
        .with_hint(format!("if that is expected, assert it first: `expect exit-code {code}`"))
        .with_screen(screen)
}
