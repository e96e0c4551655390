//! Long jobs: `--until`, `--fail-on`, `exec --resume`, `restart`, and picking lines of their output.

use serde_json::{Value, json};

use crate::harness::{Sandbox, have};

/// A job's `cat gate` goes on when the test calls `open_gate`.
pub fn gated() -> Sandbox {
    let su = Sandbox::bash();
    su.ok(&["exec", "mkfifo gate"]);
    su
}

pub fn open_gate(su: &Sandbox) {
    su.write("gate", "");
}

fn failure(su: &Sandbox, args: &[&str]) -> (Value, Value) {
    let output = su.call(&[&["--json"], args].concat());
    assert_eq!(output.code, 1, "{output}");
    let mut reply = output.json();
    (reply["code"].take(), reply["data"].take())
}

#[test]
fn until_returns_its_match_and_leaves_the_job_running() {
    let job = "echo up on port $((4000 + 321)); cat gate; echo bye; (exit 3)";
    let until = ["--until", r"port (?<port>\d+)", "--regex"];
    for shell in ["bash", "zsh"].into_iter().filter(|shell| have(shell)) {
        for call in [&["exec"][..], &["submit"], &["run"]] {
            let su = gated();
            su.ok(&["open", "--shell", shell]);
            let program: &[_] = if call == ["run"] { &["sh", "-c", job] } else { &[job] };
            let data = su.data(&[call, &until, program].concat());
            assert_eq!(
                json!([data["status"], data["output"], data["exit_code"]]),
                json!(["matched", "up on port 4321", null])
            );
            let found = &data["match"];
            assert_eq!(
                json!([found["x"], found["groups"], found["named"]]),
                json!([6, ["4321"], {"port": "4321"}])
            );
            open_gate(&su);
            let (code, data) = failure(&su, &["exec", "--resume"]);
            assert_eq!(
                json!([code, data["status"], data["exit_code"], data["output"]]),
                json!(["command_failed", "completed", 3, "bye"])
            );
        }
    }
}

#[test]
fn until_ignores_the_echo_earlier_output_and_the_next_prompt() {
    let su = Sandbox::bash();
    su.ok(&["exec", "echo ready"]);
    for verb in ["exec", "submit"] {
        let (code, data) = failure(&su, &[verb, "--until", "ready", "--until", ">", "true ready"]);
        assert_eq!(
            json!([code, data["status"], data["exit_code"]]),
            json!(["not_met", "completed", 0])
        );
        assert_eq!(su.data(&[verb, "--fail-on", "ready", "true ready"])["status"], "completed");
        assert_eq!(su.data(&[verb, "--until", "ready", "echo ready"])["status"], "matched");
    }
    su.ok(&["type", "true ready"]);
    assert_eq!(failure(&su, &["press", "--until", "ready", "Enter"]).0, "not_met");
    if have("python3") {
        su.ok(&["run", "--wait", "python3", "-q"]);
        let line = "import time; time.sleep(.2); print('done')";
        assert_eq!(su.data(&["submit", "--until", "done", line])["match"]["x"], 0);
        assert_eq!(failure(&su, &["submit", "--until", "done", "x = 'done'"]).0, "needs_input");
    }
}

#[test]
fn a_failure_or_a_question_ends_the_wait_at_once() {
    let su = gated();
    let patterns = ["--until", "Build", "--fail-on", "failed", "--fail-on", "panic"];
    let (code, data) =
        failure(&su, &[&["exec", "echo Build failed; cat gate"][..], &patterns].concat());
    assert_eq!(
        json!([code, data["status"], data["match"]["text"]]),
        json!(["fail_on_matched", "running", "failed"])
    );
    open_gate(&su);
    assert_eq!(failure(&su, &["exec", "echo panic", "--fail-on", "panic"]).0, "fail_on_matched");
    for verb in ["exec", "submit"] {
        let (code, data) = failure(&su, &[verb, "read -p 'Name? '; echo up", "--until", "up"]);
        assert_eq!(json!([code, data["status"]]), json!(["needs_input", "needs_input"]));
        assert_eq!(su.data(&["submit", "Ada", "--until", "up"])["status"], "matched");
    }
    su.fails(&["run", "--until", "(", "--regex", "cat"], 2, "invalid regex");
    su.fails(&["exec", "--until", "", "touch ran"], 2, "empty");
    su.ok(&["exec", "test ! -e ran"]);
}

#[test]
fn a_match_is_found_in_a_flood_and_is_not_cut_short() {
    let su = gated();
    let flood = "seq 100000; echo nee''dle; seq 100000; cat gate";
    assert_eq!(su.data(&["exec", "--until", "needle", flood])["status"], "matched");
    open_gate(&su);
    su.ok(&["exec", "--resume"]);
    // It has left the scrollback before anyone looks.
    su.ok(&["submit", "echo Err''or; seq 30000; echo en''d; cat gate"]);
    su.ok(&["wait", "text", "end"]);
    assert_eq!(
        failure(&su, &["exec", "--resume", "--fail-on", "Error"]).1["match"]["y"],
        json!(null)
    );
    open_gate(&su);
    // Only Linux shows that the program is in a pause.
    let pause = if cfg!(target_os = "linux") { 0.5 } else { 0.02 };
    let halves = &format!("printf 'port 51'; sleep {pause}; echo 73; cat gate");
    assert_eq!(
        su.data(&["exec", "--until", r"port \d+", "--regex", halves])["match"]["text"],
        "port 5173"
    );
}

