//! The daemon's socket, used as a client of another make might.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};
use shell_use_protocol::VERSION;

use crate::harness::{HANG_TIMEOUT, Sandbox};

/// Stands in a request for the project of the sandbox that it is sent in.
const OWN_PROJECT: &str = "<own project>";

pub struct Socket(BufReader<UnixStream>, String);

impl Socket {
    pub fn connect(su: &Sandbox) -> Self {
        let stream = UnixStream::connect(su.home().join("run/daemon.sock")).unwrap();
        stream.set_read_timeout(Some(HANG_TIMEOUT)).unwrap();
        stream.set_write_timeout(Some(HANG_TIMEOUT)).unwrap();
        Self(BufReader::new(stream), su.dir().display().to_string())
    }

    /// The daemon may refuse before it has read everything.
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let placeholder = regex::bytes::Regex::new(OWN_PROJECT).unwrap();
        self.0
            .get_mut()
            .write_all(&placeholder.replace_all(bytes.as_ref(), self.1.as_bytes()))
            .ok();
        self
    }

    pub fn stop_sending(&mut self) -> &mut Self {
        self.0.get_ref().shutdown(std::net::Shutdown::Write).unwrap();
        self
    }

    #[track_caller]
    pub fn reply(&mut self) -> Value {
        let mut reply = String::new();
        self.0.read_line(&mut reply).unwrap();
        serde_json::from_str(&reply).unwrap()
    }

    #[track_caller]
    pub fn exchange(&mut self, line: &str) -> Value {
        self.send(format!("{line}\n")).reply()
    }

    /// The next reply must be an error that says `words`.
    #[track_caller]
    pub fn is_refused(&mut self, words: &str) {
        let reply = self.reply();
        assert!(reply["Err"]["message"].as_str().is_some_and(|m| m.contains(words)), "{reply}");
    }

    /// Whatever comes until the daemon hangs up, or exits.
    #[track_caller]
    pub fn rest(&mut self) -> String {
        let mut rest = String::new();
        self.0.read_to_string(&mut rest).unwrap();
        rest
    }
}

/// The line that asks `request` of a session.
pub fn line(session: &str, request: Value) -> String {
    envelope(session, json!({ "session": request })) + "\n"
}

pub fn envelope(session: &str, request: Value) -> String {
    let caller = json!({ "session": session, "project": { "folder": OWN_PROJECT } });
    json!({ "protocol": VERSION, "caller": caller, "request": request }).to_string()
}

pub fn close_request() -> String {
    envelope("default", json!({ "daemon": { "close_session": null } }))
}

pub fn endless_wait() -> String {
    line("default", json!({ "wait": { "exit": { "timeout": 3_600_000 } } }))
}

/// The daemon holds this lock until it has exited.
pub fn wait_for_daemon_exit(su: &Sandbox) {
    let file = File::open(su.home().join("run/daemon.lock")).unwrap();
    file.lock().unwrap();
    // Closing is not enough, since a child that another test has just forked has the file too.
    file.unlock().unwrap();
}
