//! The messages of a conversation, of which the oldest give way when there are too many.

use std::collections::VecDeque;

use shell_use_support::text;

use crate::llm::{AssistantMessage, ChatMessage};

const TRUNCATION_NOTE: &str = "\n\n[Your earlier steps are left out. The latest follow.]";
/// A text is not clipped to less.
const MIN_BYTES: usize = 1024;

#[derive(Default)]
pub struct ChatHistory {
    /// What came before the model's first reply, which always stays.
    opening: String,
    /// Each reply with its results and the notes after them. They are dropped together.
    turns: VecDeque<Vec<ChatMessage>>,
    is_truncated: bool,
}

impl ChatHistory {
    pub fn begin_turn(&mut self, assistant: AssistantMessage) {
        self.turns.push_back(vec![ChatMessage::Assistant(assistant)]);
    }

    pub fn add(&mut self, message: ChatMessage) {
        match (self.turns.back_mut(), message) {
            (Some(turn), message) => turn.push(message),
            (None, ChatMessage::User(text)) => self.opening += &text,
            (None, _) => unreachable!("a result follows a reply"),
        }
    }

    pub fn messages(&self) -> Vec<ChatMessage> {
        let opening = self.opening.clone() + if self.is_truncated { TRUNCATION_NOTE } else { "" };
        [ChatMessage::User(opening)]
            .into_iter()
            .chain(self.turns.iter().flatten().cloned())
            .collect()
    }

    /// By half at once, so that a service's cache of the start is seldom spoilt. Returns whether
    /// there was anything to leave out.
    pub fn shorten(&mut self) -> bool {
        if self.turns.len() > 1 {
            self.turns.drain(..self.turns.len() / 2);
            self.is_truncated = true;
            return true;
        }
        let texts = self.turns.iter_mut().flatten().filter_map(|message| match message {
            ChatMessage::User(text) => Some(text),
            ChatMessage::Result(result) => Some(&mut result.text),
            ChatMessage::Assistant(_) => None,
        });
        let longest = texts.chain([&mut self.opening]).max_by_key(|text| text.len());
        let longest = longest.filter(|text| text.len() > 2 * MIN_BYTES);
        longest.map(|text| *text = text::truncate_middle(text, text.len() / 2)).is_some()
    }
}
