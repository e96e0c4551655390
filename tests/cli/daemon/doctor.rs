//! `doctor`, on machines that are made to have each problem.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use serde_json::{Value, json};

use crate::harness::{BINARY, Output, Sandbox, have};

const DEFAULT_SHELL: &str = if cfg!(target_os = "macos") { "zsh" } else { "bash" };
const NOBODY: u32 = 65534;

/// With only the default shell on PATH and no fonts, which is quick and the same everywhere.
fn machine() -> Sandbox {
    let mut su = Sandbox::new();
    let bin = su.dir().join("bin");
    fs::create_dir(&bin).unwrap();
    symlink(which::which(DEFAULT_SHELL).unwrap(), bin.join(DEFAULT_SHELL)).unwrap();
    su.write("fonts.conf", format!("<fontconfig><dir>{}</dir></fontconfig>", bin.display()));
    let fonts = su.dir().join("fonts.conf");
    set(&mut su, "PATH", bin.to_str().unwrap());
    set(&mut su, "FONTCONFIG_FILE", fonts.to_str().unwrap());
    su
}

fn set(su: &mut Sandbox, name: &str, value: &str) {
    su.env.push((name.into(), value.into()));
}

fn chmod(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Written by another process: a file that this one had open might be busy in another test's fork.
fn install(su: &Sandbox, name: &str, script: &str) -> PathBuf {
    let path = su.dir().join("bin").join(name);
    fs::remove_file(&path).ok();
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" >"$0""#;
    assert!(
        Command::new("sh").args(["-c", write]).arg(&path).arg(script).status().unwrap().success()
    );
    chmod(&path, 0o755);
    path
}

fn sh(su: &Sandbox, script: &str) -> Command {
    let mut command = su.program("/bin/sh");
    command.args(["-c", script, BINARY]);
    command
}

fn is_root(su: &Sandbox) -> bool {
    su.dir().metadata().unwrap().uid() == 0
}

struct Report(Value);

impl Report {
    /// Also checks what holds of every report.
    #[track_caller]
    fn of(command: &mut Command) -> Self {
        let output = Output::of(command.spawn().unwrap());
        let mut envelope = output.json();
        let report = Self(envelope["data"].take());
        let count = |status| report.checks().filter(|check| check["status"] == status).count();
        assert_eq!(report.0["problems"], count("problem"));
        assert_eq!(report.0["warnings"], count("warning"));
        assert_eq!(output.code, i32::from(count("problem") > 0), "{output}");
        assert_eq!(envelope["ok"], output.code == 0);
        assert!(report.checks().all(|check| check["fix"].is_null() == (check["status"] == "ok")));
        report
    }

    fn checks(&self) -> impl Iterator<Item = &Value> {
        self.0["checks"].as_array().unwrap().iter()
    }

    /// The facts of a check, which must have this status and say `words`.
    #[track_caller]
    fn has(&self, name: &str, status: &str, words: &str) -> &Value {
        let check = self.checks().find(|check| check["name"] == name);
        let check = check.unwrap_or_else(|| panic!("no {name} in {:#}", self.0));
        let said = format!("{} {}", check["detail"], check["fix"]);
        assert!(check["status"] == status && said.contains(words), "{check:#}");
        &check["facts"]
    }
}

#[track_caller]
fn doctor(su: &Sandbox) -> Report {
    Report::of(&mut su.command(&["doctor", "--json", "--timeout", "30000"]))
}

/// For a machine on which something never answers.
#[track_caller]
fn impatient_doctor(su: &Sandbox) -> Report {
    Report::of(&mut su.command(&["doctor", "--json", "--timeout", "700"]))
}

/// Root may write anywhere, so for root this is another user, with a binary that it can reach.
fn unprivileged(su: &Sandbox, arguments: &[&str]) -> Command {
    if !is_root(su) {
        return su.command(arguments);
    }
    let binary = su.dir().join("shell-use");
    if !binary.exists() && fs::hard_link(BINARY, &binary).is_err() {
        assert!(Command::new("cp").arg(BINARY).arg(&binary).status().unwrap().success());
    }
    for folder in [su.dir().parent().unwrap(), &su.dir(), &su.dir().join("bin")] {
        chmod(folder, 0o755);
    }
    let mut command = su.program(binary.to_str().unwrap());
    command.args(arguments).uid(NOBODY).gid(NOBODY);
    command
}

/// Gives every request on the home's socket this reply.
fn mock_daemon(su: &Sandbox, reply: Value) -> PathBuf {
    let socket = su.home().join("run/daemon.sock");
    fs::create_dir_all(socket.parent().unwrap()).unwrap();
    let listener = UnixListener::bind(&socket).unwrap();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            for _ in BufReader::new(&stream).lines().map_while(Result::ok) {
                writeln!(&stream, "{reply}").ok();
            }
        }
    });
    socket
}

