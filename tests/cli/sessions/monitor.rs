//! The monitor, run inside the default session and watching others.

use std::process::Command;

use serde_json::json;

use crate::harness::{Output, Sandbox, eventually};

fn inner(su: &Sandbox, args: &[&str]) -> String {
    su.ok(&[&["--session", "inner"], args].concat())
}

/// With a 40x10 bash as `inner`.
fn watched() -> Sandbox {
    let su = Sandbox::new();
    inner(&su, &["open", "--shell", "bash", "--cols", "40", "--rows", "10", "--record-input"]);
    su
}

/// Returns the monitor's pid once it has drawn.
fn monitor(su: &Sandbox, options: &[&str]) -> String {
    let line = [&["run", "shell-use", "--session", "inner", "monitor"], options].concat();
    let pid = su.data(&line)["shell_pid"].to_string();
    su.ok(&["wait", "text", "leaves"]);
    pid
}

fn kill(signal: &str, pid: &str) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill {signal} {pid}")])
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn it_needs_a_session_and_a_terminal() {
    Sandbox::new().fails_with(&["monitor"], 3, "session_not_found");
    let su = watched();
    su.fails_with(&["monitor"], 3, "session_not_found");
    su.fails_with(&["--session", "inner", "monitor"], 2, "no_terminal");
}

#[test]
fn it_shows_the_screen_live_with_its_styles() {
    let su = watched();
    monitor(&su, &[]);
    su.write("art", "\x1b]2;a title\x07\x1b[H\x1b[2J\x1b[1;31mred\x1b[m 世界 \x1b[4:3;58;5;9mcurl\x1b[m \x1b[7;38;2;1;2;3;48;5;200mrgb\x1b[m\nend\n");
    inner(&su, &["exec", "cat art"]);
    su.ok(&["wait", "text", "--regex", r"│end +│\n│> "]);
    let text = su.ok(&["text"]);
    assert!(
        text.starts_with("╭ inner · 40x10 · a title ─") && text.lines().count() == 12,
        "{text}"
    );
    let cells = |session: &str, at: &str| {
        let mut data = su.data(&["--session", session, "cells", at, at, "40", "2"]);
        for cell in data["cells"].as_array_mut().unwrap() {
            (cell["x"], cell["y"]) = (json!(0), json!(0));
        }
        data["cells"].take()
    };
    assert_eq!(cells("default", "1"), cells("inner", "0"));
    assert_eq!(su.data(&["state"])["cursor"], json!({ "x": 3, "y": 3 }));
}

#[test]
fn a_smaller_window_follows_the_cursor() {
    let su = Sandbox::new();
    let script = r"stty -echo; printf first; read x; printf '\033[28;70Hlast'; read x; printf '\033[H'; read x";
    inner(&su, &["run", "--wait", "sh", "-c", script]);
    monitor(&su, &[]);
    su.ok(&["resize", "30", "8"]);
    for (shown, hidden) in [("│first", "last"), ("last │", "first"), ("│first", "last")] {
        su.ok(&["wait", "text", shown]);
        assert!(!su.ok(&["text"]).contains(hidden));
        inner(&su, &["submit", "--wait"]);
    }
    su.ok(&["wait", "text", "exited 0"]);
}

#[test]
fn tab_moves_between_sessions_and_a_closed_one_may_come_back() {
    let su = watched();
    su.ok(&["--session", "other", "run", "--wait", "echo", "elsewhere"]);
    monitor(&su, &[]);
    su.ok(&["press", "Tab"]);
    su.ok(&["wait", "text", "│elsewhere"]);
    inner(&su, &["exec", "expr 1000 + 337"]);
    su.ok(&["press", "Shift+Tab"]);
    su.ok(&["wait", "text", "│1337"]);
    inner(&su, &["close"]);
    su.ok(&["wait", "text", "inner · 40x10 · closed"]);
    inner(&su, &["run", "echo", "again"]);
    su.ok(&["wait", "text", "│again"]);
}

