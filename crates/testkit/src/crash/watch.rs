//! Finds the programs that crashed, hung or failed during a test, unless the test has asserted or
//! asked for that.

use std::collections::HashSet;
use std::time::SystemTime;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shell_use_client::Client;
use shell_use_protocol::{
    Caller, CheckHealth, Code, CommandSummary, Error, FieldReply, FieldValue, FinishWork, GetField,
    GetHistory, GetInputState, HealthReport, InputState, ListSessions, Liveness, Result,
    SessionName, Timeout, WorkEnd, millis, quote,
};

use super::{Fault, FaultKind, InputFolders};
use crate::SessionFailure;

const AT_ONCE: Timeout = Timeout { timeout: Some(0) };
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
    /// Any submitted command that fails counts, and not only one that was not found.
    is_strict: bool,
    inputs: InputFolders,
    state: Mutex<WatchState>,
}

#[derive(Debug, Default)]
struct WatchState {
    /// The jobs whose bad end the test has asserted.
    asserted: HashSet<(SessionName, JobId)>,
    /// Those that it has told to end. They may fail, but not crash.
    interrupted: HashSet<(SessionName, JobId)>,
    /// The exit code of a `once` step that has failed, and that the next step may still assert.
    failed_once: Option<(i64, SessionFailure)>,
    first: Option<SessionFailure>,
}

struct BadEnd {
    job: JobId,
    error: Error,
}

impl CrashWatch {
    pub fn new(exit_assertions: ExitAssertions, is_strict: bool, inputs: InputFolders) -> Self {
        Self { exit_assertions, is_strict, inputs, state: Mutex::default() }
    }

    pub fn exit_assertions(&self) -> ExitAssertions {
        self.exit_assertions
    }

    /// For a session that is about to be closed or replaced.
    pub fn inspect_before_end(&self, client: &mut Client, caller: &Caller) {
        self.inspect(client, caller);
        let WatchState { asserted, interrupted, .. } = &mut *self.state.lock();
        for jobs in [asserted, interrupted] {
            jobs.retain(|(session, _)| *session != caller.session);
        }
    }

    /// The first bad end so far, with its session.
    pub fn first_failure(&self, client: &mut Client, caller: &Caller) -> Option<SessionFailure> {
        self.settle_once();
        self.inspect_all(client, caller);
        self.state.lock().first.clone()
    }

    /// `expect crash`.
    pub fn expect(&self, client: &mut Client, caller: &Caller, timeout: Timeout) -> Result<()> {
        let crash = self.find(client, caller, timeout)?.filter(|it| it.error.code == Code::Crashed);
        let Some(BadEnd { job, .. }) = crash else {
            let screen = state_of(client, caller)?.text;
            return Err(Code::NotMet.error("the program has not crashed").with_screen(screen));
        };
        self.state.lock().asserted.insert((caller.session.clone(), job));
        Ok(())
    }

    /// Fails if the screen may show an error that the test did not mean to keep.
    pub fn require_success(&self, client: &mut Client, caller: &Caller) -> Result<()> {
        self.find(client, caller, Timeout::default())?.map_or(Ok(()), |it| Err(it.error))
    }

    /// The test has asserted the exit code. Exit code 0 excuses nothing, since some frameworks give it after a crash.
    pub fn note_exit(&self, client: &mut Client, caller: &Caller) -> Result<()> {
        let (state, session) = (state_of(client, caller)?, &caller.session);
        let command = state.command.map(|it| (Some(it.number), it.exit_code));
        let ends = command.into_iter().chain([(None, state.exit_code)]);
        let failed = ends.filter(|(_, code)| code.is_some_and(|code| code != 0));
        self.state.lock().asserted.extend(failed.map(|(job, _)| (session.clone(), job)));
        Ok(())
    }

