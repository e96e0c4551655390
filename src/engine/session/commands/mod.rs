//! Follows a shell from prompt to prompt, and keeps one record for each command.
//!
//! Marks do not come as a tidy A, B, C, D: an empty line or a syntax error has no C, pasted lines
//! have several, and a redraw repeats B. So a record opens when a line is submitted, or at C for
//! one that was typed, and only the next D closes it.

mod capture;
mod history;
mod marks;
mod output;

use tokio::time::Instant;

use self::capture::Capture;
use self::history::CommandHistory;
pub use self::history::CommandRecord;
pub use self::output::Output;
use crate::engine::shell::{SessionFiles, ShellTraits};
use crate::prelude::*;
use crate::sys::ExitStatus;
use crate::term::{Position, Terminal};

const INTERRUPTED: i64 = 130;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// No mark has come, and none is expected.
    Untracked,
    /// The shell is loading its rc files.
    Starting,
    /// The prompt is on its way, but the line editor may not be reading yet.
    Drawing,
    Prompt,
    /// A line has been sent, and the shell has not yet said what it makes of it.
    Accepting,
    Running,
    /// The line is unfinished.
    Continuation,
    /// The command has ended, and the prompt's hooks are running.
    Returning,
}

impl Phase {
    /// Whether a program or rc file has the terminal, rather than the shell's prompt and editor.
    pub fn runs_a_program(self) -> bool {
        matches!(self, Self::Untracked | Self::Starting | Self::Running)
    }
}

/// What the shell's line editor holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EditorLine {
    Empty,
    /// Keys were sent that the shell may still read, and even run.
    Unchecked,
    Typed,
}

pub enum CommandEvent {
    Started,
    Ended,
}

struct OpenCommand {
    command: CommandRecord,
    /// The line is just what was submitted, so the shell's report of it is not needed.
    exact: bool,
    reported: Option<String>,
    started: bool,
    since: Instant,
    /// `None` once the output is over.
    capture: Option<Capture>,
    fed_raw_program: bool,
    cancelled: bool,
    /// The status of a D that ends the command only if a prompt follows.
    ending: Option<Option<i64>>,
}

pub struct Tracker {
    nonce: String,
    /// The shell at the prompt, once our script runs in it. From then on only its marks count.
    shell: Option<Shell>,
    marks_start: bool,
    phase: Phase,
    line: EditorLine,
    typed_at_prompt: bool,
    /// The last command asked the terminal something, and may have left the answer unread.
    replied: bool,
    /// Where the command line starts, and whether that is known or only near.
    prompt: (Position, bool),
    output_end: Position,
    cwd: Option<String>,
    open: Option<OpenCommand>,
    /// A command line that the shell reported before anything opened a record.
    reported: Option<String>,
    history: CommandHistory,
    handshake: Option<String>,
}

impl Tracker {
    pub fn new(nonce: String, shell: Option<Shell>) -> Self {
        Self {
            nonce,
            shell,
            marks_start: shell.is_some_and(|shell| ShellTraits::of(shell).marks_start),
            phase: if shell.is_some() { Phase::Starting } else { Phase::Untracked },
            line: EditorLine::Empty,
            typed_at_prompt: false,
            replied: false,
            prompt: Default::default(),
            output_end: Position::default(),
            cwd: None,
            open: None,
            reported: None,
            history: CommandHistory::default(),
            handshake: None,
        }
    }

    pub fn nonce(&self) -> &str {
        &self.nonce
    }

