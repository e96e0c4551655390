//! Normalizes a history to what every service accepts, whichever service it was made with.

use std::collections::HashSet;

use const_fnv1a_hash::fnv1a_hash_str_64;
use serde::Deserialize;
use serde_json::{Value, json};

use super::partial_reply::ThinkingBlock;
use super::{ModelTarget, openai};
use crate::llm::{AssistantMessage, ChatMessage, ChatRequest, ToolCall, ToolResult};

const MAX_ID_BYTES: usize = 40;
const MAX_NAME_BYTES: usize = 64;

/// They alternate, and none is empty.
pub enum ChatTurn<'a> {
    User(UserTurn<'a>),
    Assistant(AssistantTurn),
}

/// The results must be sent first.
#[derive(Default)]
pub struct UserTurn<'a> {
    pub results: Vec<ToolResult>,
    pub texts: Vec<&'a str>,
}

#[derive(Default)]
pub struct AssistantTurn {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub thinking: Vec<ThinkingBlock>,
    /// The digest of the request that it was the reply to.
    request: Value,
}

pub struct NormalizedRequest<'a> {
    pub turns: Vec<ChatTurn<'a>>,
    /// Of the system prompt, the tools and the turns.
    pub digest: String,
}

pub fn normalize<'a>(request: ChatRequest<'a>, target: &ModelTarget) -> NormalizedRequest<'a> {
    let mut builder = TurnBuilder::default();
    for message in request.messages {
        match message {
            ChatMessage::User(text) if is_blank(text) => {}
            ChatMessage::User(text) => builder.add_to_user(|user| user.texts.push(text)),
            ChatMessage::Result(result) => builder.add_result(result),
            ChatMessage::Assistant(assistant)
                if is_blank(&assistant.text) && assistant.calls.is_empty() => {}
            ChatMessage::Assistant(assistant) => builder.add_assistant(assistant, target),
        }
    }
    let digest = drop_invalid_signatures(request, &mut builder.turns);
    NormalizedRequest { turns: builder.turns, digest }
}

/// Claude refuses signed thinking once anything before it has changed, as after a summary.
fn drop_invalid_signatures(request: ChatRequest, turns: &mut [ChatTurn]) -> String {
    let extend = |digest: &str, more: Value| {
        format!("{:016x}", fnv1a_hash_str_64(&format!("{digest}{more}")))
    };
    let tools = request.tools.iter().map(|it| json!([it.name, it.description, it.schema]));
    let mut digest = extend(request.system, tools.collect());
    for turn in turns {
        let sent = match turn {
            ChatTurn::User(turn) => json!([turn.results, turn.texts]),
            ChatTurn::Assistant(turn) => {
                let is_signed = |content: &Value| {
                    let details = content[openai::DETAILS].as_array().into_iter().flatten();
                    matches!(content["type"].as_str(), Some("thinking" | "redacted_thinking"))
                        || details
                            .filter_map(|it| it["format"].as_str())
                            .any(|it| it.starts_with("anthropic"))
                };
                turn.thinking.retain(|it| turn.request == *digest || !is_signed(&it.content));
                json!([turn.text, turn.calls, turn.thinking])
            }
        };
        digest = extend(&digest, sent);
    }
    digest
}

pub fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

#[derive(Default)]
struct TurnBuilder<'a> {
    turns: Vec<ChatTurn<'a>>,
    ids: HashSet<String>,
    /// Each call's own id, and the one that is sent for it.
    unanswered: Vec<(&'a str, String)>,
}

impl<'a> TurnBuilder<'a> {
    fn add_to_user(&mut self, add: impl FnOnce(&mut UserTurn<'a>)) {
        let last = self.turns.pop_if(|turn| matches!(turn, ChatTurn::User(_)));
        let mut user =
            if let Some(ChatTurn::User(user)) = last { user } else { UserTurn::default() };
        add(&mut user);
        self.turns.push(ChatTurn::User(user));
    }

    fn add_result(&mut self, result: &ToolResult) {
        let call = self.unanswered.iter().position(|(own, _)| *own == result.id);
        let id = call.map_or_else(|| result.id.clone(), |call| self.unanswered.remove(call).1);
        let text = match &result.png {
            _ if !is_blank(&result.text) => &result.text,
            Some(_) => "(a picture)",
            None => "(nothing)",
        };
        let result = ToolResult { id, text: text.into(), png: result.png.clone(), ..*result };
        self.add_to_user(|user| user.results.push(result));
    }

    fn add_assistant(&mut self, assistant: &'a AssistantMessage, target: &ModelTarget) {
        let mut turn = match self.turns.pop_if(|turn| matches!(turn, ChatTurn::Assistant(_))) {
            Some(ChatTurn::Assistant(earlier)) => earlier,
            _ => AssistantTurn::default(),
        };
        if !is_blank(&assistant.text) {
            turn.text += if turn.text.is_empty() { "" } else { "\n\n" };
            turn.text += &assistant.text;
        }
        turn.calls.extend(assistant.calls.iter().map(|call| self.normalize_call(call)));
        let opaque =
            assistant.opaque.as_ref().filter(|opaque| opaque["from"] == target.signature());
        let thinking = opaque.and_then(|opaque| Vec::deserialize(&opaque["thoughts"]).ok());
        turn.request = opaque.map(|opaque| opaque["request"].clone()).unwrap_or_default();
        turn.thinking = thinking.unwrap_or_default();
        self.turns.push(ChatTurn::Assistant(turn));
    }

    fn normalize_call(&mut self, call: &'a ToolCall) -> ToolCall {
        // The same in each request, or the service's cache would miss.
        let mut id = identifier(&call.id, MAX_ID_BYTES);
        let mut number = self.ids.len();
        while !self.ids.insert(id.clone()) {
            id = format!("call_{number}");
            number += 1;
        }
        self.unanswered.push((&call.id, id.clone()));
        ToolCall { id, name: identifier(&call.name, MAX_NAME_BYTES), ..call.clone() }
    }
}

fn identifier(text: &str, max_bytes: usize) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    if text.is_empty() { "_".into() } else { text.chars().map(allowed).take(max_bytes).collect() }
}
