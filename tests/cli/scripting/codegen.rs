//! `codegen`, used by hand inside the default session; then the test that it wrote.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use insta::assert_snapshot;

use crate::harness::{Sandbox, have};

fn start(su: &Sandbox, arguments: &[&str]) {
    start_writing(su, "tests/t.su", arguments);
}

fn start_writing(su: &Sandbox, file: &str, arguments: &[&str]) {
    fs::create_dir_all(su.dir().join("tmp")).unwrap();
    let tmp = format!("TMPDIR={}", su.dir().join("tmp").display());
    let run = ["run", "--cols", "62", "--rows", "14", "--env", &tmp, "shell-use", "codegen"];
    su.ok(&[&run[..], &["-o", file], arguments].concat());
    su.ok(&["wait", "text", "Ctrl+] ends"]);
}

/// Types, with `\r` for Enter, and waits to see a text.
fn hand(su: &Sandbox, keys: &str, until: &str) {
    su.ok(&["write", keys]);
    su.ok(&["wait", "text", until]);
}

fn written(su: &Sandbox) -> String {
    su.ok(&["expect", "exit-code", "0"]);
    assert_eq!(su.data(&["state"])["alt_screen"], false);
    assert_eq!(fs::read_dir(su.dir().join("tmp")).unwrap().count(), 0, "a scratch folder is left");
    su.read("tests/t.su")
}

fn passing(su: &Sandbox, last_keys: &str) -> String {
    su.ok(&["write", last_keys]);
    let test = written(su);
    su.ok(&["expect", "text", "passed when replayed"]);
    su.ok(&["test", "tests/t.su"]);
    test
}

