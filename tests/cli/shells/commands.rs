//! Command records, beyond the cases that every shell shares.

use serde_json::json;

use crate::harness::Sandbox;
use crate::harness::have;

#[test]
fn the_shell_quick_start() {
    let su = Sandbox::new();
    su.ok(&["open"]);
    for step in [
        &["submit", "echo hello"][..],
        &["wait", "command"],
        &["expect", "text", "hello"],
        &["expect", "exit-code", "0"],
        &["close"],
    ] {
        assert_eq!(su.ok(step), "");
    }
}

#[test]
fn a_heredoc_and_what_follows_are_one_command() {
    let su = Sandbox::bash();
    let body = "a\tb\n".repeat(200);
    su.pipe(
        &["submit", "--stdin"],
        format!("cat >f <<EOF\n{body}EOF\nsleep .3; wc -l <f | tr -d ' '\n").replace('\n', "\r\n"),
    );
    su.ok(&["expect", "exit-code", "0"]);
    assert_eq!((su.get("output"), su.read("f")), (json!("200"), body));
}

#[test]
fn an_unfinished_line_can_be_finished() {
    let su = Sandbox::bash();
    su.ok(&["submit", "echo 'a"]);
    assert_eq!(su.submit_and_wait("b'"), ("a\nb".into(), 0));
    assert_eq!(su.get("command"), "echo 'a\nb'");
}

#[test]
fn an_unfinished_line_in_fish_is_cancelled_whatever_ctrl_c_does() {
    let Some(su) = have("fish").then(Sandbox::new) else { return };
    for setting in [r"bind \cc true", r"bind \cc execute", "fish_vi_key_bindings"] {
        su.ok(&["open", "--no-rc", "--shell", "fish"]);
        su.ok(&["exec", setting]);
        assert!(su.call(&["exec", "echo 'a"]).stderr.contains("so it was cancelled"), "{setting}");
        assert_eq!(su.submit_and_wait("echo b"), ("b".into(), 0));

        su.ok(&["submit", "--wait", "echo 'a"]);
        if setting.starts_with("bind") {
            su.ok(&["press", "Ctrl+C"]);
            su.fails_with(&["wait", "command"], 1, "incomplete_command");
        }
        assert_eq!(su.ok(&["exec", "echo c"]), "c");
    }
}

#[test]
fn an_unfinished_line_that_cannot_be_cancelled_is_reported_as_open() {
    let su = Sandbox::bash();
    su.ok(&["exec", "trap '' INT"]);
    let output = su.call(&["exec", "echo 'a"]);
    assert!(output.stderr.contains("Ctrl+C has not cancelled it"), "{output}");
    let refusal = su.json(&["exec", "echo b"]);
    assert_eq!(json!([refusal["code"], refusal["data"]["started"]]), json!(["not_run", false]));
    assert_eq!(su.submit_and_wait("c'"), ("a\nc".into(), 0));
}

#[test]
fn a_paste_that_goes_wrong_half_way_says_what_ran() {
    let su = Sandbox::bash();
    let output = su.call(&["exec", "echo ran\necho 'b"]);
    assert!(
        output.stdout == "ran\n" && output.stderr.contains("earlier lines have run"),
        "{output}"
    );
    let command = "echo a\necho )\ntouch ran";
    let data = su.json(&["exec", command])["data"].take();
    let output = data["output"].as_str().unwrap();
    assert!(output.starts_with("a\n") && output.contains("syntax error"), "{output}");
    assert!(data["exit_code"] == 2 && !su.dir().join("ran").exists(), "{data}");
    assert_eq!(su.get("command"), command);
}

#[test]
fn output_drawn_above_the_command_counts_and_old_text_below_does_not() {
    let su = Sandbox::bash();
    su.submit_and_wait("seq 5");
    assert_eq!(su.submit_and_wait(r"printf '\033[H\033[Khi\n'").0, "hi");
    assert_eq!(su.submit_and_wait("echo abc").0, "abc");
}

#[test]
fn exec_respects_the_shells_settings() {
    let su = Sandbox::bash();
    su.ok(&["exec", "export GIT_PAGER=cat; set +o emacs"]);
    assert_eq!(su.ok(&["exec", "echo a"]), "a");
    assert_eq!(su.ok(&["exec", "echo 'a\\n'\necho b"]), "a\\n\nb");
    assert_eq!(su.submit_and_wait("echo $GIT_PAGER").0, "cat");
}

