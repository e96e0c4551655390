//! Nothing that a command has printed is lost or changed.

use std::fs;

use serde_json::json;

use crate::harness::{Sandbox, eventually, have};

fn piped(su: &Sandbox, args: &[&str]) -> Vec<u8> {
    su.command(args).output().unwrap().stdout
}

#[test]
fn a_long_diff_applies_with_every_byte() {
    let Some(su) = have("git").then(Sandbox::bash) else { return };
    let mut files: Vec<_> =
        (0..200).map(|n| format!("file {n}\n\tend \n").repeat(9).into_bytes()).collect();
    files.extend(
        [&b"dos\r\nlines\r\n"[..], b"caf\xe9\n", b"no newline", b"blank\n\n\n"].map(Vec::from),
    );
    for (number, bytes) in files.iter().enumerate() {
        su.write(&format!("from/{number}"), bytes);
    }
    su.ok(&["exec", "git init -q to && cd from && git init -q && git add -N ."]);
    let pipeline = "shell-use exec 'git diff' | git -C to apply";
    assert!(su.program("sh").args(["-c", pipeline]).status().unwrap().success());
    for (number, bytes) in files.iter().enumerate() {
        assert_eq!(&fs::read(su.dir().join(format!("to/{number}"))).unwrap(), bytes);
    }
}

#[test]
fn a_pipe_gets_bytes_json_gets_text_and_a_terminal_gets_neither_as_an_order() {
    let su = Sandbox::bash();
    let command = r"printf 'a\r\n\351\0\a\302\233\n\n'";
    for call in [&["exec", command][..], &["get", "output", "--raw"]] {
        assert_eq!(piped(&su, call), b"a\r\n\xe9\0\x07\xc2\x9b\n\n");
    }
    let data = su.data(&["exec", command]);
    assert_eq!(
        json!([data["output"], data["invalid_utf8"]]),
        json!(["a\r\n\u{fffd}\0\x07\u{9b}", true])
    );
    for pattern in ["^a$", r"a\n", r"a\r\n"] {
        su.ok(&["expect", "output", "--regex", pattern]);
    }
    assert_eq!(su.data(&["get", "output", "--grep", "^a$"])["matches"], 1);
    su.write("command", command);
    let shown =
        su.ok(&["--session", "outer", "exec", "shell-use --session default exec --stdin <command"]);
    assert_eq!(shown, "a\r\n\\xe9\\x00\\x07\\x9b\n");
}

#[test]
fn only_json_and_a_request_cut_a_long_output() {
    let su = Sandbox::bash();
    let all: String = (1..=400_000).map(|number| format!("{number}\n")).collect();
    assert!(su.call(&["exec", "seq 400000; false"]).stdout == all);
    assert_eq!(su.data(&["exec", "seq 400000"])["truncated"], true);
    assert!(
        su.ok(&["exec", "--max-output", "99", "seq 400000"])
            .contains("--command 3 --lines 20:399993")
    );
    assert_eq!(
        su.ok(&["get", "output", "--raw", "--command", "1", "--grep", "^20000.$", "--tail", "1"]),
        "200009"
    );
    su.ok(&["close"]);
    let left = walkdir::WalkDir::new(su.home().join("run/scratch")).min_depth(2);
    assert_eq!(left.into_iter().count(), 0);
}

#[test]
fn a_clear_hides_no_failure() {
    let su = Sandbox::bash();
    let clear = r"printf '\033[H\033[2J\033[3J'";
    let command = format!("echo 'test 1 failed'; {clear}; echo 'test 2 failed'");
    assert_eq!(su.ok(&["exec", &command]), "test 1 failed\ntest 2 failed");
    su.write("suites", format!("for it in ok FAILED ok; do {clear}; echo suite; echo $it; done"));
    su.ok(&["exec", "sh suites"]);
    su.fails_with(&["expect", "output", "--not", "FAILED"], 1, "not_met");
    assert!(su.ok(&["read"]).contains("FAILED"));
    su.fails_with(&["exec", "--fail-on", "FAILED", "sh suites; sleep 600"], 1, "fail_on_matched");
    assert!(su.ok(&["run", "--wait", "sh", "suites"]).contains("FAILED"));
    assert!(su.ok(&["get", "output", "--raw"]).contains("FAILED"));
}

#[test]
fn a_sequence_with_no_end_hides_no_line() {
    let su = Sandbox::bash();
    for cut in [r"\033]8;;file:/", r"\033]0;title", r"\033[3"] {
        su.write("cut", format!(r"printf '{cut}\n'; echo FAILED"));
        assert_eq!(su.ok(&["exec", "sh cut"]), "\nFAILED");
        su.fails_with(&["exec", "--fail-on", "FAILED", "sh cut; sleep 600"], 1, "fail_on_matched");
        su.ok(&["press", "--wait", "Ctrl+C"]);
    }
}

