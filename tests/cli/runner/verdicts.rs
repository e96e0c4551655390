//! A test fails when its program misbehaves, and only then.
#![cfg(target_os = "linux")]

use crate::harness::{Sandbox, have};

/// A raw-mode app that runs the Python in its argument for each key.
const APP: &str = r#"import os, sys, termios, time, tty
settings = termios.tcgetattr(0)
tty.setcbreak(0)
def say(text): print(text, end="", flush=True)
say("\033[2J\033[Hready")
while os.read(0, 1) != b"q":
    exec(sys.argv[1])
termios.tcsetattr(0, termios.TCSANOW, settings)
"#;

fn with_app() -> Option<Sandbox> {
    let su = have("python3").then(Sandbox::new)?;
    su.write("app.py", APP);
    su.write("old.log", "thread 'worker' panicked at src/main.rs:3:5:\nboom\n");
    Some(su)
}

fn app(on_key: &str, steps: &str) -> String {
    format!("copy app.py\nrun --wait python3 app.py '{on_key}'\n{steps}\n")
}

/// Runs them together. An empty cause stands for a pass.
#[track_caller]
fn judge(su: &Sandbox, options: &[&str], cases: &[(String, &str)]) {
    let test = |(number, (steps, _)): (usize, &(String, _))| format!("test t{number}\n{steps}\n");
    su.write("t.su", cases.iter().enumerate().map(test).collect::<String>());
    let report = su.call(&[&["test", "--json", "-j", "4", "t.su"], options].concat()).json();
    let tests = report["data"]["tests"].as_array().unwrap_or_else(|| panic!("{report}"));
    assert_eq!(tests.len(), cases.len());
    for (test, (steps, cause)) in tests.iter().zip(cases) {
        let message = test["failure"]["message"].as_str();
        assert!(
            message.map_or(cause.is_empty(), |it| !cause.is_empty() && it.contains(cause)),
            "{steps}: {test}"
        );
    }
}

#[test]
fn a_bad_end_fails_unless_it_is_asserted_or_asked_for() {
    let Some(su) = with_app() else { return };
    let cases = [
        ("run sh -c 'echo fatal; exit 3'\nexpect text fatal", "exit code 3"),
        ("run sh -c 'echo fatal; exit 3'\nexpect exit-code 3", ""),
        ("run sh -c 'kill -KILL $$'", "SIGKILL"),
        ("run --wait cat\npress Ctrl+C", ""),
        ("run --wait cat\nsignal TERM\nwait exit", ""),
        ("run --wait cat\nkill", ""),
        ("once sh -c 'kill -SEGV $$'", "SIGSEGV"),
        ("once false\nexpect exit-code 1", ""),
        ("once false\nexpect exit-code 2", "got 1"),
        ("open\nsubmit no-such-program", "exit code 127"),
        ("open\nsubmit false", ""),
        ("run sh -c 'stty -echo'", "left broken"),
        ("run sleep 600", ""),
        ("run sh -c 'sleep 2; exit 3'", "exit code 3"),
        ("open\nsubmit 'yes >/dev/null'", ""),
    ];
    judge(&su, &[], &cases.map(|(steps, cause)| (steps.into(), cause)));
    let strict = [
        ("open\nsubmit false\nexec true", "exit code 1"),
        ("open\nsubmit false\nexpect exit-code 1", ""),
        ("open\nsubmit --wait cat\npress --wait Ctrl+C", ""),
    ];
    judge(&su, &["--strict-exit"], &strict.map(|(steps, cause)| (steps.into(), cause)));
}

