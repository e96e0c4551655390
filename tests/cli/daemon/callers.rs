//! One daemon, and callers that differ in their limits, privileges and mounts.

use crate::harness::{BINARY, Output, Sandbox, skip};
use crate::mounted::Mounted;

/// A call that `prefix` starts.
fn call(su: &Sandbox, prefix: &str, args: &[&str]) -> Output {
    let script = format!("{prefix} \"$@\"");
    Output::of(su.program("sh").args(["-c", &script, "sh", BINARY]).args(args).spawn().unwrap())
}

fn can(su: &Sandbox, prefix: &str) -> bool {
    // For an ordinary user, setpriv leaves the bounding set as it is and does not say so.
    let has_effect = !prefix.contains("--bounding-set") || rustix::process::geteuid().is_root();
    has_effect && call(su, prefix, &["--version"]).code == 0
        || skip(&format!("the right to `{prefix}`"))
}

/// What a new session of that caller's prints, and the caller's notes.
fn in_session(su: &Sandbox, prefix: &str, script: &str) -> Output {
    call(su, prefix, &["--session", "new", "run", "--wait", "sh", "-c", script])
}

#[test]
fn a_session_has_its_openers_settings() {
    let su = Sandbox::new();
    assert_eq!(call(&su, "ulimit -Sf 10; ulimit -Sn 200;", &["run", "cat"]).code, 0);
    let script = "ulimit -f; ulimit -n; ulimit -Ht; nice; ionice; chrt -p $$ | cut -d: -f2; \
                  grep -E 'Gid|CapPrm|NoNew|Cpus_allowed:' /proc/self/status; id -G";
    for prefix in [
        "",
        "ulimit -f 77; ulimit -n 99; ulimit -t 50; nice -n 5 ionice -c 3 chrt -b 0 taskset 1",
        "setpriv --regid 12 --groups 13,14 --bounding-set -net_raw --no-new-privs",
    ] {
        if can(&su, prefix) {
            let own =
                su.program("sh").args(["-c", &format!("{prefix} sh -c \"$0\""), script]).spawn();
            let session = in_session(&su, prefix, script);
            assert_eq!(session.stdout, Output::of(own.unwrap()).stdout, "{prefix}: {session}");
            assert!(!session.stderr.contains("does not have"), "{session}");
        }
    }
    assert!(su.data(&["run", "--wait", "seq", "9999"])["recording"].is_string());
    assert!(su.ok(&["get-recording"]).contains(r"9999\r\n"));
}

#[test]
fn what_a_limited_daemon_cannot_give_is_told_and_an_unused_one_is_replaced() {
    let su = Sandbox::new();
    let prefix = su.keeping_hard_limits();
    assert_eq!(call(&su, &format!("ulimit -n 300; {prefix}"), &["run", "cat"]).code, 0);
    let limited = in_session(&su, prefix, "ulimit -Hn");
    assert!(limited.stdout == "300\n" && limited.stderr.contains("your ulimit -n"), "{limited}");
    su.ok(&["close", "--all"]);
    let free = in_session(&su, prefix, "ulimit -Hn");
    assert!(free.stdout != "300\n" && free.stderr.is_empty(), "{free}");
}

#[test]
fn work_does_not_vanish_into_another_callers_mounts() {
    let Some(mounted) = Mounted::new("mkdir project && mount -t tmpfs tmpfs project") else {
        return;
    };
    let (inside, write) = (&mounted.su, "echo work >project/file");
    inside.ok(&["open"]);
    for args in [&["exec", write][..], &["submit", write], &["--session", "new", "exec", write]] {
        let refused = call(inside, "", args);
        assert!(
            refused.code == 4
                && refused.stderr.contains("/project, because it has a different mount"),
            "{refused}"
        );
    }
    assert_eq!(call(inside, "", &["text"]).code, 0);
    assert_eq!(call(inside, "SHELL_USE_SHARE_DAEMON=1", &["exec", "ls project"]).code, 0);
    inside.ok(&["close"]);
    assert_eq!(call(inside, "", &["exec", write]).code, 0);
    assert_eq!(inside.read("project/file"), "work\n");
    inside.fails(&["exec", "true"], 4, "sees different files");
}

#[test]
fn a_caller_in_another_pid_namespace_is_served_and_told_that_it_is_not_confined() {
    let su = Sandbox::bash();
    for prefix in
        ["unshare -pf --mount-proc", "unshare -Urpf", "bwrap --dev-bind / / --unshare-pid"]
    {
        if can(&su, prefix) {
            assert_eq!(call(&su, prefix, &["exec", "echo served"]).stdout, "served\n", "{prefix}");
            let opened = in_session(&su, prefix, "echo served");
            assert!(
                opened.stdout == "served\n" && opened.stderr.contains("does not confine"),
                "{opened}"
            );
        }
    }
}

#[test]
fn other_privileges_are_refused_with_the_cause() {
    for (first, second, cause) in [
        ("", "unshare -n", "network namespace"),
        ("setpriv --no-new-privs", "", "no_new_privs"),
        ("setpriv --bounding-set -net_raw", "", "fewer privileges"),
        ("unshare -Ur", "", "user namespace"),
    ] {
        let su = Sandbox::new();
        if can(&su, first) && can(&su, second) {
            assert_eq!(call(&su, first, &["run", "cat"]).code, 0);
            let refused = in_session(&su, second, "true");
            assert!(refused.code == 4 && refused.stderr.contains(cause), "{refused}");
        }
    }
}

#[test]
fn the_daemon_refuses_every_request_of_a_confined_caller_unless_its_starter_shares_it() {
    for prefix in ["bwrap --ro-bind / / --dev /dev", "bwrap --dev-bind / / --unshare-net"] {
        let su = Sandbox::bash();
        if !can(&su, prefix) {
            continue;
        }
        let asking = format!("SHELL_USE_SHARE_DAEMON=1 {prefix}");
        let calls =
            ["type true", "press Enter", "exec true", "open", "text", "close", "daemon stop"];
        for words in calls {
            let args: Vec<_> = ["--json"].into_iter().chain(words.split(' ')).collect();
            let refused = call(&su, &asking, &args);
            assert!(refused.code == 4 && refused.json()["code"] == "other_sandbox", "{refused}");
        }
        assert_eq!(su.ok(&["text"]).trim(), ">");
        su.ok(&["daemon", "stop"]);
        assert_eq!(call(&su, "SHELL_USE_SHARE_DAEMON=1", &["daemon", "start"]).code, 0);
        let served = in_session(&su, prefix, "echo served");
        assert!(served.stdout == "served\n" && served.stderr.contains("not confine"), "{served}");
    }
}

#[test]
fn the_proc_of_an_outer_pid_namespace_is_not_taken_for_ours() {
    let (su, prefix) = (Sandbox::new(), "unshare -Urpf");
    if can(&su, prefix) {
        su.write("job.su", "--json run --wait sh -c 'printf \"n? \"; read n'\nclose\n");
        let ran = call(&su, prefix, &["batch", "job.su"]);
        assert!(ran.code == 0 && ran.stdout.contains(r#""settled":"quiet""#), "{ran}");
    }
}
