//! `--secret`, `SHELL_USE_SECRETS` and `--from-env`, and input that is not echoed.

use walkdir::WalkDir;

use crate::harness::{Sandbox, have};

pub const TOKEN: &str = "tok_4eC39HqLyjWDarjtT1zdp7dc";
const STARS: &str = "****************************";

fn with_token() -> Sandbox {
    let mut su = Sandbox::new();
    su.env.push(("TOKEN".into(), TOKEN.into()));
    su
}

/// In the home and in the caller's directory. A piece counts too, since the value may wrap.
#[track_caller]
pub fn assert_in_no_file(su: &Sandbox) {
    let files = WalkDir::new(su.home().parent().unwrap()).into_iter().flatten();
    for file in files.filter(|it| it.file_type().is_file()) {
        let text =
            String::from_utf8_lossy(&std::fs::read(file.path()).unwrap_or_default()).into_owned();
        let piece = (0..TOKEN.len() - 5).map(|at| &TOKEN[at..at + 6]).find(|it| text.contains(it));
        let line = piece.and_then(|piece| text.lines().find(|line| line.contains(piece)));
        assert_eq!(piece, None, "{file:?}: {:.999}", line.unwrap_or_default());
    }
}

#[test]
fn a_secret_is_in_no_reply_and_no_file() {
    for shell in ["bash", "zsh", "fish"].into_iter().filter(|shell| have(shell)) {
        let su = with_token();
        su.ok(&[
            "-v", "open", "--shell", shell, "--cols", "40", "--secret", "TOKEN", "--record-input",
        ]);
        let wraps = "x".repeat(30);
        assert_eq!(su.ok(&["exec", &format!("echo {wraps}$TOKEN")]), wraps.clone() + STARS);
        assert_eq!(
            su.ok(&["exec", &format!("true && true && test $TOKEN = {TOKEN} && echo same")]),
            "same"
        );
        su.ok(&[
            "exec",
            r#"printf '\033]2;%s\007' $TOKEN; echo $TOKEN | fold -w 9; seq 20000; echo $TOKEN"#,
        ]);
        su.ok(&["type", &format!("echo {wraps}")]);
        su.ok(&["paste", "--from-env", "TOKEN"]);
        assert_eq!(su.ok(&["press", "--wait", "Enter"]), wraps + STARS);
        su.ok(&["mark", TOKEN]);
        let failure = ["expect", "text", "--timeout", "0", TOKEN];
        for call in
            [&["history"][..], &["state"], &["text", "--full"], &["get-recording"], &failure]
        {
            assert!(!su.json(call).to_string().contains(&TOKEN[4..]), "{call:?}");
        }
        su.ok(&["expect", "snapshot", "-u", "screen"]);
        su.ok(&["screenshot", "screen.svg"]);
        su.ok(&["export", "-o", "session.html"]);
        assert_in_no_file(&su);
    }
}

#[test]
fn one_that_is_split_across_writes_is_masked_and_text_that_only_starts_like_it_is_not() {
    let su = with_token();
    su.ok(&["open", "--shell", "bash", "--no-rc", "--secret", "TOKEN"]);
    for (cut, pause) in [(2, ".05"), (14, ".01"), (14, ".3")] {
        let start = format!("printf %s ${{TOKEN:0:{cut}}}; sleep {pause}");
        assert_eq!(su.ok(&["exec", &format!("{start}; echo ${{TOKEN:{cut}}}")]), STARS);
    }
    assert_in_no_file(&su);
    assert_eq!(su.ok(&["exec", "printf tok_4; sleep .3; echo 2"]), "tok_42");
    assert_eq!(
        su.data(&["type", "--wait", "echo to"])["text"].as_str().unwrap().lines().last(),
        Some("> echo to")
    );
    assert_eq!(su.ok(&["run", "--secret", "TOKEN", "--wait", "printf", "a t"]), "a t");
}

