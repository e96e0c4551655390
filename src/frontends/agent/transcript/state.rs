//! What a transcript's entries add up to.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Edit, TranscriptEntry, TurnStatus};
use crate::llm::{ChatMessage, ModelChoice, TokenUsage, ToolCall};

#[derive(Default)]
pub struct TranscriptState {
    pub started: String,
    pub project: PathBuf,
    pub choice: ModelChoice,
    pub persona: Option<String>,
    pub tags: BTreeSet<String>,
    /// What the user has asked for, in order.
    pub goals: Vec<String>,
    /// What the model is shown.
    pub messages: Vec<ChatMessage>,
    /// Where among them each request of the user is.
    pub turn_starts: Vec<usize>,
    /// They are always among the messages.
    pub pins: Vec<String>,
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
            TranscriptEntry::Tags { tags } => self.tags = tags,
            TranscriptEntry::User { text } => {
                self.goals.push(text.clone());
                self.turn_starts.push(self.messages.len());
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
                self.replace_first(replaced.min(self.messages.len()), Some(text));
                self.usage += usage;
            }
            TranscriptEntry::Clear => {
                self.replace_first(self.messages.len(), None);
                self.status = Some(TurnStatus::Done);
            }
            TranscriptEntry::Rewind { turns } => {
                let gone = self.turn_starts.split_off(self.turn_starts.len().saturating_sub(turns));
                self.messages.truncate(gone.first().copied().unwrap_or(usize::MAX));
                self.messages.extend(self.missing_pins());
                (self.counted_tokens, self.status) = (None, Some(TurnStatus::Done));
            }
            TranscriptEntry::Pin { text } => {
                self.pins.extend((!self.pins.contains(&text)).then_some(text));
                self.messages.extend(self.missing_pins());
            }
            TranscriptEntry::Unpin { text } => self.pins.retain(|it| *it != text),
            TranscriptEntry::Project { path } => {
                // Their paths are in the folder that is left.
                self.edits.clear();
                self.messages
                    .push(ChatMessage::User(format!("[The project is now {}.]", path.display())));
                self.project = path;
            }
            TranscriptEntry::End { status, .. } => self.status = Some(status),
        }
    }

    fn replace_first(&mut self, count: usize, summary: Option<String>) {
        self.messages.drain(..count);
        let first: Vec<_> =
            summary.map(ChatMessage::User).into_iter().chain(self.missing_pins()).collect();
        self.turn_starts = self
            .turn_starts
            .iter()
            .filter_map(|at| Some(at.checked_sub(count)? + first.len()))
            .collect();
        self.messages.splice(..0, first);
        self.counted_tokens = None;
    }

    fn missing_pins(&self) -> Vec<ChatMessage> {
        let is_there = |pin: &String| {
            self.messages.iter().any(|it| matches!(it, ChatMessage::User(text) if text == pin))
        };
        self.pins.iter().filter(|pin| !is_there(pin)).cloned().map(ChatMessage::User).collect()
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