#[test]
fn resume_returns_each_line_once() {
    let su = gated();
    su.fails_with(&["exec", "--resume"], 1, "no_command");
    let redraw = r"printf '\033[2J\033[Hpassed\n'";
    let job = format!("{redraw}; cat gate; {redraw}; cat gate; seq 20000");
    assert_eq!(su.ok(&["exec", "--until", "passed", &job]), "passed");
    let (code, data) = failure(&su, &["exec", "--resume", "--until", "passed", "--timeout", "100"]);
    assert_eq!(json!([code, data["status"], data["output"]]), json!(["timeout", "running", ""]));
    open_gate(&su);
    assert_eq!(su.ok(&["exec", "--resume", "--until", "passed"]), "passed");
    open_gate(&su);
    let numbers: Vec<_> = (1..=20000).map(|n| n.to_string()).collect();
    assert_eq!(su.ok(&["exec", "--resume", "--max-output", "0"]), numbers.join("\n"));
    su.fails_with(&["exec", "--resume"], 1, "no_command");
    su.fails(&["exec", "--resume", "true"], 2, "cannot be used with");
}

#[test]
fn a_text_wait_returns_its_match() {
    let su = Sandbox::script("echo; echo 'see http://localhost:5173/'; cat");
    let url = ["wait", "text", "--regex", r"http://(\w+):(\d+)(x)?"];
    assert_eq!(su.ok(&url), "http://localhost:5173");
    let expected = json!({"x": 4, "y": 1, "text": "http://localhost:5173", "groups": ["localhost", "5173", null]});
    assert_eq!(su.data(&url)["match"], expected);
    assert_eq!(
        su.data(&["expect", "text", "see"])["match"],
        json!({"x": 0, "y": 1, "text": "see"})
    );
}

#[test]
fn restart_repeats_the_first_call() {
    let su = Sandbox::new();
    su.fails_with(&["restart"], 3, "session_not_found");
    su.write("sub/file", "");
    let job = "echo $A $(ls) $(stty size) up; exec sleep 600";
    let first = [
        "run", "--cwd", "sub", "--env", "A=b", "--cols", "50", "--reuse", "--until", "up", "sh",
        "-c", job,
    ];
    let before = su.data(&first);
    su.ok(&["resize", "60", "20"]);
    let after = su.data(&["restart", "--until", "up"]);
    assert_eq!(
        json!([before["output"], after["output"]]),
        json!(["b file 30 50 up", "b file 30 50 up"])
    );
    assert!(!crate::harness::is_alive(before["shell_pid"].as_u64().unwrap()));
}

#[test]
fn lines_are_picked_from_beyond_the_scrollback() {
    let job = "echo Err''or: first; seq 200000";
    for is_shell in [true, false] {
        let su = Sandbox::bash();
        su.ok(&if is_shell { vec!["exec", job] } else { vec!["run", "--wait", "sh", "-c", job] });
        let get = |options: &[&str]| su.ok(&[&["get", "output", "--raw"], options].concat());
        assert_eq!(
            get(&["--grep", "error|^7$", "-i", "--context", "1"]),
            "Error: first\n1\n--\n6\n7\n8"
        );
        assert_eq!(get(&["--grep", "99999", "--tail", "1"]), "199999");
        assert_eq!(get(&["--head", "2"]), "Error: first\n1");
        assert_eq!(su.data(&["get", "output", "--grep", "absent"])["matches"], 0);
        assert_eq!(su.ok(&["read", "--grep", "^Error"]), "Error: first");
        assert_eq!(su.ok(&["read", "--grep", "^Error"]), "");
        su.fails(&["read", "--grep", "("], 2, "invalid regex");
    }
}

#[test]
fn read_waits_for_a_line_that_matches() {
    let su = gated();
    su.ok(&[
        "exec",
        "--until",
        "one",
        "echo one; echo two; cat gate; echo three; echo four; cat gate",
    ]);
    su.fails(&["read", "--wait", "--grep", "one", "--timeout", "100"], 1, "no matching line");
    let read = su.spawn(&["read", "--wait", "--grep", "^f"]);
    open_gate(&su);
    assert_eq!(crate::harness::Output::of(read).stdout, "four\n");
}

#[test]
fn a_prompt_that_comes_late_is_no_answer_and_one_that_has_matched_is_told_once() {
    let su = Sandbox::new();
    let debugger = "stty -echo -icanon; echo up; read a; printf '(db) %s\\n' $a; sleep .2; printf 'frame\\n(db) '; read b";
    su.ok(&["run", "--until", "up", "sh", "-c", debugger]);
    assert!(su.ok(&["submit", "--until", "(db)", "bt"]).contains("frame"));
    su.fails_with(&["wait", "any", "--timeout", "200"], 1, "timeout");
}
