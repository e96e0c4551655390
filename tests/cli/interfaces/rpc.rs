//! `rpc`, as a client in any language sees it.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::harness::{Output, Sandbox};

pub struct Server {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Server {
    pub fn start(su: &Sandbox) -> Self {
        let mut child = su.command(&["rpc"]).stdin(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut server = Self { child, lines };
        assert_eq!(server.next(), json!({ "rpc": 1, "version": env!("CARGO_PKG_VERSION") }));
        server
    }

    fn send(&mut self, line: impl std::fmt::Display) {
        let line = format!("{line}\n");
        self.child.stdin.as_ref().unwrap().write_all(line.as_bytes()).unwrap();
    }

    fn next(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    pub fn ask(&mut self, request: impl std::fmt::Display) -> Value {
        self.send(request);
        self.next()
    }

    pub fn end(mut self) {
        drop(self.child.stdin.take());
        assert_eq!(Output::of(self.child).code, 0);
    }

    fn run(&mut self, session: &str, own: bool) {
        let params = json!({ "command": ["cat"] });
        let request =
            json!({ "id": 0, "method": "run", "session": session, "own": own, "params": params });
        assert_eq!(self.ask(request)["ok"], true);
    }
}

#[test]
fn a_file_of_requests_is_answered_in_its_sessions_order() {
    let su = Sandbox::new();
    let requests = "\u{feff}{\"id\":1,\"method\":\"open\"}\r\n\r\n\
        {\"id\":\"two\",\"method\":\"type\",\"params\":{\"text\":\"--json\"}}";
    let output = su.pipe(&["rpc"], requests);
    assert!(
        output.code == 0 && output.stdout.ends_with("{\"id\":\"two\",\"ok\":true}\n"),
        "{output}"
    );
    su.ok(&["expect", "text", "> --json"]);
}

#[test]
fn a_wait_holds_nothing_up_and_can_be_cancelled() {
    let su = Sandbox::bash();
    let mut server = Server::start(&su);
    server.send(json!({ "id": 1, "method": "wait_exit" }));
    server.send(json!({ "id": 2, "method": "expect_file", "params": { "path": "never" } }));
    let failed = server.ask(json!({ "id": 3, "method": "exec", "params": { "command": "false" } }));
    assert_eq!([&failed["id"], &failed["data"]["exit_code"]], [3, 1]);
    let again = server.ask(json!({ "id": 1, "method": "text" }));
    assert_eq!(again["message"], "a call with this id is still under way");
    for id in [1, 2] {
        let reply = server.ask(json!({ "id": 9, "method": "cancel", "params": { "id": id } }));
        assert_eq!((&reply["id"], &reply["code"]), (&json!(id), &json!("cancelled")));
        assert_eq!(server.next(), json!({ "id": 9, "ok": true }));
    }
    assert_eq!(server.ask(json!({ "id": 1, "method": "text" }))["ok"], true);
}

#[test]
fn events_stream_under_their_calls_id() {
    let su = Sandbox::bash();
    let mut server = Server::start(&su);
    let state = server.ask(json!({ "id": 1, "method": "events", "params": { "count": 2 } }));
    assert_eq!((&state["id"], &state["event"]["activity"]), (&json!(1), &json!("prompt")));
    su.ok(&["submit", "sleep 100"]);
    assert_eq!(server.next()["event"]["event"], "command_started");
    assert_eq!(server.next(), json!({ "id": 1, "ok": true }));
}

#[test]
fn only_its_own_sessions_end_with_its_input() {
    let su = Sandbox::bash();
    let mut server = Server::start(&su);
    for (session, own) in [("default", true), ("own", true), ("taken", true), ("kept", false)] {
        server.run(session, own);
    }
    su.ok(&["--session", "taken", "run", "cat"]);
    let restart = json!({ "id": 1, "method": "restart", "session": "own", "own": true });
    assert_eq!(server.ask(restart)["ok"], true);
    let listed = server.ask(json!({ "id": 1, "method": "sessions", "own": true }));
    assert_eq!(listed["sessions"], json!(["default", "own"]));
    let params = json!({ "command": ["sleep", "100"], "until": "never" });
    server.send(
        json!({ "id": 2, "method": "run", "session": "late", "own": true, "params": params }),
    );
    drop(server.child.stdin.take());
    assert_eq!(server.next()["ok"], false);
    assert_eq!(Output::of(server.child).code, 0);
    assert_eq!(su.ok(&["sessions"]), "default\nkept\ntaken");
}

#[test]
fn a_bad_line_gets_an_error_and_the_server_goes_on() {
    let su = Sandbox::new();
    let mut server = Server::start(&su);
    for (line, id, words) in [
        ("hello", json!(null), "bad request"),
        (r#"{"method":"text"}"#, json!(null), "missing field `id`"),
        (r#"{"id":7,"method":"type","params":{"text":"\ud800"}}"#, json!(7), "bad request"),
        (r#"{"method":"text","sesion":"a","id":7}"#, json!(7), "unknown field `sesion`"),
        (r#"{"id":7,"method":"mcp"}"#, json!(7), "no method"),
        (r#"{"id":7,"method":"type","params":{"stdin":true}}"#, json!(7), "no argument"),
        (r#"{"id":7,"method":"text","session":"../a"}"#, json!(7), "session name"),
        (r#"{"id":7,"method":"text","test":"t"}"#, json!(7), "is not running"),
        (r#"{"id":7,"method":"text","files":{"../a":""}}"#, json!(7), "relative path"),
    ] {
        let reply = server.ask(line);
        assert_eq!((&reply["id"], &reply["kind"]), (&id, &json!("usage")), "{line}: {reply}");
        assert!(reply["message"].as_str().unwrap().contains(words), "{line}: {reply}");
    }
    assert!(!su.home().exists());
}
