//! What is done with nobody to ask.

use serde_json::json;

use super::{AgentFixture, exec, read, step, submit, write};
use crate::helpers::model_server::{Dialect, Step};

#[test]
fn with_no_terminal_an_action_is_refused() {
    for dialect in Dialect::ALL {
        let steps = vec![step(exec("touch a")), step(write("b", "")), Step::say("I could not.")];
        let fixture = AgentFixture::speaking(dialect, steps);
        let output = fixture.call(&["Go", "--json"]);
        assert_eq!(output.json()["data"]["refused"], json!(["$ touch a", "write_file b"]));
        assert!(output.stderr.contains("refused: there is no terminal to ask at"), "{output}");
        fixture.has_results(&["no terminal", "no terminal"]);
        assert!(!fixture.exists("a") && !fixture.exists("b"));
    }
}

#[test]
fn a_pattern_covers_one_plain_command_and_no_way_round() {
    let run = |more: serde_json::Value| {
        let mut call =
            json!({ "action": "run", "command": ["touch", "x"], "session": "r", "wait": true });
        call.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        ("start", call)
    };
    let refused = [
        exec("touch a; mkdir x"),
        exec("touch $(mkdir x)"),
        exec("touch a\nmkdir x"),
        submit("touch x"),
        ("send", json!({ "action": "press", "keys": ["touch x", "Enter"] })),
        ("control", json!({ "action": "integrate" })),
        run(json!({ "env": ["LD_PRELOAD=a"] })),
        run(json!({ "cwd": ".." })),
        run(json!({ "record_input": true })),
        run(json!({ "sandbox": "none" })),
        ("start", json!({ "action": "open", "keep_prompt": true })),
        ("start", json!({ "action": "open", "env": ["PROMPT_COMMAND=mkdir x"] })),
        ("screenshot", json!({ "out": "x.png" })),
        ("screenshot", json!({ "path": "x.png" })),
        ("expect", json!({ "action": "snapshot", "name": "x" })),
    ];
    let allowed = [exec("touch a"), run(json!({ "command": ["touch", "b"] }))];
    let fixture = AgentFixture::calling(&[&allowed[..], &refused].concat());
    let data = fixture.data(&["Go", "--allow", "touch *", "--allow", "keys:*"]);
    assert_eq!(
        data["refused"].as_array().unwrap().len(),
        refused.len(),
        "{:#?}",
        fixture.results()
    );
    assert!(fixture.exists("a") && fixture.exists("b"));
    assert!(!["x", "x.png", "__snapshots__"].iter().any(|file| fixture.exists(file)));
}

#[test]
fn a_keys_pattern_ends_with_its_program() {
    let cat = ("start", json!({ "action": "run", "command": ["cat"], "wait": true }));
    let open = ("start", json!({ "action": "open" }));
    let fixture = AgentFixture::calling(&[cat, submit("hello"), open, submit("touch x")]);
    fixture.data(&["Go", "--allow", "cat", "--allow", "keys:cat"]);
    fixture.has_results(&["", "hello", "", "refused"]);
}

#[test]
fn a_dry_run_shows_and_does_nothing() {
    let fixture = AgentFixture::calling(&[
        read("a"),
        write("a", "new\n"),
        exec("touch b"),
        ("start", json!({ "action": "open" })),
    ]);
    fixture.su.write("a", "old\n");
    let output = fixture.call(&["Go", "--dry-run", "--yes"]);
    assert!(
        output.stderr.contains("| -old\n  | +new\n") && output.stderr.contains("$ touch b"),
        "{output}"
    );
    fixture.has_results(&["old", "dry run", "dry run", "dry run"]);
    assert!(
        fixture.su.read("a") == "old\n"
            && !fixture.exists("b")
            && !fixture.su.home().join("run").exists()
    );
}

#[test]
fn a_password_prompt_that_is_yet_to_come_or_echoes_is_barred_too() {
    for ask in ["sleep .3; read -rsp 'Key: ' p", "read -rp 'Password for ada: ' p"] {
        let command = ["bash", "-c", &format!("{ask} && touch taken")];
        let start = ("start", json!({ "action": "run", "command": command }));
        let fixture = AgentFixture::calling(&[start, submit("guess")]);
        fixture.call(&["Go", "--yes"]);
        fixture.has_results(&["shell_pid", "not sent"]);
        assert!(!fixture.exists("taken"), "{ask}");
    }
}

#[test]
fn mistakes_are_explained_without_naming_the_persons_sessions() {
    let look = ("screen", json!({ "action": "text", "session": "other" }));
    let fixture = AgentFixture::calling(&[exec("echo a; echo b"), look]);
    fixture.su.fails(&["agent", "Go", "--allow", "wrte:src/*"], 2, "unknown kind");
    fixture.su.ok(&["--session", "not-the-agents", "open"]);
    fixture.call(&["Go", "--allow", "echo *"]);
    fixture.has_results(&["only one plain command", "`sessions` lists yours"]);
    assert!(!fixture.server.seen().pop().unwrap().body.to_string().contains("not-the-agents"));
}

#[test]
fn the_model_cannot_answer_a_password_prompt() {
    let interrupt = ("send", json!({ "action": "press", "keys": ["C-c"], "wait": true }));
    let fixture = AgentFixture::calling(&[
        exec("read -rsp 'Passwort: ' p && touch taken"),
        submit("guess"),
        interrupt,
    ]);
    let output = fixture.call(&["Go", "--yes"]);
    assert_eq!(output.stderr.matches("monitor --interactive").count(), 1, "{output}");
    fixture.has_results(&["only the person may", "not sent", "prompt"]);
    assert!(!fixture.exists("taken"));
}
