//! Verbs that look at a session.

use clap::Subcommand;
use serde_json::Value;
use shell_use_protocol::{
    CellList, CommandList, CommandSummary, EmphasisChange, FieldReply, FieldValue, GetCells,
    GetField, GetHistory, GetState, GetText, MatchList, NewOutput, ReadOutput, Result, ScreenText,
    Search, SessionState, to_json,
};
use shell_use_support::text::printable_json;

#[cfg(feature = "pictures")]
use super::screenshot::{Screenshot, ScreenshotResult};
use super::{Context, Outcome};
use crate::spec::Effect::{Other, ReadOnly};
use crate::spec::UsageEntry::{Beside, Line};
use crate::spec::{McpTool, ResultSpec, Topic, VerbSpec, returns, spec};

#[derive(Debug, Clone, Subcommand)]
#[command(defer = true)]
pub enum InspectVerb {
    /// Show the session's state and screen
    State,
    /// Print the screen
    Text(GetText),
    /// Save the screen as a PNG or SVG picture; with no file, print it
    #[cfg(feature = "pictures")]
    Screenshot(Screenshot),
    /// Print new output since the last `read`
    Read(ReadOutput),
    /// Find where text is on the screen
    Find(Search),
    /// Show cells with their colours and styles
    Cells(GetCells),
    /// Get one value, such as a command's output or exit code
    Get {
        #[command(flatten)]
        get: GetField,
        /// Print only the value, without the JSON around it
        #[arg(long)]
        raw: bool,
    },
    /// List the session's commands
    History,
}

pub const SPECS: &[VerbSpec] = &[
    spec(
        "text",
        ReadOnly,
        Some(McpTool::Screen),
        Line(Topic::Look, "text [--full] [--diff]", "print the screen"),
    ),
    spec("state", ReadOnly, Some(McpTool::Screen), Beside("text")),
    spec(
        "find",
        ReadOnly,
        Some(McpTool::Screen),
        Line(Topic::Look, "find TEXT", "locate text on the screen"),
    ),
    spec("cells", ReadOnly, Some(McpTool::Screen), Beside("find")),
    spec("screenshot", Other, Some(McpTool::Screenshot), Beside("text")),
    spec(
        "read",
        ReadOnly,
        Some(McpTool::Output),
        Line(Topic::Look, "read [--wait] [--grep RE]", "print new output since the last read"),
    ),
    spec(
        "get",
        ReadOnly,
        Some(McpTool::Output),
        Line(Topic::Look, "get output|exit-code|cwd", "print one value"),
    ),
    spec("history", ReadOnly, Some(McpTool::Output), Beside("get")),
];

pub const RESULTS: &[ResultSpec] = &[
    returns::<ScreenText>("text"),
    returns::<SessionState>("state"),
    returns::<MatchList>("find"),
    returns::<CellList>("cells"),
    #[cfg(feature = "pictures")]
    returns::<ScreenshotResult>("screenshot"),
    returns::<NewOutput>("read"),
    returns::<FieldReply>("get"),
    returns::<CommandList>("history"),
];

impl InspectVerb {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        match self {
            Self::State => context.show(GetState, state),
            Self::Text(request) => context.show(request, |it| with_emphasis(it.text, &it.emphasis)),
            #[cfg(feature = "pictures")]
            Self::Screenshot(screenshot) => screenshot.run(context),
            Self::Read(request) => {
                let limit = context.bounded(request.limit);
                context.send(ReadOutput { limit, ..request }).map(new_output)
            }
            Self::Find(search) => context.send(search).map(Outcome::data),
            Self::Cells(area) => context.send(area).map(Outcome::data),
            Self::Get { get, raw } => {
                let (max_output, exact) =
                    (context.max_output.unwrap_or(0), raw && context.prints_bytes);
                let mut reply = context.send(GetField { max_output, exact, ..get })?;
                let printed = reply.printed.take();
                let outcome = Outcome { printed, ..Outcome::data(&reply) };
                Ok(match reply.value {
                    _ if !raw => outcome,
                    Some(FieldValue::Text(text)) => outcome.with_plain(text),
                    other => outcome
                        .with_plain(other.map(|it| to_json(it).to_string()).unwrap_or_default()),
                })
            }
            Self::History => context.show(GetHistory, history),
        }
    }
}

/// On one line, and safe to print on a terminal.
fn inline(value: &Value) -> String {
    match value {
        Value::String(text) if !text.contains(char::is_control) => text.clone(),
        other => printable_json(other),
    }
}

/// Adds a line for each text whose colours alone say that it is selected.
pub(super) fn with_emphasis(text: String, emphasis: &EmphasisChange) -> String {
    let selected = emphasis.selected.iter().map(|text| format!("[{text} is now selected]"));
    let highlighted = emphasis.highlighted.iter().map(|it| format!("[{it} is now highlighted]"));
    let suggested = emphasis.suggestion.iter().map(|it| format!("[{it} is only suggested]"));
    let lines = Some(text).filter(|text| !text.is_empty()).into_iter();
    lines
        .chain(selected)
        .chain(highlighted)
        .chain(suggested)
        .reduce(|a, b| a + "\n" + &b)
        .unwrap_or_default()
}

fn new_output(reply: NewOutput) -> Outcome {
    // Silence would look like a program that has more to say.
    let warning = reply.exited.filter(|_| reply.output.is_empty() && reply.matches.is_none());
    let warning = warning.map(|code| {
        let signal = reply.signal.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        format!(
            "the program has exited with status {code}{signal}, and all its output has been read"
        )
    });
    let warning = warning.or((reply.matches == Some(0)).then(|| "no new line matches".into()));
    Outcome { warning, ..Outcome::data(&reply).with_plain(reply.output) }
}

fn state(state: SessionState) -> String {
    let (json, rarely_set) = (to_json(&state), ["signal", "recording_error"]);
    let is_shown = |&(key, value): &(&String, &Value)| {
        key != "text" && !(value.is_null() && rarely_set.contains(&key.as_str()))
    };
    let fields = json.as_object().into_iter().flatten().filter(is_shown);
    fields.map(|(key, value)| format!("{key}: {}\n", inline(value))).collect::<String>()
        + &state.text
}

fn history(list: CommandList) -> String {
    let line = |CommandSummary { number, command, exit_code, duration_ms, running, .. }| {
        let status = match (exit_code, running) {
            (_, true) => "running".into(),
            (None, _) => "exit ?".into(),
            (Some(code), _) => format!("exit {code}"),
        };
        format!("{number}\t{status}\t{duration_ms} ms\t{}", inline(&to_json(command)))
    };
    list.commands.into_iter().map(line).collect::<Vec<_>>().join("\n")
}
