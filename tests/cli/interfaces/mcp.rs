//! The MCP server, over JSON-RPC and through the official SDK.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::net::UnixListener;
use std::{env, fs};

use serde_json::{Value, json};

use crate::harness::{BINARY, HANG_TIMEOUT, Output, Sandbox, skip};
use crate::helpers::mcp_client::Server;

const AN_HOUR_MS: u64 = 3_600_000;

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn tools_are_described_and_documented() {
    let sandbox = Sandbox::new();
    let answer = Server::start(&sandbox, &[]).ask("tools/list", json!({}));
    let tools = answer["result"]["tools"].as_array().unwrap();
    assert_eq!(tools.len(), 11);
    for tool in tools {
        let properties = tool["inputSchema"]["properties"].as_object().unwrap();
        assert!(properties.contains_key("session") && !properties.contains_key("stdin"), "{tool}");
        for (name, property) in properties {
            assert!(
                property["type"].is_string()
                    && property["description"].as_str().is_some_and(|it| !it.is_empty()),
                "{name}: {tool}"
            );
        }
    }
    let exec = &tools[0]["inputSchema"];
    assert!(exec["properties"]["command"]["description"].is_string());
    assert_eq!(exec["properties"]["timeout"]["type"], "integer");
    assert!(!sandbox.home().exists(), "listing tools started a daemon");
}

#[test]
fn exec_opens_a_session_that_the_command_line_shares() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox, &["--session", "mine"]);
    let result = server.ok("exec", json!({ "command": "A=6; echo hi", "timeout": null }));
    assert_eq!((result[0].as_str(), &parse(&result[1])["exit_code"]), ("hi", &json!(0)));
    assert_eq!(sandbox.ok(&["--session", "mine", "exec", "echo $A"]), "6");

    sandbox.ok(&["--session", "theirs", "exec", "B=7"]);
    assert_eq!(server.ok("exec", json!({ "command": "echo $B", "session": "theirs" }))[0], "7");
    assert_eq!(server.ok("sessions", json!({})), ["mine\ntheirs"]);
    assert_eq!(server.ok("control", json!({ "action": "close" })), ["ok"]);
    assert_eq!(sandbox.ok(&["sessions"]), "theirs");
}

#[test]
fn a_screenshot_comes_back_as_an_image() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let sandbox = Sandbox::script("echo picture");
    sandbox.ok(&["wait", "exit"]);
    sandbox.ok(&["screenshot", "saved.png"]);
    let reply = Server::start(&sandbox, &[])
        .ask("tools/call", json!({"name": "screenshot", "arguments": {}}));
    let image = &reply["result"]["content"][0];
    assert_eq!([&image["type"], &image["mimeType"]], ["image", "image/png"]);
    let saved = std::fs::read(sandbox.dir().join("saved.png")).unwrap();
    assert!(BASE64_STANDARD.decode(image["data"].as_str().unwrap()).unwrap() == saved);
}

#[test]
fn a_failure_has_its_message_hint_screen_and_data() {
    let sandbox = Sandbox::bash();
    let mut server = Server::start(&sandbox, &[]);
    let failed = server.fails("exec", json!({ "command": "echo oops; (exit 3)" }));
    assert_eq!(failed[..2], ["exit code 3", "oops"]);
    assert_eq!(parse(&failed[2])["exit_code"], 3);

    let unmet = server.fails("expect", json!({ "action": "text", "text": "absent", "timeout": 0 }));
    assert!(unmet[1].starts_with("Terminal content:\n") && unmet[1].contains("oops"), "{unmet:?}");
    assert_eq!(
        server.fails("screen", json!({ "action": "text", "session": "none" })),
        ["no active session 'none'\nhint: open sessions: default"]
    );
}

