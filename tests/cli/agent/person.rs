//! The agent at a terminal, where the test is the person.

use serde_json::json;

use super::{Rig, exec, step, write};
use crate::harness::eventually;
use crate::model_server::Step;

impl Rig {
    #[track_caller]
    fn answer(&self, question: &str, answer: &str) {
        self.sees(question);
        self.su.ok(&["submit", answer]);
    }

    /// Once the agent is back at its prompt.
    #[track_caller]
    fn enter(&self, line: &str) {
        self.su.ok(&["wait", "text", "--regex", r"agent> ?\s*\z"]);
        self.su.ok(&["submit", line]);
    }

    fn own_session(&self) -> String {
        self.su.ok(&["sessions"]).lines().find(|name| name.contains('@')).unwrap().into()
    }
}

#[test]
fn it_asks_before_each_action() {
    let twice = exec("echo x >> twice");
    let rig = Rig::calling(&[
        exec("touch yes"),
        exec("touch no \x1b[2K\r"),
        write("file", "proposed\n"),
        twice.clone(),
        twice,
        write("late", "ours\n"),
    ]);
    rig.at_terminal(&["Go"]);
    rig.answer("Allow?", "y");
    rig.sees("touch no \u{fffd}[2K");
    rig.answer("Allow?", "");
    rig.sees("+proposed");
    rig.answer("Allow?", "use another name");
    rig.answer("[a]lways for this command", "a");
    rig.sees("+ours");
    rig.su.write("late", "theirs\n");
    rig.answer("Allow?", "y");
    rig.su.ok(&["expect", "exit-code", "0"]);
    rig.su.ok(&["expect", "text", "Finished."]);
    let (done, refused) = ("completed", "refused by the person");
    rig.has_results(&[done, refused, "says: use another name", done, done, "changed meanwhile"]);
    assert!(rig.exists("yes") && !rig.exists("no") && !rig.exists("file"));
    assert_eq!([rig.su.read("twice"), rig.su.read("late")], ["x\nx\n", "theirs\n"]);
}

#[test]
fn what_was_typed_before_a_question_is_no_answer() {
    let rig =
        Rig::calling(&[("expect", json!({ "action": "file", "path": "go" })), exec("touch x")]);
    rig.at_terminal(&["Go"]);
    rig.answer("expect file", "y");
    rig.su.write("go", "");
    rig.answer("Allow?", "n");
    rig.su.ok(&["expect", "exit-code", "0"]);
    assert!(!rig.exists("x"));
}

#[test]
fn a_password_goes_from_the_person_to_the_program() {
    let ask =
        "until read -rsp 'Passwort: ' p; [ $p = \"$(cat right)\" ]; do echo; done; echo opened";
    let rig = Rig::calling(&[exec(ask), exec("read -rsp 'Again: ' p; echo got $p > /dev/stdout")]);
    rig.su.write("right", "hunter2");
    rig.at_terminal(&["Go", "--yes"]);
    rig.answer("unseen by the model", "wrong-one");
    rig.answer("unseen by the model", "hunter2");
    rig.answer("unseen by the model", "echoed-back");
    rig.su.ok(&["expect", "exit-code", "0"]);
    rig.has_results(&["\nopened", "got [password]"]);
    let everything = rig.server.seen().pop().unwrap().body.to_string() + &rig.su.ok(&["text"]);
    for password in ["wrong-one", "hunter2", "echoed-back"] {
        assert!(!everything.contains(password), "{everything}");
    }
    assert!(!rig.has_stored("hunter2"));
}

#[test]
fn the_prompt_has_its_commands() {
    let rig = Rig::new(vec![
        step(write("a", "x")),
        Step::say("Written."),
        Step::say("A file was written."),
        Step::say("Noted."),
    ]);
    rig.at_terminal(&["--yes"]);
    for (line, shown) in [
        ("/help", "/compact"),
        ("/frob", "is no command"),
        ("/compact", "nothing to summarise"),
        ("/tmp/a is wanted", "Written."),
        ("/compact", "the context went from"),
        ("/undo", "removed a"),
        ("/model other", "other at http"),
        ("And now?", "Noted."),
    ] {
        rig.enter(line);
        rig.sees(shown);
    }
    rig.enter("/exit");
    rig.su.ok(&["expect", "exit-code", "0"]);
    let last = rig.server.seen().pop().unwrap();
    assert_eq!(last.body["model"], "other");
    let prompts = last.prompts.join("\n");
    assert!(prompts.contains("A file was written.") && prompts.contains("undid"), "{prompts}");
    assert!(!rig.exists("a") && !prompts.contains("is wanted"));
}

#[test]
fn ctrl_c_cancels_a_turn_and_the_person_can_take_over() {
    let rig = Rig::new(vec![
        Step::hang(),
        step(exec("sh -c 'touch started; exec sleep 600'")).and_call("exec", exec("touch never").1),
        step(exec("printenv MINE")),
        Step::say("I see it."),
    ]);
    rig.at_terminal(&["--yes"]);
    rig.enter("Think");
    rig.server.wait_for_requests(1);
    rig.su.ok(&["press", "Ctrl+C"]);
    rig.sees("! cancelled");
    rig.enter("Sleep");
    rig.su.ok(&["expect", "file", "started"]);
    rig.su.ok(&["press", "Ctrl+C"]);
    rig.sees("! cancelled");

    let session = rig.own_session();
    rig.su.ok(&["--session", &session, "expect", "exit-code", "130"]);
    let monitor = |args: &[&str]| rig.su.ok(&[&["--session", "m"], args].concat());
    monitor(&["run", "shell-use", "--session", &session, "monitor", "--interactive"]);
    monitor(&["wait", "text", "leaves"]);
    monitor(&["submit", "export MINE=typed; touch done"]);
    rig.su.ok(&["expect", "file", "done"]);
    rig.enter("Look");
    rig.sees("I see it.");
    rig.has_results(&["cancelled", "not done", "typed"]);
    assert!(!rig.exists("never"));

    rig.su.ok(&["signal", "TERM"]);
    rig.su.ok(&["expect", "exit-code", "130"]);
    eventually("its session is closed", || !rig.su.ok(&["sessions"]).contains('@'));
}
