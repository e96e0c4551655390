//! A daemon that is killed or stopped, and what replaces a session or a file.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixListener;
use std::{fs, thread};

use serde_json::json;

use crate::harness::{Output, Sandbox, eventually, have, skip};
use crate::helpers::mcp_client::Server;
use crate::helpers::socket::wait_for_daemon_exit;

fn signal(su: &Sandbox, name: &str, pid: &serde_json::Value) {
    assert!(
        su.program("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap().success()
    );
}

fn end_daemon(su: &Sandbox, name: &str) {
    signal(su, name, &su.data(&["daemon", "status"])["pid"]);
    wait_for_daemon_exit(su);
}

#[test]
fn a_lost_session_is_refused_until_another_takes_its_place() {
    for name in ["KILL", "TERM"] {
        let su = Sandbox::new();
        su.write("build/a.o", "");
        su.write("a.o", "");
        su.ok(&["exec", "cd build"]);
        su.ok(&["--session", "other", "run", "cat"]);
        end_daemon(&su, name);
        su.fails(&["submit", "rm *.o"], 3, "was lost");
        // Nor does it matter who starts the next daemon, or how that one ends.
        su.ok(&["--session", "third", "open"]);
        end_daemon(&su, "KILL");
        let lost = su.json(&["exec", "rm *.o"]);
        assert_eq!(
            json!([lost["code"], lost["data"]["cwd"]]),
            json!(["session_lost", su.dir().join("build")])
        );
        assert!(su.read(lost["data"]["recording"].as_str().unwrap()).contains("cd build"));
        for retry in [(); 4].map(|()| su.spawn(&["--json", "exec", "rm *.o"])) {
            assert_eq!(Output::of(retry).json()["code"], "session_lost");
        }
        su.ok(&["open"]);
        assert_eq!(su.ok(&["exec", "echo *.o */*.o"]), "a.o build/a.o");
        su.fails_with(&["--session", "other", "run", "--reuse", "cat"], 3, "session_lost");
        let opened = su.json(&["--session", "third", "open"]);
        assert!(opened["ok"] == true && opened["note"].as_str().unwrap().contains("was lost"));
    }
}

#[test]
fn a_session_that_was_closed_is_not_lost() {
    let su = Sandbox::bash();
    su.ok(&["daemon", "stop"]);
    for close in [&["close"][..], &["close", "--all"], &["daemon", "stop", "--all"]] {
        su.ok(&["exec", "true"]);
        end_daemon(&su, "KILL");
        su.ok(close);
    }
    su.ok(&["exec", "true"]);
}

#[test]
fn a_call_gives_up_on_a_stopped_daemon_and_is_not_carried_out_later() {
    let su = Sandbox::bash();
    let (pid, mut server) = (su.data(&["daemon", "status"])["pid"].take(), Server::start(&su, &[]));
    signal(&su, "STOP", &pid);
    let calls =
        [&["exec", "--timeout", "100", "touch ran"][..], &["text"], &["run", "touch", "ran"]];
    let clients = calls.map(|call| su.spawn(call));
    let arguments = json!({ "command": "touch ran", "timeout": 100 });
    let reply = server.ask("tools/call", json!({ "name": "exec", "arguments": arguments }));
    let outputs = clients.map(Output::of);
    signal(&su, "CONT", &pid);
    assert!(reply.to_string().contains("has been silent"), "{reply}");
    outputs
        .iter()
        .for_each(|it| assert!(it.code == 4 && it.stderr.contains("has been silent"), "{it}"));
    assert_eq!(su.ok(&["exec", "ls"]), "");
}

#[test]
fn a_call_outlasts_what_the_client_expects_while_the_daemon_is_alive() {
    let mut su = Sandbox::new();
    su.ok(&["open", "--timeout-command", "60000"]);
    su.env.push(("SHELL_USE_TIMEOUT_COMMAND_MS".into(), "1".into()));
    assert_eq!(su.ok(&["exec", "sleep 2.5; echo done"]), "done");
}

#[test]
fn a_program_is_started_once_though_the_daemon_dies_meanwhile() {
    let su = Sandbox::new();
    let client = su.spawn(&["run", "--wait-ready", "sh", "-c", "echo >>starts; exec cat"]);
    eventually("it starts", || su.dir().join("starts").exists());
    end_daemon(&su, "KILL");
    let output = Output::of(client);
    assert!(output.code == 4 && su.read("starts") == "\n", "{output}");
}

#[test]
fn a_request_that_a_daemon_has_read_is_not_sent_again() {
    let su = Sandbox::new();
    fs::create_dir_all(su.home().join("run")).unwrap();
    let listener = UnixListener::bind(su.home().join("run/daemon.sock")).unwrap();
    let client = su.spawn(&["exec", "true"]);
    // The first goes away with the request unread, and the second after reading it.
    drop(listener.accept().unwrap());
    let second = thread::spawn(move || {
        BufReader::new(listener.accept().unwrap().0).lines().next();
    });
    let output = Output::of(client);
    second.join().unwrap();
    assert!(output.code == 4 && output.stderr.contains("may or may not"), "{output}");
}

#[test]
fn a_session_is_replaced_only_by_a_program_that_has_started() {
    let su = Sandbox::bash();
    su.ok(&["exec", "kept=yes; echo '#!/absent' >bad; chmod +x bad"]);
    su.fails(&["run", "./bad"], 2, "interpreter");
    assert_eq!(su.ok(&["exec", "echo $kept"]), "yes");
    if have("flock") {
        // The old one holds its lock until it is killed, and the new one would not wait for it.
        let job = [
            "run",
            "--until",
            "up",
            "flock",
            "-n",
            "lock",
            "sh",
            "-c",
            "trap '' HUP TERM; echo up; sleep 600",
        ];
        su.ok(&job);
        su.ok(&job);
    }
}

#[test]
fn a_file_that_is_not_regular_is_written_through_or_refused() {
    let su = Sandbox::bash();
    su.ok(&[
        "exec",
        "mkfifo pipe.txt pipe.svg $SHELL_USE_HOME/default.log; ln -s new.txt link.txt",
    ]);
    su.fails(&["export", "-o", "pipe.txt"], 5, "nothing reads from it");
    su.fails(&["screenshot", "pipe.svg"], 2, "nothing reads from it");
    su.fails(&["-v", "text"], 5, "not a regular file");
    let pipe = su.dir().join("pipe.txt");
    let reader = fs::File::options().read(true).write(true).open(&pipe).unwrap();
    su.ok(&["export", "-o", "pipe.txt"]);
    assert!(BufReader::new(reader).lines().next().unwrap().unwrap().contains("mkfifo"));
    assert!(pipe.metadata().unwrap().file_type().is_fifo());
    su.ok(&["export", "-o", "link.txt"]);
    assert!(su.dir().join("link.txt").is_symlink() && su.read("new.txt").contains("mkfifo"));
}

#[test]
fn the_newest_recording_is_the_last_even_if_the_clock_has_gone_back() {
    let su = Sandbox::new();
    let first = su.data(&["run", "--wait", "echo", "older"])["recording"].take();
    su.ok(&["daemon", "stop"]);
    let future = su.home().join("recordings/default/29990101T000000.000000Z.cast");
    fs::rename(first.as_str().unwrap(), future).unwrap();
    su.ok(&["run", "--wait", "echo", "newer"]);
    assert!(su.ok(&["get-recording"]).contains("newer"));
    let last = su.data(&["--session", "a", "run", "true"])["recording"].take();
    assert!(last.as_str().unwrap().contains("/29990101T000000.000002Z."), "{last}");
}

#[test]
fn a_program_that_is_slow_to_load_holds_up_no_open_session() {
    // A lease on a file blocks whoever opens it, and signals its holder.
    const HOLD_LEASE: &str = "\
import fcntl, os, shutil, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
fcntl.fcntl(os.open(shutil.copy('/bin/sh', 'slow'), os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_WRLCK)
print('held')
signal.sigwait([signal.SIGIO])
input('blocked')
";
    if !have("python3") {
        return;
    }
    let su = Sandbox::bash();
    let hold = ["--session", "lease", "run", "--until", "held", "python3", "-c", HOLD_LEASE];
    if su.call(&hold).code != 0 {
        skip("a file system with leases");
        return;
    }
    // More than the daemon has threads.
    let runs = ["a", "b", "c", "d", "e"].map(|it| su.spawn(&["--session", it, "run", "./slow"]));
    su.ok(&["--session", "lease", "wait", "text", "blocked"]);
    assert_eq!(su.ok(&["exec", "echo hi"]), "hi");
    su.ok(&["--session", "lease", "press", "Enter"]);
    for run in runs.map(Output::of) {
        assert_eq!(run.code, 0, "{run}");
    }
}
