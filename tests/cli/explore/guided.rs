//! `explore --strategy llm-guided`, with a scripted model and real apps.

use std::fs;

use serde_json::{Value, json};

use crate::explore::random::{NOTES, can_explore, events, keys_app, only_finding};
use crate::harness::{Output, Sandbox};
use crate::helpers::model_server::{Dialect, ModelServer, Step};
use crate::sessions::sandbox::write_program;

pub const KEY: &str = "sk-test-0123456789abcdef";
const GUIDED: &str = "--strategy llm-guided";

/// `options` end with the app, if there is one.
pub fn arguments(server: &ModelServer, options: &str) -> Vec<String> {
    let start = ["explore", "--out", "run"].map(String::from);
    [&start[..], &server.args(), &options.split(' ').map(String::from).collect::<Vec<_>>()].concat()
}

pub fn call(su: &Sandbox, server: &ModelServer, options: &str) -> Output {
    su.call(&arguments(server, options).iter().map(String::as_str).collect::<Vec<_>>())
}

pub fn summary(su: &Sandbox) -> Value {
    serde_json::from_str(&su.read("run/session.json")).unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in:\n{text}");
}

pub fn finish() -> Step {
    Step::call("finish", json!({ "summary": "done" }))
}

fn keys(keys: &str) -> Value {
    json!({ "action": "press", "keys": keys.split(' ').collect::<Vec<_>>() })
}

fn press(names: &str) -> Step {
    Step::call("send", keys(names))
}

fn actions(su: &Sandbox) -> Vec<Value> {
    events(su, "action").into_iter().map(|mut event| event["action"].take()).collect()
}

#[test]
fn a_model_sees_screens_crashes_and_its_mistakes_and_ends_at_its_goal() {
    if !can_explore() {
        return;
    }
    for dialect in Dialect::ALL {
        let su = Sandbox::new();
        su.write("notes.py", fs::read(NOTES).unwrap());
        su.write("../state/config.toml", "[model.prices.scripted]\ninput = 1e6\noutput = 2e6");
        let steps = [
            Step::call("exec", json!({ "command": "true" })).and_call("send", keys("d")),
            press("Ctrl+Z"),
            Step::call("mouse", json!({ "action": "click", "x": 1, "y": 1 })),
            press("d m").and_call("send", keys("Down Down Enter")),
            press("x").and_call("send", keys("a")),
            press("q"),
            Step::call("resize", json!({ "cols": 50, "rows": 9 })).and_call("restart", json!({})),
            Step::call("finish", json!({ "summary": "it \x1b[2Jbroke", "goal_reached": true })),
        ];
        let server = ModelServer::start(dialect, steps.map(|step| step.usage(10, 1)).into());
        let output =
            call(&su, &server, &format!("{GUIDED} --goal unarchive python3 notes.py menu"));
        assert_eq!(output.code, 1, "{output}");

        let seen = server.seen();
        assert_eq!(seen[0].tools, ["send", "mouse", "resize", "look", "restart", "finish"]);
        assert_has(&seen[0].system, "Your goal: unarchive");
        assert_has(&seen[0].prompts[0], "Buy milk");
        let expected = [
            "there is no tool \"exec\"",
            "not done, because an earlier call failed",
            "Ctrl+Z",
            "has not turned the mouse on",
            "Highlighted at 0,2: About",
            "It is empty.",
            "The app failed: IndexError",
            "not done, because the app has ended",
            "The app quit with status 0",
            "Screen (50x9",
            "The app was closed",
        ];
        assert_eq!(seen[7].results.len(), expected.len());
        seen[7].results.iter().zip(expected).for_each(|(result, words)| assert_has(result, words));
        assert_has(seen[5].prompts.last().unwrap(), "Water the plants");

        let run = summary(&su);
        let shrunk = ["press m", "press Down", "press Down", "press Enter", "press x"];
        assert_eq!(only_finding(&run)["actions"], json!(shrunk));
        assert_eq!((&run["actions"], &run["launches"]), (&json!(8), &json!(4)));
        assert_eq!(
            (&run["model"]["stop"], events(&su, "reply").len()),
            (&json!("goal_reached"), 8)
        );
        assert_has(&output.stdout, "scripted: 8 requests, 80 tokens in, 8 out, cost 96.0000");
        assert_has(&output.stdout, "the goal is reached: it \u{fffd}[2Jbroke");
        assert_has(&su.call(&["test", "run"]).stdout, "pop from empty list");
    }
}

