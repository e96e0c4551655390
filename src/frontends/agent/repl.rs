//! The interactive prompt.

use regex::regex;
use rustyline::error::ReadlineError;
use shell_use_protocol::{Error, Result};

use super::commands::COMMANDS;
use super::turn::TurnEnd;
use super::{Agent, display};

impl Agent {
    pub fn repl(&mut self) -> Result<()> {
        display::note("/help lists the commands");
        while let Some(user) = &mut self.toolbox.consent.user {
            let line = match user.read_line("agent> ") {
                Ok(line) => line.trim().to_owned(),
                Err(ReadlineError::Interrupted) => continue,
                Err(_) => break,
            };
            let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((&line, ""));
            let result = match COMMANDS.iter().find(|it| it.name == first) {
                _ if line.is_empty() => continue,
                _ if ["/exit", "/quit"].contains(&line.as_str()) => break,
                Some(it)
                    if !it.arguments.starts_with('[')
                        && it.arguments.is_empty() != rest.is_empty() =>
                {
                    Err(Error::usage(format!("write it as {} {}", it.name, it.arguments)))
                }
                Some(it) => (it.run)(self, rest.trim()),
                // A request may start with a path.
                None if regex!(r"^/[a-z-]*$").is_match(first) => {
                    Err(Error::usage(format!("{line} is not a command; /help lists them")))
                }
                _ => {
                    let end = self.turn(Some(line))?;
                    Ok(self.show_turn_end(end))
                }
            };
            match result {
                Ok(text) => display::note(&text),
                Err(error) => display::error(&error),
            }
        }
        Ok(())
    }

    /// Shows how a turn ended, and returns what has been used so far.
    pub(super) fn show_turn_end(&self, end: TurnEnd) -> String {
        if let Some(answer) = end.answer.filter(|_| !self.streams()) {
            display::model_text(&answer);
        }
        if let Some(error) = end.error {
            display::error(&error);
        }
        let full = self.context_size() * 100 / self.model.context_tokens();
        format!("{}; the context is {full}% full", self.used)
    }
}
