//! The part of a command's output that no caller has been given yet.

use std::borrow::Cow;
use std::time::Instant;

use shell_use_media::cast::{EventKind, Recorder};
use shell_use_protocol::{OutputLimit, Result};
use shell_use_term::Terminal;

use super::capture::Capture;
use super::{CommandRecord, Output, Phase, Tracker, finished};

/// What a command has printed since its output was last returned. A position in the whole would
/// not do, since a program that redraws can print the same text again.
#[derive(Default)]
pub struct RemainingOutput {
    number: u64,
    pub(super) capture: Option<Capture>,
    /// As it was at the command's end.
    at_end: Output,
    /// The end of that line has as good as been returned.
    starts_in_line: bool,
}

impl RemainingOutput {
    /// The command's output has ended, or may have.
    pub(super) fn note_end(&mut self, terminal: &Terminal) {
        if let Some(capture) = &self.capture {
            self.at_end = finished(capture.peek(), capture.is_on_alternate_screen(), terminal);
        }
    }
}

impl Tracker {
    pub fn mark_returned(&mut self, terminal: &Terminal) {
        let has_output = self.open.is_none() || self.has_started() || self.phase == Phase::Running;
        if let Some(number) = self.latest().filter(|_| has_output).map(|command| command.number) {
            let capture = self.open.is_some().then(|| Capture::at_cursor(terminal));
            let starts_in_line = terminal.cursor().col > 0;
            self.rest =
                RemainingOutput { number, capture, at_end: Output::default(), starts_in_line };
        }
    }

    /// `read` has shown the output of every command that has ended.
    pub fn mark_ended_as_returned(&mut self) {
        self.returned_through = self.history.last().map_or(0, |command| command.number);
    }

    pub fn rest<'a>(&self, command: &'a CommandRecord) -> Result<Cow<'a, Output>> {
        let RemainingOutput { number, capture, at_end, starts_in_line } = &self.rest;
        if command.number <= self.returned_through {
            return Ok(Cow::Owned(Output::default()));
        }
        if command.number != *number {
            return self.output(command);
        }
        let rest = capture.as_ref().map_or_else(|| at_end.clone(), Capture::peek);
        let skipped = usize::from(*starts_in_line && rest.text.starts_with('\n'));
        Ok(Cow::Owned(rest.skip_lines(skipped)))
    }

    /// The rest within `limit`, and whether some is missing.
    pub fn limited_rest(&self, command: &CommandRecord, limit: OutputLimit) -> (String, bool) {
        let Ok(rest) = self.rest(command) else { return (String::new(), true) };
        let whole_lines = || self.output(command).map_or(0, |whole| whole.line_count());
        rest.limited(limit)
            .render_for(Some(command.number), || whole_lines().saturating_sub(rest.line_count()))
    }
}

/// What was printed after `since`, resolved as a command's output is.
pub fn capture_recording(
    recorder: &Recorder,
    since: Instant,
    terminal: &Terminal,
) -> Result<Output> {
    let mut capture = Capture::new(terminal.size(), terminal.settings().widths, 0);
    let is_whole = recorder.replay(since, |event| match event {
        EventKind::Output(text) => capture.feed(&text),
        EventKind::Resize(size) => capture.resize(size),
        _ => {}
    })?;
    let mut output = capture.finish();
    if !is_whole {
        let mut note = Output::whole("[… earlier output is no longer in the recording …]".into());
        note.append_lines(output);
        output = note;
    }
    Ok(output)
}
