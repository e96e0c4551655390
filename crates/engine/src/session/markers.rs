//! The markers in the recording, and the events, at each command's start and end.

use shell_use_media::cast::Recorder;

use super::commands::{Phase, Tracker};
use super::events::EventSource;

/// The numbers of the last commands whose start and end have been recorded.
#[derive(Default)]
pub struct CommandMarkers {
    started: u64,
    ended: u64,
}

impl CommandMarkers {
    /// A line that never ran, such as a syntax error, starts as it ends.
    pub fn catch_up(
        &mut self,
        commands: &Tracker,
        recorder: &mut Recorder,
        events: &mut EventSource,
    ) {
        while let Some(command) = commands.get(self.ended + 1) {
            let finished = commands.is_finished(command);
            // Enter on an empty line is no command.
            let is_command = command.line.as_ref().is_none_or(|line| !line.trim().is_empty());
            if self.started < command.number && (finished || commands.phase() == Phase::Running) {
                self.started = command.number;
                if is_command {
                    events.command_started(command);
                    recorder.start_command(command.line.as_deref().unwrap_or_default());
                }
            }
            if !finished {
                break;
            }
            recorder.end_command(command.exit_code);
            if is_command {
                events.command_ended(command);
            }
            self.ended = command.number;
        }
    }
}
