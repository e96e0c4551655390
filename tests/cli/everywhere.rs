//! The main paths, in words that Linux, macOS and Windows all take.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use crate::harness::{Output, Sandbox, eventually, have, is_alive};
use crate::helpers::mcp_client::Server;

/// Greets whoever is named on its input, and exits with 7.
const GREETER: [&str; 2] = [
    r#"printf 'Name? '; read name; echo "Hello, $name."; exit 7"#,
    "set /p name=Name? \r\necho Hello, %name%.\r\nexit 7",
];

/// Saves a script for `sh`, or its twin for cmd, and returns the command that runs it.
fn app(su: &Sandbox, [unix, windows]: [&str; 2]) -> Vec<&'static str> {
    if cfg!(windows) {
        su.write("my app.cmd", format!("@echo off\r\n{windows}\r\n"));
        vec!["./my app.cmd"]
    } else {
        su.write("my app", unix);
        vec!["sh", "my app"]
    }
}

/// Returns the program's pid, once it asks.
fn run_greeter(su: &Sandbox) -> u64 {
    let started = su.data(&[&["run"], &app(su, GREETER)[..]].concat());
    su.ok(&["wait", "text", "Name?"]);
    started["shell_pid"].as_u64().unwrap()
}

#[test]
fn clients_that_start_at_once_share_a_daemon_until_it_is_stopped() {
    let su = Sandbox::new();
    let starts = [(); 4].map(|()| su.spawn(&["daemon", "start", "--json"]));
    let pids = starts.map(|start| Output::of(start).json()["data"]["pid"].take());
    assert!(pids[0].is_u64() && pids.iter().all(|pid| *pid == pids[0]), "{pids:?}");
    su.ok(&["daemon", "stop"]);
    su.fails_with(&["daemon", "status"], 3, "daemon_not_running");
    assert_ne!(su.data(&["daemon", "start"])["pid"], pids[0]);
}

#[test]
fn a_program_takes_input_and_leaves_its_exit_code_recording_and_picture() {
    let su = Sandbox::new();
    run_greeter(&su);
    su.ok(&["resize", "60", "10"]);
    su.ok(&["type", "Adx"]);
    su.ok(&["press", "Backspace", "a", "Enter"]);
    su.ok(&["expect", "exit-code", "7"]);
    assert_eq!(su.ok(&["text"]), "Name? Ada\nHello, Ada.");
    assert_eq!(su.get("size"), json!({ "cols": 60, "rows": 10 }));

    su.ok(&["screenshot", "screen.png"]);
    assert!(fs::read(su.dir().join("screen.png")).unwrap().starts_with(b"\x89PNG"));
    su.ok(&["close"]);
    su.ok(&["export", "-o", "played.txt"]);
    assert!(su.read("played.txt").contains("Hello, Ada."));
}

