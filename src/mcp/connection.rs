//! A connection to the daemon that a cancelled call lets go of at once.
//!
//! Verbs block, and no portable call wakes a thread that is blocked on a socket or a pipe. So the
//! stream is asynchronous, and each read and write races the call's cancellation.

use std::io::{self, Read, Write};

use interprocess::local_socket::tokio::Stream;
use interprocess::local_socket::traits::tokio::Stream as _;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::client::{Client, Connection};
use crate::paths::Home;
use crate::sys;

/// Dropping it cancels the call.
pub type Lease = watch::Sender<()>;

/// A client for one of the runtime's blocking threads.
pub fn client(home: Home) -> (Client, Lease) {
    let (lease, cancellation) = watch::channel(());
    let cancellation = Cancellation(cancellation);
    let client = Client::dialing(
        home,
        Box::new(move |name| {
            let stream = cancellation.race(Stream::connect(name))?;
            Ok(Box::new(Cancellable { stream, cancellation: cancellation.clone() }))
        }),
    );
    (client, lease)
}

#[derive(Clone)]
struct Cancellation(watch::Receiver<()>);

impl Cancellation {
    fn race<T>(&self, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let mut lease = self.0.clone();
        Handle::current().block_on(async {
            tokio::select! {
                biased;
                // Not `Interrupted`, which readers take as a reason to try again.
                _ = lease.changed() => Err(io::Error::other("the call was cancelled")),
                result = work => result,
            }
        })
    }
}

struct Cancellable {
    stream: Stream,
    cancellation: Cancellation,
}

impl Connection for Cancellable {
    fn is_owner(&self) -> bool {
        sys::is_owner(&self.stream)
    }
}

impl Read for Cancellable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cancellation.race(self.stream.read(buffer))
    }
}

impl Write for Cancellable {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.cancellation.race(self.stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.cancellation.race(self.stream.flush())
    }
}
