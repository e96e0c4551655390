//! Follows a shell from prompt to prompt, and keeps one record for each command.
//!
//! Marks do not come as a tidy A, B, C, D: an empty line or a syntax error has no C, pasted lines
//! have several, and a redraw repeats B. So a record opens when the shell confirms that it has
//! loaded a line, or at C for one that was typed, and only the next D closes it.

mod capture;
mod editor;
mod history;
mod line_selection;
mod marks;
mod nesting;
mod output;
mod rest;

use std::borrow::Cow;
use std::time::Duration;

use shell_use_protocol::{Code, OutputLimit, Result, Shell, quote};
use shell_use_sys::ExitStatus;
use shell_use_term::{Position, Size, Terminal};
use tokio::time::Instant;

use self::capture::Capture;
use self::history::CommandHistory;
pub use self::history::{CommandOrigin, CommandRecord, DeliveryFault};
pub use self::line_selection::LineSelector;
pub use self::nesting::ShellEnd;
use self::nesting::TrackedShell;
pub use self::output::Output;
use self::rest::RemainingOutput;
pub use self::rest::capture_recording;
use crate::shell::{BASH_FIRST_HOOK, Confirmation, Loader, SessionFiles, ShellTraits};

const INTERRUPTED: i64 = 130;
/// Between commands the capture holds only an echo, unless a background job prints.
const MAX_IDLE_CAPTURE_BYTES: usize = 1 << 20;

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
    /// The shell waits for a line to be sent through the terminal.
    Requested,
    Loaded(Confirmation),
    /// The shell has refused the order with this id, since it cannot enter its directory.
    NoDirectory(u64),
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
    /// How many lines of the capture are the command line, when no C has said where that ends.
    echo_lines: usize,
    fed_raw_program: bool,
    cancelled: bool,
    /// Its shell has gone, so the status that ends it is that of the program that ran the shell.
    is_cut_off: bool,
    ending: Option<PossibleEnd>,
}

/// A sign of a command's end that counts only once the shell is back at its prompt.
#[derive(Clone, Copy)]
enum PossibleEnd {
    /// A D, which older bash also sends between lines.
    Hook(Option<i64>),
    /// The status in a prompt, which a command can print too.
    Prompt(Option<i64>),
}

pub struct Tracker {
    /// Each shell's own nonce starts with this.
    nonce: String,
    /// The tracked shells that run inside the session's program, the innermost last.
    nested: Vec<TrackedShell>,
    /// The session's program is a shell that runs our script.
    is_outermost_tracked: bool,
    /// The shell at the prompt, once our script runs in it. From then on only its marks count.
    shell: Option<Shell>,
    marks_start: bool,
    /// The prompt and the command line reach the terminal.
    shows_line: bool,
    loader: Option<Loader>,
    /// Why our script cannot track this shell.
    problem: Option<String>,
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
    /// What has been printed since the prompt or the command's start, until its output is over.
    capture: Option<Capture>,
    rest: RemainingOutput,
    /// The output of the commands up to this number has been returned.
    returned_through: u64,
    /// A command line that the shell reported before anything opened a record.
    reported: Option<String>,
    history: CommandHistory,
    handshake: Option<String>,
}

impl Tracker {
    pub fn new(nonce: String, shell: Option<Shell>) -> Self {
        Self {
            nonce,
            nested: Vec::new(),
            is_outermost_tracked: shell.is_some(),
            shell,
            marks_start: shell.is_some_and(|shell| ShellTraits::of(shell).marks_start),
            shows_line: true,
            loader: None,
            problem: None,
            phase: if shell.is_some() { Phase::Starting } else { Phase::Untracked },
            line: EditorLine::Empty,
            typed_at_prompt: false,
            replied: false,
            prompt: Default::default(),
            output_end: Position::default(),
            cwd: None,
            open: None,
            capture: None,
            rest: RemainingOutput::default(),
            returned_through: 0,
            reported: None,
            history: CommandHistory::default(),
            handshake: None,
        }
    }

    pub fn shell(&self) -> Option<Shell> {
        self.shell
    }

    /// How the shell at the prompt takes a line, if it need not be pasted.
    pub fn loader(&self) -> Option<Loader> {
        // Half-way through a command, bash cannot parse the code that is bound to a key.
        self.loader.filter(|_| (self.shell, self.phase) != (Some(Shell::Bash), Phase::Continuation))
    }

    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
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

