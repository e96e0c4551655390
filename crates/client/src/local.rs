//! Requests to an engine in this process.

use serde::de::DeserializeOwned;
use shell_use_engine::LocalEngine;
use shell_use_protocol::{Code, Envelope, Error, ReplyLine, Result};
use tokio_util::sync::{CancellationToken, DropGuard};

pub struct LocalLink {
    engine: LocalEngine,
    cancel: CancellationToken,
    /// Ends the requests that are held, as closing a connection does.
    _ends_requests: DropGuard,
}

impl LocalLink {
    pub fn new(engine: LocalEngine, cancel: &CancellationToken) -> Self {
        let cancel = cancel.child_token();
        Self { engine, _ends_requests: cancel.clone().drop_guard(), cancel }
    }

    pub fn send_if_running<T: DeserializeOwned>(&self, envelope: Envelope) -> Result<Option<T>> {
        let Some(reply) = self.engine.send(envelope, self.cancel.clone())? else { return Ok(None) };
        let ReplyLine(line) =
            reply.recv().map_err(|_| Error::internal("the engine has panicked"))?;
        let unreadable =
            |error| Error::internal(format!("cannot read the engine's reply: {error}"));
        serde_json::from_slice::<Result<_>>(&line).map_err(unreadable)?.map(Some)
    }

    pub fn send_starting<T: DeserializeOwned>(&self, envelope: Envelope) -> Result<T> {
        self.engine.start()?;
        let reply = self.send_if_running(envelope)?;
        reply.ok_or_else(|| Code::DaemonStopping.error("the engine is stopping"))
    }

    pub fn hold(&self, envelope: Envelope) -> Result<()> {
        let missing = Error::missing_session(&envelope.caller.session);
        self.engine.send(envelope, self.cancel.clone())?.map(drop).ok_or(missing)
    }
}
