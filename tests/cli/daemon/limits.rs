//! Past each limit comes a refusal, with client and daemon under a memory cap.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::harness::{Output, Sandbox, eventually};
use crate::helpers::socket::{Socket, endless_wait, line};

fn capped_script(script: &str) -> Sandbox {
    let su = Sandbox::capped();
    su.ok(&["run", "--wait", "sh", "-c", script]);
    su
}

#[test]
fn sizes_and_names() {
    let su = Sandbox::capped();
    let longest = "n".repeat(128);
    su.ok(&["--session", &longest, "-v", "run", "--cols", "1000", "--rows", "1000", "cat"]);
    su.fails(&["--session", &longest, "resize", "1001", "1000"], 2, "2 to 1000 columns");
    su.fails(&["--session", &longest, "cells", "0", "0", "1000", "1000"], 2, "limit is 65536");
    let corner = su.data(&["--session", &longest, "cells", "998", "998", "65535", "65535"]);
    assert_eq!(corner["cells"].as_array().unwrap().len(), 4);
    su.fails(&["--session", &(longest + "n"), "run", "cat"], 2, "1 to 128 bytes");
}

#[test]
fn input() {
    let su = capped_script(r"printf '\033[?1000h'; cat");
    for verb in ["type", "write", "exec"] {
        let endless = File::open("/dev/zero").unwrap();
        let output = su.command(&[verb, "--stdin"]).stdin(endless).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains("limit of 16777216 bytes"));
    }
    su.fails(&["mouse", "click", "--clicks", "256"], 2, "256");
    su.fails(&["mouse", "scroll", "up", "--amount", "65536"], 2, "65536");
    assert_eq!(su.ok(&["text"]), "");
}

#[test]
fn the_largest_input_arrives_whole() {
    let su = capped_script("stty raw -echo; head -c 16777216 | wc -c");
    let sent = su.pipe(&["write", "--stdin", "--wait"], vec![b'x'; 16 << 20]);
    assert_eq!(sent.stdout.trim(), "16777216", "{sent}");
}

#[test]
fn queued_keys_count_by_the_memory_they_take() {
    let su = Sandbox::capped();
    su.ok(&["open", "--shell", "bash", "--no-rc"]);
    su.ok(&["submit", r"printf '\033[?1000h\033[?1006h'; stty raw; echo $((6 * 7)); sleep 600"]);
    su.ok(&["wait", "text", "42"]);
    // The program reads nothing, so the first of these holds up the rest.
    let scroll = ["mouse", "scroll", "up", "--amount", "65535", "--timeout", "600000"];
    let mut clients: Vec<_> = (0..32).map(|_| su.spawn(&scroll)).collect();
    eventually("the queue fills", || {
        su.ok(&["text"]);
        clients.iter_mut().any(|client| client.try_wait().unwrap().is_some())
    });
    su.ok(&["close"]);
    let errors: Vec<_> = clients.into_iter().map(|c| Output::of(c).stderr).collect();
    assert!(errors.iter().any(|error| error.contains("too much input")), "{errors:?}");
}

#[test]
fn patterns_and_matches() {
    let su = capped_script("seq 100000000000 100000009999; cat");
    su.fails(&["find", "--regex", &r"\w".repeat(60_000)], 2, "the limit is 16384");
    su.fails(&["find", "--regex", &r"\w".repeat(8192)], 2, "too complex");
    su.fails(&["wait", "title", "--regex", "((a{1000}){1000}){1000}"], 2, "too complex");
    su.fails(&["expect", "output", "--regex", &"(".repeat(5000)], 2, "invalid regex");
    let long = json!({ "text": "x".repeat(4 << 20), "syntax": { "regex": false, "ignore_case": true }, "not": false, "timeout": {} });
    let request = line("default", json!({ "wait": { "title": long } }));
    Socket::connect(&su).send(request).is_refused("the limit is 131072");

    su.fails(&["find", "--full", "--regex", "."], 2, "limit of 100000");
    let last = su.data(&["find", "--full", "--regex", "--nth", "-1", "."])["matches"].take();
    assert_eq!(last, json!([{ "x": 11, "y": 28, "text": "9" }]));
}

#[test]
fn slow_searches_hold_up_only_their_own_sessions() {
    let mut su = Sandbox::new();
    // So that the searches do not hold up other tests either.
    su.launcher = "exec nice".into();
    su.ok(&["run", "cat"]);
    let search = json!({ "search": {
        "text": "(?s)(.?){5000}[1-5].{2000}[!?]",
        "locator": {
            "syntax": { "regex": true, "ignore_case": false },
            "style": [], "in_box": [], "in_row": [], "within": [], "any_of": [],
        },
        "full": true,
        "new": false,
    } });
    // One for each of the daemon's threads.
    let names =
        &["a", "b", "c", "d"][..std::thread::available_parallelism().unwrap().get().clamp(2, 4)];
    for name in names {
        su.ok(&["--session", name, "run", "--wait", "sh", "-c", "seq -s ' ' 50000; cat"]);
    }
    let mut searching: Vec<_> = names.iter().map(|_| Socket::connect(&su)).collect();
    for (socket, name) in searching.iter_mut().zip(names) {
        socket.send(line(name, search.clone()));
    }
    eventually("all are searching", || {
        su.data(&["sessions"])["sessions"].to_string().matches("busy").count() == names.len()
    });
    assert_eq!(su.ok(&["submit", "--wait", "alive"]), "alive");
    su.ok(&["daemon", "stop"]);
}

