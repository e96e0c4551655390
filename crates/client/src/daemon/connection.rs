//! One request and its reply on a connection, within a deadline.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use interprocess::ConnectWaitMode;
use interprocess::local_socket::traits::Stream as _;
use interprocess::local_socket::{ConnectOptions, Name, Stream};
use shell_use_protocol::Result;
use shell_use_support::logging::LogFailure;
use shell_use_sys as sys;

/// How long a daemon whose reply is overdue has, at least, to show that it is alive.
const PING_TIMEOUT: Duration = Duration::from_secs(2);
/// Before that, for the reply of a wait that has timed out.
const REPLY_MARGIN: Duration = Duration::from_millis(100);

/// A blocking stream to the daemon. Dropping it ends whatever the daemon waits for on its behalf.
pub trait Connection: Read + Write + Send {
    /// Whether the other end runs as this user.
    fn is_owner(&self) -> bool;
    /// For each later read.
    fn set_read_timeout(&mut self, timeout: Duration);
    fn set_write_timeout(&mut self, timeout: Duration);
}

pub type Dial = dyn Fn(Name) -> io::Result<Box<dyn Connection>> + Send;
pub type LineConnection = BufReader<Box<dyn Connection>>;

/// A named pipe has no timeouts, so on Windows only a cancellable connection has them.
impl Connection for Stream {
    fn is_owner(&self) -> bool {
        sys::is_owner(self)
    }

    fn set_read_timeout(&mut self, timeout: Duration) {
        self.set_recv_timeout(Some(timeout)).log_failure("set a timeout");
    }

    fn set_write_timeout(&mut self, timeout: Duration) {
        self.set_send_timeout(Some(timeout)).log_failure("set a timeout");
    }
}

pub fn connect(name: Name) -> io::Result<Stream> {
    ConnectOptions::new()
        .name(name)
        .wait_mode(ConnectWaitMode::Timeout(PING_TIMEOUT))
        .connect_sync()
}

pub enum ExchangeFailure {
    /// The daemon has gone without reading the request, so it may be sent again.
    Unread,
    /// It may or may not have been carried out.
    NoAnswer(io::Error),
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

/// The reply's line, and whether the connection can take another request. Once `expected` has
/// passed, it waits only for as long as the daemon answers on the connections of `dial`.
pub fn exchange(
    connection: &mut LineConnection,
    request: &[u8],
    expected: Duration,
    dial: impl Fn() -> io::Result<Box<dyn Connection>>,
) -> Result<(Vec<u8>, bool), ExchangeFailure> {
    use ErrorKind::{BrokenPipe, ConnectionReset, NotConnected};
    let started = Instant::now();
    let silence = || {
        let seconds = started.elapsed().as_secs_f64();
        ExchangeFailure::NoAnswer(io::Error::other(format!(
            "it has been silent for {seconds:.1} s, so it may be stopped or overloaded"
        )))
    };
    connection.get_mut().set_write_timeout(expected + PING_TIMEOUT);
    let is_sent = match connection.get_mut().write_all(request) {
        Ok(()) => true,
        // A daemon that refuses a request says why, and hangs up without reading the rest.
        Err(error) if matches!(error.kind(), BrokenPipe | ConnectionReset | NotConnected) => false,
        Err(error) if is_timeout(&error) => return Err(silence()),
        Err(error) => return Err(ExchangeFailure::NoAnswer(error)),
    };
    let (mut line, mut timeout, mut is_alive) = (Vec::new(), expected + REPLY_MARGIN, true);
    loop {
        connection.get_mut().set_read_timeout(timeout);
        let error = match connection.read_until(b'\n', &mut line) {
            Ok(_) if line.ends_with(b"\n") => return Ok((line, is_sent)),
            Ok(_) => io::Error::new(ErrorKind::UnexpectedEof, "it closed the connection"),
            Err(error) => error,
        };
        if !is_timeout(&error) {
            // A socket is reset only if it is closed with bytes unread.
            let is_unread = !is_sent || line.is_empty() && error.kind() == ConnectionReset;
            return Err(if is_unread {
                ExchangeFailure::Unread
            } else {
                ExchangeFailure::NoAnswer(error)
            });
        }
        if !is_alive {
            return Err(silence());
        }
        // A wait that has gone well for an hour is not given up for a moment's overload.
        let (pinged, limit) = (Instant::now(), PING_TIMEOUT.max(started.elapsed() / 4));
        is_alive = dial().and_then(|other| ping(other, limit)).is_ok();
        timeout = limit.saturating_sub(pinged.elapsed()).max(Duration::from_millis(1));
    }
}

/// Every version answers an empty line, with an error.
fn ping(mut connection: Box<dyn Connection>, timeout: Duration) -> io::Result<()> {
    connection.set_read_timeout(timeout);
    // One that is full answers without reading.
    connection.write_all(b"\n").ok();
    connection.read_exact(&mut [0])
}
