//! The messages of a conversation, independent of any API.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone)]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    pub schema: Map<String, Value>,
}

/// Any order is sent correctly, as long as each call is followed by its result.
#[derive(Debug, Clone)]
pub enum ChatMessage {
    User(String),
    Assistant(AssistantMessage),
    Result(ToolResult),
}

/// Transcripts store this, so a field may only be added, with a default.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct AssistantMessage {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// What the service wants back unchanged, such as signed thinking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
}

impl ToolCall {
    /// The error is for the model to read.
    pub fn parsed_arguments(&self) -> Result<Map<String, Value>, String> {
        if self.arguments.trim().is_empty() {
            return Ok(Map::new());
        }
        serde_json::from_str(&self.arguments)
            .map_err(|error| format!("the arguments are not a JSON object: {error}"))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ToolResult {
    /// The id of its call.
    pub id: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// In base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub png: Option<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct ChatRequest<'a> {
    pub system: &'a str,
    pub messages: &'a [ChatMessage],
    pub tools: &'a [ToolDefinition],
    /// Lowers the configured limit on the reply's tokens.
    pub max_output_tokens: Option<u64>,
}

impl ChatRequest<'_> {
    /// A guess on the high side, for when the service has not counted.
    pub fn estimated_tokens(&self) -> u64 {
        let tool = |tool: &ToolDefinition| {
            estimated_tokens(&tool.description)
                + estimated_tokens(&Value::from(tool.schema.clone()).to_string())
        };
        estimated_tokens(self.system)
            + self.tools.iter().map(tool).sum::<u64>()
            + self.messages.iter().map(ChatMessage::estimated_tokens).sum::<u64>()
    }
}

impl ChatMessage {
    pub fn estimated_tokens(&self) -> u64 {
        const PICTURE_TOKENS: u64 = 1600;
        const FRAMING_TOKENS: u64 = 8;
        FRAMING_TOKENS
            + match self {
                Self::User(text) => estimated_tokens(text),
                Self::Assistant(assistant) => {
                    let calls =
                        assistant.calls.iter().map(|call| estimated_tokens(&call.arguments));
                    estimated_tokens(&assistant.text) + calls.sum::<u64>()
                }
                Self::Result(result) => {
                    estimated_tokens(&result.text)
                        + result.png.as_ref().map_or(0, |_| PICTURE_TOKENS)
                }
            }
    }
}

pub const BYTES_PER_TOKEN: usize = 3;

fn estimated_tokens(text: &str) -> u64 {
    text.len().div_ceil(BYTES_PER_TOKEN) as u64
}

#[derive(Debug, Clone)]
pub struct ChatReply {
    pub assistant: AssistantMessage,
    pub stop: StopReason,
    pub usage: TokenUsage,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum StopReason {
    /// With or without calls.
    Finished,
    /// It ran into the limit on its tokens, so its last call may be cut short.
    Length,
    /// The model or the service's filter declined.
    Refusal,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TokenUsage {
    /// All of the input, cached or not.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The part of the input that was read from the service's cache.
    pub cached_tokens: u64,
    /// The service did not count them all.
    pub estimated: bool,
    /// In the currency of the configured prices, of the requests that had one.
    pub cost: Option<f64>,
}

impl TokenUsage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for TokenUsage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.estimated = self.estimated || more.estimated;
        self.cost = [self.cost, more.cost].into_iter().flatten().reduce(|a, b| a + b);
    }
}

impl std::fmt::Display for TokenUsage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let about = if self.estimated { "about " } else { "" };
        write!(f, "{about}{} tokens in, {} out", self.input_tokens, self.output_tokens)?;
        self.cost.map_or(Ok(()), |cost| write!(f, ", cost {cost:.4}"))
    }
}