#[test]
fn the_end_of_a_test_waits_for_the_last_keys_work() {
    let Some(mut su) = with_app() else { return };
    su.env.push(("SHELL_USE_TIMEOUT_TEXT_MS".into(), "3000".into()));
    let alarm = "import signal; signal.signal(signal.SIGALRM, lambda *_: 1/0); signal.alarm(2)";
    let file_lock = r#"import fcntl; [fcntl.flock(os.open("app.py", 0), 2) for _ in "ab"]"#;
    let timer = "import threading; threading.Timer(1, os.abort).start()";
    let cases = [
        (app("say(1); time.sleep(1); 1/0", "press x"), "ZeroDivisionError"),
        (app(timer, "press x"), "SIGABRT"),
        (app("say(1); time.sleep(2.8); 1/0", "press x"), "ZeroDivisionError"),
        (app(alarm, "press x"), "ZeroDivisionError"),
        (app("while True: pass", "press x"), "hangs"),
        (app("say(1); time.sleep(600)", "press x"), "hangs"),
        (app("import threading; threading.Event().wait()", "press x"), "hangs"),
        (app(file_lock, "press x"), "hangs"),
        (app("time.sleep(600)", "press x\nexpect no-crash"), "hang"),
        (app("termios.tcsetattr(0, 0, settings); time.sleep(600)", "press x"), ""),
        (app(r#"exec("while True: time.sleep(0.05)")"#, "press x"), ""),
        (app("say(1)", "press x q"), ""),
    ];
    judge(&su, &[], &cases);
}

#[test]
fn no_assertion_passes_on_what_was_there_before_the_input() {
    let Some(mut su) = with_app() else { return };
    su.env.push(("SHELL_USE_TIMEOUT_TEXT_MS".into(), "3000".into()));
    let slow = r#"time.sleep(0.8); say("\033[2J\033[?1049hdialog")"#;
    let cases = [
        (app(slow, "expect snapshot s\npress x\nexpect snapshot s"), "mismatch"),
        (app(slow, "press x\nexpect text ready"), "not found"),
        (app(slow, "press x\nexpect mode alt-screen --not"), "is on"),
        (app(slow, "press x\nexpect mode alt-screen\nexpect mode mouse --not"), ""),
        ("open\nsubmit 'false && echo DEPLOYED'\nexpect text DEPLOYED".into(), "was submitted"),
        ("open\nsubmit 'false && echo DEPLOYED'\nexpect text DEPLOYED --not".into(), ""),
        ("open\nsubmit 'sleep 0.3; echo DEPLOYED'\nexpect text DEPLOYED".into(), ""),
    ];
    judge(&su, &[], &cases);
}

#[test]
fn a_report_that_is_only_displayed_is_no_crash() {
    let Some(su) = with_app() else { return };
    let report = r"printf 'thread \047worker\047 panicked at src/main.rs:3:5:\nboom\n";
    su.write("own.sh", format!("{report}'"));
    su.write("tests.sh", format!(r"{report}test result: FAILED. 1 failed\n'; exit 101"));
    let cases = [
        ("copy old.log\nrun cat old.log\nexpect no-crash", ""),
        ("run --wait sh -c 'cat \"$SHELL_USE_TEST_DIR/old.log\"; read x'", ""),
        ("copy tests.sh\nopen\nsubmit 'sh tests.sh'", ""),
        ("copy own.sh\nrun sh own.sh", "Rust panic"),
    ];
    judge(&su, &[], &cases.map(|(steps, cause)| (steps.into(), cause)));
}

#[test]
fn a_new_snapshot_has_styles_and_the_cursor_but_not_the_tests_folders() {
    let su = Sandbox::new();
    let screen = |text: &str, options: &str| {
        format!(
            "run --wait sh -c 'pwd; echo $PWD | tail -c 12; printf \"{text}\"; read x'\nexpect snapshot {options}"
        )
    };
    judge(
        &su,
        &[],
        &[(screen(r"\033[7mitem", "a"), ""), (screen(r"\033[7mitem", "b --text-only"), "")],
    );
    let cases = [
        (screen(r"\033[7mitem", "a"), ""),
        (screen("item", "a --timeout 0"), "expected inverse"),
        (screen(r"\033[7mitem\r", "a --timeout 0"), "cursor: expected 4,2, got 0,2"),
        (screen(r"item\r", "b"), ""),
    ];
    judge(&su, &[], &cases);
}

#[test]
fn a_project_file_sets_the_defaults() {
    let su = Sandbox::new();
    let settings = "[test]\nsize = '40x6'\nmasks = ['pid \\d+']\nenv.COLOUR = 'blue'\ntimeouts.command = 2000\n";
    su.write("shell-use.toml", settings);
    let steps = "run --wait sh -c 'stty size; echo $COLOUR pid $$; read x'\nexpect text '6 40'\nexpect text blue\nexpect snapshot s";
    judge(
        &su,
        &["--repeat", "1"],
        &[(steps.into(), ""), (steps.into(), ""), ("exec 'sleep 600'".into(), "2000 ms")],
    );
    su.write("shell-use.toml", "[test]\nsizes = 1\n");
    su.fails(&["test"], 2, "shell-use.toml:2");
}

#[test]
fn changed_snapshots_are_reviewed_one_by_one() {
    let su = Sandbox::new();
    let steps = |word| {
        format!(
            "run --wait sh -c 'echo {word}; read x'\nexpect snapshot a --timeout 200\nexpect snapshot b --timeout 200\n"
        )
    };
    su.write("t.su", steps("old"));
    su.ok(&["test"]);
    su.write("t.su", steps("new"));
    let reviewed = su.pipe(&["test", "--review"], "y\nn\n");
    assert!(reviewed.code == 1 && reviewed.stderr.contains("+ row 0: new"), "{reviewed}");
    assert!(
        su.read("__snapshots__/a.snap").contains("new")
            && su.read("__snapshots__/b.snap").contains("old")
    );
    assert_eq!(su.pipe(&["test", "--review"], "y\n").code, 0);
    su.ok(&["test"]);
}

#[test]
fn the_clipboard_and_reflowed_text_can_be_awaited() {
    let su = Sandbox::script(r"printf 'two \n  words\033]52;c;Y29waWVk\007'; read x");
    assert_eq!(su.ok(&["wait", "clipboard", "cop"]), "copied");
    su.fails(&["wait", "clipboard", "other", "--timeout", "0"], 1, "copied");
    su.ok(&["expect", "text", "two words", "--ignore-whitespace"]);
    su.fails(&["expect", "text", "two words", "--timeout", "0"], 1, "not found");
}

#[test]
fn a_file_or_a_plan_is_not_misread() {
    let su = Sandbox::new();
    su.write("utf16", Vec::from_iter("\u{feff}ERROR".encode_utf16().flat_map(u16::to_le_bytes)));
    su.write("long", format!("{}<{}>", "x\n".repeat(1_500_000), "y\n".repeat(750_000)));
    for (file, text) in [("utf16", "ERROR"), ("long", "<[^>]*>")] {
        su.fails(
            &["expect", "file", file, "--contains", text, "--regex", "--not", "--timeout", "0"],
            1,
            "still",
        );
    }
    for odd in ["- [] task", "- [~] task", "-[ ] task"] {
        su.write("plan.md", format!("- [x] done\n{odd}\n\n- [1] a source\n```\n- [] code\n```\n"));
        su.fails(&["checklist", "plan.md", "--", "exec", "true"], 2, "plan.md:2");
    }
}
