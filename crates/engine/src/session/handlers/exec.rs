//! `exec`: one command, from waiting for its turn until the shell has taken it.

use std::time::Duration;

use shell_use_protocol::{
    ActivityKind, Code, Error, ErrorData, Exec, ExecResult, ExecStatus, Handle, Result,
};
use tokio::time::Instant;

use super::follow::{CONT_ADVICE, JobFollower, NOT_CANCELLED, failure, undelivered};
use super::handler::{SessionHandler, timed_out};
use super::reply_output::with_output;
use crate::classifier::{Activity, Policy};
use crate::session::commands::{EditorLine, Phase};
use crate::session::events::Job;
use crate::session::handlers::command::INTEGRATE_HINT;
use crate::session::input::{OpenQuestion, Payload, Receipt, SendStatus};
use crate::session::place::PlaceTicket;
use crate::session::state::Session;
use crate::session::status::Readiness;

/// A program may yet turn out to be a shell with marks of its own.
const SHELL_START: Duration = Duration::from_secs(8);
/// A shell at its prompt gets this long to take a command, however short the timeout.
const SHORTEST_DELIVERY: Duration = Duration::from_millis(250);
/// Past the timeout, to learn whether a command that was withdrawn had been taken already.
const WITHDRAWAL: Duration = Duration::from_secs(2);
const NO_SHELL: &str =
    "this session runs a program, not a shell; use `submit --wait`, or another --session";

enum ExecStage {
    /// Waiting for the prompt. True once Ctrl+C has been sent to clear the line.
    Turn(bool),
    Delivering(Receipt),
    Sent(Job),
}

struct Execution {
    command: String,
    directory: Option<String>,
    /// From the first step on, as is `deadline`.
    ticket: Option<PlaceTicket>,
    follower: JobFollower,
    timeout: Duration,
    deadline: Option<Instant>,
    shell_due: Instant,
    stage: ExecStage,
}

impl Handle<Exec> for SessionHandler {
    async fn handle(&self, request: Exec) -> Result<ExecResult> {
        if request.command.contains('\0') {
            return Err(Error::usage(
                "the command contains a NUL character, which shells do not accept",
            )
            .with_hint(r"spell it in the shell's own syntax, such as printf '\0'"));
        }
        let follower = self.follower(&request.options)?;
        let (command, timeout, output) =
            (request.command, follower.timeout, follower.output.clone());
        let (shell_due, stage) = (self.session.started + SHELL_START, ExecStage::Turn(false));
        let mut exec = Execution {
            command,
            directory: request.cwd,
            ticket: None,
            follower,
            timeout,
            deadline: None,
            shell_due,
            stage,
        };
        let result = self.session.until(timeout + WITHDRAWAL, move |session, _| exec.step(session));
        with_output(result.await, output, ErrorData::Exec).await
    }
}

impl Execution {
    fn step(&mut self, session: &mut Session) -> Result<Option<ExecResult>> {
        let is_first = self.deadline.is_none();
        let timeout = self.timeout.max(Duration::from_millis(1));
        let deadline = *self.deadline.get_or_insert_with(|| session.timer.now() + timeout);
        let expired = session.timer.has_passed(deadline);
        if is_first {
            session.input.set_question(None);
        }
        match self.stage {
            ExecStage::Turn(cleared) => self.take_turn(session, cleared, expired).map(|()| None),
            ExecStage::Delivering(ref receipt) => {
                match (receipt.status(), receipt.destination().command) {
                    (SendStatus::Failed(error), _) => Err(undelivered(session, error)),
                    (SendStatus::Sent, Some(number)) => {
                        self.stage = ExecStage::Sent(Job::Command(number));
                        self.follower.restores_line = session.input.holds_a_line();
                        self.follower.step(session, Job::Command(number), expired)
                    }
                    _ => Ok(None),
                }
            }
            ExecStage::Sent(job) => self.follower.step(session, job, expired),
        }
    }

