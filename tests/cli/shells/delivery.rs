//! A command runs as given or not at all, and its caller gets its result and no other.

use serde_json::json;

use crate::harness::{Output, Sandbox, have};

fn with_rc(shell: &str, rc: &str) -> Option<Sandbox> {
    let su = have(shell).then(Sandbox::new)?;
    su.write(&format!(".{shell}rc"), rc);
    su.write(".local/share/fish/generated_completions/none", "");
    Some(su)
}

fn signal_shell(su: &Sandbox, signal: &str) {
    let pid = su.data(&["open", "--reuse"])["shell_pid"].to_string();
    assert!(
        su.program("sh").args(["-c", &format!("kill -{signal} {pid}")]).status().unwrap().success()
    );
}

#[test]
fn a_question_in_an_rc_file_is_reported_and_takes_no_command() {
    for (shell, rc) in [("zsh", r#"read -k 1 "?update? ""#), ("bash", "read -n 1 -p 'update? '")] {
        let Some(su) = with_rc(shell, rc) else { continue };
        let opened = su.json(&["open", "--shell", shell]);
        assert!(opened["data"]["ready"] == false && opened["note"].to_string().contains("update?"));
        let data = &su.json(&["exec", "echo hi"])["data"];
        assert_eq!([&data["status"], &data["started"]], [&json!("needs_input"), &json!(false)]);
        su.fails(&["submit", "echo hi"], 1, "wait for one key");
        assert_eq!(su.data(&["submit", "--wait", "n"])["settled"], "prompt");
        assert_eq!(su.data(&["history"])["commands"], json!([]));
        assert_eq!(su.ok(&["exec", "echo ok"]), "ok");
    }
}

#[test]
fn a_question_about_the_line_is_needs_input() {
    let Some(su) = with_rc("zsh", "setopt correct") else { return };
    su.ok(&["open", "--shell", "zsh"]);
    let data = &su.json(&["exec", "ehco hi"])["data"];
    assert!(
        data["status"] == "needs_input" && data["prompt"].to_string().contains("correct"),
        "{data}"
    );
    su.ok(&["press", "--wait", "y"]);
    assert_eq!(su.get("output"), "hi");
}

#[test]
fn an_rc_file_that_starts_another_shell_gives_that_shell() {
    for (rc, shell) in [("exec fish", "fish"), ("zsh -f; exit", "zsh")] {
        let Some(su) = with_rc("bash", &format!("export FROM_RC=yes; {rc}")) else { return };
        if have(shell) {
            su.ok(&["open", "--shell", "bash"]);
            assert_eq!(
                su.ok(&["exec", &format!("test -n \"${}_VERSION\"", shell.to_uppercase())]),
                ""
            );
            assert_eq!(su.ok(&["exec", "echo $FROM_RC"]), "yes");
        }
    }
}

#[test]
fn an_rc_file_that_prevents_tracking_is_named() {
    for (shell, rc, cause) in [
        ("bash", "exec cat", "start cat"),
        ("bash", "exec sleep 100", "start sleep"),
        ("bash", "exec sh", "start sh"),
        ("bash", "exec script -q /dev/null", "start script"),
        ("bash", "[ $INNER ] || INNER=1 script -q /dev/null", "start script"),
        ("bash", "readonly PROMPT_COMMAND", "PROMPT_COMMAND is readonly"),
        ("bash", "readonly PS1", "PS1 is readonly"),
        ("zsh", "typeset -r precmd_functions", "precmd_functions is readonly"),
    ] {
        let Some(su) = with_rc(shell, rc) else { continue };
        assert!(su.call(&["open", "--shell", shell]).stderr.contains(cause), "{rc}");
        su.fails(&["exec", "touch ran"], 1, cause);
        su.fails(&["exec", "touch ran"], 1, "--no-rc");
        assert!(!su.dir().join("ran").exists());
    }
}

#[test]
fn a_readonly_history_file_stays_unchanged() {
    let Some(su) = with_rc("bash", "readonly HISTFILE=~/mine; PROMPT_COMMAND='history -a'") else {
        return;
    };
    su.write("mine", "old\n");
    su.ok(&["open", "--shell", "bash"]);
    assert_eq!(su.ok(&["exec", "echo secret"]), "secret");
    su.call(&["exec", "exit"]);
    assert_eq!(su.read("mine"), "old\n");
}

#[test]
fn a_command_that_a_stopped_shell_has_not_taken_never_runs() {
    let su = Sandbox::bash();
    signal_shell(&su, "STOP");
    let reply = su.json(&["exec", "--timeout", "50", "touch ran"]);
    assert!(reply["code"] == "not_run" && reply["data"]["started"] == false, "{reply}");
    su.fails_with(&["submit", "--timeout", "50", "--wait", "true"], 1, "timeout");
    su.ok(&["press", "--timeout", "50", "Ctrl+C"]);
    let callers = ["echo a", "echo b"].map(|command| su.spawn(&["exec", command]));
    signal_shell(&su, "CONT");
    assert_eq!(callers.map(|caller| Output::of(caller).stdout), ["a\n", "b\n"]);
    assert!(!su.dir().join("ran").exists());
}

#[test]
fn each_submit_gets_its_own_result() {
    let su = Sandbox::bash();
    su.ok(&["exec", "mkfifo gate"]);
    let first = su.spawn(&["--json", "submit", "--wait", "echo started; cat gate; false"]);
    su.ok(&["wait", "text", "--regex", "^started"]);
    su.ok(&["submit", "echo OTHER"]);
    su.write("gate", "MINE\n");
    let data = &Output::of(first).json()["data"];
    assert_eq!([&data["output"], &data["exit_code"]], [&json!("started\nMINE"), &json!(1)]);
}

#[test]
fn an_answer_to_a_question_that_has_gone_is_refused_once() {
    for after in ["", "; sleep 100", "; read -p 'Delete all? ' sure"] {
        let su = Sandbox::bash();
        let command = format!(
            "timeout --foreground .5 sh -c 'printf Password:; read p'; echo; echo over{after}"
        );
        assert_eq!(su.json(&["exec", &command])["data"]["status"], "needs_input");
        su.ok(&[
            "wait",
            "text",
            "--regex",
            if after.contains("read") { "^Delete" } else { "^over" },
        ]);
        su.fails(&["submit", "--wait", "touch leaked"], 1, r#""Password:" is no longer waiting"#);
        assert!(!su.ok(&["text"]).contains("leaked"));
        su.ok(&["submit", "touch leaked"]);
    }
}

#[test]
fn what_a_command_leaves_of_an_answer_does_not_run() {
    let su = Sandbox::bash();
    su.call(&["exec", "read -n 1 key"]);
    assert!(
        su.call(&["submit", "--wait", "ytouch leaked"]).stderr.contains("did not wait for Enter")
    );
    assert_eq!(su.submit_and_wait("echo $key"), ("y".into(), 0));
    assert!(!su.dir().join("leaked").exists());
}

#[test]
fn ctrl_c_ends_all_of_a_commands_lines() {
    let su = Sandbox::bash();
    for reader in ["read line", "cat"] {
        su.fails(&["exec", &format!("{reader}\ntouch ran\ntouch ran")], 1, "waits for input");
        assert_eq!(su.data(&["press", "--wait", "Ctrl+C"])["exit_code"], 130);
        assert!(!su.dir().join("ran").exists());
    }
    assert_eq!(su.ok(&["exec", "(exit 130)\necho $?"]), "130");
}

#[test]
fn results_are_exact_without_a_prompt_or_our_hooks() {
    for (shell, rc, command) in [
        ("bash", "", "exec 2>/dev/null"),
        ("bash", "exec 2>errors", "true"),
        ("bash", "", "unset PROMPT_COMMAND"),
        ("zsh", "preexec() { { : *.nomatch } 2>/dev/null }", "true"),
    ] {
        let Some(su) = with_rc(shell, rc) else { continue };
        su.ok(&["open", "--shell", shell]);
        assert_eq!(su.ok(&["exec", command]), "");
        let data = &su.json(&["exec", "echo hi; (exit 7)"])["data"];
        assert_eq!(
            [&data["output"], &data["exit_code"]],
            [&json!("hi"), &json!(7)],
            "{rc}{command}"
        );
    }
}

#[test]
fn fish_does_not_expand_an_abbreviation() {
    let Some(su) = with_rc("fish", "") else { return };
    su.ok(&["open", "--shell", "fish"]);
    su.ok(&["exec", "abbr -a uname 'echo expanded'"]);
    assert_eq!(su.ok(&["exec", "uname"]), "Linux");
}

#[test]
fn output_with_no_newline_stays_on_the_screen() {
    let su = Sandbox::bash();
    su.ok(&["exec", "printf 'hi '"]);
    su.ok(&["exec", "echo next"]);
    assert_eq!(su.ok(&["text"]), "> printf 'hi '\nhi > echo next\nnext\n>");
}

#[test]
fn a_patch_comes_back_fit_to_apply() {
    if !have("git") {
        return;
    }
    let su = Sandbox::bash();
    let changed = format!("a  \n\n\tb\t\n\x0c\n{}\nend\n", "世".repeat(200));
    su.write("file", "a\n\n\tb\n\x0c\nend\n");
    su.ok(&["exec", "git init -q && git add file"]);
    su.write("file", &changed);
    su.write("patch", su.call(&["exec", "git diff"]).stdout);
    su.ok(&["exec", "git checkout -q file && git apply --whitespace=nowarn patch"]);
    assert_eq!(su.read("file"), changed);
}

#[test]
fn a_flood_keeps_its_blanks_and_loses_its_colours() {
    let su = Sandbox::new();
    su.ok(&["open", "--shell", "bash", "--cols", "30", "--rows", "3"]);
    let line = |n: usize, colour: &str| match n % 41 {
        0 => format!("{n}{colour} \n"),
        20 => format!("é{n}\t\n"),
        _ => format!("{n} {}\n", "ab ".repeat(n % 23)),
    };
    su.write("file", (0..9000).map(|n| line(n, "\x1b[38;5;9m")).collect::<String>());
    let expected: String = (0..9000).map(|n| line(n, "")).collect();
    assert!(su.call(&["exec", "--max-output", "0", "cat file"]).stdout == expected);
}

#[test]
fn a_program_that_dies_on_the_alternate_screen_shows_it() {
    let su = Sandbox::bash();
    let output =
        su.call(&["exec", r"echo before; printf '\033[?1049h\033[Hfatal: no config'; false"]);
    assert_eq!(output.stdout, "before\nfatal: no config\n");
    assert_eq!(su.ok(&["exec", "echo ok"]), "ok");
    let screen = su.ok(&["text"]);
    assert!(screen.contains("before\n") && screen.ends_with("> echo ok\nok\n>"), "{screen}");
}

#[test]
fn our_hooks_and_marks_never_show_or_end_a_command() {
    let su = Sandbox::bash();
    su.ok(&["exec", "set -v"]);
    assert_eq!(su.ok(&["exec", "echo a"]), "a");
    su.ok(&["exec", "set +v; trap 'echo traced' DEBUG"]);
    assert_eq!(su.ok(&["exec", "echo a"]), "traced\na");
    su.ok(&["exec", "trap - DEBUG"]);
    let output = su.call(&["exec", r#"echo -e "$PS1" "${PS1@P}" >&2; echo end; (exit 3)"#]);
    assert!(output.stdout.ends_with("end\n") && output.stderr.contains("exit code 3"), "{output}");
}

#[test]
fn controls_in_values_are_escaped() {
    let su = Sandbox::bash();
    su.write("a\u{9b}31m/file", "");
    su.ok(&["exec", "cd a*m; printf '\\033]52;c;wps=\\007'"]);
    for call in [&["get", "cwd"][..], &["state"], &["get", "clipboard"], &["--json", "exec", ":"]] {
        let printed = su.ok(call);
        assert!(printed.contains(r"\u009b") && !printed.contains('\u{9b}'), "{printed}");
    }
}

#[test]
fn a_caller_without_a_locale_gets_utf8() {
    for (given, expected) in [("", "UTF-8"), ("C", "ANSI_X3.4-1968")] {
        let mut su = Sandbox::new();
        su.env.push(("LANG".into(), given.into()));
        assert_eq!(su.ok(&["exec", "locale charmap"]), expected);
    }
}

#[test]
fn a_pending_vi_operator_runs_no_half_typed_line() {
    let Some(su) = have("zsh").then(Sandbox::new) else { return };
    su.ok(&["open", "--shell", "zsh", "--no-rc"]);
    su.ok(&["exec", "bindkey -v"]);
    su.ok(&["press", "--wait", "touch half-typed", "Escape", "d"]);
    assert_eq!(su.ok(&["exec", "echo ran; ls"]), "ran");
}

#[test]
fn what_a_fish_handler_prints_after_each_command_is_not_its_output() {
    let rc = "function report --on-event fish_postexec; echo took $status; end";
    let Some(su) = with_rc("fish", "") else { return };
    su.write(".config/fish/config.fish", rc);
    su.ok(&["open", "--shell", "fish"]);
    assert_eq!(su.submit_and_wait("echo one; sh -c 'exit 3'"), ("one".into(), 3));
    assert!(su.ok(&["text"]).contains("took 3"));
}

#[test]
fn zsh_stays_tracked_when_a_command_keeps_only_the_first_hook() {
    let Some(su) = with_rc("zsh", "setopt ksh_arrays") else { return };
    su.ok(&["open", "--shell", "zsh"]);
    let command = "precmd_functions=($precmd_functions); PS1='x '; sh -c 'echo one; exit 3'";
    assert_eq!(su.submit_and_wait(command), ("one".into(), 3));
    assert_eq!(su.ok(&["exec", "echo two"]), "two");
}
