//! Talks to the daemon, and starts it when a request needs one.
//!
//! A request is sent again only if the daemon is known to have done nothing with it.

mod cancellable;
mod connection;
mod obstacle;
mod startup;
mod suitability;

use std::fmt;
use std::io::{self, BufReader, ErrorKind};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use shell_use_protocol::{
    AnyRequest, Caller, Code, DaemonRequest, Envelope, Error, MAX_REQUEST_BYTES, OpenSession,
    Opened, QUICK_REPLY, Result, WithNote, request_too_long,
};
use shell_use_support::logging::LogFailure;
use shell_use_support::paths::Home;
use shell_use_sys as sys;

use self::connection::{ExchangeFailure, LineConnection};
use self::suitability::Suitability;

pub use self::cancellable::cancellable_link;
pub use self::connection::{Connection, Dial, connect};
pub use self::obstacle::Obstacle;

/// A request may reach a daemon that is just stopping; the next try starts a new one.
const ATTEMPTS: usize = 5;
/// Thousands of sessions whose programs ignore the hangup take this long to close.
const EXIT_TIMEOUT: Duration = Duration::from_secs(30);
const FULL_QUEUE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct DaemonLink {
    home: Home,
    dial: Box<Dial>,
    connection: Option<LineConnection>,
    /// The latest request's own timeout, which holds for those that it brings with it.
    expected: Duration,
    /// Its front end can do without a daemon, and so starts none that would end with it.
    pub has_fallback: bool,
}

impl DaemonLink {
    pub fn new(home: Home) -> Self {
        Self::dialing(home, Box::new(|name| Ok(Box::new(connect(name)?))))
    }

    /// For a front end that must be able to break off a request.
    pub fn dialing(home: Home, dial: Box<Dial>) -> Self {
        Self { home, dial, connection: None, expected: QUICK_REPLY, has_fallback: false }
    }

    pub fn send_if_running<T: DeserializeOwned>(
        &mut self,
        envelope: &Envelope,
    ) -> Result<Option<T>> {
        self.expected = envelope.request.expected_time(&envelope.caller.timeouts);
        let mut attempts = 1..ATTEMPTS;
        while self.connect()? {
            let error = match self.ask(envelope, self.expected) {
                Ok(reply) => return Ok(Some(reply)),
                Err(error) => error,
            };
            match error.code {
                _ if attempts.next().is_none() => return Err(error),
                Code::DaemonStopping if self.connection.is_none() => {}
                _ if !asks_for_status(envelope)
                    && self.is_unfit(&error)
                    && self.stop_if_unused()? => {}
                _ => return Err(error),
            }
        }
        let obstacle = envelope.request.needs_a_session().then(|| Obstacle::find(&self.home));
        obstacle.flatten().filter(Obstacle::is_sandbox).map_or(Ok(None), |it| Err(it.error()))
    }

    /// Whether a daemon that this caller started would not give this error.
    fn is_unfit(&self, error: &Error) -> bool {
        matches!(error.code, Code::ProtocolMismatch | Code::OtherSandbox)
            && Obstacle::find(&self.home).is_none()
    }

    /// Starts the daemon first, if none is running.
    pub fn send_starting<T: DeserializeOwned>(&mut self, envelope: &Envelope) -> Result<T> {
        let expected = envelope.request.expected_time(&envelope.caller.timeouts);
        // `daemon start` is how a script says that it makes all of its calls in one sandbox.
        let obstacle =
            if asks_for_status(envelope) { Obstacle::to_starting } else { Obstacle::find };
        self.with_daemon(obstacle, |client, _| client.ask(envelope, expected))
    }

    /// Opens a session that is the caller's in all that a daemon can pass on, or says why not.
    pub fn open(&mut self, caller: &Caller, request: &OpenSession) -> Result<WithNote<Opened>> {
        self.with_daemon(Obstacle::find, |client, suitability| {
            let mut request = request.clone();
            suitability.require()?;
            request.environment.settings = suitability.settings();
            let envelope = Envelope::new(caller.clone(), request.into());
            let WithNote { data, note } = client.ask(&envelope, QUICK_REPLY)?;
            Ok(WithNote::joining(data, [note, suitability.note()]))
        })
    }

