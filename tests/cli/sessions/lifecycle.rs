//! Opening, listing and closing sessions.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{Output, Sandbox, is_alive};

#[test]
fn open_replaces_a_live_session_and_says_so_unless_told_to_reuse_it() {
    let su = Sandbox::new();
    let first = su.data(&["open"])["shell_pid"].take();
    assert_eq!(su.data(&["open", "--reuse"])["shell_pid"], first);
    su.fails(&["run", "no-such-program"], 2, "not found");
    su.fails(&["open", "--cwd", "missing"], 2, "no such directory");
    su.fails(&["open", "--cols", "0"], 2, "out of range");
    assert!(is_alive(first.as_u64().unwrap()));
    assert!(su.call(&["open"]).stderr.contains("replaced the live session"));
    assert!(!is_alive(first.as_u64().unwrap()));
}

#[test]
fn sessions_are_listed_with_their_details() {
    let su = Sandbox::script("exit 3");
    su.ok(&["wait", "exit"]);
    let pid = su.data(&["run", "--session", "b", "--cols", "20", "cat", "-u"])["shell_pid"].take();
    assert_eq!(su.ok(&["sessions"]), "b\ndefault");
    let listed = su.json(&["sessions"]);
    assert_eq!(listed["sessions"], json!(["b", "default"]));
    let (live, ended) = (&listed["data"]["sessions"][0], &listed["data"]["sessions"][1]);
    assert_eq!(
        json!([live["program"], live["pid"], live["cols"], live["status"]]),
        json!(["cat -u", pid, 20, "running"])
    );
    assert!(ended["status"] == "exited" && ended["exit_code"] == 3 && ended["age_ms"].is_u64());
    su.ok(&["close", "--all"]);
    assert_eq!(su.ok(&["sessions"]), "no active sessions");
}

#[test]
fn a_wrong_name_starts_nothing_and_hints_at_the_right_ones() {
    let su = Sandbox::new();
    su.fails(&["--session", "typo", "text"], 3, "no active session 'typo'");
    su.ok(&["close"]);
    assert!(!su.home().exists());
    su.ok(&["run", "--session", "work", "cat"]);
    su.fails(&["--session", "typo", "text"], 3, "open sessions: work");
    su.fails(&["--session", "../x", "open"], 2, "session name");
}

#[test]
fn everything_after_the_programs_name_is_the_programs() {
    let su = Sandbox::new();
    su.ok(&["run", "echo", "--cols", "20", "--json", "-v", "--session", "x"]);
    su.ok(&["expect", "text", "--cols 20 --json -v --session x"]);
}

#[test]
fn a_failed_exec_is_an_error() {
    let su = Sandbox::new();
    su.write("script", "#!/no/such/interpreter\n");
    su.fails(&["run", "./script"], 2, "not an executable");
    std::fs::set_permissions(su.dir().join("script"), PermissionsExt::from_mode(0o755)).unwrap();
    su.fails(&["run", "./script"], 2, "interpreter");
}

#[test]
fn a_session_gets_its_callers_directory_environment_and_umask() {
    let su = Sandbox::new();
    let script =
        "mkdir .git gone new; cd gone; V=old shell-use daemon start; cd ../new; rmdir ../gone
                  umask 027; V=new PATH=/x:$PATH shell-use open --shell bash --env W=a=b";
    assert!(su.program("sh").args(["-ec", script]).output().unwrap().status.success());
    assert_eq!(
        su.submit_and_wait("echo ${PWD##*/} $V $W ${PATH%%:*} $TERM $(umask)").0,
        "new new a=b /x xterm-256color 0027"
    );

    su.command(&["open", "--shell", "bash", "--clean-env", "--no-rc"])
        .env("V", "new")
        .output()
        .unwrap();
    assert_eq!(su.submit_and_wait("echo \"[$V]\"").0, "[]");
}

#[test]
fn wait_ready_without_a_prompt_leaves_no_session() {
    let su = Sandbox::new();
    su.fails(&["run", "--wait-ready", "--timeout-ready", "100", "cat"], 1, "waiting for a prompt");
    assert_eq!(su.ok(&["sessions"]), "no active sessions");
    su.write(".bashrc", "sleep .3");
    assert_eq!(su.data(&["open", "--shell", "bash", "--no-wait-ready"])["ready"], false);
    assert_eq!(su.submit_and_wait("echo early"), ("early".into(), 0));
}

#[test]
fn close_ends_everything_the_session_started_and_nothing_else() {
    let su = Sandbox::bash();
    let other = su.data(&["run", "--session", "other", "cat"])["shell_pid"].as_u64().unwrap();
    su.write("stubborn", "trap '' HUP TERM; echo $$ >>pids; echo >ready; exec sleep 1000");
    su.submit_and_wait("mkfifo ready; sh stubborn & read <ready");
    su.submit_and_wait("(env -i sh stubborn &); read <ready");
    if cfg!(target_os = "linux") {
        su.submit_and_wait("(setsid sh stubborn &); read <ready");
    }
    let pids: Vec<u64> = su.read("pids").lines().map(|pid| pid.parse().unwrap()).collect();
    assert!(pids.len() >= 2 && pids.iter().all(|&pid| is_alive(pid)));
    su.ok(&["close"]);
    assert!(!pids.iter().any(|&pid| is_alive(pid)) && is_alive(other));
}

#[test]
fn an_exit_status_is_never_lost() {
    let su = Sandbox::new();
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "d"] {
            let su = &su;
            scope.spawn(move || {
                for _ in 0..50 {
                    su.ok(&["--session", name, "run", "sh", "-c", "echo last words; exit 7"]);
                    su.ok(&["--session", name, "expect", "exit-code", "7"]);
                    assert_eq!(su.ok(&["--session", name, "text"]), "last words");
                }
            });
        }
    });
}

#[test]
fn a_wait_blocks_no_other_request() {
    let su = Sandbox::bash();
    su.ok(&["submit", "sleep 100"]);
    let (for_command, for_text) =
        (su.spawn(&["wait", "command"]), su.spawn(&["wait", "text", "never"]));
    su.ok(&["text"]);
    su.ok(&["press", "Ctrl+C"]);
    assert_eq!(Output::of(for_command).code, 0);
    su.ok(&["close"]);
    assert_eq!(Output::of(for_text).code, 3);
}
