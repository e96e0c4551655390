//! One request and its response, over a connection of their own.

use std::io;
use std::io::{BufRead, BufReader, Read};
use std::num::NonZeroUsize;
use std::time::Duration;

use serde_json::Value;
use shell_use_protocol::Result;
use sse_core::{SseDecoder, SseEvent};
use ureq::config::{Config, ConfigBuilder};
use ureq::typestate::AgentScope;
use ureq::{Agent, Proxy};

use super::attempt_error::{AttemptError, CHECK_ADDRESS, Remedy};
use super::base_url::BaseUrl;
use super::dialect::{Dialect, PartialReply};

const MAX_CONNECT_TIME: Duration = Duration::from_secs(30);
const MAX_ERROR_BYTES: u64 = 64 << 10;
const MAX_EVENT_BYTES: NonZeroUsize = NonZeroUsize::new(4 << 20).unwrap();
/// A token takes some 300 bytes of a stream.
const MAX_STREAM_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub struct HttpClient {
    dialect: &'static Dialect,
    url: String,
    headers: Vec<(&'static str, String)>,
    config: Config,
    idle_timeout: Duration,
}

/// Dropping it closes the socket, which tells the service to stop generating.
pub struct HttpConnection(pub Agent);

impl Drop for HttpConnection {
    fn drop(&mut self) {
        self.0.clone().shutdown();
    }
}

/// It follows no redirect, since a key must not be sent on to another address.
pub fn http_config(uses_tls: bool, idle_timeout: Duration) -> Result<ConfigBuilder<AgentScope>> {
    crate::lookups::prepare_host_lookups();
    let config = Config::builder()
        .user_agent(concat!("shell-use/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_resolve(Some(idle_timeout.min(MAX_CONNECT_TIME)))
        .timeout_connect(Some(idle_timeout.min(MAX_CONNECT_TIME)))
        .timeout_per_read(Some(idle_timeout))
        .timeout_per_write(Some(idle_timeout));
    match uses_tls {
        false => Ok(config),
        #[cfg(feature = "tls")]
        true => Ok(config.tls_config(super::tls::config()?)),
        #[cfg(not(feature = "tls"))]
        true => Err(shell_use_protocol::Error::usage("this build of shell-use has no HTTPS")
            .with_hint("build it with the `tls` feature")),
    }
}

impl HttpClient {
    pub fn new(
        dialect: &'static Dialect,
        base_url: &BaseUrl,
        key: Option<&str>,
        idle_timeout: Duration,
    ) -> Result<Self> {
        let proxy = Proxy::try_from_env().filter(|_| !base_url.is_loopback());
        let uses_tls = base_url.is_https()
            || proxy.as_ref().is_some_and(|proxy| proxy.uri().scheme_str() == Some("https"));
        let config = http_config(uses_tls, idle_timeout)?.proxy(proxy).build();
        let (url, headers) = (base_url.join(dialect.path), (dialect.headers)(key));
        Ok(Self { dialect, url, headers, config, idle_timeout })
    }

    pub fn connection(&self) -> HttpConnection {
        HttpConnection(self.config.new_agent())
    }

    pub fn post(
        &self,
        agent: &Agent,
        body: String,
        on_text: &mut dyn FnMut(&str),
    ) -> Result<PartialReply, AttemptError> {
        let mut request = agent.post(&self.url).content_type("application/json");
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let (head, body) = request.send(body).map_err(|error| self.classify(error))?.into_parts();
        let mut body = BufReader::new(body.into_with_config().limit(MAX_STREAM_BYTES).reader());
        if !head.status.is_success() {
            let mut bytes = Vec::new();
            // The status tells enough, if the rest is lost.
            body.take(MAX_ERROR_BYTES).read_to_end(&mut bytes).ok();
            let text = String::from_utf8_lossy(&bytes);
            return Err(AttemptError::from_status(head.status.as_u16(), &head.headers, &text));
        }
        let kind = head.headers.get("content-type").and_then(|kind| kind.to_str().ok());
        let mut reader = ResponseReader { http: self, partial: PartialReply::default(), on_text };
        match kind.is_some_and(|kind| kind.to_lowercase().starts_with("text/event-stream")) {
            true => reader.read_stream(&mut body)?,
            false => reader.read_document(&mut body)?,
        }
        Ok(reader.partial)
    }

    fn classify(&self, error: ureq::Error) -> AttemptError {
        #[cfg(feature = "tls")]
        if let Some(hint) = super::tls::permanent_error_hint(&error) {
            return AttemptError::new(error.to_string(), Remedy::Configure(hint));
        }
        match error {
            ureq::Error::Timeout(ureq::Timeout::Resolve | ureq::Timeout::Connect) => {
                AttemptError::transient("connecting timed out")
            }
            ureq::Error::Timeout(_) => AttemptError::transient(format!(
                "timed out after {} s of silence",
                self.idle_timeout.as_secs()
            )),
            ureq::Error::BodyExceedsLimit(limit) => oversized(limit),
            ureq::Error::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => truncated(),
            ureq::Error::Io(error) => AttemptError::transient(error.to_string()),
            error => AttemptError::transient(error.to_string()),
        }
    }
}

struct ResponseReader<'a> {
    http: &'a HttpClient,
    partial: PartialReply,
    on_text: &'a mut dyn FnMut(&str),
}

impl ResponseReader<'_> {
    fn read_stream(&mut self, body: &mut impl BufRead) -> Result<(), AttemptError> {
        let mut decoder = SseDecoder::with_limit(MAX_EVENT_BYTES);
        loop {
            let mut bytes = match body.fill_buf() {
                // Only the counts of tokens can follow the reason for stopping.
                Ok([]) | Err(_) if self.partial.stop.is_some() => return Ok(()),
                Ok([]) => return Err(truncated()),
                Ok(bytes) => bytes,
                Err(error) => return Err(self.http.classify(error.into())),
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
                            AttemptError::transient(format!(
                                "an event of the reply is not JSON: {data}"
                            ))
                        })?;
                        if event.event == "error" {
                            return Err(AttemptError::from_event(&json));
                        }
                        self.add_event(&json)?;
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
    fn read_document(&mut self, body: &mut impl Read) -> Result<(), AttemptError> {
        let (mut bytes, limit) = (Vec::new(), MAX_EVENT_BYTES.get() as u64);
        let read = body.take(limit + 1).read_to_end(&mut bytes);
        if read.map_err(|error| self.http.classify(error.into()))? as u64 > limit {
            return Err(oversized(limit));
        }
        match serde_json::from_slice(&bytes) {
            Ok(json) => self.add_event(&json)?,
            Err(error) if error.is_eof() => return Err(truncated()),
            Err(_) => {}
        }
        if self.partial.stop.is_none() {
            let message = format!(
                "the reply is not in this API's format: {}",
                String::from_utf8_lossy(&bytes)
            );
            return Err(AttemptError::new(message, Remedy::Configure(CHECK_ADDRESS)));
        }
        Ok(())
    }

    fn add_event(&mut self, json: &Value) -> Result<(), AttemptError> {
        let parts = [json, &json["response"], &json["choices"][0]];
        let has_failed = |it: &&Value| {
            !it["error"].is_null()
                || it["finish_reason"] == "error"
                || it["status"] == "failed"
                || it["type"] == "error"
        };
        if let Some(failed) = parts.into_iter().find(has_failed) {
            return Err(AttemptError::from_event(failed));
        }
        let known = self.partial.text.len();
        (self.http.dialect.read)(json, &mut self.partial);
        if self.partial.text.len() > known {
            (self.on_text)(&self.partial.text[known..]);
        }
        self.partial.check_size()
    }
}

fn truncated() -> AttemptError {
    AttemptError::transient("the reply was cut short")
}

fn oversized(limit: u64) -> AttemptError {
    AttemptError::permanent(format!("the reply is longer than the limit of {} MiB", limit >> 20))
}
