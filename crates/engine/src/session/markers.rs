//! The markers in the recording, and the events, at each command's start and end.

use shell_use_media::cast::Recorder;

use super::commands::{Phase, Tracker};
use super::events::EventSource;
use super::output::{OutputSource, OutputSpan};
use super::terminal::SessionTerminal;

/// Of a longer output, the recording has the text of this much at its end.
const MAX_OUTPUT_BYTES: u64 = 32 << 10;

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
        terminal: &SessionTerminal,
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
            let output = || kept_output(commands.output(command, terminal), terminal);
            recorder.describe_command(|| (commands.duration(command), output()));
            recorder.end_command(command.exit_code);
            if is_command {
                events.command_ended(command);
            }
            self.ended = command.number;
        }
    }
}

/// `None` if it is no longer in memory.
fn kept_output(span: OutputSpan, terminal: &SessionTerminal) -> Option<String> {
    let is_cut = span.end.saturating_sub(span.start.offset) > MAX_OUTPUT_BYTES;
    let source = OutputSource::new(span.last_bytes(MAX_OUTPUT_BYTES), &terminal.log);
    let text = source.is_quick().then(|| source.short_text())?;
    Some(match text.split_once('\n').filter(|_| is_cut) {
        Some((_, whole_lines)) => format!("[… earlier lines …]\n{whole_lines}"),
        None if is_cut => format!("[…]{text}"),
        None => text,
    })
}
