//! A nested or remote shell that goes by itself, and input that must not run in the shell around it.

use std::fs;

use serde_json::json;

use crate::harness::{Output, Sandbox, eventually, have};
use crate::shells::cases::Shell;
use crate::shells::remote::with_ssh;

/// Each writes the pid to kill into `inner.pid`, and starts a shell with a prompt of its own.
const NESTED: &str = "echo $$ >inner.pid; exec env PS1='me@inner:~$ ' bash --norc";
const RELAYED: &str =
    "echo $$ >inner.pid; exec script -qc \"env PS1='me@inner:~$ ' bash --norc\" /dev/null";
const REMOTE: &str = "echo $$ >inner.pid; exec ssh -F ssh.conf -o StrictHostKeyChecking=no -t far \
                      \"env PS1='me@inner:~$ ' bash --norc\"";

fn enter(su: &Sandbox, script: &str) {
    su.write("data", "");
    su.write("enter", script);
    su.ok(&["submit", "sh enter"]);
    su.ok(&["wait", "text", "--regex", r"^me@inner:~\$\s*\z"]);
}

fn signal_inner(su: &Sandbox, signal: &str) {
    let script = format!("kill -{signal} $(cat inner.pid)");
    assert!(su.program("sh").args(["-c", &script]).status().unwrap().success());
}

fn kill_inner(su: &Sandbox) {
    signal_inner(su, "KILL");
    let process = format!("/proc/{}", su.read("inner.pid").trim());
    eventually("it has gone", || fs::metadata(&process).is_err());
}

#[track_caller]
fn is_refused_until_resumed(su: &Sandbox) {
    let calls = [&["exec", "rm data"][..], &["submit", "rm data"], &["type", "rm data\r"]];
    for _retry in 0..2 {
        for call in calls.map(|call| su.spawn(&[&["--json"], call].concat())) {
            let refusal = Output::of(call).json();
            assert_eq!(refusal["code"], "shell_lost", "{refusal}");
        }
        su.call(&["wait", "any", "--timeout", "1"]);
        su.ok(&["press", "Ctrl+C"]);
    }
    assert_eq!(su.json(&["exec", "rm data"])["data"]["started"], false);
    su.fails(&["exec", "--resume"], 1, "has gone");
    su.ok(&["submit", "--wait", "touch resumed"]);
    su.ok(&["expect", "file", "resumed"]);
    assert!(su.dir().join("data").exists());
    fs::remove_file(su.dir().join("resumed")).unwrap();
}

