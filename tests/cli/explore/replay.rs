//! A run folder as a page.

use std::fs;
use std::os::unix::fs::symlink;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::harness::{Output, Sandbox, eventually, have};
use crate::helpers::browser::{HELPERS, in_browser, part};
use crate::sessions::sandbox::write_program;

/// Folders like this one are in users' hands. Add another for a new version; never change it.
const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/replay/version-1");
const PAGE: &str = "run/replay.html";
/// Shows how many keys it has read, and crashes on `x`.
const COUNTER: &str = "#!/bin/bash\nstty -icanon -echo -isig -ixon\nprintf 'x: crash'\n\
    while IFS= read -rN1 key; do [[ $key == x ]] && printf '\\033cboom' && kill -SEGV $$\n\
    printf '\\033cx: crash %s' $((++n)); done";

fn with_version_1() -> Sandbox {
    let su = Sandbox::new();
    assert!(su.program("cp").args(["-R", VERSION_1, "run"]).status().unwrap().success());
    su
}

fn edit(su: &Sandbox, path: &str, old: &str, new: &str) {
    assert!(su.read(path).contains(old), "{path} lacks {old}");
    su.write(path, su.read(path).replace(old, new));
}

fn page_of_run(su: &Sandbox) -> String {
    assert_eq!(su.ok(&["replay", "run"]), PAGE);
    su.read(PAGE)
}