#[test]
fn missing_optional_things_are_no_failure_and_nothing_is_made() {
    let su = machine();
    let report = doctor(&su);
    assert_eq!(report.0["problems"], 0, "{:#}", report.0);
    assert_eq!(report.has("folder", "ok", "first use")["exists"], false);
    assert_eq!(report.has("status", "ok", "not running")["state"], "not_running");
    assert_eq!(report.has("fish", "ok", "not on PATH")["path"], Value::Null);
    report.has("ffmpeg", "warning", "install ffmpeg");
    report.has("ptys", "ok", "one opens");
    if cfg!(target_os = "linux") {
        report.has("cjk_font", "warning", "fonts-noto-cjk");
        report.has("emoji_font", "warning", "emoji");
    }
    assert!(!su.home().exists());
}

#[test]
fn the_configured_model_is_named_with_whether_its_key_is_set() {
    let mut su = machine();
    doctor(&su).has("model", "ok", "no model is configured");
    fs::create_dir(su.home()).unwrap();
    let configure = |su: &Sandbox, text| fs::write(su.home().join("config.toml"), text).unwrap();
    configure(&su, "[model]\nendpoint = 'anthropic'\nmodel = 'm'");
    doctor(&su).has("model", "warning", "ANTHROPIC_API_KEY is not set");

    configure(&su, "[model]\nendpoint = 'openai'\nmodel = 'm'\nbase_url = 'http://127.0.0.1:1'");
    assert_eq!(doctor(&su).has("model", "ok", "m at http://127.0.0.1:1")["key"], false);
    set(&mut su, "OPENAI_API_KEY", "sk-not-to-be-shown");
    let report = doctor(&su);
    assert_eq!(report.has("model", "ok", "OPENAI_API_KEY is set")["key"], true);
    assert!(!report.0.to_string().contains("sk-not"));

    configure(&su, "[model]\nmodle = 'm'");
    doctor(&su).has("model", "warning", "config.toml:2: unknown field `modle`");
}

#[test]
fn every_installed_shell_tells_its_version_and_leaves_no_file() {
    let mut su = Sandbox::new();
    // rustup, behind rustc, would make itself a folder in a home that has none.
    let rustup = su.home().with_file_name("rustup");
    set(&mut su, "RUSTUP_HOME", rustup.to_str().unwrap());
    let report = doctor(&su);
    for name in ["bash", "zsh", "fish", "pwsh", "xonsh", "elvish", "nushell", "ffmpeg"] {
        let program = if name == "nushell" { "nu" } else { name };
        if have(program) {
            let facts = &report.checks().find(|check| check["name"] == name).unwrap()["facts"];
            assert_eq!(facts["path"], json!(which::which(program).unwrap()));
            assert!(facts["version"].is_string(), "{name}: {:#}", report.0);
        }
    }
    let own = su.program("bash").args(["-c", "echo ${BASH_VERSION%%(*}"]).spawn().unwrap();
    let bash = report.checks().find(|check| check["name"] == "bash").unwrap();
    assert_eq!(bash["facts"]["version"], Output::of(own).stdout.trim());
    assert_eq!(fs::read_dir(su.dir()).unwrap().count(), 0);
}

#[test]
fn the_table_is_aligned_and_on_stdout_whatever_the_exit_code() {
    let mut su = machine();
    assert!(su.ok(&["doctor"]).lines().last().unwrap().starts_with("0 problems, "));
    set(&mut su, "PATH", "/nowhere");
    let output = su.call(&["doctor"]);
    assert!(output.code == 1 && output.stderr.starts_with("1 problem, "), "{output}");
    let lines: Vec<_> = output.stdout.lines().collect();
    let at = lines.iter().position(|line| line.starts_with("  problem  ")).unwrap();
    let column = lines[at].find("not on PATH, and it is the default").unwrap();
    assert!(lines[at].contains(DEFAULT_SHELL));
    assert_eq!(lines[at + 1].find("fix: install"), Some(column));
    assert_eq!(lines[1].find(su.home().to_str().unwrap()), Some(column));
}

