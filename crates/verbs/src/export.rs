//! The verb that turns a recording into another kind of file.

use std::path::{Path, PathBuf};

use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;
use shell_use_media::cast::{self, CastReader};
use shell_use_media::export::playback::Film;
use shell_use_media::export::{self, ExportFormat, ExportSettings, Timing};
use shell_use_protocol::{Caller, Error, GetHistory, Result, SessionName};
use shell_use_term::Widths;

use super::picture_options::PictureOptions;
use super::{Context, Outcome};

#[derive(Debug, Clone, Args)]
pub struct Export {
    /// A session, live or closed, or an asciicast file [default: the current session]
    #[arg(value_name = "SESSION|FILE.cast")]
    source: Option<PathBuf>,
    /// The file to write: .gif, .html, .mp4, .webm or .txt, or .png or .svg for the last screen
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
    /// The most frames in a second of an animation or a video [default: 30]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=60))]
    fps: Option<u64>,
    /// In an animation or a video, caption the keys that were pressed, and mark clicks
    #[arg(long)]
    pub show_keys: bool,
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
    pub(super) fn run(self, context: &mut Context) -> Result<Outcome> {
        let Self {
            source,
            output,
            speed,
            idle_limit,
            from,
            to,
            animate,
            fps,
            show_keys,
            widths,
            look,
        } = self;
        let output = context.environment.resolve(&output);
        let format = match ExportFormat::of(&output)? {
            ExportFormat::Svg if animate => ExportFormat::AnimatedSvg,
            ExportFormat::Png | ExportFormat::Text if animate => {
                return Err(Error::usage("--animate works only with an .svg file"));
            }
            format => format,
        };
        if !format.is_film() && (show_keys || fps.is_some()) {
            return Err(Error::usage(
                "--fps and --show-keys work only with an animation or a video",
            ));
        }
        if format == ExportFormat::Gif && fps > Some(50) {
            return Err(Error::usage("browsers play a GIF at no more than 50 frames a second"));
        }
        let style = look.load(context)?;
        if from.zip(to).is_some_and(|(from, to)| from > to) {
            return Err(Error::usage("--from is later than --to"));
        }
        let (file, session) = locate(source.as_deref(), context)?;
        let mut recording = CastReader::open(&file)?;
        widths.into_iter().for_each(|widths| recording.set_widths(widths));
        let skips_startup = format.is_film() && from.is_none();
        let settings = ExportSettings {
            format,
            timing: Timing { speed, idle_limit, from, to, is_edited: true, skips_startup },
            film: Film {
                frame_rate: fps.unwrap_or(Film::DEFAULT_FRAME_RATE),
                shows_keys: show_keys,
            },
            style,
            running_for: session
                .filter(|_| format == ExportFormat::Html)
                .and_then(|it| running_for(it, context)),
        };
        let report = export::run(recording, &output, settings)?;
        let path = std::path::absolute(&output).unwrap_or(output).display().to_string();
        let data = ExportResult {
            path: path.clone(),
            bytes: report.bytes,
            duration_ms: (report.seconds * 1000.0).round() as u64,
        };
        let note = "the recording's last line is incomplete, and was left out";
        let notes =
            report.was_cut_off.then(|| note.to_owned()).into_iter().chain(report.missing_glyphs);
        let note = notes.reduce(|all, one| all + "\n" + &one);
        Ok(Outcome::data(data).with_plain(path).with_note(note))
    }
}

/// A recording does not tell how long a command has been silent.
fn running_for(session: SessionName, context: &mut Context) -> Option<f64> {
    let caller = Caller { session, ..context.caller.clone() };
    let last = context.client.send_if_running(&caller, GetHistory).ok()??.commands.pop()?;
    last.running.then_some(last.duration_ms as f64 / 1e3)
}

/// With its session, if it was named by that.
fn locate(source: Option<&Path>, context: &Context) -> Result<(PathBuf, Option<SessionName>)> {
    let file = |path| context.environment.resolve(path);
    let as_name = |path: &Path| path.to_str()?.parse::<SessionName>().ok();
    let name = match source.map(|path| (path, as_name(path))) {
        None => context.caller.session.clone(),
        Some((path, Some(name))) if path.extension().is_none_or(|ending| ending != "cast") => {
            context.names.session(name)?
        }
        Some((path, _)) => return Ok((file(path), None)),
    };
    let latest = cast::latest(context.client.home(), &context.caller.project, &name);
    let as_file = source.map(file).filter(|path| path.is_file()).map(|path| (path, None));
    latest.map(|path| (path, Some(name))).or_else(|missing| as_file.ok_or(missing))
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