#[test]
fn a_busy_helper_of_the_shell_does_not_hide_its_prompt() {
    let su = Sandbox::new();
    su.write(".bashrc", "exec 9< <(while :; do :; done)");
    su.ok(&["open", "--shell", "bash"]);
    su.ok(&["write", "(exit 3)\r"]);
    su.ok(&["expect", "exit-code", "3"]);
}

#[test]
fn lines_typed_ahead_are_waited_for() {
    let su = Sandbox::bash();
    su.ok(&["write", "sleep .2\rsleep .2; (exit 3)\r"]);
    su.ok(&["expect", "exit-code", "3"]);
}

#[test]
fn ctrl_c_overtakes_and_discards_queued_commands() {
    let su = Sandbox::bash();
    su.ok(&["submit", "sleep 100"]);
    su.ok(&["submit", "touch ran"]);
    su.fails(&["expect", "exit-code", "0", "--timeout", "50"], 1, "still running");
    assert!(su.call(&["press", "Ctrl+C"]).stderr.contains("discarded 1"));
    su.ok(&["expect", "exit-code", "130"]);
    assert!(!su.dir().join("ran").exists());
}

#[test]
fn removed_hooks_never_give_a_stale_code() {
    let su = Sandbox::bash();
    su.submit_and_wait("unset PROMPT_COMMAND");
    assert_eq!(su.submit_and_wait("sh -c 'exit 3'").1, 3);
    su.ok(&["submit", "unset PROMPT_COMMAND; PS1='x> '"]);
    su.fails_with(&["wait", "command"], 1, "not_tracked");
}

#[test]
fn hooks_leave_no_trace_in_the_shells_state() {
    let su = Sandbox::bash();
    su.call(&["exec", "false last"]);
    assert_eq!(su.ok(&["exec", "echo $? $_"]), "1 last");
    su.submit_and_wait("set -x");
    assert_eq!(su.submit_and_wait("echo a").0, "+ echo a\na");
}

/// The path that macOS's bash 3.2 takes: no PS0, no array of hooks, no bracketed paste.
#[test]
fn bash_is_tracked_without_its_newer_features() {
    let su = Sandbox::new();
    su.write(".bashrc", "__su_has_ps0=0 __su_has_array=0 __su_start=");
    su.ok(&["open", "--shell", "bash"]);
    su.submit_and_wait("bind 'set enable-bracketed-paste off'");
    assert_eq!(su.submit_and_wait("echo 'a\tb'\n(echo c; exit 3)"), ("a\tb\nc".into(), 3));
    su.ok(&["write", "echo typed\r"]);
    su.ok(&["expect", "output", "--regex", r"\Atyped\z"]);
    assert_eq!(su.get("command"), "echo typed");
    assert_eq!(su.ok(&["exec", "echo one\necho two"]), "one\ntwo");
    su.ok(&["exec", "stty -echo"]);
    assert_eq!(su.ok(&["exec", "echo unechoed"]), "unechoed");
}

#[test]
fn output_survives_a_resize_in_the_middle() {
    let su = Sandbox::bash();
    let long = "x".repeat(150);
    su.ok(&["submit", "--wait", &format!("echo {long}; read -s; echo end")]);
    su.ok(&["resize", "20", "5"]);
    assert_eq!(su.submit_and_wait("").0, format!("{long}\nend"));
}

#[test]
fn history_reaches_earlier_output_by_line() {
    let su = Sandbox::bash();
    assert_eq!(su.submit_and_wait("seq 100000").0.lines().count(), 100_000);
    su.submit_and_wait("false");
    let part = |option: &str, value: &str| {
        su.ok(&["get", "output", "--raw", "--command", "1", option, value])
    };
    assert_eq!(
        [part("--head", "2"), part("--tail", "1"), part("--lines", "5:6")],
        ["1\n2", "100000", "5\n6"]
    );
    let listed = su.ok(&["history"]);
    assert!(listed.starts_with("1\texit 0\t") && listed.ends_with("ms\tfalse"), "{listed}");
    su.fails(&["get", "output", "--command", "3"], 2, "no command 3");
    su.ok(&["expect", "output", "--not", "100000"]);
    su.fails_with(&["expect", "output", "100000"], 1, "not_met");
}

