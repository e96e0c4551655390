//! One client: a line in, a line out, until it goes away.

use std::sync::Arc;
use std::time::Duration;

use interprocess::local_socket::tokio::Stream;
use tokio::time::timeout;

use super::Daemon;
use super::wire::Wire;
use crate::protocol::{Envelope, Error, Request};
use crate::sys;

/// How long a client that is beyond the limit has to say what it wants.
const SPARE_PATIENCE: Duration = Duration::from_secs(1);

/// Keeps the daemon from going idle, or exiting, while a request is under way.
struct Busy<'a>(&'a Daemon);

impl<'a> Busy<'a> {
    fn new(daemon: &'a Daemon) -> Self {
        daemon.requests.send_modify(|count| *count += 1);
        Self(daemon)
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.requests.send_modify(|count| *count -= 1);
    }
}

/// Gives a new client a task of its own, or tells it why not.
pub async fn admit(daemon: &Arc<Daemon>, stream: Stream) {
    if !sys::is_owner(&stream) {
        return refuse(daemon, stream, Error::daemon("the daemon belongs to another user")).await;
    }
    let (share, refusal) = match daemon.capacity.connection() {
        Ok(share) => (share, None),
        Err(refusal) => match daemon.capacity.spare_connection() {
            Some(share) => (share, Some(refusal)),
            None => return refuse(daemon, stream, refusal).await,
        },
    };
    let daemon = daemon.clone();
    tokio::spawn(async move {
        match refusal {
            None => serve(&daemon, stream).await,
            Some(refusal) => serve_only_endings(&daemon, stream, refusal).await,
        }
        drop(share);
    });
}

async fn refuse(daemon: &Daemon, stream: Stream, refusal: Error) {
    Wire::new(&stream, &daemon.capacity).send(Err(refusal)).await;
}

async fn serve(daemon: &Arc<Daemon>, stream: Stream) {
    let mut wire = Wire::new(&stream, &daemon.capacity);
    loop {
        let (line, share) = match wire.receive().await {
            Ok(Some(received)) => received,
            Ok(None) => return,
            Err(error) => {
                wire.send(Err(error)).await;
                return;
            }
        };
        let _busy = Busy::new(daemon);
        let envelope = Envelope::parse(&line);
        drop(line);
        let reply = match envelope {
            Ok(envelope) if matches!(envelope.request, Request::Session(_)) => tokio::select! {
                biased;
                reply = daemon.answer(envelope) => reply,
                () = wire.client_gone() => return,
            },
            // These run to their end even if the client goes away, so nothing is left half open.
            Ok(envelope) => daemon.answer(envelope).await,
            Err(error) => Err(error),
        };
        drop(share);
        if !wire.send(reply).await {
            return;
        }
    }
}

/// A daemon that is full must still take the requests that make room.
async fn serve_only_endings(daemon: &Arc<Daemon>, stream: Stream, refusal: Error) {
    use Request::{Close, CloseAll, Stop, StopSession};
    let mut wire = Wire::new(&stream, &daemon.capacity);
    let envelope = match timeout(SPARE_PATIENCE, wire.receive()).await {
        Ok(Ok(Some((line, _)))) => Envelope::parse(&line).ok(),
        _ => None,
    };
    let busy = Busy::new(daemon);
    let ending = envelope.filter(|e| matches!(e.request, Close | CloseAll | Stop | StopSession));
    let reply = match ending {
        Some(envelope) => daemon.answer(envelope).await,
        None => Err(refusal),
    };
    wire.send(reply).await;
    drop(busy);
    if daemon.registry.is_shut() {
        // `daemon stop` takes the end of its connection for the daemon's.
        wire.client_gone().await;
    }
}
