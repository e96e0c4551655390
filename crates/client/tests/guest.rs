//! An engine in another program's process leaves that process as it was.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use shell_use_client::{Endpoint, LocalEngine};
use shell_use_protocol::{Caller, ProcessEnvironment, RunOnce};
use shell_use_support::paths::Home;

/// The signals that have a handler, without those that the C library keeps for its threads.
fn caught_signals() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
    u64::from_str_radix(mask.trim(), 16).unwrap() & 0x7fff_ffff
}

#[test]
fn it_takes_no_signal_and_no_child_of_its_host() {
    let folder = tempfile::tempdir().unwrap();
    let signals = caught_signals();
    let mut finished = Command::new("sh").args(["-c", "exit 7"]).spawn().unwrap();
    let engine = LocalEngine::new(Home::at(folder.path().join("home")));
    let mut client = Endpoint::Local(engine.clone()).client();
    let mut run = |script: &str| {
        let request = RunOnce {
            command: ["/bin/sh", "-c", script].map(Into::into).into(),
            environment: ProcessEnvironment { cwd: folder.path().into(), ..Default::default() },
            inherits_stdin: false,
            timeout: Duration::from_secs(60),
        };
        client.send_starting(&Caller::default(), request).unwrap()
    };
    assert_eq!(run("exit 3").exit_code, Some(3));
    let mut running = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let orphan = run("trap '' HUP; /bin/sleep 600 >/dev/null 2>&1 & echo $!").stdout;
    engine.end();

    assert_eq!(caught_signals(), signals);
    assert_eq!(finished.wait().unwrap().code(), Some(7));
    assert_eq!(running.wait().unwrap().code(), Some(0));
    // A zombie has no command line.
    let left = fs::read(format!("/proc/{}/cmdline", orphan.trim())).unwrap_or_default();
    assert!(left.is_empty(), "its own orphan is still running");
}
