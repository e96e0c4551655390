//! What the server does with one request.

use serde_json::Value;

#[derive(Debug, Clone, Default)]
pub struct Step {
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    /// The model's, or the error's.
    pub(super) text: String,
    pub(super) calls: Vec<(String, String)>,
    pub(super) usage: Option<(u64, u64)>,
    pub(super) cached_tokens: u64,
    pub(super) thinking: Option<String>,
    pub(super) hit_limit: bool,
    pub(super) is_cut: bool,
    pub(super) hangs: bool,
    pub(super) form: Form,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Form {
    #[default]
    Stream,
    /// A stream with an error event in place of its end.
    FailingStream,
    Document,
    TooLong,
    Nothing,
    Raw(&'static str, String),
}

impl Step {
    pub fn say(text: &str) -> Self {
        Self::status(200).saying(text).usage(100, 10)
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::say("").and_call(name, arguments)
    }

    /// With arguments that need not be JSON.
    pub fn raw_call(name: &str, arguments: &str) -> Self {
        Self { calls: vec![(name.into(), arguments.into())], ..Self::say("") }
    }

    /// No answer, until the client or the server goes.
    pub fn hang() -> Self {
        Self { form: Form::Nothing, ..Self::default() }
    }

    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn too_long() -> Self {
        Self { form: Form::TooLong, ..Self::status(400) }
    }

    /// Exactly this body.
    pub fn raw(status: u16, content_type: &'static str, body: &str) -> Self {
        Self { form: Form::Raw(content_type, body.into()), ..Self::status(status) }
    }

    pub fn and_call(mut self, name: &str, arguments: Value) -> Self {
        self.calls.push((name.into(), arguments.to_string()));
        self
    }

    pub fn saying(self, text: &str) -> Self {
        Self { text: text.into(), ..self }
    }

    pub fn thinking(self, text: &str) -> Self {
        Self { thinking: Some(text.into()), ..self }
    }

    pub fn usage(self, input: u64, output: u64) -> Self {
        Self { usage: Some((input, output)), ..self }
    }

    /// So many of the input's tokens.
    pub fn cached(self, cached_tokens: u64) -> Self {
        Self { cached_tokens, ..self }
    }

    pub fn uncounted(self) -> Self {
        Self { usage: None, ..self }
    }

    /// Stopped by the limit on tokens.
    pub fn length(self) -> Self {
        Self { hit_limit: true, ..self }
    }

    /// The stream ends half way through what the model says.
    pub fn cut(self) -> Self {
        Self { is_cut: true, ..self }
    }

    /// The stream goes silent half way.
    pub fn stall(self) -> Self {
        Self { hangs: true, ..self.cut() }
    }

    /// The stream ends in the dialect's event for an overloaded service.
    pub fn failing(self) -> Self {
        Self { form: Form::FailingStream, ..self }
    }

    /// As one JSON document, though a stream was asked for.
    pub fn unstreamed(self) -> Self {
        Self { form: Form::Document, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn retry_after(self, value: &str) -> Self {
        self.header("retry-after", value)
    }
}
