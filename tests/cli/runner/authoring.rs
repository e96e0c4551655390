//! `copy`, the options of a `test` line, `--last-failed` and `--watch`.

use serde_json::json;

use super::{FAILS, PASSES, column, run, suite};

#[test]
fn copy_brings_files_and_folders_from_beside_the_script() {
    let script = "copy data.txt\ncopy data.txt in/\ncopy ../shared\ncopy ../shared .\ncopy data.txt x\n\
                  exec 'echo changed >data.txt; grep -rc . * | sort | xargs'\n\
                  expect output 'data.txt:1 in/data.txt:2 shared/sub/y:1 shared/x:1 sub/y:1 x:2'\n";
    let files =
        [("t/a.su", script), ("t/data.txt", "1\n2\n"), ("shared/x", "x"), ("shared/sub/y", "y")];
    let su = suite(&files);
    su.ok(&["test"]);
    for (line, words) in [("copy absent", "cannot copy"), ("copy b.su ../b", "outside")] {
        su.write("b.su", line);
        su.fails(&["batch", "b.su"], 2, words);
    }
    su.write("b.su", "copy b.su\ncopy t/data.txt");
    su.ok(&["batch", "b.su"]);
    assert_eq!([su.read("b.su").lines().count(), su.read("data.txt").lines().count()], [2, 2]);
    su.fails(&["copy", "b.su"], 2, "only in scripts and tests");
}

#[cfg(unix)]
#[test]
fn a_copy_keeps_the_links_that_stay_inside_it_and_follows_the_others() {
    let script = "copy in\nexec 'echo changed >in/outer/x; readlink in/*/near in/lost; cat in/sub/near/y'\n\
                  expect output --regex '^../real\\nnowhere\\nkept$'\n";
    let su = suite(&[("a.su", script), ("in/real/y", "kept"), ("in/sub/z", ""), ("out/x", "own")]);
    let link = |target, path| std::os::unix::fs::symlink(target, su.dir().join(path)).unwrap();
    link("../real", "in/sub/near");
    link("../out", "in/outer");
    link("nowhere", "in/lost");
    link("/nowhere", "in/gone");
    link("../in", "out/back");
    su.ok(&["test", "a.su"]);
    assert_eq!(su.read("out/x"), "own");
}

#[test]
fn each_size_is_a_case_with_a_snapshot_of_its_own() {
    let script = "run --wait stty size\ntest own --size 20x2,30x3\nexpect snapshot s\n\
                  test other\nexpect snapshot t\n";
    let su = suite(&[("a.su", script)]);
    let (_, data) = run(&su, &["--size", "40x4"]);
    assert_eq!(column(&data, "size"), ["20x2", "30x3", "40x4"]);
    assert!(su.read("__snapshots__/s.30x3.snap").contains("│3 30 "));
    assert!(su.read("__snapshots__/t.40x4.snap").contains("│4 40 "));
    su.write("__snapshots__/s.9x9.snap", "");
    assert_eq!(run(&su, &[]).1["unused_snapshots"], json!(["__snapshots__/s.9x9.snap"]));
    su.write("a.su", "test a --size 20\ntext\n");
    su.fails(&["test"], 2, "a.su:1: invalid value '20' for '--size");
}

#[test]
fn a_test_line_skips_tags_and_limits_its_test() {
    let script = format!(
        "test later --skip 'needs <a> server' --tag slow\n{FAILS}test quick --tag ui,fast\n{PASSES}\
         test hangs --timeout 200 --tag slow\nexec 'sleep 100'\n"
    );
    let su = suite(&[("a.su", &script)]);
    let (code, data) = run(&su, &["--junit", "j.xml"]);
    assert_eq!(
        (code, column(&data, "status")),
        (1, vec![json!("skipped"), json!("passed"), json!("failed")])
    );
    assert_eq!(data["tests"][2]["failure"]["timed_out"], true);
    assert!(su.read("j.xml").contains(r#"<skipped message="needs &lt;a&gt; server""#));
    assert!(
        su.ok(&["test", "--filter", "later"]).starts_with("SKIP  a.su > later (needs <a> server)")
    );
    for selection in [["--tag", "fast"], ["--exclude-tag", "slow"]] {
        assert_eq!(column(&run(&su, &selection).1, "name"), ["quick"]);
    }
    su.fails(&["test", "--tag", "typo"], 2, "no test found");
}

#[test]
fn last_failed_runs_the_very_cases_that_failed() {
    let narrow = "run --wait stty size\nexpect text --timeout 0 '5 30'\n";
    let su = suite(&[("a.su", narrow), ("b.su", FAILS), ("c.su", PASSES)]);
    su.fails(&["test", "--last-failed"], 2, "none of these tests failed");
    assert_eq!(run(&su, &["--size", "20x5,30x5", "a.su"]).0, 1);
    assert_eq!(run(&su, &["b.su", "c.su"]).0, 1);
    su.write("b.su", PASSES);
    let (_, data) = run(&su, &["--last-failed"]);
    assert_eq!(column(&data, "size"), [json!("20x5"), json!(null)]);
    assert_eq!(column(&run(&su, &["--last-failed"]).1, "name"), ["a"]);
}

#[test]
fn watch_runs_again_what_a_change_may_affect() {
    let uses_app = "copy app.txt\nexpect file app.txt --contains good --timeout 0\n";
    let su = suite(&[
        ("a.su", uses_app),
        ("b.su", "run --wait true\nexpect snapshot s\n"),
        ("app.txt", "bad"),
    ]);
    su.write(".gitignore", "ignored\n");
    su.ok(&[
        "run", "--rows", "100", "shell-use", "test", "--watch", "--fail-fast", "-j1",
        "--artifacts", "out",
    ]);
    let next_run = || su.ok(&["exec", "--resume", "--until", "waiting for changes"]);
    assert!(next_run().contains("1 failed"));
    su.write("ignored", "");
    su.write("app.txt", "good");
    let run = next_run();
    assert!(run.contains("changed: app.txt\n") && run.contains("2 passed"), "{run}");
    su.write("b.su", "no-such-verb");
    assert!(next_run().contains("changed: b.su\nb.su:1: there is no verb"));
    su.write("b.su", PASSES);
    assert!(next_run().contains("\n1 passed"));
    su.ok(&["press", "Ctrl+C"]);
    su.ok(&["expect", "exit-code", "130"]);
}
