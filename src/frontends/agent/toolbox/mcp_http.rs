//! MCP's streamable HTTP, as the JSON lines that a server on standard streams would speak.

use std::collections::BTreeMap;
use std::io;
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use parking_lot::Mutex;
use serde_json::{Value, json};
use shell_use_support::text::truncate_middle;
use sse_core::{SseDecoder, SseEvent};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, DuplexStream};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::spawn_blocking;
use ureq::{Agent, Proxy, RequestBuilder};

use crate::llm::{self, BaseUrl};

const SESSION_HEADER: &str = "mcp-session-id";
const MAX_MESSAGE_BYTES: usize = 16 << 20;
const MAX_ERROR_BYTES: usize = 500;

pub struct HttpServer {
    agent: Agent,
    url: String,
    /// The config's, and then those that the handshake has settled.
    headers: Mutex<BTreeMap<String, String>>,
}

impl HttpServer {
    pub fn new(
        url: &str,
        headers: BTreeMap<String, String>,
        timeout: Duration,
    ) -> anyhow::Result<Arc<Self>> {
        let address = BaseUrl::parse(url.split('?').next().unwrap_or(url))?;
        anyhow::ensure!(
            address.is_https() || address.is_loopback(),
            "plain http:// is allowed only for loopback addresses"
        );
        let proxy = Proxy::try_from_env().filter(|_| !address.is_loopback());
        let agent = llm::http_config(address.is_https(), timeout)?.proxy(proxy).build().new_agent();
        Ok(Arc::new(Self { agent, url: url.trim().into(), headers: headers.into() }))
    }

    pub fn connect(self: Arc<Self>) -> DuplexStream {
        let (theirs, ours) = tokio::io::duplex(64 << 10);
        let ((input, mut output), (replies, mut received)) =
            (tokio::io::split(ours), unbounded_channel::<Value>());
        tokio::spawn(async move {
            while let Some(reply) = received.recv().await {
                output.write_all(format!("{reply}\n").as_bytes()).await.ok();
            }
        });
        tokio::spawn(async move {
            let mut lines = tokio::io::BufReader::new(input).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                let message: Value = serde_json::from_str(&line).unwrap_or_default();
                let id = message.get("id").filter(|_| message.get("method").is_some()).cloned();
                let (server, replies, is_request) = (self.clone(), replies.clone(), id.is_some());
                let sent = spawn_blocking(move || {
                    if let (Err(error), Some(id)) = (server.post(line, id.as_ref(), &replies), &id)
                    {
                        let error = json!({ "code": -32000, "message": format!("{error:#}") });
                        replies.send(json!({ "jsonrpc": "2.0", "id": id, "error": error })).ok();
                    }
                });
                // The end of the handshake must arrive before the first request.
                if !is_request {
                    sent.await.ok();
                }
            }
        });
        theirs
    }

    fn with_headers<Body>(&self, request: RequestBuilder<Body>) -> RequestBuilder<Body> {
        self.headers
            .lock()
            .iter()
            .fold(request, |request, (name, value)| request.header(name, value))
    }

    /// Passes on what the server sends, up to its reply to the request `id`.
    fn post(
        &self,
        message: String,
        id: Option<&Value>,
        replies: &UnboundedSender<Value>,
    ) -> anyhow::Result<()> {
        let request =
            self.with_headers(self.agent.post(&self.url)).content_type("application/json");
        let (head, body) = request
            .header("accept", "application/json, text/event-stream")
            .send(message)?
            .into_parts();
        if let Some(session) = head.headers.get(SESSION_HEADER) {
            self.headers.lock().insert(SESSION_HEADER.into(), session.to_str()?.into());
        }
        let is_stream = body.mime_type() == Some("text/event-stream");
        let mut body = BufReader::new(body.into_reader().take(MAX_MESSAGE_BYTES as u64));
        if !head.status.is_success() {
            let text =
                truncate_middle(&io::read_to_string(body).unwrap_or_default(), MAX_ERROR_BYTES);
            anyhow::bail!("HTTP {} {text}", head.status);
        }
        let Some(id) = id else { return Ok(()) };
        let is_last = |message: Value| {
            let is_reply = message["id"] == *id && message.get("method").is_none();
            if let Some(version) = message["result"]["protocolVersion"].as_str() {
                self.headers.lock().insert("mcp-protocol-version".into(), version.into());
            }
            replies.send(message).is_err() || is_reply
        };
        let mut decoder = SseDecoder::with_limit(MAX_MESSAGE_BYTES.try_into()?);
        if !is_stream
            && is_last(serde_json::from_reader(&mut body).context("the reply is not JSON")?)
        {
            return Ok(());
        }
        while let mut bytes @ [_, ..] = body.fill_buf()? {
            let length = bytes.len();
            while let Some(event) = decoder.next(&mut bytes) {
                if let SseEvent::Message(event) = event?
                    && serde_json::from_str(&event.data).is_ok_and(is_last)
                {
                    return Ok(());
                }
            }
            body.consume(length);
        }
        anyhow::bail!("the server has sent no reply")
    }

    pub fn end_session(&self) {
        if self.headers.lock().contains_key(SESSION_HEADER) {
            self.with_headers(self.agent.delete(&self.url)).call().ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_only_for_loopback() {
        let is_accepted = |url| HttpServer::new(url, BTreeMap::new(), Duration::ZERO).is_ok();
        assert_eq!(
            ["http://[::1]:1/mcp?a=b", "http://mcp.example/mcp"].map(is_accepted),
            [true, false]
        );
    }
}
