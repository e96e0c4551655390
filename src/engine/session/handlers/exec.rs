//! `exec`: one command, from waiting for its turn to its result.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::command::INTEGRATE_HINT;
use super::{Call, timed_out};
use crate::engine::session::Session;
use crate::engine::session::commands::{Command, Line, Phase};
use crate::engine::session::input::{Payload, is_plain};
use crate::engine::session::readiness::Settled;
use crate::protocol::{Error, Exec, OutputLimit, Reply, Result, TimeoutClass, quote};
use crate::sys::Activity;

/// A wrong "needs input" costs the caller more than a late one, so event loops get longer here.
const ASKING_SILENCE: Duration = Duration::from_millis(120);
/// And a mere guess gets longer still.
const GUESSING_SILENCE: Duration = Duration::from_secs(1);
/// A program may yet turn out to be a shell with marks of its own.
const SHELL_START: Duration = Duration::from_secs(8);
const NO_SHELL: &str =
    "this session runs a program, not a shell; use `submit --wait`, or another --session";

enum Stage {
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
    stage: Stage,
}

impl Call {
    pub(super) async fn exec(&self, request: Exec) -> Reply {
        if !is_plain(&request.command) {
            return Err(Error::usage("the command holds a control character, which the shell's editor would take for a key")
                .with_hint(r"spell it in the shell's own syntax, such as printf '\033'"));
        }
        let timeout = self.timeout(TimeoutClass::Command, request.timeout);
        let shell_due = self.session.started + SHELL_START;
        let mut execution = Execution { request, timeout, shell_due, stage: Stage::Turn(false) };
        Ok(self
            .session
            .until(timeout, move |session, expired| execution.step(session, expired))
            .await?
            .into())
    }
}

impl Execution {
    fn step(&mut self, session: &mut Session, expired: bool) -> Result<Option<Value>> {
        match self.stage {
            Stage::Turn(cleared) => self.take_turn(session, cleared, expired).map(|()| None),
            Stage::Sent(number) => self.follow(session, number, expired),
            Stage::Cancelling(number, ref ran) => {
                if !expired && session.exit.is_none() && !session.is_ready() {
                    return Ok(None);
                }
                let mut data = self.data(session, "incomplete", session.tracker.get(number));
                (data["exit_code"], data["output"]) =
                    (Value::Null, ran.as_deref().unwrap_or_default().into());
                let advice = match ran {
                    Some(_) => "its earlier lines have run, so send only the rest again",
                    None => "send it again whole",
                };
                let message = format!(
                    "the command is incomplete (an open quote, bracket or block?), so it was cancelled; {advice}"
                );
                Err(Error::assertion(message).with_data(data))
            }
        }
    }

    fn take_turn(&mut self, session: &mut Session, cleared: bool, expired: bool) -> Result<()> {
        let not_run = |session: &Session, status, why: String| {
            let mut data = self.data(session, status, None);
            data["started"] = false.into();
            Error::assertion(format!("not run: {why}")).with_data(data)
        };
        if let Some(status) = session.exit {
            let mut error = not_run(
                session,
                "",
                format!("the session has exited with status {status}; start another with `open`"),
            );
            error.data.iter_mut().for_each(|data| data["status"] = Value::Null);
            return Err(error);
        }
        if session.outbox.is_empty() && session.shell_is_at_rest() {
            let clean =
                session.tracker.phase() == Phase::Prompt && session.tracker.line() == Line::Empty;
            if !clean && !cleared {
                self.stage = Stage::Turn(true);
                return session.cancel_line();
            }
            if session.tracker.phase() == Phase::Prompt && !expired {
                self.stage = Stage::Sent(session.tracker.next_number());
                let command = std::mem::take(&mut self.request.command);
                return session.push_exec(Payload::Exec(command));
            }
        } else if session.outbox.is_empty() && session.tracker.phase().runs_a_program() {
            if let Some(problem) = session.untracked_prompt() {
                return Err(not_run(
                    session,
                    "needs_input",
                    format!("{problem}; {INTEGRATE_HINT}, or use `submit --wait`"),
                ));
            }
            let has_no_shell = session.tracker.phase() == Phase::Untracked;
            if session.asks().is_some() && !session.is_nested_shell() {
                let why = match has_no_shell {
                    true => NO_SHELL.into(),
                    false => format!(
                        "{} and waits for input; answer with `submit --wait`, or `press Ctrl+C`",
                        session.describe_running()
                    ),
                };
                return Err(not_run(session, "needs_input", why + session.relay_advice()));
            }
            let is_asleep = session.activity() == Some(Activity::Asleep);
            if has_no_shell && (expired || is_asleep && session.has_passed(self.shell_due)) {
                return Err(not_run(session, "running", NO_SHELL.into()));
            }
        }
        if expired {
            let busy = format!(
                "{}, as {}; `wait command`, `press Ctrl+C`, or use another --session",
                timed_out(self.timeout),
                session.describe_running()
            );
            return Err(not_run(session, "running", busy));
        }
        Ok(())
    }

