//! The agent at a terminal, where the test is the person.

use serde_json::json;

use super::{AgentFixture, exec, step, write};
use crate::harness::eventually;
use crate::helpers::model_server::Step;

impl AgentFixture {
    #[track_caller]
    fn answer(&self, question: &str, answer: &str) {
        self.sees(question);
        self.su.ok(&["submit", answer]);
    }

    /// Once the agent is back at its prompt.
    #[track_caller]
    pub(super) fn enter(&self, line: &str) {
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
    let fixture = AgentFixture::calling(&[
        exec("touch yes"),
        exec("touch no \x1b[2K\r"),
        write("file", "proposed\n"),
        twice.clone(),
        twice,
        write("late", "ours\n"),
    ]);
    fixture.at_terminal(&["Go"]);
    fixture.answer("Allow?", "y");
    fixture.sees("touch no \u{fffd}[2K");
    fixture.answer("Allow?", "");
    fixture.sees("+proposed");
    fixture.answer("Allow?", "use another name");
    fixture.answer("[a]lways for this command", "a");
    fixture.sees("+ours");
    fixture.su.write("late", "theirs\n");
    fixture.answer("Allow?", "y");
    fixture.su.ok(&["expect", "exit-code", "0"]);
    fixture.su.ok(&["expect", "text", "Finished."]);
    let (done, refused) = ("completed", "refused by the person");
    fixture
        .has_results(&[done, refused, "says: use another name", done, done, "changed meanwhile"]);
    assert!(fixture.exists("yes") && !fixture.exists("no") && !fixture.exists("file"));
    assert_eq!([fixture.su.read("twice"), fixture.su.read("late")], ["x\nx\n", "theirs\n"]);
}

#[test]
fn what_was_typed_before_a_question_is_no_answer() {
    let fixture = AgentFixture::calling(&[
        ("expect", json!({ "action": "file", "path": "go" })),
        exec("touch x"),
    ]);
    fixture.at_terminal(&["Go"]);
    fixture.answer("expect file", "y");
    fixture.su.write("go", "");
    fixture.answer("Allow?", "n");
    fixture.su.ok(&["expect", "exit-code", "0"]);
    assert!(!fixture.exists("x"));
}

#[test]
fn a_password_goes_from_the_person_to_the_program() {
    let ask =
        "until read -rsp 'Passwort: ' p; [ $p = \"$(cat right)\" ]; do echo; done; echo opened";
    let fixture = AgentFixture::calling(&[
        exec(ask),
        exec("read -rsp 'Again: ' p; echo got $p > /dev/stdout"),
    ]);
    fixture.su.write("right", "hunter2");
    fixture.at_terminal(&["Go", "--yes"]);
    fixture.answer("the model will not see it", "wrong-one");
    fixture.answer("the model will not see it", "hunter2");
    fixture.answer("the model will not see it", "echoed-back");
    fixture.su.ok(&["expect", "exit-code", "0"]);
    fixture.has_results(&["\nopened", "got [password]"]);
    let everything =
        fixture.server.seen().pop().unwrap().body.to_string() + &fixture.su.ok(&["text"]);
    for password in ["wrong-one", "hunter2", "echoed-back"] {
        assert!(!everything.contains(password), "{everything}");
    }
    assert!(!fixture.has_stored("hunter2"));
}

#[test]
fn the_prompt_has_its_commands() {
    let fixture = AgentFixture::new(vec![
        step(write("a", "x")),
        Step::say("Written."),
        Step::say("A file was written."),
        Step::say("Noted."),
    ]);
    fixture.at_terminal(&["--yes"]);
    for (line, shown) in [
        ("/help", "/compact"),
        ("/frob", "is not a command"),
        ("/compact", "nothing to summarise"),
        ("/tmp/a is wanted", "Written."),
        ("/compact", "the context went from"),
        ("/undo", "removed a"),
        ("/model other", "other at http"),
        ("And now?", "Noted."),
    ] {
        fixture.enter(line);
        fixture.sees(shown);
    }
    fixture.enter("/exit");
    fixture.su.ok(&["expect", "exit-code", "0"]);
    let last = fixture.server.seen().pop().unwrap();
    assert_eq!(last.body["model"], "other");
    let prompts = last.prompts.join("\n");
    assert!(prompts.contains("A file was written.") && prompts.contains("undid"), "{prompts}");
    assert!(!fixture.exists("a") && !prompts.contains("is wanted"));
}

#[test]
fn ctrl_c_cancels_a_turn_and_the_person_can_take_over() {
    let fixture = AgentFixture::new(vec![
        Step::hang(),
        step(exec("sh -c 'touch started; exec sleep 600'")).and_call("exec", exec("touch never").1),
        step(exec("printenv MINE")),
        Step::say("I see it."),
    ]);
    fixture.at_terminal(&["--yes"]);
    fixture.enter("Think");
    fixture.server.wait_for_requests(1);
    fixture.su.ok(&["press", "Ctrl+C"]);
    fixture.sees("! cancelled");
    fixture.enter("Sleep");
    fixture.su.ok(&["expect", "file", "started"]);
    fixture.su.ok(&["press", "Ctrl+C"]);
    fixture.sees("! cancelled");

    let session = fixture.own_session();
    fixture.su.ok(&["--session", &session, "expect", "exit-code", "130"]);
    let monitor = |args: &[&str]| fixture.su.ok(&[&["--session", "m"], args].concat());
    monitor(&["run", "shell-use", "--session", &session, "monitor", "--interactive"]);
    monitor(&["wait", "text", "leaves"]);
    monitor(&["submit", "export MINE=typed; touch done"]);
    fixture.su.ok(&["expect", "file", "done"]);
    fixture.enter("Look");
    fixture.sees("I see it.");
    fixture.has_results(&["cancelled", "not done", "typed"]);
    assert!(!fixture.exists("never"));

    fixture.su.ok(&["signal", "TERM"]);
    fixture.su.ok(&["expect", "exit-code", "130"]);
    eventually("its session is closed", || !fixture.su.ok(&["sessions"]).contains('@'));
}
