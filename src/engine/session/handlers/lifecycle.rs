//! What the daemon asks of a session while it opens, lists and controls it.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Call, timed_out};
use crate::engine::session::Session;
use crate::engine::session::commands::Phase;
use crate::engine::session::input::COMMAND_START;
use crate::media::cast::check_label;
use crate::protocol::{
    Answer, Control, Error, Reply, Result, Signal, Timeout, TimeoutClass, millis,
};
use crate::sys::Activity;

/// How long `open` waits for a prompt when no ready timeout is set.
const OPEN_TIMEOUT: Duration = Duration::from_secs(8);
/// How long `sessions` waits for one that is held up, as by a slow search.
const SUMMARY_TIMEOUT: Duration = Duration::from_secs(2);

impl Session {
    pub(super) fn is_ready(&mut self) -> bool {
        self.outbox.is_empty() && self.shell_is_at_rest() && self.tracker.phase() == Phase::Prompt
    }

    /// The same without waiting for a closer look.
    pub(super) fn seems_ready(&self) -> bool {
        self.exit.is_none()
            && self.outbox.is_empty()
            && matches!(self.tracker.phase(), Phase::Prompt | Phase::Drawing)
    }
}

impl Call {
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
    pub async fn readiness(&self) -> Option<bool> {
        let look =
            |session: &mut Session| Ok(session.exit.is_none().then(|| session.seems_ready()));
        self.session.with(look).await.ok().flatten()
    }

    /// Returns whether the prompt came. Only if it is `required` is its absence an error.
    pub async fn first_prompt(&self, required: bool) -> Result<bool> {
        let timeout = self.timeouts.get(TimeoutClass::Ready).map_or(OPEN_TIMEOUT, millis);
        let program = self.session.program.clone();
        let check = move |session: &mut Session, expired| {
            if let Some(status) = session.exit {
                let last_words = session.terminal.view().text(false);
                let last_words =
                    last_words.lines().last().map(|line| format!(": {line}")).unwrap_or_default();
                return Err(session.failure(format!(
                    "{program} exited with status {status} before its first prompt{last_words}"
                )));
            }
            // Another client may have started a command already.
            match (session.is_ready() || session.tracker.latest().is_some(), expired) {
                (true, _) => Ok(Some(true)),
                (false, true) if required => {
                    Err(session.failure(format!("{} waiting for a prompt", timed_out(timeout))))
                }
                (false, _) => Ok(expired.then_some(false)),
            }
        };
        self.session.until(timeout, check).await
    }

    /// The session's entry in `sessions`.
    pub async fn summary(&self) -> Value {
        let handle = &self.session;
        let state = handle.with(|session| Ok((session.terminal.size(), session.exit)));
        let (status, state) = match tokio::time::timeout(SUMMARY_TIMEOUT, state).await {
            Ok(Ok(state @ (_, Some(_)))) => ("exited", Some(state)),
            Ok(Ok(state)) => ("running", Some(state)),
            Ok(Err(_)) => ("failed", None),
            Err(_) => ("busy", None),
        };
        json!({
            "name": handle.name,
            "program": handle.program,
            "pid": handle.processes.pid(),
            "cols": state.map(|(size, _)| size.cols()),
            "rows": state.map(|(size, _)| size.rows()),
            "age_ms": handle.started.elapsed().as_millis() as u64,
            "status": status,
            "exit_code": state.and_then(|(_, exit)| Some(exit?.code)),
        })
    }

    pub(super) async fn control(&self, request: Control) -> Reply {
        match request {
            Control::Resize(size) => self.session.with(move |session| session.resize(size)).await?,
            Control::Signal(signal) => self.signal(signal).await?,
            Control::Mark(label) => {
                check_label(&label)?;
                self.session.with(move |session| session.mark(&label)).await?;
            }
            Control::Kill => {
                self.session.processes.kill_leader();
                self.wait_exit(Timeout::default()).await?;
            }
        }
        Ok(Answer::default())
    }

    async fn signal(&self, signal: Signal) -> Result<()> {
        let send = move |session: &mut Session, expired: bool| {
            session.require_running()?;
            // Until a new command has become the foreground job, the shell would get its signal.
            let young = session
                .tracker
                .current()
                .is_some_and(|c| session.tracker.duration(c) < COMMAND_START);
            if young
                && !expired
                && session.activity().is_none_or(|activity| activity == Activity::Busy)
            {
                return Ok(None);
            }
            session.log.event(format_args!("signal {signal:?}"));
            session
                .pty
                .signal(signal)
                .map_err(|error| Error::assertion(format!("cannot send the signal: {error}")))?;
            session.tracker.typed(false, false, &session.terminal);
            session.last_input = tokio::time::Instant::now();
            Ok(Some(()))
        };
        self.session.until(COMMAND_START, send).await
    }
}
