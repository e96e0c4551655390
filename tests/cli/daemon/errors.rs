//! Each failure has a code that a caller can branch on.

use serde_json::Value;

use crate::harness::Sandbox;

#[test]
fn each_failure_names_its_cause_and_agent_context_lists_it() {
    let su = Sandbox::new();
    su.write("bad.su", "slumber 1\n");
    su.write("bad.cast", "nonsense\n");
    su.write("__snapshots__/other.snap", "╭──╮\n│no│\n╰──╯\n");
    su.write("failing.su", "expect file absent --timeout 0\n");
    let codes = su.data(&["agent-context"])["error_codes"].take();
    for (call, code) in [
        (&["text"][..], Some("session_not_found")),
        (&["daemon", "status"], Some("daemon_not_running")),
        (&["get-recording"], Some("recording_not_found")),
        (&["text", "--no-such-option"], Some("invalid_argument")),
        (&["run", "no-such-program"], Some("cannot_run")),
        (&["batch", "absent.su"], Some("cannot_read")),
        (&["batch", "bad.su"], Some("invalid_script")),
        (&["export", "bad.cast", "-o", "out.txt"], Some("invalid_file")),
        (&["test", "failing.su"], Some("tests_failed")),
        (&["open", "--shell", "bash"], None),
        (&["monitor"], Some("no_terminal")),
        (&["expect", "exit-code", "0"], Some("no_command")),
        (&["exec", "false"], Some("command_failed")),
        (&["expect", "exit-code", "0"], Some("not_met")),
        (&["exec", "echo 'open"], Some("incomplete_command")),
        (&["wait", "text", "absent", "--timeout", "0"], Some("timeout")),
        (&["wait", "text", "--regex", "("], Some("invalid_pattern")),
        (&["expect", "snapshot", "other", "--timeout", "0"], Some("snapshot_mismatch")),
        (&["mouse", "click", "1", "1"], Some("input_refused")),
        (&["find", "--regex", &"a".repeat(20_000)], Some("limit_exceeded")),
        (&["exec", "read -s -p 'Name: '"], Some("needs_input")),
        (&["exec", "true"], Some("not_run")),
        (&["kill"], None),
        (&["type", "a"], Some("program_exited")),
    ] {
        let output = su.call(&[&["--json"], call].concat());
        let envelope = output.json();
        assert_eq!(envelope["code"], Value::from(code), "{call:?}: {output}");
        if let Some(listed) = code.map(|code| &codes[code]) {
            assert_eq!(listed["kind"], envelope["kind"], "{call:?}");
            assert_eq!(listed["exit_code"], output.code, "{call:?}");
        }
    }
}

#[test]
fn the_messages_that_scripts_for_microsofts_tool_match() {
    let su = Sandbox::new();
    assert_eq!(su.ok(&["daemon", "stop", "--all"]), "no daemons running");
    assert!(!su.ok(&["daemon", "start"]).contains("already running"));
    let again = su.ok(&["daemon", "start"]);
    assert!(again.contains("already running"), "{again}");
    assert!(serde_json::from_str::<Value>(&again).unwrap()["pid"].is_u64());
    su.fails(&["run", "--wait-ready", "--timeout-ready", "50", "cat"], 1, "no prompt");
    assert_eq!(su.ok(&["daemon", "stop", "--all"]), "");
}