    fn follow(
        &mut self,
        session: &mut Session,
        number: u64,
        expired: bool,
    ) -> Result<Option<Value>> {
        if session.tracker.get(number).is_none() {
            session.outbox.lost.take().map_or(Ok(()), Err)?;
        }
        let at_rest = session.shell_is_at_rest();
        if let Some(command) =
            session.tracker.get(number).filter(|command| session.tracker.is_finished(command))
        {
            // What comes next, a prompt or the shell's exit, is part of the answer.
            if session.tracker.phase() == Phase::Returning && session.exit.is_none() && !expired {
                return Ok(None);
            }
            let data = self.data(session, "completed", Some(command));
            let message = match (command.exit_code, session.exit) {
                (Some(0), _) => return Ok(Some(data)),
                (Some(code), None) => format!("exit code {code}"),
                (_, Some(status)) => {
                    format!("the shell exited with status {status}; start another with `open`")
                }
                (None, None) => {
                    "the command ended, but this shell does not report exit codes".into()
                }
            };
            return Err(Error::assertion(message).with_data(data));
        }
        if at_rest && session.tracker.phase() == Phase::Continuation {
            let ran = session.tracker.get(number).filter(|_| session.tracker.has_started()).map(
                |command| {
                    // Its last line is the continuation prompt.
                    let (output, _) = session.limited_output(command, self.request.limit);
                    output.rsplit_once('\n').map_or("", |(before, _)| before).into()
                },
            );
            self.stage = Stage::Cancelling(number, ran);
            return session.cancel_line().map(|()| None);
        }
        let asking = (session.tracker.phase() == Phase::Running).then(|| session.asks()).flatten();
        let (status, message) = match asking {
            Some(settled) => {
                let what = if session.asks_for_secret() { "a secret" } else { "input" };
                let verb = if settled == Settled::Quiet { "seems to wait" } else { "waits" };
                let advice = match session.is_nested_shell() {
                    true => format!("commands in this nested shell are not tracked: {INTEGRATE_HINT}"),
                    false => "answer with `submit --wait` or `press --wait`, or stop it with `press Ctrl+C`".into(),
                };
                (
                    "needs_input",
                    format!(
                        "the command {verb} for {what} at {}; {advice}{}",
                        quote(&session.cursor_line()),
                        session.relay_advice()
                    ),
                )
            }
            None if expired => {
                let advice = "follow it with `wait command` or `read --wait`, or stop it with `press Ctrl+C`";
                (
                    "running",
                    format!("{}: the command is still running; {advice}", timed_out(self.timeout)),
                )
            }
            None => return Ok(None),
        };
        let mut data = self.data(session, status, session.tracker.get(number));
        if asking == Some(Settled::Quiet) {
            data["guess"] = true.into();
        }
        let error = Error::assertion(message).with_data(data);
        let view = session.terminal.view();
        let full_screen = view.screen.page() == crate::term::Page::Alternate;
        let error = if full_screen { error.with_screen(view.text(false)) } else { error };
        // The caller has now seen this much, so `read` goes on from here.
        session.news.mark_read(&session.terminal);
        Err(error)
    }

    fn data(&self, session: &Session, status: &str, command: Option<&Command>) -> Value {
        let (output, truncated) = command
            .map(|command| session.limited_output(command, self.request.limit))
            .unwrap_or_default();
        let mut data = json!({
            "status": status,
            "exit_code": command.and_then(|command| command.exit_code),
            "output": output,
            "cwd": session.tracker.cwd(),
            "duration_ms": command.map_or(0, |command| session.tracker.duration(command).as_millis() as u64),
            "truncated": truncated,
        });
        if status == "needs_input" {
            data["prompt"] = session.cursor_line().into();
            data["secret"] = session.asks_for_secret().into();
        }
        data
    }
}

impl Session {
    fn asks(&mut self) -> Option<Settled> {
        let settled = self.wants_input(ASKING_SILENCE)?;
        (settled == Settled::Input
            || self.asks_for_secret()
            || self.is_silent_for(GUESSING_SILENCE))
        .then_some(settled)
    }

    /// A command's output within `limit`, and whether some is missing.
    pub(super) fn limited_output(&self, command: &Command, limit: OutputLimit) -> (String, bool) {
        let Ok(whole) = self.output_of(command) else { return (String::new(), true) };
        let output = whole.limited(limit);
        let advice = output.missing_lines().map(|lines| {
            format!(
                "; see `get output --command {} --lines {}:{}`",
                command.number,
                lines.start(),
                lines.end()
            )
        });
        (output.render(advice.as_deref().unwrap_or_default()), advice.is_some())
    }
}
