//! A client and a daemon of different releases.
//!
//! `N.jsonl` holds what a client and a daemon of protocol N said to each other for `CALLS`. To write
//! it, run `records_the_exchanges_of_a_release` with `SHELL_USE_RECORD_PROTOCOL` naming that binary.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::sync::mpsc;
use std::{env, fs, thread};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shell_use::protocol::{OLDEST_VERSION, VERSION};

use crate::harness::{BINARY, Output, Sandbox};
use crate::socket::Socket;

/// They use every request of the oldest version that a verb sends.
const CALLS: &[&str] = &[
    "open --shell bash --no-rc --cols 20 --rows 4 --cwd / --clean-env",
    "daemon status",
    "sessions",
    "exec pwd",
    "exec false",
    "exec read",
    "submit --wait a",
    "submit --wait id",
    "wait command",
    "get output --head 1",
    "get exit-code",
    "history",
    "state",
    "text",
    "cells 0 0",
    "find >",
    "screenshot a.svg",
    "read",
    "wait text --nth 0 >",
    "wait input",
    "wait ready",
    "expect exit-code 0",
    "expect output uid",
    "expect text --not absent",
    "expect no-crash",
    "expect snapshot -u a",
    "type a",
    "press Ctrl+U",
    "paste b",
    "write c",
    "mouse click 0 0",
    "resize 21 4",
    "mark here",
    "signal INT",
    "kill",
    "wait exit",
    "close",
    "text",
    "close --all",
];

#[derive(Serialize, Deserialize, Clone)]
struct Exchange {
    call: String,
    request: Value,
    reply: Value,
}

fn recording(version: u32) -> PathBuf {
    format!("{}/tests/cli/upgrades/{version}.jsonl", env!("CARGO_MANIFEST_DIR")).into()
}

fn exchanges(version: u32) -> Vec<Exchange> {
    let text = fs::read_to_string(recording(version)).expect("each version has a recording");
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Answers in the daemon's place. After a stop it goes away, as a daemon does.
fn mock_daemon(su: &Sandbox, mut answer: impl FnMut(&Value) -> Value + Send + 'static) {
    fs::create_dir_all(su.home().join("run")).unwrap();
    let path = su.home().join("run/daemon.sock");
    let listener = UnixListener::bind(&path).unwrap();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            for line in BufReader::new(&stream).lines().map_while(Result::ok) {
                let request: Value = serde_json::from_str(&line).unwrap_or_default();
                if request["request"] == "stop" {
                    fs::remove_file(&path).ok();
                    let stopped = json!({ "Ok": { "data": { "closed": [], "exiting": true } } });
                    return writeln!(&stream, "{stopped}").unwrap();
                }
                writeln!(&stream, "{}", answer(&request)).ok();
            }
        }
    });
}

/// Such as `session.exec`.
fn name(request: &Value) -> String {
    let first = |value: &Value| value.as_object()?.clone().into_iter().next();
    let (group, inner) = first(&request["request"]).unwrap_or_default();
    format!("{group}.{}", first(&inner).unwrap_or_default().0)
}

/// Whether `new` has each field of `old`, with the same type. A null may have been any.
fn has_all_of(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| has_all_of(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.iter().zip(old).all(|(a, b)| has_all_of(a, b))
        }
        (Value::Object(_), Value::Null) => false,
        (_, Value::Null) | (Value::Null, Value::Number(_) | Value::Bool(_) | Value::String(_)) => {
            true
        }
        _ => std::mem::discriminant(new) == std::mem::discriminant(old),
    }
}

fn refusal(version: u32) -> Value {
    let code = (version >= 3).then_some("protocol_mismatch");
    json!({ "Err": { "kind": "daemon", "code": code, "message": format!("it speaks protocol {version}") } })
}

