//! A reader is not a question, and a question may come from outside the foreground job.
#![cfg(target_os = "linux")]

use serde_json::json;

use crate::harness::{Sandbox, have};

/// As Gradle does, it reads in a thread all the time. It ends when the file `go` has a line.
const STANDING_READER: &str = r#"import sys, threading, time
threading.Thread(target=sys.stdin.read, daemon=True).start()
time.sleep(.3); print("compiling", flush=True); open("go").read()"#;

#[test]
fn a_passphrase_reaches_pinentry() {
    let Some(su) = (have("gpg") && have("pinentry-tty")).then(Sandbox::bash) else { return };
    su.write("setup", include_str!("../../corpus/apps/private_gpg.sh"));
    su.ok(&["exec", "sh setup; export GPG_TTY=$(tty)"]);
    let data = &su.json(&["exec", "gpg --homedir keys --clearsign short"])["data"];
    assert_eq!(json!([data["status"], data["secret"]]), json!(["needs_input", true]));
    assert_eq!(su.data(&["submit", "--wait", "sesame"])["exit_code"], 0);
    assert!(!su.ok(&["get-recording"]).contains("sesame"));
}

#[test]
fn apt_is_looked_through() {
    let Some(su) = (have("apt-get") && have("fakeroot")).then(Sandbox::bash) else { return };
    su.write("setup", include_str!("../../corpus/apps/private_apt.sh"));
    su.ok(&["exec", "sh setup"]);
    let data =
        &su.json(&["exec", "APT_CONFIG=$PWD/apt.conf fakeroot apt-get install ./slow.deb"])["data"];
    assert_eq!(json!([data["prompt"], data["guess"]]), json!(["Keep the cache?", null]));
    assert_eq!(su.data(&["submit", "--wait", "yes"])["exit_code"], 0);
}

#[test]
fn a_secret_is_known_behind_a_local_relay_and_behind_stars() {
    let Some(su) = have("python3").then(Sandbox::bash) else { return };
    su.write("ask", "printf 'Working: '; sleep .5; echo; read -sp 'Key: '");
    let data =
        &su.json(&["exec", r#"python3 -c 'import pty; pty.spawn(["bash", "ask"])'"#])["data"];
    assert_eq!(json!([data["prompt"], data["secret"]]), json!(["Key:", true]));
    su.ok(&["submit", "--wait", "x"]);
    let stars = "stty -icanon -echo; printf '[sudo] password for me: '; head -c1";
    assert_eq!(su.json(&["exec", stars])["data"]["secret"], true);
}

#[test]
fn ffmpeg_eats_no_line() {
    let Some(su) = have("ffmpeg").then(Sandbox::bash) else { return };
    su.ok(&["submit", "ffmpeg -re -f lavfi -i anullsrc=d=2 -f null -"]);
    su.ok(&["submit", "touch second"]);
    su.ok(&["wait", "command"]);
    assert!(su.dir().join("second").exists());
}

#[test]
fn a_thread_that_always_reads_asks_nothing_and_eats_no_line() {
    let Some(su) = have("python3").then(Sandbox::bash) else { return };
    su.write("build.py", STANDING_READER);
    su.fails_with(&["exec", "--timeout", "2000", "mkfifo go; python3 build.py"], 1, "timeout");
    su.ok(&["submit", "touch second"]);
    su.ok(&["--session", "other", "exec", "echo >go"]);
    su.ok(&["wait", "command"]);
    assert!(su.dir().join("second").exists());
}

#[test]
fn an_answer_that_nothing_reads_never_runs() {
    let su = Sandbox::bash();
    su.ok(&["exec", "--until", "Code:", "mkfifo go; printf 'Code: '; cat go"]);
    su.ok(&["submit", "touch ran"]);
    su.ok(&["--session", "other", "exec", "echo >go"]);
    su.fails_with(&["wait", "command"], 1, "input_refused");
    su.ok(&["exec", "test ! -e ran"]);
}

#[test]
fn a_child_that_is_stopped_in_another_group_is_named() {
    let su = Sandbox::bash();
    let reply = su.json(&["exec", "sh -c 'timeout 600 head -n1 /dev/tty; true'"]);
    assert_eq!(reply["data"]["stopped"], true);
    assert!(reply["data"]["reason"].as_str().unwrap().contains("child process head"), "{reply}");
}

#[test]
fn resume_waits_past_a_question_that_it_has_reported() {
    let mut su = Sandbox::new();
    su.env.push(("SHELL_USE_KERNEL_EVIDENCE".into(), "off".into()));
    su.fails_with(&["exec", "printf 'Building: '; sleep 2.5; echo built"], 1, "needs_input");
    assert_eq!(su.ok(&["exec", "--resume"]), "built");
}

#[test]
fn wait_any_fires_again_when_a_full_screen_has_worked_by_itself() {
    let su = Sandbox::script(
        r"mkfifo go; printf '\033[?1049h\033[?25lready'; (cat go; printf '\nAllow it?') & read answer",
    );
    assert_eq!(su.data(&["wait", "any"])["status"], "needs_input");
    su.ok(&["--session", "other", "exec", "echo >go"]);
    assert_eq!(su.data(&["wait", "any", "default"])["prompt"], "Allow it?");
}
