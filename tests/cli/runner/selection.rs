//! Which tests run, and how often.

use serde_json::json;

use super::{FAILS, FLAKY, PASSES, column, run, suite};
use crate::harness::have;

#[test]
fn folders_are_searched_in_order_without_helpers_and_build_output() {
    let sandbox = suite(&[
        ("b.su", "batch lib/login.su\ntest one\nsessions\ntest two\nsessions\n"),
        ("a/deep.su", PASSES),
        ("lib/login.su", PASSES),
        ("notes.txt", PASSES),
    ]);
    for skipped in [".git", "target", "node_modules", "output", "saved"] {
        sandbox.write(&format!("{skipped}/x.su"), "nonsense");
    }
    std::os::unix::fs::symlink("..", sandbox.dir().join("a/circle")).unwrap();
    let list = |args: &[&str]| sandbox.ok(&[&["test", "--list"], args].concat());
    assert_eq!(list(&["--artifacts", "saved"]), "a/deep.su\nb.su > one\nb.su > two");
    assert_eq!(list(&["notes.txt", "a", "./a/deep.su"]), "a/deep.su\nnotes.txt");
    assert_eq!(list(&["b.su", "lib/login.su"]), "b.su > one\nb.su > two\nlib/login.su");
    assert_eq!(
        list(&["a", "b.su", "--filter", "> t", "--filter", "deep"]),
        "a/deep.su\nb.su > two"
    );
    assert_eq!(run(&sandbox, &["b.su"]).1["passed"], 2);
}

#[test]
fn a_mistake_anywhere_stops_the_run_before_it_starts() {
    let sandbox = suite(&[("a.su", "exec 'touch \"$SHELL_USE_TEST_DIR/ran\"'\n")]);
    for (text, words) in [
        ("open\nsubmitt x\n", "z.su:2: there is no verb \"submitt\""),
        ("open\ntest idle\ntest busy\ntext\n", "z.su:2: the test \"idle\" has no step"),
        ("# nothing\n", "z.su:1: the file has no step"),
        ("open\ntype --stdin\n", "z.su:2: a step in a test cannot use standard input"),
        ("monitor\n", "z.su:1: a step in a test cannot use standard input"),
    ] {
        sandbox.write("z.su", text);
        sandbox.fails(&["test"], 2, words);
    }
    for (args, words) in [
        (&["missing"][..], "cannot read missing"),
        (&["--filter", "nothing"], "no test found that matches \"nothing\""),
        (&["--shard", "0/2"], "I from 1 to N"),
        (&["--shard", "3/2"], "I from 1 to N"),
        (&["--jobs", "0"], "--jobs"),
        (&["--shell", "bash,cmd"], "no cmd on PATH"),
        (&["--env", "SHELL_USE_HOME"], "a home of its own"),
        (&["--junit", "a.su/report.xml"], "cannot write a.su/report.xml"),
        (&["--artifacts", "a.su"], "cannot write a.su"),
    ] {
        sandbox.fails(&[&["test", "a.su"], args].concat(), 2, words);
    }
    assert!(!sandbox.dir().join("ran").exists());
    sandbox.fails(&["test", ".tmp"], 2, "no test found in .tmp");
}

#[test]
fn shards_are_disjoint_and_complete() {
    let tests: String = (1..=7).map(|n| format!("test t{n}\nsessions\n")).collect();
    let sandbox = suite(&[("a.su", &tests)]);
    let part = |shard| sandbox.ok(&["test", "--list", "--shard", shard]);
    let parts = ["1/3", "2/3", "3/3"].map(part);
    assert_eq!(parts.each_ref().map(|part| part.lines().count()), [3, 2, 2]);
    let mut all: Vec<_> = parts.iter().flat_map(|part| part.lines()).collect();
    all.sort();
    assert_eq!(all.join("\n"), sandbox.ok(&["test", "--list"]));
    assert!(sandbox.ok(&["test", "--shard", "8/8"]).contains("no test in this shard"));
}

#[test]
fn a_pass_on_retry_is_flaky_and_a_repeat_has_its_own_result() {
    let sandbox = suite(&[("a.su", FLAKY), ("b.su", FAILS), ("c.su", PASSES)]);
    let (code, data) = run(&sandbox, &["--retries", "2"]);
    assert_eq!(code, 1);
    assert_eq!(column(&data, "status"), ["flaky", "failed", "passed"]);
    assert_eq!(column(&data, "attempts"), [2, 3, 1]);

    std::fs::remove_file(sandbox.dir().join("tried")).unwrap();
    let (code, data) = run(&sandbox, &["a.su", "--repeat", "2", "-j1", "--retries", "1"]);
    assert_eq!((code, column(&data, "repeat")), (0, vec![json!(1), json!(2)]));
    assert_eq!(column(&data, "status"), ["flaky", "passed"]);
}

#[test]
fn the_matrix_repeats_only_tests_that_open_the_default_shell() {
    if !have("zsh") {
        return;
    }
    let sandbox = suite(&[(
        "a.su",
        "test default\nexec 'test -n \"$ZSH_VERSION\"'\ntest named\nopen --shell bash\nexec true\n",
    )]);
    let (_, data) = run(&sandbox, &["--shell", "bash,zsh,bash"]);
    assert_eq!(column(&data, "shell"), [json!("bash"), json!("zsh"), json!(null)]);
    assert_eq!(column(&data, "status"), ["failed", "passed", "passed"]);
}
