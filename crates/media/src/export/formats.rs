//! The formats that a recording can be written in.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use shell_use_protocol::{Error, Result};
use shell_use_support::files;

use super::clip::{Clip, Timing};
use super::html::{Trace, TraceSession};
use super::playback::last_frame;
use super::{animated_svg, gif, mp4, text};
use crate::cast::CastReader;
use crate::render::{Painter, PictureStyle};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ExportFormat {
    AnimatedSvg,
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

pub fn run(
    recording: CastReader,
    output: &Path,
    format: ExportFormat,
    timing: Timing,
    style: &PictureStyle,
) -> Result<ExportReport> {
    let mut clip = Clip::new(recording, timing)?;
    let (seconds, was_cut_off) = (clip.seconds(), clip.was_cut_off());
    let write = move |out: &mut BufWriter<File>| match format {
        ExportFormat::Text => text::write(&mut clip, out),
        ExportFormat::Html => {
            let title = style.title.clone().or(clip.header().title.clone());
            let title = title.unwrap_or("Terminal recording".into());
            let theme = style.theme.or(clip.header().terminal.theme).unwrap_or_default();
            let session = TraceSession { name: title.clone(), clip, offset: 0.0 };
            Trace { title, ..Trace::default() }.write(&mut [session], theme, out)
        }
        ExportFormat::AnimatedSvg => animated_svg::write(&mut clip, Painter::new(style)?, out),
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
    Ok(ExportReport { bytes, seconds, was_cut_off })
}
