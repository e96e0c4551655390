//! An MP4 or a WebM, from raw frames piped to ffmpeg.

use std::fs::File;
use std::io;
use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use anyhow::{Context as _, bail};
use shell_use_protocol::Error;

use super::clip::Clip;
use super::playback::{self, Film};
use super::video_frame::VideoFrame;
use crate::render::Painter;

pub fn write(
    clip: &mut Clip,
    film: Film,
    container: &str,
    painter: &mut Painter,
    mut out: impl Write,
) -> anyhow::Result<()> {
    let program = which::which("ffmpeg").map_err(|_| {
        Error::internal(format!("a .{container} video needs ffmpeg, which is not on PATH"))
            .with_hint("install ffmpeg, or export to .gif or .html, which need no other program")
    })?;
    let mut canvas = VideoFrame::new(film.size(clip), painter)?;
    // The index goes at the front, so ffmpeg needs a file that it can seek in.
    let folder = tempfile::tempdir()?;
    let video = folder.path().join(format!("video.{container}"));
    // A pipe that nobody reads would stall it.
    let mut stderr = tempfile::tempfile()?;
    let encoding = match container {
        // The default bit rate would blur text.
        "webm" => "-c:v libvpx-vp9 -crf 24 -b:v 0 -deadline realtime -cpu-used 6 -row-mt 1",
        _ => "-movflags +faststart",
    };
    let mut ffmpeg = Command::new(program)
        .args(["-loglevel", "error", "-f", "rawvideo", "-pixel_format", "rgba"])
        .args(["-video_size", &format!("{}x{}", canvas.width, canvas.height)])
        .args(["-framerate", &film.frame_rate.to_string(), "-i", "pipe:0"])
        // The form that browsers and phones play, labelled so that they do not guess its colours.
        .args(["-vf", "scale=out_color_matrix=bt709", "-pix_fmt", "yuv420p"])
        .args(["-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "iec61966-2-1"])
        .args(encoding.split(' '))
        .arg(&video)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(stderr.try_clone()?)
        .spawn()
        .context("cannot start ffmpeg")?;

    let mut pipe = ffmpeg.stdin.take().expect("stdin is piped");
    let mut now = 0;
    let piped = playback::frames(clip, film, |frame, until| {
        canvas.paint(painter, frame)?;
        let mut ticks = std::mem::replace(&mut now, until)..until;
        Ok(ticks.try_for_each(|_| pipe.write_all(canvas.pixels.as_flattened()))?)
    });
    drop(pipe);
    let status = ffmpeg.wait()?;
    // Its own words say more than the broken pipe that its failure causes.
    if !status.success() && !piped.as_ref().is_err_and(anyhow::Error::is::<Error>) {
        stderr.rewind()?;
        let words = io::read_to_string(stderr).unwrap_or_default();
        bail!("ffmpeg failed ({status}): {}", words.trim());
    }
    piped?;
    io::copy(&mut File::open(video).context("ffmpeg wrote nothing")?, &mut out)?;
    Ok(())
}
