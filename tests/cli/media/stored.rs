//! Snapshots and recordings as each version has stored them. These texts must never change.

use crate::harness::Sandbox;

const PLAIN: &str = "╭────────────╮\n│Name:       │\n│            │\n╰────────────╯\n";
const COLORS: &str = r#"{"colors": {"0,0": {"bold": true}, "4,0": {"bold": false}}}"#;
const STYLED: &str = "╭────────────╮\n│Name:       │\n┊WWWW\n│            │\n╰────────────╯\n\
                      styles:\n  W: bold\n  other: plain\n";
const CURSOR: &str = "{\n  \"cursor\": \"6,0\"\n}\n";

#[test]
fn a_snapshot_of_each_version_is_compared_in_its_own_form() {
    // Each with its option, and a screen that differs only in what that version adds.
    for (stored, option, other) in [
        (PLAIN.to_owned(), "", r"Nome: "),
        (format!("{PLAIN}{COLORS}\n"), "--include-colors", r"Name: "),
        (STYLED.to_owned(), "", r"Name: "),
        (format!("{STYLED}{CURSOR}"), "", r"\033[1mName\033[m:"),
    ] {
        let su = Sandbox::new();
        su.write("__snapshots__/form.snap", &stored);
        for (screen, passes) in [(r"\033[1mName\033[m: ", true), (other, false)] {
            let run = format!(r#"run --wait --cols 12 --rows 2 sh -c "printf '{screen}'; read x""#);
            su.write("a.su", format!("{run}\nexpect snapshot form --timeout 500 {option}\n"));
            assert_eq!(su.json(&["test"])["ok"], passes, "{screen} against\n{stored}");
        }
        assert_eq!(su.read("__snapshots__/form.snap"), stored);
    }
}

const RECORDING_3: &str = r#"{"version":2,"width":20,"height":4,"command":"bash","title":"default","widths":"grapheme","input":"filtered"}
[0.1,"o","> menu\r\n"]
[0.1,"m","$ menu"]
[0.2,"o","\u001b[?1049hloading"]
[1.2,"o","\r\u001b[Kpick one"]
[1.2,"e","ready"]
[1.5,"i","j"]
[4.0,"o","\u001b[?1049ldone\r\n"]
[4.0,"d","3900 as exec gave it"]
[4.0,"c","1"]
"#;

#[test]
fn a_recording_of_version_3_opens_with_its_keys() {
    let su = Sandbox::new();
    su.write("a.cast", RECORDING_3);
    su.ok(&["export", "a.cast", "-o", "a.svg", "--animate", "--show-keys"]);
    let film = regex::regex!("(?s)<style.*?</style>|<[^>]*>")
        .replace_all(&su.read("a.svg"), "")
        .into_owned();
    assert!(film.contains('j') && film.contains("done"), "{film}");
}
