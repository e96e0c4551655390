//! Waiting for a job that has started, for `exec` and `exec --resume`.

use std::time::Duration;

use shell_use_protocol::{
    ActivityKind, Code, Error, ErrorData, ExecOptions, ExecResult, ExecStatus, Handle,
    RESUME_ADVICE, Result, Resume, TimeLimit, quote,
};

use super::handler::{SessionHandler, timed_out};
use super::reply_output::with_output;
use crate::classifier::{Policy, Verdict};
use crate::session::commands::{CommandOrigin, CommandRecord, DeliveryFault, Phase};
use crate::session::events::Job;
use crate::session::handlers::command::INTEGRATE_HINT;
use crate::session::input::OpenQuestion;
use crate::session::output::{OutputCollector, OutputSource, OutputSpan};
use crate::session::output_watcher::{OutputWatcher, PatternMatch, WatchedOutput};
use crate::session::place::ShellLoss;
use crate::session::state::Session;
use crate::session::status::{Readiness, Status};
use crate::session::unread_output::Since;

pub const CONT_ADVICE: &str = "`signal CONT` resumes it";
pub const NOT_CANCELLED: &str = "and Ctrl+C has not cancelled it; `submit` the rest";

pub struct JobFollower {
    pub timeout: Duration,
    pub output: OutputCollector,
    watcher: OutputWatcher,
    /// The caller gets only the output that is new.
    is_resumed: bool,
    /// A half-typed line was set aside, and the result waits until it is back.
    pub restores_line: bool,
    /// An unfinished line is being cancelled. True if the lines before it have run.
    cancelling: Option<bool>,
}

impl Handle<Resume> for SessionHandler {
    async fn handle(&self, Resume(options): Resume) -> Result<ExecResult> {
        let mut follower = JobFollower { is_resumed: true, ..self.follower(&options)? };
        // Long enough for a look at what the program is doing.
        let timeout = follower.timeout.max(Duration::from_millis(1));
        let (mut job, output) = (None, follower.output.clone());
        let check = move |session: &mut Session, expired: bool| {
            session.observe_place();
            if let Some(loss) = session.place.loss().filter(|_| !session.process.has_exited()) {
                return follower.collect(session, loss.clone(), expired).map_or(Ok(None), Err);
            }
            if job.is_none() && (expired || !session.input.holds_commands()) {
                job = Some(job_to_resume(session)?);
            }
            let is_running = session.commands.phase() == Phase::Running;
            job = job.or(is_running.then(|| session.current_job()));
            job.map_or(Ok(None), |job| follower.step(session, job, expired))
        };
        with_output(self.session.until(timeout, check).await, output, ErrorData::Exec).await
    }
}

fn job_to_resume(session: &Session) -> Result<Job> {
    let Session { commands, events, left_running, terminal, .. } = session;
    let is_running = commands.current().is_some() || commands.phase() == Phase::Untracked;
    let ended = events.latest_unreported().max(*left_running);
    is_running.then(|| session.current_job()).or(ended).ok_or_else(|| {
        let message =
            "there is nothing to resume: no command is running, and every result has been returned";
        Error { screen: None, ..terminal.failure(Code::NoCommand, message) }
            .with_hint("`get output` and `get exit-code` show the last command's result again")
    })
}

impl SessionHandler {
    pub(super) fn follower(&self, options: &ExecOptions) -> Result<JobFollower> {
        Ok(JobFollower {
            timeout: options.time_limit(&self.timeouts),
            output: if options.exact {
                self.exact_collector()
            } else {
                self.collector(options.limit())
            },
            watcher: OutputWatcher::new(&options.patterns)?,
            is_resumed: false,
            restores_line: false,
            cancelling: None,
        })
    }
}

