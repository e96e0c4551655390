//! The list of moments beside a replay.

use super::clip::Clip;
use crate::media::cast::EventKind;
use crate::protocol::{COMMAND_PREFIX, Error, Result};

#[derive(Debug, Clone, PartialEq)]
pub struct TimelineEntry {
    /// In seconds of playback.
    pub time: f64,
    pub label: String,
    pub verdict: Option<EntryStatus>,
}

/// How an entry turned out, in a few words.
#[derive(Debug, Clone, PartialEq)]
pub enum EntryStatus {
    Good(String),
    Bad(String),
    Unknown(String),
}

impl EntryStatus {
    fn of_exit(code: Option<i64>) -> Self {
        match code {
            Some(0) => Self::Good("exit 0".into()),
            Some(code) => Self::Bad(format!("exit {code}")),
            None => Self::Unknown("exit ?".into()),
        }
    }
}

/// The clip's commands and markers. A command that is running when the clip starts is among them.
pub fn of(clip: &mut Clip) -> Result<Vec<TimelineEntry>> {
    let (mut entries, mut running) = (Vec::new(), None);
    clip.play(|timed| {
        let entry = |label, verdict| TimelineEntry { time: timed.time, label, verdict };
        match timed.event.kind {
            EventKind::Marker(label) if label.starts_with(COMMAND_PREFIX) => {
                if timed.is_early {
                    entries.clear();
                }
                running = Some(entries.len());
                entries.push(entry(label, Some(EntryStatus::Unknown("unfinished".into()))));
            }
            EventKind::CommandEnd(_) if timed.is_early => (entries, running) = (Vec::new(), None),
            EventKind::CommandEnd(code) => {
                if let Some(index) = running.take() {
                    entries[index].verdict = Some(EntryStatus::of_exit(code));
                }
            }
            _ if timed.is_early => {}
            EventKind::Marker(label) if label.is_empty() => {
                entries.push(entry("marker".into(), None));
            }
            EventKind::Marker(label) => entries.push(entry(label, None)),
            EventKind::Exit(code) => {
                entries.push(entry("program ended".into(), Some(EntryStatus::of_exit(code))));
            }
            _ => {}
        }
        Ok::<_, Error>(())
    })?;
    Ok(entries)
}
