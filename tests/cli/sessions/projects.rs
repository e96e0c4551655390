//! Two callers in two repositories, who share a daemon and the name `default`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Output, Sandbox};
use crate::helpers::mcp_client::Server;

/// With the repositories `a` and `b`, of which the second is a worktree.
fn two_repositories() -> Sandbox {
    let su = Sandbox::new();
    for file in ["a/.git/HEAD", "a/src/a.txt", "a/a.txt", "b/.git", "b/b.txt"] {
        su.write(file, "");
    }
    su
}

fn call_in(su: &Sandbox, folder: impl AsRef<Path>, args: &[&str]) -> Output {
    Output::of(su.command(args).current_dir(su.dir().join(folder)).spawn().unwrap())
}

#[track_caller]
fn ok_in(su: &Sandbox, folder: impl AsRef<Path>, args: &[&str]) -> String {
    let output = call_in(su, folder, args);
    assert_eq!(output.code, 0, "{args:?}: {output}");
    output.stdout.trim_end().into()
}

fn json_in(su: &Sandbox, folder: &str, args: &[&str]) -> Value {
    call_in(su, folder, &[&["--json"], args].concat()).json()
}

fn path(su: &Sandbox, folder: &str) -> String {
    su.dir().join(folder).display().to_string()
}

#[test]
fn exec_runs_in_its_callers_project() {
    let su = two_repositories();
    ok_in(&su, "a", &["exec", "V=a"]);
    ok_in(&su, "b", &["exec", "rm *.txt"]);
    assert!(su.dir().join("a/a.txt").exists() && !su.dir().join("b/b.txt").exists());
    std::os::unix::fs::symlink("a/src", su.dir().join("link")).unwrap();
    for folder in ["a/src", "link"] {
        assert_eq!(ok_in(&su, folder, &["exec", "echo $V"]), "a");
    }
    for marker in [".git", ".jj", ".hg"] {
        fs::create_dir_all(su.dir().join(format!("a/in{marker}/{marker}"))).unwrap();
        assert_eq!(ok_in(&su, format!("a/in{marker}"), &["exec", "echo [$V]"]), "[]");
    }
}

#[test]
fn no_call_reaches_another_projects_session() {
    let su = two_repositories();
    ok_in(&su, "a", &["--session", "job", "run", "true"]);
    assert_eq!(call_in(&su, "a", &["exec", "read -p 'Delete? ' answer; echo $answer"]).code, 1);
    for call in [&["submit", "y"][..], &["expect", "text", "Delete"], &["kill"], &["restart"]] {
        let refusal = json_in(&su, "b", call);
        assert_eq!(refusal["code"], "session_not_found");
        let option = format!("--project {}", path(&su, "a"));
        assert!(refusal["hint"].as_str().unwrap().ends_with(&option), "{refusal}");
    }
    assert_eq!(json_in(&su, "b", &["wait", "any"])["code"], "session_not_found");
    assert_eq!(json_in(&su, "b", &["events", "--count", "1"])["session"], Value::Null);
    assert_eq!(json_in(&su, "b", &["run", "cat"])["data"].get("replaced"), None);
    let events = ok_in(&su, "b", &["events", "--since", "0", "--timeout", "1"]);
    assert!(
        events.contains("cat") && !events.contains("job") && !events.contains("read"),
        "{events}"
    );
    for close in [&["close"][..], &["close", "--all"]] {
        ok_in(&su, "b", close);
    }
    assert_eq!(json_in(&su, "a", &["wait", "any"])["data"]["session"], "job");
    assert_eq!(ok_in(&su, "a", &["submit", "--wait", "n"]), "n");
}

