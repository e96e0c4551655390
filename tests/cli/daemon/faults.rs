//! What goes wrong around the daemon: programs, signals, disks, descriptors, homes and users.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::{BINARY, Output, Sandbox, eventually, have, is_alive, skip};
use crate::helpers::socket::{Socket, close_request, wait_for_daemon_exit};
use crate::mounted::Mounted;

/// A program that only KILL ends.
const STUBBORN: &str = "trap '' HUP TERM; echo started; exec sleep 600";

fn shell(su: &Sandbox, script: &str) -> Output {
    Output::of(su.program("sh").args(["-c", script]).spawn().unwrap())
}

fn daemon_pid(su: &Sandbox) -> u64 {
    su.data(&["daemon", "status"])["pid"].as_u64().unwrap()
}

fn run_stubborn(su: &Sandbox) -> u64 {
    let pid = su.data(&["run", "sh", "-c", STUBBORN])["shell_pid"].as_u64().unwrap();
    su.ok(&["wait", "text", "started"]);
    pid
}

fn is_whole(recording: &str) -> bool {
    recording.ends_with('\n') && recording.lines().all(|l| serde_json::from_str::<Value>(l).is_ok())
}

#[test]
fn random_bytes_leave_a_session_and_its_neighbour_answering() {
    let su = Sandbox::capped();
    su.ok(&["--session", "neighbour", "open", "--shell", "bash", "--no-rc"]);
    let syntax = b"\x1b\x1b\x1b[[[]P?;;:0123456789\x07\\\nmHhlJKLMrbtnc@ x";
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        // Plain noise seldom makes an escape sequence, so half of it is drawn from their syntax.
        let byte =
            |_| if seed % 2 == 0 { random.u8(..) } else { syntax[random.usize(..syntax.len())] };
        su.write("noise", (0..400_000).map(byte).collect::<Vec<_>>());
        su.ok(&["run", "sh", "-c", r"stty -echo; cat noise; printf '\030\033\\\033cdone'"]);
        assert_eq!(su.ok(&["--session", "neighbour", "exec", "echo alive"]), "alive");
        su.ok(&["resize", "41", "11"]);
        for look in [&["state"][..], &["text", "--full"], &["read"], &["screenshot", "noise.svg"]] {
            su.ok(look);
        }
        su.ok(&["expect", "exit-code", "0"]);
        su.ok(&["expect", "text", "done"]);
        su.ok(&["export", "-o", "noise.txt"]);
    }
    assert_eq!(su.daemon_log(), "");
}

#[test]
fn sequences_that_cost_a_screenful_each_leave_the_session_and_its_neighbour_answering() {
    let su = Sandbox::capped();
    su.ok(&["open", "--session", "neighbour"]);
    // Each read of these would fill the scrollback with a gigabyte.
    for sequences in ["\x1b#8\x1b[2J", "\x1b#8\x1b[999S", "\x1b[?2026h\x1b[?2026l", "x\x1b[999b"] {
        su.write("hostile", format!("\x1b]0;begun\x07{}", sequences.repeat(100_000)));
        su.ok(&["run", "--cols", "1000", "--rows", "200", "cat", "hostile"]);
        su.ok(&["wait", "title", "begun"]);
        assert_eq!(su.ok(&["exec", "--session", "neighbour", "echo alive"]), "alive");
        su.ok(&["close"]);
    }
    assert!(!su.daemon_log().contains("panicked"), "{}", su.daemon_log());
}

#[test]
fn what_a_program_prints_last_is_there_at_its_exit_however_many_turns_it_takes() {
    let su = Sandbox::new();
    su.write("costly", format!("{}the end", "\x1b[?25l".repeat(200)));
    su.ok(&["run", "--cols", "1000", "--rows", "1000", "cat", "costly"]);
    su.ok(&["wait", "exit"]);
    assert_eq!(su.ok(&["text"]), "the end");
}

