//! Ends the input at a line that is too long, which the transport would read whole.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use shell_use_protocol::MAX_REQUEST_BYTES;
use tokio::io::{AsyncRead, BufReader, ReadBuf, Stdin};
use tokio_util::sync::CancellationToken;

const BUFFER_BYTES: usize = 256 << 10;

pub struct BoundedInput {
    stdin: BufReader<Stdin>,
    line_length: usize,
    /// Cancelled when a line has passed the limit.
    pub refused: CancellationToken,
}

impl BoundedInput {
    pub fn from_stdin() -> Self {
        let stdin = BufReader::with_capacity(BUFFER_BYTES, tokio::io::stdin());
        Self { stdin, line_length: 0, refused: CancellationToken::new() }
    }
}

impl AsyncRead for BoundedInput {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.line_length > MAX_REQUEST_BYTES {
            self.refused.cancel();
            return Poll::Ready(Err(io::ErrorKind::InvalidData.into()));
        }
        let start = buffer.filled().len();
        ready!(Pin::new(&mut self.stdin).poll_read(context, buffer))?;
        let new = &buffer.filled()[start..];
        self.line_length = match memchr::memrchr(b'\n', new) {
            Some(end) => new.len() - end - 1,
            None => self.line_length + new.len(),
        };
        Poll::Ready(Ok(()))
    }
}
