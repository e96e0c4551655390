//! A step as each service would send it.

use serde_json::{Value, json};

use super::step::Form;
use super::{Dialect, MODEL, Step};

const DELTA_CHARS: usize = 5;
const MAX_DELTAS: usize = 200;

pub struct Response {
    pub content_type: &'static str,
    pub body: String,
    /// Where a cut falls.
    pub half: usize,
}

/// The events of a stream, before and from the reason for stopping, and the same as one document.
struct Reply {
    content: Vec<Value>,
    end: Vec<Value>,
    document: Value,
}

pub fn response(dialect: Dialect, step: &Step, number: usize, signature: &str) -> Option<Response> {
    let whole = |content_type, body: String| Response { content_type, half: body.len() / 2, body };
    let json = |body: Value| whole("application/json", body.to_string());
    let reply = match dialect {
        Dialect::OpenAi => openai(step, number),
        Dialect::Responses => responses(step, number),
        Dialect::Anthropic => anthropic(step, number, signature),
    };
    let events = |events: &[Value]| -> String {
        let event = |data: &Value| match data["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {data}\n\n"),
            None => format!("data: {data}\n\n"),
        };
        events.iter().map(event).collect()
    };
    let end = match &step.form {
        Form::Nothing => return None,
        Form::Raw(content_type, body) => return Some(whole(content_type, body.clone())),
        Form::TooLong => return Some(json(too_long(dialect))),
        _ if step.status != 200 => return Some(json(error(dialect, step.status, &step.text))),
        Form::Document => return Some(json(reply.document)),
        Form::FailingStream if dialect == Dialect::Responses => {
            let error = json!({ "code": "server_error", "message": "Overloaded" });
            events(&[
                json!({ "type": "response.failed", "response": { "status": "failed", "error": error } }),
            ])
        }
        Form::FailingStream => events(&[error(dialect, 529, "Overloaded")]),
        Form::Stream if dialect == Dialect::OpenAi => events(&reply.end) + "data: [DONE]\n\n",
        Form::Stream => events(&reply.end),
    };
    let content = events(&reply.content);
    Some(Response {
        content_type: "text/event-stream",
        half: content.len() / 2,
        body: content + &end,
    })
}

fn error(dialect: Dialect, status: u16, message: &str) -> Value {
    let message = if message.is_empty() { "a scripted error" } else { message };
    let kind = match (status, dialect) {
        (401, _) => "authentication_error",
        (429, _) => "rate_limit_error",
        (..500, _) => "invalid_request_error",
        (_, Dialect::OpenAi | Dialect::Responses) => "server_error",
        (529, _) => "overloaded_error",
        _ => "api_error",
    };
    match dialect {
        Dialect::OpenAi | Dialect::Responses => {
            json!({ "error": { "message": message, "type": kind, "param": null, "code": null } })
        }
        Dialect::Anthropic => {
            json!({ "type": "error", "error": { "type": kind, "message": message } })
        }
    }
}

fn too_long(dialect: Dialect) -> Value {
    if dialect == Dialect::Anthropic {
        return error(dialect, 400, "prompt is too long: 200001 tokens > 200000 maximum");
    }
    let mut body = error(dialect, 400, "This model's maximum context length is 128000 tokens.");
    body["error"]["code"] = "context_length_exceeded".into();
    body
}

fn deltas(text: &str) -> Vec<String> {
    let chars: Vec<_> = text.chars().collect();
    chars.chunks(DELTA_CHARS.max(chars.len() / MAX_DELTAS)).map(String::from_iter).collect()
}

fn openai(step: &Step, number: usize) -> Reply {
    let envelope = |object: &str, choices: Value| {
        let id = format!("chatcmpl-{number}");
        json!({ "id": id, "object": object, "created": 1, "model": MODEL, "choices": choices })
    };
    let chunk = |delta: Value, reason: Option<&str>| {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": reason });
        envelope("chat.completion.chunk", json!([choice]))
    };
    let mut content = vec![json!({ "role": "assistant", "content": "" })];
    let thinking = deltas(step.thinking.as_deref().unwrap_or_default());
    content.extend(thinking.iter().map(|text| json!({ "reasoning_content": text })));
    content.extend(deltas(&step.text).iter().map(|text| json!({ "content": text })));
    let mut calls = Vec::new();
    for (index, (name, arguments)) in step.calls.iter().enumerate() {
        let call = |arguments: &str| {
            let function = json!({ "name": name, "arguments": arguments });
            json!({ "id": format!("call_{number}_{index}"), "type": "function", "function": function })
        };
        calls.push(call(arguments));
        let rest = deltas(arguments).into_iter();
        let rest = rest.map(|text| json!({ "function": { "arguments": text } }));
        for mut piece in [call("")].into_iter().chain(rest) {
            piece["index"] = index.into();
            content.push(json!({ "tool_calls": [piece] }));
        }
    }
    let reason = match calls.is_empty() {
        _ if step.hit_limit => "length",
        true => "stop",
        false => "tool_calls",
    };
    let message = json!({ "role": "assistant", "content": step.text, "tool_calls": calls });
    let choice = json!({ "index": 0, "message": message, "finish_reason": reason });
    let mut document = envelope("chat.completion", json!([choice]));
    let mut end = vec![chunk(json!({}), Some(reason))];
    if let Some((input, output)) = step.usage {
        document["usage"] = json!({
            "prompt_tokens": input,
            "completion_tokens": output,
            "total_tokens": input.saturating_add(output),
            "prompt_tokens_details": { "cached_tokens": step.cached_tokens },
        });
        end.push(envelope("chat.completion.chunk", json!([])));
        end[1]["usage"] = document["usage"].clone();
    }
    Reply { content: content.into_iter().map(|delta| chunk(delta, None)).collect(), end, document }
}

