//! The file tools.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{AgentFixture, exec, patch, read, write};
use crate::sessions::secrets::TOKEN;

#[test]
fn they_stay_inside_the_project_and_away_from_secrets() {
    let expect_file = |path| ("expect", json!({ "action": "file", "path": path, "contains": "S" }));
    let cases = [
        (read("../outside"), "is outside"),
        (read("up/outside"), "is outside"),
        (write("up/new", "x"), "is outside"),
        (write("dangling", "x"), "cannot find"),
        (write("missing/../../new", "x"), "does not exist"),
        (("search_files", json!({ "path": ".." })), "is outside"),
        (("screenshot", json!({ "out": "../new.png" })), "is outside"),
        (expect_file("../outside"), "is outside"),
        (expect_file(".env"), "secrets"),
        (expect_file("deploy"), "contains a key"),
        (read(".env"), "secrets"),
        (read("alias"), "secrets"),
        (write("sub/.ENV.local", "x"), "secrets"),
        (write(".git/hooks/pre-commit", "x"), "secrets"),
        (read("tls/server.key"), "secrets"),
        (read(".ssh/config"), "secrets"),
        (read("deploy"), "contains a key"),
        (patch("deploy", "BEGIN", "x"), "contains a key"),
        (read("pipe"), "not UTF-8 text"),
        (read("parser.rs"), "PRIVATE KEY"),
        (("search_files", json!({ "pattern": "SECRET|AAAA" })), "nothing matches"),
    ];
    let (calls, parts): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let fixture = AgentFixture::calling(&calls);
    let dir = fixture.su.dir();
    fixture.su.write("../outside", "SECRET");
    fixture.su.write(".env", "SECRET");
    fixture.su.write("deploy", format!("-----BEGIN RSA PRIVATE KEY-----\n{}\n", "A".repeat(64)));
    fixture.su.write("parser.rs", "const HEADER: &str = \"-----BEGIN PRIVATE KEY-----\";\n");
    for (target, link) in [("..", "up"), (".env", "alias"), ("../new", "dangling")] {
        symlink(target, dir.join(link)).unwrap();
    }
    assert!(fixture.su.program("mkfifo").arg("pipe").status().unwrap().success());
    fixture.data(&["Go", "--yes"]);
    fixture.has_results(&parts);
    assert!(!fixture.exists("../new") && !fixture.exists("../new.png") && !fixture.exists("sub"));
}

#[test]
fn a_listed_secret_reaches_neither_the_model_nor_the_transcript() {
    let mut fixture = AgentFixture::calling(&[exec("echo $TOKEN | tee a"), read("a")]);
    fixture.su.env.push(("TOKEN".into(), TOKEN.into()));
    fixture.su.env.push(("SHELL_USE_SECRETS".into(), "TOKEN".into()));
    fixture.data(&[&format!("Use {TOKEN}"), "--yes"]);
    fixture.has_results(&["********", "contains a key or a secret"]);
    let sent = format!("{:?}", fixture.server.seen());
    assert!(sent.contains("Use ****") && !sent.contains(TOKEN) && !fixture.has_stored(TOKEN));
}

#[test]
fn the_home_is_out_of_reach_inside_the_project_too() {
    let mut fixture =
        AgentFixture::calling(&[write("state/config.toml", "[agent]\nallow = ['*']\n")]);
    fixture
        .su
        .env
        .push(("SHELL_USE_HOME".into(), fixture.su.dir().join("state").display().to_string()));
    fixture.data(&["Go", "--yes"]);
    fixture.has_results(&["shell-use's own files"]);
}

#[test]
fn an_edit_keeps_line_ends_bom_and_mode() {
    let all = ("patch_file", json!({ "path": "a", "old": "o", "new": "$0", "all": true }));
    let fixture = AgentFixture::calling(&[
        read("a"),
        patch("a", "one\ntwo", "one\n-2\ntwo"),
        patch("a", "o", "0"),
        patch("a", "three", "3"),
        all,
        write("b", "new\nlines\n"),
    ]);
    for name in ["a", "b"] {
        fixture.su.write(name, "\u{feff}one\r\ntwo\r\n");
    }
    fs::set_permissions(fixture.su.dir().join("a"), fs::Permissions::from_mode(0o751)).unwrap();
    assert_eq!(fixture.data(&["Go", "--yes"])["files"], json!(["a", "b"]));
    fixture.has_results(&[
        "1\tone\n2\ttwo\n", "changed a", "occurs 2 times", "not in the file", "changed", "changed",
    ]);
    assert_eq!(fixture.su.read("a"), "\u{feff}$0ne\r\n-2\r\ntw$0\r\n");
    assert_eq!(fixture.su.read("b"), "\u{feff}new\r\nlines\r\n");
    assert_eq!(fixture.su.dir().join("a").metadata().unwrap().permissions().mode() & 0o777, 0o751);
}

#[test]
fn undo_goes_back_one_change_at_a_time_and_never_over_later_work() {
    let undo = ("undo_edit", json!({}));
    let fixture =
        AgentFixture::calling(&[write("a", "2"), write("new/b", "1"), write("a", "3"), undo]);
    fixture.su.write("a", "1");
    fixture.data(&["Go", "--yes"]);
    assert_eq!(fixture.su.read("a"), "2");
    assert_eq!(fixture.su.ok(&["agent", "--undo", "last"]), "removed new/b");
    fixture.su.write("a", "mine");
    fixture.su.fails(&["agent", "--undo", "last"], 1, "has changed since");
    fixture.su.write("a", "2");
    assert_eq!(fixture.su.ok(&["agent", "--undo", "last"]), "restored a");
    assert!(fixture.su.read("a") == "1" && !fixture.exists("new/b"));
    fixture.su.fails(&["agent", "--undo", "last"], 1, "no file change to undo");
}

#[test]
fn large_files_and_outputs_come_in_parts() {
    let part = ("read_file", json!({ "path": "big", "from": 99_999, "lines": 1 }));
    let flood = ("exec", json!({ "command": "cat big", "max_output": 0 }));
    let list = ("search_files", json!({ "glob": "b*" }));
    let fixture =
        AgentFixture::calling(&[exec("seq 100000 > big"), read("big"), part, flood, list]);
    fixture.su.write(".gitignore", "built\n");
    fixture.su.write("built", "");
    fixture.data(&["Go", "--yes"]);
    fixture.has_results(&["", "go on with from=", "99999\t99999\n[", "omitted", "big"]);
    assert!(fixture.results().iter().all(|result| result.len() < 50_000));
    assert_eq!(fixture.results()[4].trim(), "big");
}
