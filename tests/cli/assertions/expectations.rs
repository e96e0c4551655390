//! Text assertions, the locator, snapshots, and how failures look.

use insta::assert_snapshot;
use serde_json::json;

use crate::harness::Sandbox;
use crate::terminal::screen::printed;

#[test]
fn a_failure_gives_the_reason_and_the_screen() {
    let su = printed("one two");
    assert_snapshot!(su.call(&["wait", "text", "three"]), @r#"
    exit 1
    --- stdout
    --- stderr
    the program has exited with status 0, and "three" was not found

    Terminal content:
    one two
    "#);
    assert_snapshot!(su.call(&["expect", "exit-code", "1", "--json"]), @r#"
    exit 1
    --- stdout
    {"ok":false,"kind":"assertion","code":"not_met","message":"expected exit code 1, got 0","screen":"one two"}
    --- stderr
    "#);
}

#[test]
fn argument_errors_have_the_envelope_too() {
    let su = printed("a");
    for call in [
        &["tpye", "x"][..],
        &["wait"],
        &["resize", "a", "1"],
        &["expect", "text", "(", "--regex"],
        &["find", "a", "--fg", "x"],
    ] {
        assert_eq!(su.json(call)["kind"], "usage", "{call:?}");
        assert_eq!(su.call(call).code, 2);
    }
    assert!(su.ok(&[]).contains("Usage: shell-use"));
}

#[test]
fn rows_are_lines_and_soft_wraps_are_joined() {
    let su = printed(r"0123456789a世界\nName: ");
    for found in [
        &["a世界"][..],
        &["--regex", "^0.*界$"],
        &["Name: "],
        &["--regex", "^Name: $"],
        &["-i", "NAME"],
        &["--not", "界Name"],
    ] {
        su.ok(&[&["expect", "text"], found].concat());
    }
}

#[test]
fn strict_wants_one_match_and_discounts_the_echo() {
    let su = Sandbox::bash();
    su.submit_and_wait("echo twice twice; : only-echoed");
    su.fails(&["expect", "text", "twice", "--timeout", "0"], 1, "has 2 matches");
    su.ok(&["expect", "text", "twice", "--no-strict"]);
    su.fails(&["expect", "text", "only-echoed", "--timeout", "0"], 1, "was submitted");

    let su = Sandbox::script("read line; echo \"got $line\"");
    su.ok(&["submit", "--wait", "word"]);
    su.ok(&["expect", "text", "word"]);
}

#[test]
fn the_locator_narrows_by_place_and_look() {
    let su = printed(r"\033[31mab\033[m ab\n世 \033[7mab\033[m\n\033]8;;http://a\007ab");
    let places = |options: &[&str]| {
        let data = su.data(&[&["find", "ab"], options].concat());
        json!(
            data["matches"]
                .as_array()
                .unwrap()
                .iter()
                .map(|m| json!([m["x"], m["y"]]))
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(places(&[]), json!([[0, 0], [3, 0], [3, 1], [0, 2]]));
    assert_eq!(places(&["--fg", "red"]), json!([[0, 0]]));
    assert_eq!(places(&["--style", "inverse"]), json!([[3, 1]]));
    assert_eq!(places(&["--link", "http://a"]), json!([[0, 2]]));
    assert_eq!(places(&["--region", "2,0,5,2"]), json!([[3, 0], [3, 1]]));
    assert_eq!(places(&["--after", "世", "--nth", "0"]), json!([[3, 1]]));
    assert_eq!(places(&["--nth", "-1"]), json!([[0, 2]]));
    assert_eq!(places(&["--nth", "9"]), json!([]));
    su.ok(&["expect", "text", "ab", "--fg", "#800000"]);
    su.ok(&["expect", "text", "ab", "--not", "--fg", "2"]);
    su.fails(&["expect", "text", "ab a", "--fg", "1"], 1, "its fg is default, not 1");
    assert_eq!(su.data(&["state"])["highlights"], json!([{"text": "ab", "x": 3, "y": 1}]));
}

#[test]
fn timeouts_come_from_the_flag_then_the_session_then_the_environment() {
    let mut su = Sandbox::new();
    su.env.extend(
        [("SHELL_USE_TIMEOUT_TEXT_MS", "30"), ("SHELL_USE_TIMEOUT_EXIT_MS", "40")]
            .map(|(k, v)| (k.into(), v.into())),
    );
    su.ok(&["run", "--timeout-text", "20", "cat"]);
    su.fails(&["wait", "text", "x", "--timeout", "10"], 1, "after 10 ms");
    su.fails(&["wait", "title", "x"], 1, "after 20 ms");
    su.fails(&["wait", "exit"], 1, "after 40 ms");
}

#[cfg(target_os = "linux")]
#[test]
fn no_snapshot_is_written_in_a_pause_that_soon_ends() {
    let su = Sandbox::new();
    su.ok(&["run", "sh", "-c", "echo first; sleep 1.2; echo second; sleep 600"]);
    su.ok(&["expect", "snapshot", "whole"]);
    assert!(su.read("__snapshots__/whole.snap").contains("second"));
}

#[test]
fn snapshots_are_written_compared_and_updated() {
    let mut su = printed(r"\033]0;A long title\007\033[1;31mERR\033[m ok 世界");
    let call = ["expect", "snapshot", "a b/c", "--include-colors", "--include-title"];
    assert_eq!(su.data(&call)["status"], "written");
    let (path, stored) = ("__snapshots__/a-b-c.snap", su.read("__snapshots__/a-b-c.snap"));
    assert_snapshot!(stored, @r#"
    ╭─ A long … ─╮
    │ERR ok 世界 │
    │            │
    │            │
    ╰────────────╯
    {
      "colors": {
        "0,0": {
          "bold": true,
          "fg": 1
        },
        "3,0": {
          "bold": false,
          "fg": "default"
        }
      },
      "title": "A long title"
    }
    "#);
    su.write(path, format!("\u{feff}{}\r\n", stored.replace('\n', "\r\n")));
    assert_eq!(su.data(&call)["status"], "passed");
    su.write(path, stored.replace("ok", "no"));
    su.fails(&call, 1, "- row 0: ERR no 世界\n+ row 0: ERR ok 世界");
    assert_eq!(su.data(&[&call[..], &["-u"]].concat())["status"], "updated");
    assert_eq!(su.read(path), stored);

    su.env.push(("CI".into(), "true".into()));
    su.fails(&["expect", "snapshot", "new"], 1, "is missing");
    assert_eq!(su.data(&["expect", "snapshot", "new", "-u"])["status"], "written");
}

#[test]
fn the_cursor_the_bell_and_the_modes_can_be_checked() {
    let su = Sandbox::script(
        r"stty raw -echo; printf 'ab\a'; head -c1 >/dev/null; sleep .1
          printf '\033[?1049h\033[?25l\033[?1002h\033[?1006h\033[?2004h\033[>1u'; head -c1 >/dev/null
          sleep .1; printf '\a'; cat",
    );
    su.ok(&["expect", "bell"]);
    su.ok(&["expect", "cursor", "2", "0", "--visible"]);
    su.fails(&["expect", "cursor", "3", "0", "--timeout", "0"], 1, "the cursor is at 2,0, not 3,0");
    su.fails(&["expect", "cursor"], 2, "required");
    assert_eq!(su.get("modes")["mouse"], "off");
    su.ok(&["type", "x"]);
    su.ok(&["expect", "cursor", "--hidden"]);
    su.fails(&["expect", "bell", "--timeout", "0"], 1, "has not rung since the last input");
    su.ok(&["expect", "bell", "--not"]);
    let expected = serde_json::json!({
        "alt_screen": true, "cursor_visible": false, "application_cursor": false, "bracketed_paste": true, "focus_events": false,
        "mouse": "drags", "mouse_encoding": "sgr", "keyboard": "kitty", "kitty_flags": 1,
    });
    assert_eq!(su.get("modes"), expected);
    su.ok(&["type", "x"]);
    su.ok(&["expect", "bell"]);
    su.fails(&["expect", "bell", "--not"], 1, "the bell has rung");
}

#[test]
fn absence_counts_only_once_the_program_has_dealt_with_the_last_input() {
    let su = Sandbox::new();
    su.ok(&["run", "--wait", "sh", "-c", "read line; sleep .05; echo failed; cat"]);
    su.write("steps.su", "press Enter\nexpect text --not failed --timeout 1000");
    su.fails(&["batch", "steps.su"], 1, "is still there");
}
