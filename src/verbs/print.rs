//! How a result looks, as text or as the JSON envelope.

use std::io::{ErrorKind, Write, stderr, stdout};
use std::process::ExitCode;

use serde_json::{Map, Value, json};

use super::Outcome;
use crate::protocol::{Error, Result};

pub fn result(result: Result<Outcome>, json: bool) -> ExitCode {
    let code = result.as_ref().map_or_else(|error| error.kind as u8, |_| 0);
    ExitCode::from(show(result, json.then(Map::new)).map_or_else(
        |error| {
            progress(&error.message);
            error.kind as u8
        },
        |()| code,
    ))
}

/// With `json`, as an envelope that has those fields too. An error is one of printing.
pub fn show(result: Result<Outcome>, json: Option<Map<String, Value>>) -> Result<()> {
    let (out, err) = match json {
        Some(more) => (envelope(result, more).to_string(), String::new()),
        None => plain(result),
    };
    let printed = line(stdout(), &out);
    progress(&err);
    match printed {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::internal(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// A line for people, on standard error.
pub fn progress(text: &str) {
    line(stderr(), text).ok();
}

/// On a stream that is a terminal.
pub fn wants_colors() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

fn line(mut stream: impl Write, text: &str) -> std::io::Result<()> {
    if text.is_empty() { Ok(()) } else { stream.write_all(format!("{text}\n").as_bytes()) }
}

fn envelope(result: Result<Outcome>, more: Map<String, Value>) -> Value {
    let mut fields = Map::from_iter([("ok".into(), result.is_ok().into())]);
    match result {
        Ok(Outcome { data, beside, note, .. }) => {
            fields.extend(beside);
            fields.extend(data.map(|data| ("data".into(), data)));
            fields.extend(note.map(|note| ("note".into(), note.into())));
        }
        Err(error) => fields.extend(json!(error).as_object().cloned().unwrap_or_default()),
    }
    fields.extend(more);
    fields.into()
}

/// `--wait` succeeds however the command ends, and its text alone would not tell.
fn bad_end(data: &Value) -> Option<String> {
    let code = data["exit_code"].as_i64().filter(|&code| code != 0)?;
    data["settled"].is_string().then(|| format!("it ended with exit code {code}"))
}

/// What goes to stdout and to stderr.
fn plain(result: Result<Outcome>) -> (String, String) {
    match result {
        Ok(Outcome { data, plain, note, .. }) => {
            let notes: Vec<_> = note.into_iter().chain(data.as_ref().and_then(bad_end)).collect();
            (plain.or(data.map(|data| format!("{data:#}"))).unwrap_or_default(), notes.join("\n"))
        }
        Err(Error { mut message, hint, screen, data, .. }) => {
            if let Some(hint) = hint {
                message += &format!("\nhint: {hint}");
            }
            // A command that failed has its output all the same, and that says more than the screen.
            let output = data.as_ref().and_then(|data| data["output"].as_str());
            match (output, screen) {
                (Some(_), Some(screen))
                    if data.as_ref().is_some_and(|data| data["status"].is_string()) =>
                {
                    (screen, message)
                }
                (_, Some(screen)) => {
                    (String::new(), format!("{message}\n\nTerminal content:\n{screen}"))
                }
                (output, None) => (output.unwrap_or_default().into(), message),
            }
        }
    }
}
