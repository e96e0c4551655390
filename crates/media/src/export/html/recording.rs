//! Plays a recording for a page: its screens, and its commands and markers as steps.

use std::io::Write;

use shell_use_protocol::COMMAND_PREFIX;
use shell_use_support::text::truncate_middle;
use shell_use_term::Theme;

use super::frames::FrameWriter;
use super::trace::{StepStatus, TraceStep};
use crate::cast::{CastEvent, EventKind};
use crate::export::clip::{Clip, TimedEvent};
use crate::export::playback::{Film, Playback};

const MAX_OUTPUT_BYTES: usize = 33 << 10;
/// Past this much output in all, each command keeps only `SHORT_OUTPUT_BYTES`.
const OUTPUT_BUDGET: usize = 16 << 20;
const SHORT_OUTPUT_BYTES: usize = 256;
/// Sets events of one time apart, so that a time alone tells which screen is meant.
const LEAST_GAP: f64 = 1e-7;

/// Its times are the clip's plus `offset`. The screen at each of the sorted `moments` is exact, and
/// in between there are at most 30 a second.
pub fn write_recording(
    clip: &mut Clip,
    offset: f64,
    moments: &[f64],
    theme: Theme,
    out: impl Write,
) -> anyhow::Result<()> {
    let (mut playback, mut frames) = (Playback::new(clip), FrameWriter::begin(out, theme)?);
    let (mut steps, mut latest) = (StepList::default(), offset - LEAST_GAP);
    // Each moment may be an input's, whose effect must be a screen of its own.
    let (mut answered, mut is_answer, mut recorded) = (0, false, 0.0);
    clip.play(|TimedEvent { time, is_early, event }| {
        playback.wait_until(event.time);
        let time = (offset + time).max(latest + LEAST_GAP);
        let period = |time: f64| {
            (
                (time * Film::DEFAULT_FRAME_RATE as f64) as i64,
                moments.partition_point(|&it| it < time),
            )
        };
        let draws = matches!(event.kind, EventKind::Output(_) | EventKind::Resize(_));
        let is_step = !draws && !matches!(event.kind, EventKind::Input(_) | EventKind::Other);
        let is_due = is_step || is_answer || period(time) != period(latest) || latest < offset;
        if !is_early
            && is_due
            && let Some(frame) = playback.changed_frame()
        {
            frames.add(latest, frame)?;
        }
        is_answer = draws && answered < period(time).1;
        answered += usize::from(is_answer);
        if is_early && let Some(running) = &mut steps.running {
            running.is_whole = false;
            playback.start_output();
        }
        recorded = event.time;
        steps.add(&event, time, is_early, &mut playback);
        playback.apply(event.time, &event.kind);
        latest = if is_early { latest } else { time };
        anyhow::Ok(())
    })?;
    let elapsed = steps.running.as_ref().map(|running| recorded - running.recorded);
    let silence = clip.running_for.zip(elapsed).filter(|_| !clip.stops_early());
    let silence = silence.map_or(0.0, |(whole, elapsed)| (whole - elapsed).max(0.0));
    steps.end_command(latest + clip.played(silence), recorded + silence, &mut playback);
    frames.add(latest, playback.finish(clip))?;
    Ok(frames.end(&steps.steps)?)
}

struct RunningCommand {
    index: usize,
    /// When it started, on the recording's own clock.
    recorded: f64,
    /// No part of it is hidden, so all of its output may show.
    is_whole: bool,
    /// What its session has recorded of it.
    seconds: Option<f64>,
    output: Option<String>,
}

#[derive(Default)]
struct StepList {
    steps: Vec<TraceStep>,
    running: Option<RunningCommand>,
    /// How many steps there were when something last showed.
    shown: usize,
    output_bytes: usize,
}

impl StepList {
    /// A command that is running when the clip starts is among them.
    fn add(&mut self, event: &CastEvent, time: f64, is_early: bool, playback: &mut Playback) {
        let step = |label: &str, status| TraceStep {
            label: label.into(),
            start: time,
            end: time,
            status,
            ..TraceStep::default()
        };
        match &event.kind {
            EventKind::Marker(label) if label.starts_with(COMMAND_PREFIX) => {
                self.end_command(time, event.time, playback);
                self.steps.truncate(if is_early { self.shown } else { usize::MAX });
                self.running = Some(RunningCommand {
                    index: self.steps.len(),
                    recorded: event.time,
                    is_whole: !is_early,
                    seconds: None,
                    output: None,
                });
                self.steps.push(step(label, Some(StepStatus::Unknown("unfinished".into()))));
                playback.start_output();
            }
            EventKind::CommandRecord { seconds, output } => {
                if let Some(running) = &mut self.running {
                    running.seconds = Some(*seconds);
                    running.output = output.clone().filter(|_| running.is_whole);
                }
            }
            EventKind::CommandEnd(_) if is_early => {
                self.end_command(time, event.time, playback);
                self.steps.truncate(self.shown);
            }
            &EventKind::CommandEnd(code) => {
                if let Some(command) = self.end_command(time, event.time, playback) {
                    command.status = Some(StepStatus::of_exit(code));
                }
            }
            _ if is_early => {}
            EventKind::Marker(label) => {
                self.steps.push(step(if label.is_empty() { "marker" } else { label }, None))
            }
            &EventKind::Exit(code) => {
                self.steps.push(step("program ended", Some(StepStatus::of_exit(code))))
            }
            _ => {}
        }
        self.shown = if is_early { self.shown } else { self.steps.len() };
    }

    /// Another tool's recording has only its screens, and so has that of a command that has not ended.
    fn end_command(
        &mut self,
        time: f64,
        recorded: f64,
        playback: &mut Playback,
    ) -> Option<&mut TraceStep> {
        let running = self.running.take()?;
        let command = &mut self.steps[running.index];
        let most =
            if self.output_bytes < OUTPUT_BUDGET { MAX_OUTPUT_BYTES } else { SHORT_OUTPUT_BYTES };
        command.output =
            truncate_middle(&running.output.unwrap_or_else(|| playback.take_output()), most);
        self.output_bytes += command.output.len();
        command.end = time.max(command.start);
        command.seconds = running.seconds.or(Some(recorded - running.recorded));
        Some(command)
    }
}
