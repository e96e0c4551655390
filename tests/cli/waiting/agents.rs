//! Programs that say what they are doing, and chats that paint their screens anew.
//! The corpus has the real coding agents.

use serde_json::json;

use crate::harness::{Sandbox, have};

/// It works until the file `go` has a line, asks for permission, and works until it has another.
const AGENT: &str = r#"say() { printf '\033]7501;%s\033\\' "$1"; }
say state=idle:app=demo; printf 'task> '; read task
say state=working; read line <go
say state=blocked:kind=permission:msg=RGVsZXRlPw; read answer
say state=working; read line <go
echo finished; say state=done; read task"#;

fn agent(kernel: &str) -> Sandbox {
    let mut su = Sandbox::new();
    su.env.push(("SHELL_USE_KERNEL_EVIDENCE".into(), kernel.into()));
    su.write("agent", AGENT);
    su.ok(&["exec", "mkfifo go"]);
    su.ok(&["submit", "--wait", "sh agent"]);
    su
}

fn let_go(su: &Sandbox) {
    su.ok(&["--session", "other", "exec", "echo >go"]);
}

#[test]
fn a_status_decides_a_wait_with_or_without_the_kernel() {
    for su in ["on", "off"].map(agent) {
        su.fails(&["submit", "--wait", "--timeout", "1500", "fix"], 1, "says that it is working");
        assert_eq!(su.data(&["state"])["program_status"], json!({"state": "working"}));
        assert!(su.ok(&["sessions", "--long"]).contains("says that it is working"));
        let_go(&su);
        let report = su.data(&["wait", "any", "default"]);
        assert_eq!(
            json!([report["status"], report["guess"], report["program_status"]]),
            json!(["needs_input", null, {"state": "blocked", "kind": "permission", "message": "Delete?"}])
        );
        su.ok(&["submit", "yes"]);
        let_go(&su);
        assert_eq!(su.data(&["wait", "input"])["settled"], "input");
        assert!(su.ok(&["text"]).contains("finished"));
        let events = su.ok(&["events", "default", "--since", "0", "--timeout", "100"]);
        assert!(
            events.contains(r#""event":"status","program_status":{"state":"done"}"#),
            "{events}"
        );
    }
}

#[test]
fn a_status_ends_with_its_program() {
    let su = Sandbox::bash();
    let killed = r#"sh -c 'printf "\033]7501;state=working\007"; kill -9 $$'"#;
    su.ok(&["submit", "--wait", killed]);
    assert_eq!(su.data(&["state"])["program_status"], json!(null));
    su.ok(&["run", "--wait", "bash", "--norc"]);
    su.ok(&["submit", "--wait", killed]);
    assert_eq!(su.data(&["state"])["program_status"], json!(null));
}

#[test]
fn a_build_that_says_it_is_done_asks_nothing() {
    let su = Sandbox::bash();
    su.ok(&["exec", r"printf '\033]7501;state=done\007'; sleep .5"]);
    su.ok(&["submit", r"printf '\033]7501;state=done\007'; sleep 600"]);
    let report = su.data(&["wait", "any"]);
    assert_eq!(
        json!([report["status"], report["program_status"]["state"]]),
        json!(["running", "done"])
    );
}

#[test]
fn the_query_is_answered_and_a_message_keeps_no_secret() {
    let mut su = Sandbox::new();
    su.env.push(("TOKEN".into(), "hunter2hunter2".into()));
    su.ok(&["open", "--shell", "bash", "--secret", "TOKEN"]);
    let ask = r#"stty -echo; printf '\033]7501;?\033\\'; read -rd '\' reply; stty echo; echo "${reply//$'\e'}""#;
    assert_eq!(su.ok(&["exec", ask]), "]7501;?");
    let report = r#"printf '\033]7501;state=blocked:msg=%s\007' $(printf $TOKEN | base64); read"#;
    assert_eq!(su.json(&["exec", report])["data"]["program_status"]["message"], "*".repeat(14));
}

#[test]
fn a_progress_bar_hides_no_password_prompt() {
    let su = Sandbox::bash();
    let data = &su.json(&["exec", r"printf '\033]9;4;1;50\007'; read -sp 'Password: '"])["data"];
    assert_eq!(
        json!([data["status"], data["program_status"]]),
        json!(["needs_input", {"state": "working", "progress": 50}])
    );
}

fn chat(start: &str, page: &str) -> Option<Sandbox> {
    let su = have("python3").then(Sandbox::new)?;
    su.write("chat.py", include_str!("../../corpus/apps/chat.py"));
    su.ok(&["run", "--wait", "python3", "chat.py", start, page]);
    Some(su)
}

#[test]
fn old_text_that_has_moved_matches_nothing() {
    for (start, page) in
        ["home", "clear"].into_iter().flat_map(|it| [(it, "alternate"), (it, "primary")])
    {
        let Some(su) = chat(start, page) else { return };
        for name in ["one", "two"] {
            let data = su.data(&["submit", "--until", "DONE", name]);
            let text = data["text"].as_str().unwrap();
            assert!(text.contains(&format!("{name} line 39.\nDONE")), "{start}, {page}: {text}");
        }
        su.ok(&["type", "three"]);
        su.ok(&["press", "Enter"]);
        su.ok(&["wait", "text", "--new", "DONE"]);
        assert!(su.ok(&["text"]).contains("three line 39."), "{start}, {page}");
    }
}

#[test]
fn a_long_answer_on_the_alternate_screen_is_kept_whole() {
    for start in ["home", "clear"] {
        let Some(su) = chat(start, "alternate") else { return };
        let answer: String = (0..40).map(|n| format!("one line {n}.\n")).collect();
        for call in [&["submit", "--wait", "one"][..], &["text", "--full"], &["read"]] {
            let text = su.ok(call);
            assert!(text.contains(&answer), "{start}, {call:?}: {text}");
        }
    }
}

#[test]
fn until_gone_waits_for_a_text_to_come_and_go() {
    let su = Sandbox::bash();
    let busy = r"sleep .3; printf Busy; sleep .5; printf '\r\033[K'; touch gone";
    su.ok(&["exec", "--until-gone", "Busy", &format!("{busy}; sleep 600")]);
    assert!(su.dir().join("gone").exists());
    su.ok(&["press", "--wait", "Ctrl+C"]);
    su.fails_with(&["exec", "--until-gone", "Busy", "echo Busy"], 1, "not_met");
    su.fails_with(
        &["exec", "--until-gone", "Busy", r"printf 'Busy\r\033[K'; false"],
        1,
        "command_failed",
    );
    su.fails_with(&["exec", "--until-gone", "", "true"], 2, "invalid_argument");
}

#[test]
fn a_full_screen_has_a_real_prompt_or_none() {
    let su = Sandbox::bash();
    let prompt = |screen: &str| {
        let data = su.json(&["exec", &format!(r"printf '\033[?1049h{screen}'; read -n1")]);
        su.ok(&["press", "--wait", "q"]);
        data["data"]["prompt"].clone()
    };
    assert_eq!(prompt(r"Why?\nsome text\033[5G"), "");
    assert_eq!(prompt(r"text\nName: "), "Name:");
    assert_eq!(prompt(r"\033[?25l| x\n│ Save it? │\n  Yes  No"), "Save it?");
}

#[test]
fn a_suggestion_is_marked() {
    let Some(su) = have("fish").then(Sandbox::new) else { return };
    su.ok(&["open", "--shell", "fish"]);
    su.write("some-long-name", "");
    su.ok(&["type", "cat some-"]);
    su.ok(&["wait", "text", "long-name"]);
    assert_eq!(su.data(&["state"])["suggestion"], "long-name");
    assert!(su.ok(&["type", "--wait", "l"]).ends_with("[ong-name is only suggested]"));
}

#[test]
fn a_status_that_a_child_has_left_hides_no_question() {
    let su = Sandbox::bash();
    let data = &su.json(&["exec", r"env printf '\033]7501;state=working\007'; read -p 'Deploy? '"])
        ["data"];
    assert_eq!(json!([data["prompt"], data["guess"]]), json!(["Deploy?", true]));
    assert_eq!(su.data(&["submit", "--wait", "y"])["exit_code"], 0);
}

#[test]
fn a_page_that_comes_back_is_new_and_text_beside_a_change_is_not() {
    let Some(su) = (have("less") && have("vim")).then(Sandbox::new) else { return };
    su.write("lines", (1..=200).map(|n| format!("line {n}.\n")).collect::<String>());
    su.ok(&["run", "--wait", "less", "lines"]);
    su.ok(&["press", "--wait", "Space"]);
    su.fails_with(&["press", "--until", "line 15.", "Down"], 1, "needs_input");
    su.ok(&["press", "--until", "line 15.", "b"]);
    su.ok(&["run", "--wait", "vim", "--clean", "lines"]);
    assert!(su.ok(&["submit", "--wait", ":set number"]).contains("12 line 12."));
    su.ok(&["expect", "text", "--new", "--not", "line 12."]);
    su.ok(&["expect", "text", "--new", "12 line 12."]);
}
