//! Verbs that annotate, list, print and export recordings.

use anyhow::Context as _;
use clap::Subcommand;
use schemars::JsonSchema;
use serde::Serialize;
use shell_use_media::cast::{self, RecordingFile};
use shell_use_protocol::{
    AddMarker, Code, EditRecording, Error, ErrorKind, MarkerLabel, Project, Result, SessionName,
    Sleep,
};

#[cfg(feature = "pictures")]
use super::export::{Export, ExportResult};
use super::{Context, Outcome};
use crate::spec::Effect::{ControlsSession, Other, ReadOnly};
use crate::spec::UsageEntry::{Beside, Line};
use crate::spec::{McpTool, ResultSpec, Topic, VerbSpec, returns, spec};

const MAX_PAUSE_MS: i64 = 3_600_000;

#[derive(Debug, Clone, Subcommand)]
#[command(defer = true)]
pub enum RecordingVerb {
    /// Add a marker to the recording
    Mark {
        /// The marker's text
        #[arg(value_parser = |label: &str| MarkerLabel::try_from(label.to_owned()))]
        label: MarkerLabel,
    },
    /// Leave everything from here until `show` out of exported recordings
    Hide,
    /// Include what follows in exported recordings again, after `hide`
    Show,
    /// Add a pause to exported recordings, without actually waiting
    Pause {
        /// The length of the pause, in milliseconds
        #[arg(value_name = "MS", value_parser = clap::value_parser!(u32).range(..=MAX_PAUSE_MS))]
        milliseconds: u32,
    },
    /// Let the program run for this long, as for an animation in a demo
    Sleep {
        /// The time, in milliseconds
        #[arg(value_name = "MS", value_parser = clap::value_parser!(u32).range(..=MAX_PAUSE_MS))]
        milliseconds: u32,
    },
    /// In a script, type at this pace from now on, except between `hide` and `show`
    TypingDelay {
        /// The time between two keys of `type`, `submit` and `press`; 0 sends them at once
        #[arg(value_name = "MS", value_parser = clap::value_parser!(u64).range(..=60_000))]
        milliseconds: u64,
    },
    /// List the project's recordings, oldest first, with their size and age
    Recordings {
        /// List every project's, each with its project
        #[arg(short, long)]
        all: bool,
    },
    /// Print the asciicast recording of a live or closed session
    GetRecording {
        /// Which session [default: the current one]
        #[arg(value_name = "SESSION")]
        name: Option<SessionName>,
    },
    /// Turn a recording into a GIF, a browser replay, a video, a picture or text
    #[cfg(feature = "pictures")]
    Export(Box<Export>),
}

pub const SPECS: &[VerbSpec] = &[
    spec("mark", ControlsSession, Some(McpTool::Control), Line(Topic::Record, "mark LABEL", "")),
    spec("hide", ControlsSession, None, Beside("mark")),
    spec("show", ControlsSession, None, Beside("mark")),
    spec("pause", ControlsSession, None, Beside("mark")),
    spec("sleep", ControlsSession, None, Beside("mark")),
    spec("typing-delay", Other, None, Beside("mark")),
    spec("recordings", ReadOnly, None, Beside("export")),
    spec("get-recording", ReadOnly, None, Beside("export")),
    spec(
        "export",
        Other,
        None,
        Line(Topic::Record, "export [SESSION] -o FILE.gif|html|mp4|svg", ""),
    ),
];

pub const RESULTS: &[ResultSpec] = &[
    returns::<RecordingList>("recordings"),
    returns::<RecordingText>("get-recording"),
    #[cfg(feature = "pictures")]
    returns::<ExportResult>("export"),
];

#[derive(Serialize, JsonSchema)]
struct RecordingText<'a> {
    path: &'a str,
    /// The asciicast file.
    cast: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct RecordingList {
    recordings: Vec<RecordingSummary>,
    total_bytes: u64,
}

#[derive(Serialize, JsonSchema)]
struct RecordingSummary {
    session: String,
    /// A recording that is older than projects has none.
    project: Option<Project>,
    path: String,
    bytes: u64,
    /// Since its last event.
    age_ms: u64,
}

