//! What particular model services need.

use serde_json::{Value, json};

use super::AgentFixture;
use crate::helpers::model_server::{Dialect, Step};

fn stream(events: &[Value]) -> Step {
    Step::raw(
        200,
        "text/event-stream",
        &events.iter().map(|it| format!("data: {it}\n\n")).collect::<String>(),
    )
}

#[test]
fn signed_thinking_goes_back_only_while_what_came_before_it_is_unchanged() {
    let thought = |text| Step::call("list_files", json!({})).thinking(text);
    let steps = vec![thought("first"), Step::say("A."), thought("second"), Step::say("B.")];
    let fixture = AgentFixture::speaking(Dialect::Anthropic, steps);
    fixture.configure("[model]\nthinking_tokens = 2000\ntemperature = 1\n");
    fixture.data(&["Go"]);
    fixture.su.write("AGENTS.md", "This changes the system prompt.");
    fixture.data(&["--resume", "last", "More"]);
    let seen = fixture.server.seen();
    let has = |index: usize, text| {
        seen[index].body.to_string().contains(&format!(r#""thinking":"{text}""#))
    };
    assert_eq!(
        [has(1, "first"), has(2, "first"), has(3, "first"), has(3, "second")],
        [true, false, false, true]
    );
    let body = &seen[0].body;
    assert_eq!(
        [&body["thinking"]["budget_tokens"], &body["max_tokens"], &body["temperature"]],
        [&json!(2000), &json!(10192), &json!(1.0)]
    );
}

#[test]
fn a_gateways_reasoning_errors_and_cache_counts_are_read() {
    let delta = |delta: Value| json!({ "choices": [{ "delta": delta }] });
    let detail = |text, signature| json!({ "type": "reasoning.text", "index": 0, "text": text, "signature": signature });
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 0, "prompt_tokens_details": { "cache_write_tokens": 60 } });
    let first = stream(&[
        delta(json!({ "reasoning_details": [detail("a", "")] })),
        delta(json!({ "reasoning_details": [detail("b", "s")] })),
        delta(
            json!({ "tool_calls": [{ "id": "c", "function": { "name": "list_files", "arguments": "{}" } }] }),
        ),
        json!({ "choices": [{ "delta": {}, "finish_reason": "tool_calls" }], "usage": usage }),
    ]);
    let broken = stream(&[
        json!({ "choices": [{ "delta": { "content": "half" }, "finish_reason": "error" }] }),
    ]);
    let refused = json!({ "error": { "message": "Provider returned error", "metadata": { "raw": "the true cause" } } });
    let fixture = AgentFixture::new(vec![
        first,
        broken,
        Step::raw(400, "application/json", &refused.to_string()),
    ]);
    fixture.configure("[model.prices.scripted]\ninput = 0\noutput = 0\ncache_write = 1000000\n");
    let reply = fixture.call(&["--json", "Go"]).json();
    assert!(
        reply["message"].as_str().unwrap().contains("Provider returned error: the true cause"),
        "{reply}"
    );
    assert_eq!(reply["data"]["usage"]["cost"], 60.0);
    assert_eq!(
        fixture.server.seen()[2].body["messages"][2]["reasoning_details"],
        json!([detail("ab", "s")])
    );
}

#[test]
fn a_prompt_that_the_service_has_cut_is_told() {
    for (counted, is_told) in [(4096, true), (1500, true), (5500, false)] {
        let output = AgentFixture::new(vec![Step::say("Hm.").usage(counted, 1)]).call(&["Go"]);
        assert_eq!(output.stderr.contains("may have cut the prompt"), is_told, "{output}");
    }
}

#[test]
fn a_tall_screenshot_is_sent_within_the_limit_on_pixels() {
    let fixture =
        AgentFixture::calling(&[super::exec("seq 110"), ("screenshot", json!({ "full": true }))]);
    fixture.data(&["--yes", "--pictures", "Go"]);
    fixture.has_results(&["110", "its lowest part"]);
}
