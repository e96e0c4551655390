//! A scripted model service on loopback, in any dialect.

mod replies;
mod seen;
mod step;
#[cfg(feature = "tls")]
mod tls;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

pub use self::seen::ReceivedRequest;
pub use self::step::Step;
use crate::harness::HANG_TIMEOUT;

pub const MODEL: &str = "scripted";
/// Small and odd, so that characters, lines and JSON are all split.
const PIECE_BYTES: usize = 7;
const MAX_PIECES: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Dialect {
    OpenAi,
    Responses,
    Anthropic,
}

impl Dialect {
    pub const ALL: [Self; 3] = [Self::OpenAi, Self::Responses, Self::Anthropic];

    pub fn endpoint(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
        }
    }

    pub fn key_variable(self) -> &'static str {
        match self {
            Self::OpenAi | Self::Responses => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }
}

type Script = Box<dyn FnMut(&ReceivedRequest) -> Step + Send>;

struct Shared {
    dialect: Dialect,
    script: Mutex<Script>,
    seen: Mutex<Vec<ReceivedRequest>>,
    arrived: Condvar,
    /// `None` once the server has stopped.
    connections: Mutex<Option<Vec<TcpStream>>>,
}

pub struct ModelServer {
    address: SocketAddr,
    shared: Arc<Shared>,
}

fn in_order(steps: Vec<Step>) -> impl FnMut(&ReceivedRequest) -> Step + Send {
    let mut steps = steps.into_iter();
    move |_| steps.next().unwrap_or_else(|| Step::status(400).saying("the script has no step left"))
}

impl ModelServer {
    pub fn start(dialect: Dialect, steps: Vec<Step>) -> Self {
        Self::answering(dialect, in_order(steps))
    }

    pub fn answering(
        dialect: Dialect,
        script: impl FnMut(&ReceivedRequest) -> Step + Send + 'static,
    ) -> Self {
        Self::listen(dialect, Box::new(script), |shared, stream| shared.serve(stream))
    }

    fn listen(
        dialect: Dialect,
        script: Script,
        serve: impl Fn(&Shared, &TcpStream) -> io::Result<()> + Clone + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shared = Arc::new(Shared {
            dialect,
            script: Mutex::new(script),
            seen: Mutex::default(),
            arrived: Condvar::new(),
            connections: Mutex::new(Some(Vec::new())),
        });
        let server = Self { address: listener.local_addr().unwrap(), shared: shared.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut connections = shared.connections.lock().unwrap();
                let Some(connections) = connections.as_mut() else { return };
                // Those that have ended would use up the descriptors.
                connections.retain(|connection| connection.peer_addr().is_ok());
                connections.push(stream.try_clone().unwrap());
                let (shared, serve) = (shared.clone(), serve.clone());
                thread::spawn(move || {
                    stream.set_nodelay(true).ok();
                    // The client may hang up at any point.
                    serve(&shared, &stream).ok();
                    stream.shutdown(Shutdown::Both).ok();
                });
            }
        });
        server
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    pub fn base_url(&self) -> String {
        let path = if self.shared.dialect != Dialect::Anthropic { "/v1" } else { "" };
        format!("http://{}{path}", self.address)
    }

    pub fn args(&self) -> Vec<String> {
        let (endpoint, url) = (self.shared.dialect.endpoint(), self.base_url());
        ["--endpoint", endpoint, "--base-url", &url, "--model", MODEL].map(String::from).into()
    }

    pub fn seen(&self) -> Vec<ReceivedRequest> {
        self.shared.seen.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) {
        let Shared { seen, arrived, .. } = &*self.shared;
        let is_early = |seen: &mut Vec<ReceivedRequest>| seen.len() < count;
        let came = arrived
            .wait_timeout_while(seen.lock().unwrap(), HANG_TIMEOUT, is_early)
            .unwrap()
            .0
            .len();
        assert!(came >= count, "only {came} of {count} requests came");
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        for connection in self.shared.connections.lock().unwrap().take().unwrap_or_default() {
            connection.shutdown(Shutdown::Both).ok();
        }
        // Wakes the listener.
        TcpStream::connect(self.address).ok();
    }
}

impl Shared {
    fn serve(&self, mut stream: impl Read + Write) -> io::Result<()> {
        let seen = self.receive(BufReader::new(&mut stream))?;
        let number = {
            let mut all = self.seen.lock().unwrap();
            all.push(seen.clone());
            all.len()
        };
        self.arrived.notify_all();
        let step = match seen.objection(self.dialect) {
            Some((status, why)) => Step::status(status).saying(&why),
            None => self.script.lock().unwrap()(&seen),
        };
        if let Some(response) =
            replies::response(self.dialect, &step, number, &seen.signature_at(usize::MAX))
        {
            let mut head = format!("HTTP/1.1 {} Scripted\r\n", step.status);
            head += &format!("content-type: {}\r\n", response.content_type);
            head.extend(step.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
            head += "connection: close\r\ntransfer-encoding: chunked\r\n\r\n";
            stream.write_all(head.as_bytes())?;
            let body = response.body.as_bytes();
            let body = if step.is_cut { &body[..response.half] } else { body };
            for piece in body.chunks(PIECE_BYTES.max(body.len() / MAX_PIECES)) {
                let length = format!("{:x}\r\n", piece.len());
                stream.write_all(&[length.as_bytes(), piece, b"\r\n"].concat())?;
            }
            if !step.hangs {
                // Also when cut: HTTP then sees nothing wrong, which is the harder case.
                return stream.write_all(b"0\r\n\r\n");
            }
        }
        io::copy(&mut stream, &mut io::sink()).map(drop)
    }

    fn receive(&self, mut stream: impl BufRead) -> io::Result<ReceivedRequest> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if stream.read_until(b'\n', &mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head).map_err(io::Error::other)?;
        let headers: Vec<(String, String)> = (request.headers.iter())
            .map(|header| {
                (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into())
            })
            .collect();
        let length = headers.iter().find(|(name, _)| name == "content-length");
        let body = stream.take(length.map_or(0, |(_, length)| length.parse().unwrap()));
        let body = serde_json::from_str(&io::read_to_string(body)?).unwrap_or_default();
        Ok(ReceivedRequest::new(request.path.unwrap_or_default(), headers, body))
    }
}
