//! A request's line.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Stdin};
use std::path::PathBuf;

use regex::regex;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use shell_use_protocol::{
    Error, MAX_REQUEST_BYTES, Result, SessionName, Timeouts, request_too_long,
};
use shell_use_support::files;

/// A number or a string that no other call under way has.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an id must be a whole number or a string")]
pub enum CallId {
    Number(i64),
    Text(String),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RpcRequest {
    pub id: CallId,
    pub method: String,
    #[serde(default)]
    pub params: Map<String, Value>,
    pub session: Option<SessionName>,
    /// A folder of the project that the session belongs to. By default that is `directory`.
    pub project: Option<PathBuf>,
    /// A session that this call opens is closed when the input ends.
    #[serde(default)]
    pub own: bool,
    /// The client's name for the test that the call belongs to.
    pub test: Option<String>,
    /// Where the call stands in that test's source.
    pub location: Option<SourceLine>,
    /// For a session that has none of its own.
    #[serde(default)]
    pub timeouts: Timeouts,
    /// Stands in for the server's working directory.
    pub directory: Option<PathBuf>,
    /// Stands in for all of the server's variables.
    pub environment: Option<BTreeMap<String, String>>,
    /// The client's own files that the call may read, in base64, by their relative paths.
    pub files: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct SourceLine {
    pub file: PathBuf,
    pub line: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CancelCall {
    /// The call to end. One that has ended already is no error.
    pub id: CallId,
}

/// A line that is refused, with its id if that can be told.
pub type BadLine = (Option<CallId>, Box<Error>);

pub struct RequestReader {
    input: BufReader<Stdin>,
    /// A line that is too long is refused at once, and the next call skips the rest of it.
    is_in_long_line: bool,
}

impl RequestReader {
    pub fn from_stdin() -> Self {
        Self { input: BufReader::with_capacity(64 << 10, io::stdin()), is_in_long_line: false }
    }

    /// `None` at the end of the input. Blank lines are skipped.
    pub fn read(&mut self) -> Option<Result<RpcRequest, BadLine>> {
        let input = &mut self.input;
        if std::mem::take(&mut self.is_in_long_line) {
            input.skip_until(b'\n').ok()?;
        }
        loop {
            let mut line = Vec::new();
            let length =
                input.take(MAX_REQUEST_BYTES as u64 + 1).read_until(b'\n', &mut line).ok()?;
            if length > MAX_REQUEST_BYTES {
                self.is_in_long_line = !line.ends_with(b"\n");
                return Some(Err((id_in(&line), request_too_long().into())));
            }
            let json = files::without_bom(&line).trim_ascii();
            if length == 0 || !json.is_empty() {
                let refuse = |error| (id_in(json), invalid("request", &error).into());
                return (length > 0).then(|| serde_json::from_slice(json).map_err(refuse));
            }
        }
    }
}

/// Even of a line that is no JSON, since its client would otherwise wait for ever.
fn id_in(line: &[u8]) -> Option<CallId> {
    #[derive(Deserialize)]
    struct WithId {
        id: CallId,
    }
    serde_json::from_slice(line).map(|WithId { id }| id).ok().or_else(|| {
        let start = String::from_utf8_lossy(&line[..line.len().min(256)]);
        let id = regex!(r#"^\s*\{\s*"id"\s*:\s*(-?\d+|"[^"]*")\s*,"#).captures(&start)?;
        serde_json::from_str(&id[1]).ok()
    })
}

fn invalid(what: &str, error: &serde_json::Error) -> Error {
    // serde quotes the value that it rejects, whatever its size.
    Error::usage(format!("bad {what}: {:.400}", error.to_string()))
}

impl RpcRequest {
    /// Those of a method that is no verb.
    pub fn take_params<T: DeserializeOwned>(&mut self) -> Result<T> {
        let params = std::mem::take(&mut self.params).into();
        serde_json::from_value(params).map_err(|error| invalid("params", &error))
    }
}
