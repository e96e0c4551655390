//! No test passes on a program that has crashed, and no snapshot is written from one.

use serde_json::{Value, json};

use super::{column, run, suite};
use crate::corpus::NODE_MODULES_VARIABLE;
use crate::harness::{Sandbox, have, skip};

const TEXTUAL: &str = r#"
import time
from textual.app import App
from textual.widgets import Input, Label
class Notes(App):
    BINDINGS = [("f2", "save")]
    def compose(self):
        yield Label("ready")
        yield Input(placeholder="name")
    def action_save(self):
        1 / 0
    def key_f3(self):
        time.sleep(1.5)
        self.action_save()
    def key_f4(self):
        self.set_timer(2, self.action_save)
Notes().run()
"#;
const INK: &str = r#"
import React from "react";
import { render, Text, useInput } from "ink";
function App() {
  const [pressed, press] = React.useState(false);
  useInput(() => press(true));
  if (pressed) throw new TypeError("no such item");
  return React.createElement(Text, null, "ready");
}
render(React.createElement(App));
"#;

/// Each test's name, and its failure's message or null.
fn outcomes(su: &Sandbox, args: &[&str]) -> Vec<(Value, Value)> {
    let (_, data) = run(su, args);
    let messages = column(&data, "failure").into_iter().map(|mut it| it["message"].take());
    column(&data, "name").into_iter().zip(messages).collect()
}

/// A test that is named `passes…` must, and any other must fail with its name in the message.
#[track_caller]
fn go_as_named(su: &Sandbox) {
    let outcomes = outcomes(su, &[]);
    assert!(!outcomes.is_empty());
    for (name, message) in &outcomes {
        let name = name.as_str().unwrap().split(" #").next().unwrap();
        let is_right = message.as_str().map_or(name.starts_with("passes"), |it| it.contains(name));
        assert!(is_right, "{name}: {message}");
    }
}

#[test]
fn a_crash_fails_its_test_unless_that_exit_is_asserted() {
    let script = r#"
test SIGSEGV
run --wait sh -c 'echo up; read line; kill -SEGV $$'
press Enter
test "SIGABRT #closed"
submit --session other --wait true
test "ZeroDivisionError #in a shell, before other commands"
open
submit --wait 'python3 -c 1/0'
exec true
test "KeyError #replaced"
run --wait python3 -c '{}[1]'
open
test "passes with an exception that the program has handled"
run --wait python3 -c $'import traceback\ntry: {}[1]\nexcept Exception: traceback.print_exc()'
test "SyntaxError"
run --wait python3 -c 'def x('
test "ZeroDivisionError #as the cause of a failed step"
run python3 -c 1/0
expect text absent
test "passes with its exit asserted"
run python3 -c 1/0
expect exit-code 1
test "passes with its crash asserted"
run --wait sh -c 'kill -SEGV $$'
expect crash
test "has not crashed"
run --wait false
expect crash
test "passes with a traceback in a REPL, and one that is only printed"
run --wait python3 -q
submit --wait 1/0
press --wait Ctrl+D
open
exec 'python3 -c 1/0 2>log; cat log'
"#
    .replace(
        "submit --session other --wait true",
        "run --session b --wait sh -c 'kill -ABRT $$'\nclose --all",
    );
    if have("python3") {
        go_as_named(&suite(&[("a.su", &script)]));
    }
}

#[test]
fn an_uncaught_error_of_any_language_is_a_crash_and_a_report_on_other_code_is_not() {
    let script = r#"
test "uncaught error at -e:1: -e:1:in"
run ruby -e 'raise "boom"'
test "NoMethodError #with a suggestion after it, from a full-screen app"
run --wait ruby -e 'print "\e[?1049hmenu"; at_exit { print "\e[?1049l" }; gets.lenght'
submit x
expect text --not 'Save failed'
test "uncaught error at -e:1: boom at -e line 1. #in a shell"
open
submit --wait 'perl -e "die q(boom)"'
test "unbound variable"
run bash -uc 'echo $nothing'
test "passes with its exit asserted"
run ruby -e 'raise "boom"'
expect exit-code 1
test "has failed with exit code 255 #with a message for its user"
run perl -e 'die "bad value in settings.ini line 3\n"'
test "passes when it is interrupted"
run --wait ruby -e 'gets'
press Ctrl+C
wait exit
test "has failed with exit code 1 #with a syntax error in other code"
run cc -x c -c -o /dev/null /etc/passwd
test "has failed with exit code 1 #as a test runner"
run ruby -e 'require "minitest/autorun"; describe(1) { it("x") { raise "boom" } }'
"#;
    if have("ruby") && have("perl") && have("cc") {
        go_as_named(&suite(&[("a.su", script)]));
    }
}

#[test]
fn no_snapshot_is_written_from_a_program_that_failed() {
    let script = "test \"exit code 2\"\nrun --wait sh -c 'exit 2'\nexpect snapshot failed\n\
                  test \"exit code 127\"\nopen\nsubmit --wait no-such-app\nexpect snapshot failed\n\
                  test passes\nrun --wait sh -c 'exit 2'\nexpect exit-code 2\nexpect snapshot meant\n";
    let su = suite(&[("a.su", script)]);
    go_as_named(&su);
    assert_eq!(run(&su, &["-u"]).1["failed"], 2);
    su.ok(&["run", "--wait", "false"]);
    su.fails(&["expect", "snapshot", "failed"], 1, "no snapshot was written");
    assert_eq!(std::fs::read_dir(su.dir().join("__snapshots__")).unwrap().count(), 1);
    su.ok(&["expect", "snapshot", "-u", "failed"]);
}

#[test]
fn a_textual_app_that_raises_fails_and_its_blinking_cursor_has_one_snapshot() {
    let Ok(python) = std::env::var("SHELL_USE_TEST_TEXTUAL_PYTHON") else {
        skip("Textual in $SHELL_USE_TEST_TEXTUAL_PYTHON");
        return;
    };
    let script = format!(
        "copy notes.py\nrun --wait --cols 40 --rows 5 {python} notes.py\n\
         test ZeroDivisionError\npress F2\nexpect text --not 'Save failed'\n\
         test \"ZeroDivisionError #with exit code 0\"\npress --wait F2\nexpect exit-code 0\n\
         test \"ZeroDivisionError #after a pause\"\npress F3\n\
         test \"ZeroDivisionError #on a timer that the cursor's hides\"\npress F4\n\
         test \"passes at once\"\nexpect snapshot first --include-colors --timeout 30000\n\
         test \"passes in the other phase\"\nonce sleep 0.6\nexpect snapshot second --include-colors --timeout 30000\n"
    );
    let su = suite(&[("a.su", &script), ("notes.py", TEXTUAL)]);
    go_as_named(&su);
    assert_eq!(su.read("__snapshots__/first.snap"), su.read("__snapshots__/second.snap"));
}

#[test]
fn an_ink_component_that_throws_is_a_crash() {
    let Ok(modules) = std::env::var(NODE_MODULES_VARIABLE) else {
        skip(NODE_MODULES_VARIABLE);
        return;
    };
    let su = suite(&[("app.mjs", INK)]);
    std::os::unix::fs::symlink(modules, su.dir().join("node_modules")).unwrap();
    su.ok(&["run", "--wait", "--cols", "40", "node", "app.mjs"]);
    su.ok(&["press", "--wait", "x"]);
    assert_eq!(su.get("exit-code"), json!(0));
    su.fails(&["expect", "no-crash"], 1, "Ink error at app.mjs:7: no such item");
}
