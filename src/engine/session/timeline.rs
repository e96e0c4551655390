//! The recording's markers: each command's start and end, and the caller's own.

use super::Session;
use super::commands::{Command, Phase};
use crate::media::cast::Recorder;
use crate::protocol::{Error, Result};

/// The numbers of the last commands whose start and end have been recorded.
#[derive(Default)]
pub struct Timeline {
    started: u64,
    ended: u64,
}

impl Timeline {
    fn start(&mut self, command: &Command, recorder: &mut Recorder) {
        if self.started < command.number {
            self.started = command.number;
            // Enter on an empty line is no command.
            if command.line.as_ref().is_none_or(|line| !line.trim().is_empty()) {
                recorder.start_command(command.line.as_deref().unwrap_or_default());
            }
        }
    }
}

impl Session {
    pub(super) fn mark(&mut self, label: &str) -> Result<()> {
        self.recorder.mark(label);
        self.recorder.error().map_or(Ok(()), |error| Err(Error::internal(error)))
    }

    /// Catches up with the tracker. A line that never ran, such as a syntax error, starts as it ends.
    pub(super) fn record_commands(&mut self) {
        let Self { timeline, tracker, recorder, .. } = self;
        while let Some(command) = tracker.get(timeline.ended + 1) {
            let finished = tracker.is_finished(command);
            if finished || tracker.phase() == Phase::Running {
                timeline.start(command, recorder);
            }
            if !finished {
                break;
            }
            recorder.end_command(command.exit_code);
            timeline.ended = command.number;
        }
    }
}