impl JobFollower {
    pub fn step(
        &mut self,
        session: &mut Session,
        job: Job,
        expired: bool,
    ) -> Result<Option<ExecResult>> {
        if let Some(has_run) = self.cancelling {
            return self.cancel(session, job, has_run, expired).map(|()| None);
        }
        self.read_ahead(session, job);
        let at_rest = session.readiness().shell_is_at_rest();
        let (phase, has_ended) = (session.commands.phase(), session.has_ended(job));
        // What comes next, a prompt or the shell's exit, is part of the answer.
        let is_restoring = self.restores_line && !(at_rest && session.input.is_empty());
        let is_early = phase == Phase::Returning
            || is_restoring && matches!(phase, Phase::Drawing | Phase::Prompt);
        if has_ended && is_early && !session.process.has_exited() && !expired {
            return Ok(None);
        }
        let output = WatchedOutput { job, since: Since::Returned };
        let found = self.watcher.search(session, output, expired);
        if has_ended {
            return self.ended(session, job, found).map(Some);
        }
        if let Some(found) = found {
            let result = self.result(session, job, ExecStatus::Running);
            session.note_returned(job);
            session.note_match_reported(&found.found);
            return matched(found, result).map(Some);
        }
        if at_rest && phase == Phase::Continuation {
            let command = session.commands.current().filter(|_| session.commands.has_started());
            let has_run = *self.cancelling.insert(command.is_some());
            if let Some(command) = command {
                // Its last line is the continuation prompt.
                let span = session.commands.output(command, &session.terminal);
                let span = OutputSpan { end: session.terminal.line_point().offset, ..span };
                self.output
                    .choose(OutputSource::new(span, &session.terminal.log), Some(command.number));
            }
            return self.cancel(session, job, has_run, expired).map(|()| None);
        }
        self.unfinished(session, job, expired).map_or(Ok(None), Err)
    }

    fn read_ahead(&self, Session { commands, terminal, .. }: &Session, job: Job) {
        let span = || {
            let command = commands
                .current()
                .filter(|it| Job::Command(it.number) == job && it.has_start_mark)?;
            Some(if self.is_resumed {
                commands.rest(command, terminal)
            } else {
                commands.output(command, terminal)
            })
        };
        self.output.follow(span, &terminal.log);
    }

    /// Lets the shell that is left take input again. `None` until that has said how the job ended.
    fn collect(&self, session: &mut Session, loss: ShellLoss, expired: bool) -> Option<Error> {
        let job = loss.command.map_or(Job::Program, Job::Command);
        let has_ended = session.has_ended(job);
        let is_ending = !has_ended && job != Job::Program && !session.process.runs_a_child();
        if (is_ending || session.commands.phase() == Phase::Returning) && !expired {
            return None;
        }
        let status = if has_ended { ExecStatus::Completed } else { ExecStatus::Running };
        let result = self.result(session, job, status);
        session.note_returned(job);
        if has_ended {
            session.events.note_reported(|ended| ended == job);
            session.left_running.take_if(|left| *left == job);
        }
        session.place.collect();
        session.input.set_question(None);
        let place = result.cwd.as_ref().filter(|_| has_ended).map(|cwd| format!(" in {cwd:?}"));
        let cause = loss.describe(&session.commands);
        let message =
            format!("{cause}; that shell now takes commands{}", place.unwrap_or_default());
        // A relay's success says nothing of the shell behind it.
        let exit_code = result.exit_code.filter(|&code| code != 0);
        Some(failure(Code::CommandFailed, message, ExecResult { exit_code, ..result }))
    }

    fn result(&self, session: &Session, job: Job, status: ExecStatus) -> ExecResult {
        let (Job::Command(number), false) = (job, self.is_resumed) else {
            return session.job_update(job, status, &self.output);
        };
        if let Some(command) = session.commands.get(number) {
            self.output.choose(session.output_of(command), Some(number));
        }
        session.job_status(Some(job), status)
    }

    /// What to add to the message of a call that ends without its text.
    fn unmet(&self) -> String {
        self.watcher.wanted.clone().unwrap_or_default()
    }

