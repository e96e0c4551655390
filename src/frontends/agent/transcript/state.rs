//! What a transcript's entries add up to.

use super::{Edit, TranscriptEntry, TurnStatus};
use crate::llm::{ChatMessage, ModelChoice, TokenUsage, ToolCall};
use crate::prelude::*;

#[derive(Default)]
pub struct TranscriptState {
    pub started: String,
    pub project: PathBuf,
    pub choice: ModelChoice,
    pub persona: Option<String>,
    /// What the user has asked for, in order.
    pub goals: Vec<String>,
    /// What the model is shown.
    pub messages: Vec<ChatMessage>,
    /// The service's count of the context, and how many messages that had.
    pub counted_tokens: Option<(u64, usize)>,
    /// Those that have not been undone.
    pub edits: Vec<Edit>,
    pub usage: TokenUsage,
    /// Of the last turn, unless that is under way or was killed.
    pub status: Option<TurnStatus>,
}

impl TranscriptState {
    pub fn apply(&mut self, entry: TranscriptEntry) {
        match entry {
            TranscriptEntry::Start { time, project, .. } => {
                (self.started, self.project) = (time, project)
            }
            TranscriptEntry::Model(choice) => (self.choice, self.counted_tokens) = (choice, None),
            TranscriptEntry::Persona { text } => self.persona = Some(text),
            TranscriptEntry::User { text } => {
                self.goals.push(text.clone());
                self.messages.push(ChatMessage::User(text));
                self.status = None;
            }
            TranscriptEntry::Note { text } => {
                self.messages.push(ChatMessage::User(format!("[{text}]")))
            }
            TranscriptEntry::Assistant { message, usage } => {
                self.messages.push(ChatMessage::Assistant(message));
                self.counted_tokens = Some((usage.tokens(), self.messages.len()));
                self.usage += usage;
                self.status = None;
            }
            TranscriptEntry::Result(result) => self.messages.push(ChatMessage::Result(result)),
            TranscriptEntry::Edit(edit) => self.edits.push(edit),
            TranscriptEntry::Undo => drop(self.edits.pop()),
            TranscriptEntry::Summary { text, replaced, usage } => {
                self.messages
                    .splice(..replaced.min(self.messages.len()), [ChatMessage::User(text)]);
                self.counted_tokens = None;
                self.usage += usage;
            }
            TranscriptEntry::End { status, .. } => self.status = Some(status),
        }
    }

    /// The calls of the last reply that have no result.
    pub fn open_calls(&self) -> Vec<ToolCall> {
        let is_result = |message: &&ChatMessage| matches!(message, ChatMessage::Result(_));
        let results = self.messages.iter().rev().take_while(is_result).count();
        match self.messages.iter().nth_back(results) {
            Some(ChatMessage::Assistant(message)) => {
                message.calls.iter().skip(results).cloned().collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn is_unfinished(&self) -> bool {
        !self.goals.is_empty()
            && !matches!(self.status, Some(TurnStatus::Done | TurnStatus::Declined))
    }
}
