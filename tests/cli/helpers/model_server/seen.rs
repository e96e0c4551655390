//! A request as the server saw it, and what the real services would have against it.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Dialect;

#[derive(Debug, Clone, Default)]
pub struct ReceivedRequest {
    pub system: String,
    /// Their names.
    pub tools: Vec<String>,
    /// The user's texts.
    pub prompts: Vec<String>,
    /// The texts of the tools' results.
    pub results: Vec<String>,
    pub body: Value,
    pub path: String,
    pub headers: Vec<(String, String)>,
    /// Those of Responses are in the form of Chat Completions.
    messages: Vec<Value>,
}

fn items(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn string(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}

fn blocks<'a>(content: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items(content).iter().filter(move |block| block["type"] == kind)
}

fn texts(content: &Value) -> Vec<String> {
    let texts = blocks(content, "text").map(|block| string(&block["text"]));
    content.as_str().into_iter().chain(texts).map(String::from).collect()
}

fn as_chat_messages(input: &Value) -> Vec<Value> {
    let mut messages = Vec::<Value>::new();
    for item in items(input) {
        match string(&item["type"]) {
            "reasoning" => {}
            "function_call" => {
                let mut message = messages
                    .pop_if(|it| it["role"] == "assistant")
                    .unwrap_or(json!({ "role": "assistant" }));
                let call = json!({ "id": item["call_id"], "function": item });
                message["tool_calls"] = [items(&message["tool_calls"]), &[call]].concat().into();
                messages.push(message);
            }
            "function_call_output" => {
                let text = item["output"].get(0).map_or(&item["output"], |it| &it["text"]);
                messages.push(
                    json!({ "role": "tool", "tool_call_id": item["call_id"], "content": text }),
                );
            }
            _ => messages.push(item.clone()),
        }
    }
    messages
}

fn check_identifier(what: &str, text: &str, max_bytes: usize) -> Result<(), String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let is_valid = (1..=max_bytes).contains(&text.len()) && text.chars().all(is_allowed);
    require(is_valid, format!("bad {what} {text:?}"))
}

fn require(holds: bool, otherwise: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

impl ReceivedRequest {
    pub(super) fn new(path: &str, headers: Vec<(String, String)>, body: Value) -> Self {
        let mut seen = Self { path: path.into(), headers, ..Self::default() };
        seen.system = [texts(&body["system"]), texts(&body["instructions"])].concat().concat();
        let messages =
            body.get("input").map_or(items(&body["messages"]).to_vec(), as_chat_messages);
        for tool in items(&body["tools"]) {
            seen.tools.push(string(&tool.get("function").unwrap_or(tool)["name"]).into());
        }
        for message in &messages {
            let content = &message["content"];
            match string(&message["role"]) {
                "system" => seen.system += &texts(content).concat(),
                "tool" => seen.results.push(texts(content).concat()),
                "user" => seen.prompts.extend(texts(content)),
                _ => {}
            }
            let results = blocks(content, "tool_result");
            seen.results.extend(results.map(|result| texts(&result["content"]).concat()));
        }
        Self { body, messages, ..seen }
    }

    /// What thinking is signed with: all that comes before the message, as Claude binds it.
    pub(super) fn signature_at(&self, index: usize) -> String {
        let before = json!([
            self.system,
            self.body["tools"],
            self.messages[..index.min(self.messages.len())]
        ]);
        let mut hasher = DefaultHasher::new();
        before
            .to_string()
            .replace(r#","cache_control":{"type":"ephemeral"}"#, "")
            .hash(&mut hasher);
        format!("signed{}", hasher.finish())
    }

    /// Empty if there is none.
    pub fn last_result(&self) -> &str {
        self.results.last().map_or("", String::as_str)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let header = self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        header.map(|(_, value)| value.as_str())
    }

    pub(super) fn objection(&self, dialect: Dialect) -> Option<(u16, String)> {
        let path = match dialect {
            Dialect::OpenAi => "/v1/chat/completions",
            Dialect::Responses => "/v1/responses",
            Dialect::Anthropic => "/v1/messages",
        };
        if self.path != path {
            return Some((404, format!("nothing is at {}", self.path)));
        }
        self.check(dialect).err().map(|why| (400, why))
    }

    fn check(&self, dialect: Dialect) -> Result<(), String> {
        if dialect == Dialect::Anthropic {
            require(self.header("anthropic-version").is_some(), "no anthropic-version")?;
            require(self.body["max_tokens"].as_u64() > Some(0), "no max_tokens")?;
        }
        require(!self.prompts.is_empty(), "no message from the user")?;
        require(self.body.get("tools").is_none() || !self.tools.is_empty(), "empty tools")?;
        self.tools.iter().try_for_each(|name| check_identifier("tool name", name, 64))?;
        let (mut ids, mut unanswered) = (HashSet::new(), HashSet::new());
        for tool in items(&self.body["tools"]) {
            let tool = tool.get("function").unwrap_or(tool);
            let schema = tool.get("input_schema").unwrap_or(&tool["parameters"]);
            let is_plain = ["anyOf", "oneOf", "allOf"].iter().all(|it| schema.get(it).is_none());
            require(is_plain && schema["type"] == "object", "a schema is not one object")?;
        }
        // The sizes are at a fixed place in a PNG.
        for png in regex::regex!("iVBORw0KGgo[A-Za-z0-9+/]{21}").find_iter(&self.body.to_string()) {
            let head = BASE64_STANDARD.decode(png.as_str()).unwrap();
            require(
                head[16..].as_chunks().0.iter().all(|&it| u32::from_be_bytes(it) <= 2000),
                "a picture is too large",
            )?;
        }
        for (index, message) in self.messages.iter().enumerate() {
            let mut thinking = blocks(&message["content"], "thinking");
            require(
                thinking.all(|it| it["signature"] == self.signature_at(index)),
                "invalid signature in a thinking block",
            )?;
            let (content, calls) = (&message["content"], items(&message["tool_calls"]));
            let results = blocks(content, "tool_result");
            let inner = results.flat_map(|result| texts(&result["content"]));
            let mut all_texts = texts(content).into_iter().chain(inner);
            require(all_texts.all(|text| !text.trim().is_empty()), "an empty text block")?;
            let has_content = content.is_string() || !items(content).is_empty();
            require(has_content || !calls.is_empty(), "an empty message")?;

            let leading = items(content).iter().take_while(|block| block["type"] == "tool_result");
            let answered = leading.map(|result| &result["tool_use_id"]);
            for id in answered.chain(message.get("tool_call_id")) {
                require(unanswered.remove(string(id)), format!("result {id} has no call"))?;
            }
            let may_wait = message["role"] == "tool" || unanswered.is_empty();
            require(may_wait, format!("calls {unanswered:?} have no result"))?;

            for call in blocks(content, "tool_use").chain(calls) {
                let (id, function) = (string(&call["id"]), call.get("function").unwrap_or(call));
                check_identifier("call id", id, 40)?;
                check_identifier("tool name", string(&function["name"]), 64)?;
                require(ids.insert(id), format!("call id {id} is used twice"))?;
                let parsed = serde_json::from_str::<Value>(string(&function["arguments"])).ok();
                let arguments = call.get("input").or(parsed.as_ref());
                require(arguments.is_some_and(Value::is_object), "arguments are not an object")?;
                unanswered.insert(id);
            }
        }
        require(unanswered.is_empty(), format!("calls {unanswered:?} have no result"))
    }
}