#[test]
fn a_failing_model_keeps_the_findings_and_no_key_gets_out() {
    if !can_explore() {
        return;
    }
    for dialect in Dialect::ALL {
        let mut su = Sandbox::new();
        su.env.push((dialect.key_variable().into(), KEY.into()));
        keys_app(&su, "x: go", "e) env ;; x) kill -SEGV $$ ;;");
        let steps = vec![press("e").saying(KEY), press("x"), Step::status(401).saying(KEY)];
        let server = ModelServer::start(dialect, steps);
        let output = call(&su, &server, &format!("{GUIDED} --sandbox none ./app"));
        assert_has(&output.stdout, "ended by SIGSEGV");
        assert_has(&output.stderr, "401");
        let run = summary(&su);
        assert_eq!((output.code, &run["outcome"]), (2, &json!("failed")), "{output}");
        assert_eq!(only_finding(&run)["actions"], json!(["press x"]));
        let seen = &server.seen()[1];
        assert!(seen.headers.iter().any(|(_, value)| value.contains(KEY)));
        assert_has(seen.last_result(), "ESCDELAY=25");
        assert!(!seen.last_result().contains("API_KEY") && !output.to_string().contains(KEY));
        let found = su.program("grep").args(["-r", KEY, ".."]).output().unwrap();
        assert_eq!(found.status.code(), Some(1), "{found:?}");
        let output = call(&su, &server, &format!("{GUIDED} --env A={KEY} ./app"));
        assert_has(&output.stderr, "contains a model's key");
    }
}

#[test]
fn a_model_that_does_not_drive_the_app_fails_the_run() {
    if !can_explore() {
        return;
    }
    for (step, options, requests, words) in [
        (Step::say("All is well."), "", 5, "no usable call in 5 replies: it only said"),
        (Step::raw_call("send", "{}"), "", 5, "`action` must be one of"),
        (finish(), "", 5, "not sent the app any input"),
        (Step::call("look", json!({})), "", 40, "did nothing with the app in 40 replies"),
        (press("a"), " --max-tokens 100", 0, "spent before the model's first action"),
    ] {
        let (su, server) =
            (Sandbox::new(), ModelServer::answering(Dialect::OpenAi, move |_| step.clone()));
        keys_app(&su, "q: quit", "");
        let output = call(&su, &server, &format!("{GUIDED}{options} ./app"));
        assert_has(&output.stderr, words);
        assert_eq!((output.code, server.seen().len()), (2, requests), "{output}");
        assert_eq!((&summary(&su)["outcome"], actions(&su).len()), (&json!("failed"), 0));
    }
}

