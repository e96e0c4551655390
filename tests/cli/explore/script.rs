//! `explore --strategy llm-script`, with a scripted model and real apps.

use std::fs;

use serde_json::{Value, json};

use crate::explore::guided::{assert_has, call, finish, summary};
use crate::explore::random::{NOTES, can_explore, keys_app, only_finding};
use crate::harness::{Sandbox, have};
use crate::helpers::browser::in_browser;
use crate::helpers::model_server::{Dialect, ModelServer, Step};

const SCRIPT: &str = "--strategy llm-script --source .";

fn test(name: &str, script: &str) -> Value {
    json!({ "name": name, "script": script })
}

fn write(name: &str, script: &str) -> Step {
    Step::call("write_test", test(name, script))
}

fn column(run: &Value, field: &str) -> Value {
    run["tests"].as_array().unwrap().iter().map(|test| test[field].clone()).collect()
}

#[test]
fn tests_are_repaired_run_and_kept_and_only_a_crash_is_a_finding() {
    if !can_explore() {
        return;
    }
    for dialect in Dialect::ALL {
        let su = Sandbox::new();
        su.write("notes.py", fs::read(NOTES).unwrap());
        su.write(".env", "TOKEN=hunter2");
        let adds = "press a\nsubmit 'Feed the cat'\nexpect text cat\npress q\nexpect exit-code 0";
        let steps = vec![
            Step::call("read_file", json!({ "path": "notes.py" }))
                .and_call("read_file", json!({ "path": ".env" })),
            write("../../adds", "press a\ntype 'open\npress Entr\nexpect text --regex ("),
            write("../../adds", adds)
                .and_call("write_test", test("<img src=x>", "expect text Bread --timeout 50"))
                .and_call("write_test", test("restores", "press d m Down Down Enter x\npress q")),
            finish(),
        ];
        let server = ModelServer::start(dialect, steps);
        let output = call(&su, &server, &format!("{SCRIPT} python3 notes.py menu"));
        assert_eq!(output.code, 1, "{output}");
        let seen = server.seen();
        assert_has(&seen[0].prompts[0], "Buy milk");
        let expected = [
            "def archive", "refused", "script:2:", "passed", "failed at expect text", "IndexError",
        ];
        assert_eq!(seen[3].results.len(), expected.len());
        seen[3].results.iter().zip(expected).for_each(|(result, words)| assert_has(result, words));
        ["script:3:", "script:4:"].iter().for_each(|line| assert_has(&seen[3].results[2], line));

        let run = summary(&su);
        assert_eq!(column(&run, "status"), json!(["passed", "failed", "fault"]));
        assert_eq!(column(&run, "repairs"), json!([1, 0, 0]));
        assert_eq!(run["tests"][0]["file"], "tests/01-adds.su");
        assert_eq!(only_finding(&run)["actions"].as_array().unwrap().len(), 5);
        assert_has(&output.stdout, "3 tests: 1 passed, 1 failed, 1 crashed or hung");
        if dialect == Dialect::OpenAi {
            let again = su.command(&["test", "tests"]).current_dir(su.dir().join("run")).output();
            let again = String::from_utf8(again.unwrap().stdout).unwrap();
            ["1 passed", "2 failed", "pop from empty"].iter().for_each(|w| assert_has(&again, w));
        } else if have("chromium") {
            su.ok(&["replay", "run", "--no-open"]);
            let script = r##"const all = (selector) => [...document.querySelectorAll(selector)];
                while (!all("#model").length) await new Promise(requestAnimationFrame);
                console.log("RESULT " + JSON.stringify(all("#model h3").map((h) => h.textContent)));"##;
            let shown = in_browser(&su, "run/replay.html", script);
            assert_eq!(shown, json!(["passed ../../adds", "failed <img src=x>", "fault restores"]));
        }
    }
}

#[test]
fn a_test_can_only_drive_the_app() {
    if !can_explore() {
        return;
    }
    let su = Sandbox::new();
    keys_app(&su, "q: quit", "");
    su.write("other.su", "exec 'touch escaped'");
    let forbidden = [
        "exec 'touch escaped'",
        "open",
        "run --sandbox none touch escaped",
        "once touch escaped",
        "batch other.su",
        "checklist list -- press a",
        "screenshot escaped",
        "expect snapshot escaped -u",
        "expect file other.su",
        "--session default press a",
        "press a --session default",
        "expect text quit --session=default",
        "wait idle -v",
        "type --stdin",
        "signal KILL",
        "close --all",
        "test other",
        "wait exit --timeout 999999",
        "mouse click --on-text a --nth 2",
        r"type $'\x1a'",
    ];
    let add = |step: Step, line: &&str| step.and_call("write_test", test(line, line));
    let texts = "type $'a\\nexec \\'touch escaped\\''\npress a\rexec\n# note\rexec 'touch escaped'";
    let mut steps = vec![forbidden.iter().fold(Step::say("Here."), add)];
    steps.extend(vec![write("stubborn", "open"); 3]);
    let last = write("stubborn", "open").and_call("write_test", test("stubborn", "press a"));
    steps.extend([last.and_call("write_test", test("a\nexec 'touch escaped'", texts)), finish()]);
    let server = ModelServer::start(Dialect::OpenAi, steps);
    let output = call(&su, &server, &format!("{SCRIPT} ./app"));
    assert_eq!(output.code, 0, "{output}");
    let mut statuses = vec!["rejected"; forbidden.len() + 1];
    statuses.push("passed");
    assert_eq!(column(&summary(&su), "status"), json!(statuses));
    assert_has(&server.seen()[5].results[forbidden.len() + 4], "given up");
    assert_eq!(fs::read_dir(su.dir().join("run/tests")).unwrap().count(), 1);
    assert_has(&su.ok(&["test", "run/tests"]), "1 passed");
    let kept = su.read(&format!("run/{}", summary(&su)["tests"][21]["file"].as_str().unwrap()));
    let verbs = ["", "#", "test", "run", "expect", "type", "press"];
    assert!(
        kept.split(['\n', '\r']).all(|l| verbs.contains(&l.split(' ').next().unwrap())),
        "{kept}"
    );
    assert!(!su.dir().join("escaped").exists());
}

#[test]
fn a_hang_at_a_tests_last_step_is_found_and_lines_are_counted() {
    if !can_explore() {
        return;
    }
    let su = Sandbox::new();
    keys_app(&su, "x: go", "x) sleep 600 ;;");
    let server = ModelServer::start(Dialect::OpenAi, vec![write("go", "press x"), finish()]);
    call(&su, &server, &format!("{SCRIPT} --hang-timeout 500 ./app"));
    let run = summary(&su);
    assert_eq!(only_finding(&run)["actions"], json!(["press x", "press Enter"]));
    assert_eq!(column(&run, "status"), json!(["fault"]));
    assert_has(&su.call(&["test", "run/tests"]).stdout, "hang: input was left unread");

    if !have("coverage") {
        return;
    }
    let su = Sandbox::new();
    su.write(
        "app.py",
        "while True:\n    if input('> ') == 'open sesame':\n        print('open')\n",
    );
    let steps = vec![write("opens", "submit 'open sesame'"), finish()];
    let server = ModelServer::start(Dialect::OpenAi, steps);
    let output = call(&su, &server, &format!("{SCRIPT} --coverage python python3 app.py"));
    assert_has(&output.stdout, "3/3 lines");
}