#[test]
fn after_kill_9_in_a_flood_the_recording_plays() {
    for first_call in [&["recordings"][..], &["get-recording"], &["daemon", "start"]] {
        let su = Sandbox::new();
        let flood = "while echo flood; do :; done";
        let path = su.data(&["run", "sh", "-c", flood])["recording"].take();
        let path = path.as_str().unwrap();
        su.ok(&["wait", "text", "flood"]);
        shell(&su, &format!("kill -9 {}", daemon_pid(&su)));
        wait_for_daemon_exit(&su);
        // A kill lands inside a write only now and then.
        if fs::read(path).unwrap().ends_with(b"\n") {
            let half = format!("[99.5,\"o\",\"{}", "世".repeat(5000));
            let mut file = File::options().append(true).open(path).unwrap();
            file.write_all(&half.as_bytes()[..half.len() - 1]).unwrap();
        }
        su.fails_with(&["text"], 3, "session_not_found");
        su.ok(&["export", "-o", "flood.txt"]);
        assert!(su.read("flood.txt").starts_with("flood\nflood\n"));

        su.ok(first_call);
        assert!(is_whole(&String::from_utf8_lossy(&fs::read(path).unwrap())), "{first_call:?}");
        if first_call == ["recordings"] && have("asciinema") {
            su.ok(&["run", "sh", "-c", &format!("asciinema cat {path} >played")]);
            su.ok(&["expect", "exit-code", "0"]);
            assert!(su.read("played").starts_with("flood"));
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn the_next_daemon_kills_what_outlived_a_killed_one() {
    let (su, bystander) = (Sandbox::new(), Sandbox::new());
    let bystanders_program = run_stubborn(&bystander);
    let stray = run_stubborn(&su);
    shell(&su, &format!("kill -9 {}", daemon_pid(&su)));
    wait_for_daemon_exit(&su);
    // Whoever has adopted it may be slow to reap it, and a zombie has no command line.
    let runs = || fs::read(format!("/proc/{stray}/cmdline")).is_ok_and(|line| !line.is_empty());
    assert!(runs());
    su.ok(&["daemon", "start"]);
    eventually("the stray ends", || !runs());
    assert!(is_alive(bystanders_program));
}

#[test]
fn a_stop_waits_for_a_close_that_is_under_way() {
    let su = Sandbox::new();
    let program = run_stubborn(&su);
    Socket::connect(&su).send(close_request() + "\n");
    eventually("the close begins", || su.ok(&["sessions"]) != "default");
    su.ok(&["daemon", "stop"]);
    assert!(!is_alive(program));
}

#[test]
fn each_signal_to_end_lets_the_daemon_and_once_end_their_programs() {
    for signal in ["HUP", "INT", "QUIT", "TERM"] {
        let su = Sandbox::new();
        let deaf = "trap '' HUP; echo $$ >pid; kill -s $0 $PPID; exec sleep 600";
        let program_is_alive = || is_alive(su.read("pid").trim().parse().unwrap());
        let once = su.call(&["once", "-t", "60", "sh", "-c", deaf, signal]);
        assert!(once.stdout.contains("interrupted") && !program_is_alive(), "{signal}: {once}");

        su.ok(&["run", "sh", "-c", &format!("read go; {deaf}"), signal]);
        su.call(&["submit"]);
        wait_for_daemon_exit(&su);
        assert!(!program_is_alive() && !su.home().join("run/daemon.sock").exists(), "{signal}");
    }
}

#[test]
fn once_under_nohup_outlives_a_hangup() {
    let report =
        shell(&Sandbox::new(), "nohup shell-use once -t 60 sh -c 'kill -s HUP $PPID; sleep .1'");
    assert_eq!(report.json()["status"], "COMPLETED");
}

#[test]
fn a_full_disk_stops_recordings_and_no_session() {
    let mounts = "mkdir $SHELL_USE_HOME __snapshots__ && mount -t tmpfs -o size=256k,mode=700 \
                  tmpfs $SHELL_USE_HOME && mount --bind $SHELL_USE_HOME __snapshots__";
    let Some(mounted) = Mounted::new(mounts) else { return };
    let su = &mounted.su;
    su.ok(&["-v", "open", "--shell", "bash", "--no-rc"]);
    su.ok(&["expect", "snapshot", "-u", "kept"]);
    let snapshot = mounted.shell("cat __snapshots__/kept.snap").stdout;
    su.ok(&["exec", "seq 50000"]);
    let fill = || mounted.shell("cat /dev/zero >>$SHELL_USE_HOME/filler");
    assert!(fill().stderr.contains("No space"));
    assert_eq!(su.ok(&["exec", "echo alive"]), "alive");
    assert!(su.data(&["state"])["recording_error"].as_str().unwrap().contains("No space"));
    assert!(is_whole(&(su.ok(&["get-recording"]) + "\n")));
    su.ok(&["export", "-o", "so-far.txt"]);
    assert!(su.read("so-far.txt").contains("\n1\n2\n3\n"));
    su.ok(&["resize", "200", "50"]);
    su.fails(&["expect", "snapshot", "-u", "kept"], 5, "No space");
    assert_eq!(mounted.shell("cat __snapshots__/kept.snap").stdout, snapshot);

    // A daemon starts there too. A shell needs its script written; a program needs nothing.
    su.ok(&["daemon", "stop"]);
    su.ok(&["daemon", "start"]);
    fill();
    su.fails(&["open", "--shell", "bash"], 5, "No space");
    let ran = su.call(&["run", "--wait", "echo", "ran"]);
    assert!(ran.stdout == "ran\n" && ran.stderr.contains("recording stopped"), "{ran}");
    su.fails(&["get-recording"], 3, "is empty");
    mounted.shell("rm -r $SHELL_USE_HOME/filler $SHELL_USE_HOME/recordings");
    assert_eq!(su.call(&["open", "--shell", "bash", "--no-rc"]).stderr, "");
    assert_eq!(su.ok(&["exec", "echo again"]), "again");
}

#[test]
fn with_no_terminal_left_open_says_so() {
    let mounts = "mount -t devpts -o newinstance,max=2,ptmxmode=666 devpts /dev/pts \
                  && mount --bind /dev/pts/ptmx /dev/ptmx";
    let Some(Mounted { su, .. }) = &Mounted::new(mounts) else { return };
    for name in ["a", "b"] {
        su.ok(&["--session", name, "run", "cat"]);
    }
    su.fails(&["open"], 5, "no pseudo-terminal is left");
    assert!(su.call(&["once", "true"]).stdout.contains("no pseudo-terminal is left"));
    assert_eq!(su.ok(&["sessions"]), "a\nb");
    assert_eq!(su.ok(&["--session", "a", "submit", "--wait", "alive"]), "alive");
    su.ok(&["--session", "b", "close"]);
    assert_eq!(su.ok(&["exec", "echo hi"]), "hi");
}

#[test]
fn with_no_descriptor_left_newcomers_are_refused_and_close_still_works() {
    let mut su = Sandbox::new();
    su.launcher = "ulimit -n 32 && exec".into();
    su.fails(&["open"], 4, "needs 64 file descriptors");
    su.launcher = "ulimit -n 80 && exec".into();
    let program = run_stubborn(&su);
    let open = |n: usize| su.call(&["--session", &format!("s{n}"), "-v", "run", "cat"]);
    let refusal = (0..80).map(open).find(|opened| opened.code != 0).unwrap();
    assert!(refusal.code == 4 && refusal.stderr.contains("no file descriptors left"), "{refusal}");
    assert_eq!(open(0).code, 0, "a session may still be replaced");

    let mut idlers: Vec<_> = (0..100).map(|_| Socket::connect(&su)).collect();
    idlers[99].is_refused("no file descriptors left");
    // An earlier call's connection may have been given up only just now.
    eventually("a call is refused", || {
        idlers.push(Socket::connect(&su));
        let text = su.call(&["text"]);
        text.code == 4 && text.stderr.contains("no file descriptors left")
    });
    eventually("close is let in", || su.call(&["close"]).code == 0);
    assert!(!is_alive(program));
    drop(idlers);
    eventually("there is room again", || open(99).code == 0);
}

#[test]
fn a_daemon_whose_home_is_gone_ends_its_sessions_and_itself() {
    let removals = ["rm -r $SHELL_USE_HOME", "mv $SHELL_USE_HOME moved"];
    std::thread::scope(|scope| {
        for removal in removals {
            scope.spawn(move || {
                let su = Sandbox::new();
                let program = run_stubborn(&su);
                let mut witness = Socket::connect(&su);
                su.ok(&["text"]);
                assert_eq!(shell(&su, removal).stderr, "");
                // The old daemon must leave the new one's socket and files alone.
                su.ok(&["open", "--shell", "bash", "--no-rc"]);
                assert_eq!(witness.rest(), "");
                assert!(!is_alive(program), "{removal}");
                assert_eq!(su.data(&["history"])["commands"], json!([]));
            });
        }
    });
}

#[test]
fn a_deleted_socket_is_put_back() {
    let su = Sandbox::script("cat");
    fs::remove_file(su.home().join("run/daemon.sock")).unwrap();
    eventually("the session answers", || su.call(&["text"]).code == 0);
    assert_eq!(su.ok(&["submit", "--wait", "alive"]), "alive");
}

#[test]
fn a_very_deep_home_works_up_to_the_systems_limit() {
    let mut su = Sandbox::new();
    let deep = |levels: usize| format!("{}/", "d".repeat(99)).repeat(levels);
    su.env = vec![("SHELL_USE_HOME".into(), deep(50))];
    su.fails(&["open"], 4, "too long");
    su.env = vec![("SHELL_USE_HOME".into(), deep(7))];
    assert_eq!(su.ok(&["exec", "echo hi"]), "hi");
    // Its socket is not in it, yet the daemon sees it go.
    let (lock, shell_pid) = (
        File::open(su.dir().join(deep(7)).join("run/daemon.lock")).unwrap(),
        su.data(&["daemon", "status"])["shell_pid"].as_u64().unwrap(),
    );
    assert_eq!(shell(&su, &format!("rm -r {}", deep(1))).code, 0);
    eventually("the daemon exits", || lock.try_lock().is_ok());
    assert!(!is_alive(shell_pid));
}

/// Not `fs::copy`: a fork by another test would hold the file open, and it could not be run.
fn copy_binary(su: &Sandbox, to: &Path) {
    assert!(su.program("cp").arg(BINARY).arg(to).status().unwrap().success());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn a_daemon_and_an_mcp_server_outlive_their_binary() {
    let su = Sandbox::new();
    let copy = su.dir().join("shell-use");
    copy_binary(&su, &copy);
    assert_eq!(shell(&su, "./shell-use daemon start").code, 0);
    let mut server = su.program("./shell-use").arg("mcp").stdin(Stdio::piped()).spawn().unwrap();
    let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut ask = |method: &str, params: Value| {
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        writeln!(server.stdin.as_mut().unwrap(), "{message}").unwrap();
        replies.next().unwrap().unwrap()
    };
    let client = json!({ "name": "test", "version": "0" });
    ask(
        "initialize",
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
    );

    for change in ["echo broken >new && chmod +x new && mv new shell-use", "rm shell-use"] {
        assert_eq!(shell(&su, change).code, 0);
        su.ok(&["open", "--shell", "bash", "--no-rc"]);
        assert_eq!(su.ok(&["exec", "echo alive"]), "alive");
        su.ok(&["daemon", "stop"]);
        let exec = json!({ "name": "exec", "arguments": { "command": "echo $((6 * 7))x" } });
        let reply = ask("tools/call", exec);
        assert!(reply.contains("42x"), "{change}: {reply}");
    }
    drop(server.stdin.take());
    server.wait().unwrap();
}

#[test]
fn another_user_is_turned_away_in_both_directions() {
    const AS_NOBODY: &str = "setpriv --reuid 65534 --regid 65534 --clear-groups";
    let mut su = Sandbox::new();
    if shell(&su, &format!("{AS_NOBODY} true")).code != 0 && !skip("the right to become nobody") {
        return;
    }
    let open_to_all =
        |path: &Path| fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
    let (dir, home) = (su.dir(), su.home());
    [dir.parent().unwrap(), &dir].into_iter().for_each(open_to_all);
    copy_binary(&su, &dir.join("shell-use"));
    open_to_all(&dir.join("shell-use"));
    // The launcher is given the binary's own path first, which nobody may be unable to reach.
    let nobody = format!("f() {{ shift; exec {AS_NOBODY} ./shell-use \"$@\"; }}; f");

    su.ok(&["run", "cat"]);
    su.launcher = nobody.clone();
    su.fails(&["text"], 4, "Permission denied");
    for path in ["", "run", "run/daemon.sock"] {
        open_to_all(&home.join(path));
    }
    su.fails_with(&["daemon", "stop"], 4, "other_user");
    su.launcher.clear();
    su.ok(&["daemon", "stop"]);
    fs::remove_dir_all(&home).unwrap();

    su.launcher = nobody.clone();
    su.ok(&["run", "cat"]);
    su.launcher.clear();
    let as_root = su.call(&["type", "secret"]);
    su.launcher = nobody.clone();
    assert!(as_root.code == 4 && as_root.stderr.contains("belongs to another user"), "{as_root}");
    Socket::connect(&su).send("{\"protocol\":2,\"request\":\"stop\"}\n").is_refused("another user");
    assert_eq!(su.ok(&["text"]), "");
    su.ok(&["daemon", "stop"]);

    su.launcher.clear();
    su.fails_with(&["open"], 4, "other_user");
    su.launcher = nobody;
    su.ok(&["run", "cat"]);
}

/// A static glibc crashes when it loads an NSS module, which it tries for a user that /etc/passwd lacks.
#[test]
fn a_user_with_no_passwd_entry_needs_only_shell_use_home() {
    const AS_UNKNOWN: &str = "setpriv --reuid 54321 --regid 54321 --clear-groups";
    let mut su = Sandbox::new();
    if shell(&su, &format!("{AS_UNKNOWN} true")).code != 0 && !skip("the right to change user") {
        return;
    }
    let dir = su.dir();
    copy_binary(&su, &dir.join("shell-use"));
    for path in [dir.parent().unwrap(), &dir, &dir.join("shell-use")] {
        fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
    }
    let launcher = |user: &str, env: &str| {
        format!("f() {{ shift; exec {user} env {env} PATH=/usr/bin:/bin ./shell-use \"$@\"; }}; f")
    };

    for env in ["-i", "-i HOME="] {
        su.launcher = launcher(AS_UNKNOWN, env);
        su.fails(&["sessions"], 2, "set SHELL_USE_HOME");
        assert!(su.call(&["sessions", "--json"]).stdout.contains(r#""no_home""#));
    }

    // A user who has an entry gets the home that it names. `doctor` only looks at it.
    su.launcher = launcher("setpriv --reuid 65534 --regid 65534 --clear-groups", "-i");
    let home = shell(&su, "getent passwd 65534 | cut -d: -f6").stdout;
    let report = su.call(&["doctor", "--json"]).json();
    assert_eq!(
        report["data"]["checks"][0]["facts"]["path"],
        json!(Path::new(home.trim()).join(".shell-use"))
    );

    su.launcher = launcher(AS_UNKNOWN, "-u HOME");
    su.ok(&["open", "--shell", "bash", "--no-rc"]);
    assert_eq!(su.ok(&["exec", "echo alive"]), "alive");
    su.ok(&["daemon", "stop", "--all"]);
    su.ok(&["doctor", "--timeout", "30000"]);
}

#[test]
fn a_live_daemon_that_refuses_connections_is_not_taken_for_none() {
    let su = Sandbox::new();
    fs::create_dir_all(su.home().join("run")).unwrap();
    // A socket that nobody listens on refuses, as one with a full queue does on macOS.
    drop(std::os::unix::net::UnixListener::bind(su.home().join("run/daemon.sock")).unwrap());
    let lock = File::create(su.home().join("run/daemon.lock")).unwrap();
    lock.lock().unwrap();
    su.fails_with(&["text"], 4, "daemon_unreachable");
    lock.unlock().unwrap();
    su.fails_with(&["text"], 3, "session_not_found");
}
