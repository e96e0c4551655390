//! `once`.

use serde_json::json;

use crate::harness::{Sandbox, is_alive};

#[test]
fn a_program_that_ends_gives_its_streams_apart_and_leaves_nothing() {
    let su = Sandbox::new();
    let output = su.call(&[
        "once",
        "sh",
        "-c",
        "sleep 100 & echo $! >pid; echo out; printf err >&2; exit 3",
    ]);
    let expected = json!({
        "status": "COMPLETED", "exit_code": 3, "stdout": "out\n", "stderr": "err",
        "message": "exited with status 3", "reason": null,
    });
    assert_eq!((output.code, output.json()), (0, expected));
    assert!(!is_alive(su.read("pid").trim().parse().unwrap()) && !su.home().exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_question_is_reported_without_waiting_for_the_timeout() {
    let report =
        Sandbox::new().json(&["once", "-t", "600", "sh", "-c", "printf 'Name? '; read name"]);
    let fields = json!([report["status"], report["reason"], report["exit_code"], report["stdout"]]);
    assert_eq!(fields, json!(["INTERACTIVE", "needs_input", null, "Name? "]));
}

#[test]
fn a_program_that_outlasts_the_timeout_is_ended() {
    let su = Sandbox::new();
    let report =
        su.json(&["once", "-t", "1.5", "sh", "-c", "trap '' HUP TERM; echo $$; sleep 100"]);
    assert_eq!([&report["status"], &report["reason"]], ["INTERACTIVE", "timeout"]);
    assert!(!is_alive(report["stdout"].as_str().unwrap().trim().parse().unwrap()));
}

#[test]
fn errors_have_the_same_flat_form() {
    for call in [
        &["once", "no-such-program"][..],
        &["once"],
        &["once", "-t", "soon", "true"],
        &["once", "-t", "0", "true"],
    ] {
        let output = Sandbox::new().call(call);
        assert_eq!((output.code, &output.json()["status"]), (2, &json!("ERROR")), "{call:?}");
    }
}

#[test]
fn piped_input_is_passed_on_with_stdin_and_never_dropped_in_silence() {
    let su = Sandbox::new();
    let input = "é\0\n".repeat(100_000);
    assert_eq!(
        su.pipe(&["once", "--stdin", "wc", "-c"], &input).json()["stdout"].as_str().unwrap().trim(),
        "400000"
    );
    su.write("input", "a\n");
    let report = |args: &[&str]| {
        let input = std::fs::File::open(su.dir().join("input")).unwrap();
        crate::harness::Output::of(su.command(args).stdin(input).spawn().unwrap()).json()
    };
    assert!(report(&["once", "true"])["message"].as_str().unwrap().contains("--stdin"));
    assert_eq!(
        report(&["once", "--stdin", "sh", "-c", "cat; read answer </dev/tty"])["reason"],
        "needs_input"
    );
}
