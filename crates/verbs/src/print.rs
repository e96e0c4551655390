//! How a result looks, as text or as the JSON envelope.

use std::io::{ErrorKind, IsTerminal, Write, stderr, stdout};
use std::process::ExitCode;

use serde_json::{Map, Value};
use shell_use_protocol::{Code, ErrorData, Printed, Result, to_json};
use shell_use_support::text::printable_json;

use super::{Outcome, printed};

pub fn result(result: Result<Outcome>, json: bool) -> ExitCode {
    let code = result.as_ref().map_or_else(|error| error.kind() as u8, |_| 0);
    let needs_line_end = stdout().is_terminal();
    ExitCode::from(write_result(result, json.then(Map::new), needs_line_end).map_or_else(
        |error| {
            progress(&error.message);
            error.kind() as u8
        },
        |()| code,
    ))
}

/// With `json`, as an envelope that has those fields too. An error is one of printing.
pub fn show(result: Result<Outcome>, json: Option<Map<String, Value>>) -> Result<()> {
    write_result(result, json, true)
}

/// It `needs_line_end` if more will follow, such as another result or a prompt.
fn write_result(
    mut result: Result<Outcome>,
    json: Option<Map<String, Value>>,
    needs_line_end: bool,
) -> Result<()> {
    let bytes = take_printed(&mut result).map(printed::open).transpose()?;
    let (out, err) = match json {
        Some(more) => (printable_json(Value::from(envelope(result, more))), String::new()),
        None => plain(result),
    };
    let printed = match bytes {
        Some(bytes) if out.is_empty() => printed::copy_to_stdout(bytes, needs_line_end),
        _ if out.is_empty() => Ok(false),
        _ => printed::copy_to_stdout((out + "\n").as_bytes(), false),
    };
    // Both streams often go to one reader.
    let separator = if matches!(printed, Ok(true)) && !err.is_empty() { "\n" } else { "" };
    progress(&format!("{separator}{err}"));
    match printed {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Code::CannotWrite.error(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

fn take_printed(result: &mut Result<Outcome>) -> Option<Printed> {
    match result {
        Ok(outcome) => outcome.printed.take(),
        Err(error) => match error.data.as_deref_mut()? {
            ErrorData::Exec(result) => result.printed.take(),
            _ => None,
        },
    }
}

/// A line for people, on standard error.
pub fn progress(text: &str) {
    line(stderr(), text).ok();
}

pub fn can_ask() -> bool {
    std::io::stdin().is_terminal() && stderr().is_terminal()
}

/// Anything but a yes, even the end of the input, is a no.
pub fn ask(question: &str) -> bool {
    if std::io::stdin().is_terminal() {
        shell_use_sys::discard_typed_ahead();
    }
    write!(stderr(), "{question} [y/N] ").ok();
    let answer = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

/// On a stream that is a terminal.
pub fn wants_colors() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

fn line(mut stream: impl Write, text: &str) -> std::io::Result<()> {
    if text.is_empty() { Ok(()) } else { stream.write_all(format!("{text}\n").as_bytes()) }
}

pub fn envelope(result: Result<Outcome>, more: Map<String, Value>) -> Map<String, Value> {
    let mut fields = Map::from_iter([("ok".into(), result.is_ok().into())]);
    let (data, note) = match result {
        Ok(Outcome { data, names, note, .. }) => {
            fields.extend(names.map(|(field, names)| (field.into(), to_json(names))));
            (data, note)
        }
        Err(mut error) => {
            let data = error.data.take().map(|data| data.into_json());
            fields.extend(to_json(error).as_object().cloned().unwrap_or_default());
            (data, None)
        }
    };
    fields.extend(data.map(|data| ("data".into(), data)));
    fields.extend(note.map(|note| ("note".into(), note.into())));
    fields.extend(more);
    fields
}

/// What goes to stdout and to stderr.
fn plain(result: Result<Outcome>) -> (String, String) {
    let error = match result {
        Ok(Outcome { data, plain, note, warning, .. }) => {
            let notes: Vec<_> = note.into_iter().chain(warning).collect();
            return (
                plain
                    .or_else(|| Some(printable_json(format_args!("{:#}", data?))))
                    .unwrap_or_default(),
                notes.join("\n"),
            );
        }
        Err(error) => error,
    };
    let message = error.message_with_hint();
    // A command that failed has its output all the same, or its screen if it took all of that.
    match (&error.screen, error.data.as_deref()) {
        (Some(screen), Some(ErrorData::Exec(_))) => (screen.clone(), message),
        (Some(screen), _) => (String::new(), format!("{message}\n\nTerminal content:\n{screen}")),
        (None, _) => (error.output().unwrap_or_default().into(), message),
    }
}
