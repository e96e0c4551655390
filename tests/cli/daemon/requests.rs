//! Requests that are malformed, half sent or abandoned.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixListener;

use serde_json::{Value, json};
use shell_use_protocol::VERSION;

use crate::harness::{Output, Sandbox, eventually};
use crate::helpers::socket::{Socket, close_request, endless_wait, line};

/// What the binary sends for each of these command lines.
fn real_requests(calls: &[&str]) -> Vec<Value> {
    let su = Sandbox::new();
    std::fs::create_dir_all(su.home().join("run")).unwrap();
    let listener = UnixListener::bind(su.home().join("run/daemon.sock")).unwrap();
    let capture = |call: &&str| {
        let client = su.spawn(&call.split(' ').collect::<Vec<_>>());
        let mut connection = BufReader::new(listener.accept().unwrap().0);
        let mut request = String::new();
        connection.read_line(&mut request).unwrap();
        let refusal = json!({ "Err": { "kind": "internal", "message": "" } });
        std::io::Write::write_all(connection.get_mut(), format!("{refusal}\n").as_bytes()).unwrap();
        Output::of(client);
        serde_json::from_str(&request).unwrap()
    };
    calls.iter().map(capture).collect()
}

/// A JSON pointer to each value in `value`, and to the first items of each array.
fn pointers(value: &Value, path: String) -> Vec<String> {
    let below: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), field)).collect(),
        Value::Array(items) => items.iter().zip(0..2).map(|(v, n)| (n.to_string(), v)).collect(),
        _ => Vec::new(),
    };
    let below = below.into_iter().flat_map(|(name, v)| pointers(v, format!("{path}/{name}")));
    below.chain([path.clone()]).collect()
}

#[test]
fn no_value_in_any_field_of_a_request_harms_a_session() {
    let requests = real_requests(&[
        "cells 1 1 2 2",
        "find --regex --region 0,0,9,9 --nth 0 --after a --fg 1 --style bold --link x b",
        "get output --lines 1:2 --command 1",
        "get output --tail 1",
        "get output --head 1",
        "read --wait --timeout 1",
        "wait idle --timeout 1",
        "wait text --new --timeout 1 a",
        "expect output --timeout 1 a",
        "expect exit-code --timeout 1 0",
        "exec --timeout 1 :",
        "mark label",
        "resize 80 30",
        "--session mouse write --wait --timeout 1 a",
        "--session mouse press --timeout 1 F5 a",
        "--session mouse mouse click --timeout 1 1 1",
        "--session mouse mouse scroll --timeout 1 up 1 1",
        "--session mouse mouse drag --timeout 1 1 1 2 2",
        "--session new run --clean-env echo hi",
    ]);
    let su = Sandbox::capped();
    su.ok(&["open", "--shell", "bash", "--no-rc"]);
    su.ok(&["exec", "echo a b; echo c"]);
    let mouse = r"printf '\033[?1002h'; stty -echo; cat >/dev/null";
    su.ok(&["--session", "mouse", "run", "--wait", "sh", "-c", mouse]);
    let values = json!([0, 255, 65_535, u64::MAX, i32::MIN, "", "\0", null, []]);
    let mut socket = Socket::connect(&su);
    for request in &requests {
        for pointer in pointers(&request["request"], "/request".into()) {
            for value in values.as_array().unwrap() {
                let mut changed = request.clone();
                *changed.pointer_mut(&pointer).unwrap() = value.clone();
                if pointer.contains("timeout") {
                    // It may rightly wait for a year.
                    Socket::connect(&su).send(format!("{changed}\n")).stop_sending().rest();
                } else {
                    let reply = socket.exchange(&changed.to_string());
                    assert_ne!(reply["Err"]["kind"], "internal", "{pointer} = {value}: {reply}");
                }
            }
        }
    }
    assert_eq!(su.ok(&["exec", "echo alive"]), "alive");
    assert_eq!(su.daemon_log(), "");
}

