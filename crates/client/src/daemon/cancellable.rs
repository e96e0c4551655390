//! A connection to the daemon that a cancelled call lets go of at once.
//!
//! Verbs block, and no portable call wakes a thread that is blocked on a socket or a pipe. So the
//! stream is asynchronous, and each read and write races the call's cancellation.

use std::io;
use std::io::{Read, Write};
use std::sync::LazyLock;
use std::time::Duration;

use interprocess::local_socket::tokio::Stream;
use interprocess::local_socket::traits::tokio::Stream as _;
use shell_use_protocol::QUICK_REPLY;
use shell_use_support::paths::Home;
use shell_use_sys as sys;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

use super::{Connection, DaemonLink};

/// It has no thread: whichever caller is blocked polls the sockets, so a reply wakes only that one.
static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build());

/// For a thread that may block.
pub fn cancellable_link(home: Home, cancel: CancellationToken) -> DaemonLink {
    let cancellation = Cancellation(cancel);
    DaemonLink::dialing(
        home,
        Box::new(move |name| {
            let stream = cancellation.race(QUICK_REPLY, Stream::connect(name))?;
            let (read_timeout, write_timeout) = (QUICK_REPLY, QUICK_REPLY);
            let cancellation = cancellation.clone();
            Ok(Box::new(Cancellable { stream, cancellation, read_timeout, write_timeout }))
        }),
    )
}

#[derive(Clone)]
struct Cancellation(CancellationToken);

impl Cancellation {
    fn race<T>(
        &self,
        timeout: Duration,
        work: impl Future<Output = io::Result<T>>,
    ) -> io::Result<T> {
        let runtime = RUNTIME.as_ref().map_err(|error| io::Error::other(error.to_string()))?;
        runtime.block_on(async {
            tokio::select! {
                biased;
                // Not `Interrupted`, which readers take as a reason to try again.
                () = self.0.cancelled() => Err(io::Error::other("the call was cancelled")),
                result = work => result,
                () = tokio::time::sleep(timeout) => Err(io::ErrorKind::TimedOut.into()),
            }
        })
    }
}

struct Cancellable {
    stream: Stream,
    cancellation: Cancellation,
    read_timeout: Duration,
    write_timeout: Duration,
}

impl Connection for Cancellable {
    fn is_owner(&self) -> bool {
        sys::is_owner(&self.stream)
    }

    fn set_read_timeout(&mut self, timeout: Duration) {
        self.read_timeout = timeout;
    }

    fn set_write_timeout(&mut self, timeout: Duration) {
        self.write_timeout = timeout;
    }
}

impl Read for Cancellable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cancellation.race(self.read_timeout, self.stream.read(buffer))
    }
}

impl Write for Cancellable {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.cancellation.race(self.write_timeout, self.stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.cancellation.race(self.write_timeout, self.stream.flush())
    }
}