#[test]
fn nothing_runs_here_after_ssh_has_dropped() {
    let Some(su) = with_ssh() else { return };
    enter(&su, REMOTE);
    su.ok(&["integrate"]);
    assert_eq!(su.ok(&["exec", "echo ${SSH_TTY:+far}"]), "far");
    // The server goes, and the client notices.
    su.ok(&["exec", "(sleep .2; kill -9 $PPID) & disown"]);
    su.ok(&["wait", "text", "--regex", r"^>\s*\z"]);
    let report = su.data(&["wait", "any"]);
    assert_eq!(json!([report["command"], report["exit_code"]]), json!(["sh enter", 255]));
    su.fails(&["exec", "rm data"], 1, r#"the shell of "sh enter" has gone"#);
    is_refused_until_resumed(&su);

    enter(&su, REMOTE);
    su.ok(&["submit", "--wait", "true"]);
    kill_inner(&su);
    is_refused_until_resumed(&su);
}

#[test]
fn nor_after_a_nested_shell_is_killed_in_any_shell() {
    for name in ["bash", "zsh", "fish", "pwsh", "nushell", "elvish", "xonsh"] {
        let shell = Shell::named(name);
        let Some(su) = shell.sandbox() else { continue };
        shell.open(&su, &[]);
        for is_tracked in [false, true] {
            // pwsh does not take the terminal back from a shell that was killed, and crashes.
            enter(&su, if name == "pwsh" { RELAYED } else { NESTED });
            if is_tracked {
                su.ok(&["integrate", "--shell", "bash"]);
            }
            kill_inner(&su);
            su.ok(&["wait", "ready"]);
            is_refused_until_resumed(&su);
        }
    }
}

#[test]
fn nor_where_no_tracked_shell_is_around_it() {
    let su = Sandbox::new();
    for start in [&["run", "--wait", "bash", "--norc"][..], &["submit", "--wait", "bash --norc"]] {
        su.ok(&["open", "--shell", "bash"]);
        su.ok(start);
        for is_tracked in [false, true] {
            let enter = || {
                enter(&su, NESTED);
                if is_tracked {
                    su.ok(&["integrate", "--shell", "bash"]);
                }
            };
            enter();
            kill_inner(&su);
            su.ok(&["wait", "text", "--regex", r"^bash-.*\s*\z"]);
            for _retry in 0..2 {
                assert_eq!(su.json(&["submit", "rm data"])["code"], "shell_lost");
            }
            su.fails(&["exec", "--resume"], 1, "has gone");
            enter();
            su.ok(&["submit", "exit"]);
            su.ok(&["wait", "text", "--regex", r"^bash-.*\s*\z"]);
            assert_eq!(su.ok(&["submit", "--wait", "ls data"]).lines().next(), Some("data"));
        }
    }
}

#[test]
fn a_command_that_its_shell_did_not_finish_never_succeeds() {
    if !have("script") {
        return;
    }
    let su = Sandbox::bash();
    enter(&su, RELAYED);
    su.ok(&["integrate", "--shell", "bash"]);
    // `script` exits 0 whatever has become of its shell.
    let cut_off = su.json(&["exec", "kill -9 $$"]);
    assert_eq!(json!([cut_off["ok"], cut_off["data"]["exit_code"]]), json!([false, null]));
    is_refused_until_resumed(&su);
}

#[test]
fn input_that_was_on_its_way_does_not_run_either() {
    if !have("script") {
        return;
    }
    let su = Sandbox::bash();
    for (is_tracked, verb) in
        [(true, &["exec"][..]), (true, &["submit"]), (false, &["submit", "--wait"])]
    {
        // Its parent stays in the foreground, so a stopped relay is a connection that hangs.
        su.write("relay", RELAYED);
        enter(&su, "sh relay; stty sane");
        su.ok(if is_tracked {
            &["integrate", "--shell", "bash"]
        } else {
            &["submit", "--wait", ":"]
        });
        signal_inner(&su, "STOP");
        let terminal = format!("/proc/{}/fd/0", su.read("inner.pid").trim());
        let terminal = fs::File::open(terminal).unwrap();
        let client = su.spawn(&[verb, &["rm data"]].concat());
        eventually("input is unread", || rustix::io::ioctl_fionread(&terminal).unwrap() > 0);
        signal_inner(&su, "KILL");
        let reply = Output::of(client);
        assert!(reply.stderr.contains("has gone"), "{verb:?}: {reply}");
        is_refused_until_resumed(&su);
    }
}

#[test]
fn after_the_callers_own_exit_the_outer_shell_serves() {
    if !have("script") {
        return;
    }
    let su = Sandbox::bash();
    let exits: [&[&[&str]]; 4] = [
        &[&["submit", "exit"]],
        &[&["submit", "true && exit 3"]],
        &[&["type", "exit"], &["press", "Enter"]],
        &[&["press", "Ctrl+D"]],
    ];
    for (script, is_tracked) in [(NESTED, false), (NESTED, true), (RELAYED, false), (RELAYED, true)]
    {
        for calls in exits {
            enter(&su, script);
            if is_tracked {
                su.ok(&["integrate", "--shell", "bash"]);
            }
            calls.iter().for_each(|call| drop(su.ok(call)));
            su.ok(&["wait", "text", "--regex", r"^>\s*\z"]);
            assert_eq!(su.ok(&["exec", "echo $PS1 | grep -c inner || :"]), "0", "{calls:?}");
        }
    }
}

#[test]
fn a_relay_that_runs_no_shell_ends_like_any_command() {
    if !have("script") {
        return;
    }
    let su = Sandbox::bash();
    su.write("ask", "printf 'Go on? '; read answer");
    su.fails(&["exec", "script -qc 'sh ask' /dev/null"], 1, "Go on?");
    su.ok(&["submit", "--wait", "y"]);
    su.ok(&["exec", "true"]);
    // Nor is a shell that reads a script one that takes the caller's commands.
    su.write("install", "printf 'Go on? '; read answer </dev/tty");
    su.fails(&["exec", "bash <install"], 1, "Go on?");
    su.ok(&["submit", "--wait", "y"]);
    su.ok(&["exec", "true"]);
}

#[test]
fn wait_says_when_its_input_has_ended_the_command() {
    let su = Sandbox::bash();
    su.fails(&["exec", "read -p 'One? '; read -p 'Two? '"], 1, "One?");
    assert_eq!(su.call(&["submit", "--wait", "y"]).stderr, "");
    assert_eq!(su.call(&["submit", "--wait", "y"]).stderr, "it ended with exit code 0\n");
    assert_eq!(su.call(&["submit", "--wait", "true"]).stderr, "");
    su.ok(&["run", "--wait", "cat"]);
    assert_eq!(su.data(&["press", "--wait", "Ctrl+D"])["ended"], true);
}

#[test]
fn an_exit_excuses_only_the_end_that_it_asked_for() {
    if !have("script") {
        return;
    }
    let su = Sandbox::bash();
    for is_tracked in [false, true] {
        let enter = || {
            enter(&su, RELAYED);
            if is_tracked {
                su.ok(&["integrate", "--shell", "bash"]);
            }
        };
        enter();
        su.ok(&["submit", "cd absent || exit"]);
        su.ok(&["wait", "text", "--regex", r"^>\s*\z"]);
        is_refused_until_resumed(&su);

        enter();
        for (line, prompt) in [("PS1=deep: sh", r"^deep:\s*\z"), ("exit", r"^me@inner:~\$\s*\z")] {
            su.ok(&["submit", line]);
            su.ok(&["wait", "text", "--regex", prompt]);
        }
        kill_inner(&su);
        is_refused_until_resumed(&su);
    }
    su.ok(&["submit", "--wait", "PS1=custom: sh"]);
    su.ok(&["submit", "--wait", "kill -9 $$"]);
    is_refused_until_resumed(&su);
}

#[test]
fn a_line_for_a_login_that_fails_does_not_run_here() {
    if !have("ssh") {
        return;
    }
    let su = Sandbox::bash();
    su.write("proxy", "until [ -e fail ]; do sleep .05; done");
    su.ok(&["exec", "chmod +x proxy"]);
    su.ok(&["submit", "ssh -F none -oProxyCommand=./proxy far"]);
    su.ok(&["submit", "touch ran"]);
    su.write("fail", "");
    su.fails_with(&["wait", "command"], 1, "not_run");
    assert_eq!(su.ok(&["exec", "echo ra*"]), "ra*");
}