#[test]
fn lines_that_are_no_request_get_a_short_error_each() {
    let su = Sandbox::capped();
    su.ok(&["run", "cat"]);
    let mut random = fastrand::Rng::with_seed(1);
    let noise = (0..100_000).map(|_| random.u8(..)).filter(|&byte| byte != b'\n').collect();
    let with_request = |request: String| {
        format!(r#"{{"protocol":{VERSION},"caller":{{}},"request":{request}}}"#).into()
    };
    let lines: [Vec<u8>; 5] = [
        Vec::new(),
        noise,
        with_request("[".repeat(100_000)),
        with_request(format!("\"{}\"", "x".repeat(1 << 20))),
        with_request(format!("[{}0]", "0,".repeat(5 << 20))),
    ];
    let mut socket = Socket::connect(&su);
    for line in lines {
        let reply = socket.send(line).send("\n").reply().to_string();
        assert!(reply.contains("cannot read the request") && reply.len() < 1000, "{reply:.999}");
    }
    socket.send(r#"{"protocol":2,"request":"stop"}"#).stop_sending().is_refused("newline");
    su.ok(&["text"]);
}

#[test]
fn the_daemon_checks_what_the_command_line_checks() {
    let su = Sandbox::script("cat");
    let input = |input| {
        let options = json!({ "wait": false, "diff": false, "max_output": 0 });
        let patterns = json!({ "until": [], "until_gone": [], "fail_on": [], "regex": false });
        json!({ "send_input": { "input": input, "options": options, "patterns": patterns } })
    };
    let modifiers = json!({ "shift": false, "alt": false, "ctrl": false });
    let f99 = json!({ "Key": { "code": { "Function": 99 }, "modifiers": modifiers, "kitty_modifiers": 0 } });
    for (request, words) in [
        (json!({ "add_marker": "$ forged" }), "markers of commands"),
        (json!({ "add_marker": "x".repeat(1025) }), "1024 bytes"),
        (json!({ "resize": [0, 0] }), "out of range"),
        (input(json!({ "keys": [f99] })), "no key F99"),
        (input(json!({ "keys": vec![json!({ "Text": "" }); 100_001] })), "limit of 100000"),
        (input(json!({ "type": "x".repeat((16 << 20) + 1) })), "limit of 16777216"),
    ] {
        Socket::connect(&su).send(line("default", request)).is_refused(words);
    }
    Socket::connect(&su).send(line("../x", json!({ "get_state": null }))).is_refused("name");
    assert_eq!(su.ok(&["text"]), "");
}

#[test]
fn clients_that_stall_in_the_middle_of_a_line_are_dropped() {
    let mut su = Sandbox::new();
    su.env.push(("SHELL_USE_DAEMON_IDLE_MS".into(), "1000".into()));
    su.ok(&["run", "cat"]);
    let (mut half_sent, mut deaf, mut silent) =
        (Socket::connect(&su), Socket::connect(&su), Socket::connect(&su));
    half_sent.send(r#"{"protocol":2,"sess"#);
    // The replies are more than the socket holds.
    let cells = line("default", json!({ "get_cells": { "x": 0, "y": 0, "w": 80, "h": 30 } }));
    assert!(deaf.send(cells.repeat(4)).reply()["Ok"].is_object());
    su.ok(&["submit", "--wait", "alive"]);
    half_sent.is_refused("did not come within");
    // A pause between requests is no stall.
    assert!(silent.exchange(&close_request())["Ok"].is_object());
    // The daemon can go idle only when it has given up on the deaf client.
    assert_eq!(silent.rest(), "");
}

#[test]
fn a_wait_ends_when_its_client_goes_away() {
    let su = Sandbox::script("cat");
    for sent_ahead in ["", "{"] {
        let mut socket = Socket::connect(&su);
        assert_eq!(socket.send(endless_wait()).send(sent_ahead).stop_sending().rest(), "");
    }
}

#[test]
fn a_client_killed_during_exec_leaves_its_command_tracked() {
    let su = Sandbox::bash();
    su.ok(&["exec", "mkfifo gate"]);
    let mut client = su.spawn(&["exec", "echo $((6 * 7)); : <gate; (exit 5)"]);
    su.ok(&["wait", "text", "42"]);
    client.kill().unwrap();
    client.wait().unwrap();
    su.write("gate", "");
    su.ok(&["expect", "exit-code", "5"]);
    assert_eq!(su.ok(&["exec", "echo next"]), "next");
}

#[test]
fn a_client_killed_during_open_leaves_no_daemon_for_ever() {
    let mut su = Sandbox::new();
    su.env.push(("SHELL_USE_DAEMON_IDLE_MS".into(), "500".into()));
    let mut client = su.spawn(&["run", "--wait-ready", "head", "-n1"]);
    eventually("the session opens", || su.ok(&["sessions"]) == "default");
    let mut witness = Socket::connect(&su);
    client.kill().unwrap();
    client.wait().unwrap();
    // It ends without a prompt, which fails the `open` that nobody waits for.
    su.call(&["submit"]);
    assert_eq!(witness.rest(), "");
}
