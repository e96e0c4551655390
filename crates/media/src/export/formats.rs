//! The formats that a recording can be written in.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use shell_use_protocol::{Error, Result};
use shell_use_support::files;

use super::clip::{Clip, Timing};
use super::html::{Trace, TraceSession};
use super::playback::{Film, last_frame};
use super::{animated_svg, ffmpeg, gif, text};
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
    Webm,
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
            Some("webm") => Ok(Self::Webm),
            _ => Err(Error::usage(format!(
                "cannot export to {}: the name must end in .gif, .html, .mp4, .png, .svg, .txt or .webm",
                path.display()
            ))),
        }
    }

    pub fn is_film(self) -> bool {
        matches!(self, Self::AnimatedSvg | Self::Gif | Self::Mp4 | Self::Webm)
    }
}

pub struct ExportReport {
    pub bytes: u64,
    /// How long the exported part plays.
    pub seconds: f64,
    /// The recording's last line was incomplete, and is left out.
    pub was_cut_off: bool,
    pub missing_glyphs: Option<String>,
}

pub struct ExportSettings {
    pub format: ExportFormat,
    pub timing: Timing,
    pub film: Film,
    pub style: PictureStyle,
    /// How long the last command has been running, if its session says that it still is.
    pub running_for: Option<f64>,
}

pub fn run(recording: CastReader, output: &Path, settings: ExportSettings) -> Result<ExportReport> {
    let ExportSettings { format, timing, film, mut style, running_for } = settings;
    let mut clip = Clip::new(recording, timing)?;
    clip.running_for = running_for;
    if film.shows_keys && !clip.has_input() && !clip.header().input_is_filtered {
        return Err(Error::usage("--show-keys needs a recording that has input").with_hint(
            "start the session with --record-input, or export from the script that drives it",
        ));
    }
    if matches!(format, ExportFormat::Mp4 | ExportFormat::Webm) {
        // These have no transparency.
        style.margin.color.get_or_insert([0; 3]);
    }
    let (seconds, was_cut_off, mut painter) =
        (clip.seconds(), clip.was_cut_off(), Painter::new(&style)?);
    let (style, brush) = (&style, &mut painter);
    let write = move |out: &mut BufWriter<File>| match format {
        ExportFormat::Text => text::write(&mut clip, out),
        ExportFormat::Html => {
            let title = style.title.clone().or(clip.header().title.clone());
            let title = title.unwrap_or("Terminal recording".into());
            let theme = style.theme.or(clip.header().terminal.theme).unwrap_or_default();
            let session = TraceSession { name: title.clone(), clip, offset: 0.0 };
            Trace { title, ..Trace::default() }.write(&mut [session], theme, out)
        }
        ExportFormat::AnimatedSvg => animated_svg::write(&mut clip, film, brush, out),
        ExportFormat::Gif => gif::write(&mut clip, film, brush, out),
        ExportFormat::Mp4 => ffmpeg::write(&mut clip, film, "mp4", brush, out),
        ExportFormat::Webm => ffmpeg::write(&mut clip, film, "webm", brush, out),
        ExportFormat::Png => Ok(out.write_all(&brush.png(&last_frame(&mut clip)?)?)?),
        ExportFormat::Svg => Ok(write!(out, "{}", brush.svg(&last_frame(&mut clip)?))?),
    };
    let bytes = files::replace_when_done(output, write)?;
    Ok(ExportReport { bytes, seconds, was_cut_off, missing_glyphs: painter.missing_glyphs() })
}
