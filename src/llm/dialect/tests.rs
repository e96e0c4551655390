//! Histories and replies that a well-behaved agent and service do not make.

use serde_json::{Value, json};

use super::{ModelTarget, PartialReply};
use crate::llm::config::LimitField;
use crate::llm::{
    AssistantMessage, ChatMessage, ChatReply, ChatRequest, ModelEndpoint, StopReason, ToolCall,
    ToolResult,
};

fn target(endpoint: ModelEndpoint) -> ModelTarget {
    ModelTarget {
        endpoint,
        model: "m".into(),
        limit_field: LimitField::MaxCompletionTokens,
        sampling: Default::default(),
    }
}

fn request(messages: &[ChatMessage]) -> ChatRequest<'_> {
    ChatRequest { system: "", messages, tools: &[], max_output_tokens: None }
}

fn sent(endpoint: ModelEndpoint, messages: &[ChatMessage]) -> Value {
    target(endpoint).body(request(messages), 9)["messages"].take()
}

fn reply(endpoint: ModelEndpoint, events: impl IntoIterator<Item = Value>) -> ChatReply {
    let mut partial = PartialReply::default();
    events.into_iter().for_each(|event| (endpoint.dialect().read)(&event, &mut partial));
    partial.finish(request(&[]), &target(endpoint), None)
}

fn calling(id: &str) -> ChatMessage {
    let call = ToolCall { id: id.into(), name: "f".into(), arguments: String::new() };
    ChatMessage::Assistant(AssistantMessage { calls: vec![call], ..AssistantMessage::default() })
}

fn result(id: &str) -> ChatMessage {
    ChatMessage::Result(ToolResult { id: id.into(), ..ToolResult::default() })
}

fn user(text: &str) -> ChatMessage {
    ChatMessage::User(text.into())
}

#[test]
fn turns_alternate_with_results_first_and_nothing_empty() {
    let silent = ChatMessage::Assistant(AssistantMessage {
        text: " \n".into(),
        ..AssistantMessage::default()
    });
    let history = [user("a"), silent, user(" "), user("b"), calling("1"), user("c"), result("1")];
    let text = |text| json!({ "type": "text", "text": text });
    let openai = sent(ModelEndpoint::Openai, &history);
    assert_eq!(openai[0]["content"], json!([text("a"), text("b")]));
    assert_eq!(openai[2], json!({ "role": "tool", "tool_call_id": "1", "content": "(nothing)" }));
    assert_eq!(openai[3], json!({ "role": "user", "content": "c" }));
    let anthropic = sent(ModelEndpoint::Anthropic, &history);
    assert_eq!(anthropic[0]["content"], openai[0]["content"]);
    assert_eq!(anthropic[2]["content"][0]["content"], json!([text("(nothing)")]));
    assert_eq!(anthropic[2]["content"][1]["text"], "c");
}

#[test]
fn foreign_and_repeated_ids_are_replaced_in_call_and_result() {
    let long = "x".repeat(99);
    let ids = ["functions.f:0", "functions.f:0", "call_3", "call_3", &long, ""];
    let history: Vec<_> = ids.into_iter().flat_map(|id| [calling(id), result(id)]).collect();
    let messages = sent(ModelEndpoint::Anthropic, &history);
    let expected = ["functions_f_0", "call_1", "call_3", "call_4", &long[..40], "_"];
    for (at, id) in expected.into_iter().enumerate() {
        assert_eq!(messages[2 * at]["content"][0]["id"], id);
        assert_eq!(messages[2 * at + 1]["content"][0]["tool_use_id"], id);
    }
}

#[test]
fn thinking_goes_back_in_its_place_and_only_to_its_own_model() {
    let content = json!([
        { "type": "thinking", "thinking": "a", "signature": "s" },
        { "type": "text", "text": "b" },
        { "type": "redacted_thinking", "data": "c" },
        { "type": "tool_use", "id": "1", "name": "f", "input": { "x": 1 } },
    ]);
    let assistant =
        reply(ModelEndpoint::Anthropic, [json!({ "type": "message", "content": content })])
            .assistant;
    let history = [ChatMessage::Assistant(assistant)];
    assert_eq!(sent(ModelEndpoint::Anthropic, &history)[0]["content"], content);
    let other = ModelTarget { model: "other".into(), ..target(ModelEndpoint::Anthropic) };
    let messages = &other.body(request(&history), 9)["messages"];
    assert_eq!(messages[0]["content"], json!([content[1], content[3]]));
    assert!(!sent(ModelEndpoint::Openai, &history).to_string().contains("_content"));
}

