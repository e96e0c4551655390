//! One request and its response, over a connection of their own.

use std::io::{self, BufRead, BufReader, Read};
use std::num::NonZeroUsize;
use std::time::Duration;

use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};
use ureq::config::Config;
use ureq::{Agent, Proxy};

use super::address::BaseUrl;
use super::dialect::{Dialect, Draft};
use super::fault::{CHECK_ADDRESS, Fault, Remedy};
use crate::protocol::Result;
use crate::sys;

const MAX_CONNECT_TIME: Duration = Duration::from_secs(30);
const MAX_ERROR_BYTES: u64 = 64 << 10;
const MAX_EVENT_BYTES: NonZeroUsize = NonZeroUsize::new(4 << 20).unwrap();
/// A token takes some 300 bytes of a stream.
const MAX_STREAM_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub struct Service {
    dialect: &'static Dialect,
    url: String,
    headers: Vec<(&'static str, String)>,
    config: Config,
    silence: Duration,
}

pub struct Exchange {
    service: Service,
    agent: Agent,
    body: String,
}

/// Dropping it hangs up, which tells the service to stop generating.
pub struct Connection(Agent);

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.clone().shutdown();
    }
}

impl Service {
    pub fn new(
        dialect: &'static Dialect,
        base_url: &BaseUrl,
        key: Option<&str>,
        silence: Duration,
    ) -> Result<Self> {
        sys::prepare_host_lookups();
        let proxy = Proxy::try_from_env().filter(|_| !base_url.is_loopback());
        let uses_tls = base_url.is_https()
            || proxy.as_ref().is_some_and(|proxy| proxy.uri().scheme_str() == Some("https"));
        let config = Config::builder()
            .user_agent(concat!("shell-use/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // A key must not follow one.
            .max_redirects(0)
            .proxy(proxy)
            .timeout_resolve(Some(silence.min(MAX_CONNECT_TIME)))
            .timeout_connect(Some(silence.min(MAX_CONNECT_TIME)))
            .timeout_per_read(Some(silence))
            .timeout_per_write(Some(silence));
        let config = match uses_tls {
            false => config.build(),
            #[cfg(feature = "tls")]
            true => config.tls_config(super::tls::config()?).build(),
            #[cfg(not(feature = "tls"))]
            true => {
                return Err(crate::protocol::Error::usage("this build of shell-use has no HTTPS")
                    .with_hint("build it with the `tls` feature"));
            }
        };
        let (url, headers) = (base_url.join(dialect.path), (dialect.headers)(key));
        Ok(Self { dialect, url, headers, config, silence })
    }

    pub fn exchange(&self, body: &str) -> (Exchange, Connection) {
        let agent = self.config.new_agent();
        let connection = Connection(agent.clone());
        (Exchange { service: self.clone(), agent, body: body.into() }, connection)
    }

    fn fault(&self, error: ureq::Error) -> Fault {
        #[cfg(feature = "tls")]
        if let Some(hint) = super::tls::lasting_failure(&error) {
            return Fault::new(error.to_string(), Remedy::Configure(hint));
        }
        match error {
            ureq::Error::Timeout(ureq::Timeout::Resolve | ureq::Timeout::Connect) => {
                Fault::passing("connecting timed out")
            }
            ureq::Error::Timeout(_) => {
                Fault::passing(format!("timed out after {} s of silence", self.silence.as_secs()))
            }
            ureq::Error::BodyExceedsLimit(limit) => oversized(limit),
            ureq::Error::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => cut_short(),
            ureq::Error::Io(error) => Fault::passing(error.to_string()),
            error => Fault::passing(error.to_string()),
        }
    }
}

impl Exchange {
    pub fn run(self, on_text: &mut dyn FnMut(&str)) -> Result<Draft, Fault> {
        let Self { service, agent, body } = self;
        let mut request = agent.post(&service.url).content_type("application/json");
        for (name, value) in &service.headers {
            request = request.header(*name, value);
        }
        let (head, body) = request.send(body).map_err(|error| service.fault(error))?.into_parts();
        let mut body = BufReader::new(body.into_with_config().limit(MAX_STREAM_BYTES).reader());
        if !head.status.is_success() {
            let mut words = Vec::new();
            // The status tells enough, if the rest is lost.
            body.take(MAX_ERROR_BYTES).read_to_end(&mut words).ok();
            let words = String::from_utf8_lossy(&words);
            return Err(Fault::of_status(head.status.as_u16(), &head.headers, &words));
        }
        let kind = head.headers.get("content-type").and_then(|kind| kind.to_str().ok());
        let mut reading = Reading { service: &service, draft: Draft::default(), on_text };
        match kind.is_some_and(|kind| kind.to_lowercase().starts_with("text/event-stream")) {
            true => reading.stream(&mut body)?,
            false => reading.document(&mut body)?,
        }
        Ok(reading.draft)
    }
}

struct Reading<'a> {
    service: &'a Service,
    draft: Draft,
    on_text: &'a mut dyn FnMut(&str),
}

impl Reading<'_> {
    fn stream(&mut self, body: &mut impl BufRead) -> Result<(), Fault> {
        let mut decoder = SseDecoder::with_limit(MAX_EVENT_BYTES);
        loop {
            let mut bytes = match body.fill_buf() {
                // Only the counts of tokens can follow the reason for stopping.
                Ok([]) | Err(_) if self.draft.stop.is_some() => return Ok(()),
                Ok([]) => return Err(cut_short()),
                Ok(bytes) => bytes,
                Err(error) => return Err(self.service.fault(error.into())),
            };
            let length = bytes.len();
            while let Some(event) = decoder.next(&mut bytes) {
                let event = event.map_err(|_| oversized(MAX_EVENT_BYTES.get() as u64))?;
                let SseEvent::Message(event) = event else { continue };
                match event.data.trim() {
                    "" => continue,
                    "[DONE]" => return Ok(()),
                    data => {
                        let json = serde_json::from_str(data).map_err(|_| {
                            Fault::passing(format!("an event of the reply is not JSON: {data}"))
                        })?;
                        if event.event == "error" {
                            return Err(Fault::of_event(&json));
                        }
                        self.take(&json)?;
                        if json["type"] == "message_stop" {
                            return Ok(());
                        }
                    }
                }
            }
            body.consume(length);
        }
    }

