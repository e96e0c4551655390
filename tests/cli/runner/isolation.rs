//! What a test can see, and that nothing of it is left however it ends.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::{PASSES, column, has_left_no_folder, run, suite};
use crate::harness::{Output, Sandbox, eventually, have, is_alive};

/// Tells the pids of its worker, its shell and a program that ignores the hangup, and goes on.
const HANGS: &str = r#"exec 'nohup sleep 600 & cd "$SHELL_USE_TEST_DIR"; echo $PPID $$ $! >p; mv p pids'
exec 'sleep 600' --timeout 600000
"#;

fn has_started(sandbox: &Sandbox) -> bool {
    sandbox.dir().join("pids").exists()
}

fn assert_nothing_is_left(sandbox: &Sandbox) {
    for pid in sandbox.read("pids").split_whitespace() {
        // Init may take a moment to reap them.
        eventually("the test's processes have ended", || !is_alive(pid.parse().unwrap()));
    }
    assert!(has_left_no_folder(sandbox));
}

#[test]
fn a_test_has_its_own_folders_engine_and_environment() {
    let mut sandbox = suite(&[
        ("bin/tool", "#!/bin/sh\n"),
        ("t/data", ""),
        (
            "t/a.su",
            r#"exec 'test -z "$(find . ~ "$TMPDIR" -mindepth 1)" && touch a ~/a "$TMPDIR/a"'
test variables
exec 'echo "$SECRET,$CI,$KEPT,$SET"; tool'
expect output --regex '^,,kept,a=b$'
once sh -c 'test -z "$CI" && touch no-ci'
exec 'test -e no-ci'
test clean
open --clean-env
exec 'ls "$SHELL_USE_TEST_DIR/data" "$SHELL_USE_SCRIPT_DIR/data"'
test daemon
close --all
daemon stop
open
test read-only
exec 'mkdir -p d/e && touch d/e/f && chmod 0 d/e/f d/e && chmod 500 d .'
"#,
        ),
    ]);
    fs::set_permissions(sandbox.dir().join("bin/tool"), fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.ok(&["run", "cat"]);
    let path = format!("bin:{}", std::env::var("PATH").unwrap());
    let variables = [("SECRET", "x"), ("CI", "true"), ("KEPT", "kept"), ("PATH", &path)];
    sandbox.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    assert!(sandbox.ok(&["test", "--env", "KEPT", "--env", "SET=a=b"]).contains("4 passed"));
    assert_eq!(sandbox.ok(&["sessions"]), "default");
    assert!(has_left_no_folder(&sandbox));
}

#[test]
#[cfg(target_os = "linux")]
fn a_test_starts_no_daemon() {
    let script = r#"exec 'tr "\0" " " </proc/$PPID/cmdline; find ~/.. -type s | wc -l'
expect output --regex 'shell-use test.* 0$'
"#;
    assert_eq!(run(&suite(&[("a.su", script)]), &[]).1["passed"], 1);
}

#[test]
fn tests_run_side_by_side() {
    let meet = |own, other| {
        format!("exec 'cd \"$SHELL_USE_TEST_DIR\"; touch {own}; until [ -e {other} ]; do :; done'")
    };
    let sandbox = suite(&[("a.su", &meet("a", "b")), ("b.su", &meet("b", "a"))]);
    assert_eq!(run(&sandbox, &["--jobs", "2"]).1["passed"], 2);
}

#[test]
fn timeouts_name_the_line() {
    let mut sandbox =
        suite(&[("a.su", "# waits\nonce sleep 600\n"), ("b.su", "run cat\nwait text x\n")]);
    let (code, data) = run(&sandbox, &["a.su", "--timeout", "500"]);
    let failure = &data["tests"][0]["failure"];
    assert_eq!((code, &failure["line"], &failure["timed_out"]), (1, &2.into(), &true.into()));
    assert_eq!((&failure["kind"], &failure["code"]), (&"assertion".into(), &"timeout".into()));
    assert!(has_left_no_folder(&sandbox));

    sandbox.env.push(("SHELL_USE_TIMEOUT_TEXT_MS".into(), "7".into()));
    assert!(sandbox.call(&["test", "b.su"]).stdout.contains("timed out after 7 ms"));
}

#[test]
fn a_timeout_during_the_engines_start_leaves_nothing() {
    if !have("ps") {
        return;
    }
    let sandbox = suite(&[("a.su", &"open\ndaemon stop\n".repeat(50))]);
    for ms in ["1", "5", "20"] {
        assert_eq!(run(&sandbox, &["--timeout", ms, "--repeat", "3"]).1["failed"], 3);
    }
    let processes = Output::of(sandbox.program("ps").args(["-A", "-o", "args"]).spawn().unwrap());
    assert!(!processes.stdout.contains(sandbox.dir().to_str().unwrap()), "{processes}");
    assert!(has_left_no_folder(&sandbox));
}

#[test]
fn fail_fast_breaks_off_the_running_and_skips_the_rest() {
    let fails = "exec 'until [ -e \"$SHELL_USE_TEST_DIR/pids\" ]; do :; done; false'\n";
    let sandbox = suite(&[("a.su", HANGS), ("b.su", fails), ("c.su", PASSES)]);
    let (code, data) = run(&sandbox, &["--fail-fast", "-j2"]);
    assert_eq!(code, 1);
    assert_eq!(column(&data, "status"), ["skipped", "failed", "skipped"]);
    assert_nothing_is_left(&sandbox);
}

#[test]
fn a_terminal_shows_progress_and_ctrl_c_leaves_only_the_reports() {
    let sandbox = suite(&[("a.su", PASSES), ("b.su", HANGS), ("c.su", PASSES)]);
    sandbox.ok(&["run", "shell-use", "test", "-j1", "--junit", "report.xml"]);
    sandbox.ok(&["wait", "text", "--regex", r"1/3 \d+s running b\.su"]);
    sandbox.ok(&["expect", "text", "PASS", "--fg", "2"]);
    eventually("the test has started", || has_started(&sandbox));
    sandbox.ok(&["press", "Ctrl+C"]);
    sandbox.ok(&["expect", "exit-code", "130"]);
    assert!(sandbox.ok(&["text"]).contains("interrupted: 1 passed, 2 skipped"));
    assert_eq!(sandbox.read("report.xml").matches("<skipped").count(), 2);
    assert_nothing_is_left(&sandbox);
}

#[test]
fn a_killed_runner_leaves_nothing() {
    let once = r#"once sh -c 'cd "$SHELL_USE_TEST_DIR"; echo $$ >o; mv o once; exec sleep 600'"#;
    let sandbox = suite(&[("a.su", HANGS), ("b.su", once)]);
    let mut runner = sandbox.spawn(&["test", "-j2"]);
    eventually("`once` has started", || sandbox.dir().join("once").exists());
    eventually("the test has started", || has_started(&sandbox));
    runner.kill().unwrap();
    runner.wait().unwrap();
    eventually("the folders are gone", || has_left_no_folder(&sandbox));
    eventually("`once` has ended", || !is_alive(sandbox.read("once").trim().parse().unwrap()));
    assert_nothing_is_left(&sandbox);
}

#[test]
fn a_killed_worker_is_a_failure_and_leaves_nothing() {
    if !have("pgrep") {
        return;
    }
    let sandbox = suite(&[("a.su", HANGS)]);
    let runner = sandbox.spawn(&["test"]);
    eventually("the test has started", || has_started(&sandbox));
    let worker = Command::new("pgrep").args(["-P", &runner.id().to_string()]).output().unwrap();
    let kill = format!("kill -9 {}", String::from_utf8(worker.stdout).unwrap());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    let output = Output::of(runner);
    assert!(output.code == 1 && output.stdout.contains("process ended with signal: 9"), "{output}");
    assert_nothing_is_left(&sandbox);
}
