//! Looks at a screen that cost few tokens.

use serde_json::json;

use crate::harness::{Sandbox, have};

#[test]
fn a_keystroke_in_vim_costs_a_fraction_of_the_screen() {
    if !have("vim") {
        return;
    }
    let su = Sandbox::new();
    let line = |n| format!("line {n} of a text that is about as wide as code is\n");
    su.write("text", (1..=99).map(line).collect::<String>());
    let screen = su.ok(&["run", "--wait", "vim", "--clean", "-n", "text"]);
    assert_eq!(su.ok(&["text", "--diff"]), "[no text has changed]");
    for (key, start) in [
        ("x", "0|ine 1 "),
        ("Ctrl+E", "[scrolled up 1: rows 1-28 are now 0-27]\n28|line 30 "),
        ("Ctrl+Y", "[scrolled down 1"),
    ] {
        let diff = su.ok(&["press", "--diff", key]);
        assert!(diff.starts_with(start) && diff.len() < screen.len() / 5, "{diff}");
    }
    su.ok(&["press", "G"]);
    su.ok(&["wait", "text", "line 99"]);
    let whole = su.data(&["text", "--diff"]);
    assert_eq!(json!([whole["diff"], whole["text"]]), json!([null, su.ok(&["text"])]));
    assert_eq!(su.ok(&["text", "--region", "5,27,5,2"]), "98 of\n99 of");
    su.fails(&["text", "--region", "80,0,1,1"], 2, "outside");
}

#[test]
fn a_selection_that_only_colours_show_is_told() {
    if !have("whiptail") {
        return;
    }
    let su = Sandbox::new();
    su.ok(&["run", "--wait", "whiptail", "--yesno", "Go on?", "8", "40"]);
    assert!(su.ok(&["press", "--wait", "Tab"]).ends_with("\n[<No> is now selected]"));
    assert_eq!(su.data(&["press", "--diff", "Tab"])["selected"], json!(["<Yes>"]));
    su.ok(&["press", "Tab"]);
    su.ok(&["wait", "input"]);
    assert!(su.ok(&["text", "--diff"]).ends_with("\n[<No> is now selected]"));
    assert!(!su.ok(&["text"]).contains("selected"));
}
