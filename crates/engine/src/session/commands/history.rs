//! The commands that a session has finished, within a budget.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::time::Duration;

use super::Output;
use super::output::SpilledOutput;
use crate::shell::SessionFiles;

const MAX_COMMANDS: usize = 10_000;
/// For the outputs before the latest. Over it, the largest go first.
const MAX_EARLIER_BYTES: usize = 20 << 20;
/// Longer outputs are kept on disk.
const MAX_RESIDENT_BYTES: usize = 64 << 10;
/// For the lines and directories, which a program's own marks can make long. The oldest go first.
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
    /// Both are `None` once it has been dropped to stay within the budget.
    pub(super) output: Option<Output>,
    pub(super) spilled: Option<SpilledOutput>,
}

impl CommandRecord {
    fn line_bytes(&self) -> usize {
        self.line.iter().chain(&self.cwd).map(String::len).sum()
    }

    fn output_bytes(&self) -> usize {
        let spilled = self.spilled.as_ref().map_or(0, |spilled| spilled.bytes);
        self.output.as_ref().map_or(spilled, |output| output.text.len())
    }

    pub(super) fn kept_output(&self) -> Option<Cow<'_, Output>> {
        let from_disk = || self.spilled.as_ref()?.load().map(Cow::Owned);
        self.output.as_ref().map(Cow::Borrowed).or_else(from_disk)
    }
}

#[derive(Default)]
pub struct CommandHistory {
    commands: VecDeque<CommandRecord>,
    bytes: usize,
    line_bytes: usize,
    /// How many of the latest commands `spill` has not seen.
    new: usize,
}

impl CommandHistory {
    pub fn push(&mut self, command: CommandRecord) {
        while (self.commands.len() == MAX_COMMANDS || self.line_bytes > MAX_LINE_BYTES)
            && let Some(oldest) = self.commands.pop_front()
        {
            self.bytes -= oldest.output_bytes();
            self.line_bytes -= oldest.line_bytes();
        }
        self.line_bytes += command.line_bytes();
        while self.bytes > MAX_EARLIER_BYTES {
            let Some(largest) = self.commands.iter_mut().rev().max_by_key(|c| c.output_bytes())
            else {
                break;
            };
            self.bytes -= largest.output_bytes();
            (largest.output, largest.spilled) = (None, None);
        }
        self.bytes += command.output_bytes();
        self.commands.push_back(command);
        self.new += 1;
    }

    /// An output that cannot be written stays in memory.
    pub fn spill(&mut self, files: &SessionFiles) {
        for command in self.commands.iter_mut().rev().take(std::mem::take(&mut self.new)) {
            let long =
                command.output.as_ref().filter(|output| output.text.len() > MAX_RESIDENT_BYTES);
            command.spilled = long.and_then(|output| output.spill(files));
            command.output.take_if(|_| command.spilled.is_some());
        }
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
