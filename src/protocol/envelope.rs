//! A request's line. Any program may write to the socket, so whatever the command line checks is
//! checked here again.

use super::*;

/// The longest request line that the daemon reads. Leaves room for the largest input, escaped.
pub const MAX_REQUEST_BYTES: usize = 8 * MAX_INPUT_BYTES;
/// What a new daemon prints once it listens.
pub const READY: &str = "ready";
const MAX_KEYS: usize = 100_000;
/// serde quotes the value that it rejects, whatever its size.
const MAX_PROBLEM_CHARS: usize = 400;

/// Which session a request is about, and how its caller wants it handled.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Caller {
    pub session: SessionName,
    pub verbose: bool,
    /// The caller's `SHELL_USE_TIMEOUT_*` variables.
    pub timeouts: Timeouts,
    /// The session masks these from now on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<Secret>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Envelope {
    /// The oldest version that reads the request rightly.
    pub protocol: u32,
    /// The client's own version, which one of version 3 does not send.
    pub client: Option<u32>,
    /// If it is not the daemon's, the request is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox_id: Option<String>,
    pub caller: Caller,
    pub request: AnyRequest,
}

impl Envelope {
    pub fn new(caller: Caller, request: AnyRequest) -> Self {
        let protocol = request.newest_feature(&caller).map_or(OLDEST_VERSION, |it| it.version);
        Self { protocol, client: Some(VERSION), sandbox_id: None, caller, request }
    }

    pub fn parse(line: &[u8]) -> Result<Self> {
        /// What every version sends.
        #[derive(Deserialize)]
        struct AnyVersion {
            protocol: u32,
        }
        #[derive(Deserialize)]
        struct BareRequest<'a> {
            request: &'a str,
        }

        let is_known = |protocol| (OLDEST_VERSION..=VERSION).contains(&protocol);
        let problem: String = match serde_json::from_slice::<Self>(line) {
            Ok(envelope) if is_known(envelope.protocol) => {
                return envelope.request.check().map(|()| envelope);
            }
            Ok(_) => String::new(),
            Err(error) => error.to_string().chars().take(MAX_PROBLEM_CHARS).collect(),
        };
        let is_stop = |bare: BareRequest<'_>| bare.request == "stop";
        match serde_json::from_slice(line) {
            Ok(_) if serde_json::from_slice(line).is_ok_and(is_stop) => Ok(Self::new(Caller::default(), AnyRequest::Stop)),
            Ok(AnyVersion { protocol }) if !is_known(protocol) => Err(Code::ProtocolMismatch.error(format!(
                "the running daemon (shell-use {}) speaks protocol {VERSION}, and this request needs protocol {protocol}",
                env!("CARGO_PKG_VERSION"),
            ))
            .with_hint("its sessions are still running; `shell-use daemon stop --all` ends them \
                and the daemon")),
            _ => Err(Code::BadRequest.error(format!("the daemon cannot read the request: {problem}"))),
        }
    }
}

impl AnyRequest {
    fn check(&self) -> Result<()> {
        let Self::Session(request) = self else { return Ok(()) };
        match &**request {
            SessionRequest::Exec(exec) => check_input_size(exec.command.len()),
            SessionRequest::SendInput(SendInput { input, .. }) => match input {
                Input::Type(text) | Input::Submit(text) | Input::Paste(text) => {
                    check_input_size(text.len())
                }
                Input::Write(base64) => {
                    check_input_size(base64.trim_end_matches('=').len() * 3 / 4)
                }
                Input::Keys(tokens) => check_keys(tokens),
                Input::Mouse(_) | Input::Focus(_) | Input::Nothing => Ok(()),
            },
            _ => Ok(()),
        }
    }
}

pub fn request_too_long() -> Error {
    Code::LimitExceeded.error(format!("the request is over the limit of {MAX_REQUEST_BYTES} bytes"))
}

pub fn check_input_size(bytes: usize) -> Result<()> {
    if bytes > MAX_INPUT_BYTES {
        return Err(Code::LimitExceeded.error(format!(
            "the input is over the limit of {MAX_INPUT_BYTES} bytes, so nothing was sent"
        )));
    }
    Ok(())
}

fn check_keys(tokens: &[KeyToken]) -> Result<()> {
    if tokens.len() > MAX_KEYS {
        return Err(Code::LimitExceeded.error(format!(
            "the number of keys is over the limit of {MAX_KEYS}, so nothing was sent"
        )));
    }
    let size = |token: &KeyToken| match token {
        KeyToken::Text(text) => Ok(text.len()),
        KeyToken::Key(key) => match key.code {
            KeyCode::Function(n @ (0 | 13..)) => Err(Error::usage(format!("there is no key F{n}"))),
            _ => Ok(1),
        },
    };
    check_input_size(tokens.iter().map(size).sum::<Result<_>>()?)
}
