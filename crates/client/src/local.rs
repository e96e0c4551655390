//! Requests to an engine in this process.

use shell_use_engine::LocalEngine;
use shell_use_protocol::{Caller, Code, Envelope, Error, ReplyLine, Request, Result};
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

    pub fn send_if_running<R: Request>(
        &self,
        caller: &Caller,
        request: R,
    ) -> Result<Option<R::Reply>> {
        let envelope = Envelope::new(caller.clone(), request.into());
        let Some(reply) = self.engine.send(envelope, self.cancel.clone())? else { return Ok(None) };
        let ReplyLine(line) =
            reply.recv().map_err(|_| Error::internal("the engine has panicked"))?;
        let unreadable =
            |error| Error::internal(format!("cannot read the engine's reply: {error}"));
        serde_json::from_slice::<Result<_>>(&line).map_err(unreadable)?.map(Some)
    }

    pub fn send_starting<R: Request>(&self, caller: &Caller, request: R) -> Result<R::Reply> {
        self.engine.start()?;
        let reply = self.send_if_running(caller, request)?;
        reply.ok_or_else(|| Code::DaemonStopping.error("the engine is stopping"))
    }

    pub fn hold<R: Request>(&self, caller: &Caller, request: R) -> Result<()> {
        let envelope = Envelope::new(caller.clone(), request.into());
        let reply = self.engine.send(envelope, self.cancel.clone())?;
        reply.map(drop).ok_or_else(|| Error::missing_session(&caller.session))
    }
}
