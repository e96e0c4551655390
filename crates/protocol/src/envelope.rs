//! A request's line. Any program may write to the socket, so whatever the command line checks is
//! checked here again.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_term::{KeyCode, KeyToken};

use crate::{
    AnyRequest, Code, DaemonRequest, Error, Exec, Input, MAX_INPUT_BYTES, ProjectScope, Result,
    Secret, SendInput, SessionKey, SessionName, SessionRequest, Timeouts, quote, shares_daemon,
};

/// Any change to the protocol's source changes it. A daemon serves only its own version.
pub const VERSION: u32 =
    include!(concat!(env!("OUT_DIR"), "/protocol_version")) ^ shell_use_term::VALUES_VERSION;
/// The version that [`StopIfUnused`] is always sent as, so that any daemon reads it.
const STOP_IF_UNUSED_VERSION: u32 = 4;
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
    pub project: ProjectScope,
    pub verbose: bool,
    /// The caller's `SHELL_USE_TIMEOUT_*` variables.
    pub timeouts: Timeouts,
    /// The session masks these from now on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<Secret>,
    /// It keeps these out of its files, but returns them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub detected_secrets: Vec<Secret>,
    /// The daemon finds this out, and no caller can say it.
    #[serde(skip)]
    pub is_in_other_sandbox: bool,
}

impl Caller {
    /// The session that an `open` makes.
    pub fn own_session(&self) -> SessionKey {
        SessionKey { name: self.session.clone(), project: self.project.own().clone() }
    }

    /// The sessions that its name may mean, the nearest first.
    pub fn candidates(&self) -> impl Iterator<Item = SessionKey> {
        self.project.candidates(&self.session)
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Envelope {
    pub protocol: u32,
    /// The caller wants its commands to run in the daemon's sandbox. That lets no caller out of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub accepts_other_sandbox: bool,
    pub caller: Caller,
    pub request: AnyRequest,
}

impl Envelope {
    pub fn new(caller: Caller, request: AnyRequest) -> Self {
        let protocol = if request.is_stop_if_unused() { STOP_IF_UNUSED_VERSION } else { VERSION };
        Self { protocol, accepts_other_sandbox: shares_daemon(), caller, request }
    }

    /// Of a client with another version, it takes only the two requests that stop the daemon.
    pub fn parse(line: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            protocol: u32,
        }
        #[derive(Deserialize)]
        struct BareRequest {
            request: AnyRequest,
        }

        let problem: String = match serde_json::from_slice::<Self>(line) {
            Ok(envelope) if envelope.protocol == VERSION => {
                if matches!(&envelope.request, AnyRequest::Daemon(it) if matches!(**it, DaemonRequest::RunOnce(_)))
                {
                    return Err(Code::BadRequest.error("`once` does not run in the daemon"));
                }
                return envelope.request.check().map(|()| envelope);
            }
            Ok(_) => String::new(),
            Err(error) => error.to_string().chars().take(MAX_PROBLEM_CHARS).collect(),
        };
        let Some(Version { protocol }) =
            serde_json::from_slice(line).ok().filter(|it: &Version| it.protocol != VERSION)
        else {
            let message = format!("the daemon cannot read the request: {problem}");
            return Err(Code::BadRequest.error(message));
        };
        if let Ok(BareRequest { request }) = serde_json::from_slice(line)
            && (matches!(request, AnyRequest::Stop) || request.is_stop_if_unused())
        {
            return Ok(Self::new(Caller::default(), request));
        }
        let message = format!(
            "the running daemon (shell-use {}) speaks protocol {VERSION}, and this request needs \
             protocol {protocol}",
            env!("CARGO_PKG_VERSION"),
        );
        let hint = "its sessions are still running; `shell-use daemon stop --all` ends them and \
            the daemon";
        Err(Code::ProtocolMismatch.error(message).with_hint(hint))
    }
}

impl AnyRequest {
    pub fn is_stop_if_unused(&self) -> bool {
        matches!(self, Self::Daemon(it) if matches!(**it, DaemonRequest::StopIfUnused(_)))
    }

    /// What the types alone do not rule out.
    pub fn check(&self) -> Result<()> {
        let Self::Session(request) = self else { return Ok(()) };
        match &**request {
            SessionRequest::Exec(Exec { cwd: Some(cwd), .. }) if cwd.contains(char::is_control) => {
                Err(Error::usage(format!(
                    "cannot run in {}: it has a control character",
                    quote(cwd)
                )))
            }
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