#[test]
fn a_running_daemon_is_described_and_its_home_left_as_it_was() {
    let mut su = machine();
    let opened = su.data(&["run", "/bin/cat"]);
    su.ok(&["run", "--session", "other", "/bin/cat"]);
    let listing = || Command::new("find").arg(su.home()).output().unwrap().stdout;
    let before = listing();
    let report = doctor(&su);
    assert_eq!(listing(), before);
    let version = env!("CARGO_PKG_VERSION");
    assert_eq!(
        report.has("status", "ok", "2 sessions"),
        &json!({ "state": "running", "pid": opened["pid"], "version": version, "sessions": 2 })
    );
    assert_eq!(report.has("access", "ok", "0700")["owner"], su.home().metadata().unwrap().uid());
    assert_eq!(report.has("recordings", "ok", "2 files")["budget_bytes"], 1 << 30);
    assert!(Path::new(report.has("socket", "ok", "")["address"].as_str().unwrap()).exists());

    fs::write(su.home().join("recordings/other/old.cast"), [b'#'; 9000]).unwrap();
    set(&mut su, "SHELL_USE_RECORDINGS_MAX_BYTES", "5000");
    doctor(&su).has("recordings", "warning", "the oldest will be deleted");
    set(&mut su, "SHELL_USE_RECORDINGS_MAX_BYTES", &u64::MAX.to_string());
    doctor(&su).has("disk", "warning", "lower SHELL_USE_RECORDINGS_MAX_BYTES");
}

#[test]
fn a_home_that_cannot_be_written_is_a_problem() {
    let mut su = machine();
    fs::create_dir(su.home()).unwrap();
    if is_root(&su) {
        chmod(su.home(), 0o755);
        let report = Report::of(&mut unprivileged(&su, &["doctor", "--json"]));
        report.has("folder", "problem", "chown");
        report.has("access", "warning", "belongs to another user");
        std::os::unix::fs::chown(su.home(), Some(NOBODY), None).unwrap();
    }
    chmod(su.home(), 0o500);
    let report = Report::of(&mut unprivileged(&su, &["doctor", "--json"]));
    assert_eq!(report.has("folder", "problem", "chmod u+rwX")["writable"], false);

    su.write("file", "");
    symlink("nowhere", su.dir().join("dangling")).unwrap();
    for (home, words) in [
        ("file/home", "not a folder"),
        ("dangling", "not a folder"),
        (&"n".repeat(300), "too long"),
    ] {
        set(&mut su, "SHELL_USE_HOME", home);
        doctor(&su).has("folder", "problem", words);
        assert_eq!(su.call(&["open"]).code, 4);
    }
    if cfg!(target_os = "linux") {
        set(&mut su, "SHELL_USE_HOME", "/proc/shell-use");
        doctor(&su).has("folder", "problem", "cannot write /proc");
    }
}

#[test]
fn the_fix_for_a_home_that_others_can_write_can_be_pasted() {
    let mut su = machine();
    su.write("it's mine/file", "");
    set(&mut su, "SHELL_USE_HOME", "it's mine");
    chmod(su.dir().join("it's mine"), 0o777);
    let report = doctor(&su);
    report.has("access", "warning", "mode 0777");
    let fix = report.checks().find(|check| check["name"] == "access").unwrap()["fix"].as_str();
    Command::new("sh").args(["-c", fix.unwrap().trim_matches('`')]).status().unwrap();
    doctor(&su).has("access", "ok", "mode 0700");
}

#[test]
fn bad_variables_are_findings() {
    let mut su = machine();
    set(&mut su, "SHELL_USE_TIMEOUT_EXIT_MS", "5s");
    set(&mut su, "SHELL_USE_RECORDINGS_MAX_BYTES", "1G");
    set(&mut su, "SHELL_USE_DAEMON_IDLE_MS", "-1");
    set(&mut su, "SHELL_USE_SESSION", "a/b");
    set(&mut su, "SHELL_USE_TIMEOUT_COMMAND", "100");
    set(&mut su, "SHELL_USE_TOKEN", "someone else's");
    let report = doctor(&su);
    report.has("timeout_exit_ms", "problem", "a number of milliseconds");
    report.has("recordings_max_bytes", "problem", "a number of bytes");
    report.has("daemon_idle_ms", "problem", "-1");
    report.has("session", "problem", "a/b");
    report.has("timeout_command", "warning", "rename it to SHELL_USE_TIMEOUT_COMMAND_MS");
    report.has("timeout_text_ms", "ok", "30000");
    assert!(!report.0.to_string().contains("TOKEN"));
}

