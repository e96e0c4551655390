//! A client and a daemon of different versions.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::harness::Sandbox;
use crate::helpers::socket::{Socket, wait_for_daemon_exit};

/// Every release must send and take this line as it stands.
const STOP_IF_UNUSED: &str =
    r#"{"protocol":4,"caller":{},"request":{"daemon":{"stop_if_unused":null}}}"#;

/// A daemon of protocol 4, which reads no other. It goes away when it has agreed to stop.
fn mock_daemon(su: &Sandbox, sessions: &'static [&str]) {
    fs::create_dir_all(su.home().join("run")).unwrap();
    let path = su.home().join("run/daemon.sock");
    let listener = UnixListener::bind(&path).unwrap();
    let stop_if_unused: Value = serde_json::from_str(STOP_IF_UNUSED).unwrap();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            for line in BufReader::new(&stream).lines().map_while(Result::ok) {
                let request: Value = serde_json::from_str(&line).unwrap_or_default();
                let (reply, exits) = if request["request"] == "stop" {
                    (json!({ "Ok": { "data": { "closed": sessions, "exiting": true } } }), true)
                } else if ["protocol", "request"]
                    .iter()
                    .all(|&it| request[it] == stop_if_unused[it])
                {
                    let exits = sessions.is_empty();
                    (json!({ "Ok": { "closed": [], "exiting": exits } }), exits)
                } else {
                    let (code, message) = ("protocol_mismatch", "it speaks protocol 4");
                    (
                        json!({ "Err": { "kind": "daemon", "code": code, "message": message } }),
                        false,
                    )
                };
                if exits {
                    fs::remove_file(&path).unwrap();
                    return writeln!(&stream, "{reply}").unwrap();
                }
                writeln!(&stream, "{reply}").ok();
            }
        }
    });
}

#[test]
fn a_daemon_of_another_version_is_replaced_without_a_word_if_it_is_empty() {
    for call in [&["exec", "echo new"][..], &["run", "--wait", "echo", "new"]] {
        let su = Sandbox::new();
        mock_daemon(&su, &[]);
        let output = su.call(call);
        assert_eq!([output.stdout, output.stderr], ["new\n", ""]);
    }
}

#[test]
fn one_with_sessions_keeps_them_until_it_is_stopped() {
    let su = Sandbox::new();
    mock_daemon(&su, &["old"]);
    for call in [&["exec", "true"][..], &["open"], &["close", "--all"]] {
        assert_eq!(su.json(call)["code"], "protocol_mismatch");
    }
    assert_eq!(su.json(&["daemon", "stop"])["stopped"], json!(["old"]));
    assert_eq!(su.ok(&["exec", "echo new"]), "new");
}

#[test]
fn a_client_of_another_version_can_replace_only_an_empty_daemon() {
    let su = Sandbox::script("cat");
    let mut daemon = Socket::connect(&su);
    let close = r#"{"protocol":4,"caller":{},"request":{"daemon":{"close_all":null}}}"#;
    let refusal = daemon.exchange(close)["Err"].take();
    assert_eq!(refusal["code"], "protocol_mismatch");
    assert!(refusal["hint"].as_str().unwrap().contains("daemon stop"), "{refusal}");
    assert_eq!(daemon.exchange(STOP_IF_UNUSED)["Ok"]["exiting"], false);
    su.ok(&["close"]);
    assert_eq!(daemon.exchange(STOP_IF_UNUSED)["Ok"]["exiting"], true);
    wait_for_daemon_exit(&su);
}
