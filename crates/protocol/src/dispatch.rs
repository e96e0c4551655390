//! Ties each request to its reply and to its handler, so that the compiler checks both ends.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Closed, DaemonRequest, Error, Result, SessionRequest};

pub trait Request: Into<AnyRequest> {
    type Reply: Serialize + DeserializeOwned;
}

/// The daemon's side of a request.
pub trait Handle<R: Request> {
    fn handle(&self, request: R) -> impl Future<Output = Result<R::Reply>> + Send;
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnyRequest {
    Stop,
    Daemon(Box<DaemonRequest>),
    Session(Box<SessionRequest>),
}

/// Its JSON and its reply's are the same in every version, so any client can stop any daemon.
pub struct StopDaemon;

impl Request for StopDaemon {
    type Reply = WithNote<Closed>;
}

impl From<StopDaemon> for AnyRequest {
    fn from(_: StopDaemon) -> Self {
        Self::Stop
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WithNote<T> {
    pub data: T,
    /// Something that the caller may not expect, for stderr.
    pub note: Option<String>,
}

impl<T> WithNote<T> {
    pub fn joining(data: T, notes: impl IntoIterator<Item = Option<String>>) -> Self {
        Self { data, note: notes.into_iter().flatten().reduce(|a, b| format!("{a}; {b}")) }
    }
}

/// A reply as it is sent: `{"Ok":…}` or `{"Err":…}`, and a newline.
pub struct ReplyLine(pub Vec<u8>);

impl ReplyLine {
    pub fn new(reply: Result<impl Serialize>) -> Self {
        let mut line = serde_json::to_vec(&reply).expect("a reply is plain data");
        line.push(b'\n');
        Self(line)
    }
}

impl From<Error> for ReplyLine {
    fn from(error: Error) -> Self {
        Self::new(Err::<(), _>(error))
    }
}

/// Makes an enum of these requests, whose `dispatch` needs a handler for each of them.
macro_rules! requests {
    ($(#[$doc:meta])* $group:ident in $variant:ident { $($request:ident => $reply:ty,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        #[allow(clippy::large_enum_variant, reason = "the whole enum is boxed")]
        pub enum $group { $($request($request),)* }

        impl $group {
            pub async fn dispatch(self, handler: &(impl Sync $(+ Handle<$request>)*)) -> ReplyLine {
                match self {
                    $(Self::$request(request) => ReplyLine::new(handler.handle(request).await),)*
                }
            }
        }

        $(impl Request for $request {
            type Reply = $reply;
        }

        impl From<$request> for AnyRequest {
            fn from(request: $request) -> Self {
                Self::$variant(Box::new($group::$request(request)))
            }
        })*
    };
}
