//! From a line to a request. Any program may write to the socket, so whatever the command line
//! checks is checked here again.

use serde::Deserialize;

use super::{
    Envelope, Error, Input, KeyCode, MAX_INPUT_BYTES, MAX_REQUEST_BYTES, Request, Result,
    SessionRequest, Stroke, VERSION,
};

const MAX_KEYS: usize = 100_000;
/// serde quotes the value that it rejects, whatever its size.
const MAX_PROBLEM_CHARS: usize = 400;

impl Envelope {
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

        let problem: String = match serde_json::from_slice::<Self>(line) {
            Ok(envelope) if envelope.protocol == VERSION => {
                return envelope.request.check().map(|()| envelope);
            }
            Ok(_) => String::new(),
            Err(error) => error.to_string().chars().take(MAX_PROBLEM_CHARS).collect(),
        };
        let is_stop = |bare: BareRequest<'_>| bare.request == "stop";
        match serde_json::from_slice(line) {
            Ok(_) if serde_json::from_slice(line).is_ok_and(is_stop) => Ok(Self::new(Request::Stop)),
            Ok(AnyVersion { protocol }) if protocol != VERSION => Err(Error::daemon(format!(
                "the running daemon (shell-use {}) speaks protocol {VERSION}, and this client speaks protocol {protocol}",
                env!("CARGO_PKG_VERSION"),
            ))
            .with_hint("its sessions are untouched; `shell-use daemon stop --all` ends them and the daemon")),
            _ => Err(Error::daemon(format!("the daemon cannot read the request: {problem}"))),
        }
    }
}

impl Request {
    fn check(&self) -> Result<()> {
        let Self::Session(request) = self else { return Ok(()) };
        match request {
            SessionRequest::Exec(exec) => check_input_size(exec.command.len()),
            SessionRequest::Input(input, _) => match input {
                Input::Type(text) | Input::Submit(text) | Input::Paste(text) => {
                    check_input_size(text.len())
                }
                Input::Write(base64) => {
                    check_input_size(base64.trim_end_matches('=').len() * 3 / 4)
                }
                Input::Keys(strokes) => check_strokes(strokes),
                Input::Mouse(_) | Input::Nothing => Ok(()),
            },
            _ => Ok(()),
        }
    }
}

pub fn request_too_long() -> Error {
    Error::usage(format!("the request is over the limit of {MAX_REQUEST_BYTES} bytes"))
}

pub fn check_input_size(bytes: usize) -> Result<()> {
    if bytes > MAX_INPUT_BYTES {
        return Err(Error::usage(format!(
            "the input is over the limit of {MAX_INPUT_BYTES} bytes, so nothing was sent"
        )));
    }
    Ok(())
}

fn check_strokes(strokes: &[Stroke]) -> Result<()> {
    if strokes.len() > MAX_KEYS {
        return Err(Error::usage(format!(
            "the keys are over the limit of {MAX_KEYS}, so nothing was sent"
        )));
    }
    let size = |stroke: &Stroke| match stroke {
        Stroke::Text(text) => Ok(text.len()),
        Stroke::Key(key) => match key.code {
            KeyCode::Function(n @ (0 | 13..)) => Err(Error::usage(format!("there is no key F{n}"))),
            _ => Ok(1),
        },
    };
    check_input_size(strokes.iter().map(size).sum::<Result<_>>()?)
}