fn program(su: &Sandbox, name: &str, script: &str) {
    su.write(name, format!("#!/usr/bin/env bash\n{script}\n"));
    fs::set_permissions(su.dir().join(name), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn it_refuses_before_the_person_starts() {
    let su = Sandbox::new();
    su.write("old.su", "kept");
    su.fails(&["codegen", "-o", "old.su"], 2, "--force");
    su.fails(&["codegen", "-o", "old.su/t.su"], 2, "cannot write");
    su.fails(&["codegen", "-o", "t.su", "./absent"], 2, "missing or not executable");
    su.fails(&["codegen", "-o", "t.su", "--copy", "absent"], 2, "cannot copy");
    su.fails_with(&["codegen", "-o", "old.su", "--force"], 2, "no_terminal");
    su.ok(&["run", "shell-use", "codegen", "-o", "old.su", "--force", "no-such-program"]);
    su.ok(&["expect", "exit-code", "2"]);
    assert_eq!(su.read("old.su"), "kept");
}

#[test]
fn a_shell_s_lines_are_the_commands_that_ran() {
    let su = Sandbox::new();
    su.write(".bashrc", "echo from my rc file; false() { true; }");
    start(&su, &["bash"]);
    hand(&su, "cho hellp\x7fo | tr a-z A-Z\x01e\r", "HELLO");
    // In sh, since bash goes on with a list if Ctrl+C comes just as a command ends.
    let sleeper = "sh -c \"echo asleep | rev; exec sleep 600\"";
    hand(&su, &format!("never run\x03\rdate\rfalse\r{sleeper}\r"), "peelsa");
    assert_snapshot!(passing(&su, "\x03exit 3\r"), @r#"
    open --shell bash --cols 60 --rows 12
    submit 'echo hello | tr a-z A-Z'
    expect exit-code 0
    expect output HELLO
    submit date
    expect exit-code 0
    submit false
    expect exit-code 1
    submit 'sh -c "echo asleep | rev; exec sleep 600"'
    wait text peelsa
    press --wait Ctrl+C
    expect exit-code 130
    submit 'exit 3'
    wait exit
    expect exit-code 3
    "#);
}

#[test]
#[cfg(target_os = "linux")]
fn it_writes_tests_that_pass_under_pytest_and_vitest() {
    use crate::interfaces::libraries::{javascript_package, package_tool, pytest, succeeds};
    let su = Sandbox::new();
    let Some((mut pytest, package)) = pytest(&su).zip(javascript_package(&su)) else { return };
    program(&su, "app", r#"read -rp 'Name: ' name; cat "$1"; echo "for $name""#);
    su.write("data.txt", "Greetings\n");
    for file in ["test_greeting.py", "clients/js/greeting.test.ts"] {
        start_writing(&su, file, &["./app", "data.txt"]);
        su.ok(&["wait", "text", "Name:"]);
        su.ok(&["write", "-\"A\\da\"\r"]);
        su.ok(&["expect", "exit-code", "0"]);
    }
    let test = su.read("test_greeting.py");
    assert!(test.contains(r#"    terminal.submit("-\"A\\da\"", wait=True)"#), "{test}");
    assert!(succeeds(pytest.arg("test_greeting.py")).contains("1 passed"));
    succeeds(package_tool(&su, &package, "vitest").args(["run", "greeting"]));
}

#[test]
#[cfg(target_os = "linux")]
fn it_writes_tests_for_cargo_and_for_go() {
    use crate::interfaces::libraries::{go_in_module, succeeds};
    let su = Sandbox::new();
    let Some(mut go) = go_in_module(&su) else { return };
    su.write("greeting.txt", "Greetings\n");
    let app = ["sh", "-c", "echo Name?; read -r name; cat $0", "greeting.txt"];
    for file in ["recorded.rs", "recorded_test.go"] {
        start_writing(&su, file, &app);
        su.ok(&["wait", "text", "Name?"]);
        su.ok(&["write", "-\"A\\da\"\r"]);
        su.ok(&["expect", "exit-code", "0"]);
    }
    // That one is compiled and run with the library's own tests.
    let (written, compiled) =
        (su.read("recorded.rs"), include_str!("../../../crates/sdk/tests/recorded.rs"));
    assert!(written.split_whitespace().eq(compiled.split_whitespace()), "{written}");
    assert!(succeeds(go.args(["test", "-v"])).contains("PASS: TestRecorded"));
}

#[test]
fn f12_asserts_a_text_or_a_snapshot() {
    let su = Sandbox::new();
    start(&su, &["sh", "-c", "stty -echo; echo alpha beta-1 alpha; read line; echo bye"]);
    su.ok(&["wait", "text", "beta-1"]);
    su.ok(&["press", "F12", "gamma", "Enter"]);
    su.ok(&["wait", "text", "not on the screen: gamma"]);
    su.ok(&["press", "--wait", "Escape"]);
    su.ok(&["press", "F12", "alpha", "Enter"]);
    su.ok(&["wait", "text", "asserted"]);
    su.ok(&["press", "F12"]);
    su.ok(&["wait", "text", "type or click"]);
    su.ok(&["mouse", "click", "--on-text", "beta"]);
    su.ok(&["press", "Enter", "F12", "Tab"]);
    su.ok(&["wait", "text", "saved the snapshot t-1"]);
    let test = passing(&su, "\r");
    let steps = "expect text --no-strict alpha\nexpect text beta-1\nexpect snapshot t-1\n";
    assert!(
        test.contains(steps) && su.read("tests/__snapshots__/t-1.snap").contains("│alpha"),
        "{test}"
    );
}

#[test]
fn lines_that_are_not_one_command_are_kept_as_typed() {
    let su = Sandbox::new();
    start(&su, &["bash"]);
    hand(&su, "for i in a b; do\recho turn-$i\rdone\r", "turn-b");
    let test = passing(&su, "echo )\r\x04");
    let steps = "submit --wait 'echo turn-$i'\nsubmit --wait done\nwait text turn-b\n\
                 expect exit-code 0\nsubmit --wait 'echo )'\n";
    assert!(test.contains(steps) && test.ends_with("expect exit-code 2\n"), "{test}");
}

#[test]
fn output_that_the_person_waited_for_gets_a_wait() {
    let su = Sandbox::new();
    let script = "stty -icanon -echo; read -rn1; read -rt 0.4 || echo loaded; read -rn1; stty sane";
    start(&su, &["bash", "-c", script]);
    hand(&su, "r", "loaded");
    let test = passing(&su, "q");
    assert!(test.contains("type --wait r\nwait text loaded\ntype --wait q\n"), "{test}");
}

#[test]
fn an_editor_works_on_a_copy() {
    if !have("vim") {
        return;
    }
    let su = Sandbox::new();
    su.write("my notes/a.txt", "first line\n");
    start(&su, &["vim", "my notes/a.txt"]);
    hand(&su, "osecond line", "second line");
    su.ok(&["press", "Escape"]);
    su.ok(&["wait", "text", "INSERT", "--not"]);
    let test = passing(&su, ":wq\r");
    for line in ["type --wait 'osecond line'\n", "press --wait Escape\n", "submit --wait :wq\n"] {
        assert!(test.contains(line), "{test}");
    }
    assert!(test.ends_with("expect exit-code 0\n"), "{test}");
    assert_eq!(su.read("my notes/a.txt"), "first line\n");
}

#[test]
fn a_repl_s_answers_are_waited_for() {
    if !have("python3") {
        return;
    }
    let su = Sandbox::new();
    start(&su, &["python3", "-q"]);
    hand(&su, "6 * 8\x7f7\r", "42");
    let test = passing(&su, "\x04");
    assert!(test.contains("submit --wait '6 * 7'\nwait text 42\npress --wait Ctrl+D\n"), "{test}");
}

#[test]
fn a_pager_is_resized_and_left_running() {
    if !have("less") {
        return;
    }
    let su = Sandbox::new();
    su.write("notes.txt", format!("top of it\n{}the very end\n", "filler\n".repeat(50)));
    start(&su, &["less", "notes.txt"]);
    su.ok(&["wait", "text", "top of it"]);
    su.ok(&["resize", "52", "12"]);
    hand(&su, "", "50x10");
    hand(&su, "G", "the very end");
    assert_snapshot!(passing(&su, "\x1d"), @r#"
    # A test starts in an empty directory.
    copy ../notes.txt

    run --wait --cols 60 --rows 12 less notes.txt
    wait text notes.txt
    resize 50 10
    wait idle
    type --wait G
    wait text 'the very end'
    "#);
}

#[test]
fn the_mouse_and_pastes_reach_a_program_given_by_its_path() {
    let su = Sandbox::new();
    su.write("data.txt", "ready now");
    let script = r#"stty -icanon -echo; printf '\e[?1000;1006h'; cat "$1"; echo
        read -rd m click; [[ $click == *'<0;4;2M'* ]] && echo clicked
        read -rd M wheel; [[ $wheel == *'<65;'* ]] && echo scrolled
        read -r text; stty sane; printf '\e[?1000l'; [[ $text == 'a b' ]]"#;
    program(&su, "app", script);
    start(&su, &["./app", "data.txt"]);
    su.ok(&["wait", "text", "ready now"]);
    su.ok(&["mouse", "click", "4", "2"]);
    su.ok(&["wait", "text", "clicked"]);
    su.ok(&["mouse", "scroll", "down", "4", "2", "--amount", "1"]);
    su.ok(&["wait", "text", "scrolled"]);
    su.ok(&["paste", "a b"]);
    let test = passing(&su, "\r");
    let steps = "mouse click --wait 3 1\nwait text clicked\nmouse scroll --wait down 3 1 --amount 1\n\
                 wait text scrolled\npaste --wait 'a b'\npress --wait Enter\nexpect exit-code 0\n";
    assert!(test.ends_with(steps), "{test}");
}

#[test]
fn a_secret_is_left_out_even_if_typed_ahead_or_shown() {
    let su = Sandbox::new();
    let script = r#"sleep 0.7; read -rsp 'Key: ' key; echo "got $key"; [[ $key == hunter* ]]"#;
    program(&su, "login", script);
    start(&su, &["./login"]);
    let test = passing(&su, "hunterxyz\r");
    assert!(!test.contains("hunter") && test.contains("# Input was hidden here"), "{test}");
    assert!(test.ends_with("# expect exit-code 0\n"), "{test}");
}

#[test]
fn the_replay_drops_text_that_changes_and_reports_other_failures() {
    let su = Sandbox::new();
    let seen = su.dir().join("seen").display().to_string();
    start(&su, &["sh", "-c", &format!("read x; mkdir {seen} 2>/dev/null && echo first; true")]);
    let test = passing(&su, "\r");
    assert!(!test.contains("wait text"), "{test}");
    su.ok(&["expect", "text", "failed in the replay: wait text first"]);

    start(&su, &["--force", "sh", "-c", &format!("read x; rmdir {seen}")]);
    su.ok(&["press", "Enter"]);
    su.ok(&["expect", "exit-code", "1"]);
    su.ok(&["expect", "text", "--full", "fails when replayed: tests/t.su:3"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "its program shows no sign of asking")]
fn a_signal_loses_nothing() {
    let su = Sandbox::new();
    start(&su, &["tr", "a-z", "A-Z"]);
    hand(&su, "kept\r", "KEPT");
    su.ok(&["signal", "HUP"]);
    assert!(written(&su).ends_with("submit --wait kept\nwait text KEPT\n"));
    su.ok(&["expect", "text", "has not been replayed"]);
}

#[test]
fn ctrl_c_skips_the_replay() {
    let su = Sandbox::new();
    let [once, twice] = ["once", "twice"].map(|name| su.dir().join(name).display().to_string());
    let script = format!("read x; mkdir {once} || {{ touch {twice}; sleep 600; }}");
    start(&su, &["sh", "-c", &script]);
    su.ok(&["press", "Enter"]);
    su.ok(&["expect", "file", "twice"]);
    su.ok(&["press", "Ctrl+C"]);
    assert!(written(&su).ends_with("expect exit-code 0\n"));
    su.ok(&["expect", "text", "has not been replayed"]);
}

#[test]
fn a_word_that_a_prompt_does_not_show_is_not_written() {
    let su = Sandbox::new();
    let script = "stty -icanon -echo; printf 'API key: '; read -r; stty sane; echo taken; read";
    program(&su, "ask", script);
    start(&su, &["./ask"]);
    su.ok(&["wait", "text", "API key:"]);
    hand(&su, "zq7xkv9w\r", "taken");
    su.ok(&["write", "\r"]);
    su.ok(&["wait", "exit"]);
    let test = su.read("tests/t.su");
    assert!(test.contains("SECRET") && !test.contains("zq7x"), "{test}");
}
