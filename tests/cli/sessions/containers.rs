//! The sandbox and the explorer in Podman, on an image that has nothing but this machine's /usr.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::harness::{Sandbox, have, skip};
use crate::helpers::model_server::{Dialect, ModelServer, Step};

const DOCKERFILE: &str = "FROM scratch\nCOPY root /\nCOPY app.py /app.py\n";
const APP: &str = "import os, sys, time, tty\ntty.setraw(0)\nprint('q: quit  x: fault', end='', flush=True)\n\
                   while os.read(0, 1) != b'x': pass\ntime.sleep(600) if 'hang' in sys.argv else 1 / 0\n";
const IN_PODMAN: [&str; 4] = ["--sandbox", "podman", "--mount", "/usr"];

/// With storage of its own, and settings that also work inside another container.
fn with_podman() -> Option<Sandbox> {
    if !["podman", "runc", "/usr/bin/python3"].into_iter().all(have) {
        return None;
    }
    let mut su = Sandbox::new();
    let root = su.dir().display().to_string();
    su.write(
        "storage.conf",
        format!(
            "[storage]\ndriver = 'vfs'\ngraphroot = '{root}/images'\nrunroot = '{root}/state'\n"
        ),
    );
    su.write("containers.conf", format!(
        "[containers]\ndefault_ulimits = ['nofile=1024:1024', 'nproc=1024:1024']\n\
         [engine]\nruntime = 'runc'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'none'\nlock_type = 'file'\ntmp_dir = '{root}/engine'\n"
    ));
    su.env.push(("CONTAINERS_STORAGE_CONF".into(), format!("{root}/storage.conf")));
    su.env.push(("CONTAINERS_CONF".into(), format!("{root}/containers.conf")));
    su.write("app/app.py", APP);
    su.write("app/root/etc/passwd", "");
    ["bin", "lib", "lib64"]
        .into_iter()
        .for_each(|it| symlink(format!("usr/{it}"), su.dir().join("app/root").join(it)).unwrap());
    su.write("app/Dockerfile", DOCKERFILE);
    let works = |args: &[&str]| su.program("podman").args(args).output().unwrap().status.success();
    let runs = works(&["build", "--tag", "bare", "app"])
        && works(&[
            "run", "--rm", "--init", "--network=none", "-v", "/usr:/usr:ro", "bare", "true",
        ]);
    (runs || skip("a Podman that can run containers")).then_some(su)
}

fn explore(su: &Sandbox, options: &[&str], command: &[&str]) -> Value {
    su.json(
        &[&["explore", "--seed", "1", "--out", "run"], &IN_PODMAN[..], options, &["--"], command]
            .concat(),
    )
}

#[test]
fn waits_and_hangs_are_seen_through_a_container_which_ends_with_its_session() {
    let Some(su) = with_podman() else { return };
    let run = |command: &[&str]| {
        su.data(&[&["run", "--wait", "--image", "bare"], &IN_PODMAN[..], command].concat())
    };
    let asked = run(&[
        "sh",
        "-c",
        "printf 'name? '; read name; sleep 0.5; touch /x; echo \"hi $name\"; read more",
    ]);
    let answered = su.data(&["submit", "--wait", "Ada"]);
    assert_eq!([&asked["settled"], &answered["settled"]], ["input"; 2], "{asked}{answered}");
    assert!(
        answered["output"].as_str().unwrap().ends_with("Read-only file system\nhi Ada"),
        "{answered}"
    );
    run(&["python3", "/app.py", "hang"]);
    su.ok(&["press", "x", "y"]);
    su.fails(&["expect", "no-crash", "--timeout", "500"], 1, "unread");
    su.ok(&["close"]);
    assert_eq!(su.program("podman").args(["ps", "-aq"]).output().unwrap().stdout, b"");
}

#[test]
fn a_finding_reruns_in_the_image_that_a_dockerfile_has_built_and_sees_a_fix() {
    let Some(su) = with_podman() else { return };
    let options = ["--dockerfile", "app/Dockerfile", "--actions", "3"];
    let run = explore(&su, &options, &["python3", "/app.py"]);
    assert_eq!(run["data"]["findings"][0]["actions"], json!(["press x"]), "{run}");
    assert_eq!(su.read("run/Dockerfile"), DOCKERFILE);
    su.fails(&["test", "run/findings"], 1, "");
    su.write("app/app.py", APP.replace("1 / 0", "input()"));
    fs::rename(su.dir().join("run"), su.dir().join("first")).unwrap();
    assert_eq!(
        explore(
            &su,
            &["--dockerfile", "app/Dockerfile", "--actions", "1"],
            &["python3", "/app.py"]
        )["ok"],
        true
    );
    su.ok(&["test", "first/findings"]);
}

#[test]
fn a_model_mends_its_dockerfile_and_lines_are_counted_in_the_container() {
    let Some(su) = have("coverage").then(with_podman).flatten() else { return };
    let build = |text: &str| Step::call("build_image", json!({ "dockerfile": text }));
    let server = ModelServer::start(
        Dialect::OpenAi,
        vec![build("FROM scratch\nCOPY absent /\n"), build(DOCKERFILE)],
    );
    let model = server.args();
    su.write("calm.py", "while input('? ') != 'never': pass\nprint('never')\n");
    let options: Vec<_> = model
        .iter()
        .map(String::as_str)
        .chain(["--source", "app", "--actions", "2", "--coverage", "python"])
        .collect();
    assert!(
        explore(&su, &options, &["python3", "calm.py"])["hint"].as_str().unwrap().contains("--yes")
    );
    let run = explore(&su, &[&options[..], &["--yes"]].concat(), &["python3", "calm.py"]);
    assert!(server.seen()[1].last_result().contains("absent"));
    assert_eq!(su.read("run/Dockerfile"), DOCKERFILE);
    assert_eq!(
        [&run["data"]["coverage"]["lines_covered"], &run["data"]["coverage"]["lines_total"]],
        [1, 2],
        "{run}"
    );
}