    /// The number of the command that has the terminal, or 0 for the rc files.
    pub fn running(&self) -> Option<u64> {
        match self.phase {
            Phase::Starting => Some(0),
            Phase::Running => self.current().map(|command| command.number),
            _ => None,
        }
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
    pub fn output<'a>(&self, command: &'a CommandRecord) -> Result<Cow<'a, Output>> {
        let output = self.open_as(command).and_then(|_| self.output_so_far()).map(Cow::Owned);
        output.or_else(|| command.kept_output()).ok_or_else(|| {
            let message = format!("the output of command {} is no longer kept", command.number);
            Code::OutputDropped.error(message).with_hint("`get-recording` still has it")
        })
    }

    fn output_so_far(&self) -> Option<Output> {
        Some(self.capture.as_ref()?.peek().skip_lines(self.open.as_ref()?.echo_lines))
    }

    /// A command's output within `limit`, and whether some is missing.
    pub fn limited_output(&self, command: &CommandRecord, limit: OutputLimit) -> (String, bool) {
        let Ok(whole) = self.output(command) else { return (String::new(), true) };
        whole.limited(limit).render_for(Some(command.number), || 0)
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
        [&mut self.prompt.0, &mut self.output_end].into_iter()
    }

    pub fn on_resize(&mut self, size: Size) {
        self.capture.iter_mut().chain(&mut self.rest.capture).for_each(|it| it.resize(size));
    }

    /// Takes what the terminal has just been fed.
    pub fn on_output(&mut self, text: &str, terminal: &Terminal) {
        let Some(capture) = &mut self.capture else { return };
        for capture in self.rest.capture.iter_mut().chain([&mut *capture]) {
            let mut text = text;
            if let Some(run) = terminal.plain_run() {
                let range = run.range_in(text);
                capture.feed(&text[..range.start]);
                capture.feed_plain(&text[range.clone()], &run.plain);
                text = &text[range.end..];
            }
            capture.feed(text);
        }
        if self.open.is_none() && capture.len() > MAX_IDLE_CAPTURE_BYTES {
            *capture = Capture::after_prompt(terminal);
        }
    }

    /// The command that has just been loaded runs there, and not where its shell is.
    pub fn set_directory(&mut self, directory: String) {
        if let Some(open) = &mut self.open {
            open.command.cwd = Some(directory);
        }
    }

    pub fn on_exit(&mut self, status: ExitStatus, terminal: &Terminal) {
        self.end(Some(status.code), terminal);
    }

    fn begin_reported(&mut self) -> &mut OpenCommand {
        let line = self.reported.take();
        let open = self.begin(line.clone(), false, 1);
        open.reported = line;
        open
    }

    fn begin(&mut self, line: Option<String>, exact: bool, echo_lines: usize) -> &mut OpenCommand {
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
            echo_lines,
            fed_raw_program: false,
            cancelled: false,
            is_cut_off: false,
            ending: None,
        })
    }

    fn end_output(&mut self, terminal: &Terminal) {
        if let Some(open) = &mut self.open
            && let Some(capture) = self.capture.take()
        {
            let is_alternate = capture.is_on_alternate_screen();
            let output = capture.finish().skip_lines(open.echo_lines);
            open.command.output = Some(finished(output, is_alternate, terminal));
            open.command.duration = open.since.elapsed();
            self.output_end = terminal.cursor();
            self.rest.note_end(terminal);
            self.rest.capture = None;
        }
    }

    fn end(&mut self, exit_code: Option<i64>, terminal: &Terminal) {
        self.end_output(terminal);
        self.rest.capture = None;
        if let Some(open) = self.open.take() {
            let exit_code = exit_code.filter(|&code| code != 0 || !open.is_cut_off);
            let output = open.command.output.or_else(|| Some(Output::default()));
            self.history.push(CommandRecord { exit_code, output, ..open.command });
        }
    }
}

/// A command's output once it is over.
fn finished(mut output: Output, on_alternate_screen: bool, terminal: &Terminal) -> Output {
    // Under `set -v` bash prints our first hook before it runs it.
    if let Some(rest) = output.text.strip_suffix(BASH_FIRST_HOOK) {
        output.text.truncate(rest.len());
        output.trim_end();
    }
    if on_alternate_screen {
        output.append_lines(Output::whole(terminal.view().text(false).trim_matches('\n').into()));
    }
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_shells_own_marks_end_a_command() {
        let mut terminal = Terminal::new(Default::default());
        let mut tracker = Tracker::new("n".into(), Some(Shell::Zsh));
        for mut text in
            ["\x1b]633;C;su=n\x07", "out\x1b]633;D;0;su=x\x07", "put\x1b]633;D;3;su=n\x07"]
        {
            let (fed, pause) = (text, terminal.feed(&mut text));
            let Some(shell_use_term::Pause::Mark(mark)) = pause else {
                panic!("no mark in {fed:?}")
            };
            tracker.on_output(fed, &terminal);
            tracker.on_mark(mark, &terminal);
        }
        let command = tracker.get(1).unwrap();
        assert_eq!(command.exit_code, Some(3));
        assert_eq!(tracker.output(command).unwrap().text, "output");
    }
}