    /// Before a step that tells the program to end, as Ctrl+C does.
    pub fn note_interrupt(&self, client: &mut Client, caller: &Caller) -> Result<()> {
        let state = state_of(client, caller)?;
        // A command that was submitted just now may have no record yet.
        let command = match state.command {
            Some(running) if running.exit_code.is_none() => Some(running.number),
            last => state.has_input_pending.then(|| last.map_or(1, |it| it.number + 1)),
        };
        let jobs = command.map(Some).into_iter().chain(state.exit_code.is_none().then_some(None));
        self.state.lock().interrupted.extend(jobs.map(|job| (caller.session.clone(), job)));
        Ok(())
    }

    /// A program that takes more input has not ended for an earlier interrupt.
    pub fn note_input(&self, session: &SessionName) {
        self.state.lock().interrupted.remove(&(session.clone(), None));
    }

    /// `printed` is the program's standard error.
    pub fn note_once(&self, session: SessionName, command_line: &str, code: i64, printed: &str) {
        self.settle_once();
        let what = format!("the program of {}", quote(command_line));
        let error = match super::detect_in_command(code, printed) {
            Some(fault) => crash(&what, Some(code), fault),
            None if code == 0 => return,
            None => unasserted_failure(&what, code),
        };
        self.state.lock().failed_once =
            Some((code, SessionFailure { session, error: error.into() }));
    }

    /// Its exit code, for an `expect exit-code` that follows a failed `once`.
    pub fn take_failed_once(&self) -> Option<i64> {
        Some(self.state.lock().failed_once.take()?.0)
    }

    /// From now on, no step can assert how the last `once` has ended.
    pub fn settle_once(&self) {
        let WatchState { failed_once, first, .. } = &mut *self.state.lock();
        *first = first.take().or(failed_once.take().map(|(_, failure)| failure));
    }

    pub fn inspect_all(&self, client: &mut Client, caller: &Caller) {
        match client.send_if_running(caller, ListSessions { all: false }) {
            Ok(listed) => {
                for session in listed.unwrap_or_default().sessions {
                    self.inspect(client, &Caller { session: session.name, ..caller.clone() });
                }
            }
            Err(error) => self.fail(caller, unchecked(error)),
        }
    }

    fn inspect(&self, client: &mut Client, caller: &Caller) {
        if self.state.lock().first.is_some() {
            return;
        }
        match self.find(client, caller, Timeout::default()) {
            Ok(None) => {}
            Ok(Some(BadEnd { error, .. })) => self.fail(caller, error),
            // A session that was never opened has nothing to tell.
            Err(error) if error.code == Code::SessionNotFound => {}
            Err(error) => self.fail(caller, unchecked(error)),
        }
    }

    fn fail(&self, caller: &Caller, error: Error) {
        let failure = SessionFailure { session: caller.session.clone(), error: error.into() };
        self.state.lock().first.get_or_insert(failure);
    }

    fn find(
        &self,
        client: &mut Client,
        caller: &Caller,
        timeout: Timeout,
    ) -> Result<Option<BadEnd>> {
        let work = client.send(caller, FinishWork { timeout })?;
        let health = client.send(caller, CheckHealth { eager: false, timeout: AT_ONCE })?;
        let commands = client.send(caller, GetHistory)?.commands;
        let mut ends = Vec::new();
        for command in &commands {
            ends.extend(self.end_of_command(client, caller, command));
        }
        if !self.is_asserted(caller, None) {
            let error = match work {
                WorkEnd::Hang(sign) => Some(hang(&caller.session, &sign)),
                WorkEnd::Over => {
                    self.end_of_program(client, caller, &health, !commands.is_empty())?
                }
            };
            ends.extend(error.map(|error| BadEnd { job: None, error }));
        }
        let first = ends.into_iter().min_by_key(|it| it.error.code != Code::Crashed);
        Ok(first.map(|it| BadEnd { error: it.error.with_screen(health.text), ..it }))
    }

    fn is_asserted(&self, caller: &Caller, job: JobId) -> bool {
        self.state.lock().asserted.contains(&(caller.session.clone(), job))
    }

    fn is_interrupted(&self, caller: &Caller, job: JobId) -> bool {
        self.state.lock().interrupted.contains(&(caller.session.clone(), job))
    }

