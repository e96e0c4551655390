//! The MCP server as hosts start and call it.

use std::process::Command;

use serde_json::json;

use crate::harness::{BINARY, Sandbox};
use crate::helpers::mcp_client::Server;

/// In a plugin's folder, with a bare environment.
fn as_plugin(su: &Sandbox) -> Command {
    su.write("plugin/plugin.json", r#"{"name": "shell-use"}"#);
    su.write("my work/sub/file", "");
    let mut command = su.program(BINARY);
    command.arg("mcp").current_dir(su.dir().join("plugin"));
    command.env_clear().env("SHELL_USE_HOME", su.home()).env("HOME", su.dir());
    command
}

#[test]
fn nothing_runs_in_the_plugins_folder() {
    let su = Sandbox::new();
    let mut server = Server::of(&mut as_plugin(&su), json!({}));
    let refusal = server.fails("exec", json!({ "command": "touch ran" }));
    assert!(refusal[0].contains("`cwd`") && !su.dir().join("plugin/ran").exists(), "{refusal:?}");

    let work = su.dir().join("my work").display().to_string();
    server.ok("exec", json!({ "command": "kept=yes", "cwd": work }));
    let below = json!({ "command": "echo $kept; ls", "cwd": format!("{work}/sub") });
    assert_eq!(server.ok("exec", below)[0], "yes\nfile");
    assert_eq!(server.ok("exec", json!({ "command": "echo $kept", "cwd": "/" }))[0], "yes");
    assert_eq!(server.ok("exec", json!({ "command": "pwd", "session": "other" }))[0], work);
    server.ok("screenshot", json!({ "out": "shot.svg" }));
    assert!(su.dir().join("my work/shot.svg").exists());
    assert_eq!(su.ok(&["--project", &work, "sessions"]), "default\nother");
}

#[test]
fn the_project_is_the_clients_root() {
    let su = Sandbox::new();
    let mut server = Server::of(&mut as_plugin(&su), json!({ "roots": { "listChanged": true } }));
    for (folder, in_uri) in [("my work", "my%20work"), ("my work/sub", "my%20work/sub")] {
        server.begin("exec", json!({ "command": "pwd", "session": folder.len().to_string() }));
        let request = server.next();
        assert_eq!(request["method"], "roots/list");
        let uri = format!("file://{}/{in_uri}", su.dir().display());
        server.send(json!({ "id": request["id"], "result": { "roots": [{ "uri": uri }] } }));
        assert_eq!(server.next()["result"]["content"][0]["text"], json!(su.dir().join(folder)));
        server.send(json!({ "method": "notifications/roots/list_changed" }));
        server.ask("ping", json!({}));
    }
}

#[test]
fn a_long_call_sends_progress_and_returns_what_it_has() {
    let su = Sandbox::bash();
    let mut server = Server::start(&su, &["--max-wait", "1500"]);
    let arguments = json!({ "command": "echo so far; sleep 600", "timeout": 3_600_000 });
    let call = json!({ "name": "exec", "arguments": arguments, "_meta": { "progressToken": "t" } });
    server.request("tools/call", call);
    let mut message = server.next();
    assert_eq!(message["params"]["progressToken"], "t", "{message}");
    while message["method"] == "notifications/progress" {
        message = server.next();
    }
    let blocks = message["result"]["content"].as_array().unwrap();
    assert_eq!(blocks[1]["text"], "so far");
    assert!(blocks.last().unwrap()["text"].as_str().unwrap().contains(r#""status":"running""#));

    let unmet = server.fails("wait", json!({ "action": "exit", "timeout": 3_600_000 }));
    assert!(unmet[0].contains("repeat the call"), "{unmet:?}");
    assert_eq!(unmet.last().unwrap(), r#"{"status":"running"}"#);
}

#[test]
fn events_of_one_kind_wake_a_host() {
    let su = Sandbox::bash();
    let seq = su.call(&["events", "--count", "1"]).json()["seq"].to_string();
    su.ok(&["exec", r"printf '\a'"]);
    let ended = su.call(&["events", "--since", &seq, "--event", "command_ended", "--count", "1"]);
    assert_eq!(ended.json()["event"], "command_ended");
    su.fails(&["events", "--event", "exited", "--count", "1", "--timeout", "0"], 1, "timed out");
    su.fails(&["events", "--event", "finished"], 2, "command_ended");
}
