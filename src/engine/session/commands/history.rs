//! The commands that a session has finished, within a budget.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::time::Duration;

use super::Output;
use super::output::Shelved;
use crate::engine::shell::SessionFiles;

const MAX_COMMANDS: usize = 10_000;
/// For the outputs before the latest. Over it, the largest go first.
const MAX_EARLIER_BYTES: usize = 20 << 20;
/// Longer outputs are kept on disk.
const MAX_RESIDENT_BYTES: usize = 64 << 10;
/// For the lines and directories, which a program's own marks can make long. The oldest go first.
const MAX_LINE_BYTES: usize = 20 << 20;

#[derive(Debug, Default)]
pub struct Command {
    /// From 1.
    pub number: u64,
    pub line: Option<String>,
    /// Where it started.
    pub cwd: Option<String>,
    pub exit_code: Option<i64>,
    pub duration: Duration,
    /// Both are `None` once it has been dropped to stay within the budget.
    pub(super) output: Option<Output>,
    pub(super) shelved: Option<Shelved>,
}

impl Command {
    fn line_bytes(&self) -> usize {
        self.line.iter().chain(&self.cwd).map(String::len).sum()
    }

    fn output_bytes(&self) -> usize {
        let shelved = self.shelved.as_ref().map_or(0, |shelved| shelved.bytes);
        self.output.as_ref().map_or(shelved, |output| output.text.len())
    }

    pub(super) fn kept_output(&self) -> Option<Cow<'_, Output>> {
        let from_disk = || self.shelved.as_ref()?.fetch().map(Cow::Owned);
        self.output.as_ref().map(Cow::Borrowed).or_else(from_disk)
    }
}

#[derive(Default)]
pub struct History {
    commands: VecDeque<Command>,
    bytes: usize,
    line_bytes: usize,
    /// How many of the latest commands `shelve` has not seen.
    new: usize,
}

impl History {
    pub fn push(&mut self, command: Command) {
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
            (largest.output, largest.shelved) = (None, None);
        }
        self.bytes += command.output_bytes();
        self.commands.push_back(command);
        self.new += 1;
    }

    /// An output that cannot be written stays in memory.
    pub fn shelve(&mut self, files: &SessionFiles) {
        for command in self.commands.iter_mut().rev().take(std::mem::take(&mut self.new)) {
            let long =
                command.output.as_ref().filter(|output| output.text.len() > MAX_RESIDENT_BYTES);
            command.shelved = long.and_then(|output| output.shelve(files));
            command.output.take_if(|_| command.shelved.is_some());
        }
    }

    pub fn last(&self) -> Option<&Command> {
        self.commands.back()
    }

    pub fn get(&self, number: u64) -> Option<&Command> {
        self.commands.get(number.checked_sub(self.commands.front()?.number)? as usize)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Command> {
        self.commands.iter()
    }
}