#[test]
fn a_daemon_of_another_protocol_is_a_problem_and_of_another_version_a_warning() {
    // A real daemon's own words for a client that it does not understand.
    let real = machine();
    real.ok(&["daemon", "start"]);
    let socket = real.home().join("run/daemon.sock");
    let mut stream = std::os::unix::net::UnixStream::connect(socket).unwrap();
    writeln!(stream, r#"{{"protocol":999,"request":"status"}}"#).unwrap();
    let refusal = BufReader::new(stream).lines().next().unwrap().unwrap();

    let su = machine();
    mock_daemon(&su, serde_json::from_str(&refusal).unwrap());
    assert_eq!(
        doctor(&su).has("status", "problem", "daemon stop --all")["state"],
        "other_protocol"
    );

    let su = machine();
    let mut status = real.data(&["daemon", "status"]);
    // The mock gives one reply to both of doctor's requests.
    (status["version"], status["sessions"]) = (json!("0.0.1\x1b[2J"), json!([]));
    mock_daemon(&su, json!({ "Ok": status }));
    assert_eq!(doctor(&su).has("status", "warning", "daemon stop --all")["state"], "other_version");
    assert!(su.ok(&["doctor"]).contains(r"version 0.0.1\u{1b}[2J"));
}

#[test]
fn another_users_daemon_is_a_problem() {
    let su = machine();
    // Only root can be two users.
    if is_root(&su) {
        let socket = mock_daemon(&su, json!({ "Ok": {} }));
        socket.ancestors().take(3).for_each(|path| chmod(path, 0o777));
        let report = Report::of(&mut unprivileged(&su, &["doctor", "--json"]));
        assert_eq!(report.has("status", "problem", "another user")["state"], "other_user");
        std::os::unix::fs::chown(su.home().join("run"), Some(NOBODY), None).unwrap();
        doctor(&su).has("folder", "problem", "belongs to another user");
    }
}

#[test]
fn a_stopped_daemon_is_reported_with_its_pid() {
    let su = machine();
    let pid = su.data(&["daemon", "start"])["pid"].take();
    sh(&su, &format!("kill -STOP {pid}")).output().unwrap();
    let report = std::panic::catch_unwind(|| impatient_doctor(&su));
    sh(&su, &format!("kill -CONT {pid}")).output().unwrap();
    let words = if cfg!(target_os = "linux") { format!("kill -CONT {pid}") } else { "kill".into() };
    assert_eq!(report.unwrap().has("status", "problem", &words)["state"], "not_answering");
    doctor(&su).has("status", "ok", "running: pid");
}

#[test]
fn a_held_lock_with_no_socket_is_a_problem_but_a_dead_daemons_files_are_not() {
    let su = machine();
    let pid = su.data(&["daemon", "start"])["pid"].take();
    sh(&su, &format!("kill -KILL {pid}")).output().unwrap();
    let lock = File::open(su.home().join("run/daemon.lock")).unwrap();
    lock.lock().unwrap();
    assert_eq!(
        impatient_doctor(&su).has("status", "problem", "daemon serve")["state"],
        "no_socket"
    );
    lock.unlock().unwrap();
    doctor(&su).has("status", "ok", "not running");
}

#[test]
fn old_and_broken_shells_are_told_apart_and_their_words_stay_text() {
    let su = machine();
    install(&su, "bash", "echo 'GNU bash, version 4.4.18(1)-release'");
    install(&su, "xonsh", "echo python3.11 complains >&2; echo xonsh/0.13.4");
    install(&su, "nu", "echo 0.99.1");
    install(&su, "fish", "echo fish, version 3.10.0");
    install(&su, "elvish", r"printf 'no \033[31mlibrary\n' >&2; exit 127");
    install(&su, "pwsh", "echo hello");
    let report = doctor(&su);
    assert_eq!(report.has("bash", "warning", "install bash 5.1")["version"], "4.4.18");
    report.has("xonsh", "warning", "`exit` always gives 0");
    report.has("nushell", "warning", "older than any");
    report.has("fish", "ok", "3.10.0");
    report.has("elvish", "warning", "library");
    report.has("pwsh", "warning", "does not report its version");
    assert!(!su.ok(&["doctor"]).contains('\x1b'));

    install(&su, DEFAULT_SHELL, "exit 127");
    doctor(&su).has(DEFAULT_SHELL, "problem", "does not run");
}

#[test]
fn a_shell_that_hangs_or_floods_is_ended_with_its_children() {
    let su = machine();
    // Whatever the shell starts holds this pipe, so its end shows that all are gone.
    install(&su, "fish", "/bin/sleep 600 & echo started >&7; wait");
    install(&su, "nu", "exec >&- 2>&-; /bin/sleep 600");
    install(&su, "elvish", "while :; do echo 0123456789012345678901234567890123456789; done");
    let mut command = sh(&su, r#"exec "$0" doctor --json --timeout 1500 7>&2 2>/dev/null"#);
    let (mut reader, writer) = std::io::pipe().unwrap();
    let report = Report::of(command.stderr(writer));
    drop(command);
    report.has("fish", "warning", "has not answered in 1500 ms");
    report.has("nushell", "warning", "has not answered");
    report.has("elvish", "warning", "");
    let mut said = String::new();
    reader.read_to_string(&mut said).unwrap();
    assert_eq!(said, "started\n");
}

#[test]
fn the_sessions_promised_under_a_low_descriptor_limit_do_open() {
    let su = machine();
    let under = |limit: u32| {
        Report::of(&mut sh(&su, &format!(r#"ulimit -n {limit}; exec "$0" doctor --json"#)))
    };
    under(63).has("descriptors", "problem", "too few for a session");
    let report = under(80);
    let facts = report.has("descriptors", "warning", "ulimit -Hn");
    assert_eq!(facts["limit"], 80);
    let promised = facts["sessions"].as_u64().unwrap();

    let open = |n| format!(r#"ulimit -n 80; "$0" run --session {n} /bin/cat"#);
    let opens = |&n: &u64| sh(&su, &open(n)).output().unwrap().status.success();
    let opened = (0..64).take_while(opens).count() as u64;
    assert!((promised..=promised + 1).contains(&opened), "{promised} promised, {opened} opened");
}

#[cfg(target_os = "linux")]
#[test]
fn a_low_limit_on_processes_is_reported() {
    let su = machine();
    let under = |limit: u64| {
        let plain = unprivileged(&su, &[]);
        let mut command = su.program(which::which("bash").unwrap().to_str().unwrap());
        command.args(["-c", &format!(r#"ulimit -Su {limit}; exec "$0" doctor --json"#)]);
        if is_root(&su) {
            command.uid(NOBODY).gid(NOBODY);
        }
        Report::of(command.arg(plain.get_program()))
    };
    under(1).has("unfinished", "problem", "ulimit -u");
    // A user's own count changes too fast, with the other tests running, to aim just above it.
    if is_root(&su) {
        let report = under(1000);
        let facts = &report.checks().find(|check| check["name"] == "processes").unwrap()["facts"];
        let limit = facts["used"].as_u64().unwrap() + 60;
        under(limit).has("processes", "warning", "ulimit -u");
    }
}

#[test]
fn the_claim_about_input_waits_is_what_sessions_find() {
    let su = machine();
    su.ok(&["run", "/bin/cat"]);
    let settled = su.data(&["submit", "--wait", "line"])["settled"].take();
    let report = doctor(&su);
    let check = report.checks().find(|check| check["name"] == "input_waits").unwrap();
    assert_eq!(check["facts"]["certain"], settled == "input", "{settled}");
}

#[test]
fn a_locale_must_be_utf8_and_installed() {
    let mut su = machine();
    doctor(&su).has("locale", "ok", "C.UTF-8");
    set(&mut su, "LC_ALL", "C");
    doctor(&su).has("locale", "warning", "export LC_ALL=");
    if have("locale") {
        symlink(which::which("locale").unwrap(), su.dir().join("bin/locale")).unwrap();
        set(&mut su, "LC_ALL", "xx_XX.UTF-8");
        doctor(&su).has("locale", "warning", "not installed");
    }
}

#[test]
fn the_users_own_terminfo_comes_first() {
    let su = machine();
    su.write(".terminfo/78/xterm-256color", "");
    doctor(&su).has("terminfo", "ok", ".terminfo/78/xterm-256color");
}
