//! The explorer reports every fault that it has seen, and follows the user's rules.

use serde_json::{Value, json};

use super::random::{can_explore, events, explore, keys_app, only_finding};
use crate::harness::Sandbox;

fn sandbox() -> Option<Sandbox> {
    can_explore().then(Sandbox::new)
}

fn summaries(run: &Value) -> Vec<&str> {
    let findings = run["findings"].as_array().unwrap().iter();
    let mut all = Vec::from_iter(findings.map(|it| it["summary"].as_str().unwrap()));
    all.sort();
    all
}

#[test]
fn a_crash_that_never_repeats_is_a_finding_and_so_is_another_in_its_replay() {
    let Some(su) = sandbox() else { return };
    let once = su.dir().join("once").display().to_string();
    keys_app(&su, "x: go", &format!("x) mkdir {once} 2>&- && kill -SEGV $$; kill -BUS $$ ;;"));
    let (output, run) = explore(&su, "--seed 1 --actions 10 --sandbox none", &["./app"]);
    assert_eq!(summaries(&run), ["ended by SIGBUS", "ended by SIGSEGV"]);
    assert!(output.code == 1 && output.stdout.contains("repeated in 0 of 9"), "{output}");
    assert_eq!(run["findings"][1]["in_replay"], true);
}

#[test]
fn a_hang_that_never_repeats_stays_unconfirmed_with_its_screen() {
    let Some(su) = sandbox() else { return };
    let once = su.dir().join("once").display().to_string();
    keys_app(&su, "x: go", &format!("x) mkdir {once} 2>&- && sleep 600 ;;"));
    let options = "--seed 1 --actions 10 --sandbox none --hang-timeout 1000 --shrink-time 0";
    let (output, run) = explore(&su, options, &["./app"]);
    assert_eq!((output.code, &run["findings"]), (0, &json!([])), "{output}");
    let screen = run["unconfirmed"][0]["screen"].as_str().unwrap();
    assert!(su.read(&format!("run/{screen}")).contains("x: go"));
}

#[test]
fn a_failing_exit_is_a_crash_if_it_names_a_signal_and_is_counted_otherwise() {
    let Some(su) = sandbox() else { return };
    let cases =
        "a) echo 'app: Oops (caught SIGFPE)'; exit 1 ;;\nb) echo \"no item $RANDOM\"; exit 3 ;;";
    keys_app(&su, "a: one  b: two", cases);
    let (output, run) =
        explore(&su, "--seed 1 --actions 300 --strategy random --word b", &["./app"]);
    assert_eq!(summaries(&run), ["caught SIGFPE, and exited"]);
    let count = events(&su, "exit").iter().filter(|it| it["exit_code"] == 3).count();
    assert!(
        count > 1
            && output.stdout.contains("with exit code 3, first in launch")
            && run["failed_exits"][0]["count"].as_u64() > Some(count as u64 / 2),
        "{output}"
    );
}

#[test]
fn a_race_is_saved_at_the_pace_at_which_it_fails() {
    let Some(su) = sandbox() else { return };
    // A key that arrives while a timer is pending is fatal.
    let app = "import os, select, tty\ntty.setcbreak(0)\nprint('x: go')\nwhile True:\n    \
        if os.read(0, 1) == b'x' and select.select([0], [], [], 0.15)[0]: os.abort()\n";
    su.write("app.py", app);
    let (_, run) = explore(&su, "--seed 1 --actions 8 --forbid-key Ctrl+C", &["python3", "app.py"]);
    assert_eq!(only_finding(&run)["kind"], "signal");
    assert!(su.call(&["test", "run"]).stdout.contains("SIGABRT"));
}

#[test]
fn a_kill_during_shrinking_keeps_the_finding() {
    let Some(su) = sandbox() else { return };
    let once = su.dir().join("once").display().to_string();
    // The replay never gets past the app's start.
    keys_app(&su, &format!("x: go'; mkdir {once} 2>&- || sleep 600; : '"), "x) kill -SEGV $$ ;;");
    let options = ["--sandbox", "none", "--seed", "1", "--out", "run", "./app"];
    su.ok(&[&["run", "--until", "replaying", "shell-use", "explore"], &options[..]].concat());
    su.ok(&["signal", "KILL"]);
    su.ok(&["wait", "exit"]);
    let run: Value = serde_json::from_str(&su.read("run/session.json")).unwrap();
    assert!(
        su.read(&format!("run/{}", only_finding(&run)["test"].as_str().unwrap())).contains('x')
    );
}

#[test]
fn shrinking_takes_none_of_the_time_for_exploring() {
    let Some(su) = sandbox() else { return };
    keys_app(&su, "x: go", "x) sleep 600 ;;");
    let (_, run) = explore(&su, "--seed 1 --time 3 --hang-timeout 1000", &["./app"]);
    let confirmed = events(&su, "finding")[0]["time"].as_f64();
    assert!(events(&su, "action").last().unwrap()["time"].as_f64() > confirmed, "{run:#}");
}

#[test]
fn the_users_rules_make_findings_whose_tests_fail_until_the_app_is_mended() {
    let Some(su) = sandbox() else { return };
    let cases = r"a) echo KeyError ;; b) echo TypeError ;; c) printf '\e[2J' ;;";
    keys_app(&su, "a: one  b: two  c: three", cases);
    su.write(
        "e.toml",
        "weights = { resize = 0 }\nalways = ['a: one']\nforbid_key = ['q', 'Enter']",
    );
    let (_, run) =
        explore(&su, r"--config e.toml --seed 1 --actions 60 --fail-on (\w+Error)", &["./app"]);
    let expected = [r#"lacks "a: one""#, r#"shows "KeyError""#, r#"shows "TypeError""#];
    assert_eq!(summaries(&run), expected.map(|it| format!("the screen {it}")));
    for action in events(&su, "action") {
        let line = action["action"].as_str().unwrap();
        assert!(!["q", "resize", "submit", "Enter"].iter().any(|it| line.contains(it)), "{line}");
    }
    assert!(su.call(&["test", "run"]).stdout.contains("3 failed"));
    keys_app(&su, "a: one  b: two  c: three", "");
    su.ok(&["test", "run"]);
    su.fails(&["explore", "--forbid-key", "quit", "./app"], 2, "it is no key");
}

#[test]
fn given_words_are_typed_and_their_echo_is_no_control() {
    let Some(su) = sandbox() else { return };
    let (_, run) = explore(&su, "--seed 1 --actions 100 --word z:zoom", &["cat"]);
    assert!(events(&su, "action").iter().any(|it| it["action"] == "submit z:zoom"));
    assert_eq!(run["coverage"]["controls_seen"], 0);
}
