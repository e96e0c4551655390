//! The phase that a shell is in, and the records of its commands.

use std::time::Duration;

use shell_use_protocol::{Shell, quote};
use shell_use_sys::ExitStatus;
use shell_use_term::Position;
use tokio::time::Instant;

use super::history::{CommandHistory, CommandRecord};
use crate::session::output::LogPoint;
use crate::session::terminal::{OutputEnd, SessionTerminal};
use crate::shell::{Confirmation, Loader, ShellTraits};

pub(super) const INTERRUPTED: i64 = 130;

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
    /// The shell has listed its variables in a file.
    Variables,
    Started,
    Ended,
}

pub(super) struct OpenCommand {
    pub(super) command: CommandRecord,
    /// The line is just what was submitted, so the shell's report of it is not needed.
    pub(super) exact: bool,
    pub(super) reported: Option<String>,
    pub(super) started: bool,
    pub(super) since: Instant,
    /// How many lines of its output are the command line, when no C has said where that ends.
    pub(super) echo_lines: usize,
    /// The shell is about to draw its prompt again, and the echo will follow that one.
    pub(super) awaits_prompt: bool,
    pub(super) fed_raw_program: bool,
    /// How often Ctrl+C has been sent while the line was unfinished.
    pub(super) cancels: u8,
    /// Where the cursor was at the last of those, until the shell is next at rest.
    pub(super) cancelled_at: Option<Position>,
    /// Its shell has gone, so the status that ends it is that of the program that ran the shell.
    pub(super) is_cut_off: bool,
    pub(super) ending: Option<PossibleEnd>,
}

/// A sign of a command's end that counts only once the shell is back at its prompt.
#[derive(Clone, Copy)]
pub(super) enum PossibleEnd {
    /// A D, which older bash also sends between lines.
    Hook(Option<i64>),
    /// The status in a prompt, which a command can print too.
    Prompt(Option<i64>),
}

pub struct TrackedShell {
    pub(super) nonce: String,
    /// The command of the shell around it.
    pub(super) started_by: Option<String>,
    /// The local job that it runs in, unless that is the session's program or a tracked relay.
    pub(super) pid: Option<u32>,
}

pub struct Tracker {
    pub(super) now: Instant,
    /// Each shell's own nonce starts with this.
    pub(super) nonce: String,
    /// The tracked shells that run inside the session's program, the innermost last.
    pub(super) nested: Vec<TrackedShell>,
    /// The session's program is a shell that runs our script.
    pub(super) is_outermost_tracked: bool,
    /// The shell at the prompt, once our script runs in it. From then on only its marks count.
    pub(super) shell: Option<Shell>,
    pub(super) marks_start: bool,
    /// The prompt and the command line reach the terminal.
    pub(super) shows_line: bool,
    pub(super) loader: Option<Loader>,
    /// Why our script cannot track this shell.
    pub(super) problem: Option<String>,
    pub(super) phase: Phase,
    pub(super) line: EditorLine,
    pub(super) typed_at_prompt: bool,
    /// The last command asked the terminal something, and may have left the answer unread.
    pub(super) replied: bool,
    /// Where the command line starts, and whether that is known or only near.
    pub(super) prompt: (Position, bool),
    pub(super) output_end: OutputEnd,
    pub(super) cwd: Option<String>,
    pub(super) open: Option<OpenCommand>,
    /// The prompt's end or the command's start, until the command's output is over.
    pub(super) output_start: Option<LogPoint>,
    /// The output of the commands up to this number has been returned.
    pub(super) returned_through: u64,
    /// A command line that the shell reported before anything opened a record.
    pub(super) reported: Option<String>,
    pub(super) history: CommandHistory,
    pub(super) handshake: Option<String>,
}

impl Tracker {
    pub fn new(nonce: String, shell: Option<Shell>, now: Instant) -> Self {
        Self {
            now,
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
            output_end: OutputEnd::default(),
            cwd: None,
            open: None,
            output_start: None,
            returned_through: 0,
            reported: None,
            history: CommandHistory::default(),
            handshake: None,
        }
    }

    pub fn set_time(&mut self, now: Instant) {
        self.now = now;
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
    pub fn output_end(&self) -> OutputEnd {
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

    pub(super) fn open_as(&self, command: &CommandRecord) -> Option<&OpenCommand> {
        self.open.as_ref().filter(|open| open.command.number == command.number)
    }

    pub fn is_finished(&self, command: &CommandRecord) -> bool {
        self.open_as(command).is_none()
    }

    /// So far, if the command is still running.
    pub fn duration(&self, command: &CommandRecord) -> Duration {
        self.open_as(command).map_or(command.duration, |open| self.now - open.since)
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

    pub fn anchors(&mut self) -> impl Iterator<Item = &mut Position> {
        [&mut self.prompt.0, &mut self.output_end.position].into_iter()
    }

    /// The command that has just been loaded runs there, and not where its shell is.
    pub fn set_directory(&mut self, directory: String) {
        if let Some(open) = &mut self.open {
            open.command.cwd = Some(directory);
        }
    }

    pub fn on_exit(&mut self, status: ExitStatus, terminal: &SessionTerminal) {
        self.end(Some(status.code), terminal);
    }

    pub(super) fn begin_reported(&mut self) -> &mut OpenCommand {
        let line = self.reported.take();
        let open = self.begin(line.clone(), false, 1);
        open.reported = line;
        open
    }

    pub(super) fn begin(
        &mut self,
        line: Option<String>,
        exact: bool,
        echo_lines: usize,
    ) -> &mut OpenCommand {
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
            since: self.now,
            echo_lines,
            awaits_prompt: false,
            fed_raw_program: false,
            cancels: 0,
            cancelled_at: None,
            is_cut_off: false,
            ending: None,
        })
    }

    pub(super) fn end(&mut self, exit_code: Option<i64>, terminal: &SessionTerminal) {
        self.end_output(terminal);
        if let Some(open) = self.open.take() {
            let exit_code = exit_code.filter(|&code| code != 0 || !open.is_cut_off);
            self.history.push(CommandRecord { exit_code, ..open.command });
        }
    }
}