#[test]
fn a_picture_of_too_many_styles() {
    let su = Sandbox::capped();
    su.write("stripes", "\x1b[31mx\x1b[32mx".repeat(100_001));
    su.ok(&["run", "--wait", "cat", "stripes"]);
    su.fails(&["screenshot", "--full", "all.svg"], 2, "the limit is 200000");
    su.ok(&["screenshot", "screen.svg"]);
}

#[test]
fn requests_alone_and_together() {
    let su = capped_script("cat");
    let block = vec![b' '; 1 << 20];
    let half_sent = |mebibytes: usize| {
        let mut socket = Socket::connect(&su);
        (0..mebibytes).for_each(|_| _ = socket.send(&block));
        socket
    };
    half_sent(129).is_refused("over the limit of 134217728 bytes");

    let mut hoarders: Vec<_> = (0..8).map(|_| half_sent(127)).collect();
    hoarders[2].is_refused("too many large requests");
    // The client hears why although the daemon hangs up on it, and small requests still pass.
    let refused = su.pipe(&["write", "--stdin"], vec![b'\n'; 4 << 20]);
    assert!(refused.code == 4 && refused.stderr.contains("too many large requests"), "{refused}");
    assert_eq!(su.ok(&["submit", "--wait", "alive"]), "alive");
    for hoarder in &mut hoarders[..2] {
        hoarder.stop_sending().rest();
    }
    half_sent(127).stop_sending().is_refused("newline");
}

#[test]
fn waits_on_one_session() {
    let su = capped_script("cat");
    let endless = |_| {
        let mut socket = Socket::connect(&su);
        socket.send(endless_wait());
        socket
    };
    let mut waiting: Vec<_> = (0..255).map(endless).collect();
    let one_more = || su.call(&["wait", "input"]);
    // The call that looks may itself take the last place for a moment.
    eventually("the waits are full", || {
        waiting.push(endless(0));
        one_more().stderr.contains("the limit is 256")
    });
    su.ok(&["type", "still heard"]);
    su.ok(&["text"]);
    drop(waiting);
    eventually("the waits end with their clients", || one_more().code == 0);
}

#[test]
fn a_string_that_never_ends_is_dropped() {
    let su = capped_script(
        r"printf '\033]0;'; head -c 20000000 /dev/zero | tr '\0' x; printf '\007after'; cat",
    );
    assert_eq!((su.ok(&["text"]).as_str(), su.get("title")), ("after", json!(null)));
}

#[test]
fn the_log_starts_over_and_keeps_one_older_part() {
    let su = Sandbox::capped();
    let (log, older) = (su.home().join("default.log"), su.home().join("default.log.1"));
    su.ok(&["daemon", "start"]);
    File::create(&log).unwrap().set_len((32 << 20) - 1000).unwrap();
    fs::write(&older, "oldest").unwrap();
    su.ok(&["-v", "run", "--wait", "seq", "1000"]);
    let size = |path| fs::metadata(path).unwrap().len();
    assert!(size(&older) >= 32 << 20 && size(&log) < 1 << 20);
    assert!(fs::read_to_string(&log).unwrap().contains("exited with 0"));
}

#[test]
fn a_line_of_a_recording() {
    let su = Sandbox::capped();
    File::create(su.dir().join("endless.cast")).unwrap().set_len(4 << 30).unwrap();
    su.fails(&["export", "endless.cast", "-o", "out.txt"], 2, "limit of 134217728 bytes");
    let zeros = "0,".repeat(5 << 20);
    su.write(
        "wide.cast",
        format!("{{\"version\":2,\"width\":9,\"height\":9}}\n[0,\"z\",[{zeros}0]]\n"),
    );
    su.fails(&["export", "wide.cast", "-o", "out.txt"], 2, "line 2");
}

#[test]
fn past_the_total_budget_the_oldest_closed_recordings_go() {
    let mut su = Sandbox::new();
    let record = |su: &Sandbox, name: &str| {
        su.ok(&["--session", name, "run", "--wait", "seq", "12000"]);
    };
    for name in ["live", "oldest", "older", "newer"] {
        record(&su, name);
    }
    for name in ["oldest", "older", "newer"] {
        su.ok(&["--session", name, "close"]);
    }
    // Each has about 97,000 bytes, so three of the five fit.
    su.env.push(("SHELL_USE_RECORDINGS_MAX_BYTES".into(), "340000".into()));
    record(&su, "newest");
    eventually("the log tells", || su.daemon_log().contains("recordings/older/"));
    su.ok(&["daemon", "stop"]);
    let kept = su.data(&["recordings"])["recordings"].take();
    let names: Vec<_> = kept.as_array().unwrap().iter().map(|kept| &kept["session"]).collect();
    assert_eq!(names, ["live", "newer", "newest"]);
    assert!(!su.home().join("recordings/oldest").exists());
}

#[test]
fn a_line_past_the_limit_is_refused_before_its_end() {
    let (su, line) = (Sandbox::new(), vec![b'a'; (129 << 20) + 1]);
    for verb in ["rpc", "mcp"] {
        let mut server = su.command(&[verb]).stdin(std::process::Stdio::piped()).spawn().unwrap();
        let mut input = server.stdin.take().unwrap();
        // `mcp` may have gone by the last bytes.
        input.write_all(&line).ok();
        let answer = match verb {
            "rpc" => BufReader::new(server.stdout.as_mut().unwrap()).lines().nth(1),
            _ => BufReader::new(server.stderr.as_mut().unwrap()).lines().next(),
        };
        assert!(answer.unwrap().unwrap().contains("over the limit"), "{verb}");
        drop(input);
        assert_eq!(server.wait().unwrap().success(), verb == "rpc");
    }
}
