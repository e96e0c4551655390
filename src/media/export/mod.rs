//! Turns a recording into text, a page, a picture or a video. It needs no daemon.
//!
//! A first pass finds damage, the length and the largest size; a second writes. Neither keeps the
//! events, so memory does not grow with the recording.

pub mod clip;
mod gif;
mod html;
mod mp4;
mod palette;
pub mod playback;
pub mod text;
mod timeline;
mod video_frame;

use std::io::BufWriter;

use self::clip::Clip;
pub use self::clip::Timing;
pub use self::html::page;
use self::playback::last_frame;
pub use self::timeline::{EntryStatus, TimelineEntry};
use crate::media::cast::CastReader;
use crate::media::render::Painter;
use crate::prelude::*;
use crate::support::files;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ExportFormat {
    Gif,
    Html,
    Mp4,
    Png,
    Svg,
    Text,
}

impl ExportFormat {
    pub fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("gif") => Ok(Self::Gif),
            Some("html") => Ok(Self::Html),
            Some("mp4") => Ok(Self::Mp4),
            Some("png") => Ok(Self::Png),
            Some("svg") => Ok(Self::Svg),
            Some("txt") => Ok(Self::Text),
            _ => Err(Error::usage(format!(
                "cannot export to {}: the name must end in .gif, .html, .mp4, .png, .svg or .txt",
                path.display()
            ))),
        }
    }
}

pub struct ExportReport {
    pub bytes: u64,
    /// How long the exported part plays.
    pub seconds: f64,
    /// The recording's last line was incomplete, and is left out.
    pub was_cut_off: bool,
}

/// What a caller adds to a replay.
#[derive(Default)]
pub struct ReplayNotes {
    /// In place of the recording's own.
    pub title: Option<String>,
    /// One that lies outside the recording goes to its nearer end.
    pub entries: Vec<TimelineEntry>,
}

/// A whole recording on its own clock, as the JSON that a page's player takes.
pub fn cast_for_page(recording: &Path) -> Result<Vec<u8>> {
    let timing = Timing { speed: 1.0, idle_limit: Some(f64::INFINITY), from: Some(0.0), to: None };
    let mut json = Vec::new();
    html::write_cast(&mut Clip::new(CastReader::open(recording)?, timing)?, &mut json)?;
    Ok(json)
}

pub fn run(
    recording: &Path,
    output: &Path,
    format: ExportFormat,
    timing: Timing,
    style: &PictureStyle,
    notes: ReplayNotes,
) -> Result<ExportReport> {
    let mut clip = Clip::new(CastReader::open(recording)?, timing)?;
    let write = |out: &mut BufWriter<File>| match format {
        ExportFormat::Text => text::write(&mut clip, out),
        ExportFormat::Html => {
            let mut timeline = timeline::of(&mut clip)?;
            let within = |entry: TimelineEntry| TimelineEntry {
                time: entry.time.clamp(0.0, clip.seconds()),
                ..entry
            };
            timeline.extend(notes.entries.into_iter().map(within));
            html::write(&mut clip, notes.title.as_deref(), &timeline, style, out)
        }
        ExportFormat::Gif => gif::write(&mut clip, Painter::new(style)?, out),
        ExportFormat::Mp4 => mp4::write(&mut clip, Painter::new(style)?, out),
        ExportFormat::Png => {
            Ok(out.write_all(&Painter::new(style)?.png(&last_frame(&mut clip)?)?)?)
        }
        ExportFormat::Svg => {
            Ok(write!(out, "{}", Painter::new(style)?.svg(&last_frame(&mut clip)?))?)
        }
    };
    let bytes = files::replace_when_done(output, write)?;
    Ok(ExportReport { bytes, seconds: clip.seconds(), was_cut_off: clip.was_cut_off() })
}