fn responses(step: &Step, number: usize) -> Reply {
    let thinking = step.thinking.iter().map(|text| {
        json!({ "type": "reasoning", "id": format!("rs_{number}"), "summary": [], "encrypted_content": text })
    });
    let message = (!step.text.is_empty()).then(|| {
        let content = json!([{ "type": "output_text", "text": step.text, "annotations": [] }]);
        json!({ "type": "message", "id": format!("msg_{number}"), "role": "assistant", "status": "completed", "content": content })
    });
    let calls = step.calls.iter().enumerate().map(|(index, (name, arguments))| {
        json!({ "type": "function_call", "call_id": format!("call_{number}_{index}"), "name": name, "arguments": arguments })
    });
    let (output, mut content): (Vec<_>, _) =
        (thinking.chain(message).chain(calls).collect(), Vec::new());
    for (index, item) in output.iter().enumerate() {
        let texts = deltas(item["content"][0]["text"].as_str().unwrap_or_default());
        content.extend(texts.iter().map(|it| json!({ "type": "response.output_text.delta", "output_index": index, "delta": it })));
        content.push(
            json!({ "type": "response.output_item.done", "output_index": index, "item": item }),
        );
    }
    let usage = step.usage.map(|(input, output)| {
        json!({ "input_tokens": input, "input_tokens_details": { "cached_tokens": step.cached_tokens }, "output_tokens": output })
    });
    let status = if step.hit_limit { "incomplete" } else { "completed" };
    let document = json!({
        "id": format!("resp_{number}"), "object": "response", "model": MODEL, "status": status, "error": null, "output": output,
        "incomplete_details": step.hit_limit.then(|| json!({ "reason": "max_output_tokens" })), "usage": usage,
    });
    Reply {
        content,
        end: vec![json!({ "type": format!("response.{status}"), "response": document })],
        document,
    }
}

/// A block as it starts, its deltas, and as it ends.
type Block = (Value, Vec<Value>, Value);

fn anthropic_blocks(step: &Step, number: usize, signature: &str) -> Vec<Block> {
    let pieces = |kind: &str, field: &str, text: &str| -> Vec<Value> {
        deltas(text).iter().map(|text| json!({ "type": kind, field: text })).collect()
    };
    let mut blocks = Vec::new();
    if let Some(text) = &step.thinking {
        let block = |text, sign| json!({ "type": "thinking", "thinking": text, "signature": sign });
        let mut deltas = pieces("thinking_delta", "thinking", text);
        deltas.push(json!({ "type": "signature_delta", "signature": signature }));
        blocks.push((block("", ""), deltas, block(text, signature)));
    }
    if !step.text.is_empty() {
        let block = |text| json!({ "type": "text", "text": text });
        blocks.push((block(""), pieces("text_delta", "text", &step.text), block(&step.text)));
    }
    for (index, (name, arguments)) in step.calls.iter().enumerate() {
        let id = format!("toolu_{number}_{index}");
        let block = |input| json!({ "type": "tool_use", "id": id, "name": name, "input": input });
        let deltas = pieces("input_json_delta", "partial_json", arguments);
        let input = serde_json::from_str(arguments).unwrap_or_default();
        blocks.push((block(json!({})), deltas, block(input)));
    }
    blocks
}

fn anthropic(step: &Step, number: usize, signature: &str) -> Reply {
    let (input, output) = step.usage.unwrap_or_default();
    let message = |content: Vec<Value>, reason: Option<&str>, output: u64| {
        json!({
            "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": MODEL,
            "content": content, "stop_reason": reason, "stop_sequence": null,
            "usage": {
                "input_tokens": input - step.cached_tokens,
                "cache_read_input_tokens": step.cached_tokens,
                "output_tokens": output,
            },
        })
    };
    let start = json!({ "type": "message_start", "message": message(vec![], None, output.min(1)) });
    let (mut content, mut blocks) = (vec![start, json!({ "type": "ping" })], Vec::new());
    for (index, (start, deltas, whole)) in
        anthropic_blocks(step, number, signature).into_iter().enumerate()
    {
        content
            .push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        for delta in deltas {
            content.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        }
        content.push(json!({ "type": "content_block_stop", "index": index }));
        blocks.push(whole);
    }
    let reason = match step.calls.is_empty() {
        _ if step.hit_limit => "max_tokens",
        true => "end_turn",
        false => "tool_use",
    };
    let delta = json!({ "stop_reason": reason, "stop_sequence": null });
    let end = vec![
        json!({ "type": "message_delta", "delta": delta, "usage": { "output_tokens": output } }),
        json!({ "type": "message_stop" }),
    ];
    Reply { content, end, document: message(blocks, Some(reason), output) }
}
