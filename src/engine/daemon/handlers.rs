//! Routes each request, and answers those about the daemon or its set of sessions.

use super::Daemon;
use super::registry::{self, stopping};
use crate::engine::session::{SessionHandle, SessionHandler};
use crate::prelude::*;
use crate::sys;

pub struct DaemonHandler {
    pub(super) daemon: Arc<Daemon>,
    pub(super) caller: Caller,
}

impl Daemon {
    fn stop_if_empty(&self) -> bool {
        let is_stopping = self.registry.stop_if_empty();
        if is_stopping {
            self.stop.notify_one();
        }
        is_stopping
    }

    pub(super) async fn answer(self: &Arc<Self>, envelope: Envelope) -> ReplyLine {
        let handler = DaemonHandler { daemon: self.clone(), caller: envelope.caller };
        let is_foreign = envelope.sandbox_id.is_some_and(|id| id != self.sandbox_id);
        if is_foreign && self.registry.get(&handler.caller.session).is_ok() {
            return Code::OtherSandbox.error("the daemon is in another sandbox").into();
        }
        let is_cancellable = envelope.request.is_cancellable();
        // On a task of its own, a panic becomes a reply.
        let task = match envelope.request {
            AnyRequest::Session(request) => {
                return handler.pass_to_session(*request).await.unwrap_or_else(Into::into);
            }
            AnyRequest::Daemon(request) if is_cancellable => {
                return request.dispatch(&handler).await;
            }
            AnyRequest::Daemon(request) => {
                tokio::spawn(async move { request.dispatch(&handler).await })
            }
            AnyRequest::Stop => {
                tokio::spawn(async move { ReplyLine::new(handler.handle(StopDaemon).await) })
            }
        };
        task.await.unwrap_or_else(|error| Error::internal(error.to_string()).into())
    }
}

impl DaemonHandler {
    async fn pass_to_session(&self, request: SessionRequest) -> Result<ReplyLine> {
        let (registry, name) = (&self.daemon.registry, &self.caller.session);
        let _permit = request.waits().then(|| registry.admit_wait(name)).transpose()?;
        let session = registry.get(name)?;
        let (secrets, handler) = (session.secrets.clone(), self.enter(session).await?);
        let reply = request.dispatch(&handler).await;
        // The request may quote a secret, and the screen may have one from before it was named.
        Ok(match secrets.is_empty() {
            true => reply,
            false => {
                ReplyLine(secrets.mask_json(&String::from_utf8_lossy(&reply.0)).as_bytes().into())
            }
        })
    }

    /// Also gives the session the caller's secrets, and turns its log on if the caller is verbose.
    pub(super) async fn enter(&self, session: Arc<SessionHandle>) -> Result<SessionHandler> {
        session.secrets.add(&self.caller.secrets)?;
        let handler = SessionHandler::new(session, self.caller.timeouts);
        if self.caller.verbose {
            handler.turn_log_on().await?;
        }
        Ok(handler)
    }

    pub(super) async fn summaries(&self, sessions: Vec<Arc<SessionHandle>>) -> Vec<SessionSummary> {
        let ask = |session| {
            let handler = SessionHandler::new(session, self.caller.timeouts);
            tokio::spawn(async move { handler.summary().await })
        };
        let mut summaries = Vec::new();
        for summary in sessions.into_iter().map(ask).collect::<Vec<_>>() {
            summaries.extend(summary.await);
        }
        summaries
    }
}

impl Handle<ListSessions> for DaemonHandler {
    async fn handle(&self, _: ListSessions) -> Result<SessionList> {
        Ok(SessionList { sessions: self.summaries(self.daemon.registry.all()).await })
    }
}

impl Handle<CloseSession> for DaemonHandler {
    async fn handle(&self, _: CloseSession) -> Result<Closed> {
        let closed = registry::close(self.daemon.registry.remove(&self.caller.session)).await;
        Ok(Closed { closed, exiting: false })
    }
}

impl Handle<CloseAll> for DaemonHandler {
    async fn handle(&self, _: CloseAll) -> Result<Closed> {
        Ok(Closed {
            closed: registry::close(self.daemon.registry.remove_all()).await,
            exiting: false,
        })
    }
}

impl Handle<StopDaemon> for DaemonHandler {
    async fn handle(&self, _: StopDaemon) -> Result<WithNote<Closed>> {
        let sessions = self.daemon.registry.stop();
        self.daemon.stop.notify_one();
        let closed = registry::close(sessions).await;
        Ok(WithNote { data: Closed { closed, exiting: true }, note: None })
    }
}

impl Handle<StopSession> for DaemonHandler {
    async fn handle(&self, _: StopSession) -> Result<Closed> {
        self.daemon.registry.get(&self.caller.session)?;
        let closed = self.handle(CloseSession).await?;
        Ok(Closed { exiting: self.daemon.stop_if_empty(), ..closed })
    }
}

impl Handle<GetStatus> for DaemonHandler {
    async fn handle(&self, _: GetStatus) -> Result<DaemonStatus> {
        let Daemon { registry, home, .. } = &*self.daemon;
        if registry.is_stopping() {
            return Err(stopping());
        }
        let session = registry.get(&self.caller.session).ok();
        let log = match session.clone() {
            Some(session) => self.enter(session).await?.log_path().await.ok().flatten(),
            None => None,
        };
        Ok(DaemonStatus {
            running: true,
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").into(),
            protocol: VERSION,
            session: self.caller.session.clone(),
            shell_pid: session.map(|session| session.processes.pid()),
            log: log.map(|path| path.display().to_string()),
            daemon_log: home.daemon_log().display().to_string(),
        })
    }
}

impl Handle<DescribeDaemon> for DaemonHandler {
    async fn handle(&self, request: DescribeDaemon) -> Result<DaemonDescription> {
        if self.daemon.registry.is_stopping() {
            return Err(stopping());
        }
        let sandbox_id = self.daemon.sandbox_id.clone();
        Ok(DaemonDescription {
            version: env!("CARGO_PKG_VERSION").into(),
            confinement: sys::confinement(sandbox_id != request.sandbox_id),
            settings: sys::process_settings(),
            sandbox_id,
        })
    }
}

impl Handle<StopIfUnused> for DaemonHandler {
    async fn handle(&self, _: StopIfUnused) -> Result<Closed> {
        let exiting = !self.daemon.events.has_any_listener() && self.daemon.stop_if_empty();
        Ok(Closed { closed: Vec::new(), exiting })
    }
}