    /// Runs `send` with the best daemon that can be had.
    fn with_daemon<T>(
        &mut self,
        obstacle: fn(&Home) -> Option<Obstacle>,
        mut send: impl FnMut(&mut Self, Suitability) -> Result<T>,
    ) -> Result<T> {
        let mut failure =
            Code::DaemonStartFailed.error("the daemon stopped as soon as it had started");
        let mut may_replace = true;
        for _ in 0..ATTEMPTS {
            if !self.connect()? && !self.start_daemon(obstacle)? {
                continue;
            }
            let suitability = self.suitability(self.expected.min(QUICK_REPLY));
            let is_unfit = match &suitability {
                Ok(suitability) => {
                    suitability.prefers_new_daemon() && obstacle(&self.home).is_none()
                }
                Err(error) => self.is_unfit(error),
            };
            if is_unfit && std::mem::take(&mut may_replace) && self.stop_if_unused()? {
                continue;
            }
            match suitability.and_then(|suitability| send(self, suitability)) {
                Ok(reply) => return Ok(reply),
                Err(error) if error.code == Code::DaemonStopping => {
                    self.wait_for_exit();
                    failure = error;
                }
                Err(error) => return Err(error),
            }
        }
        Err(failure)
    }

    /// For a request that has no reply, and holds until this client is dropped.
    pub fn hold(&mut self, envelope: &Envelope) -> Result<()> {
        let line = encode(envelope)?;
        self.connect()?;
        let connection =
            self.connection.as_mut().ok_or(Error::missing_session(&envelope.caller.session))?;
        connection.get_mut().write_all(&line).map_err(|error| self.no_answer(&error))
    }

    /// A daemon that has said it is exiting closes the connection only by doing so.
    pub fn wait_for_exit(&mut self) {
        if let Some(mut connection) = self.connection.take() {
            connection.get_mut().set_read_timeout(EXIT_TIMEOUT);
            io::copy(&mut connection, &mut io::sink()).log_failure("wait for the daemon's exit");
        }
    }

    fn dial(&self) -> io::Result<Box<dyn Connection>> {
        sys::socket_name(&self.home.run()).and_then(&self.dial)
    }

    /// macOS refuses a connection while the daemon's queue is full, as if there were no daemon.
    fn dial_patiently(&self) -> io::Result<Box<dyn Connection>> {
        let started = Instant::now();
        loop {
            match self.dial() {
                Err(error)
                    if error.kind() == ErrorKind::ConnectionRefused && self.home.has_daemon() => {}
                result => return result,
            }
            if started.elapsed() > FULL_QUEUE_TIMEOUT {
                return Err(io::Error::other("it takes no connection, so it may be overloaded"));
            }
            // No event tells of room in the queue.
            std::thread::sleep((started.elapsed() / 4).max(Duration::from_millis(1)));
        }
    }

    fn connect(&mut self) -> Result<bool> {
        if self.connection.is_some() {
            return Ok(true);
        }
        let run = self.home.run();
        let stream = match self.dial_patiently() {
            Ok(stream) => stream,
            Err(error) => {
                use ErrorKind::{ConnectionRefused, ConnectionReset, NotADirectory, NotFound};
                return match error.kind() {
                    NotFound | NotADirectory | ConnectionRefused | ConnectionReset => Ok(false),
                    _ if sys::is_forbidden(&error) => Err(Obstacle::SocketsDenied.error()),
                    _ => Err(Code::DaemonUnreachable
                        .error(format!("cannot reach the daemon in {}: {error}", run.display()))),
                };
            }
        };
        if !stream.is_owner() {
            return Err(Code::OtherUser
                .error(format!("the daemon in {} belongs to another user", run.display())));
        }
        self.connection = Some(BufReader::new(stream));
        Ok(true)
    }

    /// `DaemonStopping` says that the request has had no effect.
    fn ask<T: DeserializeOwned>(&mut self, envelope: &Envelope, expected: Duration) -> Result<T> {
        let request = encode(envelope)?;
        let gone = || Code::DaemonStopping.error("the daemon has stopped");
        let mut connection = self.connection.take().ok_or_else(gone)?;
        match connection::exchange(&mut connection, &request, expected, || self.dial()) {
            Ok((line, is_open)) => {
                self.connection = is_open.then_some(connection);
                serde_json::from_slice(&line).map_err(|error| self.no_answer(&error))?
            }
            Err(ExchangeFailure::Unread) => Err(gone()),
            Err(ExchangeFailure::NoAnswer(error)) => Err(self.no_answer(&error)),
        }
    }

    fn no_answer(&self, cause: &dyn fmt::Display) -> Error {
        Code::DaemonUnreachable.error(format!("the daemon gave no answer: {cause}")).with_hint(format!(
            "the call may or may not have taken effect; `doctor` checks the daemon, whose log is {}",
            self.home.daemon_log().display()
        ))
    }
}

fn asks_for_status(envelope: &Envelope) -> bool {
    matches!(&envelope.request, AnyRequest::Daemon(it) if matches!(**it, DaemonRequest::GetStatus(_)))
}

fn encode(envelope: &Envelope) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(envelope).expect("a request is plain data");
    line.push(b'\n');
    if line.len() > MAX_REQUEST_BYTES { Err(request_too_long()) } else { Ok(line) }
}
