//! Plays a recording for a page: its screens, and its commands and markers as steps.

use std::io::Write;

use shell_use_protocol::COMMAND_PREFIX;
use shell_use_support::text::truncate_middle;
use shell_use_term::Theme;

use super::frames::FrameWriter;
use super::trace::{StepStatus, TraceStep};
use crate::cast::EventKind;
use crate::export::clip::{Clip, TimedEvent};
use crate::export::playback::{FRAME_RATE, Playback};

const MAX_OUTPUT_BYTES: usize = 32 << 10;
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
    clip.play(|TimedEvent { time, is_early, event }| {
        playback.wait_until(event.time);
        let time = (offset + time).max(latest + LEAST_GAP);
        let period = |time: f64| {
            ((time * FRAME_RATE as f64) as i64, moments.partition_point(|&it| it < time))
        };
        let is_step =
            !matches!(event.kind, EventKind::Output(_) | EventKind::Resize(_) | EventKind::Other);
        let is_due = is_step || period(time) != period(latest) || latest < offset;
        if !is_early
            && is_due
            && let Some(frame) = playback.changed_frame()
        {
            frames.add(latest, frame)?;
        }
        if is_early && steps.running.is_some() {
            playback.start_output();
        }
        steps.add(&event.kind, time, is_early, &mut playback);
        playback.apply(event.time, &event.kind);
        latest = if is_early { latest } else { time };
        anyhow::Ok(())
    })?;
    steps.end_command(latest, &mut playback);
    frames.add(latest, playback.finish(clip))?;
    Ok(frames.end(&steps.steps)?)
}

#[derive(Default)]
struct StepList {
    steps: Vec<TraceStep>,
    /// The command that has not ended.
    running: Option<usize>,
    /// How many steps there were when something last showed.
    shown: usize,
    output_bytes: usize,
}

impl StepList {
    /// A command that is running when the clip starts is among them.
    fn add(&mut self, event: &EventKind, time: f64, is_early: bool, playback: &mut Playback) {
        let step = |label: &str, status| TraceStep {
            label: label.into(),
            start: time,
            end: time,
            status,
            ..TraceStep::default()
        };
        match event {
            EventKind::Marker(label) if label.starts_with(COMMAND_PREFIX) => {
                self.end_command(time, playback);
                self.steps.truncate(if is_early { self.shown } else { usize::MAX });
                self.running = Some(self.steps.len());
                self.steps.push(step(label, Some(StepStatus::Unknown("unfinished".into()))));
                playback.start_output();
            }
            EventKind::CommandEnd(_) if is_early => {
                self.end_command(time, playback);
                self.steps.truncate(self.shown);
            }
            &EventKind::CommandEnd(code) => {
                if let Some(command) = self.end_command(time, playback) {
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

    fn end_command(&mut self, time: f64, playback: &mut Playback) -> Option<&mut TraceStep> {
        let command = &mut self.steps[self.running.take()?];
        let most =
            if self.output_bytes < OUTPUT_BUDGET { MAX_OUTPUT_BYTES } else { SHORT_OUTPUT_BYTES };
        command.output = truncate_middle(&playback.take_output(), most);
        self.output_bytes += command.output.len();
        (command.end, command.seconds) =
            (time.max(command.start), Some((time - command.start).max(0.0)));
        Some(command)
    }
}
