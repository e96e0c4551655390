//! The binary's MCP server, as a client sees it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use crate::harness::{HANG_TIMEOUT, Sandbox};

pub struct Server {
    pub child: Child,
    lines: Receiver<String>,
    last_id: u64,
}

impl Server {
    pub fn start(sandbox: &Sandbox, options: &[&str]) -> Self {
        Self::of(&mut sandbox.command(&[&["mcp"], options].concat()), json!({}))
    }

    pub fn of(command: &mut Command, capabilities: Value) -> Self {
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        let mut server = Self { child, lines, last_id: 0 };
        let hello = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": capabilities,
            "clientInfo": { "name": "test", "version": "0" },
        });
        assert_eq!(server.ask("initialize", hello)["result"]["serverInfo"]["name"], "shell-use");
        server.send(json!({ "method": "notifications/initialized" }));
        server
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    pub fn next(&mut self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(HANG_TIMEOUT).unwrap()).unwrap()
    }

    /// The next message must be the answer.
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        let answer = self.next();
        assert_eq!(answer["id"], id, "{answer}");
        answer
    }

    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    pub fn cancel(&mut self, id: u64) {
        self.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    }

    #[track_caller]
    fn texts(&mut self, tool: &str, arguments: Value, is_error: bool) -> Vec<String> {
        let answer = self.ask("tools/call", json!({ "name": tool, "arguments": arguments }));
        assert_eq!(answer["result"]["isError"], is_error, "{arguments}: {answer}");
        let blocks = answer["result"]["content"].as_array().unwrap();
        blocks.iter().map(|block| block["text"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Vec<String> {
        self.texts(tool, arguments, false)
    }

    #[track_caller]
    pub fn fails(&mut self, tool: &str, arguments: Value) -> Vec<String> {
        self.texts(tool, arguments, true)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