    fn end_of_command(
        &self,
        client: &mut Client,
        caller: &Caller,
        command: &CommandSummary,
    ) -> Option<BadEnd> {
        let job = Some(command.number);
        let code = command.exit_code.filter(|_| !self.is_asserted(caller, job))?;
        // Of an old command it may no longer be kept, and then the code has to tell.
        let output = match client.send(caller, GetField::end_of_output(command.number)) {
            Ok(FieldReply { value: Some(FieldValue::Text(output)), .. }) => output,
            _ => String::new(),
        };
        let line = quote(command.command.as_deref().unwrap_or_default());
        let what = format!("{line} in session '{}'", caller.session);
        let counts = NOT_STARTED.contains(&code) || self.is_strict && code != 0;
        let error = match super::detect_in_command(code, &output) {
            Some(fault) => crash(&what, Some(code), fault),
            None if counts && !self.is_interrupted(caller, job) => unasserted_failure(&what, code),
            None => return None,
        };
        Some(BadEnd { job, error })
    }

    /// What a shell has printed, and how it exits, is its commands' business unless it is killed.
    fn end_of_program(
        &self,
        client: &mut Client,
        caller: &Caller,
        health: &HealthReport,
        has_commands: bool,
    ) -> Result<Option<Error>> {
        let what = format!("the program in session '{}'", caller.session);
        let code = if let Liveness::Exited(code) = health.liveness { Some(code) } else { None };
        let failed = code.filter(|&code| code != 0);
        let fault = (!has_commands).then(|| super::detect(health)).flatten();
        if let Some(fault) = fault.filter(|it| it.kind != FaultKind::Hang)
            && (failed.is_some() || !self.is_only_displayed(client, caller, &fault)?)
        {
            return Ok(Some(crash(&what, code, fault)));
        }
        let failed = failed.filter(|_| !has_commands || health.is_killed);
        Ok(failed
            .filter(|_| !self.is_interrupted(caller, None))
            .map(|code| unasserted_failure(&what, code)))
    }

    /// For the report of a program that is still running, or has succeeded.
    pub fn is_only_displayed(
        &self,
        client: &mut Client,
        caller: &Caller,
        fault: &Fault,
    ) -> Result<bool> {
        let sessions = client.send(caller, ListSessions { all: false })?.sessions;
        let now = SystemTime::now();
        let session = sessions.iter().find(|it| it.name == caller.session);
        Ok(session.is_some_and(|it| self.inputs.hold(fault, &it.program, now - millis(it.age_ms))))
    }
}

fn state_of(client: &mut Client, caller: &Caller) -> Result<InputState> {
    client.send(caller, GetInputState { timeout_ms: 0 })
}

fn crash(what: &str, code: Option<i64>, fault: Fault) -> Error {
    let report: String = fault.report.iter().map(|report| format!("\n\n{report}")).collect();
    let verb = if fault.kind == FaultKind::Terminal { "has exited, but" } else { "crashed:" };
    let step = code.filter(|&it| it != 0).map_or("crash".into(), |it| format!("exit-code {it}"));
    Code::Crashed
        .error(format!("{what} {verb} {}{report}", fault.summary))
        .with_hint(format!("if that is expected, assert it: `expect {step}`"))
        .with_report(fault)
}

fn hang(session: &SessionName, sign: &str) -> Error {
    Code::Crashed.error(format!("the program in session '{session}' hangs: {sign}")).with_hint(
        "if its work takes that long, wait for the result, or stop it with `press Ctrl+C`",
    )
}

fn unasserted_failure(what: &str, code: i64) -> Error {
    let signal = super::signal_of(code).map(|name| format!(" ({name})")).unwrap_or_default();
    Code::CommandFailed
        .error(format!("{what} has failed with exit code {code}{signal}"))
        .with_hint(format!("if that is expected, assert it: `expect exit-code {code}`"))
}

fn unchecked(error: Error) -> Error {
    Error { message: format!("cannot check for crashes: {}", error.message), ..error }
}
