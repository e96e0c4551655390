//! Snapshots with masks and regions, their diffs, and when one is taken.

use insta::assert_snapshot;

use crate::harness::Sandbox;

fn show(su: &Sandbox, cols: &str, rows: &str, text: &str) {
    let script = ["sh", "-c", "printf \"$1\"; exec cat", "sh", text];
    su.ok(&[&["run", "--wait", "--cols", cols, "--rows", rows][..], &script].concat());
}

fn snapshot<'a>(options: &[&'a str]) -> Vec<&'a str> {
    [&["expect", "snapshot", "s"], options].concat()
}

fn diff(su: &Sandbox, options: &[&str]) -> String {
    let failure = su.json(&snapshot(&[options, &["--timeout", "0"]].concat()));
    assert_eq!(failure["kind"], "assertion", "{failure}");
    failure["message"].as_str().unwrap().into()
}

#[test]
fn masked_text_may_change_its_width() {
    let su = Sandbox::new();
    let screen = |pid: &str, name: &str, colour: u8| {
        let text =
            format!(r"\033]0;job {pid}\007世界 {pid} \033[{colour}mup\033[m <{name}>\n{pid:>6} sh");
        show(&su, "26", "2", &text);
    };
    let options = ["--mask", r"\d+", "--mask", "<.*>", "--include-colors", "--include-title"];
    screen("99", "名前", 32);
    assert_eq!(su.data(&snapshot(&options))["status"], "written");
    let stored = su.read("__snapshots__/s.snap");
    assert!(stored.contains("│世界 ▩▩ up ▩▩▩▩▩▩ ") && !stored.contains("99"), "{stored}");

    screen("10234", "x", 32);
    assert_eq!(su.data(&snapshot(&options))["status"], "passed");
    assert_eq!(su.data(&snapshot(&[&options[..], &["-u"]].concat()))["status"], "passed");
    screen("10234", "x", 31);
    assert!(diff(&su, &options).ends_with(":\ncells 11,0 to 12,0: expected fg=2, got fg=1"));
}

#[test]
fn a_mask_can_be_added_to_an_older_file_and_is_retried() {
    let su = Sandbox::new();
    show(&su, "20", "2", "pid 99 up");
    su.ok(&snapshot(&[]));
    let script = r"printf starting; read -r _; printf '\033[H\033[2Jpid 10234 up'; exec cat";
    su.ok(&["run", "--wait", "--cols", "20", "--rows", "2", "sh", "-c", script]);
    let waiting = su.spawn(&snapshot(&["--mask", r"\d+"]));
    su.ok(&["press", "Enter"]);
    assert!(waiting.wait_with_output().unwrap().status.success());
    su.fails(&snapshot(&["--mask", "("]), 2, "invalid regex");
}

#[test]
fn a_region_is_all_that_counts() {
    let su = Sandbox::new();
    show(&su, "10", "3", r"one\n世界ab世\nthree");
    su.ok(&snapshot(&["--region", "1,1,6,1"]));
    assert_eq!(su.read("__snapshots__/s.snap"), "╭──────╮\n│ 界ab │\n╰──────╯\n");
    show(&su, "12", "4", r"other\n世界ab世!");
    assert_eq!(su.data(&snapshot(&["--region", "1,1,6,1"]))["status"], "passed");
    for outside in ["12,0,1,1", "0,3,1,2", "65535,0,65535,1"] {
        su.fails(&snapshot(&["--region", outside]), 2, "outside the 12x4 screen");
    }
}

#[test]
fn a_diff_is_short() {
    let su = Sandbox::new();
    show(&su, "40", "6", r"same\nold\n\033[1mbold\033[m\nlast");
    su.ok(&snapshot(&["--include-colors"]));
    show(&su, "30", "7", r"same\nnew\nbold\nmore\nlast");
    assert_snapshot!(diff(&su, &["--include-colors"]), @r"
    snapshot mismatch in __snapshots__/s.snap (- expected, + actual):
    expected 40 columns and 6 rows, got 30 columns and 7 rows
    - row 1: old
    + row 1: new
    + row 3: more
    cells 0,2 to 3,2: expected bold, got plain
    ");
    show(&su, "500", "100", &"x".repeat(49_000));
    let long = diff(&su, &[]);
    assert!(long.len() < 4000 && long.ends_with("more rows"), "{long}");
    su.write("__snapshots__/s.snap", "<<<<<<< HEAD\n");
    assert!(diff(&su, &[]).contains("is not a snapshot"));
}

#[test]
fn a_screen_is_kept_only_once_it_is_drawn() {
    let su = Sandbox::script("printf half; sleep 0.1; printf ' whole'; exec cat");
    su.ok(&snapshot(&[]));
    assert!(su.read("__snapshots__/s.snap").contains("half whole"));

    su.ok(&["run", "sh", "-c", r"while :; do printf '\rtick %s' $((n += 1)); sleep 0.01; done"]);
    su.ok(&["wait", "text", "tick"]);
    su.fails(&snapshot(&["-u", "--timeout", "1000"]), 1, "kept changing");
    assert_eq!(su.data(&snapshot(&["-u", "--mask", r"\d+"]))["status"], "updated");
}

#[test]
fn styles_are_letters_under_each_row_and_a_file_with_json_stays_so() {
    let su = Sandbox::new();
    let show = |color: u8| {
        let text = format!(
            r"\033[1;31mERR\033[m 世 \033[4:3;58;5;{color}mok\033[m\n\n\033]8;;http://a/ b\033\\link\033]8;;\033\\\033]2;T\007"
        );
        su.ok(&["run", "--wait", "--cols", "12", "--rows", "3", "printf", &text]);
    };
    show(2);
    su.ok(&["expect", "snapshot", "new", "--styles", "--include-title"]);
    su.ok(&["expect", "snapshot", "old", "--include-colors"]);
    // Files like this one are in users' hands, so it must keep passing.
    let stored = su.read("__snapshots__/new.snap");
    insta::assert_snapshot!(stored, @r#"
    ╭─ T ────────╮
    │ERR 世 ok   │
    ┊555    GG
    │            │
    │link        │
    ┊4444
    ╰────────────╯
    styles:
      4: link="http://a/ b"
      5: fg=1 bold
      G: underline_color=2 underline=curly
      other: plain
    {
      "title": "T"
    }
    "#);
    su.write("__snapshots__/new.snap", format!("\u{feff}{}", stored.replace('\n', " \r\n\r\n")));
    su.ok(&["expect", "snapshot", "new", "--styles", "--include-title"]);
    show(4);
    let words =
        "cells 7,0 to 8,0: expected underline_color=2 underline=curly, got underline_color=4";
    su.fails(&["expect", "snapshot", "new", "--styles", "--include-title"], 1, words);
    su.ok(&["expect", "snapshot", "old", "--styles"]);
    su.ok(&["run", "--wait", "printf", r"\033[32mother"]);
    su.ok(&["expect", "snapshot", "old", "--styles", "-u"]);
    assert!(su.read("__snapshots__/old.snap").contains("\"colors\": {"));
}
