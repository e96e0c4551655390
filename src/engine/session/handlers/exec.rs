//! `exec`: one command, from waiting for its turn to its result.

use tokio::time::Instant;

use super::command::INTEGRATE_HINT;
use super::{Session, SessionHandler, timed_out};
use crate::engine::session::commands::{EditorLine, Phase};
use crate::engine::session::input::is_plain;
use crate::engine::session::readiness::Readiness;
use crate::prelude::*;
use crate::sys::Activity;

/// A wrong "needs input" costs the caller more than a late one, so event loops get longer here.
const ASKING_SILENCE: Duration = Duration::from_millis(120);
/// And a mere guess gets longer still.
const GUESSING_SILENCE: Duration = Duration::from_secs(1);
/// A program may yet turn out to be a shell with marks of its own.
const SHELL_START: Duration = Duration::from_secs(8);
const NO_SHELL: &str =
    "this session runs a program, not a shell; use `submit --wait`, or another --session";

enum ExecStage {
    /// Waiting for the prompt. True once a half-typed line has been cancelled.
    Turn(bool),
    /// The command is the record of this number.
    Sent(u64),
    /// With the output of the lines before the unfinished one, if they have run.
    Cancelling(u64, Option<String>),
}

struct Execution {
    request: Exec,
    timeout: Duration,
    shell_due: Instant,
    stage: ExecStage,
}

impl Handle<Exec> for SessionHandler {
    async fn handle(&self, request: Exec) -> Result<ExecResult> {
        if !is_plain(&request.command) {
            return Err(Error::usage("the command holds a control character, which the shell's editor would take for a key")
                .with_hint(r"spell it in the shell's own syntax, such as printf '\033'"));
        }
        let timeout = self.timeout(TimeoutClass::Command, request.timeout);
        let shell_due = self.session.started + SHELL_START;
        let mut exec = Execution { request, timeout, shell_due, stage: ExecStage::Turn(false) };
        self.session.until(timeout, move |session, expired| exec.step(session, expired)).await
    }
}

impl Execution {
    fn step(&mut self, session: &mut Session, expired: bool) -> Result<Option<ExecResult>> {
        match self.stage {
            ExecStage::Turn(cleared) => self.take_turn(session, cleared, expired).map(|()| None),
            ExecStage::Sent(number) => self.follow(session, number, expired),
            ExecStage::Cancelling(number, ref ran) => {
                if !expired && !session.process.has_exited() && !session.readiness().is_ready() {
                    return Ok(None);
                }
                let result = self.result(session, ExecStatus::Incomplete, Some(number));
                let output = ran.clone().unwrap_or_default();
                let advice = match ran {
                    Some(_) => "its earlier lines have run, so send only the rest again",
                    None => "send it again whole",
                };
                let message = format!(
                    "the command is incomplete (an open quote, bracket or block?), so it was cancelled; {advice}"
                );
                Err(failure(
                    Code::IncompleteCommand,
                    message,
                    ExecResult { exit_code: None, output, ..result },
                ))
            }
        }
    }

    fn take_turn(&mut self, session: &mut Session, cleared: bool, expired: bool) -> Result<()> {
        if session.input.is_empty() && session.readiness().shell_is_at_rest() {
            let (input, mut to) = session.input();
            let at_prompt = to.commands.phase() == Phase::Prompt;
            if !cleared && (!at_prompt || to.commands.line() != EditorLine::Empty) {
                self.stage = ExecStage::Turn(true);
                return input.cancel_line(&to);
            }
            if at_prompt && !expired {
                self.stage = ExecStage::Sent(to.commands.next_number());
                return input.push_exec(std::mem::take(&mut self.request.command), &mut to);
            }
        }
        let Some((status, why)) = self.obstacle(session.readiness(), expired) else {
            return Ok(());
        };
        let result = self.result(session, status.unwrap_or(ExecStatus::Running), None);
        let code = if status.is_some() { Code::NotRun } else { Code::ProgramExited };
        Err(failure(
            code,
            format!("not run: {why}"),
            ExecResult { status, started: Some(false), ..result },
        ))
    }

    /// Why the command will not get its turn, once that is clear.
    fn obstacle(&self, mut now: Readiness, expired: bool) -> Option<(Option<ExecStatus>, String)> {
        let (asking, running) = (Some(ExecStatus::NeedsInput), Some(ExecStatus::Running));
        if let Some(status) = now.process.exit() {
            let why =
                format!("the session has exited with status {status}; start another with `open`");
            return Some((None, why));
        }
        if now.input.is_empty && now.commands.phase().runs_a_program() {
            if let Some(problem) = now.untracked_prompt() {
                return Some((
                    asking,
                    format!("{problem}; {INTEGRATE_HINT}, or use `submit --wait`"),
                ));
            }
            let has_no_shell = now.commands.phase() == Phase::Untracked;
            if asks(&mut now).is_some() && !now.is_nested_shell() {
                let why = match has_no_shell {
                    true => NO_SHELL.into(),
                    false => format!(
                        "{} and waits for input; answer with `submit --wait`, or `press Ctrl+C`",
                        now.commands.describe_running()
                    ),
                };
                return Some((asking, why + now.relay_advice()));
            }
            let is_asleep = now.process.activity() == Some(Activity::Asleep);
            if has_no_shell && (expired || is_asleep && now.timer.has_passed(self.shell_due)) {
                return Some((running, NO_SHELL.into()));
            }
        }
        let advice = "`wait command`, `press Ctrl+C`, or use another --session";
        let busy = || {
            format!("{}, as {}; {advice}", timed_out(self.timeout), now.commands.describe_running())
        };
        expired.then(|| (running, busy()))
    }