#[test]
fn bad_arguments_are_refused_by_name() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox, &[]);
    for (tool, arguments, words) in [
        ("exec", json!({}), "exec needs `command`"),
        ("exec", json!({ "stdin": true }), "no argument \"stdin\""),
        ("exec", json!({ "command": ["a", "b"] }), "`command` takes a string"),
        ("exec", json!({ "command": "true", "timeout": -1 }), "invalid value '-1'"),
        ("exec", json!({ "command": "true", "session": "../x" }), "a session name cannot"),
        ("send", json!({ "action": "submit", "stdin": true }), "it takes: text, from_env"),
        ("send", json!({ "action": "submit", "help": true }), "no argument \"help\""),
        ("send", json!({ "action": "submit", "wait": "yes" }), "`wait` is true or false"),
        ("send", json!({ "text": "x" }), "`action` must be one of: submit, type"),
        ("mouse", json!({ "action": "click", "y": 3 }), "click needs `x`"),
    ] {
        let refusal = server.fails(tool, arguments);
        assert!(refusal[0].contains(words), "{refusal:?} lacks {words:?}");
    }
    assert_eq!(server.ask("tools/call", json!({ "name": "daemon" }))["error"]["code"], -32602);
    assert!(!sandbox.home().exists(), "a refused call started a daemon");
}

#[test]
fn values_stay_values() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox, &[]);
    let command = ["sh", "-c", r#"echo "$V" "$@" > got; cat >> got"#, "sh", "--", "--help"];
    let run = json!({ "action": "run", "command": command, "env": ["V=-a=b,c"], "wait": true });
    server.ok("start", run);
    let lines = ["--help", "--stdin", "--", "-h", "", "one\n--two"];
    for text in lines {
        server.ok("send", json!({ "action": "submit", "text": text, "wait": true }));
    }
    let find = json!({ "action": "find", "text": "--two", "after": "--stdin", "nth": -1 });
    assert_eq!(parse(&server.ok("screen", find)[0])["matches"][0]["y"], 6);
    // `h` must not take the place of `w`.
    let cells = server.ok("screen", json!({ "action": "cells", "x": 0, "y": 0, "h": 2 }));
    assert_eq!(parse(&cells[0])["cells"][1]["y"], 1);

    let keys = json!({ "action": "press", "keys": ["--stdin", "Enter", "Ctrl+D"] });
    server.ok("send", keys);
    server.ok("expect", json!({ "action": "exit-code", "code": 0 }));
    assert_eq!(sandbox.read("got"), format!("-a=b,c -- --help\n{}\n--stdin\n", lines.join("\n")));
}

#[test]
fn the_mouse_takes_options_of_the_verb_above_it() {
    let sandbox = Sandbox::script(r"printf '\033[?1000h\033[?1006hOK\n'; cat");
    sandbox.ok(&["wait", "text", "OK"]);
    let click = json!({ "action": "click", "x": 4, "y": 2, "button": 2, "wait": true });
    assert!(Server::start(&sandbox, &[]).ok("mouse", click).concat().contains("settled"));
    sandbox.ok(&["wait", "text", "[<2;5;3M"]);
}

#[test]
fn a_call_that_waits_holds_up_no_other() {
    let sandbox = Sandbox::bash();
    let mut server = Server::start(&sandbox, &[]);
    let wait =
        server.begin("wait", json!({ "action": "text", "text": "42", "timeout": AN_HOUR_MS }));
    assert_eq!(server.ok("exec", json!({ "command": "echo first" }))[0], "first");
    sandbox.ok(&["exec", "echo $((6 * 7))"]);
    let answer = server.next();
    assert_eq!((&answer["id"], &answer["result"]["isError"]), (&json!(wait), &json!(false)));
}

#[test]
fn a_cancelled_call_hangs_up_on_the_daemon() {
    // A daemon that never answers, so that the test can see the connection.
    let sandbox = Sandbox::new();
    let socket = sandbox.home().join("run/daemon.sock");
    fs::create_dir_all(socket.parent().unwrap()).unwrap();
    let listener = UnixListener::bind(&socket).unwrap();
    let mut server = Server::start(&sandbox, &[]);
    // `open` is the verb that tries again when a connection is lost.
    for (tool, action, first_request) in [("wait", "exit", "exit"), ("start", "open", "describe")] {
        let id = server.begin(tool, json!({ "action": action }));
        let (stream, _) = listener.accept().unwrap();
        stream.set_read_timeout(Some(HANG_TIMEOUT)).unwrap();
        let (mut stream, mut request) = (BufReader::new(stream), String::new());
        stream.read_line(&mut request).unwrap();
        assert!(request.contains(first_request), "{request}");
        server.cancel(id);
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }
    // A cancelled call gets no answer, so this one's comes next.
    assert_eq!(server.ask("ping", json!({}))["result"], json!({}));
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err(), "a cancelled call connected again");
}

