//! One client: a line in, a line out, until it goes away.

use std::sync::Arc;
use std::time::Duration;

use interprocess::local_socket::tokio::Stream;
use shell_use_protocol::{Code, Envelope, Error, Result};
use shell_use_sys as sys;
use tokio::time::timeout;

use super::line_stream::LineStream;
use super::{Daemon, admission};

/// How long a client that is beyond the limit has to say what it wants.
const SPARE_TIMEOUT: Duration = Duration::from_secs(1);

/// Keeps the daemon from going idle, or exiting, while a request is under way.
struct BusyGuard<'a>(&'a Daemon);

impl<'a> BusyGuard<'a> {
    fn new(daemon: &'a Daemon) -> Self {
        daemon.requests.send_modify(|count| *count += 1);
        Self(daemon)
    }
}

impl Drop for BusyGuard<'_> {
    fn drop(&mut self) {
        self.0.requests.send_modify(|count| *count -= 1);
    }
}

/// Gives a new client a task of its own, or tells it why not.
pub async fn admit(daemon: &Arc<Daemon>, stream: Stream) {
    if !sys::is_owner(&stream) {
        return refuse(daemon, stream, Code::OtherUser.error("the daemon belongs to another user"))
            .await;
    }
    let (permit, refusal) = match daemon.engine.capacity.connection() {
        Ok(permit) => (permit, None),
        Err(refusal) => match daemon.engine.capacity.spare_connection() {
            Some(permit) => (permit, Some(refusal)),
            None => return refuse(daemon, stream, refusal).await,
        },
    };
    let daemon = daemon.clone();
    tokio::spawn(async move {
        match refusal {
            None => serve(&daemon, stream).await,
            Some(refusal) => serve_when_full(&daemon, stream, refusal).await,
        }
        drop(permit);
    });
}

async fn refuse(daemon: &Daemon, stream: Stream, refusal: Error) {
    LineStream::new(&stream, &daemon.engine.capacity).send(refusal).await;
}

/// `difference` is that between the client's sandbox and ours.
fn admitted(line: &[u8], difference: Option<&sys::SandboxDifference>) -> Result<Envelope> {
    let mut envelope = Envelope::parse(line)?;
    if let Some(difference) = difference {
        admission::check(&envelope, difference)?;
        envelope.caller.is_in_other_sandbox = true;
    }
    Ok(envelope)
}

async fn serve(daemon: &Arc<Daemon>, stream: Stream) {
    let mut lines = LineStream::new(&stream, &daemon.engine.capacity);
    let difference = sys::peer_sandbox(&stream);
    loop {
        let (line, permit) = match lines.receive().await {
            Ok(Some(received)) => received,
            Ok(None) => return,
            Err(error) => {
                lines.send(error).await;
                return;
            }
        };
        let _busy = BusyGuard::new(daemon);
        let envelope = admitted(&line, difference.as_ref());
        drop(line);
        let reply = match envelope {
            // Its client has given up, as on a daemon that was stopped, and has told its caller so.
            Ok(Envelope { request, .. }) if !request.makes_room() && sys::has_hung_up(&stream) => {
                return;
            }
            Ok(envelope) if envelope.request.is_cancellable() => tokio::select! {
                biased;
                reply = daemon.engine.answer(envelope) => reply,
                () = lines.client_gone() => return,
            },
            Ok(envelope) => daemon.engine.answer(envelope).await,
            Err(error) => error.into(),
        };
        drop(permit);
        if !lines.send(reply).await {
            return;
        }
    }
}

/// A daemon that is full must still take the requests that make room.
async fn serve_when_full(daemon: &Arc<Daemon>, stream: Stream, refusal: Error) {
    let mut lines = LineStream::new(&stream, &daemon.engine.capacity);
    let envelope = match timeout(SPARE_TIMEOUT, lines.receive()).await {
        Ok(Ok(Some((line, _)))) => admitted(&line, sys::peer_sandbox(&stream).as_ref()).ok(),
        _ => None,
    };
    let busy = BusyGuard::new(daemon);
    let reply = match envelope.filter(|envelope| envelope.request.makes_room()) {
        Some(envelope) => daemon.engine.answer(envelope).await,
        None => refusal.into(),
    };
    lines.send(reply).await;
    drop(busy);
    if daemon.engine.stopping.is_cancelled() {
        // `daemon stop` takes the end of its connection for the daemon's.
        lines.client_gone().await;
    }
}
