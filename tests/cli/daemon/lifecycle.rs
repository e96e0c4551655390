//! The daemon's life.

use std::collections::HashSet;
use std::os::unix::process::CommandExt;

use serde_json::{Value, json};

use crate::harness::{Output, Sandbox, is_alive};
use crate::helpers::socket::{Socket, wait_for_daemon_exit};

#[test]
fn start_status_and_stop() {
    let su = Sandbox::new();
    let status = su.call(&["daemon", "status", "--json"]);
    assert_eq!((status.code, &status.json()["data"]), (3, &json!({"running": false, "pid": null})));
    su.fails_with(&["daemon", "stop"], 3, "daemon_not_running");
    assert_eq!(su.json(&["daemon", "stop", "--all"]), json!({"ok": true, "stopped": []}));

    let pid = su.data(&["daemon", "start"])["pid"].take();
    assert_eq!(su.data(&["daemon", "start"])["pid"], pid);
    for name in ["a", "b"] {
        su.ok(&["run", "--session", name, "cat"]);
    }
    assert_eq!(su.json(&["daemon", "stop", "--session", "a"])["stopped"], json!(["a"]));
    assert!(su.data(&["daemon", "status", "--session", "b"])["shell_pid"].is_u64());
    su.ok(&["daemon", "stop", "--session", "b"]);
    su.fails_with(&["daemon", "status"], 3, "daemon_not_running");
}

#[test]
fn thirty_opens_at_once_share_one_daemon_and_leave_no_stray_shell() {
    for names in [1, 30] {
        let su = Sandbox::new();
        let name = |n: usize| format!("s{}", n % names);
        let opens: Vec<_> =
            (0..30).map(|n| su.spawn(&["open", "--json", "--session", &name(n)])).collect();
        let opened: Vec<_> =
            opens.into_iter().map(|open| Output::of(open).json()["data"].take()).collect();
        assert!(opened.iter().all(|data| data["ready"] == true), "{opened:?}");
        assert_eq!(opened.iter().map(|data| data["pid"].as_u64()).collect::<HashSet<_>>().len(), 1);
        assert_eq!(
            opened.iter().filter(|data| is_alive(data["shell_pid"].as_u64().unwrap())).count(),
            names
        );
        for n in 0..names {
            assert_eq!(su.ok(&["exec", "--session", &name(n), "echo hi"]), "hi");
        }
    }
}

#[test]
fn a_session_opened_right_after_a_stop_survives() {
    let su = Sandbox::bash();
    for _ in 0..20 {
        su.ok(&["daemon", "stop"]);
        su.ok(&["open"]);
        assert_eq!(su.submit_and_wait("echo alive").0, "alive");
    }
}

#[test]
fn the_daemon_outlives_ctrl_c_to_its_caller_and_holds_none_of_its_descriptors() {
    let su = Sandbox::new();
    // Descriptor 7 is the pipe that `output` reads to its end.
    su.program("sh")
        .args(["-c", "shell-use open 7>&1; kill -INT 0"])
        .process_group(0)
        .output()
        .unwrap();
    assert_eq!(su.submit_and_wait("echo alive").0, "alive");
}

#[test]
fn after_kill_9_there_is_no_session_but_the_recording_is_whole() {
    let su = Sandbox::bash();
    su.submit_and_wait("echo remembered");
    let pid = su.data(&["daemon", "status"])["pid"].to_string();
    su.program("sh").args(["-c", &format!("kill -9 {pid}")]).output().unwrap();
    wait_for_daemon_exit(&su);
    su.fails_with(&["text"], 3, "session_not_found");
    let recording = su.ok(&["get-recording"]);
    assert!(
        recording.contains("remembered")
            && recording.lines().all(|line| serde_json::from_str::<Value>(line).is_ok())
    );
    su.ok(&["open"]);
}

#[test]
fn the_daemon_exits_once_it_has_long_had_no_session() {
    let mut su = Sandbox::new();
    su.env.push(("SHELL_USE_DAEMON_IDLE_MS".into(), "200".into()));
    su.ok(&["open"]);
    assert_eq!(su.submit_and_wait("sleep .5; echo alive").0, "alive");
    su.ok(&["close"]);
    wait_for_daemon_exit(&su);
    su.fails_with(&["daemon", "status"], 3, "daemon_not_running");
}

#[test]
fn another_protocol_version_is_refused_but_can_stop_it() {
    let su = Sandbox::bash();
    let mut connection = Socket::connect(&su);
    let refusal = connection.exchange(r#"{"protocol":999,"request":{"new":"shape"}}"#);
    assert!(
        refusal["Err"]["kind"] == "daemon"
            && refusal["Err"]["message"].as_str().unwrap().contains("protocol 999")
    );
    assert_eq!(connection.exchange("not json")["Err"]["kind"], "daemon");
    assert_eq!(su.submit_and_wait("echo alive").0, "alive");
    assert_eq!(
        connection.exchange(r#"{"protocol":999,"request":"stop"}"#)["Ok"]["data"]["closed"],
        json!(["default"])
    );
    wait_for_daemon_exit(&su);
}

#[test]
fn its_files_are_private() {
    let su = Sandbox::new();
    su.ok(&["open", "-v"]);
    let with_modes = |tests: &str| {
        su.program("find").arg(su.home()).args(tests.split(' ')).output().unwrap().stdout
    };
    assert!(!with_modes("-type s -perm 600").is_empty());
    assert_eq!(with_modes("-type d ! -perm 700 -o ! -type d ! -perm 600"), b"");
}

#[test]
fn a_home_may_be_deep_but_must_be_writable() {
    let mut su = Sandbox::new();
    su.write("file", "");
    let unwritable = su.dir().join("file/home").display().to_string();
    su.env = vec![("SHELL_USE_HOME".into(), unwritable.clone())];
    su.fails(&["open"], 4, &unwritable);
    su.env = vec![("SHELL_USE_HOME".into(), "deep/".repeat(40))];
    assert_eq!(su.ok(&["exec", "echo hi"]), "hi");
}
