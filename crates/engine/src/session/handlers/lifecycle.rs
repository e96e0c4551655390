//! What the daemon asks of a session while it opens and lists it.

use std::path::PathBuf;
use std::time::Duration;

use shell_use_protocol::{Code, Result, SessionStatus, SessionSummary, TimeoutClass, millis};

use super::handler::{SessionHandler, timed_out};
use super::inspect::STATE_TIMEOUT;
use super::supervise::activity;
use crate::session::startup::{FirstPrompt, StartupObstacle};
use crate::session::state::Session;

/// How long `open` waits for a prompt when no ready timeout is set.
const OPEN_TIMEOUT: Duration = Duration::from_secs(8);
/// How long `sessions` waits for one that is held up, as by a slow search.
const SUMMARY_TIMEOUT: Duration = Duration::from_secs(2);

impl SessionHandler {
    pub async fn turn_log_on(&self) -> Result<()> {
        self.session.with(|session| session.log.turn_on()).await
    }

    pub async fn log_path(&self) -> Result<Option<PathBuf>> {
        self.session.with(|session| Ok(session.log.path().map(Into::into))).await
    }

    pub async fn recording_error(&self) -> Option<String> {
        self.session.with(|session| Ok(session.recorder.error().map(Into::into))).await.ok()?
    }

    /// `None` once the program has exited; otherwise whether it is at its prompt.
    pub async fn is_at_prompt(&self) -> Option<bool> {
        let look = |session: &mut Session| {
            Ok((!session.process.has_exited()).then(|| session.readiness().seems_ready()))
        };
        self.session.with(look).await.ok().flatten()
    }

    /// Only if the prompt is `required` is its absence an error.
    pub async fn first_prompt(&self, required: bool, may_replace: bool) -> Result<FirstPrompt> {
        let timeout = self.timeouts.get(TimeoutClass::Ready).map_or(OPEN_TIMEOUT, millis);
        let program = self.session.program.clone();
        let check = move |session: &mut Session, expired| {
            let now = session.readiness();
            if let Some(status) = now.process.exit() {
                let last_line = now.terminal.text().lines().last().map(|line| format!(": {line}"));
                let message =
                    format!("{program} exited with status {status} before its first prompt");
                let message = message + &last_line.unwrap_or_default();
                return Err(now.terminal.failure(Code::ProgramExited, message));
            }
            // Another client may have started a command already.
            if now.commands.problem().is_none()
                && (now.is_ready() || now.commands.latest().is_some())
            {
                return Ok(Some(FirstPrompt::Shown));
            }
            match now.startup_obstacle() {
                Some(StartupObstacle { other_shell: Some(other), .. }) if may_replace => {
                    Ok(Some(FirstPrompt::Replaced(other)))
                }
                // A question may yet be answered by another client, or time out.
                Some(obstacle) if required && (expired || !obstacle.is_question) => {
                    let code = if obstacle.is_question { Code::Timeout } else { Code::NotTracked };
                    Err(now.terminal.failure(code, obstacle.message))
                }
                Some(obstacle) if !required => {
                    Ok(Some(FirstPrompt::Missing(Some(obstacle.message))))
                }
                _ if expired && required => {
                    let message =
                        format!("{} waiting for a prompt: no prompt appeared", timed_out(timeout));
                    Err(now.terminal.failure(Code::Timeout, message))
                }
                _ => Ok(expired.then_some(FirstPrompt::Missing(None))),
            }
        };
        self.session.until(timeout, check).await
    }

    /// The session's entry in `sessions`.
    pub async fn summary(&self) -> SessionSummary {
        let handle = &self.session;
        let state = handle.until(STATE_TIMEOUT, |session, expired| {
            let activity = activity(session, expired);
            Ok(activity.map(|activity| (session.terminal.size(), session.process.exit(), activity)))
        });
        let (status, state) = match tokio::time::timeout(SUMMARY_TIMEOUT, state).await {
            Ok(Ok(state @ (_, Some(_), _))) => (SessionStatus::Exited, Some(state)),
            Ok(Ok(state)) => (SessionStatus::Running, Some(state)),
            Ok(Err(_)) => (SessionStatus::Failed, None),
            Err(_) => (SessionStatus::Busy, None),
        };
        SessionSummary {
            name: handle.key.name.clone(),
            project: handle.key.project.clone(),
            program: handle.program.clone(),
            pid: handle.pid,
            cols: state.as_ref().map(|(size, ..)| size.cols()),
            rows: state.as_ref().map(|(size, ..)| size.rows()),
            age_ms: handle.age().as_millis() as u64,
            status,
            exit_code: state.as_ref().and_then(|&(_, exit, _)| Some(exit?.code)),
            activity: state.map(|(.., activity)| activity).unwrap_or_default(),
        }
    }
}