#[test]
fn arguments_arrive_as_text() {
    let su = Sandbox::new();
    let command = app(&su, [r#"printf '"%s" "%s"' "$@""#, "echo %1 %2"]);
    let report = su.json(&[&["once", "-t", "60"], &command[..], &["a&b", "%PATH% c"]].concat());
    assert_eq!(report["stdout"], r#""a&b" "%PATH% c""#, "{report}");
    su.fails(&["run", "no-such-program"], 2, "not found");
}

#[test]
fn kill_close_and_stop_each_end_a_program() {
    let su = Sandbox::new();
    for ending in [&["kill"][..], &["close"], &["daemon", "stop"]] {
        let pid = run_greeter(&su);
        assert!(is_alive(pid));
        su.ok(ending);
        eventually("the program is gone", || !is_alive(pid));
    }
}

#[test]
fn scripts_run_in_a_batch_and_as_tests() {
    let su = Sandbox::new();
    let script = "run shell-use --version\nexpect exit-code 0\nexpect text shell-use\n";
    su.write("passes.su", script);
    su.write("fails.su", script.replace("exit-code 0", "exit-code 1"));
    su.ok(&["batch", "passes.su"]);
    su.fails(&["batch", "fails.su"], 1, "fails.su:2");
    let data = su.json(&["test"])["data"].take();
    assert_eq!([&data["passed"], &data["failed"]], [1, 1], "{data:#}");
}

#[test]
fn a_wildcard_that_no_shell_has_expanded_finds_its_tests() {
    let su = Sandbox::new();
    for file in ["t/a.su", "t/b.su", "t/below/c.su"] {
        su.write(file, "run shell-use --version\nexpect exit-code 0\n");
    }
    let pattern = |name: &str| format!("t{}{name}", std::path::MAIN_SEPARATOR);
    assert_eq!(su.data(&["test", &pattern("*.su")])["passed"], 2);
    su.fails(&["test", &pattern("*.missing")], 2, "*.missing");
}

#[test]
fn names_that_a_file_system_takes_for_one_or_for_a_device_each_have_a_recording() {
    let (su, names) = (Sandbox::new(), ["abc", "Abc", "abc.", "nul", "con"]);
    for name in names {
        su.ok(&["--session", name, "--verbose", "run", "shell-use", "--version"]);
        su.ok(&["--session", name, "wait", "exit"]);
        su.ok(&["--session", name, "mark", &format!("in {name}!")]);
    }
    su.ok(&["close", "--all"]);
    for name in names {
        assert!(su.ok(&["--session", name, "get-recording"]).contains(&format!("in {name}!")));
    }
    let listed = su.data(&["recordings"])["recordings"].take();
    let listed = listed.as_array().unwrap().iter().map(|it| it["session"].as_str().unwrap());
    assert_eq!(listed.collect::<BTreeSet<_>>(), names.into());
}

#[test]
fn each_submitted_line_reaches_the_program_and_a_password_prompt_is_known() {
    let su = Sandbox::new();
    let scripts = [
        r#"printf 'Name? '; read a; read b; stty -echo; printf "$a and $b\nPassword: "; read c"#,
        "set /p a=Name? \r\nset /p b=\r\necho %a% and %b%\r\nset /p c=Password: ",
    ];
    su.ok(&[&["run"], &app(&su, scripts)[..]].concat());
    su.ok(&["wait", "text", "Name?"]);
    su.ok(&["submit", "Ada\nBob"]);
    su.ok(&["wait", "text", "Ada and Bob"]);
    assert_eq!(su.data(&["wait", "input"])["secret"], true);
}

#[test]
fn the_mcp_server_starts_a_daemon_and_drives_a_program() {
    let su = Sandbox::new();
    if cfg!(windows) {
        // In cargo's job object, the server would keep its sessions to itself.
        su.ok(&["daemon", "start"]);
    }
    let mut server = Server::start(&su, &[]);
    server.ok("start", json!({ "action": "run", "command": app(&su, GREETER) }));
    server.ok("wait", json!({ "action": "text", "text": "Name?" }));
    server.ok("send", json!({ "action": "submit", "text": "Ada" }));
    server.ok("expect", json!({ "action": "exit-code", "code": 7 }));
    su.ok(&["expect", "text", "Hello, Ada."]);
}

#[test]
fn the_default_shell_gives_output_and_exit_codes() {
    let su = Sandbox::new();
    assert_eq!(su.ok(&["exec", "echo hello"]), "hello");
    assert_eq!(su.json(&["exec", "shell-use --session none text"])["data"]["exit_code"], 3);
}

fn powershell_is_tracked(name: &str) {
    let su = Sandbox::new();
    su.write("世界 é/file", "");
    assert_eq!(su.data(&["open", "--shell", name, "--no-rc"])["ready"], true);
    assert_eq!(su.submit_and_wait("'one'\n'twö'"), ("one\ntwö".into(), 0));
    assert_eq!(su.submit_and_wait("Get-Item missing").1, 1);
    // Windows PowerShell makes this error of a program's stderr under `2>&1`.
    let noisy = "shell-use --version; Write-Error warning -ErrorId NativeCommandError";
    assert_eq!(su.submit_and_wait(noisy).1, 0);
    assert_eq!(su.submit_and_wait("shell-use --version; Get-Item missing").1, 1);
    su.ok(&["resize", "100", "20"]);
    assert_eq!(su.submit_and_wait("cd '世界 é'; [Console]::WindowWidth").0, "100");
    assert_eq!(su.get("cwd"), su.dir().join("世界 é").to_str().unwrap());

    su.ok(&["submit", "6 * 7; Start-Sleep 600"]);
    su.ok(&["wait", "text", "--regex", "^42$"]);
    su.ok(&["press", "Ctrl+C"]);
    su.ok(&["wait", "command"]);
    su.ok(&["submit", "exit 7"]);
    su.ok(&["wait", "exit"]);
    su.ok(&["expect", "exit-code", "7"]);
}

#[test]
fn pwsh() {
    if have("pwsh") {
        powershell_is_tracked("pwsh");
    }
}

#[test]
#[cfg(unix)]
fn pwsh_runs_a_line_that_was_typed_ahead() {
    if have("pwsh") {
        let su = Sandbox::new();
        su.ok(&["open", "--shell", "pwsh", "--no-rc"]);
        su.ok(&["submit", "sh -c 'echo started; until [ -e go ]; do sleep .05; done'"]);
        su.ok(&["wait", "text", "--regex", "^started$"]);
        su.ok(&["type", "6 * 7\r"]);
        su.write("go", "");
        su.ok(&["wait", "text", "--regex", "^42$"]);
    }
}

#[test]
#[cfg(windows)]
fn windows_powershell() {
    powershell_is_tracked("powershell");
}

#[test]
#[cfg(windows)]
fn cmd_tells_its_directory_and_when_a_command_ends() {
    let su = Sandbox::new();
    su.write("sub dir/file", "");
    assert_eq!(su.data(&["open", "--shell", "cmd", "--no-rc"])["ready"], true);
    su.ok(&["submit", r#"cd "sub dir" && dir /b"#]);
    su.ok(&["wait", "command"]);
    su.ok(&["expect", "text", "file"]);
    assert_eq!(su.get("cwd"), su.dir().join("sub dir").to_str().unwrap());
    su.ok(&["submit", "exit 7"]);
    su.ok(&["wait", "exit"]);
    su.ok(&["expect", "exit-code", "7"]);
}