#[test]
fn the_time_and_an_interrupt_cancel_a_request_and_its_wait_is_no_hang() {
    if !can_explore() {
        return;
    }
    let (su, server) =
        (Sandbox::new(), ModelServer::start(Dialect::OpenAi, vec![press("a"), Step::hang()]));
    keys_app(&su, "q: quit", "");
    let output = call(&su, &server, &format!("{GUIDED} --time 4 --hang-timeout 1000 ./app"));
    let run = summary(&su);
    assert_eq!(
        (output.code, &run["outcome"], &run["unconfirmed"]),
        (0, &json!("completed"), &json!([])),
        "{output}"
    );
    assert_eq!(server.seen().len(), 2);

    // The second is still working out the launch.
    for options in ["--strategy llm-guided --jobs 2 ./app", "--source ."] {
        let (su, server) =
            (Sandbox::new(), ModelServer::answering(Dialect::Anthropic, |_| Step::hang()));
        keys_app(&su, "q: quit", "");
        let child = su.command(&[]).args(arguments(&server, options)).spawn().unwrap();
        server.wait_for_requests(1);
        su.program("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        assert_eq!(Output::of(child).code, 130);
        assert_eq!(su.ok(&["sessions"]), "no active sessions");
    }
}

#[test]
fn tokens_and_actions_are_budgets_that_jobs_share() {
    if !can_explore() {
        return;
    }
    let pressing = || ModelServer::answering(Dialect::OpenAi, |_| press("a b").usage(9000, 1000));
    let (su, server) = (Sandbox::new(), pressing());
    keys_app(&su, "q: quit", "");
    let output = call(&su, &server, &format!("{GUIDED} --json --max-tokens 30500 ./app"));
    let model = &output.json()["data"]["model"];
    assert_eq!((&model["stop"], &model["requests"]), (&json!("tokens"), &json!(3)), "{output}");

    let (su, server) = (Sandbox::new(), pressing());
    keys_app(&su, "q: quit", "");
    assert_eq!(call(&su, &server, &format!("{GUIDED} --jobs 2 --actions 6 ./app")).code, 0);
    let of_second = server.seen().iter().filter(|seen| seen.system.contains("2 of 2")).count();
    assert_eq!((actions(&su).len(), server.seen().len(), of_second), (6, 4, 2));
}

#[test]
fn the_history_fits_the_context_and_shrinks_when_the_service_objects() {
    if !can_explore() {
        return;
    }
    for (dialect, context) in [(Dialect::OpenAi, 4000), (Dialect::Anthropic, 100_000)] {
        let su = Sandbox::new();
        su.write("../state/config.toml", format!("[model]\ncontext_tokens = {context}"));
        keys_app(&su, "q: quit", r"a) printf '%01500d\ncount %d\n' 0 $((++n)) ;;");
        let server = ModelServer::answering(dialect, |seen| match seen.results.len() {
            ..4 => press("a"),
            _ => Step::too_long(),
        });
        let output = call(&su, &server, &format!("{GUIDED} --actions 8 ./app"));
        assert_eq!((output.code, actions(&su).len()), (0, 8), "{output}");
        let seen = server.seen();
        assert_eq!(seen.len() == 8, context == 4000, "{} requests", seen.len());
        assert_has(seen.last().unwrap().last_result(), "count 7");
        assert_has(&seen.last().unwrap().prompts[0], "earlier steps are left out");
    }
}

#[test]
fn a_click_on_a_text_becomes_an_action_at_its_place() {
    if !can_explore() {
        return;
    }
    let su = Sandbox::new();
    let app = "#!/bin/bash\nstty raw -echo; printf '\\e[?1000h\\e[?1006h  [ Save ]'; exec cat -v";
    write_program(&su, "app", app);
    let click = Step::call("mouse", json!({ "action": "click", "on_text": "Save" }));
    let server = ModelServer::start(Dialect::OpenAi, vec![click, finish()]);
    assert_eq!(call(&su, &server, &format!("{GUIDED} ./app")).code, 0);
    assert_eq!(actions(&su), ["mouse click 5 0"]);
    assert_has(server.seen()[1].last_result(), "[<0;6;1M");
}

#[test]
fn settings_that_cannot_work_are_refused_and_other_strategies_need_no_model() {
    let su = Sandbox::new();
    for (options, words) in [
        ("--strategy llm-guided sh", "--endpoint"),
        ("--source .", "--endpoint"),
        ("--goal win sh", "--goal needs"),
        ("--model m sh", "would use no model"),
        ("--strategy llm-script sh", "needs --source"),
        ("--strategy llm-script --source . --sandbox none sh", "only in a sandbox"),
        ("--source . --sandbox none", "only in a sandbox"),
    ] {
        su.fails(&["explore"].into_iter().chain(options.split(' ')).collect::<Vec<_>>(), 2, words);
    }
    su.write("a.toml", "model = { modle = 'm' }");
    su.fails(&["explore", "--config", "a.toml", "sh"], 2, "unknown field `modle`");
    su.write("../state/config.toml", "broken");
    let run = su.data(&["explore", "--sandbox", "none", "--actions", "1", "cat"]);
    assert_eq!((run.get("model"), run.get("tests")), (None, None));
}
