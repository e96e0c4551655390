//! Text is laid out by grapheme cluster, and what was stored with legacy widths keeps its meaning.

use serde_json::json;

use crate::harness::Sandbox;

/// Written by a release that had only legacy widths.
const OLD_SNAPSHOT: &str = "\
╭──────────╮\n│👍🏽ab❤️ wr│\n│aps       │\n│👨‍👩‍👧  | │\n╰──────────╯\n\
{\n  \"colors\": {\n    \"4,0\": {\n      \"fg\": 1\n    },\n    \"6,0\": {\n      \"fg\": \"default\"\n    }\n  }\n}\n";
const OLD_OUTPUT: &str = r"👍🏽\033[31mab\033[m❤️ wraps\n\033[3;1H👨‍👩‍👧\033[9G|";

fn print(su: &Sandbox, options: &[&str], text: &str) {
    su.ok(&[&["run", "--wait", "--cols", "10", "--rows", "3"], options, &["printf", text]].concat());
}

#[test]
fn locators_cells_masks_and_the_cursor_agree() {
    let su = Sandbox::new();
    print(&su, &[], r"👨‍👩‍👧❤️\033[31m🇩🇪\033[mOK");
    su.ok(&["expect", "cursor", "8", "0"]);
    let x = |text| su.data(&["find", text])["matches"][0]["x"].clone();
    assert_eq!(["OK", "🇩🇪", "👩"].map(x), [json!(6), json!(4), json!(0)]);
    print(&su, &[], "🇩🇪🇸🇪");
    su.ok(&["expect", "text", "--not", "🇪🇸"]);
    print(&su, &[], r"👨‍👩‍👧❤️\033[31m🇩🇪\033[mOK");
    let cells = su.data(&["cells", "0", "0", "4", "1"]);
    assert_eq!([0, 1, 2, 3].map(|x| cells["cells"][x]["char"].clone()), ["👨‍👩‍👧", "", "❤️", ""]);
    su.ok(&["expect", "snapshot", "s", "--styles", "--mask", "👩"]);
    let stored = su.read("__snapshots__/s.snap");
    assert!(stored.contains("│▩▩❤️🇩🇪OK  │\n┊    "), "{stored}");
    print(&su, &[], r"👨‍👩‍👧❤️🇩🇪\033[31mOK");
    su.fails(&["expect", "snapshot", "s", "--styles", "--mask", "👩"], 1, "cells 6,0 to 7,0");
}

#[test]
fn a_commands_output_is_overwritten_as_the_screen_is() {
    let su = Sandbox::bash();
    assert_eq!(su.ok(&["exec", r"printf '👨‍👩‍👧 abc\rxx\n'"]), "xx abc");
    // The return makes it keep columns before the cluster has come, in two reads.
    assert_eq!(
        su.ok(&["exec", r"printf 'x\r❤'; sleep 0.05; printf '\357\270\217ab\033[3GX\n'"]),
        "❤️Xb"
    );
    su.ok(&["open", "--no-rc", "--widths", "legacy"]);
    assert_eq!(su.ok(&["exec", r"printf '👍🏽 abc\rxx\n'"]), "xx🏽 abc");
}

#[test]
fn a_snapshot_from_before_passes_with_either_widths_and_still_fails_on_a_change() {
    let su = Sandbox::new();
    su.write("__snapshots__/old.snap", OLD_SNAPSHOT);
    let check = ["expect", "snapshot", "old", "--include-colors", "--timeout", "3000"];
    print(&su, &["--widths", "legacy"], OLD_OUTPUT);
    su.ok(&check);
    su.ok(&[
        "run",
        "--cols",
        "10",
        "--rows",
        "3",
        "sh",
        "-c",
        "printf \"$0\"; exec cat",
        OLD_OUTPUT,
    ]);
    su.ok(&check);
    print(&su, &[], &OLD_OUTPUT.replace("ab", "ac"));
    su.fails_with(&check, 1, "snapshot_mismatch");
    assert_eq!(su.read("__snapshots__/old.snap"), OLD_SNAPSHOT);
}

#[test]
fn a_recording_plays_with_its_own_widths() {
    let su = Sandbox::new();
    let exported = |args: &[&str]| {
        su.ok(&[&["export", "-o", "a.txt"], args].concat());
        su.read("a.txt")
    };
    let text = r"👍🏽\033[5G|";
    print(&su, &[], text);
    assert_eq!(exported(&[]), "👍🏽  |\n");
    su.write("old.cast", su.ok(&["get-recording"]).replace(r#","widths":"grapheme""#, ""));
    assert_eq!(exported(&["old.cast"]), "👍🏽|\n");
    assert_eq!(exported(&["old.cast", "--widths", "grapheme"]), "👍🏽  |\n");
    print(&su, &["--widths", "legacy"], text);
    assert_eq!(exported(&[]), "👍🏽|\n");
}

/// Files like this one are in users' hands. Never change it.
#[test]
fn a_stored_recording_with_widths_a_theme_and_edits_opens_whole() {
    let su = Sandbox::new();
    let header = r##"{"version":2,"width":9,"height":3,"widths":"grapheme","theme":{"fg":"#000000","bg":"#fefdfc",
        "palette":"#000000:#100000:#001000:#101000:#000010:#100010:#001010:#101010"}}"##;
    let events = r#"[0,"e","hide"]|[1,"o","setup\r\n"]|[2,"e","show"]|[2,"o","👍🏽\u001b[5Gx"]|[2,"e","pause 1500"]"#;
    su.write("a.cast", header.replace('\n', "") + "\n" + &events.replace('|', "\n"));
    assert_eq!(su.data(&["export", "a.cast", "-o", "a.txt"])["duration_ms"], 1500);
    assert_eq!(su.read("a.txt"), "👍🏽  x\n");
    su.ok(&["export", "a.cast", "-o", "a.svg"]);
    assert!(su.read("a.svg").contains("#fefdfc"));
    su.fails(&["export", "a.cast", "-o", "a.txt", "--from", "0.5", "--to", "1.5"], 2, "is hidden");
}

#[test]
fn the_runner_takes_widths() {
    let su = Sandbox::new();
    su.write("a.su", "run --wait printf 👍🏽\nexpect cursor 4 0\n");
    su.ok(&["test", "--widths", "legacy"]);
    assert_eq!(su.json(&["test"])["data"]["failed"], 1);
}
