//! The interactive prompt.

use rustyline::error::ReadlineError;

use super::compact::CompactWhen;
use super::toolbox::edits;
use super::transcript::TranscriptEntry;
use super::turn::TurnEnd;
use super::{Agent, display};
use crate::llm::{Endpoint, ModelChoice};
use crate::prelude::*;

const HELP: &str = "\
/help               this
/model [API] [NAME] show the model, or change it; API is openai or anthropic
/compact            summarise the conversation so far
/undo               take back the last file change
/exit               leave; so does Ctrl+D
Anything else goes to the model. Ctrl+C cancels its turn.";

impl Agent {
    pub fn repl(&mut self) -> Result<()> {
        display::note("/help lists the commands");
        while let Some(user) = &mut self.toolbox.consent.user {
            let line = match user.read_line("agent> ") {
                Ok(line) => line.trim().to_owned(),
                Err(ReadlineError::Interrupted) => continue,
                Err(_) => break,
            };
            let words: Vec<_> = line.split_whitespace().collect();
            let result = match words[..] {
                [] => continue,
                ["/exit" | "/quit"] => break,
                ["/help"] => Ok(HELP.into()),
                ["/model", ref choice @ ..] => self.change_model(choice),
                ["/compact"] => self.compact_now(),
                ["/undo"] => edits::undo_by_user(&self.toolbox.project, &mut self.transcript),
                // A request may start with a path.
                [first, ..] if regex!(r"^/[a-z]*$").is_match(first) => {
                    Err(Error::usage(format!("{line} is no command; /help lists them")))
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
        if let Some(answer) = end.answer.filter(|_| !self.streams) {
            display::model_text(&answer);
        }
        if let Some(error) = end.error {
            display::error(&error);
        }
        let full = self.context_size() * 100 / self.model.context_tokens();
        format!("{}; the context is {full}% full", self.used)
    }

    fn change_model(&mut self, words: &[&str]) -> Result<String> {
        let (endpoint, name) = match *words {
            [] => return Ok(self.model.to_string()),
            [name] => (None, name),
            [api, name] => {
                let unknown = |_| Error::usage("the API is openai or anthropic");
                (Some(Endpoint::from_str(api, true).map_err(unknown)?), name)
            }
            _ => return Err(Error::usage("give a model's name, or an API and a name")),
        };
        let choice = ModelChoice { endpoint, base_url: None, model: Some(name.into()) };
        self.model = self.model.switch_to(choice)?;
        self.transcript.record(TranscriptEntry::Model(self.model.choice()))?;
        Ok(self.model.to_string())
    }

    fn compact_now(&mut self) -> Result<String> {
        self.begin_turn()?;
        let before = self.context_size();
        Ok(match self.compact(CompactWhen::Now) {
            Ok(true) => {
                format!("the context went from {before} to about {} tokens", self.context_size())
            }
            Ok(false) => "there is nothing to summarise".into(),
            Err(error) => self.show_turn_end(error.into()),
        })
    }
}