    fn ended(
        &self,
        session: &mut Session,
        job: Job,
        found: Option<PatternMatch>,
    ) -> Result<ExecResult> {
        let mut result = self.result(session, job, ExecStatus::Completed);
        session.events.note_reported(|ended| ended == job);
        session.left_running.take_if(|left| *left == job);
        if self.is_resumed {
            session.note_returned(job);
        }
        let command = if let Job::Command(n) = job { session.commands.get(n) } else { None };
        result.stopped = command.is_some_and(|command| session.has_only_stopped(command));
        match command.map_or(Ok(()), check_delivery) {
            Err(error) if error.code == Code::NotRun => return Err(undelivered(session, error)),
            Err(error) => return Err(error.with_data(ErrorData::Exec(result))),
            Ok(()) => {}
        }
        if let Some(loss) =
            session.place.loss().filter(|it| it.command.map(Job::Command) == Some(job))
        {
            let message = loss.describe(&session.commands);
            return Err(failure(Code::CommandFailed, message, result).with_hint(ShellLoss::ADVICE));
        }
        if let Some(found) = found {
            return matched(found, result);
        }
        let (unmet, failed) = (self.unmet(), Code::CommandFailed);
        let (code, message) = match (result.exit_code, session.process.exit()) {
            _ if result.stopped => (failed, format!("the command was stopped; {RESUME_ADVICE}")),
            (Some(0), _) if unmet.is_empty() => return Ok(result),
            (Some(code), _) if !unmet.is_empty() => (
                if code == 0 { Code::NotMet } else { failed },
                format!("it has ended with exit code {code}{unmet}"),
            ),
            (Some(code), exit) if exit.is_none() || job == Job::Program => {
                (failed, format!("exit code {code}"))
            }
            (_, Some(status)) => (
                failed,
                format!("the shell exited with status {status}; start another with `open`"),
            ),
            _ => (failed, "the command ended, but this shell does not report exit codes".into()),
        };
        Err(failure(code, message, result))
    }

    /// Throws an unfinished line away, and fails once that is over.
    fn cancel(&self, session: &mut Session, job: Job, has_run: bool, expired: bool) -> Result<()> {
        let now = session.readiness();
        let is_open = !session.has_ended(job);
        let is_waiting = is_open && now.input.is_empty && now.shell_is_at_rest();
        if is_waiting && !now.commands.ignores_cancel() {
            let (input, mut to) = session.input();
            input.cancel_line(&mut to)?;
            if !expired {
                return Ok(());
            }
        } else if !(is_waiting || expired || now.process.has_exited() || now.is_ready()) {
            return Ok(());
        }
        session.events.note_reported(|ended| ended == job);
        let result = session.job_status(Some(job), ExecStatus::Incomplete);
        let outcome = match (is_open, has_run) {
            (true, _) => NOT_CANCELLED,
            (false, true) => {
                "so it was cancelled; its earlier lines have run, so send only the rest again"
            }
            (false, false) => "so it was cancelled; send the whole command again",
        };
        let message =
            format!("the command is incomplete (an open quote, bracket or block?), {outcome}");
        Err(failure(Code::IncompleteCommand, message, ExecResult { exit_code: None, ..result }))
    }

