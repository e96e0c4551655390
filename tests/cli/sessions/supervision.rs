//! Many sessions at once: `wait any`, `sessions` and `events`.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::harness::{Output, Sandbox};
use crate::shells::jobs::{gated, open_gate};

fn at(su: &Sandbox, session: &str, args: &[&str]) -> String {
    su.ok(&[&["--session", session], args].concat())
}

fn next(su: &Sandbox) -> Value {
    let data = su.data(&["wait", "any"]);
    json!([data["session"], data["status"], data["exit_code"], data["output"]])
}

fn nothing_is_pending(su: &Sandbox) {
    su.fails_with(&["wait", "any", "--timeout", "200"], 1, "timeout");
}

#[test]
fn what_happened_between_calls_is_handed_over_once_and_in_order() {
    Sandbox::new().fails(&["wait", "any"], 3, "no active sessions");
    let su = gated();
    su.fails(&["wait", "any", "default", "absent"], 3, "'absent'");
    nothing_is_pending(&su);
    at(&su, "z", &["run", "sh", "-c", "echo gone; exit 4"]);
    crate::harness::eventually("it exits", || at(&su, "z", &["state"]).contains("exited: 4"));
    su.ok(&["submit", "echo one; false"]);
    su.ok(&["submit", "echo two"]);
    su.ok(&["submit", "read -p 'Name? ' name"]);
    assert_eq!(next(&su), json!(["z", "completed", 4, "gone"]));
    assert_eq!(
        su.ok(&["wait", "any"]),
        "[default: \"echo one; false\" ended with exit code 1]\none"
    );
    assert_eq!(next(&su), json!(["default", "completed", 0, "two"]));
    assert_eq!(next(&su), json!(["default", "needs_input", null, "Name? "]));
    nothing_is_pending(&su);
    su.ok(&["submit", "--wait", "Ada"]);
    su.call(&["exec", "read -s -p 'Pin? '"]);
    nothing_is_pending(&su);
}

#[test]
fn a_silent_question_after_a_sleep_is_noticed() {
    let su = Sandbox::script("sleep .5; read line");
    assert_eq!(next(&su), json!(["default", "needs_input", null, ""]));
}

#[test]
fn only_the_named_sessions_count_and_only_unread_output_is_returned() {
    let su = gated();
    at(&su, "other", &["run", "true"]);
    su.ok(&["exec", "--until", "one", "echo one; cat gate; echo two"]);
    let waiting = su.spawn(&["--json", "wait", "any", "default"]);
    open_gate(&su);
    assert_eq!(Output::of(waiting).json()["data"]["output"], "two");
    assert_eq!(su.data(&["wait", "any"])["exited"], true);
}

#[test]
fn callers_side_by_side_each_get_another_event() {
    let su = Sandbox::bash();
    let mut gone = su.spawn(&["wait", "any"]);
    let callers: Vec<_> = (0..8).map(|_| su.spawn(&["--json", "wait", "any"])).collect();
    gone.kill().and_then(|()| gone.wait()).unwrap();
    (0..8)
        .for_each(|n| drop(at(&su, &format!("s{n}"), &["run", "sh", "-c", &format!("exit {n}")])));
    let code = |caller| Output::of(caller).json()["data"]["exit_code"].as_u64().unwrap();
    let mut codes: Vec<_> = callers.into_iter().map(code).collect();
    codes.sort();
    assert!(codes.into_iter().eq(0..8));
}

#[test]
fn sessions_says_what_each_is_doing() {
    let su = Sandbox::bash();
    at(&su, "asks", &["run", "--wait", "sh", "-c", "printf 'Name? '; read name"]);
    at(&su, "gone", &["run", "--wait", "sh", "-c", "exit 3"]);
    at(&su, "works", &["exec", "--until", "up", "echo up; sleep 600"]);
    let lines = su.ok(&["sessions", "--long"]);
    let expected = "^asks\tneeds input at \"Name\\?\"; running \"sh -c .*\ndefault\tat its prompt\n\
                    gone\texited with status 3\nworks\trunning \"echo up; sleep 600\" for [0-9.]+ s; the program .*$";
    assert!(regex::Regex::new(expected).unwrap().is_match(&lines), "{lines}");
    let works = su.data(&["sessions"])["sessions"][3].take();
    assert_eq!(
        json!([works["activity"], works["command"]]),
        json!(["running", "echo up; sleep 600"])
    );
}

#[test]
fn events_stream_from_the_present_state_to_the_daemons_end() {
    let su = Sandbox::new();
    let mut stream = su.spawn(&["events"]);
    let lines = BufReader::new(stream.stdout.take().unwrap()).lines();
    let mut events = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let mut expect = |name: &str, field: &str, value: Value| {
        let event = events.next().unwrap();
        assert_eq!(json!([event["event"], event[field]]), json!([name, value]), "{event}");
    };
    expect("state", "session", json!(null));
    su.ok(&["open", "--shell", "bash"]);
    expect("opened", "session", json!("default"));
    let command = r"printf '\033]2;busy\007\007'; read -p 'Name? '; (exit 7)";
    su.ok(&["submit", command]);
    expect("command_started", "command", json!(command));
    expect("title", "title", json!("busy"));
    expect("bell", "count", json!(1));
    expect("needs_input", "prompt", json!("Name?"));
    let state: Value = serde_json::from_str(&su.ok(&["events", "--count", "1"])).unwrap();
    assert_eq!(json!([state["event"], state["activity"]]), json!(["state", "needs_input"]));
    su.ok(&["submit", "Ada"]);
    expect("command_ended", "exit_code", json!(7));
    su.ok(&["kill"]);
    expect("exited", "signal", json!("SIGKILL"));
    su.ok(&["daemon", "stop"]);
    expect("closed", "session", json!("default"));
    assert!(events.next().is_none() && stream.wait().unwrap().success());
}

#[test]
fn a_reader_that_fell_behind_is_told_and_gets_the_state_again() {
    let su = Sandbox::bash();
    let first = su.json(&["events", "--count", "1"])["seq"].take();
    su.write("titles.su", "exec :\n".repeat(2100));
    su.ok(&["batch", "titles.su"]);
    su.write("events.su", format!("events --since {first}\n"));
    let lines = su.ok(&["batch", "events.su"]);
    let events: Vec<Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        json!([events[0]["event"], events[0]["count"], events[1]["event"]]),
        json!(["lost", 4200, "state"])
    );
    su.fails(&["events", "--count", "2", "--timeout", "100"], 1, "1 event(s) to go");
}

#[test]
fn a_number_from_an_earlier_daemon_skips_no_event() {
    let su = Sandbox::bash();
    let last = su.json(&["events", "--count", "1"])["seq"].to_string();
    su.ok(&["daemon", "stop"]);
    su.ok(&["exec", "true"]);
    let lines = su.ok(&["events", "--since", &last, "--count", "2"]);
    let kind = |line| serde_json::from_str::<Value>(line).unwrap()["event"].take();
    assert_eq!(lines.lines().map(kind).collect::<Vec<_>>(), ["lost", "state"]);
}