    fn take_turn(&mut self, session: &mut Session, cleared: bool, expired: bool) -> Result<()> {
        session.observe_place();
        let ticket = *self.ticket.get_or_insert(session.place.ticket());
        if !session.process.has_exited() {
            let admitted = session.place.admit(ticket, &session.commands);
            admitted.map_err(|error| undelivered(session, error))?;
        }
        let (input, to) = session.input();
        if !to.commands.phase().runs_a_program() {
            input.resume_output(&to);
        }
        let is_tracked = session.commands.problem().is_none();
        if is_tracked && session.input.is_empty() && session.readiness().shell_is_at_rest() {
            let (input, mut to) = session.input();
            let at_prompt = to.commands.phase() == Phase::Prompt;
            let is_in_the_way = !to.can_load() && to.commands.line() != EditorLine::Empty;
            let cancels =
                if at_prompt { is_in_the_way && !cleared } else { !to.commands.ignores_cancel() };
            if cancels {
                self.stage = ExecStage::Turn(true);
                return input.cancel_line(&mut to);
            }
            if at_prompt && !expired {
                let left = self.deadline.map_or(self.timeout, |deadline| deadline - to.timer.now());
                let command = Payload::Exec {
                    text: std::mem::take(&mut self.command),
                    directory: self.directory.take(),
                };
                self.stage =
                    ExecStage::Delivering(input.push(command, left.max(SHORTEST_DELIVERY), &to)?);
                return Ok(());
            }
        }
        let Some((status, why)) = self.obstacle(session.readiness(), expired) else {
            return Ok(());
        };
        if status == Some(ExecStatus::NeedsInput) {
            let question = OpenQuestion::current(&session.readiness());
            session.input.set_question(question);
        }
        let result = session.job_status(None, status.unwrap_or(ExecStatus::Running));
        let code = if status.is_some() { Code::NotRun } else { Code::ProgramExited };
        Err(failure(
            code,
            format!("not run: {why}"),
            ExecResult { status, started: Some(false), ..result },
        ))
    }

    /// Why the command will not get its turn, once that is clear.
    fn obstacle(&self, now: Readiness, expired: bool) -> Option<(Option<ExecStatus>, String)> {
        let (asking, running) = (Some(ExecStatus::NeedsInput), Some(ExecStatus::Running));
        if let Some(status) = now.process.exit() {
            let why =
                format!("the session has exited with status {status}; start another with `open`");
            return Some((None, why));
        }
        if let Some(obstacle) = now.startup_obstacle().filter(|_| now.input.is_empty) {
            return Some((if obstacle.is_question { asking } else { running }, obstacle.message));
        }
        if now.input.is_empty && now.shell_is_at_rest() && now.commands.ignores_cancel() {
            return Some((asking, format!("an earlier command is incomplete, {NOT_CANCELLED}")));
        }
        if now.input.is_empty && now.commands.phase().runs_a_program() {
            // What the rc files are doing is judged above, a little later.
            let is_in_rc_files = now.process.is_starting_shell();
            if let Some(problem) = now.untracked_prompt().filter(|_| !is_in_rc_files) {
                return Some((
                    asking,
                    format!("{problem}; {INTEGRATE_HINT}, or use `submit --wait`"),
                ));
            }
            let has_no_shell = now.commands.phase() == Phase::Untracked;
            let asks =
                now.wants_input(&Policy::QUESTION).filter(|it| !is_in_rc_files || !it.is_waiting());
            if asks.is_some() && !now.is_nested_shell() {
                let why = match has_no_shell {
                    true => NO_SHELL.into(),
                    false => format!(
                        "{} and waits for input; answer with `submit --wait`, or `press Ctrl+C`",
                        now.commands.describe_running()
                    ),
                };
                return Some((asking, why + now.relay_advice()));
            }
            if now.status(&Policy::QUESTION).activity() == ActivityKind::Stopped {
                let why =
                    format!("{}, but is stopped; {CONT_ADVICE}", now.commands.describe_running());
                return Some((running, why));
            }
            let is_asleep = now.process.activity() == Some(Activity::Asleep);
            if has_no_shell && (expired || is_asleep && now.timer.has_passed(self.shell_due)) {
                return Some((running, NO_SHELL.into()));
            }
        }
        let advice = "wait for it with `exec --resume`, stop it with `press Ctrl+C`, or use \
            another --session";
        let busy = || {
            format!("{}, as {}; {advice}", timed_out(self.timeout), now.commands.describe_running())
        };
        expired.then(|| (running, busy()))
    }
}
