//! `batch --id`, and the examples.

use std::fs;

use crate::harness::{Output, Sandbox, have, is_alive};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

fn names_in(su: &Sandbox, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(su.dir().join(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn runs_go_side_by_side_each_with_its_folder_input_and_sessions() {
    let su = Sandbox::bash();
    // Neither can finish before the other has started.
    let script = "stage 'Copy it'\nexec 'cp request.txt \"$SHELL_USE_RUN_ID\"'\n\
                  expect file ../a/a\nexpect file ../b/b\nclose --all\nstage two\nrun --wait true";
    su.write("p.su", script);
    su.write("input", b"\xffbytes\r\n");
    let a = su.spawn(&["batch", "p.su", "--id", "a", "--input", "- text"]);
    let b = su.spawn(&["batch", "p.su", "--id", "b", "--input-file", "input"]);
    for output in [a, b].map(Output::of) {
        assert_eq!(output.code, 0, "{output}");
    }
    assert_eq!(su.read("output/a/a"), "- text");
    assert_eq!(fs::read(su.dir().join("output/b/b")).unwrap(), b"\xffbytes\r\n");
    assert_eq!(su.ok(&["sessions"]), "default");
    assert_eq!(names_in(&su, "output/a/recordings"), ["01-copy-it.cast", "02-two.cast"]);
    su.ok(&["export", "output/a/recordings/01-copy-it.cast", "-o", "a.txt"]);
    assert!(su.read("a.txt").contains("cp request.txt"));
    for id in ["../x", "a@b", ""] {
        su.fails(&["batch", "p.su", "--id", id], 2, "an id has");
    }
}

#[test]
fn resume_repeats_the_set_up_and_goes_on_from_the_unfinished_stage() {
    let su = Sandbox::new();
    let script = "exec 'echo set-up >>log'\nstage one\nexec 'echo one >>log'\n\
                  stage two\nexec 'echo two >>log; test -e ../../mended'\nstage three\nexec 'echo three >>log'";
    su.write("p.su", script);
    let run = ["batch", "p.su", "--id", "r"];
    let with = |more: &[&'static str]| [&run[..], more].concat();
    su.fails(&with(&["--resume"]), 2, "no run to resume");
    su.fails(&with(&["--input", "x"]), 1, "p.su:5: exit code 1");
    su.fails(&run, 2, "contains an earlier run");
    su.fails(&with(&["--resume", "--input", "y"]), 2, "another input");
    su.write("mended", "");
    su.ok(&with(&["--resume"]));
    su.ok(&with(&["--resume", "--input", "x"]));
    assert_eq!(su.read("output/r/log"), "set-up\none\ntwo\nset-up\ntwo\nthree\n");

    su.write("p.su", script.replace("stage three", "stage renamed"));
    su.ok(&with(&["--resume"]));
    assert!(su.read("output/r/log").ends_with("three\nset-up\nthree\n"));
}

#[test]
fn the_first_format_of_a_runs_progress_still_opens() {
    let su = Sandbox::new();
    su.write("p.su", "stage one\nexec false\nstage two\nexec 'echo two'");
    su.write("output/r/.run.json", r#"{"version":1,"stages":["one"],"complete":false}"#);
    assert_eq!(su.ok(&["batch", "p.su", "--id", "r", "--resume"]), "two");
}

#[test]
fn a_running_stage_can_be_watched_and_an_interrupt_ends_it() {
    let su = Sandbox::new();
    su.write("p.su", "stage one\nexec 'sh -c \"echo \\$\\$ >pid; echo thinking; exec sleep 600\"'");
    let run = su.spawn(&["batch", "p.su", "--id", "r"]);
    su.ok(&["expect", "file", "output/r/pid", "--contains", "\n"]);
    su.fails(&["batch", "p.su", "--id", "r", "--resume"], 2, "another batch is running");
    su.ok(&["run", "shell-use", "monitor", "--session", "default@r"]);
    su.ok(&["wait", "text", "│thinking"]);

    su.program("sh").args(["-c", &format!("kill -INT {}", run.id())]).output().unwrap();
    assert_eq!(Output::of(run).code, 130);
    assert!(!is_alive(su.read("output/r/pid").trim().parse().unwrap()));
    assert!(su.read("output/r/recordings/01-one.cast").contains("thinking"));
}

#[test]
fn the_example_pipelines_run_with_the_stand_in() {
    let su = Sandbox::new();
    for name in ["article", "project"] {
        let script = format!("{EXAMPLES}/pipelines/{name}/pipeline.su");
        su.ok(&["batch", &script, "--id", name, "--input", "Moths"]);
    }
    assert_eq!(su.read("output/article/article.md"), "# Moths\n\n## Opening\n## Close\n");
    assert_eq!(
        su.read("output/project/WORKLOG.md"),
        "Write the code\nWrite the README\nWrite the tests\n"
    );
}

#[test]
fn the_example_tests_pass() {
    if !["vim", "fzf", "python3"].into_iter().all(have) {
        return;
    }
    let mut su = Sandbox::new();
    // So that a missing snapshot fails.
    su.env.push(("CI".into(), "true".into()));
    su.ok(&["test", EXAMPLES]);
}

#[test]
fn an_id_is_made_and_printed_and_boxes_may_have_no_break_spaces() {
    let su = Sandbox::new();
    su.write("p.su", "expect file request.txt\n");
    let ids = [0, 1].map(|_| su.ok(&["batch", "p.su", "--id", "auto", "--input", "x"]));
    assert_ne!(ids[0], ids[1]);
    assert_eq!(su.read(&format!("output/{}/request.txt", ids[1].lines().next().unwrap())), "x");
    su.write("plan.md", "- [x] a\n- [\u{a0}] b\n-\u{a0}[ ]\u{202f}c\n\u{a0}\u{a0}- [ ] d\n");
    su.fails(&["checklist", "plan.md", "--max", "0", "--", "exec", "true"], 1, "1/4 done");
}
