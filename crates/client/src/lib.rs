//! A typed request in and its reply out: over a socket to the daemon, or to an engine in this
//! process. The requests and the replies are the same either way.

mod daemon;
mod fallback;
mod local;

use std::sync::Arc;

pub use shell_use_engine::LocalEngine;

pub use self::daemon::{Connection, Dial, Obstacle, connect};
use shell_use_protocol::{
    Caller, Code, Envelope, Error, OpenSession, Opened, Request, Result, WithNote,
};
use shell_use_support::paths::Home;
use shell_use_support::session_markers::LostSession;
use tokio_util::sync::CancellationToken;

use self::daemon::{DaemonLink, cancellable_link};
use self::fallback::EngineFallback;
use self::local::LocalLink;

/// Where an engine is.
#[derive(Clone)]
pub enum Endpoint {
    /// In the daemon of this home, which is started when a request needs it.
    Daemon(Home),
    Local(LocalEngine),
    /// In the daemon, unless a sandbox stands in the way. From then on it is in this process.
    DaemonOrLocal(Arc<EngineFallback>),
}

/// It sends one request at a time, and blocks until the reply.
pub struct Client {
    endpoint: Endpoint,
    link: EngineLink,
    cancel: CancellationToken,
}

enum EngineLink {
    Daemon(DaemonLink),
    Local(LocalLink),
}

impl Endpoint {
    /// For a front end that makes many requests. `announce` tells its user if there is no daemon.
    pub fn daemon_or_local(home: Home, announce: fn(&str)) -> Self {
        Self::DaemonOrLocal(Arc::new(EngineFallback::new(home, announce)))
    }

    fn local_engine(&self) -> Option<&LocalEngine> {
        match self {
            Self::Daemon(_) => None,
            Self::Local(engine) => Some(engine),
            Self::DaemonOrLocal(fallback) => fallback.engine(),
        }
    }

    pub fn home(&self) -> &Home {
        match self {
            Self::Daemon(home) => home,
            Self::Local(engine) => engine.home(),
            Self::DaemonOrLocal(it) => it.engine().map_or(&it.daemon_home, LocalEngine::home),
        }
    }

    pub fn client(&self) -> Client {
        self.linked_by(DaemonLink::new, CancellationToken::new())
    }

    /// For a front end that must be able to break off a request.
    pub fn cancellable_client(&self, cancel: CancellationToken) -> Client {
        self.linked_by(|home| cancellable_link(home, cancel.clone()), cancel.clone())
    }

    fn linked_by(
        &self,
        link: impl FnOnce(Home) -> DaemonLink,
        cancel: CancellationToken,
    ) -> Client {
        let link = match self.local_engine() {
            Some(engine) => EngineLink::Local(LocalLink::new(engine.clone(), &cancel)),
            None => {
                let mut link = link(self.home().clone());
                link.has_fallback = matches!(self, Self::DaemonOrLocal(_));
                EngineLink::Daemon(link)
            }
        };
        Client { endpoint: self.clone(), link, cancel }
    }

    /// For a process that is about to exit: ends the engine that has stood in for the daemon, if any.
    pub fn end_fallback(&self) {
        if let Self::DaemonOrLocal(fallback) = self {
            fallback.end();
        }
    }
}

impl Client {
    /// For a caller who makes the connections to the daemon itself.
    pub fn dialing(home: Home, dial: Box<Dial>) -> Self {
        let link = |home| DaemonLink::dialing(home, dial);
        Endpoint::Daemon(home).linked_by(link, CancellationToken::new())
    }

    /// Sends a request by the link that the endpoint calls for, which the daemon's refusal may change.
    fn route<T>(
        &mut self,
        envelope: Envelope,
        to_daemon: impl FnOnce(&mut DaemonLink, &Envelope) -> Result<T>,
        to_local: impl FnOnce(&LocalLink, Envelope) -> Result<T>,
    ) -> Result<T> {
        if let EngineLink::Daemon(link) = &mut self.link {
            if self.endpoint.local_engine().is_none() {
                match (to_daemon(link, &envelope), &self.endpoint) {
                    (Err(error), Endpoint::DaemonOrLocal(it)) if it.take_over(&error)? => {}
                    (reply, _) => return reply,
                }
            }
            *self = self.endpoint.cancellable_client(self.cancel.clone());
        }
        let EngineLink::Local(link) = &self.link else { unreachable!("the engine is local") };
        to_local(link, envelope)
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub fn home(&self) -> &Home {
        self.endpoint.home()
    }

    /// Where no engine is running, no session is.
    pub fn send<R: Request>(&mut self, caller: &Caller, request: R) -> Result<R::Reply> {
        let reply = self.send_if_running(caller, request).transpose();
        let reply = reply.unwrap_or_else(|| Err(Error::missing_session(&caller.session)));
        reply.map_err(|error| self.with_loss(error, caller))
    }

    /// Adds what is known of a session that is missing because it was lost.
    fn with_loss(&self, error: Error, caller: &Caller) -> Error {
        if !matches!(error.code, Code::SessionNotFound | Code::SessionLost) {
            return error;
        }
        match LostSession::find(self.home(), caller) {
            Some((_, lost)) if error.code == Code::SessionLost => error.with_report(lost),
            Some((session, lost)) => error.with_hint(lost.describe(&session.name)),
            None => error,
        }
    }

    /// `None` if no engine is running.
    pub fn send_if_running<R: Request>(
        &mut self,
        caller: &Caller,
        request: R,
    ) -> Result<Option<R::Reply>> {
        let envelope = Envelope::new(caller.clone(), request.into());
        self.route(envelope, DaemonLink::send_if_running, LocalLink::send_if_running)
    }

    /// Starts the engine first, if none is running.
    pub fn send_starting<R: Request>(&mut self, caller: &Caller, request: R) -> Result<R::Reply> {
        let envelope = Envelope::new(caller.clone(), request.into());
        self.route(envelope, DaemonLink::send_starting, LocalLink::send_starting)
    }

    /// Opens a session that has the caller's limits and privileges, or says why not.
    pub fn open(&mut self, caller: &Caller, request: OpenSession) -> Result<WithNote<Opened>> {
        let envelope = Envelope::new(caller.clone(), request.clone().into());
        let opened =
            self.route(envelope, |link, _| link.open(caller, &request), LocalLink::send_starting);
        opened.map_err(|error| self.with_loss(error, caller))
    }

    /// For a request that has no reply, and holds until this client is dropped.
    pub fn hold<R: Request>(&mut self, caller: &Caller, request: R) -> Result<()> {
        self.route(Envelope::new(caller.clone(), request.into()), DaemonLink::hold, LocalLink::hold)
    }

    /// After a reply which says that the engine is stopping.
    pub fn wait_for_exit(&mut self) {
        if let EngineLink::Daemon(link) = &mut self.link {
            link.wait_for_exit();
        }
    }
}
