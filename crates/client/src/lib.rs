//! A typed request in and its reply out: over a socket to the daemon, or to an engine in this
//! process. The requests and the replies are the same either way.

mod daemon;
mod local;

pub use shell_use_engine::LocalEngine;

pub use self::daemon::{Connection, Dial, connect};
use shell_use_protocol::{Caller, Code, Error, OpenSession, Opened, Request, Result, WithNote};
use shell_use_support::paths::Home;
use shell_use_support::session_markers::LostSession;
use tokio_util::sync::CancellationToken;

use self::daemon::{DaemonLink, cancellable_link};
use self::local::LocalLink;

/// Where an engine is.
#[derive(Clone)]
pub enum Endpoint {
    /// In the daemon of this home, which is started when a request needs it.
    Daemon(Home),
    Local(LocalEngine),
}

/// It sends one request at a time, and blocks until the reply.
pub struct Client {
    endpoint: Endpoint,
    link: EngineLink,
}

enum EngineLink {
    Daemon(DaemonLink),
    Local(LocalLink),
}

impl Endpoint {
    pub fn home(&self) -> &Home {
        match self {
            Self::Daemon(home) => home,
            Self::Local(engine) => engine.home(),
        }
    }

    pub fn client(&self) -> Client {
        match self {
            Self::Daemon(home) => self.linked_by(EngineLink::Daemon(DaemonLink::new(home.clone()))),
            Self::Local(_) => self.cancellable_client(CancellationToken::new()),
        }
    }

    /// For a front end that must be able to break off a request.
    pub fn cancellable_client(&self, cancel: CancellationToken) -> Client {
        self.linked_by(match self {
            Self::Daemon(home) => EngineLink::Daemon(cancellable_link(home.clone(), cancel)),
            Self::Local(engine) => EngineLink::Local(LocalLink::new(engine.clone(), &cancel)),
        })
    }

    fn linked_by(&self, link: EngineLink) -> Client {
        Client { endpoint: self.clone(), link }
    }
}

impl Client {
    /// For a caller who makes the connections to the daemon itself.
    pub fn dialing(home: Home, dial: Box<Dial>) -> Self {
        Endpoint::Daemon(home.clone())
            .linked_by(EngineLink::Daemon(DaemonLink::dialing(home, dial)))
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
        match &mut self.link {
            EngineLink::Daemon(link) => link.send_if_running(caller, request),
            EngineLink::Local(link) => link.send_if_running(caller, request),
        }
    }

    /// Starts the engine first, if none is running.
    pub fn send_starting<R: Request>(&mut self, caller: &Caller, request: R) -> Result<R::Reply> {
        match &mut self.link {
            EngineLink::Daemon(link) => link.send_starting(caller, request),
            EngineLink::Local(link) => link.send_starting(caller, request),
        }
    }

    /// Opens a session that has the caller's limits and privileges, or says why not.
    pub fn open(&mut self, caller: &Caller, request: OpenSession) -> Result<WithNote<Opened>> {
        let opened = match &mut self.link {
            EngineLink::Daemon(link) => link.open(caller, request),
            EngineLink::Local(link) => link.send_starting(caller, request),
        };
        opened.map_err(|error| self.with_loss(error, caller))
    }

    /// For a request that has no reply, and holds until this client is dropped.
    pub fn hold<R: Request>(&mut self, caller: &Caller, request: R) -> Result<()> {
        match &mut self.link {
            EngineLink::Daemon(link) => link.hold(caller, request),
            EngineLink::Local(link) => link.hold(caller, request),
        }
    }

    /// After a reply which says that the engine is stopping.
    pub fn wait_for_exit(&mut self) {
        if let EngineLink::Daemon(link) = &mut self.link {
            link.wait_for_exit();
        }
    }
}
