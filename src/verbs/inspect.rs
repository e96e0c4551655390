//! Verbs that look at a session.

use std::fs;

use anyhow::Context as _;
use clap::Subcommand;
use serde_json::{Value, json};

use super::screenshot::Screenshot;
use super::{Context, Outcome, bare, items};
use crate::engine::daemon;
use crate::media::cast;
use crate::protocol::{
    Cells, Error, Extent, Get, Inspect, Read, Result, Search, SessionName, SessionRequest,
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Show the session's state and screen
    State,
    /// Print the screen
    Text(Extent),
    /// Save the screen as a PNG or SVG picture; with no file, print it
    Screenshot(Screenshot),
    /// Print what is new since the last `read`
    Read(Read),
    /// Find where a text shows
    Find(Search),
    /// Show cells with their colours and styles
    Cells(Cells),
    /// Get one fact, such as the last command's output or exit code
    Get {
        #[command(flatten)]
        get: Get,
        /// Print the bare value
        #[arg(long)]
        raw: bool,
    },
    /// List the session's commands
    History,
    /// Print a session's asciicast recording, live or closed
    GetRecording {
        /// Which session [default: the current one]
        #[arg(value_name = "SESSION")]
        name: Option<SessionName>,
    },
}

/// How data reads without `--json`.
type Format = fn(&Value) -> String;

impl Verb {
    pub(super) fn run(self, context: &mut Context) -> Result<Outcome> {
        let (request, plain): (_, Option<Format>) = match self {
            Self::GetRecording { name } => return recording(context, name),
            Self::State => (Inspect::State, Some(state)),
            Self::Screenshot(screenshot) => return screenshot.run(context),
            Self::Text(extent) => (Inspect::Text(extent), Some(|data| bare(&data["text"]))),
            Self::Read(read) => (Inspect::Read(read), Some(|data| bare(&data["output"]))),
            Self::Find(search) => (Inspect::Find(search), None),
            Self::Cells(cells) => (Inspect::Cells(cells), None),
            Self::Get { get, raw: true } => (Inspect::Get(get), Some(|data| bare(&data["value"]))),
            Self::Get { get, raw: false } => (Inspect::Get(get), None),
            Self::History => (Inspect::History, Some(history)),
        };
        let outcome = Outcome::from(context.ask_session(SessionRequest::Inspect(request))?);
        Ok(match plain {
            Some(plain) => outcome.shown_as(plain),
            None => outcome,
        })
    }
}

/// On one line, and safe to print on a terminal.
fn inline(value: &Value) -> String {
    match value {
        Value::String(text) if !text.contains(char::is_control) => text.clone(),
        other => other.to_string(),
    }
}

fn state(data: &Value) -> String {
    let rarely_set = ["signal", "recording_error"];
    let shown = |&(key, value): &(&String, &Value)| {
        key != "text" && !(value.is_null() && rarely_set.contains(&key.as_str()))
    };
    let fields = data.as_object().into_iter().flatten().filter(shown);
    fields.map(|(key, value)| format!("{key}: {}\n", inline(value))).collect::<String>()
        + &bare(&data["text"])
}

fn history(data: &Value) -> String {
    let line = |entry: &Value| {
        let status = match (&entry["exit_code"], entry["running"] == true) {
            (_, true) => "running".into(),
            (Value::Null, _) => "exit ?".into(),
            (code, _) => format!("exit {code}"),
        };
        format!(
            "{}\t{status}\t{} ms\t{}",
            entry["number"],
            entry["duration_ms"],
            inline(&entry["command"])
        )
    };
    items(&data["commands"]).iter().map(line).collect::<Vec<_>>().join("\n")
}

fn recording(context: &Context, name: Option<SessionName>) -> Result<Outcome> {
    let name = name.map(|name| context.preset.session(name)).transpose()?;
    let name = name.as_ref().unwrap_or(&context.to.session);
    daemon::mend_abandoned_recordings(&context.client.home);
    let path = cast::latest(&context.client.home, name);
    let path = path.ok_or_else(|| Error::missing_recording(&name))?;
    let mut bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    // The last event may be half written, by a live daemon or a killed one.
    let Some(end) = memchr::memrchr(b'\n', &bytes) else {
        return Err(Error::no_session(format!("the recording {} is empty", path.display()))
            .with_hint("the disk may have been full"));
    };
    bytes.truncate(end + 1);
    let cast =
        String::from_utf8(bytes).with_context(|| format!("cannot read {}", path.display()))?;
    let plain = Some(cast.trim_end().into());
    // `json!` would copy it.
    let mut data = json!({ "path": path.display().to_string() });
    data["cast"] = cast.into();
    Ok(Outcome { data: Some(data), plain, ..Outcome::default() })
}
