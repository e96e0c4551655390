//! The commands that a session has finished, within a budget.

use std::collections::VecDeque;
use std::time::Duration;

use crate::session::output::{LogPoint, OutputSpan};

const MAX_COMMANDS: usize = 10_000;
/// For the lines, directories and last screens, which a program's own marks can make long. The oldest go first.
const MAX_LINE_BYTES: usize = 20 << 20;

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub enum CommandOrigin {
    /// From keys.
    #[default]
    Typed,
    /// From one caller's `submit` or `exec`.
    Submitted,
    /// It started a shell that was tracked itself. This is its end, after that shell's commands.
    Continued,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DeliveryFault {
    /// An interrupt threw the line away before the shell had read it.
    Interrupted,
    /// It had to be pasted, and the shell reported another line.
    Altered,
}

#[derive(Debug, Default)]
pub struct CommandRecord {
    /// From 1.
    pub number: u64,
    pub line: Option<String>,
    /// Where it started.
    pub cwd: Option<String>,
    pub exit_code: Option<i64>,
    pub duration: Duration,
    pub origin: CommandOrigin,
    /// The shell has marked where its output starts.
    pub has_start_mark: bool,
    /// Why the result is not that of the line that was given.
    pub fault: Option<DeliveryFault>,
    /// `None` until its output has ended, and for a line that does nothing.
    pub(super) output: Option<OutputSpan>,
    /// A caller has been given its output up to here.
    pub(super) returned: Option<LogPoint>,
    pub(super) is_returned_in_line: bool,
}

impl CommandRecord {
    fn line_bytes(&self) -> usize {
        let screen = self.output.iter().flat_map(|output| &output.last_screen);
        self.line.iter().chain(&self.cwd).chain(screen).map(String::len).sum()
    }
}

#[derive(Default)]
pub struct CommandHistory {
    commands: VecDeque<CommandRecord>,
    line_bytes: usize,
}

impl CommandHistory {
    pub fn push(&mut self, command: CommandRecord) {
        while (self.commands.len() == MAX_COMMANDS || self.line_bytes > MAX_LINE_BYTES)
            && let Some(oldest) = self.commands.pop_front()
        {
            self.line_bytes -= oldest.line_bytes();
        }
        self.line_bytes += command.line_bytes();
        self.commands.push_back(command);
    }

    pub fn last_mut(&mut self) -> Option<&mut CommandRecord> {
        self.commands.back_mut()
    }

    pub fn last(&self) -> Option<&CommandRecord> {
        self.commands.back()
    }

    pub fn get(&self, number: u64) -> Option<&CommandRecord> {
        self.commands.get(number.checked_sub(self.commands.front()?.number)? as usize)
    }

    pub fn iter(&self) -> impl Iterator<Item = &CommandRecord> {
        self.commands.iter()
    }
}
