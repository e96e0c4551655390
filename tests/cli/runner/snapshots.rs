//! Snapshots as a whole run treats them.

use serde_json::json;

use super::{FAILS, PASSES, column, run, suite};

fn showing(text: &str, snapshot: &str) -> String {
    format!("run echo {text}\nwait exit\nexpect snapshot {snapshot} --timeout 0\n")
}

#[test]
fn they_sit_beside_the_test_and_ci_wants_them_there() {
    let mut sandbox = suite(&[("t/a.su", &showing("old", "'the screen'"))]);
    let file = "t/__snapshots__/the-screen.snap";
    assert!(sandbox.ok(&["test"]).contains(&format!("wrote snapshot {file}")));
    assert_eq!(run(&sandbox, &[]).1["written_snapshots"], json!([]));

    sandbox.env.push(("CI".into(), "true".into()));
    sandbox.write("t/a.su", showing("new", "'the screen'"));
    sandbox.write("t/b.su", showing("more", "missing"));
    assert_eq!(run(&sandbox, &[]).1["failed"], 2);
    assert!(sandbox.read(file).contains("old"));
    assert_eq!(run(&sandbox, &["-u", "--repeat", "3"]).1["passed"], 6);
    assert!(sandbox.read(file).contains("new"));
}

#[test]
fn tests_that_disagree_on_one_name_cannot_both_write_it() {
    let sandbox = suite(&[("a.su", &showing("one", "same")), ("b.su", &showing("two", "same"))]);
    assert_eq!(run(&sandbox, &["-j2"]).1["failed"], 1);
    let (code, data) = run(&sandbox, &["-j2", "-u"]);
    assert_eq!((code, &data["failed"]), (1, &json!(1)));
    assert!(json!(column(&data, "failure")).to_string().contains("give each its own name"));

    sandbox.write("a.su", showing("one", "same") + &showing("two", "same"));
    assert_eq!(run(&sandbox, &["a.su", "-u"]).1["tests"][0]["failure"]["line"], 6);
}

#[test]
fn unused_ones_are_reported_only_when_all_of_their_folder_ran() {
    let sandbox = suite(&[
        ("t/a.su", &showing("one", "used")),
        ("t/b.su", PASSES),
        ("t/__snapshots__/old.snap", "x"),
        ("u/a.su", FAILS),
        ("u/__snapshots__/unreached.snap", "x"),
    ]);
    let unused = |args| run(&sandbox, args).1["unused_snapshots"].take();
    assert_eq!(unused(&["-u"]), json!(["t/__snapshots__/old.snap"]));
    for partial in [&["t/b.su"][..], &["--filter", "t/b"], &["--shard", "2/3"]] {
        assert_eq!(unused(partial), json!([]), "{partial:?}");
    }
    assert!(sandbox.ok(&["test", "t"]).contains("unused snapshot t/__snapshots__/old.snap"));
    assert_eq!(sandbox.read("t/__snapshots__/old.snap"), "x");
}
