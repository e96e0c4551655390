//! Lines to and from one client, bounded in size and in time.

use std::time::Duration;

use interprocess::local_socket::tokio::Stream;
use shell_use_protocol::{Code, Error, MAX_REQUEST_BYTES, ReplyLine, Result, request_too_long};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::service::capacity::{Capacity, Permit};

/// A line up to this size needs no part of the capacity, so large ones cannot crowd it out.
const SMALL_LINE_BYTES: usize = 256 << 10;
const FIRST_READ_BYTES: usize = 4096;
const GROWTH_BYTES: usize = 1 << 20;
/// How long a client may pause in the middle of a line, sending or reading.
const STALL_TIMEOUT: Duration = Duration::from_secs(10);

pub struct LineStream<'a> {
    stream: &'a Stream,
    capacity: &'a Capacity,
    /// What has arrived of the next line.
    received: Vec<u8>,
}

impl<'a> LineStream<'a> {
    pub fn new(stream: &'a Stream, capacity: &'a Capacity) -> Self {
        Self { stream, capacity, received: Vec::new() }
    }

    /// `None` if the client has left between requests. Nothing can be read after an error.
    pub async fn receive(&mut self) -> Result<Option<(Vec<u8>, Permit)>> {
        let (mut permit, mut searched) = (Permit::default(), 0);
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.received[searched..]) {
                let rest = self.received.split_off(searched + end + 1);
                return Ok(Some((std::mem::replace(&mut self.received, rest), permit)));
            }
            searched = self.received.len();
            if let Err(error) = self.read_more(&mut permit).await {
                self.received = Vec::new();
                return if searched == 0 { Ok(None) } else { Err(error) };
            }
        }
    }

    async fn read_more(&mut self, permit: &mut Permit) -> Result<()> {
        let length = self.received.len();
        if length >= MAX_REQUEST_BYTES {
            return Err(request_too_long());
        }
        if length >= SMALL_LINE_BYTES && length == self.received.capacity() {
            let growth = GROWTH_BYTES.min(MAX_REQUEST_BYTES - length);
            self.capacity.reserve_bytes(permit, growth)?;
            self.received.reserve_exact(growth);
        }
        // A client may stay connected, and silent, between requests.
        let arrived = if length == 0 {
            Ok(self.read().await)
        } else {
            timeout(STALL_TIMEOUT, self.read()).await
        };
        match arrived {
            Ok(true) => Ok(()),
            Ok(false) => Err(Error::usage("the request ended before its newline")),
            Err(_) => Err(Error::usage(format!(
                "the rest of the request did not come within {} s",
                STALL_TIMEOUT.as_secs()
            ))),
        }
    }

    /// False at the end of the stream.
    async fn read(&mut self) -> bool {
        if self.received.len() == self.received.capacity() {
            self.received.reserve(FIRST_READ_BYTES);
        }
        matches!(self.stream.read_buf(&mut self.received).await, Ok(1..))
    }

    /// Ends when the client has gone, or has sent too much ahead for its going to be seen.
    pub async fn client_gone(&mut self) {
        while self.received.len() < SMALL_LINE_BYTES && self.read().await {}
    }

    /// Returns whether the client took all of it.
    pub async fn send(&mut self, reply: impl Into<ReplyLine>) -> bool {
        let (mut line, mut permit) = (reply.into().0, Permit::default());
        if line.len() > SMALL_LINE_BYTES
            && let Err(error) = self.capacity.reserve_bytes(&mut permit, line.len())
        {
            let message = format!("the request was carried out, but its reply is lost: {error}");
            line = ReplyLine::from(Code::DaemonFull.error(message)).0;
        }
        let mut rest = &line[..];
        while !rest.is_empty() {
            let Ok(Ok(count @ 1..)) = timeout(STALL_TIMEOUT, self.stream.write(rest)).await else {
                return false;
            };
            rest = &rest[count..];
        }
        true
    }
}
