//! The end of a session ends all that it has started, and nothing else.

use std::fs;

use crate::harness::{Sandbox, eventually, have, is_alive, skip};

/// It leaves its parent and its Unix session, has no environment, and ignores all but SIGKILL.
const SERVER: &str = r#"
use POSIX; exit if fork; setsid; exit if fork;
open STDIN, "/dev/null"; open STDOUT, ">/dev/null"; open STDERR, ">/dev/null";
$SIG{HUP} = $SIG{TERM} = "IGNORE"; my $file = shift; $0 = "server" . " " x 9000;
open my $out, ">$file.new"; print $out $$; close $out; rename "$file.new", $file; sleep 600"#;

fn with_server() -> Sandbox {
    let su = Sandbox::new();
    su.write("server.pl", SERVER);
    su
}

fn pid_in(su: &Sandbox, file: &str) -> u64 {
    su.ok(&["expect", "file", file]);
    su.read(file).trim().parse().unwrap()
}

/// Init may never reap the orphan of a test, or of a daemon that was killed.
fn has_ended(pid: u64) -> bool {
    fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty()
}

#[test]
fn a_server_that_hides_ends_with_its_session_and_no_other() {
    let su = with_server();
    let start = |session: &str| {
        su.ok(&["--session", session, "exec", &format!("env -i perl server.pl {session}")]);
        pid_in(&su, session)
    };
    let [first, closed, replaced, last] = ["first", "closed", "replaced", "last"].map(start);
    su.ok(&["--session", "closed", "close"]);
    su.ok(&["--session", "replaced", "run", "cat"]);
    assert_eq!([first, closed, replaced, last].map(is_alive), [true, false, false, true]);
    su.ok(&["daemon", "stop"]);
    assert_eq!([first, last].map(is_alive), [false, false]);
}

#[test]
fn also_after_once_a_test_and_a_crash_of_the_daemon() {
    let su = with_server();
    let start = |file: &str| {
        let (server, file) = (su.dir().join("server.pl"), su.dir().join(file));
        format!("perl {} {file:?}; until [ -e {file:?} ]; do :; done", server.display())
    };
    su.ok(&["once", "sh", "-c", &start("once")]);
    assert!(!is_alive(pid_in(&su, "once")));
    su.write("server.su", format!("exec '{}'", start("test")));
    su.ok(&["test", "server.su"]);
    assert!(has_ended(pid_in(&su, "test")));
    su.ok(&["exec", &start("crash")]);
    su.call(&["exec", "kill -9 $PPID"]);
    su.ok(&["daemon", "start"]);
    let pid = pid_in(&su, "crash");
    eventually("the next daemon has ended it", || has_ended(pid));
}

#[test]
fn ssh_agent_ends_although_nobody_may_read_its_environment() {
    if !have("ssh-agent") {
        return;
    }
    let su = Sandbox::new();
    let pid = su.ok(&["exec", "eval $(ssh-agent -a agent) >/dev/null; echo $SSH_AGENT_PID"]);
    su.ok(&["close"]);
    assert!(!is_alive(pid.parse().unwrap()));
}

#[test]
fn one_that_loses_its_tag_ends_with_the_last_session_that_may_have_started_it() {
    let su = with_server();
    su.ok(&["--session", "older", "open"]);
    su.ok(&["exec", "(ulimit -Sx unlimited; env -i perl server.pl pid)"]);
    let pid = pid_in(&su, "pid");
    su.ok(&["--session", "newer", "open"]);
    su.ok(&["--session", "older", "close"]);
    assert!(is_alive(pid));
    su.ok(&["close"]);
    assert!(!is_alive(pid));
}

#[test]
fn a_daemon_that_a_session_has_started_is_everyones() {
    let su = Sandbox::new();
    su.ok(&["once", "shell-use", "exec", "V=kept"]);
    assert_eq!(su.ok(&["exec", "echo $V"]), "kept");
}

#[test]
fn what_cannot_be_ended_is_named() {
    // Root without the right to signal other users stands in for a user who has run sudo.
    const WITHOUT_KILL: &str = "setpriv --bounding-set -kill --inh-caps -kill";
    const AS_OTHER: &str = "setpriv --reuid 65534";
    let mut su = Sandbox::new();
    let probe = format!("{WITHOUT_KILL} {AS_OTHER} true");
    if !su.program("sh").args(["-c", &probe]).status().unwrap().success() {
        skip("the right to change user");
        return;
    }
    su.launcher = format!("exec {WITHOUT_KILL}");
    let start = format!("({AS_OTHER} setsid sh -c 'echo $$; exec sleep 600 >&-' &) | cat");
    let pid = su.ok(&["exec", &start]);
    let closed = su.call(&["close"]);
    su.program("sh").args(["-c", &format!("kill -9 {pid}")]).status().unwrap();
    let named = format!(r#"could not end "sleep" (pid {pid})"#);
    assert!(closed.code == 0 && closed.stderr.starts_with(&named), "{closed}");
}
