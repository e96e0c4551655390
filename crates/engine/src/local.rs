//! An engine in the caller's own process.
//!
//! It is a guest there: it installs no signal handler, waits for no child that it has not started,
//! and listens on no socket. It runs on threads of its own, so its caller may block, even in a task.

use std::io;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use shell_use_protocol::{AnyRequest, Code, Envelope, Error, ReplyLine, Result, Survivors};
use shell_use_support::logging::LogFailure;
use shell_use_support::paths::Home;
use shell_use_support::secrets::Secrets;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::service::{self, Engine};

/// An engine that takes longer to close its sessions is stuck, and must not hold up its process.
const END_TIMEOUT: Duration = Duration::from_secs(10);

/// All engines of a process share it.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(service::runtime);

/// As the daemon does, it starts when a request needs it, and `daemon stop` stops it until the next.
/// Its clones are the same engine, whose sessions are closed when the last one is dropped.
#[derive(Clone)]
pub struct LocalEngine(Arc<EngineSlot>);

struct EngineSlot {
    home: Home,
    state: Mutex<SlotState>,
    /// Those of every session that it has had.
    secrets: Secrets,
}

#[derive(Default)]
struct SlotState {
    engine: Option<Arc<Engine>>,
    has_ended: bool,
}

fn runtime() -> Result<&'static Runtime> {
    RUNTIME.as_ref().map_err(|error| Error::internal(format!("cannot start the engine: {error}")))
}

impl LocalEngine {
    /// No daemon may use this home. Nothing is written there until a session opens.
    pub fn new(home: Home) -> Self {
        Self(Arc::new(EngineSlot { home, state: Mutex::default(), secrets: Secrets::default() }))
    }

    pub fn home(&self) -> &Home {
        &self.0.home
    }

    /// Those of all its sessions as of when they were last listed or closed.
    pub fn secrets(&self) -> &Secrets {
        &self.0.secrets
    }

    fn collect_secrets(&self, engine: &Engine) {
        for session in engine.registry.all() {
            let values = session.secrets.for_files().values();
            self.0.secrets.add_detected(&values).log_failure("note a session's secrets");
        }
    }

    /// Does nothing if it is running.
    pub fn start(&self) -> Result<()> {
        let mut state = self.0.state.lock();
        if state.has_ended {
            return Err(Code::DaemonStopping.error("the engine has ended"));
        }
        if state.engine.as_ref().is_none_or(|engine| engine.stopping.is_cancelled()) {
            let engine = Engine::new(self.0.home.clone())?;
            state.engine = Some(engine.clone());
            runtime()?.spawn(async move {
                engine.stopping.cancelled().await;
                engine.shut_down().await
            });
        }
        Ok(())
    }

    /// Gives the reply to come, or `None` if the engine is not running. `cancel` ends the wait for
    /// it, as a client does that hangs up.
    pub fn send(
        &self,
        envelope: Envelope,
        cancel: CancellationToken,
    ) -> Result<Option<Receiver<ReplyLine>>> {
        envelope.request.check()?;
        let engine = self.0.state.lock().engine.clone();
        let Some(engine) = engine.filter(|it| !it.stopping.is_cancelled()) else { return Ok(None) };
        // Only such a request can close a session, and a report begins with one.
        if !matches!(envelope.request, AnyRequest::Session(_)) {
            self.collect_secrets(&engine);
        }
        let (sender, reply) = mpsc::sync_channel(1);
        runtime()?.spawn(async move {
            let answer = cancel.run_until_cancelled(engine.answer(envelope)).await;
            let cancelled = || Code::Cancelled.error("the call was cancelled").into();
            // The caller need not wait for it.
            sender.send(answer.unwrap_or_else(cancelled)).ok();
        });
        Ok(Some(reply))
    }

    /// Closes its sessions, and keeps it from starting again.
    pub fn end(&self) -> Survivors {
        self.0.end()
    }
}

impl EngineSlot {
    fn end(&self) -> Survivors {
        let ended = SlotState { engine: None, has_ended: true };
        let engine = std::mem::replace(&mut *self.state.lock(), ended).engine;
        let Some(engine) = engine else { return Survivors::default() };
        let (sender, closed) = mpsc::sync_channel(1);
        let closing = async move { sender.send(engine.shut_down().await.survivors) };
        runtime().map(|runtime| runtime.spawn(closing)).log_failure("end the engine");
        closed.recv_timeout(END_TIMEOUT).log_failure("close the sessions").unwrap_or_default()
    }
}

impl Drop for EngineSlot {
    fn drop(&mut self) {
        self.end();
    }
}
