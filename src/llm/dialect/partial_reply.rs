//! A reply while it arrives.

use std::collections::HashSet;

use serde_json::{Value, json};
use shell_use_protocol::Result;

use super::{ModelTarget, turns};
use crate::llm::attempt_error::AttemptError;
use crate::llm::price::Price;
use crate::llm::{
    AssistantMessage, BYTES_PER_TOKEN, ChatMessage, ChatReply, ChatRequest, StopReason, TokenUsage,
    ToolCall,
};

const MAX_PARTS: usize = 1024;

#[derive(Debug, Default)]
pub struct PartialReply {
    pub text: String,
    pub stop: Option<StopReason>,
    pub(super) is_refusal: bool,
    pub(super) calls: Vec<PartialToolCall>,
    pub(super) thinking: Vec<ThinkingBlock>,
    /// Without those that were read from the cache or written to it.
    pub(super) uncached_tokens: Option<u64>,
    pub(super) cached_tokens: u64,
    pub(super) cache_write_tokens: u64,
    pub(super) output_tokens: Option<u64>,
}

#[derive(Debug, Default)]
pub(super) struct PartialToolCall {
    pub index: Option<u64>,
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// Counts only if no text of the arguments comes.
    pub whole_arguments: Option<Value>,
}

/// A part that the service wants back, and its place in the reply.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct ThinkingBlock {
    pub index: u64,
    pub content: Value,
}

impl ThinkingBlock {
    pub fn append(&mut self, field: &str, more: &str) {
        match &mut self.content[field] {
            Value::String(text) => text.push_str(more),
            other => *other = more.into(),
        }
    }
}

impl PartialReply {
    pub fn check_size(&self) -> Result<(), AttemptError> {
        if self.calls.len() + self.thinking.len() > MAX_PARTS {
            return Err(AttemptError::permanent(format!("the reply has over {MAX_PARTS} parts")));
        }
        Ok(())
    }

    pub fn finish(
        self,
        request: ChatRequest,
        target: &ModelTarget,
        price: Option<&Price>,
    ) -> ChatReply {
        let mut ids = HashSet::new();
        let calls = self.calls.into_iter().map(|call| ToolCall {
            id: match !call.id.is_empty() && ids.insert(call.id.clone()) {
                true => call.id,
                false => format!("call_{:016x}", fastrand::u64(..)),
            },
            name: call.name,
            arguments: match call.whole_arguments {
                Some(whole) if call.arguments.is_empty() => whole.to_string(),
                _ => call.arguments,
            },
        });
        let opaque = (!self.thinking.is_empty()).then(|| {
            let request = turns::normalize(request, target).digest;
            json!({ "from": target.signature(), "request": request, "thoughts": self.thinking })
        });
        let assistant = AssistantMessage { text: self.text, calls: calls.collect(), opaque };

        let in_cache = self.cached_tokens.saturating_add(self.cache_write_tokens);
        // No request is empty, so 0 is from a service that does not count.
        let input =
            self.uncached_tokens.map(|plain| plain.saturating_add(in_cache)).filter(|&n| n > 0);
        let output = self.output_tokens.filter(|&tokens| tokens > 0 || input.is_some());
        let mut usage = TokenUsage {
            input_tokens: input.unwrap_or_else(|| request.estimated_tokens()),
            output_tokens: output.unwrap_or_else(|| {
                let thinking =
                    assistant.opaque.as_ref().map_or(0, |opaque| opaque.to_string().len());
                ChatMessage::Assistant(assistant.clone()).estimated_tokens()
                    + (thinking / BYTES_PER_TOKEN) as u64
            }),
            cached_tokens: self.cached_tokens,
            estimated: input.is_none() || output.is_none(),
            cost: None,
        };
        usage.cost = price.map(|price| price.of(&usage, self.cache_write_tokens));
        let refusal = self.is_refusal.then_some(StopReason::Refusal);
        let stop = refusal.or(self.stop).unwrap_or(StopReason::Finished);
        ChatReply { assistant, stop, usage }
    }
}
