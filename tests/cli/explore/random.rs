//! `explore`, on small apps with planted faults.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Output, Sandbox, have};
use crate::sessions::sandbox::write_program;

pub const NOTES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/explore/notes.py");

/// Reads keys one at a time, and does what `cases` say.
pub fn keys_app(su: &Sandbox, hints: &str, cases: &str) {
    let app = format!(
        "#!/bin/bash\ntrap 'stty sane; exit 130' INT\nstty -icanon -echo\necho '{hints}'\n\
         while IFS= read -rN1 key; do case $key in\n{cases}\n\
         q) stty sane; exit 0 ;;\nesac; done"
    );
    write_program(su, "app", &app);
}

pub fn can_explore() -> bool {
    have("bwrap") && have("python3")
}

pub fn explore(su: &Sandbox, options: &str, app: &[&str]) -> (Output, Value) {
    let args: Vec<_> =
        ["explore", "--out", "run"].into_iter().chain(options.split(' ')).chain(["--"]).collect();
    let output = su.call(&[&args, app].concat());
    let summary = fs::read_to_string(su.dir().join("run/session.json"))
        .unwrap_or_else(|_| panic!("{output}"));
    (output, serde_json::from_str(&summary).unwrap())
}

pub fn events(su: &Sandbox, kind: &str) -> Vec<Value> {
    let all = su.read("run/session.jsonl");
    all.lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|e| e["event"] == kind)
        .collect()
}

pub fn only_finding(summary: &Value) -> &Value {
    assert_eq!(summary["findings"].as_array().unwrap().len(), 1, "{summary:#}");
    &summary["findings"][0]
}

