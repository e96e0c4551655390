//! Anthropic's Messages.

use serde_json::{Value, json};

use super::draft::{Call, Draft, Thought};
use super::turns::{self, Assistant, Turn, User};
use super::{Dialect, Target, items_of, text_of};
use crate::llm::{Request, Stop};

pub static DIALECT: Dialect = Dialect {
    makers_url: "https://api.anthropic.com",
    path: "/v1/messages",
    headers: |key| {
        let key = key.map(|key| ("x-api-key", key.into()));
        [("anthropic-version", "2023-06-01".into())].into_iter().chain(key).collect()
    },
    body,
    read,
};

fn body(target: &Target, request: Request, limit: u64) -> Value {
    let turns = turns::of(request.messages, target);
    let messages = turns.iter().enumerate().map(|(at, turn)| match turn {
        Turn::User(turn) => {
            let mut content = user(turn);
            // Writing to the cache costs extra, and a lone question is not asked again.
            if at > 0 && at + 1 == turns.len() {
                cache_up_to_the_end(&mut content);
            }
            json!({ "role": "user", "content": content })
        }
        Turn::Assistant(turn) => json!({ "role": "assistant", "content": assistant(turn) }),
    });
    let messages: Vec<_> = messages.collect();
    let mut body =
        json!({ "model": target.model, "messages": messages, "max_tokens": limit, "stream": true });
    if !turns::is_blank(request.system) {
        let mut system = vec![text_block(request.system)];
        cache_up_to_the_end(&mut system);
        body["system"] = system.into();
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            json!({ "name": tool.name, "description": tool.description, "input_schema": tool.schema })
        });
        body["tools"] = tools.collect();
    }
    body
}

fn cache_up_to_the_end(blocks: &mut [Value]) {
    if let Some(last) = blocks.last_mut() {
        last["cache_control"] = json!({ "type": "ephemeral" });
    }
}

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn user(turn: &User) -> Vec<Value> {
    let results = turn.results.iter().map(|result| {
        let picture = result.png.map(|png| {
            let source = json!({ "type": "base64", "media_type": "image/png", "data": png });
            json!({ "type": "image", "source": source })
        });
        let content: Vec<_> = [text_block(result.text)].into_iter().chain(picture).collect();
        json!({
            "type": "tool_result",
            "tool_use_id": result.id,
            "content": content,
            "is_error": result.is_error,
        })
    });
    results.chain(turn.texts.iter().map(|text| text_block(text))).collect()
}

fn assistant(turn: &Assistant) -> Vec<Value> {
    let text = (!turn.text.is_empty()).then(|| text_block(&turn.text));
    let calls = turn.calls.iter().map(|call| {
        json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments })
    });
    let mut blocks: Vec<_> = text.into_iter().chain(calls).collect();
    // Thinking that was cut short has no signature, and a message must not end in thinking.
    for thought in turn.thoughts.iter().filter(|thought| thought.content["signature"] != "") {
        let last = blocks.len().saturating_sub(1);
        blocks.insert((thought.index as usize).min(last), thought.content.clone());
    }
    blocks
}

fn read(json: &Value, draft: &mut Draft) {
    let index = json["index"].as_u64().unwrap_or(0);
    match text_of(&json["type"]) {
        "message" => {
            for (index, block) in (0..).zip(items_of(&json["content"])) {
                start_block(index, block, draft);
            }
            draft.stop = stop(&json["stop_reason"]).or(Some(Stop::Finished));
            count(&json["usage"], draft);
        }
        "message_start" => count(&json["message"]["usage"], draft),
        "content_block_start" => start_block(index, &json["content_block"], draft),
        "content_block_delta" => extend_block(index, &json["delta"], draft),
        "message_delta" => {
            draft.stop = stop(&json["delta"]["stop_reason"]).or(draft.stop);
            count(&json["usage"], draft);
        }
        _ => {}
    }
}

fn start_block(index: u64, block: &Value, draft: &mut Draft) {
    match text_of(&block["type"]) {
        "text" => draft.text += text_of(&block["text"]),
        "tool_use" => draft.calls.push(Call {
            index: Some(index),
            id: text_of(&block["id"]).into(),
            name: text_of(&block["name"]).into(),
            arguments: String::new(),
            whole_arguments: block.get("input").filter(|input| !input.is_null()).cloned(),
        }),
        "thinking" => {
            let mut thought = Thought { index, content: block.clone() };
            thought.append("signature", "");
            draft.thoughts.push(thought);
        }
        "redacted_thinking" => draft.thoughts.push(Thought { index, content: block.clone() }),
        _ => {}
    }
}

fn extend_block(index: u64, delta: &Value, draft: &mut Draft) {
    let call = draft.calls.iter_mut().rfind(|call| call.index == Some(index));
    let thought = draft.thoughts.iter_mut().rfind(|thought| thought.index == index);
    match (text_of(&delta["type"]), call, thought) {
        ("text_delta", ..) => draft.text += text_of(&delta["text"]),
        ("input_json_delta", Some(call), _) => call.arguments += text_of(&delta["partial_json"]),
        ("thinking_delta", _, Some(thought)) => {
            thought.append("thinking", text_of(&delta["thinking"]));
        }
        ("signature_delta", _, Some(thought)) => {
            thought.append("signature", text_of(&delta["signature"]));
        }
        _ => {}
    }
}

fn stop(reason: &Value) -> Option<Stop> {
    Some(match reason.as_str()? {
        "max_tokens" | "model_context_window_exceeded" => Stop::Length,
        "refusal" => Stop::Refusal,
        _ => Stop::Finished,
    })
}

/// The counts are running totals, and a later event may leave some out.
fn count(usage: &Value, draft: &mut Draft) {
    let tokens = |field: &str| usage[field].as_u64();
    draft.plain_tokens = tokens("input_tokens").or(draft.plain_tokens);
    draft.output_tokens = tokens("output_tokens").or(draft.output_tokens);
    draft.cached_tokens = tokens("cache_read_input_tokens").unwrap_or(draft.cached_tokens);
    draft.written_tokens = tokens("cache_creation_input_tokens").unwrap_or(draft.written_tokens);
}