#[test]
fn a_long_piece_without_its_start_is_masked() {
    let su = with_token();
    su.ok(&["open", "--shell", "bash", "--no-rc", "--secret", "TOKEN"]);
    for (start, length) in [(1, 27), (9, 14), (13, 15)] {
        let command = format!("echo \"($(echo ${{TOKEN:{start}:{length}}}))\"");
        assert_eq!(su.ok(&["exec", &command]), format!("({})", &STARS[..length]));
    }
    assert_in_no_file(&su);
}

#[test]
fn from_env_sends_the_value_and_masks_it_from_then_on() {
    let su = with_token();
    let asks =
        r#"printf 'Token: '; read a; echo "got $a"; test "$a" = "$TOKEN" && echo right; cat"#;
    su.ok(&["-v", "run", "--wait", "--record-input", "sh", "-c", asks]);
    assert_eq!(su.ok(&["submit", "--wait", "--from-env", "TOKEN"]), format!("got {STARS}\nright"));
    su.ok(&["restart", "--wait"]);
    assert!(su.ok(&["submit", "--wait", TOKEN]).starts_with("got ***"));
    su.fails(&["submit", "--from-env", "ABSENT"], 2, "ABSENT: it is not set");
    su.fails(&["open", "--env", "PIN=1234", "--secret", "PIN"], 2, "too short");
    if have("vim") {
        su.ok(&[
            "run", "--wait", "--cols", "20", "--record-input", "vim", "--clean", "-n", "-c",
            "startinsert",
        ]);
        assert!(su.ok(&["type", "--wait", "--from-env", "TOKEN"]).starts_with(&STARS[..20]));
    }
    assert_in_no_file(&su);
}

#[test]
fn the_variable_lists_secrets_for_every_front_end() {
    let mut su = with_token();
    su.ok(&["open"]);
    su.env.push(("SHELL_USE_SECRETS".into(), "UNSET, TOKEN".into()));
    for session in ["default", "new"] {
        assert_eq!(su.ok(&["--session", session, "exec", "echo $TOKEN"]), STARS);
    }
    su.ok(&["run", "sh", "-c", "cat", TOKEN]);
    assert!(!su.json(&["sessions"]).to_string().contains(TOKEN));
    assert!(su.ok(&["once", "sh", "-c", "echo $TOKEN"]).contains(STARS));
    su.write("a.su", "run sh -c 'echo \"[$TOKEN]\"; cat'\nsubmit --wait --from-env TOKEN\nexpect text --timeout 0 absent\n");
    let failed = su.call(&["test", "--artifacts", "artifacts", "--junit", "junit.xml"]);
    let printed = failed.to_string();
    assert!(failed.code == 1 && printed.contains(STARS) && printed.contains("[]"), "{failed}");
    assert_in_no_file(&su);
}

#[test]
fn input_that_a_command_does_not_echo_is_not_recorded() {
    let su = Sandbox::new();
    su.ok(&["-v", "open", "--shell", "bash", "--no-rc", "--record-input"]);
    let stars = "for i in {1..28}; do read -s -n 1; printf '*'; done; read -s";
    for command in ["read -s -n 40 -p 'API token: '", "read -s -n 40", stars] {
        su.call(&["exec", command]);
        su.ok(&["submit", "--wait", TOKEN]);
        su.call(&["exec", command]);
        let keys: Vec<_> = TOKEN.split_inclusive(|_| true).collect();
        su.ok(&[&["press", "--wait"], &keys[..], &["Enter"]].concat());
    }
    su.call(&["exec", "read -e -p 'Name: '"]);
    su.ok(&["submit", "--wait", "Ada"]);
    let input = |line: &str| {
        serde_json::from_str::<(f64, String, String)>(line).ok().filter(|it| it.1 == "i")
    };
    let typed: String =
        su.ok(&["get-recording"]).lines().filter_map(input).map(|it| it.2).collect();
    assert!(typed.ends_with("'Name: '\rAda\r") && !typed.contains(['H', 'W']), "{typed:?}");
    assert_in_no_file(&su);
}
