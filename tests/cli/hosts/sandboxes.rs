//! The real sandboxes of Codex and Claude Code, each in a network that has only loopback.

use serde_json::json;

use super::with_hosts;
use crate::docs::reference::in_repository;
use crate::harness::{Output, Sandbox};
use crate::helpers::mcp_client::Server;

const CODEX: &str = "../node_modules/.bin/codex sandbox";
const WRITING: &str = "-c sandbox_mode=workspace-write";
const SCRIPT: &str =
    "run --wait python3 -q\nsubmit --wait 'x = 6'\nsubmit --wait 'x * 7'\nexpect text 42\n";

/// Each calls from `work`, which is all that it may write of the home.
fn sandboxes() -> impl Iterator<Item = (Sandbox, &'static str)> {
    let (sockets, processes) = ("denies Unix sockets", "ends every process");
    let network = "-c sandbox_workspace_write.network_access=true";
    [
        (CODEX.to_owned(), sockets),
        (format!("{CODEX} {WRITING}"), sockets),
        (format!("{CODEX} {WRITING} {network}"), processes),
        ("../node_modules/.bin/srt -s ../false.json".into(), sockets),
        ("../node_modules/.bin/srt -s ../true.json".into(), processes),
    ]
    .into_iter()
    .map_while(|(launcher, cause)| Some((inside(&launcher)?, cause)))
}

fn inside(launcher: &str) -> Option<Sandbox> {
    let mut su = with_hosts()?;
    su.write(".codex/config.toml", "");
    su.write("work/job.su", SCRIPT);
    for sockets in [false, true] {
        let settings = json!({
            "network": { "allowedDomains": [], "deniedDomains": [], "allowAllUnixSockets": sockets },
            "filesystem": { "denyRead": [], "allowWrite": ["."], "denyWrite": [] },
        });
        su.write(&format!("{sockets}.json"), settings.to_string());
    }
    su.launcher = format!("cd work && exec bwrap --dev-bind / / --unshare-net {launcher} --");
    Some(su)
}

#[test]
fn what_needs_no_daemon_works_with_no_setting() {
    for (su, _) in sandboxes() {
        assert_eq!(su.call(&["once", "echo", "hi"]).json()["status"], "COMPLETED");
        let batch = su.call(&["batch", "job.su"]);
        assert!(batch.code == 0 && batch.stdout.contains("42"), "{}: {batch}", su.launcher);
        assert!(batch.stderr.contains("sessions end with this process"), "{batch}");
        assert!(su.ok(&["test", "job.su"]).contains("1 passed"));
        let request =
            json!({ "id": 1, "method": "exec", "params": { "command": "echo $((6*7))" } });
        let served = su.pipe(&["rpc"], format!("{request}\n"));
        assert!(served.stdout.contains(r#""output":"42""#), "{served}");
        let mut server = Server::start(&su, &[]);
        server.ok("exec", json!({ "command": "kept=yes" }));
        assert_eq!(server.ok("exec", json!({ "command": "echo $kept" }))[0], "yes");
        drop(server.child.stdin.take());
        assert!(server.child.wait().unwrap().success());
    }
}

#[test]
fn a_session_that_cannot_outlive_the_call_is_refused_with_the_cause() {
    for (mut su, cause) in sandboxes() {
        // Not even where it could write.
        su.env.push(("SHELL_USE_HOME".into(), su.dir().join("work/state").display().to_string()));
        for args in [&["--json", "exec", "touch ran"][..], &["--json", "text"]] {
            let refused = su.call(args);
            let error = refused.json();
            assert!(refused.code == 4 && error["code"] == "sandboxed", "{refused}");
            assert!(error["message"].as_str().unwrap().contains(cause), "{refused}");
            assert!(error["hint"].as_str().unwrap().contains("batch"), "{refused}");
        }
        assert!(!su.dir().join("work/ran").exists());
    }
}

#[test]
fn doctor_names_the_sandbox_and_what_works() {
    let Some(su) = inside(CODEX) else { return };
    let report = su.call(&["doctor"]);
    assert!(report.stdout.contains("Codex's sandbox denies Unix sockets"), "{report}");
    assert!(
        report.stdout.contains("shell-use mcp") && report.stderr.contains("1 problem"),
        "{report}"
    );
}

#[test]
fn a_signal_is_noticed_where_send_is_denied() {
    let Some(su) = inside(CODEX) else { return };
    let report =
        su.call(&["once", "-t", "600", "sh", "-c", "kill -TERM $PPID; exec sleep 600"]).json();
    assert!(report["message"].as_str().unwrap().contains("interrupted"), "{report}");
}

#[test]
fn the_python_library_needs_no_folder_to_write_in() {
    let Some(mut su) = inside(CODEX) else { return };
    su.env.push(("PYTHONPATH".into(), in_repository("clients/python/src").display().to_string()));
    let program =
        "from shell_use import Terminal; print(Terminal.ephemeral().exec('echo $((6*7))').output)";
    let script = format!("{} python3 -c \"$0\"", su.launcher);
    let output = Output::of(su.program("sh").args(["-c", &script, program]).spawn().unwrap());
    assert_eq!(output.stdout, "42\n", "{output}");
}
