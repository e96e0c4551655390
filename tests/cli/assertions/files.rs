//! `expect file`.

use std::fs;
use std::os::unix::fs::symlink;

use crate::harness::{Output, Sandbox, eventually};

fn at_once<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [&["expect", "file", "--timeout", "0"], arguments].concat()
}

#[test]
fn it_says_what_is_wrong_and_needs_no_daemon() {
    let su = Sandbox::new();
    su.write("out/plan.md", b"\xef\xbb\xbfPlan\r\n\xff\r\n- Done\r\n");
    assert!(su.program("mkfifo").arg("pipe").status().unwrap().success());
    symlink("nowhere", su.dir().join("link")).unwrap();
    for good in [
        &["out/plan.md"][..],
        &["out/plan.md", "--contains", "- Done\n"],
        &["out/plan.md", "--contains", "^plan$", "--regex", "-i"],
        &["out/plan.md", "--contains", "TODO", "--not"],
        &["absent", "--not"],
    ] {
        su.ok(&at_once(good));
    }
    for (bad, code, words) in [
        (&["absent"][..], 1, "absent is missing"),
        (&["absent", "--contains", "x", "--not"], 1, "absent is missing"),
        (&["link"], 1, "a link to nowhere"),
        (&["out"], 1, "is a folder"),
        (&["pipe", "--contains", "x"], 1, "is a pipe"),
        (&["out/plan.md", "--contains", "done"], 1, "lacks \"done\""),
        (&["out/plan.md", "--contains", "Done", "--not"], 1, "still contains"),
        (&["out/plan.md", "--not"], 1, "still exists"),
        (&["out/plan.md", "--contains", "(", "--regex"], 2, "invalid regex"),
        (&["out/plan.md", "--regex"], 2, "need --contains"),
    ] {
        su.fails(&at_once(bad), code, words);
    }
    su.fails(&["expect", "file", "pipe", "--timeout", "50"], 1, "timed out after 50 ms");
    assert!(!su.home().exists());
}

/// The timeout is so long that only an event can end the wait.
fn wakes(su: &Sandbox, arguments: &[&str], change: impl FnOnce()) {
    let mut child = su.spawn(&[&["expect", "file", "--timeout", "600000"], arguments].concat());
    if let Ok(true) = fs::exists("/proc/self/fdinfo") {
        eventually("it watches", || {
            let open = fs::read_dir(format!("/proc/{}/fdinfo", child.id())).unwrap().flatten();
            open.filter_map(|fd| fs::read_to_string(fd.path()).ok()).any(|t| t.contains("inotify"))
        });
    }
    change();
    eventually("it ends", || child.try_wait().unwrap().is_some());
    let output = Output::of(child);
    assert_eq!(output.code, 0, "{output}");
}

#[test]
fn it_wakes_for_new_folders_renames_links_and_removals() {
    let su = Sandbox::new();
    let at = |path: &str| su.dir().join(path);
    wakes(&su, &["a/b/c.md", "--contains", "end"], || {
        su.write("a/b/c.md", "start");
        su.write("a/b/c.md", "start, end");
    });
    wakes(&su, &["a/b/c.md", "--contains", "new"], || {
        su.write("draft", "new");
        fs::rename(at("draft"), at("a/b/c.md")).unwrap();
    });
    symlink("../../far/away.md", at("a/b/link")).unwrap();
    wakes(&su, &["a/b/link"], || su.write("far/away.md", ""));
    wakes(&su, &["a/b/c.md", "--not"], || fs::rename(at("a"), at("moved")).unwrap());
}

#[test]
fn a_file_may_be_larger_than_memory() {
    use std::os::unix::fs::FileExt;
    let mut su = Sandbox::new();
    su.launcher = "ulimit -d 65536 && exec".into();
    fs::File::create(su.dir().join("huge")).unwrap().write_all_at(b"end", 96 << 20).unwrap();
    su.ok(&["expect", "file", "huge", "--contains", "end"]);
}