#[test]
fn a_folder_that_is_no_repository_has_what_is_below_it() {
    let su = Sandbox::new();
    for file in ["notes/2026/a", "other/a"] {
        su.write(file, "");
    }
    ok_in(&su, "notes", &["exec", "V=notes"]);
    assert_eq!(ok_in(&su, "notes/2026", &["exec", "echo $V"]), "notes");
    assert_eq!(ok_in(&su, "other", &["exec", "echo [$V]"]), "[]");
    // What a folder above has open may be someone else's, so it is hidden and not replaced.
    assert_eq!(json_in(&su, "notes/2026", &["open"])["data"].get("replaced"), None);
    assert_eq!(ok_in(&su, "notes/2026", &["sessions"]), "default");
    ok_in(&su, "notes/2026", &["close", "--all"]);
    // A session outlasts the creation of its repository, and the removal of its folder.
    assert_eq!(ok_in(&su, "notes", &["exec", "mkdir ../.git; echo $V"]), "notes");
    let script = "cd notes; rm -r ../notes; shell-use exec 'echo $V' 2>&1";
    let output = Output::of(su.program("sh").args(["-c", script]).spawn().unwrap());
    assert!(output.stdout.ends_with("notes\n") || !cfg!(target_os = "linux"), "{output}");
    su.ok(&["--project", "notes", "close"]);
    su.fails(&["--project", "ntoes", "sessions"], 2, "no such directory");
}

#[cfg(target_os = "linux")]
#[test]
fn folders_whose_names_are_not_utf8_are_told_apart() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let su = Sandbox::new();
    for name in [b"caf\xe8", b"caf\xe9"].map(|name| OsStr::from_bytes(name)) {
        fs::create_dir(su.dir().join(name)).unwrap();
        assert_eq!(ok_in(&su, name, &["exec", "echo [$V]; V=used"]), "[]");
    }
}

#[test]
fn an_option_or_a_variable_chooses_another_project() {
    let mut su = two_repositories();
    assert_eq!(ok_in(&su, "b", &["exec", "--project", "../a", "V=a; pwd"]), path(&su, "a"));
    su.env.push(("SHELL_USE_PROJECT".into(), "../a/src".into()));
    assert_eq!(ok_in(&su, "b", &["exec", "echo $V"]), "a");
    assert_eq!(ok_in(&su, "b", &["--project", ".", "exec", "echo [$V]"]), "[]");
    // A session's programs reach its project from any folder, whatever their environment.
    for options in
        [&[][..], &["--clean-env", "--env", &format!("SHELL_USE_HOME={}", su.home().display())]]
    {
        ok_in(&su, "b", &[&["--session", "inner", "open"], options].concat());
        let inside = "cd /; shell-use exec 'echo $V'; cd ~/b; shell-use exec 'echo $V'";
        assert_eq!(ok_in(&su, "b", &["--session", "inner", "exec", inside]), "a\na");
    }
}

#[test]
fn a_script_stays_in_the_project_where_it_began() {
    let su = two_repositories();
    ok_in(&su, "b", &["exec", "V=b"]);
    su.write("b/steps.su", "exec 'cd ../b; echo [$V]'\n--project ../b exec 'echo [$V]'\nsessions");
    assert_eq!(ok_in(&su, "a", &["batch", "../b/steps.su"]), "[]\n[b]\ndefault");
    let refusal = call_in(&su, "a", &["batch", "--id", "one", "../b/steps.su"]);
    assert!(refusal.code == 2 && refusal.stderr.contains("cannot use --project"), "{refusal}");
    // A run closes what an earlier one with its id has left, but not in another project.
    ok_in(&su, "b", &["--session", "default@two", "open"]);
    su.write("run.su", "exec true");
    ok_in(&su, "a", &["batch", "--id", "two", "../run.su"]);
    assert_eq!(ok_in(&su, "b", &["sessions"]), "default\ndefault@two");
}

#[test]
fn two_mcp_servers_do_not_notice_each_other() {
    let mut su = two_repositories();
    let [mut a, mut b] = ["a", "b"].map(|folder| {
        su.launcher = format!("cd {folder} && exec");
        Server::start(&su, &[])
    });
    a.ok("exec", json!({ "command": "V=a" }));
    let refusal = b.fails("send", json!({ "action": "submit", "text": "y" })).concat();
    assert!(refusal.contains(&format!("`project` {}", path(&su, "a"))), "{refusal}");
    b.ok("exec", json!({ "command": "rm *.txt" }));
    assert!(su.dir().join("a/a.txt").exists() && !su.dir().join("b/b.txt").exists());
    b.ok("control", json!({ "action": "close", "all": true }));
    assert_eq!(b.ok("exec", json!({ "command": "echo $V", "project": "../a" }))[0], "a");
}