#[test]
fn an_answer_that_needs_lost_output_is_refused() {
    let su = Sandbox::bash();
    su.ok(&["exec", "--max-output", "9", "seq 400000"]);
    let stored = || {
        let entries = walkdir::WalkDir::new(su.home().join("run/scratch")).into_iter().flatten();
        entries.filter(|it| it.metadata().is_ok_and(|it| it.len() > 100_000)).collect::<Vec<_>>()
    };
    eventually("the log is on disk", || stored().len() > 12);
    stored().iter().for_each(|file| fs::remove_file(file.path()).unwrap());
    for call in [
        &["expect", "output", "--not", "x"][..],
        &["get", "output"],
        &["get", "output", "--grep", "x"],
    ] {
        su.fails_with(call, 1, "output_dropped");
    }
    su.fails(&["get", "output", "--raw"], 1, "no longer kept");
    assert_eq!(su.ok(&["get", "output", "--raw", "--tail", "1"]), "400000");
}

#[test]
fn zsh_works_in_a_home_whose_name_is_not_ascii() {
    for name in ["Иван", "田中", "ッу"].into_iter().filter(|_| have("zsh")) {
        let mut su = Sandbox::new();
        su.write(&format!("{name}/.zshrc"), "greeting=hello");
        let home = su.dir().join(name).display().to_string();
        su.env.extend([("SHELL_USE_HOME".into(), format!("{home}/state")), ("HOME".into(), home)]);
        su.ok(&["open", "--shell", "zsh"]);
        assert_eq!(su.ok(&["exec", "echo $greeting"]), "hello");
    }
}

/// As Powerlevel10k does for its instant prompt.
#[test]
fn a_theme_that_holds_the_streams_until_its_prompt_is_drawn_gives_them_back() {
    let Some(su) = have("zsh").then(Sandbox::new) else { return };
    su.write(
        ".zshrc",
        r#"exec {out}>&1 {err}>&2 >held 2>&1
give_back() { exec >&$out 2>&$err }
functions -M give_back
theme() { PS1='$((give_back()))> '; print -r -- ${PROMPT_EOL_MARK-} >>cache }
setopt prompt_subst
precmd_functions=(theme)
"#,
    );
    su.ok(&["open", "--shell", "zsh"]);
    assert_eq!(su.ok(&["exec", "echo out; echo err >&2"]), "out\nerr");
    assert!(!su.read("cache").contains("633"));
}

#[test]
fn rc_files_that_take_the_output_elsewhere_are_named() {
    for shell in ["bash", "zsh"].into_iter().filter(|shell| have(shell)) {
        for target in ["log", ">(tee log)"] {
            let su = Sandbox::new();
            su.write(&format!(".{shell}rc"), format!("exec > {target}"));
            su.ok(&["open", "--shell", shell]);
            su.fails(&["exec", "echo lost"], 1, "standard output is redirected");
        }
    }
}

#[test]
fn a_command_that_removes_the_hook_is_reported_unasked() {
    let su = Sandbox::bash();
    su.ok(&["submit", "unset PROMPT_COMMAND; (exit 4)"]);
    assert_eq!(su.data(&["wait", "any"])["exit_code"], 4);
}

#[test]
fn pwsh_gives_no_line_the_code_of_an_earlier_program() {
    let Some(su) = have("pwsh").then(Sandbox::new) else { return };
    su.ok(&["open", "--shell", "pwsh"]);
    let code = |command: &str| su.json(&["exec", command])["data"]["exit_code"].take();
    for status in [7, 200] {
        let program = format!("sh -c 'exit {status}'");
        assert_eq!([code(&program), code(&program)], [status, status]);
        assert_eq!(code("Get-Item absent -ErrorAction Ignore"), 1);
        assert_eq!(su.ok(&["exec", "$LASTEXITCODE"]), status.to_string());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_that_is_slow_to_load_holds_up_only_its_own_call() {
    let su = Sandbox::script("read line; exit 3");
    fs::copy("/bin/true", su.dir().join("slow")).unwrap();
    // A write lease keeps anybody from opening the file. 1024 is F_SETLEASE, and 1 is F_WRLCK.
    let lease = r#"$| = 1; $SIG{IO} = sub { print "wanted\n" }; open F, "<slow"; fcntl F, 1024, 1 or die;
                   print "held\n"; sleep 600 while 1"#;
    su.ok(&["--session", "lease", "run", "perl", "-e", lease]);
    su.ok(&["--session", "lease", "wait", "text", "--regex", "^held"]);
    let mut slow = su.spawn(&["--session", "slow", "run", "./slow"]);
    su.ok(&["--session", "lease", "wait", "text", "--regex", "^wanted"]);
    assert_eq!(su.data(&["submit", "--wait", ""])["exit_code"], 3);
    assert_eq!(su.ok(&["--session", "new", "exec", "echo ran"]), "ran");
    assert!(slow.try_wait().unwrap().is_none());
    su.ok(&["--session", "lease", "close"]);
    assert_eq!(crate::harness::Output::of(slow).code, 0);
}