fn calls_of(pieces: Value) -> Vec<ToolCall> {
    let chunk = |piece| json!({ "choices": [{ "delta": { "tool_calls": [piece] } }] });
    reply(ModelEndpoint::Openai, super::items_of(&pieces).iter().map(chunk)).assistant.calls
}

#[test]
fn calls_are_told_apart_whatever_their_indexes_and_ids() {
    let piece = |index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: Value| json!({ "index": index, "id": id, "function": { "name": name, "arguments": arguments } });
    let (f, start, end, whole) = (Some("f"), json!("{\"x\""), json!(":1}"), json!("{\"x\":1}"));
    let split = |index, id, later_id, later_name| {
        [piece(index, id, f, start.clone()), piece(index, later_id, later_name, end.clone())]
    };
    let (a, b, zero, one) = (Some("a"), Some("b"), Some(0), Some(1));
    let ([a1, a2], [b1, b2]) = (split(zero, a, None, None), split(one, b, None, None));
    let streams = [
        vec![a1, b1, a2, b2],
        [split(None, a, None, None), split(None, b, None, None)].concat(),
        [split(None, None, None, None), split(None, None, None, None)].concat(),
        [split(zero, None, None, None), split(one, None, None, None)].concat(),
        [split(zero, a, None, None), split(zero, b, None, None)].concat(),
        [split(zero, a, a, f), split(one, a, a, f)].concat(),
        [split(None, a, a, f), split(None, b, b, f)].concat(),
        vec![piece(zero, a, f, whole.clone()); 2],
        vec![piece(None, None, f, json!({ "x": 1 })); 2],
    ];
    for stream in streams {
        let calls = calls_of(json!(stream));
        let read: Vec<_> = calls.iter().map(|call| (&*call.name, &*call.arguments)).collect();
        assert_eq!(read, [("f", "{\"x\":1}"); 2], "{}", json!(stream));
        assert!(calls[0].id != calls[1].id && calls.iter().all(|call| !call.id.is_empty()));
    }
}

#[test]
fn what_a_compatible_service_adds_to_a_call_goes_back_with_it() {
    let call = json!({ "id": "1", "function": { "name": "f" }, "extra_content": { "sign": "s" } });
    let message = json!({ "reasoning_content": "r", "tool_calls": [call] });
    let assistant =
        reply(ModelEndpoint::Openai, [json!({ "choices": [{ "message": message }] })]).assistant;
    let back = &sent(ModelEndpoint::Openai, &[ChatMessage::Assistant(assistant)])[0];
    assert_eq!(back["reasoning_content"], "r");
    assert_eq!(back["tool_calls"][0]["extra_content"], call["extra_content"]);
}

#[test]
fn refusals_and_limits_are_told_from_an_ordinary_end() {
    let openai = |delta, reason| {
        let chunk = json!({ "choices": [{ "delta": delta, "finish_reason": reason }] });
        reply(ModelEndpoint::Openai, [chunk]).stop
    };
    assert_eq!(openai(json!({ "refusal": "No." }), "stop"), StopReason::Refusal);
    assert_eq!(openai(json!({}), "content_filter"), StopReason::Refusal);
    assert_eq!(openai(json!({ "refusal": null }), "length"), StopReason::Length);
    for (reason, stop) in [("refusal", StopReason::Refusal), ("max_tokens", StopReason::Length)] {
        let event = json!({ "type": "message_delta", "delta": { "stop_reason": reason } });
        assert_eq!(reply(ModelEndpoint::Anthropic, [event]).stop, stop);
    }
}

#[test]
fn the_cache_counts_as_input_at_its_own_prices() {
    let usage = json!({
        "input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300,
        "output_tokens": 4000,
    });
    let mut partial = PartialReply::default();
    (ModelEndpoint::Anthropic.dialect().read)(
        &json!({ "type": "message", "usage": usage }),
        &mut partial,
    );
    let price = toml::from_str("input = 1e6\ncached_input = 2e6\ncache_write = 3e6\noutput = 2e6");
    let usage = partial
        .finish(request(&[]), &target(ModelEndpoint::Anthropic), Some(&price.unwrap()))
        .usage;
    assert_eq!((usage.input_tokens, usage.cached_tokens, usage.cost), (321, 20, Some(8941.0)));
}
