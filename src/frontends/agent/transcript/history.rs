//! What a transcript's entries add up to.

use std::path::PathBuf;

use super::{Edit, Entry, Status};
use crate::llm::{Choice, Message, ToolCall, Usage};

#[derive(Default)]
pub struct History {
    pub started: String,
    pub project: PathBuf,
    pub choice: Choice,
    pub persona: Option<String>,
    /// What the person has asked for, in order.
    pub goals: Vec<String>,
    /// What the model is shown.
    pub messages: Vec<Message>,
    /// The service's count of the context, and how many messages that had.
    pub counted: Option<(u64, usize)>,
    /// Those that have not been undone.
    pub edits: Vec<Edit>,
    pub usage: Usage,
    /// Of the last turn, unless that is under way or was killed.
    pub status: Option<Status>,
}

impl History {
    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Start { time, project, .. } => (self.started, self.project) = (time, project),
            Entry::Model(choice) => (self.choice, self.counted) = (choice, None),
            Entry::Persona { text } => self.persona = Some(text),
            Entry::User { text } => {
                self.goals.push(text.clone());
                self.messages.push(Message::User(text));
                self.status = None;
            }
            Entry::Note { text } => self.messages.push(Message::User(format!("[{text}]"))),
            Entry::Assistant { said, usage } => {
                self.messages.push(Message::Assistant(said));
                self.counted = Some((usage.tokens(), self.messages.len()));
                self.usage += usage;
                self.status = None;
            }
            Entry::Result(result) => self.messages.push(Message::Result(result)),
            Entry::Edit(edit) => self.edits.push(edit),
            Entry::Undo => drop(self.edits.pop()),
            Entry::Summary { text, replaced, usage } => {
                self.messages.splice(..replaced.min(self.messages.len()), [Message::User(text)]);
                self.counted = None;
                self.usage += usage;
            }
            Entry::End { status, .. } => self.status = Some(status),
        }
    }

    /// The calls of the last reply that have no result.
    pub fn open_calls(&self) -> Vec<ToolCall> {
        let results = self.messages.iter().rev().take_while(|m| matches!(m, Message::Result(_)));
        let results = results.count();
        match self.messages.iter().nth_back(results) {
            Some(Message::Assistant(said)) => said.calls.iter().skip(results).cloned().collect(),
            _ => Vec::new(),
        }
    }

    pub fn is_unfinished(&self) -> bool {
        !self.goals.is_empty() && !matches!(self.status, Some(Status::Done | Status::Declined))
    }
}
