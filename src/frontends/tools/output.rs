//! A verb's result as a tool's output: terminal text as it is, and the other fields as one line of JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use shell_use_protocol::{Error, Result};
use shell_use_support::text::printable_json;
use tiny_skia::{FilterQuality, Pixmap, PixmapPaint, Transform};

use crate::llm::{ToolCall, ToolResult};
use crate::verbs::Outcome;

/// In pixels. Anthropic refuses more in a request with many pictures.
const MAX_PICTURE_SIDE: u32 = 2000;

#[derive(Debug, Default)]
pub struct ToolOutput {
    pub is_error: bool,
    pub texts: Vec<String>,
    /// In base64.
    pub png: Option<String>,
}

impl ToolOutput {
    pub fn new(result: Result<Outcome>) -> Self {
        match result {
            Ok(Outcome { png: Some(png), .. }) => {
                Self { png: Some(BASE64_STANDARD.encode(png)), ..Self::default() }
            }
            Ok(outcome) => Self { texts: success_blocks(outcome), ..Self::default() },
            Err(error) => Self { is_error: true, texts: error_blocks(error), png: None },
        }
    }

    pub fn from_text(result: Result<String>) -> Self {
        Self::new(result.map(Outcome::plain))
    }

    pub fn into_result(self, call: &ToolCall) -> ToolResult {
        let Self { is_error, mut texts, mut png } = self;
        if let Some((smaller, note)) = png.as_deref().and_then(within_limits) {
            png = Some(smaller);
            texts.push(note.into());
        }
        ToolResult { id: call.id.clone(), text: texts.join("\n"), is_error, png }
    }
}

/// `None` if it needs no change. Shrinking a tall screen would make its text unreadable.
fn within_limits(png: &str) -> Option<(String, &'static str)> {
    let picture = Pixmap::decode_png(&BASE64_STANDARD.decode(png).ok()?).ok()?;
    let (width, height) = (picture.width(), picture.height());
    if width.max(height) <= MAX_PICTURE_SIDE {
        return None;
    }
    let scale = (MAX_PICTURE_SIDE as f32 / width as f32).min(1.0);
    let scaled_height = (height as f32 * scale).ceil() as u32;
    let mut fitted = Pixmap::new(width.min(MAX_PICTURE_SIDE), scaled_height.min(MAX_PICTURE_SIDE))?;
    let cut = scaled_height - fitted.height();
    let paint = PixmapPaint { quality: FilterQuality::Bilinear, ..PixmapPaint::default() };
    let place = Transform::from_row(scale, 0.0, 0.0, scale, 0.0, -(cut as f32));
    fitted.draw_pixmap(0, 0, picture.as_ref(), &paint, place, None);
    let note = if cut > 0 {
        "[the picture was too tall, so this is its lowest part]"
    } else {
        "[the picture is shrunk]"
    };
    Some((BASE64_STANDARD.encode(fitted.encode_png().ok()?), note))
}

fn success_blocks(Outcome { data, plain, plain_omits_status, note, .. }: Outcome) -> Vec<String> {
    let parts = match (plain, data) {
        (Some(text), Some(data)) if plain_omits_status => [Some(text), status_json(data), note],
        (Some(text), _) if text.is_empty() => [Some("(nothing)".into()), None, note],
        (Some(text), _) => [Some(text), None, note],
        (None, Some(data)) => [Some(printable_json(data)), None, note],
        (None, None) => [Some("ok".into()), None, note],
    };
    non_empty(parts)
}

fn error_blocks(error: Error) -> Vec<String> {
    let (message, output) = (error.message_with_hint(), error.output().map(String::from));
    let screen = error.screen.map(|screen| format!("Terminal content:\n{screen}"));
    non_empty([
        Some(message),
        output,
        screen,
        error.data.and_then(|data| status_json(data.into_json())),
    ])
}

/// The data without the terminal's text, which has a block of its own.
fn status_json(mut data: Value) -> Option<String> {
    let fields = data.as_object_mut()?;
    fields.retain(|name, value| !["output", "text"].contains(&name.as_str()) && !value.is_null());
    (!fields.is_empty()).then(|| printable_json(data))
}

/// Some model APIs refuse an empty block.
fn non_empty<const N: usize>(parts: [Option<String>; N]) -> Vec<String> {
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect()
}
