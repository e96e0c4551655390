//! `explore --source` with no program: a scripted model works out the launch.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::explore::guided::{assert_has, call, summary};
use crate::explore::random::{can_explore, only_finding};
use crate::harness::Sandbox;
use crate::helpers::model_server::{Dialect, ModelServer, Step};
use crate::sessions::sandbox::write_program;

const APP: &str = "import sys, words\nitems = open(sys.argv[1]).read().split()\n\
    while True:\n    if input(words.PROMPT) == '1': items[5]\n";

fn project() -> Sandbox {
    let su = Sandbox::new();
    su.write("project/app.py", APP);
    su.write("project/words.py", "PROMPT = '1) Show  2) Skip\\nChoice: '");
    su
}

fn launch(command: &str, copy: &[&str]) -> Step {
    Step::call("launch", json!({ "command": command.split(' ').collect::<Vec<_>>(), "copy": copy }))
}

fn file(path: &str, content: &str) -> Value {
    json!({ "path": path, "content": content })
}

#[test]
fn the_launch_is_tried_until_it_works_and_then_needs_no_model() {
    if !can_explore() {
        return;
    }
    for dialect in Dialect::ALL {
        let su = project();
        let steps = vec![
            launch("python3 app.py", &[]),
            Step::call("write_input", file("data/items.txt", "a b")),
            launch("python3 app.py data/items.txt", &["words.py"]),
        ];
        let server = ModelServer::start(dialect, steps);
        let output = call(&su, &server, "--source project --seed 1 --actions 15");
        assert_eq!(output.code, 1, "{output}");
        assert_has(&output.stderr, "exploring python3 app.py data/items.txt");
        assert_has(&server.seen()[0].prompts[0], "words.py");
        assert_has(server.seen()[1].last_result(), "No module named 'words'");
        let run = summary(&su);
        assert_eq!(only_finding(&run)["actions"], json!(["submit 1"]));
        assert_eq!((&run["model"]["launch_tries"], &run["actions"]), (&json!(2), &json!(15)));
        assert_eq!(fs::read_dir(su.dir().join("project")).unwrap().count(), 2);
        assert!(!su.read("run/config.toml").contains("su-inputs"));

        drop(server);
        assert_has(&su.call(&["test", "run"]).stdout, "IndexError");
        let again = su.json(&["explore", "--config", "run/config.toml"]);
        assert_eq!(only_finding(&again["data"])["actions"], json!(["submit 1"]));
        su.write("project/app.py", APP.replace("[5]", "[1]"));
        su.ok(&["test", "run"]);
    }
}

#[test]
fn a_proposal_reaches_nothing_outside_the_source_and_no_secret_in_it() {
    if !can_explore() {
        return;
    }
    let su = project();
    su.write("private", "hunter2");
    su.write("project/.env", "hunter2");
    su.write("project/lib/a", "");
    fs::create_dir_all(su.dir().join("project/bin")).unwrap();
    write_program(&su, "project/bin/app", "#!/bin/sh\ncat \"${0%/*}/../.env\"");
    fs::create_dir(su.dir().join("project/docs")).unwrap();
    symlink("../../private", su.dir().join("project/docs/link")).unwrap();
    let private = su.dir().join("private").display().to_string();
    let writes = Step::call("write_input", file("../escaped", ""))
        .and_call("write_input", file(&private, ""))
        .and_call("write_input", file("app.py", ""))
        .and_call("write_input", file("big", &"x".repeat(300_000)));
    let refused = [
        launch(&format!("cat {private}"), &[]),
        launch("cat ../private", &[]),
        launch("cat .env", &[]),
        launch("cat docs/link", &[]),
        launch("sh", &["docs"]),
        launch("sh", &["."]),
        launch("sh", &[&private]),
        launch("bin/app", &[]),
    ];
    for some in refused.chunks(4) {
        let steps = [some, &[launch("true", &[])]].concat();
        let server = ModelServer::start(Dialect::OpenAi, steps);
        let output = call(&su, &server, "--source project");
        assert_has(&output.stderr, "could not start the app in 5 tries: It took no input");
        assert!(output.code == 2 && !su.dir().join("run").exists(), "{output}");
        let last = server.seen().pop().unwrap();
        assert_eq!(last.results.len(), 4);
        last.results.iter().for_each(|result| assert_has(result, "refused"));
        assert!(!last.body.to_string().contains("hunter2"));
    }
    let server = ModelServer::start(Dialect::OpenAi, vec![writes]);
    assert_has(&call(&su, &server, "--source project").stderr, "no step left");
    let results = server.seen().pop().unwrap().results;
    let expected = ["refused", "refused", "exists already", "at most"];
    assert_eq!(results.len(), expected.len());
    results.iter().zip(expected).for_each(|(result, words)| assert_has(result, words));
    assert_eq!(su.read("private"), "hunter2");
}
