//! One call a step, with no sleep: `exec`, `--wait`, `read` and `--new`.

use insta::assert_snapshot;
use serde_json::json;

use crate::harness::{Output, Sandbox, have};

fn repository() -> Option<Sandbox> {
    let su = have("git").then(Sandbox::new)?;
    su.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n[core]\npager = less\n");
    su.ok(&["exec", "git init -q r && cd r && for n in 1 2 3; do seq $((n * 100)) >f; git add f; git commit -qm c$n; done"]);
    Some(su)
}

#[test]
fn exec_opens_a_session_and_prints_the_output() {
    let su = Sandbox::new();
    assert_eq!(su.ok(&["exec", "cd /; echo a"]), "a");
    assert_snapshot!(su.call(&["exec", "echo b; (exit 3)"]), @r"
    exit 1
    --- stdout
    b
    --- stderr
    exit code 3
    ");
    // The command has started before the second call, and ends after it.
    su.write("go", "");
    su.ok(&["exec", "--until", "held", "echo held; while test -e ~/go; do sleep .01; done; false"]);
    su.call(&["exec", "--resume", "--timeout", "200"]);
    std::fs::remove_file(su.dir().join("go")).unwrap();
    let data = su.json(&["exec", "--resume"])["data"].take();
    assert_eq!(
        json!([data["status"], data["exit_code"], data["cwd"], data["truncated"]]),
        json!(["completed", 1, "/", false])
    );
    assert!(data["duration_ms"].as_u64().unwrap() >= 200);
    assert_eq!(su.pipe(&["exec", "--stdin"], "\u{feff}echo c\r\n\r\necho d\r\n").stdout, "c\nd\n");
}

#[test]
fn execs_take_turns() {
    let su = Sandbox::new();
    let calls: Vec<_> =
        (0..12).map(|n| su.spawn(&["exec", &format!("sleep .02; echo {n}")])).collect();
    for (n, call) in calls.into_iter().enumerate() {
        assert_eq!(Output::of(call).stdout, format!("{n}\n"));
    }
}

#[test]
fn a_command_that_outlasts_the_timeout_keeps_running() {
    let su = Sandbox::bash();
    su.ok(&["submit", "mkfifo go; echo early; cat go"]);
    su.ok(&["wait", "text", "early", "--new"]);
    let data = su.json(&["exec", "--resume", "--timeout", "50"])["data"].take();
    assert_eq!(
        json!([data["status"], data["exit_code"], data["output"]]),
        json!(["running", null, "early"])
    );
    su.fails_with(&["exec", "--timeout", "50", "touch ran"], 1, "not_run");
    su.write("go", "late");
    su.ok(&["expect", "output", "early\nlate"]);
    su.ok(&["exec", "test ! -e ran"]);
}

#[test]
fn long_output_names_the_call_that_gets_the_rest() {
    let su = Sandbox::new();
    assert_snapshot!(su.ok(&["exec", "--max-output", "16", "seq 1000"]), @r"
    1
    2
    3
    4
    [… 994 lines, 3876 bytes omitted; see `get output --command 1 --lines 5:998` …]
    999
    1000
    ");
    assert!(
        su.ok(&["get", "output", "--raw", "--command", "1", "--lines", "5:998"])
            .ends_with("997\n998")
    );
}

#[test]
fn work_and_sleep_are_not_taken_for_a_question() {
    let su = Sandbox::new();
    su.ok(&[
        "exec",
        "printf 'Continue? '; sleep .5; for ((i = 0; i < 100000; i++)); do :; done; sleep .3 | cat",
    ]);
    if have("node") {
        su.ok(&["exec", "node -e 'setTimeout(() => {}, 600)'"]);
    }
}

#[test]
fn new_ignores_the_echo_and_older_output() {
    let su = Sandbox::bash();
    su.submit_and_wait("echo FIN");
    su.ok(&["submit", "sleep .3; touch done; echo FIN"]);
    su.ok(&["wait", "text", "FIN", "--new"]);
    assert!(su.dir().join("done").exists());

    let su = Sandbox::script("read line; sleep .3; touch done; echo $line; cat");
    su.ok(&["submit", "FIN"]);
    su.ok(&["expect", "text", "FIN", "--new"]);
    assert!(su.dir().join("done").exists());
}

#[test]
fn git_does_not_page_under_exec_and_takes_answers() {
    let Some(su) = repository().filter(|_| have("less") && have("vim")) else { return };
    assert!(su.ok(&["exec", "git diff HEAD~2"]).ends_with("+300"));
    assert_eq!(su.data(&["submit", "--wait", "git diff HEAD~2"])["settled"], "input");
    assert_eq!(su.data(&["press", "--wait", "q"])["settled"], "prompt");

    let asked = su.json(&["exec", "echo more >>f; git add -p"])["data"].take();
    assert!(
        asked["status"] == "needs_input"
            && asked["prompt"].as_str().unwrap().contains("Stage this hunk"),
        "{asked}"
    );
    su.fails(&["exec", "true"], 1, "waits for input");
    assert_eq!(su.data(&["submit", "--wait", "y"])["exit_code"], 0);
    su.ok(&["exec", "git commit -qm c4"]);

    assert!(su.call(&["exec", "GIT_EDITOR=vim git rebase -i HEAD~2"]).stdout.contains("pick"));
    assert!(su.ok(&["press", "--wait", "j", "cwfixup", "Escape"]).contains("\nfixup"));
    assert!(su.ok(&["submit", "--wait", ":wq"]).contains("Successfully rebased"));
    assert_eq!(su.ok(&["exec", "git log --format=%s"]), "c3\nc2\nc1");
}

#[test]
fn python_pdb_and_getpass() {
    if !have("python3") {
        return;
    }
    let su = Sandbox::new();
    assert_eq!(su.ok(&["run", "--wait", "python3", "-q"]), ">>>");
    let step = |line: &str| su.ok(&["submit", "--wait", line]);
    assert_eq!(step("import time; time.sleep(1.5); 6 * 7"), "42\n>>>");
    assert_eq!(
        su.data(&["submit", "--wait", "import getpass; len(getpass.getpass())"])["secret"],
        true
    );
    assert_eq!(step("abc"), "3\n>>>");

    su.write("bug.py", "x = 20\nx += 1\nprint(x)\n");
    su.ok(&["run", "--wait", "python3", "-m", "pdb", "bug.py"]);
    assert!(step("next").ends_with("-> x += 1\n(Pdb)"));
    assert_eq!(step("p x * 2"), "40\n(Pdb)");
    assert_eq!(su.data(&["state"])["waiting_for_input"], true);
}

#[test]
fn the_node_repl() {
    if !have("node") {
        return;
    }
    let su = Sandbox::new();
    su.ok(&["run", "--wait", "node"]);
    let slow = "require('child_process').execSync('sleep .5; printf done') + '!'";
    assert_eq!(su.ok(&["submit", "--wait", slow]), "'done!'\n>");
    let awaited = "await new Promise(done => setTimeout(done, 600, 42))";
    assert_eq!(su.ok(&["submit", "--wait", awaited]), "42\n>");
    assert_eq!(su.data(&["press", "--wait", "Ctrl+D"])["exit_code"], 0);
}

#[test]
fn run_in_gdb_is_not_done_before_the_program_is() {
    if !have("gdb") {
        return;
    }
    let su = Sandbox::new();
    su.ok(&[
        "run",
        "--wait",
        "gdb",
        "-q",
        "-nx",
        "-iex",
        "set debuginfod enabled off",
        "--args",
        "sleep",
        "1",
    ]);
    assert!(su.ok(&["submit", "--wait", "run"]).ends_with("exited normally]\n(gdb)"));
}

#[test]
fn a_server_is_followed_with_read_while_another_session_calls_it() {
    if !have("python3") {
        return;
    }
    let su = Sandbox::bash();
    su.ok(&["submit", "python3 -um http.server 0 --bind 127.0.0.1"]);
    let read_until = |words: &str| loop {
        let news = su.ok(&["read", "--wait"]);
        if news.contains(words) {
            break news;
        }
    };
    let port =
        read_until(" port ").split_once(" port ").unwrap().1.split(' ').next().unwrap().to_owned();
    assert_eq!(
        (su.ok(&["read"]), &su.data(&["state"])["waiting_for_input"]),
        (String::new(), &json!(false))
    );
    let fetch =
        format!(r"exec 3<>/dev/tcp/127.0.0.1/{port}; printf 'GET / HTTP/1.0\r\n\r\n' >&3; cat <&3");
    assert!(su.ok(&["--session", "client", "exec", &fetch]).starts_with("HTTP/1.0 200"));
    assert!(!read_until("GET /").contains(" port "));
    su.fails_with(&["read", "--wait", "--timeout", "50"], 1, "timeout");
}

#[test]
fn a_step_that_waits_tells_of_a_bad_end() {
    let su = Sandbox::bash();
    su.fails(&["exec", "read code; (exit $code)"], 1, "waits for input");
    let output = su.call(&["submit", "--wait", "3"]);
    assert_eq!((output.code, output.stderr.as_str()), (0, "it ended with exit code 3\n"));
    assert_eq!(su.call(&["submit", "--wait", "true"]).stderr, "");
    assert!(su.call(&["run", "--wait", "sh", "-c", "exit 2"]).stderr.ends_with("exit code 2\n"));
}

#[test]
fn exec_says_that_a_busy_program_is_no_shell() {
    let su = Sandbox::script("exec sleep 600");
    su.fails(&["exec", "--timeout", "100", "true"], 1, "not a shell");
    su.fails(&["exec", "--timeout", "3600000", "true"], 1, "not a shell");
}