    /// Why to return although the job goes on, if there is a reason.
    fn unfinished(&self, session: &mut Session, job: Job, expired: bool) -> Option<Error> {
        let policy = if self.watcher.wanted.is_some() { Policy::UNTIL } else { Policy::QUESTION };
        let now = session.readiness();
        let is_running = matches!(now.commands.phase(), Phase::Running | Phase::Untracked);
        let status = if is_running { now.status(&policy) } else { Status::Changing };
        let (guess, stopped) = (status.is_guess(), status.activity() == ActivityKind::Stopped);
        let asking = if let Status::Program(verdict) = status { Some(verdict) } else { None };
        let asking = asking.filter(Verdict::wants_input);
        let question = asking.as_ref().and_then(|_| OpenQuestion::current(&now));
        let is_news = asking.is_some() && !(self.is_resumed && session.is_question_known());
        if !is_news && !stopped && !expired {
            return None;
        }
        let doing = asking.as_ref().map(|verdict| verdict.reason.to_string());
        let (doing, unmet) = (doing.unwrap_or_else(|| now.doing(&policy)), self.unmet());
        let (code, status, message) = match asking {
            Some(_) => {
                (Code::NeedsInput, ExecStatus::NeedsInput, describe_question(now, guess, &unmet))
            }
            None if stopped => (
                Code::CommandFailed,
                ExecStatus::Running,
                format!("the command is stopped; {CONT_ADVICE}"),
            ),
            None => {
                let advice = "go on with `exec --resume`, or stop it with `press Ctrl+C`";
                let timed_out = timed_out(self.timeout);
                let message = format!(
                    "{timed_out}: the command is still running, and {doing}{unmet}; {advice}"
                );
                (Code::Timeout, ExecStatus::Running, message)
            }
        };
        let reason = Some(format!("the program {doing}"));
        let result = ExecResult { guess, stopped, reason, ..self.result(session, job, status) };
        let screen = session.terminal.is_full_screen().then(|| session.terminal.text());
        session.note_returned(job);
        if status == ExecStatus::NeedsInput {
            session.process.observer.note_done(false);
            session.note_question_reported();
        }
        session.input.set_question(question);
        Some(Error { screen, ..failure(code, message, result) })
    }
}

fn matched(found: PatternMatch, result: ExecResult) -> Result<ExecResult> {
    let error = found.error();
    let result = ExecResult { r#match: Some(found.found), ..result };
    match error {
        Some(error) => Err(error.with_data(ErrorData::Exec(result))),
        None => Ok(ExecResult { status: Some(ExecStatus::Matched), ..result }),
    }
}

pub fn undelivered(session: &Session, error: Error) -> Error {
    let result = session.job_status(None, ExecStatus::Running);
    let result = match error.code {
        Code::NotRun | Code::ShellLost | Code::InvalidArgument => {
            ExecResult { started: Some(false), ..result }
        }
        Code::ProgramExited => ExecResult { status: None, started: Some(false), ..result },
        Code::Timeout => result,
        _ => return error,
    };
    Error { screen: None, ..error }.with_data(ErrorData::Exec(result))
}

pub fn failure(code: Code, message: String, result: ExecResult) -> Error {
    code.error(message).with_data(ErrorData::Exec(result))
}

pub fn describe_question(now: Readiness, is_guess: bool, unmet: &str) -> String {
    let what = if now.asks_for_secret() { "a secret" } else { "input" };
    let verb = if is_guess { "seems to wait" } else { "waits" };
    let advice = match now.is_nested_shell() {
        true => format!("commands in this nested shell are not tracked: {INTEGRATE_HINT}"),
        false => {
            "answer with `submit --wait` or `press --wait`, or stop it with `press Ctrl+C`".into()
        }
    };
    let place = match now.terminal.prompt_line().as_str() {
        "" => String::new(),
        prompt => format!(" at {}", quote(prompt)),
    };
    let says = now.terminal.status().current().map(|status| format!(", and says that it {status}"));
    let says = says.unwrap_or_default();
    format!("the command {verb} for {what}{place}{says}{unmet}; {advice}{}", now.relay_advice())
}

/// Fails if the result would not be that of the line that was given.
pub fn check_delivery(command: &CommandRecord) -> Result<()> {
    match command.fault.filter(|_| command.origin == CommandOrigin::Submitted) {
        None => Ok(()),
        Some(DeliveryFault::Interrupted) => {
            Err(Code::NotRun.error("not run: an interrupt came before the shell had read the line"))
        }
        Some(DeliveryFault::Altered) => {
            let line = quote(command.line.as_deref().unwrap_or_default());
            Err(Code::CommandFailed.error(format!(
                "the shell received a different line than was sent, and ran {line}"
            )))
        }
    }
}