#[test]
fn every_way_out_restores_the_terminal() {
    let su = watched();
    let script = "echo before; stty -g >was; sh -c 'echo $$ >pid; exec shell-use --session inner monitor'; \
                  echo left $?; stty -g >is; printf '%090d' 0";
    for way in ["q", "Escape", "Ctrl+C", "-TERM", "-INT", "-HUP"] {
        su.ok(&["run", "sh", "-c", script]);
        su.ok(&["wait", "text", "leaves"]);
        assert_eq!(su.data(&["state"])["alt_screen"], true);
        match way.starts_with('-') {
            true => kill(way, su.read("pid").trim()),
            false => drop(su.ok(&["press", way])),
        }
        su.ok(&["wait", "exit"]);
        let wrapped = format!("{}\n{}", "0".repeat(80), "0".repeat(10));
        assert_eq!(su.ok(&["text"]), format!("before\nleft 0\n{wrapped}"), "{way}");
        assert_eq!(su.read("is"), su.read("was"), "{way}");
    }
}

#[test]
fn a_person_can_type_a_password() {
    let su = watched();
    inner(&su, &["submit", "--wait", "read -rsp 'Key: ' p; echo \"$p\" >typed"]);
    monitor(&su, &["--interactive"]);
    su.ok(&["wait", "text", "│Key:"]);
    su.ok(&["paste", "pasted "]);
    // Leaving at once must not lose the keys before it.
    su.ok(&["type", "qHunter2é!x\x7f\r\x1d"]);
    su.ok(&["wait", "exit"]);
    su.ok(&["expect", "exit-code", "0"]);
    inner(&su, &["wait", "command"]);
    assert_eq!(su.read("typed"), "pasted qHunter2é!\n");
    let recording = inner(&su, &["get-recording"]);
    assert_eq!(recording.matches(r#","i","#).count(), 1, "only the command: {recording}");
}

#[test]
fn an_interactive_monitor_passes_ctrl_c_on_and_ends_with_its_session() {
    let su = watched();
    inner(&su, &["submit", "--wait", "sh -c 'printf :; exec cat'"]);
    monitor(&su, &["--interactive"]);
    su.ok(&["press", "Ctrl+C"]);
    inner(&su, &["wait", "command"]);
    inner(&su, &["expect", "exit-code", "130"]);
    inner(&su, &["close"]);
    su.ok(&["wait", "exit"]);
    su.ok(&["expect", "exit-code", "3"]);
}

#[test]
fn a_stopped_monitor_holds_nothing_up_and_catches_up() {
    let su = watched();
    let pid = monitor(&su, &[]);
    kill("-STOP", &pid);
    assert!(inner(&su, &["exec", "seq 300000"]).ends_with("300000"));
    assert!(!su.ok(&["text"]).contains("│300000"));
    kill("-CONT", &pid);
    su.ok(&["wait", "text", "│300000"]);
}

#[test]
fn a_session_is_handed_to_a_person_and_back() {
    let su = watched();
    let is_attached = || su.data(&["--session", "inner", "state"])["attached"] == true;
    let detach = ["--session", "inner", "wait", "detach", "--timeout", "100"];
    monitor(&su, &[]);
    su.fails(&detach, 1, "has not attached");
    let pid = monitor(&su, &["--interactive"]);
    assert!(is_attached());
    su.fails(&detach, 1, "still attached");
    let waiting = su.spawn(&detach[..4]);
    kill("-KILL", &pid);
    assert!(Output::of(waiting).code == 0 && !is_attached());

    // A visit counts once, even if it was over before the wait, but not after more input.
    for sends_input in [false, true] {
        monitor(&su, &["--interactive"]);
        su.ok(&["press", "--wait", "a", "Ctrl+]"]);
        eventually("the daemon notices", || !is_attached());
        inner(&su, &if sends_input { vec!["type", "b"] } else { vec!["wait", "detach"] });
        su.fails(&detach, 1, "has not attached");
    }
}

#[test]
fn an_interactive_monitor_passes_the_mouse_on() {
    let su = Sandbox::new();
    inner(&su, &["run", "--wait", "sh", "-c", r"printf '\033[?1000;1006h'; cat"]);
    monitor(&su, &["--interactive"]);
    su.ok(&["mouse", "click", "5", "3"]);
    inner(&su, &["wait", "text", "[<0;5;3M^[[<0;5;3m"]);
}
