//! What a caller who follows many sessions, or hands one over to a person, asks of each.

use std::time::Duration;

use shell_use_protocol::{
    ActivityKind, Attach, Code, ErrorData, ExecStatus, Handle, JobReport, OutputLimit, Result,
    SessionActivity, SessionKey,
};
use shell_use_term::StatusState;

use super::handler::{FOREVER, SessionHandler, timed_out};
use super::reply_output::with_output;
use crate::classifier::{Activity, Policy, ProgramState, Reason};
use crate::session::events::{Job, JobEvent, shortened};
use crate::session::handle::SessionHandle;
use crate::session::input::OpenQuestion;
use crate::session::output::OutputSource;
use crate::session::state::Session;
use crate::session::status::Status;

impl SessionHandler {
    /// The oldest event that no caller has been told of.
    pub async fn take_report(&self, limit: OutputLimit) -> Result<Option<JobReport>> {
        let name = self.session.key.name.clone();
        let collector = self.collector(limit);
        let output = collector.clone();
        let take = move |session: &mut Session| {
            let (job, status) = loop {
                match session.events.take() {
                    Some(JobEvent::Ended(job)) => break (job, ExecStatus::Completed),
                    Some(JobEvent::Asks(id)) if id == session.question_id() && may_ask(session) => {
                        break (id.job, ExecStatus::NeedsInput);
                    }
                    Some(JobEvent::Reports(id)) if id.round == session.question_id().round => {
                        break (id.job, ExecStatus::Running);
                    }
                    Some(JobEvent::Asks(_) | JobEvent::Reports(_)) => session.doubt_question(),
                    None => return Ok(None),
                }
            };
            let mut result = session.job_update(job, status, &output);
            session.note_returned(job);
            if status == ExecStatus::NeedsInput {
                result.guess = session.questions.is_guess;
                session.note_question_told();
                if session.terminal.is_full_screen() {
                    output.choose(OutputSource::Rows(session.terminal.return_screen()), None);
                }
                let question = OpenQuestion::current(&session.readiness());
                session.input.set_question(question);
            } else if let Job::Command(number) = job {
                let command = session.commands.get(number);
                result.stopped = command.is_some_and(|command| session.has_only_stopped(command));
            }
            let exited = session.process.has_exited() && session.events.is_drained();
            Ok(Some(JobReport { session: name, result, exited }))
        };
        // It fails only if the session has been closed.
        let Ok(Some(report)) = self.session.with(take).await else { return Ok(None) };
        let result = with_output(Ok(report.result), collector, ErrorData::Exec).await?;
        Ok(Some(JobReport { result, ..report }))
    }

    pub(super) async fn wait_detach(&self, timeout: Duration) -> Result<()> {
        let SessionKey { name, project } = self.session.key.clone();
        let mut is_first = true;
        let check = move |session: &mut Session, expired: bool| {
            let Session { events, timer, process, terminal, .. } = session;
            // A visit from before the caller's last input was not the one that it has asked for.
            let is_old = std::mem::take(&mut is_first);
            if events.take_detach().is_some_and(|time| !is_old || time >= timer.last_input()) {
                return Ok(Some(()));
            }
            let is_attached = events.attached() > 0;
            if !is_attached {
                process.require_running(terminal)?;
            }
            let problem = if is_attached { "is still attached" } else { "has not attached" };
            let error =
                Code::Timeout.error(format!("{}: the person {problem}", timed_out(timeout)));
            let hint = format!(
                "ask them to run: shell-use --session {name} monitor --interactive {}",
                project.as_option()
            );
            if expired { Err(error.with_hint(hint)) } else { Ok(None) }
        };
        self.session.until(timeout, check).await
    }
}

/// A question can time out without a word.
fn may_ask(session: &Session) -> bool {
    let is_blocked = session.program_status().is_some_and(|it| it.state == StatusState::Blocked);
    !session.process.has_exited()
        && (is_blocked || session.process.current_activity() != Activity::Asleep)
}

/// `None` while another moment would tell more.
pub fn activity(session: &Session, expired: bool) -> Option<SessionActivity> {
    let (job, attached) = (session.current_job(), session.events.attached() > 0);
    let now = session.readiness();
    let idle = |kind| SessionActivity { activity: Some(kind), attached, ..Default::default() };
    if now.process.has_exited() {
        return Some(idle(ActivityKind::Exited));
    }
    if now.seems_ready() {
        return Some(idle(ActivityKind::Prompt));
    }
    let status = now.status(&Policy::QUESTION);
    let may_change = match &status {
        Status::Program(verdict) if verdict.state == ProgramState::Working => {
            verdict.recheck.is_some() || verdict.reason == Reason::Computing
        }
        status => matches!(status, Status::Changing),
    };
    if may_change && !expired {
        return None;
    }
    // A shell with input on its way is about to run that.
    let kind = if let Status::Prompt = status { ActivityKind::Running } else { status.activity() };
    let reason = match status.settlement().filter(|_| kind != ActivityKind::Running) {
        Some(settlement) => settlement.reason,
        None => format!("the program {}", now.doing(&Policy::QUESTION)),
    };
    let prompt = (kind == ActivityKind::NeedsInput).then(|| now.terminal.prompt_line());
    Some(SessionActivity {
        command: now.commands.current().and_then(|it| it.line.as_deref()).map(shortened),
        duration_ms: Some(session.job_status(Some(job), ExecStatus::Running).duration_ms),
        reason: Some(reason),
        prompt: prompt.as_deref().map(shortened),
        guess: status.is_guess(),
        program_status: session.program_status(),
        ..idle(kind)
    })
}

struct AttachGuard<'a>(&'a SessionHandle);

impl Drop for AttachGuard<'_> {
    fn drop(&mut self) {
        self.0.post(|session| session.events.detach());
    }
}

impl Handle<Attach> for SessionHandler {
    async fn handle(&self, _: Attach) -> Result<()> {
        self.session.post(|session| session.events.attach());
        let _guard = AttachGuard(&self.session);
        self.session.until(FOREVER, |_, _| Ok(None)).await
    }
}
