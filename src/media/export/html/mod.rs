//! A replay in one file that works offline: asciinema-player beside a timeline.

pub mod page;

use serde_json::Value;

use self::page::escape;
use super::clip::Clip;
use super::timeline::{EntryStatus, TimelineEntry};
use crate::media::cast::EventKind;
use crate::prelude::*;

const SCRIPT: &str = include_str!("replay.js");
const STYLE: &str = include_str!("replay.css");

/// `timeline` may be in any order, so that callers can append entries of their own.
pub fn write(
    clip: &mut Clip,
    title: Option<&str>,
    timeline: &[TimelineEntry],
    style: &PictureStyle,
    mut out: impl Write,
) -> anyhow::Result<()> {
    let title = title.or(clip.header().title.as_deref()).unwrap_or("Terminal recording");
    page::begin(title, STYLE, style.theme, &mut out)?;
    write!(
        out,
        r#"<main id="player"><noscript>The player needs JavaScript.</noscript></main>
<nav aria-label="Timeline"><ol id="timeline">"#
    )?;
    let mut entries: Vec<_> = timeline.iter().collect();
    entries.sort_by(|a, b| a.time.total_cmp(&b.time));
    entries.into_iter().try_for_each(|entry| write_entry(entry, &mut out))?;
    write!(out, "</ol></nav>\n<script id=\"cast\" type=\"application/json\">")?;
    write_cast(clip, &mut out)?;
    writeln!(out, "</script>")?;
    Ok(page::end(SCRIPT, &mut out)?)
}

fn write_entry(entry: &TimelineEntry, out: &mut impl Write) -> io::Result<()> {
    let verdict = entry.verdict.as_ref().map(|verdict| match verdict {
        EntryStatus::Good(words) => ("good", words),
        EntryStatus::Bad(words) => ("bad", words),
        EntryStatus::Unknown(words) => ("unknown", words),
    });
    let verdict = verdict.map(|(class, words)| format!("<b class={class}>{}</b>", escape(words)));
    let (minutes, seconds) = (entry.time as u64 / 60, entry.time as u64 % 60);
    writeln!(
        out,
        "<li><button value={}><time>{minutes}:{seconds:02}</time><span>{}</span>{}</button></li>",
        entry.time,
        escape(&entry.label),
        verdict.unwrap_or_default()
    )
}

/// An asciicast as one JSON array. Recorded input stays out of a page that is made to be shared.
pub fn write_cast(clip: &mut Clip, out: &mut impl Write) -> anyhow::Result<()> {
    let size = clip.header().size;
    write!(out, "[{}", json!({ "version": 2, "width": size.cols(), "height": size.rows() }))?;
    // With no `<` in it, nothing in the recording can end the script element.
    let mut event = |event: Value| write!(out, ",\n{}", event.to_string().replace('<', "\\u003c"));
    clip.play(|timed| {
        match timed.event.kind {
            EventKind::Output(text) => event(json!([timed.time, "o", text]))?,
            EventKind::Resize(size) => event(json!([timed.time, "r", size.to_string()]))?,
            _ => {}
        }
        anyhow::Ok(())
    })?;
    // The player ends at its last event, and refuses a recording that has none.
    event(json!([clip.seconds(), "o", ""]))?;
    Ok(write!(out, "]")?)
}