    pub fn shell(&self) -> Option<Shell> {
        self.shell
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn line(&self) -> EditorLine {
        self.line
    }

    pub fn prompt(&self) -> Position {
        self.prompt.0
    }

    /// Where the last command's output ended.
    pub fn output_end(&self) -> Position {
        self.output_end
    }

    pub fn cwd(&self) -> Option<&str> {
        self.cwd.as_deref()
    }

    /// The command that has not ended.
    pub fn current(&self) -> Option<&CommandRecord> {
        self.open.as_ref().map(|open| &open.command)
    }

    pub fn latest(&self) -> Option<&CommandRecord> {
        self.current().or(self.history.last())
    }

    pub fn get(&self, number: u64) -> Option<&CommandRecord> {
        self.current().filter(|current| current.number == number).or(self.history.get(number))
    }

    pub fn all(&self) -> impl Iterator<Item = &CommandRecord> {
        self.history.iter().chain(self.current())
    }

    /// The number that the next record will have.
    pub fn next_number(&self) -> u64 {
        self.latest().map_or(1, |command| command.number + 1)
    }

    fn open_as(&self, command: &CommandRecord) -> Option<&OpenCommand> {
        self.open.as_ref().filter(|open| open.command.number == command.number)
    }

    pub fn is_finished(&self, command: &CommandRecord) -> bool {
        self.open_as(command).is_none()
    }

    /// So far, if the command is still running.
    pub fn duration(&self, command: &CommandRecord) -> Duration {
        self.open_as(command).map_or(command.duration, |open| open.since.elapsed())
    }

    /// So far, if the command is still running.
    pub fn output<'a>(
        &self,
        command: &'a CommandRecord,
        terminal: &Terminal,
    ) -> Result<Cow<'a, Output>> {
        let capture = self.open_as(command).and_then(|open| open.capture.as_ref());
        let output = capture.map(|capture| Cow::Owned(capture.peek(terminal)));
        output.or_else(|| command.kept_output()).ok_or_else(|| {
            let message = format!("the output of command {} is no longer kept", command.number);
            Code::OutputDropped.error(message).with_hint("`get-recording` still has it")
        })
    }

    /// A command's output within `limit`, and whether some is missing.
    pub fn limited_output(
        &self,
        command: &CommandRecord,
        terminal: &Terminal,
        limit: OutputLimit,
    ) -> (String, bool) {
        let Ok(whole) = self.output(command, terminal) else { return (String::new(), true) };
        let (output, number) = (whole.limited(limit), command.number);
        let advice = output.missing_lines().map(|lines| {
            format!(
                "; see `get output --command {number} --lines {}:{}`",
                lines.start(),
                lines.end()
            )
        });
        (output.render(advice.as_deref().unwrap_or_default()), advice.is_some())
    }

    pub fn describe_running(&self) -> String {
        match (self.current().and_then(|command| command.line.as_deref()), self.phase) {
            (Some(line), _) => format!("{} is still running", quote(line)),
            (None, Phase::Starting) => "the shell is still running its rc files".into(),
            (None, Phase::Untracked) => "the program is still running".into(),
            (None, _) => "the command is still running".into(),
        }
    }

    /// The latest answer to `integrate`.
    pub fn take_handshake(&mut self) -> Option<String> {
        self.handshake.take()
    }

    pub fn spill_outputs(&mut self, files: &SessionFiles) {
        self.history.spill(files);
    }

    pub fn anchors(&mut self) -> impl Iterator<Item = &mut Position> {
        let capture = self.open.as_mut().and_then(|open| open.capture.as_mut());
        let next = capture.map(Capture::anchor);
        next.into_iter().chain([&mut self.prompt.0, &mut self.output_end])
    }

    pub fn follow(&mut self, terminal: &Terminal) {
        if let Some(OpenCommand { capture: Some(capture), .. }) = &mut self.open {
            capture.follow(terminal);
        }
    }

    /// A whole line is about to be sent to a shell at rest.
    pub fn submitted(&mut self, text: &str, terminal: &Terminal) {
        let (exact, lines) = (self.line == EditorLine::Empty, text.split('\n').count());
        if let Some(open) = &mut self.open {
            open.exact &= exact;
            open.command.line = open.command.line.take().map(|line| format!("{line}\n{text}"));
            open.capture.iter_mut().filter(|_| !open.started).for_each(|c| c.skip_more(lines));
        } else {
            self.begin(Some(text.into()), exact, Capture::new(terminal, self.prompt.0, lines));
        }
        self.reported = None;
        self.line = EditorLine::Empty;
        self.phase = if self.marks_start { Phase::Accepting } else { Phase::Running };
    }

    /// Keys are about to be sent, for the shell or whatever it runs.
    pub fn typed(&mut self, has_return: bool, to_raw_program: bool, terminal: &Terminal) {
        if self.phase == Phase::Prompt
            && has_return
            && !self.marks_start
            && terminal.cursor() != self.prompt.0
        {
            self.begin(None, false, Capture::new(terminal, self.prompt.0, 1));
            self.phase = Phase::Running;
        } else if let Some(open) = &mut self.open {
            open.fed_raw_program |= has_return && to_raw_program;
        }
        self.typed_at_prompt = self.phase == Phase::Prompt && !has_return;
        self.line = EditorLine::Unchecked;
    }

    /// The terminal is about to answer a query.
    pub fn replied(&mut self) {
        if self.phase == Phase::Running {
            (self.replied, self.line) = (true, EditorLine::Unchecked);
        }
    }

    /// Whether the line at this prompt holds an answer that the last command did not read.
    pub fn take_unread_reply(&mut self) -> bool {
        std::mem::take(&mut self.replied) && self.line == EditorLine::Typed && !self.typed_at_prompt
    }

    /// Whether the command that has not ended has begun to run.
    pub fn has_started(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.started)
    }

    /// Ctrl+C is about to be sent.
    pub fn interrupted(&mut self) {
        if let Some(open) = &mut self.open {
            open.cancelled = self.phase == Phase::Continuation;
        }
    }

    /// Whether text typed at this prompt is waiting for Enter, rather than left over from typing ahead.
    pub fn has_unsent_line(&self) -> bool {
        self.line == EditorLine::Typed && self.typed_at_prompt
    }

    /// Whether lines have been sent to the running command while it had the terminal raw.
    pub fn feeds_a_raw_program(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.fed_raw_program)
    }

    /// The shell has been seen to wait with all its input read.
    pub fn found_at_rest(&mut self, terminal: &Terminal) {
        self.confirm_end(terminal);
        let cursor = terminal.cursor();
        // elvish drops an unfinished line at Ctrl+C without running any hook.
        if self.open.as_ref().is_some_and(|open| open.cancelled) {
            self.on_end(Some(INTERRUPTED), terminal);
        }
        if self.open.is_some() {
            self.phase = Phase::Continuation;
            self.line =
                if self.line == EditorLine::Empty { EditorLine::Empty } else { EditorLine::Typed };
            return;
        }
        if !self.prompt.1 {
            self.prompt = (cursor, true);
        } else if self.line != EditorLine::Empty {
            self.line = if cursor == self.prompt.0 { EditorLine::Empty } else { EditorLine::Typed };
        }
        self.line = if self.line == EditorLine::Unchecked { EditorLine::Typed } else { self.line };
        self.phase = Phase::Prompt;
    }

    /// The running command has become a shell that is tracked itself, so its own end is not seen.
    pub fn hand_over(&mut self, shell: Shell, terminal: &Terminal) {
        self.end(None, terminal);
        (self.shell, self.phase, self.line) = (Some(shell), Phase::Starting, EditorLine::Empty);
    }

    pub fn on_exit(&mut self, status: ExitStatus, terminal: &Terminal) {
        self.end(Some(status.code), terminal);
    }

    fn begin_reported(&mut self, capture: Capture) -> &mut OpenCommand {
        let line = self.reported.take();
        let open = self.begin(line.clone(), false, capture);
        open.reported = line;
        open
    }

    fn begin(&mut self, line: Option<String>, exact: bool, capture: Capture) -> &mut OpenCommand {
        let command = CommandRecord {
            number: self.next_number(),
            line,
            cwd: self.cwd.clone(),
            ..CommandRecord::default()
        };
        self.open.insert(OpenCommand {
            command,
            exact,
            reported: None,
            started: false,
            since: Instant::now(),
            capture: Some(capture),
            fed_raw_program: false,
            cancelled: false,
            ending: None,
        })
    }

    fn end_output(&mut self, terminal: &Terminal) {
        if let Some(open) = &mut self.open
            && let Some(capture) = open.capture.take()
        {
            open.command.output = Some(capture.finish(terminal));
            open.command.duration = open.since.elapsed();
            self.output_end = terminal.cursor();
        }
    }

    fn end(&mut self, exit_code: Option<i64>, terminal: &Terminal) {
        self.end_output(terminal);
        if let Some(open) = self.open.take() {
            self.history.push(CommandRecord { exit_code, ..open.command });
        }
    }
}

#[test]
fn only_the_shells_own_marks_end_a_command() {
    let mut terminal = Terminal::new(Default::default());
    let mut tracker = Tracker::new("n".into(), Some(Shell::Zsh));
    let mut text = "\x1b]633;C;su=n\x07out\x1b]633;D;0;su=x\x07put\x1b]633;D;3;su=n\x07";
    while let Some(crate::term::Pause::Mark(mark)) = terminal.feed(&mut text) {
        tracker.on_mark(mark, &terminal);
    }
    let command = tracker.get(1).unwrap();
    assert_eq!(command.exit_code, Some(3));
    assert_eq!(tracker.output(command, &terminal).unwrap().text, "output");
}
