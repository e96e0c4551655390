//! Between a conversation and the JSON of each API. No I/O.
//!
//! Replies are read field by field, because compatible services leave out, add and null many.

mod anthropic;
mod draft;
mod openai;
#[cfg(test)]
mod tests;
mod turns;

use serde_json::Value;

pub use self::draft::Draft;
use super::config::LimitField;
use super::{Endpoint, Request};

pub struct Dialect {
    pub makers_url: &'static str,
    pub path: &'static str,
    pub headers: fn(key: Option<&str>) -> Vec<(&'static str, String)>,
    body: fn(&Target, Request, limit: u64) -> Value,
    /// Takes an event of a stream, or a whole reply.
    pub read: fn(&Value, &mut Draft),
}

impl Endpoint {
    pub(super) fn dialect(self) -> &'static Dialect {
        match self {
            Self::Openai => &openai::DIALECT,
            Self::Anthropic => &anthropic::DIALECT,
        }
    }
}

pub struct Target {
    pub endpoint: Endpoint,
    pub model: String,
    pub limit_field: LimitField,
}

impl Target {
    pub fn body(&self, request: Request, limit: u64) -> Value {
        (self.endpoint.dialect().body)(self, request, limit)
    }

    /// Marks what is opaque, since any other model would refuse it.
    fn signature(&self) -> Value {
        serde_json::json!([self.endpoint, self.model])
    }
}

fn text_of(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}

fn items_of(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}
