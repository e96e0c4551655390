//! Between a conversation and the JSON of each API. No I/O.
//!
//! Replies are read field by field, because compatible services leave out, add and null many.

mod anthropic;
mod openai;
mod partial_reply;
mod responses;
#[cfg(test)]
mod tests;
mod turns;

use serde_json::{Value, json};

pub use self::partial_reply::PartialReply;
use super::config::{LimitField, Sampling};
use super::{ChatRequest, ModelEndpoint, ToolCall};

pub struct Dialect {
    pub default_url: &'static str,
    pub path: &'static str,
    pub headers: fn(key: Option<&str>) -> Vec<(&'static str, String)>,
    body: fn(&ModelTarget, ChatRequest, limit: u64) -> Value,
    /// Takes an event of a stream, or a whole reply.
    pub read: fn(&Value, &mut PartialReply),
}

impl ModelEndpoint {
    pub(super) fn dialect(self) -> &'static Dialect {
        match self {
            Self::Openai => &openai::DIALECT,
            Self::OpenaiResponses => &responses::DIALECT,
            Self::Anthropic => &anthropic::DIALECT,
        }
    }
}

pub struct ModelTarget {
    pub endpoint: ModelEndpoint,
    pub model: String,
    pub limit_field: LimitField,
    pub sampling: Sampling,
}

impl ModelTarget {
    pub fn body(&self, request: ChatRequest, limit: u64) -> Value {
        let mut body = (self.endpoint.dialect().body)(self, request, limit);
        if let Some(temperature) = self.sampling.temperature {
            body["temperature"] = temperature.into();
        }
        body
    }

    /// A request whose limit leaves no room for it, such as a summary's, goes without.
    fn thinking_tokens(&self, limit: u64) -> Option<u64> {
        self.sampling.thinking_tokens.filter(|&tokens| tokens < limit)
    }

    /// Stored with opaque data, which any other model would refuse.
    fn signature(&self) -> Value {
        json!([self.endpoint, self.model])
    }
}

/// Services want an object, whatever the model wrote.
fn arguments_of(call: &ToolCall) -> Value {
    call.parsed_arguments().map_or_else(|_| json!({ "INVALID_JSON": call.arguments }), Value::from)
}

fn text_of(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}

fn items_of(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}
