//! Finds the programs that crashed during a test, unless the test has asserted how they ended.

use std::collections::HashSet;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shell_use_client::Client;
use shell_use_protocol::{
    Caller, CheckHealth, Code, CommandSummary, Error, FieldReply, FieldValue, GetField, GetHistory,
    GetInputState, ListSessions, Liveness, Result, SessionName, Timeout, Waiting, quote,
};
use shell_use_support::logging::LogFailure;

use super::{Fault, FaultKind};
use crate::SessionFailure;

/// For a program to deal with the test's last input.
const SETTLE: Timeout = Timeout { timeout: Some(1500) };
/// A shell's statuses for a command that it cannot start.
const NOT_STARTED: [i64; 2] = [126, 127];

/// A command by its number, or else the session's own program.
type JobId = Option<u64>;

/// What counts as asserting how a program has ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum ExitAssertions {
    /// Only `expect exit-code`, as in a script.
    #[default]
    Expected,
    /// Also reading the exit code, on which a library's caller asserts in its own language.
    Read,
}

#[derive(Debug, Default)]
pub struct CrashWatch {
    exit_assertions: ExitAssertions,
    /// The jobs whose bad end the test has asserted.
    asserted: Mutex<HashSet<(SessionName, JobId)>>,
    first: Mutex<Option<SessionFailure>>,
    /// Programs that failed with no sign of a crash, which their output alone cannot rule out.
    failures: Mutex<Vec<SessionFailure>>,
}

impl CrashWatch {
    pub fn new(exit_assertions: ExitAssertions) -> Self {
        Self { exit_assertions, ..Self::default() }
    }

    pub fn exit_assertions(&self) -> ExitAssertions {
        self.exit_assertions
    }

    /// For a session that is about to be closed or replaced.
    pub fn inspect_before_end(&self, client: &mut Client, caller: &Caller) {
        self.inspect(client, caller);
        self.asserted.lock().retain(|(session, _)| *session != caller.session);
    }

    /// The first crash so far, with its session.
    pub fn first_crash(&self, client: &mut Client, caller: &Caller) -> Option<SessionFailure> {
        self.inspect_all(client, caller);
        self.first.lock().clone()
    }

    /// The sessions whose program has failed without a crash report, and without the test's
    /// asserting it. Call it after `first_crash`.
    pub fn unasserted_failures(&self) -> Vec<SessionFailure> {
        self.failures.lock().clone()
    }

    /// `expect crash`.
    pub fn expect(&self, client: &mut Client, caller: &Caller, timeout: Timeout) -> Result<()> {
        let Some((job, _)) = self.find(client, caller, timeout)? else {
            let screen = client.send(caller, GetInputState { timeout_ms: 0 })?.text;
            return Err(Code::NotMet.error("the program has not crashed").with_screen(screen));
        };
        self.asserted.lock().insert((caller.session.clone(), job));
        Ok(())
    }

    /// Fails if the screen may show an error that the test did not mean to keep.
    pub fn require_success(&self, client: &mut Client, caller: &Caller) -> Result<()> {
        if let Some((_, crash)) = self.find(client, caller, SETTLE)? {
            return Err(crash);
        }
        let state = client.send(caller, GetInputState { timeout_ms: 0 })?;
        let command = state.command.and_then(|it| Some((Some(it.number), it.exit_code?)));
        let failure = match command {
            Some(command) => Some(command).filter(|(_, code)| NOT_STARTED.contains(code)),
            None => state.exit_code.filter(|&code| code != 0).map(|code| (None, code)),
        };
        match failure.filter(|&(job, _)| !self.is_asserted(caller, job)) {
            None => Ok(()),
            Some((_, code)) => Err(unasserted_failure("the program", code, state.text)),
        }
    }

    fn is_asserted(&self, caller: &Caller, job: JobId) -> bool {
        self.asserted.lock().contains(&(caller.session.clone(), job))
    }

    /// The test has asserted the exit code. Exit code 0 excuses nothing, since some frameworks give it after a crash.
    pub fn note_exit(&self, client: &mut Client, caller: &Caller) -> Result<()> {
        let (state, session) =
            (client.send(caller, GetInputState { timeout_ms: 0 })?, &caller.session);
        let command = state.command.map(|it| (Some(it.number), it.exit_code));
        let ends = command.into_iter().chain([(None, state.exit_code)]);
        let failed = ends.filter(|(_, code)| code.is_some_and(|code| code != 0));
        self.asserted.lock().extend(failed.map(|(job, _)| (session.clone(), job)));
        Ok(())
    }

    pub fn inspect_all(&self, client: &mut Client, caller: &Caller) {
        let listed = client.send_if_running(caller, ListSessions { all: false });
        for session in
            listed.log_failure("list the sessions").flatten().unwrap_or_default().sessions
        {
            self.inspect(client, &Caller { session: session.name, ..caller.clone() });
        }
    }

    /// A session that is missing has nothing to tell.
    fn inspect(&self, client: &mut Client, caller: &Caller) {
        let session = caller.session.clone();
        if let Ok(Some((_, crash))) = self.find(client, caller, SETTLE) {
            self.first.lock().get_or_insert(SessionFailure { session, error: crash.into() });
        } else if let Ok(state) = client.send(caller, GetInputState { timeout_ms: 0 })
            && state.command.is_none()
            && let Some(code) = state.exit_code.filter(|&code| super::is_own_failure(code))
            && !self.is_asserted(caller, None)
        {
            let what = format!("the program in session '{session}'");
            let (error, mut failures) =
                (unasserted_failure(&what, code, state.text), self.failures.lock());
            // A verdict may be asked for twice.
            if failures.iter().all(|known| known.error.message != error.message) {
                failures.push(SessionFailure { session, error: error.into() });
            }
        }
    }

    fn find(
        &self,
        client: &mut Client,
        caller: &Caller,
        timeout: Timeout,
    ) -> Result<Option<(JobId, Error)>> {
        let (session, state) =
            (caller.session.clone(), client.send(caller, GetInputState { timeout_ms: 0 })?);
        let health = (state.waiting != Waiting::AtPrompt)
            .then(|| client.send(caller, CheckHealth { eager: false, timeout }))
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
        let commands = client.send(caller, GetHistory)?.commands;
        for CommandSummary { number, command, exit_code, .. } in &commands {
            let Some(code) = exit_code.filter(|_| !self.is_asserted(caller, Some(*number))) else {
                continue;
            };
            let output = match client.send(caller, GetField::end_of_output(*number)) {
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
            health.as_ref().filter(|_| commands.is_empty() && !self.is_asserted(caller, None));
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