impl RecordingVerb {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        match self {
            Self::Mark { label } => context.send(AddMarker(label)).map(Outcome::from),
            Self::Hide => hide(context).map(Outcome::from),
            Self::Show => show(context).map(Outcome::from),
            Self::Pause { milliseconds } => {
                context.send(EditRecording::Pause(milliseconds)).map(Outcome::from)
            }
            Self::Sleep { milliseconds } => context.send(Sleep(milliseconds)).map(Outcome::from),
            Self::TypingDelay { .. } if context.defaults.script_folder().is_none() => {
                Err(Error::usage("`typing-delay` works only in a script")
                    .with_hint("use `type --delay`"))
            }
            Self::TypingDelay { milliseconds } => {
                context.defaults.typing_delay = Some(milliseconds).filter(|&it| it > 0);
                Ok(Outcome::default())
            }
            Self::Recordings { all } => Ok(list(context, all)),
            Self::GetRecording { name } => recording(context, name),
            #[cfg(feature = "pictures")]
            Self::Export(export) => export.run(context),
        }
    }
}

/// In a script it may come first, and then holds for the sessions that are opened.
fn hide(context: &mut Context) -> Result<()> {
    if context.defaults.script_folder().is_none() {
        return context.send(EditRecording::Hide);
    }
    context.hidden.get_or_insert_default().insert(context.caller.session.clone());
    edit_if_open(context, EditRecording::Hide)
}

fn show(context: &mut Context) -> Result<()> {
    let Some(mut hidden) = context.hidden.take() else {
        return context.send(EditRecording::Show);
    };
    let own = context.caller.session.clone();
    hidden.insert(own.clone());
    let result = hidden.into_iter().try_for_each(|session| {
        context.caller.session = session;
        edit_if_open(context, EditRecording::Show)
    });
    context.caller.session = own;
    result
}

fn edit_if_open(context: &mut Context, edit: EditRecording) -> Result<()> {
    match context.send(edit) {
        Err(error) if error.code.kind() == ErrorKind::NoSession => Ok(()),
        result => result,
    }
}

fn recording(context: &Context, name: Option<SessionName>) -> Result<Outcome> {
    let name = name.map(|name| context.names.session(name)).transpose()?;
    let name = name.as_ref().unwrap_or(&context.caller.session);
    cast::repair_if_abandoned(context.client.home());
    let file = cast::latest(context.client.home(), &context.caller.project, name)?;
    let path = file.display().to_string();
    let bytes = std::fs::read(&file).with_context(|| format!("cannot read {path}"))?;
    // The last event may be half written, by a live daemon or a killed one.
    let Some(end) = memchr::memrchr(b'\n', &bytes) else {
        let error = Code::RecordingNotFound.error(format!("the recording {path} is empty"));
        return Err(error.with_hint("the disk may have been full"));
    };
    let cast = str::from_utf8(&bytes[..=end]).with_context(|| format!("cannot read {path}"))?;
    Ok(Outcome::data(RecordingText { path: &path, cast }).with_plain(cast.trim_end()))
}

fn list(context: &Context, all: bool) -> Outcome {
    let home = context.client.home();
    cast::repair_if_abandoned(home);
    let files = match all {
        true => cast::list(home),
        false => cast::list_where(home, &context.caller.project, |_| true),
    };
    let summary = |file: RecordingFile| RecordingSummary {
        project: file.project(home),
        session: file.session,
        path: file.path.display().to_string(),
        bytes: file.bytes,
        age_ms: file.age.as_millis() as u64,
    };
    let recordings: Vec<_> = files.into_iter().map(summary).collect();
    let line = |RecordingSummary { session, project, path, bytes, age_ms }: &RecordingSummary| {
        let size = rounded(*bytes, &[(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")], "B");
        let age = rounded(age_ms / 1000, &[(86_400, "d"), (3600, "h"), (60, "min")], "s");
        let project = project.as_ref().filter(|_| all).map(|project| format!("\t{project}"));
        format!("{session}\t{size}\t{age} ago\t{path}{}", project.unwrap_or_default())
    };
    let plain = recordings.iter().map(line).reduce(|text, line| text + "\n" + &line);
    let total_bytes = recordings.iter().map(|recording| recording.bytes).sum();
    let data = RecordingList { recordings, total_bytes };
    Outcome::data(data).with_plain(plain.unwrap_or("no recordings".into()))
}

/// In the first of `units` that `count` reaches.
fn rounded(count: u64, units: &[(u64, &str)], smallest: &str) -> String {
    match units.iter().find(|(size, _)| count >= *size) {
        Some((size, unit)) => format!("{:.1} {unit}", count as f64 / *size as f64),
        None => format!("{count} {smallest}"),
    }
}
