//! How the rest of the daemon reaches a session's task.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use shell_use_protocol::{
    Code, Error, OpenSession, Result, SessionKey, Shell, Survivors, Timeouts,
};
use shell_use_support::logging::LogFailure;
use shell_use_support::secrets::Secrets;
use shell_use_sys::Processes;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::events::PendingSince;
use super::state::Session;
use super::task::TaskMessage;
use crate::shell::SessionFiles;

/// A session that is held up, as by a slow search, lets go of its files when that is over.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
/// Its programs are ended after this long, even if their environments are yet to be read for secrets.
const LAST_LOOK_TIMEOUT: Duration = Duration::from_millis(200);
/// How long after its time a call goes on waiting for a session that is held up.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

pub struct SessionHandle {
    pub key: SessionKey,
    /// The shell's name, or the program with its arguments.
    pub program: String,
    pub shell: Option<Shell>,
    pub recording: PathBuf,
    pub pid: u32,
    /// A simulation has none.
    pub processes: Option<Processes>,
    /// They go last, since a shell that is hung up may still write its history.
    pub(super) files: Arc<SessionFiles>,
    pub secrets: Secrets,
    /// What `restart` sends again.
    pub opened_with: Arc<OpenSession>,
    /// Between `hide` and `show`.
    pub is_hidden: Mutex<bool>,
    pub(super) pending_since: PendingSince,
    pub(super) timeouts: Timeouts,
    /// The `SHELL_USE_TIMEOUT_*` variables of whoever opened the session.
    pub(super) inherited_timeouts: Timeouts,
    pub(super) started: Instant,
    pub(super) mailbox: mpsc::UnboundedSender<TaskMessage>,
    pub(super) closed: AtomicBool,
}

/// Tells the session when a wait is dropped half-way, as it is when its client goes away.
struct CancelGuard<'a>(Option<&'a SessionHandle>);

impl Drop for CancelGuard<'_> {
    fn drop(&mut self) {
        self.0.map(|handle| handle.mailbox.send(TaskMessage::Abandoned));
    }
}

impl SessionHandle {
    /// Runs `check` now and after every turn, until it gives a value or an error. Its second
    /// argument says that the time is up and this is the last call.
    pub(super) async fn until<T: Send + 'static>(
        &self,
        timeout: Duration,
        check: impl FnMut(&mut Session, bool) -> Result<Option<T>> + Send + 'static,
    ) -> Result<T> {
        self.until_expecting(timeout, timeout, check).await
    }

    /// The same for a check that ends by itself, as a rule within `expected`.
    pub(super) async fn until_expecting<T: Send + 'static>(
        &self,
        timeout: Duration,
        mut expected: Duration,
        mut check: impl FnMut(&mut Session, bool) -> Result<Option<T>> + Send + 'static,
    ) -> Result<T> {
        let (sender, mut receiver) = oneshot::channel();
        let mut sender = Some(sender);
        let check = Box::new(move |session: &mut Session, expired: bool| {
            if sender.as_ref().is_none_or(oneshot::Sender::is_closed) {
                return true;
            }
            let result = match check(session, expired).transpose() {
                Some(result) => result,
                None if expired => Err(session.terminal.failure(Code::Timeout, "timed out")),
                None => return false,
            };
            if result.as_ref().is_err_and(|error| error.screen.is_some()) {
                session.terminal.return_screen();
            }
            // The caller may be about to learn that a nested shell is there.
            session.observe_place();
            sender.take().map(|sender| sender.send(result));
            true
        });
        self.mailbox
            .send(TaskMessage::Wait(Instant::now() + timeout, check))
            .map_err(|_| self.gone())?;
        let mut guard = CancelGuard(Some(self));
        let result = loop {
            tokio::select! {
                biased;
                result = &mut receiver => break result,
                busy = self.require_turn_after(expected) => busy?,
            }
            expected = BUSY_TIMEOUT;
        };
        guard.0 = None;
        self.unless_closed(result)
    }

    async fn require_turn_after(&self, delay: Duration) -> Result<()> {
        tokio::time::sleep(delay + BUSY_TIMEOUT).await;
        let (sender, turn) = oneshot::channel::<()>();
        let mut sender = Some(sender);
        let check = Box::new(move |_: &mut Session, _| sender.take().is_some());
        self.mailbox.send(TaskMessage::Wait(Instant::now(), check)).ok();
        tokio::time::timeout(BUSY_TIMEOUT, turn).await.map(drop).map_err(|_| {
            Code::SessionBusy
                .error(format!(
                    "session '{}' is too busy to answer, perhaps with a slow search",
                    self.key.name
                ))
                .with_hint("the call may or may not have taken effect; `close` ends the session")
        })
    }

    /// Runs `action` on the session once, after it has taken in the latest output.
    pub(super) async fn with<T: Send + 'static>(
        &self,
        action: impl FnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut action = Some(action);
        self.until(Duration::ZERO, move |session, _| action.take().map(|a| a(session)).transpose())
            .await
    }

    /// The same with no reply, so that nothing can cancel it.
    pub(super) fn post(&self, mut action: impl FnMut(&mut Session) + Send + 'static) {
        let check = Box::new(move |session: &mut Session, _| {
            action(session);
            true
        });
        self.mailbox.send(TaskMessage::Wait(Instant::now(), check)).ok();
    }

    pub fn age(&self) -> Duration {
        self.started.elapsed()
    }

    /// When the oldest event happened that `wait any` has yet to report.
    pub fn pending_since(&self) -> Option<Instant> {
        *self.pending_since.lock()
    }

    /// A failure that comes of closing the session, such as its program's death, is reported as that.
    pub(super) fn unless_closed<T>(
        &self,
        result: Result<Result<T>, oneshot::error::RecvError>,
    ) -> Result<T> {
        match result {
            Ok(result) if result.is_ok() || !self.closed.load(Ordering::Relaxed) => result,
            _ => Err(self.gone()),
        }
    }

    fn gone(&self) -> Error {
        if self.closed.load(Ordering::Relaxed) {
            return Code::SessionClosed.error(format!("session '{}' was closed", self.key.name));
        }
        Code::SessionFailed
            .error(format!("session '{}' has failed", self.key.name))
            .with_hint("the daemon's log has the cause; `close` the session and open another")
    }

    /// Ends the session and everything that it started, even if the caller stops waiting.
    pub async fn close(self: Arc<Self>) -> Survivors {
        self.closed.store(true, Ordering::Relaxed);
        let closing = tokio::spawn(async move {
            let last_look = self.with(|session| {
                session.detect_jobs_secrets(true);
                Ok(())
            });
            tokio::time::timeout(LAST_LOOK_TIMEOUT, last_look).await.log_failure("look at a job");
            let (closer, closed) = oneshot::channel();
            let hang_up = async { drop(self.mailbox.send(TaskMessage::Close(closer))) };
            // The processes are listed first, while each still has its parent.
            let ending = async { Some(self.processes.as_ref()?.end().await) };
            let (survivors, ()) = tokio::join!(biased; ending, hang_up);
            tokio::time::timeout(CLOSE_TIMEOUT, closed).await.log_failure("see a session end");
            survivors.unwrap_or_default()
        });
        closing.await.unwrap_or_default()
    }
}
