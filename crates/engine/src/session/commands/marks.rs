//! What each mark does to the record that is open.

use std::mem::take;

use shell_use_protocol::Shell;
use shell_use_term::{Mark, MarkKind};

use super::history::DeliveryFault;
use super::tracker::{CommandEvent, INTERRUPTED, OpenCommand, Phase, PossibleEnd, Tracker};
use crate::session::terminal::SessionTerminal;
use crate::shell::{Confirmation, Loader, ShellTraits};

impl Tracker {
    pub fn on_mark(&mut self, mark: Mark, terminal: &SessionTerminal) -> Option<CommandEvent> {
        let ours = self.is_ours(&mark);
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
            MarkKind::CommandEnd(code) if self.may_go_on() => self.may_end(PossibleEnd::Hook(code)),
            MarkKind::OutputEnd if self.may_go_on() => self.note_output(terminal),
            MarkKind::CommandEnd(code) => return Some(self.on_end(code, terminal)),
            MarkKind::CommandLine(line) => self.on_line(line),
            MarkKind::Continuation => self.on_continuation(),
            MarkKind::OutputEnd => self.end_output(terminal),
            MarkKind::Directory(path) => self.cwd = Some(path),
            MarkKind::Property(key, value) if ours => {
                return self.on_property(key, value, terminal);
            }
            MarkKind::Property(..) => {}
        }
        None
    }

    /// Older bash runs its prompt hooks between the lines of one command.
    fn may_go_on(&self) -> bool {
        let line = self.current().and_then(|command| command.line.as_deref());
        self.shell == Some(Shell::Bash) && line.is_some_and(|line| line.contains('\n'))
    }

    fn may_end(&mut self, end: PossibleEnd) {
        self.open.iter_mut().for_each(|open| open.ending = Some(end));
        self.phase = Phase::Returning;
    }

    pub(super) fn possible_end(&self) -> Option<PossibleEnd> {
        self.open.as_ref()?.ending
    }

    pub(super) fn confirm_end(&mut self, code: Option<i64>, terminal: &SessionTerminal) {
        if self.current().is_some_and(|command| command.output.is_some()) {
            self.output_start = None;
        }
        self.on_end(code, terminal);
    }

    fn on_property(
        &mut self,
        key: String,
        value: String,
        terminal: &SessionTerminal,
    ) -> Option<CommandEvent> {
        match key.as_str() {
            "Shell" => {
                self.shell = Shell::named(&value).or(self.shell);
                (self.loader, self.problem, self.shows_line) = (None, None, true);
                self.marks_start =
                    self.shell.is_some_and(|shell| ShellTraits::of(shell).marks_start);
            }
            "Redraw" => self.open.iter_mut().for_each(|open| open.awaits_prompt = true),
            "ShowsLine" => self.shows_line = value != "0",
            "MarksStart" => self.marks_start = value != "0",
            // The prompt repeats the status, for when the hook that sends D has been removed.
            "Status" if self.phase == Phase::Running && self.has_started() => {
                self.cwd = None;
                self.note_output(terminal);
                self.may_end(PossibleEnd::Prompt(value.parse().ok()));
            }
            "Loader" => self.loader = Loader::named(&value),
            "Request" => return Some(CommandEvent::Requested),
            "Loaded" => return Confirmation::parse(&value).map(CommandEvent::Loaded),
            "NoDirectory" => return value.parse().ok().map(CommandEvent::NoDirectory),
            "Variables" => return Some(CommandEvent::Variables),
            "Problem" => self.problem = Some(value),
            "Answer" => self.handshake = Some(value),
            _ => {}
        }
        None
    }

    fn on_prompt(&mut self, at_end: bool, terminal: &SessionTerminal) -> Option<CommandEvent> {
        let (cursor, mut event) = (terminal.cursor(), None);
        if let Some(PossibleEnd::Hook(code)) = self.possible_end() {
            self.confirm_end(code, terminal);
            event = Some(CommandEvent::Ended);
        }
        // After a redrawn prompt the line is echoed again.
        let is_awaited = |open: &mut OpenCommand| at_end && take(&mut open.awaits_prompt);
        let is_redrawn = self.open.as_mut().is_none_or(is_awaited);
        if !self.has_started() && (is_redrawn || self.shell.is_some() && self.marks_start) {
            self.start_output_after_prompt(terminal);
        }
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
        let given = open.command.line.as_deref().filter(|given| !given.contains('\n'));
        // Of several pasted lines, shells report some together and some apart.
        let is_altered = given.is_some_and(|given| given.trim() != line.trim()) && !open.started;
        if open.exact && is_altered && self.loader.is_none() && self.shell.is_some() {
            (open.exact, open.command.fault) = (false, Some(DeliveryFault::Altered));
        }
        if !open.exact {
            // bash reports each line of a paste by itself.
            let line =
                open.reported.take().map_or(line.clone(), |earlier| format!("{earlier}\n{line}"));
            (open.command.line, open.reported) = (Some(line.clone()), Some(line));
        }
    }

    fn on_start(&mut self, terminal: &SessionTerminal) -> Option<CommandEvent> {
        self.phase = Phase::Running;
        if let Some(open) = self.open.as_mut().filter(|open| open.started) {
            (open.ending, open.command.output) = (None, None);
            return None;
        }
        self.start_output(terminal, 0);
        let now = self.now;
        let open = match &mut self.open {
            Some(open) => open,
            None => self.begin_reported(),
        };
        (open.started, open.echo_lines, open.since) = (true, 0, now);
        (open.ending, open.command.output, open.command.has_start_mark) = (None, None, true);
        Some(CommandEvent::Started)
    }

    fn on_continuation(&mut self) {
        if self.open.is_none() {
            self.begin(None, false, 2);
        }
        self.open.iter_mut().for_each(|open| open.ending = None);
        self.phase = Phase::Continuation;
    }

    pub(super) fn on_end(
        &mut self,
        mut code: Option<i64>,
        terminal: &SessionTerminal,
    ) -> CommandEvent {
        // A typed line that never started, yet is no comment, had a syntax error.
        if self.open.is_none() && self.reported.as_deref().is_some_and(|line| !does_nothing(line)) {
            self.begin_reported();
        }
        if let Some(open) = self.open.as_mut().filter(|open| !open.started && self.marks_start)
            && code == Some(INTERRUPTED)
        {
            open.command.fault = Some(DeliveryFault::Interrupted);
        }
        // For these the shell repeats the status of the command before.
        if self.current().is_some_and(|command| command.line.as_deref().is_some_and(does_nothing)) {
            code = Some(0);
            self.open.iter_mut().for_each(|open| open.command.fault = None);
            self.end_output(terminal);
            self.open.iter_mut().for_each(|open| open.command.output = None);
        }
        self.end(code, terminal);
        (self.typed_at_prompt, self.output_start) = (false, None);
        (self.phase, self.reported, self.prompt.1) = (Phase::Returning, None, false);
        CommandEvent::Ended
    }
}

/// Whether text is only blank lines and comments.
fn does_nothing(text: &str) -> bool {
    text.lines().map(str::trim_start).all(|line| line.is_empty() || line.starts_with('#'))
}