#[test]
fn a_finding_is_a_short_test_that_fails_until_the_app_is_mended_wherever_its_folder_goes() {
    if !can_explore() {
        return;
    }
    let su = Sandbox::new();
    let source = fs::read_to_string(NOTES).unwrap();
    su.write("notes.py", &source);
    let (output, summary) =
        explore(&su, "--seed 1 --actions 300", &["python3", "notes.py", "menu"]);
    let finding = only_finding(&summary);
    assert_eq!((output.code, &summary["actions"]), (1, &json!(300)), "{output}");
    assert!(finding["summary"].as_str().unwrap().starts_with("IndexError at notes.py:"));
    assert!(finding["actions"].as_array().unwrap().len() <= 7, "{finding:#}");
    assert_eq!(events(&su, "action").len(), 300);
    for file in ["recording", "screen"] {
        assert!(
            su.read(&format!("run/{}", finding[file].as_str().unwrap())).contains("IndexError")
        );
    }
    assert_eq!(su.ok(&["sessions"]), "no active sessions");
    assert_eq!(su.ok(&["recordings"]), "no recordings");

    fs::rename(su.dir().join("run"), su.dir().join("moved")).unwrap();
    let fails = || su.call(&["test", "moved"]).stdout.contains("pop from empty list");
    assert!(fails());
    su.write("notes.py", source.replace(r#"(archived or "menu" in FAULTS)"#, "archived"));
    su.ok(&["test", "moved"]);
    // With the original gone, the folder's own copy serves.
    fs::remove_file(su.dir().join("notes.py")).unwrap();
    assert!(fails());
}

#[test]
fn a_finding_tests_the_checkout_that_it_is_in_and_names_the_apps_own_lines() {
    if !can_explore() {
        return;
    }
    let su = Sandbox::new();
    let app = "import json, sys\nopen(sys.argv[1], 'a').close()\nwhile True:\n    line = input('1) One  2) Two\\nChoice: ')\n    \
               if line == '1': json.loads('{')\n    if line == '2': json.loads('[')\n";
    su.write("a/app.py", app);
    su.write("elsewhere/data", "");
    let data = su.dir().join("elsewhere/data").display().to_string();
    let mut command = su.command(&[
        "explore", "--json", "--seed", "1", "--actions", "30", "python3", "app.py", &data,
    ]);
    let found = Output::of(command.current_dir(su.dir().join("a")).spawn().unwrap()).json();
    let summaries = found["data"]["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|f| f["summary"].as_str().unwrap());
    let mut places: Vec<_> = summaries.map(|summary| summary.split(' ').nth(2).unwrap()).collect();
    places.sort();
    assert_eq!(places, ["app.py:5:", "app.py:6:"]);

    su.program("cp").args(["-r", "a", "b"]).output().unwrap();
    su.write("b/app.py", app.replace("json.loads", "print"));
    su.ok(&["test", "b"]);
    assert_eq!(su.call(&["test", "a"]).code, 1);

    su.write("main.py", "import sibling");
    su.write("sibling.py", "");
    su.fails(&["explore", "python3", "main.py"], 2, "`--input .` copies");
}

#[test]
fn a_tiny_size_and_wide_input_are_tried() {
    if !can_explore() {
        return;
    }
    for (fault, kind, fewest) in [("resize", "panic", 1), ("wide", "signal", 2)] {
        let su = Sandbox::new();
        let (_, summary) = explore(&su, "--seed 1 --actions 400", &["python3", NOTES, fault]);
        let finding = only_finding(&summary);
        assert_eq!(finding["kind"], kind);
        assert!(finding["actions"].as_array().unwrap().len() <= fewest + 2, "{finding:#}");
    }
}

#[test]
fn a_hang_and_a_broken_terminal_are_findings() {
    if !can_explore() {
        return;
    }
    for (case, summary) in [
        ("x) sleep 600 ;;", "hang: input was left unread for 1000 ms"),
        (
            r"x) printf '\e[?25l'; exit 0 ;;",
            "the terminal is left broken: raw mode is on, echo is off, the cursor is hidden",
        ),
    ] {
        let su = Sandbox::new();
        keys_app(&su, "x: go  q: quit", case);
        let (_, run) = explore(&su, "--seed 1 --actions 25 --hang-timeout 1000", &["./app"]);
        let finding = only_finding(&run);
        assert_eq!(
            (&finding["summary"], &finding["actions"][0]),
            (&json!(summary), &json!("press x"))
        );
        assert!(su.call(&["test", "run"]).stdout.contains(summary));
        keys_app(&su, "x: go  q: quit", "");
        su.ok(&["test", "run"]);
    }
}

#[test]
fn a_sound_app_has_no_finding_and_a_seed_gives_the_same_actions() {
    if !can_explore() {
        return;
    }
    let actions_of = |options: &str| {
        let su = Sandbox::new();
        let (output, summary) =
            explore(&su, &format!("--actions 150 {options}"), &["python3", NOTES]);
        assert_eq!(
            (output.code, &summary["findings"], &summary["outcome"]),
            (0, &json!([]), &json!("completed")),
            "{output}"
        );
        let jobs: Vec<_> =
            events(&su, "launch").into_iter().map(|launch| launch["job"].as_u64()).collect();
        let mut actions = events(&su, "action");
        actions.sort_by_key(|action| jobs[action["launch"].as_u64().unwrap() as usize - 1]);
        let actions: Vec<_> =
            actions.into_iter().map(|mut action| action["action"].take()).collect();
        (actions, summary["coverage"]["controls_used"].as_u64().unwrap())
    };
    let guided = actions_of("--seed 5 --jobs 2");
    assert_eq!(guided, actions_of("--seed 5 --jobs 2"));
    let random = actions_of("--seed 5 --jobs 2 --strategy random");
    assert!(guided.0 != random.0 && guided.1 > random.1, "{guided:?} {random:?}");
}

#[test]
fn guided_learns_which_keys_quit_and_coverage_adds_up_over_launches() {
    if !can_explore() {
        return;
    }
    let su = Sandbox::new();
    keys_app(&su, "a: one  b: two  q: quit", "a|b) echo \"saw $key\"; stty sane; exit 2 ;;");
    let (_, summary) = explore(&su, "--seed 1 --actions 200 --screens svg", &["./app"]);
    assert_eq!(summary["findings"], json!([]));
    let coverage = &summary["coverage"];
    assert_eq!((&coverage["controls_seen"], &coverage["controls_used"]), (&json!(3), &json!(3)));
    assert!(summary["launches"].as_u64() > coverage["screens"].as_u64(), "{summary:#}");
    let presses = events(&su, "action").iter().filter(|event| event["action"] == "press q").count();
    assert!((1..5).contains(&presses), "{presses}");
    assert_eq!(summary["launches"], events(&su, "exit").len());
    assert!(su.read("run/screens/0001.svg").starts_with("<svg"));
}

#[test]
fn a_report_that_is_only_quoted_is_no_finding() {
    if !can_explore() || !have("less") {
        return;
    }
    let su = Sandbox::new();
    su.write("log", "thread 'main' panicked at src/main.rs:2:5:\noh no\n");
    let (output, summary) = explore(&su, "--seed 1 --actions 20", &["less", "log"]);
    assert_eq!((output.code, &summary["actions"]), (0, &json!(20)), "{output}");
}

#[test]
fn an_interrupt_leaves_a_valid_folder_and_progress_is_live() {
    if !can_explore() {
        return;
    }
    let su = Sandbox::new();
    keys_app(&su, "q: quit", "");
    su.ok(&[
        "run", "shell-use", "explore", "--time", "600", "--jobs", "2", "--out", "run", "./app",
    ]);
    su.ok(&["wait", "text", "--regex", "0 findings, [1-9][0-9]+ actions"]);
    su.ok(&["press", "Ctrl+C"]);
    su.ok(&["expect", "exit-code", "130"]);
    let summary: Value = serde_json::from_str(&su.read("run/session.json")).unwrap();
    assert_eq!(
        (&summary["outcome"], &summary["actions"]),
        (&json!("interrupted"), &json!(events(&su, "action").len()))
    );
    assert_eq!(summary["launches"], events(&su, "exit").len());
    su.ok(&["export", "run/recordings/00001.cast", "-o", "first.txt"]);
    assert_eq!(su.ok(&["sessions"]), "default");
}

#[test]
fn a_configuration_is_checked_and_the_resolved_one_runs_again() {
    if !can_explore() {
        return;
    }
    let su = Sandbox::new();
    keys_app(&su, "q: quit", "");
    su.ok(&["explore", "--init", "--config", "dir/a.toml", "--", "../app", "two words"]);
    su.fails(&["explore", "--init", "--config", "dir/a.toml"], 2, "exists already");
    let template = su.read("dir/a.toml");
    // Each commented setting is a real one.
    let all = regex::Regex::new(r"(?m)^# (\w+ = )")
        .unwrap()
        .replace_all(&template, "$1")
        .replace("\nactions =", "\n#");
    su.write("dir/all.toml", &all);
    let refusal = su.call(&["explore", "--config", "dir/all.toml"]).stderr;
    assert!(refusal.contains("cannot find the input data"), "{refusal}");
    su.write("dir/b.toml", format!("{template}\nsede = 1"));
    su.fails(&["explore", "--config", "dir/b.toml"], 2, "unknown field `sede`");

    su.write(
        "dir/a.toml",
        format!("\u{feff}{template}\nactions = 500\nseed = 7").replace('\n', "\r\n"),
    );
    let first = su.data(&["explore", "--config", "dir/a.toml", "--actions", "9"]);
    assert_eq!((&first["seed"], &first["actions"]), (&json!(7), &json!(9)));
    let folder = first["path"].as_str().unwrap();
    let again = su.data(&["explore", "--config", &format!("{folder}/config.toml")]);
    assert!(folder.starts_with("runs/") && again["path"] != folder && again["actions"] == 9);
    su.fails(&["explore", "--out", folder, "./app"], 2, "is not empty");
}

#[test]
fn what_cannot_be_explored_is_refused_with_the_reason() {
    let mut su = Sandbox::new();
    for (app, words) in [
        ("echo 'usage: app FILE'; exit 2", "exits with status 2 before it takes any input"),
        ("stty raw; echo busy; exec sleep 600", "does not read its terminal"),
    ] {
        let options = ["explore", "--sandbox", "none", "--hang-timeout", "300", "--seed", "1"];
        su.fails(&[&options[..], &["sh", "-c", app]].concat(), 2, words);
    }
    su.fails(&["explore", "--sandbox", "none", "no-such-app"], 2, "not found on PATH");
    su.fails(
        &["explore", "--sandbox", "none", "--input", "nothing", "sh"],
        2,
        "cannot find the input",
    );
    su.fails(&["explore", "--sandbox", "none", "--time", "0", "sh"], 2, "above 0");
    su.env.push(("PATH".into(), "/nowhere".into()));
    su.fails(&["explore", "/bin/sh"], 2, "--sandbox none");
}
