//! A verb's result as a tool's: terminal text as it is, and facts as one line of JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::llm::{ToolCall, ToolResult};
use crate::protocol::{Error, Result};
use crate::verbs::Outcome;

#[derive(Debug, Default)]
pub struct Reply {
    pub is_error: bool,
    pub texts: Vec<String>,
    /// In base64.
    pub png: Option<String>,
}

impl Reply {
    pub fn of(result: Result<Outcome>) -> Self {
        match result {
            Ok(Outcome { png: Some(png), .. }) => {
                Self { png: Some(BASE64_STANDARD.encode(png)), ..Self::default() }
            }
            Ok(outcome) => Self { texts: success(outcome), ..Self::default() },
            Err(error) => Self { is_error: true, texts: failure(error), png: None },
        }
    }

    pub fn of_text(result: Result<String>) -> Self {
        Self::of(result.map(|text| Outcome { plain: Some(text), ..Outcome::default() }))
    }

    pub fn answering(self, call: &ToolCall) -> ToolResult {
        let Self { is_error, texts, png } = self;
        ToolResult { id: call.id.clone(), text: texts.join("\n"), is_error, png }
    }
}

fn success(Outcome { data, plain, note, .. }: Outcome) -> Vec<String> {
    // The text of `exec` and `--wait` does not tell how they ended.
    let has_ending = |data: &Value| data["status"].is_string() || data["settled"].is_string();
    let parts = match (plain, data) {
        (Some(text), Some(data)) if has_ending(&data) => [Some(text), facts(data), note],
        (Some(text), _) if text.is_empty() => [Some("(nothing)".into()), None, note],
        (Some(text), _) => [Some(text), None, note],
        (None, Some(data)) => [Some(data.to_string()), None, note],
        (None, None) => [Some("ok".into()), None, note],
    };
    blocks(parts)
}

fn failure(Error { mut message, hint, screen, data, .. }: Error) -> Vec<String> {
    message.extend(hint.map(|hint| format!("\nhint: {hint}")));
    let output = data.as_ref().and_then(|data| data["output"].as_str()).map(String::from);
    let screen = screen.map(|screen| format!("Terminal content:\n{screen}"));
    blocks([Some(message), output, screen, data.and_then(|data| facts(*data))])
}

/// The data without the terminal's text, which has a block of its own.
fn facts(mut data: Value) -> Option<String> {
    let fields = data.as_object_mut()?;
    fields.retain(|name, value| !["output", "text"].contains(&name.as_str()) && !value.is_null());
    (!fields.is_empty()).then(|| data.to_string())
}

/// Some model APIs refuse an empty block.
fn blocks<const N: usize>(parts: [Option<String>; N]) -> Vec<String> {
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect()
}
