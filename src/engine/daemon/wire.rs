//! Lines to and from one client, bounded in size and in time.

use std::time::Duration;

use interprocess::local_socket::tokio::Stream;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use super::capacity::{Capacity, Share};
use crate::protocol::{Error, MAX_REQUEST_BYTES, Reply, Result, request_too_long};

/// A line up to this size needs no share of the capacity, so large ones cannot crowd it out.
const SMALL_LINE_BYTES: usize = 256 << 10;
const FIRST_READ_BYTES: usize = 4096;
const GROWTH_BYTES: usize = 1 << 20;
/// How long a client may pause in the middle of a line, sending or reading.
const STALL: Duration = Duration::from_secs(10);

pub struct Wire<'a> {
    stream: &'a Stream,
    capacity: &'a Capacity,
    /// What has arrived of the next line.
    received: Vec<u8>,
}

impl<'a> Wire<'a> {
    pub fn new(stream: &'a Stream, capacity: &'a Capacity) -> Self {
        Self { stream, capacity, received: Vec::new() }
    }

    /// `None` if the client has left between requests. Nothing can be read after an error.
    pub async fn receive(&mut self) -> Result<Option<(Vec<u8>, Share)>> {
        let (mut share, mut searched) = (Share::default(), 0);
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.received[searched..]) {
                let rest = self.received.split_off(searched + end + 1);
                return Ok(Some((std::mem::replace(&mut self.received, rest), share)));
            }
            searched = self.received.len();
            if let Err(error) = self.read_on(&mut share).await {
                self.received = Vec::new();
                return if searched == 0 { Ok(None) } else { Err(error) };
            }
        }
    }

    async fn read_on(&mut self, share: &mut Share) -> Result<()> {
        let length = self.received.len();
        if length >= MAX_REQUEST_BYTES {
            return Err(request_too_long());
        }
        if length >= SMALL_LINE_BYTES && length == self.received.capacity() {
            let growth = GROWTH_BYTES.min(MAX_REQUEST_BYTES - length);
            self.capacity.transit(share, growth)?;
            self.received.reserve_exact(growth);
        }
        // A client may stay connected, and silent, between requests.
        let arrived =
            if length == 0 { Ok(self.read().await) } else { timeout(STALL, self.read()).await };
        match arrived {
            Ok(true) => Ok(()),
            Ok(false) => Err(Error::usage("the request ended before its newline")),
            Err(_) => Err(Error::usage(format!(
                "the rest of the request did not come within {} s",
                STALL.as_secs()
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
    pub async fn send(&mut self, reply: Reply) -> bool {
        let (mut line, mut share) = (encode(reply), Share::default());
        if line.len() > SMALL_LINE_BYTES
            && let Err(error) = self.capacity.transit(&mut share, line.len())
        {
            let message = format!("the request was carried out, but its reply is lost: {error}");
            line = encode(Err(Error::daemon(message)));
        }
        let mut rest = &line[..];
        while !rest.is_empty() {
            let Ok(Ok(count @ 1..)) = timeout(STALL, self.stream.write(rest)).await else {
                return false;
            };
            rest = &rest[count..];
        }
        true
    }
}

fn encode(reply: Reply) -> Vec<u8> {
    let mut line = serde_json::to_vec(&reply).expect("a reply is plain data");
    line.push(b'\n');
    line
}
