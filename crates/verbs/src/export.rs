//! The verb that turns a recording into another kind of file.

use std::path::{Path, PathBuf};

use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;
use shell_use_media::cast::{self, CastReader};
use shell_use_media::export::{self, ExportFormat, Timing};
use shell_use_protocol::{Error, Result, SessionName};
use shell_use_term::Widths;

use super::picture_options::PictureOptions;
use super::{Context, Outcome};

#[derive(Debug, Clone, Args)]
pub struct Export {
    /// A session, live or closed, or an asciicast file [default: the current session]
    #[arg(value_name = "SESSION|FILE.cast")]
    source: Option<PathBuf>,
    /// The file to write: .gif, .html, .mp4 or .txt, or .png or .svg for the last screen
    #[arg(short, long = "out", alias = "output", value_name = "FILE")]
    output: PathBuf,
    /// Play this many times as fast
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = speed)]
    speed: f64,
    /// Shorten idle periods to at most this long [default: the recording's own limit, if it has
    /// one]
    #[arg(long, value_name = "SECONDS", value_parser = pause)]
    idle_limit: Option<f64>,
    /// Start at this time in the recording, in seconds or as MM:SS
    #[arg(long, value_name = "TIME", value_parser = time)]
    from: Option<f64>,
    /// Stop at this time in the recording
    #[arg(long, value_name = "TIME", value_parser = time)]
    to: Option<f64>,
    /// With an .svg file: write an animation instead of the last screen
    #[arg(long)]
    animate: bool,
    /// How to measure the width of text [default: as it was recorded; legacy if the recording does
    /// not say]
    #[arg(long)]
    widths: Option<Widths>,
    #[command(flatten)]
    look: PictureOptions,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ExportResult {
    path: String,
    bytes: u64,
    duration_ms: u64,
}

impl Export {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { source, output, speed, idle_limit, from, to, animate, widths, look } = self;
        let output = context.environment.resolve(&output);
        let format = match ExportFormat::of(&output)? {
            ExportFormat::Svg if animate => ExportFormat::AnimatedSvg,
            ExportFormat::Png | ExportFormat::Text if animate => {
                return Err(Error::usage("--animate works only with an .svg file"));
            }
            format => format,
        };
        let look = look.load(context)?;
        if from.zip(to).is_some_and(|(from, to)| from > to) {
            return Err(Error::usage("--from is later than --to"));
        }
        let mut recording = CastReader::open(&locate(source.as_deref(), context)?)?;
        widths.into_iter().for_each(|widths| recording.set_widths(widths));
        let timing = Timing { speed, idle_limit, from, to, is_edited: true };
        let report = export::run(recording, &output, format, timing, &look)?;
        let path = std::path::absolute(&output).unwrap_or(output).display().to_string();
        let data = ExportResult {
            path: path.clone(),
            bytes: report.bytes,
            duration_ms: (report.seconds * 1000.0).round() as u64,
        };
        let note = "the recording's last line is incomplete, and was left out";
        let note = report.was_cut_off.then(|| note.into());
        Ok(Outcome::data(data).with_plain(path).with_note(note))
    }
}

fn locate(source: Option<&Path>, context: &Context) -> Result<PathBuf> {
    let file = |path| context.environment.resolve(path);
    let as_name = |path: &Path| path.to_str()?.parse::<SessionName>().ok();
    let name = match source.map(|path| (path, as_name(path))) {
        None => context.caller.session.clone(),
        Some((path, Some(name))) if path.extension().is_none_or(|ending| ending != "cast") => {
            context.names.session(name)?
        }
        Some((path, _)) => return Ok(file(path)),
    };
    cast::latest(context.client.home(), &context.caller.project, &name)
        .or_else(|missing| source.map(file).filter(|path| path.is_file()).ok_or(missing))
}

fn speed(text: &str) -> Result<f64, &'static str> {
    let speed = text.parse().ok().filter(|speed| (0.01..=1000.0).contains(speed));
    speed.ok_or("the speed must be a number from 0.01 to 1000")
}

fn pause(text: &str) -> Result<f64, &'static str> {
    time(text)
        .ok()
        .filter(|&seconds| seconds > 0.0)
        .ok_or("the limit must be a number of seconds above 0")
}

fn time(text: &str) -> Result<f64, &'static str> {
    let add = |total: f64, part: &str| {
        let number = part.parse::<f64>().ok().filter(|n| n.is_finite() && n.is_sign_positive())?;
        Some(total * 60.0 + number)
    };
    text.splitn(3, ':').try_fold(0.0, add).ok_or("a time must be SECONDS, MM:SS or HH:MM:SS")
}
