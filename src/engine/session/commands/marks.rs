//! What each mark does to the record that is open.

use tokio::time::Instant;

use super::capture::Capture;
use super::{CommandEvent, OpenCommand, Output, Phase, Tracker};
use crate::engine::shell::ShellTraits;
use crate::prelude::*;
use crate::term::{Mark, MarkKind, Position, Terminal};

impl Tracker {
    pub fn on_mark(&mut self, mark: Mark, terminal: &Terminal) -> Option<CommandEvent> {
        let ours = mark.nonce.as_deref() == Some(&self.nonce);
        if !ours && self.shell.is_some() {
            return None;
        }
        match mark.kind {
            MarkKind::PromptStart | MarkKind::PromptEnd => {
                return self.on_prompt(mark.kind == MarkKind::PromptEnd, terminal);
            }
            MarkKind::CommandStart(line) => {
                line.into_iter().for_each(|line| self.on_line(line));
                return self.on_start(terminal);
            }
            MarkKind::CommandEnd(code) if self.may_go_on() => {
                self.open.iter_mut().for_each(|open| open.ending = Some(code));
                self.phase = Phase::Returning;
            }
            MarkKind::OutputEnd if self.may_go_on() => {
                let OpenCommand { command, capture, since, .. } = self.open.as_mut()?;
                command.output = capture.as_ref().map(|capture| capture.peek(terminal));
                (command.duration, self.output_end) = (since.elapsed(), terminal.cursor());
            }
            MarkKind::CommandEnd(code) => return Some(self.on_end(code, terminal)),
            MarkKind::CommandLine(line) => self.on_line(line),
            MarkKind::Continuation => self.on_continuation(terminal),
            MarkKind::OutputEnd => self.end_output(terminal),
            MarkKind::Directory(path) => self.cwd = Some(path),
            MarkKind::Property(key, value) if ours => {
                return self.on_property(key, value, terminal);
            }
            MarkKind::Property(..) => {}
        }
        None
    }

    /// Older bash runs its prompt hooks between the lines of one paste.
    fn may_go_on(&self) -> bool {
        let line = self.current().and_then(|command| command.line.as_deref());
        self.shell == Some(Shell::Bash) && line.is_some_and(|line| line.contains('\n'))
    }

    /// A prompt has come, so the last D was the end after all.
    pub(super) fn confirm_end(&mut self, terminal: &Terminal) {
        if let Some(open) = &mut self.open
            && let Some(code) = open.ending
        {
            open.capture.take_if(|_| open.command.output.is_some());
            self.on_end(code, terminal);
        }
    }

    fn on_property(
        &mut self,
        key: String,
        value: String,
        terminal: &Terminal,
    ) -> Option<CommandEvent> {
        match key.as_str() {
            "Shell" => {
                self.shell = Shell::from_str(&value, false).ok().or(self.shell);
                self.marks_start =
                    self.shell.is_some_and(|shell| ShellTraits::of(shell).marks_start);
            }
            "MarksStart" => self.marks_start = value != "0",
            // The prompt repeats the status, for when the hook that sends D has been removed.
            "Status" if self.phase == Phase::Running && self.has_started() => {
                self.cwd = None;
                return Some(self.on_end(value.parse().ok(), terminal));
            }
            "Answer" => self.handshake = Some(value),
            _ => {}
        }
        None
    }

    fn on_prompt(&mut self, at_end: bool, terminal: &Terminal) -> Option<CommandEvent> {
        self.confirm_end(terminal);
        let cursor = terminal.cursor();
        let mut event = None;
        if let Some(open) = &self.open {
            // Other programs' marks need not include D, but a redrawn prompt is no new one.
            let moved_on = open.started || (!at_end && cursor.line > self.prompt.0.line);
            if self.shell.is_some() || !moved_on {
                return None;
            }
            event = Some(self.on_end(None, terminal));
        }
        let ready =
            at_end && self.shell.is_none_or(|shell| ShellTraits::of(shell).reads_once_prompted);
        self.prompt = (cursor, ready);
        if self.phase != Phase::Prompt {
            self.phase = if ready { Phase::Prompt } else { Phase::Drawing };
        }
        event
    }

    fn on_line(&mut self, line: String) {
        let Some(open) = &mut self.open else { return self.reported = Some(line) };
        if !open.exact {
            // bash reports each line of a paste by itself.
            let line =
                open.reported.take().map_or(line.clone(), |earlier| format!("{earlier}\n{line}"));
            (open.command.line, open.reported) = (Some(line.clone()), Some(line));
        }
    }

    fn on_start(&mut self, terminal: &Terminal) -> Option<CommandEvent> {
        self.phase = Phase::Running;
        if let Some(open) = self.open.as_mut().filter(|open| open.started) {
            (open.ending, open.command.output) = (None, None);
            return None;
        }
        // A line of a paste that does not parse has its say before the first C.
        let (accepted, cursor) = (terminal.paste_mode_ended(), terminal.cursor());
        let early =
            self.may_go_on() && self.prompt.0.line < accepted.line && accepted.line < cursor.line;
        let capture =
            Capture::new(terminal, if early { Position { col: 0, ..accepted } } else { cursor }, 0);
        let open = match &mut self.open {
            Some(open) => {
                (open.capture, open.since) = (Some(capture), Instant::now());
                open
            }
            None => self.begin_reported(capture),
        };
        open.started = true;
        Some(CommandEvent::Started)
    }

    fn on_continuation(&mut self, terminal: &Terminal) {
        if self.open.is_none() {
            self.begin(None, false, Capture::new(terminal, self.prompt.0, 2));
        }
        self.open.iter_mut().for_each(|open| open.ending = None);
        self.phase = Phase::Continuation;
    }

    pub(super) fn on_end(&mut self, mut code: Option<i64>, terminal: &Terminal) -> CommandEvent {
        // A typed line that never started, yet is no comment, had a syntax error.
        if self.open.is_none() && self.reported.as_deref().is_some_and(|line| !does_nothing(line)) {
            self.begin_reported(Capture::new(terminal, self.prompt.0, 1));
        }
        // For these the shell repeats the status of the command before.
        if self.current().is_some_and(|command| command.line.as_deref().is_some_and(does_nothing)) {
            code = Some(0);
            self.end_output(terminal);
            self.open.iter_mut().for_each(|open| open.command.output = Some(Output::default()));
        }
        self.end(code, terminal);
        self.typed_at_prompt = false;
        (self.phase, self.reported, self.prompt.1) = (Phase::Returning, None, false);
        CommandEvent::Ended
    }
}

/// Whether text is only blank lines and comments.
fn does_nothing(text: &str) -> bool {
    text.lines().map(str::trim_start).all(|line| line.is_empty() || line.starts_with('#'))
}