#[test]
fn the_server_ends_with_its_input_and_leaves_the_sessions() {
    let sandbox = Sandbox::bash();
    let silent = sandbox.call(&["--json", "mcp"]);
    assert_eq!((silent.code, silent.stdout.as_str()), (0, ""), "{silent}");

    let mut server = Server::start(&sandbox, &[]);
    server.begin("wait", json!({ "action": "exit", "timeout": AN_HOUR_MS }));
    // This closes its standard input first.
    assert!(server.child.wait().unwrap().success());
    assert_eq!(sandbox.ok(&["sessions"]), "default");
}

#[test]
fn the_official_sdk_drives_it() {
    let python = env::var("SHELL_USE_TEST_MCP_PYTHON").unwrap_or("python3".into());
    let sandbox = Sandbox::new();
    let import = sandbox.program(&python).args(["-c", "from mcp import Client"]).output();
    if !import.is_ok_and(|import| import.status.success()) && !skip("the MCP SDK for Python") {
        return;
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp_client.py");
    let output = Output::of(sandbox.program(&python).args([script, BINARY]).spawn().unwrap());
    assert_eq!((output.code, output.stdout.as_str()), (0, "passed\n"), "{output}");
}

#[test]
fn the_list_and_every_result_are_bounded() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox, &[]);
    let list = server.ask("tools/list", json!({})).to_string();
    assert!(list.len() < 30_000 && !list.contains(" --wait"), "{} bytes: {list}", list.len());
    server.ok("start", json!({ "action": "open", "shell": "bash", "cols": 200 }));
    let command = "seq -f '%099g' 20000";
    for (tool, call, advice) in [
        ("exec", json!({ "command": command, "max_output": 0 }), r#""lines":"164:19837"}`"#),
        (
            "output",
            json!({ "action": "get", "field": "output", "raw": true, "lines": "101:" }),
            r#""lines":"264:19837"}`"#,
        ),
        (
            "output",
            json!({ "action": "read", "max_output": 999_999 }),
            r#"`output {"action":"get","field":"output"}`"#,
        ),
        ("screen", json!({ "action": "text", "full": true }), "ask for a part"),
        (
            "screen",
            json!({ "action": "cells", "x": 0, "y": 0, "w": 200, "h": 30 }),
            "ask for a part",
        ),
    ] {
        let result = server.ok(tool, call).concat();
        assert!(
            result.len() <= 48 << 10 && result.contains(advice),
            "{tool}: {} bytes",
            result.len()
        );
    }
}

#[test]
fn jobs_are_supervised_with_tools() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox, &[]);
    let asks = json!({ "command": "echo up; read -p 'Name? '; echo bye", "until": ["up"] });
    assert!(server.ok("exec", asks)[1].contains(r#""status":"matched""#));
    let message = &server.fails("exec", json!({ "resume": true }))[0];
    assert!(message.contains(r#"`send {"action":"submit","wait":true}`"#), "{message}");
    let state = server.ok("wait", json!({ "action": "events" })).concat();
    let seq = serde_json::from_str::<serde_json::Value>(&state).unwrap()["seq"].take();
    server.ok("send", json!({ "action": "submit", "text": "Ada" }));
    assert!(
        server.ok("wait", json!({ "action": "any", "names": ["default"] }))[0].ends_with("\nbye")
    );
    assert!(
        server.ok("wait", json!({ "action": "events", "since": seq }))[0].contains("command_ended")
    );
    server.ok("start", json!({ "action": "restart" }));
    assert_eq!(server.ok("sessions", json!({ "long": true })), ["default\tat its prompt"]);
}
