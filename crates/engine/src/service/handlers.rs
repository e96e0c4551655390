//! Routes each request, and answers those about the daemon or its set of sessions.

use std::sync::Arc;

use shell_use_protocol::{
    AnyRequest, Caller, CloseAll, CloseSession, Closed, DaemonDescription, DaemonRequest,
    DaemonStatus, DescribeDaemon, Envelope, Error, GetStatus, Handle, ListSessions, ReplyLine,
    Result, SessionKey, SessionList, SessionName, SessionRequest, SessionSummary, StopDaemon,
    StopIfUnused, StopSession, VERSION, WithNote, shares_daemon,
};
use shell_use_support::secrets::Secrets;
use shell_use_sys as sys;

use super::Engine;
use super::registry::{self, stopping};
use crate::session::{SessionHandle, SessionHandler};

pub struct EngineHandler {
    pub(super) engine: Arc<Engine>,
    pub(super) caller: Caller,
}

impl Engine {
    pub async fn answer(self: &Arc<Self>, envelope: Envelope) -> ReplyLine {
        let handler = EngineHandler { engine: self.clone(), caller: envelope.caller };
        let is_cancellable = envelope.request.is_cancellable();
        // On a task of its own, a panic becomes a reply.
        let task = match envelope.request {
            AnyRequest::Session(request) => {
                return handler.pass_to_session(*request).await.unwrap_or_else(Into::into);
            }
            AnyRequest::Daemon(request) if is_cancellable => {
                return handler.answer_about_sessions(*request).await;
            }
            AnyRequest::Daemon(request) => {
                tokio::spawn(async move { handler.answer_about_sessions(*request).await })
            }
            AnyRequest::Stop => {
                tokio::spawn(async move { ReplyLine::new(handler.handle(StopDaemon).await) })
            }
        };
        task.await.unwrap_or_else(|error| Error::internal(error.to_string()).into())
    }
}

impl EngineHandler {
    /// What a name means to the caller.
    pub(super) fn resolve(&self, name: &SessionName) -> SessionKey {
        self.engine.registry.resolve(name, &self.caller.project, &self.engine.home)
    }

    pub(super) fn named(&self, name: &SessionName) -> Result<Arc<SessionHandle>> {
        let registry = &self.engine.registry;
        registry
            .get(&self.resolve(name))
            .ok_or_else(|| registry.missing(name, &self.caller.project))
    }

    pub(super) fn session(&self) -> Result<Arc<SessionHandle>> {
        self.named(&self.caller.session)
    }

    async fn pass_to_session(&self, request: SessionRequest) -> Result<ReplyLine> {
        let session = self.session()?;
        let _permit = match request.waits() {
            true => self.engine.registry.admit_wait(&session.key).transpose()?,
            false => None,
        };
        let (secrets, handler) = (session.secrets.clone(), self.enter(session).await?);
        let reply = request.dispatch(&handler).await;
        // The request may quote a secret, and the screen may have one from before it was named.
        Ok(secrets.mask_reply(reply))
    }

    /// For a reply that may quote any of the project's sessions.
    async fn answer_about_sessions(&self, request: DaemonRequest) -> ReplyLine {
        let quotes_sessions = matches!(
            request,
            DaemonRequest::WaitAny(_)
                | DaemonRequest::GetEvents(_)
                | DaemonRequest::ListSessions(_)
        );
        let reply = request.dispatch(self).await;
        if !quotes_sessions {
            return reply;
        }
        let callers = Secrets::new(&self.caller.secrets).unwrap_or_default();
        let sessions = self.engine.registry.all().into_iter().map(|it| it.secrets.clone());
        sessions.chain([callers]).fold(reply, |reply, secrets| secrets.mask_reply(reply))
    }

    /// Also gives the session the caller's secrets, and turns its log on if the caller is verbose.
    pub(super) async fn enter(&self, session: Arc<SessionHandle>) -> Result<SessionHandler> {
        let has_new_secrets = session.secrets.add_from(&self.caller)?;
        let handler = SessionHandler::new(session, self.caller.timeouts);
        if has_new_secrets {
            handler.scrub_files().await?;
        }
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

impl Handle<ListSessions> for EngineHandler {
    async fn handle(&self, ListSessions { all }: ListSessions) -> Result<SessionList> {
        let registry = &self.engine.registry;
        let sessions = if all { registry.all() } else { registry.visible(&self.caller.project) };
        Ok(SessionList { sessions: self.summaries(sessions).await })
    }
}

impl Handle<CloseSession> for EngineHandler {
    async fn handle(&self, _: CloseSession) -> Result<Closed> {
        Ok(registry::close(self.engine.registry.remove(&self.resolve(&self.caller.session))).await)
    }
}

impl Handle<CloseAll> for EngineHandler {
    async fn handle(&self, _: CloseAll) -> Result<Closed> {
        Ok(registry::close(self.engine.registry.remove_visible(&self.caller.project)).await)
    }
}

impl Handle<StopDaemon> for EngineHandler {
    async fn handle(&self, _: StopDaemon) -> Result<WithNote<Closed>> {
        let sessions = self.engine.registry.stop();
        // The client takes this back for the sessions of its own project.
        let noted = sessions.iter().try_for_each(|it| it.note_as_stopped(&self.engine.home));
        self.engine.stopping.cancel();
        let data = Closed { exiting: true, ..registry::close(sessions).await };
        let note = noted.err().map(|it| format!("other projects will not be told of this: {it}"));
        Ok(WithNote { data, note })
    }
}

impl Handle<StopSession> for EngineHandler {
    async fn handle(&self, _: StopSession) -> Result<Closed> {
        self.session()?;
        let closed = self.handle(CloseSession).await?;
        Ok(Closed { exiting: self.engine.stop_if_empty(), ..closed })
    }
}

impl Handle<GetStatus> for EngineHandler {
    async fn handle(&self, _: GetStatus) -> Result<DaemonStatus> {
        let Engine { registry, home, .. } = &*self.engine;
        if registry.is_stopping() {
            return Err(stopping());
        }
        let session = self.session().ok();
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
            shell_pid: session.map(|session| session.pid),
            log: log.map(|path| path.display().to_string()),
            daemon_log: home.daemon_log().display().to_string(),
        })
    }
}

impl Handle<DescribeDaemon> for EngineHandler {
    async fn handle(&self, _: DescribeDaemon) -> Result<DaemonDescription> {
        if self.engine.registry.is_stopping() {
            return Err(stopping());
        }
        Ok(DaemonDescription {
            version: env!("CARGO_PKG_VERSION").into(),
            is_shared: shares_daemon(),
            is_in_other_sandbox: self.caller.is_in_other_sandbox,
            privileges: sys::privileges(),
            settings: sys::process_settings(),
        })
    }
}

impl Handle<StopIfUnused> for EngineHandler {
    async fn handle(&self, _: StopIfUnused) -> Result<Closed> {
        let exiting = !self.engine.events.has_any_listener() && self.engine.stop_if_empty();
        Ok(Closed { exiting, ..Closed::default() })
    }
}
