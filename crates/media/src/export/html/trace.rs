//! What a trace page shows, as `viewer.js` reads it.

use std::io::Write;

use serde::Serialize;
use serde_json::json;
use shell_use_protocol::Frame;
use shell_use_term::Theme;

use super::frames::FrameWriter;
use super::{page, parts, write_recording};
use crate::export::clip::Clip;

const SCRIPT: &str = include_str!("trace.js");
const STYLE: &str = include_str!("trace.css");

#[derive(Default, Serialize)]
pub struct Trace {
    #[serde(skip)]
    pub title: String,
    /// Its steps are too quick to be watched in real time.
    pub paced: bool,
    pub steps: Vec<TraceStep>,
    pub failure: Option<TraceFailure>,
}

/// Times are in seconds, on a clock that all sessions of the trace share.
#[derive(Clone, Default, Serialize)]
pub struct TraceStep {
    pub label: String,
    /// `FILE:LINE`
    pub location: Option<String>,
    /// The name of the session that it acted on.
    pub session: Option<String>,
    /// The screens before and after it are those at these times.
    pub start: f64,
    pub end: f64,
    /// It has not waited for its effect, which may show only after `end`.
    pub is_hurried: bool,
    /// How long it took, whatever the speed of playback.
    pub seconds: Option<f64>,
    pub status: Option<StepStatus>,
    pub output: String,
}

/// How a step turned out, in a few words.
#[derive(Clone, Serialize)]
#[serde(tag = "kind", content = "words", rename_all = "snake_case")]
pub enum StepStatus {
    Good(String),
    Bad(String),
    Unknown(String),
}

#[derive(Clone, Serialize)]
pub struct TraceFailure {
    /// The index of its step.
    pub step: Option<usize>,
    pub reason: String,
    /// The command that runs the test again.
    pub command: Option<String>,
    /// The expected screen of a snapshot, the actual one, and their difference.
    #[serde(skip)]
    pub snapshot: Option<[Frame; 3]>,
}

pub struct TraceSession {
    pub name: String,
    pub clip: Clip,
    /// When its recording began.
    pub offset: f64,
}

impl StepStatus {
    pub fn of_exit(code: Option<i64>) -> Self {
        match code {
            Some(0) => Self::Good("exit 0".into()),
            Some(code) => Self::Bad(format!("exit {code}")),
            None => Self::Unknown("exit ?".into()),
        }
    }
}

impl Trace {
    pub fn write(
        &self,
        sessions: &mut [TraceSession],
        theme: Theme,
        mut out: impl Write,
    ) -> anyhow::Result<()> {
        let mut moments: Vec<_> = self.steps.iter().flat_map(|it| [it.start, it.end]).collect();
        moments.sort_by(f64::total_cmp);
        page::begin(&self.title, STYLE, theme, &mut out)?;
        writeln!(out, "<main id=viewer><noscript>This page needs JavaScript.</noscript></main>")?;
        let mut overview = json!(self);
        overview["sessions"] = sessions.iter().map(|it| it.name.as_str()).collect();
        parts::write("trace", &mut out, |out| Ok(serde_json::to_writer(out, &overview)?))?;
        for (number, TraceSession { clip, offset, .. }) in sessions.iter_mut().enumerate() {
            let id = format!("session-{number}");
            parts::write(&id, &mut out, |out| {
                write_recording(clip, *offset, &moments, theme, out)
            })?;
        }
        if let Some(screens) = self.failure.as_ref().and_then(|it| it.snapshot.clone()) {
            parts::write("snapshot", &mut out, |out| {
                let mut frames = FrameWriter::begin(out, theme)?;
                (0..)
                    .zip(screens)
                    .try_for_each(|(time, frame)| frames.add(f64::from(time), frame))?;
                Ok(frames.end(&[(); 0])?)
            })?;
        }
        Ok(page::end(SCRIPT, &mut out)?)
    }
}