fn look(su: &Sandbox, script: &str) -> Value {
    in_browser(su, PAGE, &format!("{HELPERS}{script}"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[test]
fn a_version_1_folder_opens_and_each_click_leads_to_its_screen() {
    let su = with_version_1();
    assert_eq!(part(&page_of_run(&su), "run")["launch_count"], 3);
    assert!(!su.home().join("run").exists(), "it started a daemon");
    if !have("chromium") {
        return;
    }
    let script = r##"
        await shows("0");
        const seen = { tally: text("#tally"), card: texts("article > :is(h3, ol), .command code, article pre") };
        seen.legend = texts("#chart .lanes b");
        seen.launches = all("#rows button").map((row) => [...row.children].map((cell) => cell.textContent.trim()));
        click(".buttons button", 1);
        await shows("0 1 0 panicked");
        seen.origin = [text("#showing"), step()];
        click("#steps button", 1);
        await shows("0 1");
        press("ArrowRight");
        await shows("0 1 0");
        const { left, width } = all("#chart .lanes")[0].getBoundingClientRect();
        all("#chart .lanes")[0].dispatchEvent(new MouseEvent("click", { clientX: left + width / 4 }));
        await shows("zero one");
        click(".buttons button", 0);
        await until(() => step() === 1 && screen() === "0 panicked" && text("#play") === "Play");
        click("#rows button", 2);
        await until(() => text("#stage p"));
        report({ ...seen, unkept: [text("#stage p"), ...texts("#steps code")] });"##;
    let summary = "panic at counter.rs:7: below zero";
    let expected = json!({
        "tally": "1 finding · 5 actions · 3 launches · 4.0 s · seed 18446744073709551615 · completed",
        "card": [
            format!("1{summary}"),
            "press Down",
            "thread 'main' panicked at counter.rs:7:5:\nbelow zero",
            "shell-use test run/findings/01-panic.su",
        ],
        "legend": ["3 screens", "3 controls seen", "2 used", "9 of 12 lines"],
        "launches": [
            ["1", "job 1", "1 action", "1.8 s", "quit, exit 0"],
            ["2", "job 2", "3 actions", "0.3 s", summary],
            ["3", "job 1", "1 action", "1.0 s", "closed"],
        ],
        "origin": [format!("Launch 2, job 2: {summary}"), 3],
        "unkept": ["The run did not keep this recording.", "(start)", "resize 2 1"],
    });
    assert_eq!(look(&su, script), expected);
}

#[test]
fn every_text_of_a_run_stays_text() {
    let (su, markup) = (with_version_1(), "</script><img src=x><!--");
    for text in ["./counter", "below zero", "press Down", "completed"] {
        su.write("run/session.json", su.read("run/session.json").replace(text, markup));
    }
    edit(&su, "run/session.json", "[\"r\"]", &format!("[\"{markup}\\u001b\\u202e\"]"));
    edit(&su, "run/session.jsonl", "press Down", markup);
    edit(&su, "run/session.jsonl", "below zero", markup);
    edit(&su, "run/recordings/00002.cast", "panicked", markup);
    assert!(!page_of_run(&su).contains("<img src=x"));
    if !have("chromium") {
        return;
    }
    let script = r##"
        await shows("0");
        click("#chart button");
        await until(() => screen()?.startsWith("0 1 0 <"));
        const places = ["h1", "#tally", "h3", "article li", "article pre", "#showing", "#steps", "#rows", ".screen"];
        report({
            without: places.filter((place) => !text(place).includes("\x3c/script>\x3cimg src=x>\x3c!--")),
            control: text("#coverage code"),
            injected: all("img").length,
        });"##;
    let expected = json!({ "without": [], "control": format!("{markup}␛\u{fffd}"), "injected": 0 });
    assert_eq!(look(&su, script), expected);
}

#[test]
fn a_moved_run_of_two_jobs_has_each_effect_between_its_action_and_the_next() {
    if !have("bwrap") {
        return;
    }
    let su = Sandbox::new();
    write_program(&su, "app", COUNTER);
    let explore = "explore --out first --seed 1 --jobs 2 --actions 120 -- ./app";
    su.fails(&explore.split(' ').collect::<Vec<_>>(), 1, "confirmed");
    fs::rename(su.dir().join("first"), su.dir().join("run")).unwrap();
    let page = page_of_run(&su);
    let run = part(&page, "run");
    let finding = &run["findings"][0];
    assert!(finding["command"].as_str().unwrap().starts_with("shell-use test run/findings/01-"));
    let time_of_crash = |part: &Value| {
        let is_crash = |frame: &&Value| frame.to_string().contains("boom");
        list(&part["recording"]["frames"]).iter().find(is_crash).unwrap()[0].as_f64()
    };
    let last_time = list(&finding["action_times"]).last().unwrap().as_f64();
    assert!(time_of_crash(&part(&page, "finding-1")) > last_time);

    let (mut actions, mut resizes) = (0, 0);
    for launch in list(&run["launches"]) {
        let part = part(&page, &format!("launch-{}", launch["number"]));
        let size_at = |time: f64| {
            let frames = list(&part["recording"]["frames"]).iter();
            let frame = frames.take_while(|it| it[0].as_f64().unwrap() <= time).last().unwrap();
            format!("resize {} {}", frame[1], frame[2])
        };
        for (index, action) in list(&part["actions"]).iter().enumerate() {
            actions += 1;
            if action["line"].as_str().unwrap().starts_with("resize") {
                let next = part["actions"][index + 1]["at"].as_f64().unwrap_or(f64::MAX);
                assert_eq!(action["line"], size_at(next), "{part}");
                resizes += 1;
            }
        }
    }
    assert!(actions == 120 && resizes > 0, "{actions} actions, {resizes} resizes");
    assert!(list(&run["launches"]).iter().any(|launch| launch["job"] == 2));
}

#[test]
fn a_killed_run_shows_as_far_as_it_got() {
    if !have("bwrap") {
        return;
    }
    let su = Sandbox::new();
    write_program(
        &su,
        "app",
        "#!/bin/bash\nstty raw -echo\necho ready\nwhile read -rN1; do :; done",
    );
    let mut explorer = su.spawn(&["explore", "--out", "run", "--time", "600", "--", "./app"]);
    let log = || fs::read_to_string(su.dir().join("run/session.jsonl")).unwrap_or_default();
    eventually("some actions", || log().matches("\"event\":\"action\"").count() > 3);
    explorer.kill().unwrap();
    explorer.wait().unwrap();
    let log = log();
    let whole = &log[..log.rfind("\"event\":\"action\"").unwrap()];
    su.write("run/session.jsonl", whole);
    let page = page_of_run(&su);
    let run = part(&page, "run");
    assert_eq!((&run["summary"]["outcome"], &run["damaged_lines"]), (&json!("running"), &json!(1)));
    assert_eq!(run["action_count"], whole.matches("\"event\":\"action\"").count());
    let last = list(&run["launches"]).last().unwrap();
    assert_eq!(last["reason"], Value::Null);
    assert!(part(&page, &format!("launch-{}", last["number"]))["problem"].is_string());
}

#[test]
fn nothing_outside_the_folder_is_read_or_written() {
    let su = with_version_1();
    su.write("outside.cast", su.read("run/recordings/00001.cast"));
    let outside = su.dir().join("outside.cast");
    edit(&su, "run/session.json", "findings/01-panic.cast", outside.to_str().unwrap());
    edit(&su, "run/session.json", "findings/01-panic.su", "../outside.cast");
    edit(&su, "run/session.jsonl", "recordings/00001.cast", "recordings/../../outside.cast");
    fs::remove_file(su.dir().join("run/recordings/00002.cast")).unwrap();
    symlink(&outside, su.dir().join("run/recordings/00002.cast")).unwrap();
    let page = page_of_run(&su);
    let finding = part(&page, "run")["findings"][0].clone();
    for part in
        ["finding-1", "launch-1", "launch-2"].map(|id| part(&page, id)).iter().chain([&finding])
    {
        assert!(
            part["problem"].as_str().unwrap().contains("leads out of the run folder"),
            "{part}"
        );
        assert!(!part["recording"].is_object() && part["command"].is_null());
    }
    for (name, words) in [
        ("session.jsonl", "leads out"),
        ("replay.html", "symbolic link"),
        ("session.json", "leads out"),
    ] {
        fs::remove_file(su.dir().join("run").join(name)).unwrap();
        symlink(&outside, su.dir().join("run").join(name)).unwrap();
        su.fails(&["replay", "run"], 2, words);
    }
}

#[test]
fn a_damaged_recording_or_line_costs_only_itself() {
    let su = with_version_1();
    edit(&su, "run/recordings/00001.cast", "[0.01,", "nonsense");
    let long = "x".repeat(3 << 20);
    let lines = format!("{long}\n{{\"time\":0,\"event\":\"of a later day\"}}\n");
    su.write("run/session.jsonl", lines + &su.read("run/session.jsonl"));
    let page = page_of_run(&su);
    let problem = part(&page, "launch-1")["problem"].clone();
    assert!(problem.as_str().unwrap().starts_with("recordings/00001.cast, line 2:"), "{problem}");
    assert!(part(&page, "launch-2")["recording"].is_object());
    assert_eq!(part(&page, "run")["damaged_lines"], 1);
}

#[test]
fn bad_input_is_exit_2_and_names_its_cause() {
    let su = with_version_1();
    su.fails(&["replay", "nowhere"], 2, "nowhere is not a run folder");
    su.fails(&["replay", "."], 2, "session.json is missing");
    su.fails(&["replay", "run/session.json"], 2, "it is a file");
    su.fails(&["replay", "run", "-o", "run/session.json"], 2, "must end in .html");
    su.fails(&["replay", "run", "--launch", "4"], 2, "no launch 4");
    su.fails(&["replay", "run", "-o", "nowhere/a.html"], 5, "cannot write nowhere/a.html");
    for (summary, words) in [
        (r#"{"version": 2}"#, "version 2, and this shell-use reads up to version 1"),
        (r#"{"version": 1}"#, "missing field"),
        ("[]", "no version"),
        ("{", "cannot read run/session.json"),
    ] {
        su.write("run/session.json", summary);
        su.fails(&["replay", "run"], 2, words);
    }
    assert!(!su.dir().join(PAGE).exists());
}

#[test]
fn the_browser_gets_the_page_and_is_not_waited_for() {
    let su = with_version_1();
    // It stays until the test's folder goes.
    write_program(
        &su,
        "browser",
        "#!/bin/sh\necho \"$@\" >>opened\nwhile [ -e opened ]; do sleep 0.1; done",
    );
    let opens = |args: &[&str], variables: &[(&str, &str)]| {
        let mut command = su.command(&[&["--json", "replay", "run"], args].concat());
        command.env("BROWSER", "./missing:./browser --page=%s").envs(variables.iter().copied());
        let output = Output::of(command.spawn().unwrap());
        assert_eq!(output.code, 0, "{output}");
        output.json()["data"]["opened"] == true
    };
    let display = ("DISPLAY", "test");
    assert!(!opens(&["--no-open"], &[display]));
    assert!(!opens(&[], &[display, ("CI", "true")]));
    assert!(!opens(&[], &[("SSH_CONNECTION", "test")]));
    assert!(!opens(&[], &[display, ("BROWSER", "./missing")]));
    assert!(opens(&["-o", "my page.html"], &[display]));
    let page = su.dir().join("my page.html").canonicalize().unwrap();
    let opened = || fs::read_to_string(su.dir().join("opened")).unwrap_or_default();
    eventually("the browser's start", || opened().ends_with('\n'));
    assert_eq!(opened(), format!("--page={}\n", page.display()));
}

#[test]
fn a_huge_run_makes_a_bounded_page_that_has_what_matters() {
    let su = with_version_1();
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<_> = (0..1 << 16).map(|_| random.u8(..)).collect();
    let noise = STANDARD.encode(noise);
    su.write("run/noise.cast", "{\"version\":2,\"width\":9,\"height\":9}\n");
    let launches = (1..=10_100).flat_map(|n| {
        [
            json!({ "time": n, "event": "launch", "launch": n, "job": 1 }),
            json!({ "time": n, "event": "action", "launch": n, "at": 0, "action": if n < 600 { &noise } else { "" } }),
            json!({ "time": n, "event": "coverage", "screens": n, "controls_seen": 0, "controls_used": 0 }),
            json!({ "time": n, "event": "exit", "launch": n, "reason": "closed", "recording": "noise.cast" }),
        ]
    });
    su.write("run/session.jsonl", launches.map(|line| format!("{line}\n")).collect::<String>());
    edit(&su, "run/session.json", "\"launch\": 2", "\"launch\": 10100");
    let data = su.data(&["replay", "run", "--launch", "10050"]);
    let page = su.read(PAGE);
    assert!(page.len() <= 32 << 20 && data["bytes"] == page.len());
    let included = page.matches("<script id=\"launch-").count();
    assert_eq!(data["launches_left_out"], 10_100 - included);
    for id in ["finding-1", "launch-10100", "launch-10050", "launch-1"] {
        assert!(part(&page, id)["recording"].is_object(), "{id}");
    }
    let run = part(&page, "run");
    let points = list(&run["coverage"]);
    assert_eq!(list(&run["launches"]).len(), 10_002);
    assert!(
        (1000..=2000).contains(&points.len()) && points.last().unwrap()[1]["screens"] == 10_100
    );
}