#[test]
fn an_rpc_request_is_about_the_project_of_its_directory() {
    let su = two_repositories();
    let mut server = crate::interfaces::rpc::Server::start(&su);
    let mut output = |mut request: Value, command: &str| {
        request["id"] = 1.into();
        (request["method"], request["params"]) = ("exec".into(), json!({ "command": command }));
        server.ask(request)["data"]["output"].take()
    };
    assert_eq!(output(json!({ "directory": path(&su, "a") }), "V=a; ls *.txt"), "a.txt");
    assert_eq!(output(json!({ "directory": path(&su, "b") }), "V=b; ls *.txt"), "b.txt");
    assert_eq!(output(json!({}), "echo $V"), "a");
    assert_eq!(output(json!({ "project": "b" }), "echo $V"), "b");
    for folder in ["a", "b"] {
        let own = json!({ "project": folder, "session": "own", "own": true });
        assert_eq!(output(own, "pwd"), path(&su, folder));
    }
    server.end();
    assert_eq!(su.json(&["sessions", "--all"])["sessions"], json!(["default", "default"]));
}

#[test]
fn a_person_sees_every_projects_sessions() {
    let su = two_repositories();
    ok_in(&su, "a", &["--session", "server", "exec", "echo only in a"]);
    ok_in(&su, "b", &["run", "shell-use", "--session", "server", "monitor"]);
    ok_in(&su, "b", &["wait", "text", "only in a"]);
    let (a, b) = (path(&su, "a"), path(&su, "b"));
    assert_eq!(su.ok(&["sessions", "--all"]), format!("default\t{b}\nserver\t{a}"));
    ok_in(&su, "b", &["--session", "server", "open"]);
    su.fails(&["--session", "server", "monitor"], 3, &format!("--project {a} or --project {b}"));

    let stopped = call_in(&su, "b", &["daemon", "stop"]);
    assert_eq!(
        stopped.stderr,
        format!("closed 'server' of {a}\nclosed 'default', 'server' of {b}\n")
    );
    ok_in(&su, "b", &["--session", "server", "exec", "true"]);
    // The caller in the other project has not asked for a new shell.
    assert_eq!(json_in(&su, "a", &["--session", "server", "exec", "true"])["code"], "session_lost");
}

#[test]
fn each_project_has_its_own_recordings_and_logs() {
    let su = two_repositories();
    let old = "{\"version\":2,\"width\":9,\"height\":2}\n[0,\"o\",\"from before\"]\n";
    fs::create_dir_all(su.home().join("recordings/default")).unwrap();
    fs::write(su.home().join("recordings/default/20260101T000000.000000Z.cast"), old).unwrap();
    ok_in(&su, "a", &["-v", "exec", "echo first in a"]);
    ok_in(&su, "b", &["export", "-o", "old.txt"]);
    assert!(su.read("b/old.txt").contains("from"));
    ok_in(&su, "b", &["-v", "exec", "echo then in b"]);
    for (folder, own, other) in [("a", "first in a", "in b"), ("b", "then in b", "in a")] {
        let log = json_in(&su, folder, &["daemon", "status"])["data"]["log"].take();
        for text in [ok_in(&su, folder, &["get-recording"]), su.read(log.as_str().unwrap())] {
            assert!(text.contains(own) && !text.contains(other), "{text}");
        }
    }
    let projects = |args: &[&str]| -> Value {
        let listed = json_in(&su, "a", args)["data"]["recordings"].take();
        listed.as_array().unwrap().iter().map(|it| it["project"].clone()).collect()
    };
    assert_eq!(projects(&["recordings"]), json!([null, path(&su, "a")]));
    assert_eq!(projects(&["recordings", "--all"]), json!([null, path(&su, "a"), path(&su, "b")]));
    ok_in(&su, "a", &["--session", "demo", "run", "true"]);
    su.fails(&["get-recording", "demo"], 3, &format!("--project {}", path(&su, "a")));
}
