//! `run --sandbox`.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use crate::harness::{Sandbox, have};

pub fn write_program(su: &Sandbox, path: &str, text: &str) {
    su.write(path, text);
    fs::set_permissions(su.dir().join(path), fs::Permissions::from_mode(0o755)).unwrap();
}

fn with_own_tmp() -> Sandbox {
    let mut su = Sandbox::new();
    su.write("tmp/keep", "");
    su.env.push(("TMPDIR".into(), su.dir().join("tmp").display().to_string()));
    su
}

fn is_tidy(su: &Sandbox) -> bool {
    fs::read_dir(su.dir().join("tmp")).unwrap().count() == 1
}

#[test]
fn in_bubblewrap_a_program_can_spoil_only_its_copy() {
    if !have("bwrap") {
        return;
    }
    let mut su = with_own_tmp();
    su.env.push(("TOKEN".into(), "secret".into()));
    su.write("data/a", "original\n");
    su.write("secret", "");
    su.write("shared/b", "shared\n");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let (home, port) = (su.dir().display().to_string(), server.local_addr().unwrap().port());
    let script = format!(
        r#"#!/bin/bash
        try() {{ if (eval "$2") &>/dev/null; then echo "can $1"; else echo "cannot $1"; fi; }}
        cat data/a {home}/shared/b; echo "$PWD $HOME ${{TOKEN-no token}} $GIVEN"
        try 'write its copy' 'echo spoilt >data/a && touch ~/x && chmod 0 data'
        try 'write the system' 'test -w /usr/bin'
        try 'write a mount' 'touch {home}/shared/c'
        try 'see the home' 'test -e {home}/secret'
        try 'see the daemon' 'test -e {}'
        try 'see this test' 'test -e /proc/{}'
        try connect ': >/dev/tcp/127.0.0.1/{port}'"#,
        su.home().display(),
        std::process::id(),
    );
    write_program(&su, "bin/app", &script);
    let options =
        ["--sandbox", "bwrap", "--input", "data", "--mount", "shared", "--env", "GIVEN=yes"];
    insta::assert_snapshot!(su.ok(&[&["run", "--wait"], &options[..], &["bin/app"]].concat()), @r"
    original
    shared
    /run/sandbox/work /run/sandbox/home no token yes
    can write its copy
    cannot write the system
    cannot write a mount
    cannot see the home
    cannot see the daemon
    cannot see this test
    cannot connect
    ");
    assert_eq!(su.read("data/a"), "original\n");
    assert!(is_tidy(&su));
}

#[test]
fn a_sandboxed_program_is_a_job_of_its_own_and_close_removes_its_copy() {
    for kind in ["bwrap", "none"].into_iter().filter(|&kind| kind == "none" || have("bwrap")) {
        let su = with_own_tmp();
        let script =
            "trap 'echo caught' INT; kill -STOP $$; echo woke; while :; do read -r line; done";
        let opened = su.data(&["run", "--sandbox", kind, "sh", "-c", script]);
        su.ok(&["wait", "text", "woke"]);
        assert_eq!(su.data(&["wait", "input"])["settled"], "input", "{opened}");
        assert_eq!(su.ok(&["press", "--wait", "Ctrl+C"]), "^Ccaught");
        assert!(!is_tidy(&su));
        su.ok(&["close"]);
        assert!(is_tidy(&su), "{kind}");
    }
}

/// No engine runs here, so a script stands in for its client and tells what it was asked.
#[test]
fn the_command_for_a_container() {
    let varying = regex::Regex::new(r"su-sandbox-\w+|--user=\d+:\d+|--userns=keep-id").unwrap();
    for engine in ["docker", "podman"] {
        let mut su = with_own_tmp();
        let log = su.dir().join("log").display().to_string();
        let client = format!(
            "#!/bin/sh\n[ $1 = info ] && exit\nprintf '%s\\n' \"$@\" >>{log}\n[ $1 = rm ] || read -r line"
        );
        write_program(&su, &format!("bin/{engine}"), &client);
        write_program(&su, "my,app", "");
        su.write("in.txt", "");
        su.env.push(("PATH".into(), su.dir().join("bin").display().to_string()));
        let options =
            ["--sandbox", "docker", "--image", "debian:12", "--input", "in.txt", "--env", "KEY=v"];
        su.ok(&[&["run", "--wait"], &options[..], &["./my,app", "--privileged", "in.txt"]].concat());
        su.ok(&["close"]);
        let asked = su.read("log").replace(su.dir().to_str().unwrap(), "HOME");
        let name = asked.lines().last().unwrap();
        assert_eq!(asked.contains("--env=SHELL_USE_SESSION_ID\n"), engine == "podman");
        insta::allow_duplicates! {
            insta::assert_snapshot!(varying.replace_all(&asked.replace(name, "NAME").replace("--env=SHELL_USE_SESSION_ID\n", "").replace("--time=0\n", "").replace("--security-opt=label=disable\n", ""), "…"), @r#"
            run
            --rm
            --interactive
            --tty
            --init
            --network=none
            --read-only
            --tmpfs=/tmp
            --cap-drop=ALL
            --security-opt=no-new-privileges
            --pids-limit=512
            --detach-keys=ctrl-^,ctrl-^,ctrl-_
            --entrypoint=
            --name=NAME
            …
            --mount=type=bind,"source=HOME/tmp/…","target=/sandbox"
            --mount=type=bind,"source=HOME/my,app","target=HOME/my,app",readonly
            --env=HOME=/sandbox/home
            --env=TMPDIR=/sandbox/tmp
            --env=PWD=/sandbox/work
            --env=ESCDELAY=25
            --env=LANG=C.UTF-8
            --env=TERM
            --env=COLORTERM
            --env=KEY
            --workdir=/sandbox/work
            debian:12
            HOME/my,app
            --privileged
            in.txt
            rm
            --force
            NAME
            "#);
        }
        assert!(is_tidy(&su));
    }
}

#[test]
fn in_bubblewrap_an_apps_node_modules_are_found() {
    if !have("bwrap") || !have("node") {
        return;
    }
    let su = Sandbox::new();
    su.write("package.json", r#"{ "type": "module" }"#);
    su.write("node_modules/word/index.js", "module.exports = 'found';");
    su.write("src/app.js", "import word from 'word'; console.log(word);");
    let absolute = su.dir().join("src/app.js");
    for command in [
        &["--input", "src/app.js", "node", "src/app.js"][..],
        &["node", absolute.to_str().unwrap()],
    ] {
        assert_eq!(su.ok(&[&["run", "--wait", "--sandbox", "bwrap"], command].concat()), "found");
    }
}