#[test]
fn output_too_long_for_json_keeps_both_ends_there_and_says_so() {
    let su = Sandbox::bash();
    su.ok(&[
        "submit",
        "--timeout",
        "120000",
        "--wait",
        "echo first; yes $(printf %079d 0) | head -n 240000; echo last",
    ]);
    let data = su.data(&["get", "output"]);
    let text = data["value"].as_str().unwrap();
    assert!(
        text.starts_with("first\n")
            && text.ends_with("\nlast")
            && text.contains(" bytes omitted; see `get output --command 1 --lines ")
    );
    assert!(data["truncated"] == true && text.len() > 16_000_000);
    assert_eq!(su.ok(&["get", "output", "--raw", "--lines", "240002:"]), "last");
    assert_eq!(su.call(&["get", "output", "--raw"]).stdout.len(), 80 * 240_000 + 11);
    su.ok(&["expect", "output", "--not", "absent"]);
    su.fails_with(&["expect", "output", "--not", "--regex", "(?s)first.*last"], 1, "not_met");
}

#[test]
fn a_program_with_plain_marks_is_tracked() {
    let su = Sandbox::script(
        r#"while printf '\033]133;A\007$ \033]133;B\007'; read line; do
             printf '\033]133;C\007'; sh -c "$line"; printf '\033]133;D;%s\007' $?
           done"#,
    );
    su.ok(&["wait", "ready"]);
    assert_eq!(su.submit_and_wait("sleep .1; echo out; exit 4"), ("out".into(), 4));
}

#[test]
fn a_shell_that_is_missing_or_dies_fails_open() {
    let su = Sandbox::new();
    su.fails(&["open", "--shell", "fish", "--env", "PATH=/nowhere"], 2, "fish: not found on PATH");
    su.write(".bashrc", "echo broken rc; exit 3");
    su.fails(&["open", "--shell", "bash"], 1, "exited with status 3 before its first prompt");
    assert_eq!(su.ok(&["sessions"]), "no active sessions");
}

#[test]
fn a_load_key_that_a_command_has_unbound_is_bound_again() {
    let su = Sandbox::new();
    for unbind in
        [r"bind -r '\C-^'", r"builtin bind -r '\C-^'", "set -o vi; set -H; shopt -u promptvars"]
    {
        su.ok(&["exec", unbind]);
        assert_eq!(su.ok(&["exec", "echo ok!!"]), "ok!!", "after {unbind}");
    }
}

#[test]
fn a_login_zsh_reads_the_profile_and_keeps_the_callers_first_folders_first() {
    if !have("zsh") {
        return;
    }
    let (mut su, zsh) = (Sandbox::new(), which::which("zsh").unwrap());
    // As on macOS, where the profile runs path_helper and then Homebrew's set-up.
    su.write("venv/zsh", format!("#!/bin/sh\nexec '{}' -l \"$@\"\n", zsh.display()));
    su.program("chmod").args(["+x", "venv/zsh"]).status().unwrap();
    su.write(".zprofile", "PATH=/opt/brew:/usr/bin:/bin:$PATH; order=profile");
    su.write(".zshrc", "order+=,rc");
    su.write(".zlogin", "order+=,login");
    let venv = su.dir().join("venv").display().to_string();
    su.env.push(("PATH".into(), format!("{venv}:/usr/bin:/bin:/last")));
    su.ok(&["open", "--shell", "zsh"]);
    let shown = su.ok(&["exec", "echo $order $PATH ${ZDOTDIR-none}"]);
    assert_eq!(shown, format!("profile,rc,login {venv}:/opt/brew:/usr/bin:/bin:/last none"));
}

#[test]
fn a_wait_for_text_does_not_end_at_the_line_of_a_running_command() {
    let su = Sandbox::bash();
    su.ok(&["submit", "read -r; echo DONE"]);
    su.fails(&["wait", "text", "DONE", "--timeout", "200"], 1, "only in a line that was submitted");
    su.ok(&["press", "Enter"]);
    assert_eq!(su.data(&["wait", "text", "DONE"])["match"]["x"], 0);
}
