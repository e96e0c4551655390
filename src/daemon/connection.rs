//! One client: a line in, a line out, until it goes away.

use std::sync::Arc;

use interprocess::local_socket::tokio::Stream;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::Daemon;
use crate::error::{Error, Result};
use crate::protocol::{Envelope, MAX_REQUEST_BYTES, Reply, Request, VERSION};
use crate::sys;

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

pub async fn serve(daemon: Arc<Daemon>, stream: Stream) {
    if !sys::is_owner(&stream) {
        return;
    }
    let mut reader = BufReader::new(&stream);
    loop {
        let mut line = Vec::new();
        let Ok(1..) =
            (&mut reader).take(MAX_REQUEST_BYTES as u64).read_until(b'\n', &mut line).await
        else {
            return;
        };
        let _busy = Busy::new(&daemon);
        let whole = line.ends_with(b"\n");
        let client_gone = async {
            // A next request that is already there waits its turn.
            if reader.fill_buf().await.is_ok_and(|next| !next.is_empty()) {
                std::future::pending().await
            }
        };
        let reply: Reply = match parse(line) {
            Ok(envelope) => tokio::select! {
                biased;
                reply = daemon.answer(envelope) => reply,
                () = client_gone => return,
            },
            Err(error) => Err(error),
        };
        let mut bytes = serde_json::to_vec(&reply).expect("a reply is plain data");
        bytes.push(b'\n');
        if (&stream).write_all(&bytes).await.is_err() || !whole {
            return;
        }
    }
}

fn parse(line: Vec<u8>) -> Result<Envelope> {
    /// What every version sends.
    #[derive(Deserialize)]
    struct AnyVersion {
        protocol: u32,
        #[serde(default)]
        request: Value,
    }

    if !line.ends_with(b"\n") {
        return Err(Error::usage(format!(
            "a request is one line of at most {MAX_REQUEST_BYTES} bytes"
        )));
    }
    let problem = match serde_json::from_slice::<Envelope>(&line) {
        Ok(envelope) if envelope.protocol == VERSION => return Ok(envelope),
        Ok(_) => String::new(),
        Err(error) => error.to_string(),
    };
    match serde_json::from_slice::<AnyVersion>(&line) {
        Ok(other) if other.request == "stop" => Ok(Envelope::new(Request::Stop)),
        Ok(other) if other.protocol != VERSION => Err(Error::daemon(format!(
            "the running daemon (shell-use {}) speaks protocol {VERSION}, and this client speaks protocol {}",
            env!("CARGO_PKG_VERSION"),
            other.protocol
        ))
        .with_hint("its sessions are untouched; `shell-use daemon stop --all` ends them and the daemon")),
        _ => Err(Error::daemon(format!("the daemon cannot read the request: {problem}"))),
    }
}
