//! The HTTP requests under rmcp's streamable transport. They use the model client's agent, since
//! rmcp's own would bring a second HTTP stack.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse,
};
use shell_use_support::text::truncate_middle;
use sse_stream::{Sse, SseStream};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use ureq::http::{HeaderName, HeaderValue, Response};
use ureq::{Agent, Body, Proxy, RequestBuilder};

use crate::llm::{self, BaseUrl};

const SESSION_HEADER: &str = "mcp-session-id";
const MAX_REPLY_BYTES: u64 = 16 << 20;
const MAX_ERROR_BYTES: usize = 500;

type Headers = HashMap<HeaderName, HeaderValue>;
type HttpResult<T> = Result<T, StreamableHttpError<ureq::Error>>;

#[derive(Clone)]
pub struct McpHttpClient {
    agent: Agent,
}

pub fn transport(
    url: &str,
    headers: &BTreeMap<String, String>,
    timeout: Duration,
) -> anyhow::Result<StreamableHttpClientTransport<McpHttpClient>> {
    let client = McpHttpClient::new(url, timeout)?;
    let headers =
        Headers::from_iter(headers.iter().map(header).collect::<anyhow::Result<Vec<_>>>()?);
    let config = StreamableHttpClientTransportConfig::with_uri(url.trim()).custom_headers(headers);
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

fn header((name, value): (&String, &String)) -> anyhow::Result<(HeaderName, HeaderValue)> {
    Ok((name.parse()?, value.parse()?))
}

impl McpHttpClient {
    fn new(url: &str, timeout: Duration) -> anyhow::Result<Self> {
        let address = BaseUrl::parse(url.split('?').next().unwrap_or(url))?;
        anyhow::ensure!(
            address.is_https() || address.is_loopback(),
            "plain http:// is allowed only for loopback addresses"
        );
        let proxy = Proxy::try_from_env().filter(|_| !address.is_loopback());
        let config = llm::http_config(address.is_https(), timeout)?.proxy(proxy);
        Ok(Self { agent: config.build().new_agent() })
    }
}

impl StreamableHttpClient for McpHttpClient {
    type Error = ureq::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _token: Option<String>,
        headers: Headers,
    ) -> HttpResult<StreamableHttpPostResponse> {
        let request = with_headers(self.agent.post(&*uri), session, headers)
            .content_type("application/json")
            .header("accept", "application/json, text/event-stream");
        let post = move || {
            let sent = request.send(serde_json::to_vec(&message)?);
            read_reply(sent.map_err(StreamableHttpError::Client)?, &message)
        };
        spawn_blocking(post).await?
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _token: Option<String>,
        headers: Headers,
    ) -> HttpResult<()> {
        let request = with_headers(self.agent.delete(&*uri), Some(session), headers);
        spawn_blocking(|| request.call()).await?.map(drop).map_err(StreamableHttpError::Client)
    }

    /// The agent takes no message from a server outside a call.
    async fn get_stream(
        &self,
        _uri: Arc<str>,
        _session: Option<Arc<str>>,
        _last_event: Option<String>,
        _token: Option<String>,
        _headers: Headers,
    ) -> HttpResult<BoxStream<'static, Result<Sse, sse_stream::Error>>> {
        Err(StreamableHttpError::ServerDoesNotSupportSse)
    }
}

fn with_headers<B>(
    mut request: RequestBuilder<B>,
    session: Option<Arc<str>>,
    headers: Headers,
) -> RequestBuilder<B> {
    for (name, value) in headers {
        request = request.header(name, value);
    }
    match session {
        Some(session) => request.header(SESSION_HEADER, &*session),
        None => request,
    }
}

fn read_reply(
    response: Response<Body>,
    sent: &ClientJsonRpcMessage,
) -> HttpResult<StreamableHttpPostResponse> {
    let (head, body) = response.into_parts();
    let session = head.headers.get(SESSION_HEADER).and_then(|id| Some(id.to_str().ok()?.into()));
    let is_stream = body.mime_type() == Some("text/event-stream");
    let body = body.into_reader().take(MAX_REPLY_BYTES);
    if !head.status.is_success() {
        let text = truncate_middle(&io::read_to_string(body).unwrap_or_default(), MAX_ERROR_BYTES);
        let refusal = format!("HTTP {} {text}", head.status);
        return Err(StreamableHttpError::UnexpectedServerResponse(refusal.into()));
    }
    Ok(match sent {
        ClientJsonRpcMessage::Request(_) if is_stream => {
            let events = SseStream::from_bytes_stream(chunks(body));
            StreamableHttpPostResponse::Sse(events.boxed(), session)
        }
        ClientJsonRpcMessage::Request(_) => {
            let reply = serde_json::from_str(&io::read_to_string(body)?)?;
            StreamableHttpPostResponse::Json(reply, session)
        }
        _ => StreamableHttpPostResponse::Accepted,
    })
}

/// Reads on a thread of its own, which a server that never ends its stream cannot hold up at exit.
fn chunks(mut body: impl Read + Send + 'static) -> impl Stream<Item = io::Result<Cursor<Vec<u8>>>> {
    let (sender, mut receiver) = mpsc::channel(1);
    thread::spawn(move || {
        let mut buffer = [0; 16 << 10];
        loop {
            let chunk = body.read(&mut buffer).map(|count| Cursor::new(buffer[..count].to_vec()));
            let is_last = !chunk.as_ref().is_ok_and(|chunk| !chunk.get_ref().is_empty());
            if sender.blocking_send(chunk).is_err() || is_last {
                break;
            }
        }
    });
    stream::poll_fn(move |context| receiver.poll_recv(context))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_only_for_loopback() {
        let is_accepted = |url| McpHttpClient::new(url, Duration::ZERO).is_ok();
        assert_eq!(
            ["http://[::1]:1/mcp?a=b", "http://mcp.example/mcp"].map(is_accepted),
            [true, false]
        );
    }
}