    /// From a service that ignores the request for a stream.
    fn document(&mut self, body: &mut impl Read) -> Result<(), Fault> {
        let (mut bytes, limit) = (Vec::new(), MAX_EVENT_BYTES.get() as u64);
        let read = body.take(limit + 1).read_to_end(&mut bytes);
        if read.map_err(|error| self.service.fault(error.into()))? as u64 > limit {
            return Err(oversized(limit));
        }
        match serde_json::from_slice(&bytes) {
            Ok(json) => self.take(&json)?,
            Err(error) if error.is_eof() => return Err(cut_short()),
            Err(_) => {}
        }
        if self.draft.stop.is_none() {
            let message =
                format!("this is not the API's reply: {}", String::from_utf8_lossy(&bytes));
            return Err(Fault::new(message, Remedy::Configure(CHECK_ADDRESS)));
        }
        Ok(())
    }

    fn take(&mut self, json: &Value) -> Result<(), Fault> {
        if !json["error"].is_null() {
            return Err(Fault::of_event(json));
        }
        let known = self.draft.text.len();
        (self.service.dialect.read)(json, &mut self.draft);
        if self.draft.text.len() > known {
            (self.on_text)(&self.draft.text[known..]);
        }
        self.draft.check_size()
    }
}

fn cut_short() -> Fault {
    Fault::passing("the reply was cut short")
}

fn oversized(limit: u64) -> Fault {
    Fault::new(format!("the reply is longer than the limit of {} MiB", limit >> 20), Remedy::None)
}
