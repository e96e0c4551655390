//! The commands that a session has finished, within a budget.

use std::collections::VecDeque;
use std::time::Duration;

use super::Output;

const MAX_COMMANDS: usize = 10_000;
/// For the outputs before the latest. Over it, the largest go first.
const MAX_EARLIER_BYTES: usize = 20 << 20;

#[derive(Debug, Default)]
pub struct Command {
    /// From 1.
    pub number: u64,
    pub line: Option<String>,
    /// Where it started.
    pub cwd: Option<String>,
    pub exit_code: Option<i64>,
    pub duration: Duration,
    /// `None` once it has been dropped to stay within the budget.
    pub output: Option<Output>,
}

impl Command {
    fn output_bytes(&self) -> usize {
        self.output.as_ref().map_or(0, |output| output.text.len())
    }
}

#[derive(Default)]
pub struct History {
    commands: VecDeque<Command>,
    bytes: usize,
}

impl History {
    pub fn push(&mut self, command: Command) {
        if self.commands.len() == MAX_COMMANDS {
            self.bytes -= self.commands.pop_front().map_or(0, |oldest| oldest.output_bytes());
        }
        while self.bytes > MAX_EARLIER_BYTES {
            let Some(largest) = self.commands.iter_mut().rev().max_by_key(|c| c.output_bytes())
            else {
                break;
            };
            self.bytes -= largest.output_bytes();
            largest.output = None;
        }
        self.bytes += command.output_bytes();
        self.commands.push_back(command);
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