#[test]
fn records_the_exchanges_of_a_release() {
    let wanted = env::var("SHELL_USE_RECORD_PROTOCOL").ok();
    let binary = wanted.as_deref().unwrap_or(BINARY);
    let (real, su, (sender, seen)) = (Sandbox::new(), Sandbox::new(), mpsc::channel());
    let started =
        Output::of(real.program(binary).args(["--json", "daemon", "start"]).spawn().unwrap());
    let mut daemon = Socket::connect(&real);
    mock_daemon(&su, move |request| {
        let reply = daemon.exchange(&request.to_string());
        sender.send((request.clone(), reply.clone())).ok();
        reply
    });
    let mut lines = String::new();
    for call in CALLS {
        Output::of(su.program(binary).args(call.split(' ')).spawn().unwrap());
        for (mut request, reply) in seen.try_iter() {
            // What belongs to this machine.
            let open = "/request/daemon/open_session/environment";
            let path = json!([[{ "Unix": b"PATH" }, { "Unix": b"/usr/bin:/bin" }]]);
            for (pointer, value) in [("env", path), ("settings", json!({}))] {
                request
                    .pointer_mut(&format!("{open}/{pointer}"))
                    .map(|it| *it = value)
                    .unwrap_or(());
            }
            request.as_object_mut().unwrap().remove("sandbox_id");
            if name(&request) != "daemon.describe_daemon" {
                lines +=
                    &format!("{}\n", json!(Exchange { call: call.to_string(), request, reply }));
            }
        }
    }
    assert!(lines.lines().count() >= CALLS.len(), "{lines}");
    if wanted.is_some() {
        let version = started.json()["data"]["protocol"].as_u64().unwrap() as u32;
        fs::write(recording(version), lines.replace(real.home().to_str().unwrap(), "HOME"))
            .unwrap();
    }
}

#[test]
fn the_daemon_answers_the_requests_of_each_version() {
    for version in OLDEST_VERSION..=VERSION {
        let su = Sandbox::new();
        su.ok(&["daemon", "start"]);
        let mut daemon = Socket::connect(&su);
        for Exchange { call, request, reply } in exchanges(version) {
            let new = daemon.exchange(&request.to_string());
            assert!(has_all_of(&new, &reply), "{version}, {call}:\n{new}\n{reply}");
        }
    }
}

#[test]
fn the_client_works_with_the_replies_of_each_version() {
    for version in OLDEST_VERSION..=VERSION {
        let (su, recorded) = (Sandbox::new(), exchanges(version));
        let listed = recorded.iter().find(|it| it.call == "sessions").unwrap().reply.clone();
        let mut left = recorded.clone().into_iter().peekable();
        mock_daemon(&su, move |request| {
            match left.next_if(|it| name(&it.request) == name(request)) {
                Some(old) if request["protocol"] == OLDEST_VERSION => {
                    let is_readable = has_all_of(&request["request"], &old.request["request"]);
                    if is_readable { old.reply } else { json!({ "unreadable": request }) }
                }
                _ if name(request) == "daemon.list_sessions" => listed.clone(),
                _ => refusal(version),
            }
        });
        for exchanges in recorded.chunk_by(|a, b| a.call == b.call) {
            let Exchange { call, reply, .. } = exchanges.last().unwrap();
            let printed = su.json(&call.split(' ').collect::<Vec<_>>());
            assert_eq!(printed["code"], reply["Err"]["code"], "{version}, {call}: {printed}");
        }
    }
}

#[test]
fn what_an_older_daemon_would_misread_is_refused_by_name() {
    let mut su = Sandbox::new();
    su.env.push(("TOKEN".into(), "long enough".into()));
    let listed = exchanges(3).into_iter().find(|it| it.call == "sessions").unwrap().reply;
    mock_daemon(&su, move |it| if it["protocol"] == 3 { listed.clone() } else { refusal(3) });
    for (call, feature) in [
        ("exec --until a b", "--until"),
        ("press --diff a", "--diff"),
        ("get output --grep a", "--grep"),
        ("signal STOP", "that signal"),
        ("wait any", "`wait any`"),
        ("open --secret TOKEN", "the masking of secrets"),
        ("type --from-env TOKEN", "the masking of secrets"),
    ] {
        su.fails(&call.split(' ').collect::<Vec<_>>(), 4, &format!("does not support {feature}"));
    }
}

#[test]
fn an_outdated_daemon_is_replaced_without_a_word_only_if_it_has_no_session() {
    for (version, sessions) in [(1, json!([])), (2, json!([])), (3, json!([])), (2, json!([{}]))] {
        let (su, list) = (Sandbox::new(), json!({ "sessions": sessions }));
        mock_daemon(&su, move |request| match name(request).as_str() {
            _ if request["protocol"] != version => refusal(version),
            "daemon.list_sessions" => json!({ "Ok": list }),
            "session.exec" => json!({ "Err": { "kind": "no_session", "message": "" } }),
            _ => json!({ "Ok": { "data": list } }),
        });
        let output = su.call(&["exec", "echo new"]);
        match sessions == json!([]) {
            true => assert_eq!([output.stdout, output.stderr], ["new\n", ""]),
            false => assert!(output.code == 4 && output.stderr.contains("protocol 2"), "{output}"),
        }
    }
}
