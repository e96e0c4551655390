//! What the terminal shows and answers.

use serde_json::json;

use crate::harness::Sandbox;

/// A program that has printed this and ended.
pub fn printed(text: &str) -> Sandbox {
    let su = Sandbox::new();
    su.ok(&["run", "--cols", "12", "--rows", "3", "printf", text]);
    su.ok(&["wait", "exit"]);
    su
}

#[test]
fn queries_are_answered_in_order() {
    let queries = r"\033]11;?\007\033[c\033[>q\033[?2026$p\033[2;3H\033[6n\033[18t\033[?u\033]52;c;?\007\033[5n";
    let version = env!("CARGO_PKG_VERSION");
    let expected = format!(
        "\x1b]11;rgb:1e1e/1e1e/1e1e\x07\x1b[?62;22;52c\x1bP>|shell-use({version})\x1b\\\x1b[?2026;2$y\x1b[2;3R\x1b[8;30;80t\x1b[?0u\x1b[0n"
    );
    let su = Sandbox::script(&format!(
        "stty raw -echo; printf '{queries}'; head -c {} >got",
        expected.len()
    ));
    su.ok(&["wait", "exit"]);
    assert_eq!(su.read("got"), expected);
}

#[test]
fn a_synchronized_update_shows_only_when_whole_or_overdue() {
    let su = Sandbox::script(
        r"stty -echo; printf 'old\033[?2026h\033[H\033[2Jhalf\033]0;drawn\007'; read x",
    );
    su.ok(&["wait", "title", "drawn"]);
    assert_eq!(su.ok(&["text"]), "old");
    su.ok(&["wait", "text", "half"]);
}

#[test]
fn idle_counts_from_the_input_and_ignores_repaints() {
    let su = Sandbox::script(
        "stty -echo; echo ready; read x; sleep .1; echo answer; while sleep .05; do printf '\\rsame'; done",
    );
    su.ok(&["wait", "text", "ready"]);
    su.ok(&["wait", "idle"]);
    su.ok(&["submit", "1"]);
    su.ok(&["wait", "idle", "--quiet", "1000"]);
    assert_eq!(su.ok(&["text"]), "ready\nanswer\nsame");
}

#[test]
fn cells_have_their_attributes() {
    let su = printed(r"\033[1;5;4:3;31;48;2;1;2;3;58;5;9m世\033[m\033]8;;http://a\007b");
    let cells = su.data(&["cells", "0", "0", "3", "1"])["cells"].take();
    let first = json!({
        "x": 0, "y": 0, "char": "世", "fg": 1, "bg": "#010203", "bold": true, "dim": false, "italic": false,
        "inverse": false, "invisible": false, "strike": false, "blink": true, "underline": true,
        "underline_style": "curly", "underline_color": 9,
    });
    assert_eq!(cells[0], first);
    assert_eq!(
        [&cells[1]["char"], &cells[2]["fg"], &cells[2]["link"]],
        ["", "default", "http://a"]
    );
    su.fails(&["cells", "12", "0"], 2, "outside the 12x3 screen");
}

#[test]
fn title_bells_clipboard_cursor_and_size() {
    let su = printed(r"\033]2;a;b\007\007\007\033]52;c;aGk=\007ab");
    let values =
        ["title", "bells", "clipboard", "cursor", "size", "output"].map(|field| su.get(field));
    assert_eq!(
        json!(values),
        json!(["a;b", 2, "hi", {"x": 2, "y": 0}, {"cols": 12, "rows": 3}, "\x07\x07ab"])
    );
    assert_eq!(su.ok(&["get", "title", "--raw"]), "a;b");
    assert_eq!(su.ok(&["get", "title"]), "{\n  \"value\": \"a;b\"\n}");
}

#[test]
fn full_text_has_the_scrollback() {
    let su = Sandbox::script("seq 6000");
    su.ok(&["wait", "exit"]);
    assert_eq!(su.ok(&["screenshot"]).lines().next(), Some("5972"));
    assert_eq!(su.ok(&["text", "--full"]).lines().count(), 6000);
    su.ok(&["expect", "text", "--full", "--regex", "^17$"]);
}

#[test]
fn a_resize_reaches_the_program_and_a_bad_one_harms_nothing() {
    let su = Sandbox::bash();
    su.ok(&["resize", "100", "20"]);
    su.fails(&["resize", "0", "0"], 2, "out of range");
    su.fails(&["resize", "65535", "65535"], 2, "out of range");
    assert_eq!(su.submit_and_wait("stty size").0, "20 100");
}

#[test]
#[cfg(target_os = "linux")]
fn an_endless_osc_is_dropped_not_kept() {
    let su = Sandbox::script(
        r"printf '\033]0;'; head -c 100000000 /dev/zero | tr '\0' x; printf '\007after'",
    );
    su.ok(&["wait", "exit", "--timeout", "120000"]);
    assert_eq!((su.ok(&["text"]), su.get("title")), ("after".into(), json!(null)));
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", su.data(&["daemon", "status"])["pid"]))
            .unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    assert!(peak.trim().trim_end_matches(" kB").parse::<u64>().unwrap() < 50_000, "{peak}");
}