    fn follow(
        &mut self,
        session: &mut Session,
        number: u64,
        expired: bool,
    ) -> Result<Option<ExecResult>> {
        if session.commands.get(number).is_none() {
            session.input.check_lost()?;
        }
        let at_rest = session.readiness().shell_is_at_rest();
        let Session { commands, process, terminal, .. } = &*session;
        let (command, phase) = (commands.get(number), commands.phase());
        if command.is_some_and(|command| commands.is_finished(command)) {
            // What comes next, a prompt or the shell's exit, is part of the answer.
            if phase == Phase::Returning && !process.has_exited() && !expired {
                return Ok(None);
            }
            let result = self.result(session, ExecStatus::Completed, Some(number));
            let message = match (result.exit_code, process.exit()) {
                (Some(0), _) => return Ok(Some(result)),
                (Some(code), None) => format!("exit code {code}"),
                (_, Some(status)) => {
                    format!("the shell exited with status {status}; start another with `open`")
                }
                _ => "the command ended, but this shell does not report exit codes".into(),
            };
            return Err(failure(Code::CommandFailed, message, result));
        }
        if at_rest && phase == Phase::Continuation {
            let ran = command.filter(|_| commands.has_started()).map(|command| {
                // Its last line is the continuation prompt.
                let (output, _) = commands.limited_output(command, terminal, self.request.limit);
                output.rsplit_once('\n').map_or("", |(before, _)| before).into()
            });
            self.stage = ExecStage::Cancelling(number, ran);
            let (input, to) = session.input();
            return input.cancel_line(&to).map(|()| None);
        }
        let mut now = session.readiness();
        let asking = (phase == Phase::Running).then(|| asks(&mut now)).flatten();
        let guess = asking == Some(Settled::Quiet);
        let (code, status, message) = match asking {
            Some(_) => (Code::NeedsInput, ExecStatus::NeedsInput, describe_question(now, guess)),
            None if expired => {
                let advice = "follow it with `wait command` or `read --wait`, or stop it with `press Ctrl+C`";
                let message =
                    format!("{}: the command is still running; {advice}", timed_out(self.timeout));
                (Code::Timeout, ExecStatus::Running, message)
            }
            None => return Ok(None),
        };
        let result = ExecResult { guess, ..self.result(session, status, Some(number)) };
        let screen = session.terminal.is_full_screen().then(|| session.terminal.text());
        // The caller has now seen this much, so `read` goes on from here.
        session.terminal.mark_read();
        Err(Error { screen, ..failure(code, message, result) })
    }

    fn result(&self, session: &Session, status: ExecStatus, number: Option<u64>) -> ExecResult {
        let Session { commands, terminal, process, .. } = session;
        let command = number.and_then(|number| commands.get(number));
        let output = command.map(|it| commands.limited_output(it, terminal, self.request.limit));
        let ((output, truncated), asks) =
            (output.unwrap_or_default(), status == ExecStatus::NeedsInput);
        ExecResult {
            status: Some(status),
            exit_code: command.and_then(|command| command.exit_code),
            output,
            cwd: commands.cwd().map(Into::into),
            duration_ms: command.map_or(0, |command| commands.duration(command).as_millis() as u64),
            truncated,
            prompt: asks.then(|| terminal.cursor_line()),
            secret: asks.then(|| process.asks_for_secret()),
            ..ExecResult::default()
        }
    }
}

fn failure(code: Code, message: String, result: ExecResult) -> Error {
    code.error(message).with_data(ErrorData::Exec(result))
}

fn asks(now: &mut Readiness) -> Option<Settled> {
    now.wants_input(ASKING_SILENCE).filter(|&settled| {
        settled == Settled::Input
            || now.process.asks_for_secret()
            || now.timer.is_silent_for(GUESSING_SILENCE)
    })
}

fn describe_question(mut now: Readiness, is_guess: bool) -> String {
    let what = if now.process.asks_for_secret() { "a secret" } else { "input" };
    let verb = if is_guess { "seems to wait" } else { "waits" };
    let advice = match now.is_nested_shell() {
        true => format!("commands in this nested shell are not tracked: {INTEGRATE_HINT}"),
        false => {
            "answer with `submit --wait` or `press --wait`, or stop it with `press Ctrl+C`".into()
        }
    };
    let prompt = quote(&now.terminal.cursor_line());
    format!("the command {verb} for {what} at {prompt}; {advice}{}", now.relay_advice())
}
