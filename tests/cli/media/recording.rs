//! Recordings and the verbose log.

use serde_json::Value;

use crate::harness::{Output, Sandbox, have};

fn events(recording: &str) -> Vec<Value> {
    recording.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The code and data of each event whose code is among `codes`.
fn recorded(su: &Sandbox, codes: &str) -> Vec<String> {
    let events = events(&su.ok(&["get-recording"]));
    assert!(events[1..].is_sorted_by_key(|event| event[0].as_f64().unwrap()));
    let parts = events[1..].iter().map(|e| (e[1].as_str().unwrap(), e[2].as_str().unwrap()));
    parts.filter(|(code, _)| codes.contains(code)).map(|(c, data)| format!("{c}:{data}")).collect()
}

#[test]
fn replaying_a_recording_gives_its_sessions_screen() {
    let pieces: [&[u8]; 16] = [
        b"\r\n",
        b"\n",
        b"\t",
        b"some words ",
        "世界".as_bytes(),
        b"\xff",
        b"\xe4\xb8",
        b"\x1b[1;32m",
        b"\x1b[44m",
        b"\x1b[m",
        b"\x1b[2;3H",
        b"\x1b[K",
        b"\x1b[L",
        b"\x1b[?1049h",
        b"\x1b[?1049l",
        b"\"\\\0",
    ];
    let su = Sandbox::new();
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        for file in ["first", "second"] {
            su.write(
                file,
                (0..random.usize(..4000))
                    .flat_map(|_| pieces[random.usize(..16)])
                    .copied()
                    .collect::<Vec<_>>(),
            );
        }
        su.ok(&[
            "run",
            "--wait",
            "--cols",
            "30",
            "--rows",
            "8",
            "sh",
            "-c",
            "stty -echo; cat first; read x; cat second",
        ]);
        su.ok(&["resize", &random.u8(10..50).to_string(), &random.u8(3..12).to_string()]);
        su.ok(&["submit", "--wait"]);

        // The player prints what was recorded, and stops at the resize for the test to make it.
        let events = events(&su.ok(&["get-recording"]));
        let resize = events.iter().position(|event| event[1] == "r").unwrap();
        for (file, part) in [("first", &events[1..resize]), ("second", &events[resize + 1..])] {
            let output = part.iter().filter(|event| event[1] == "o");
            su.write(file, output.map(|event| event[2].as_str().unwrap()).collect::<String>());
        }
        let replay = |args: &[&str]| su.ok(&[&["--session", "replay"], args].concat());
        let (cols, rows) = (events[0]["width"].to_string(), events[0]["height"].to_string());
        replay(&[
            "run",
            "--wait",
            "--cols",
            &cols,
            "--rows",
            &rows,
            "sh",
            "-c",
            "stty -echo -opost; cat first; read x; cat second",
        ]);
        let (cols, rows) = events[resize][2].as_str().unwrap().split_once('x').unwrap();
        replay(&["resize", cols, rows]);
        replay(&["submit", "--wait"]);
        for look in [&["text", "--full"][..], &["cells", "0", "0", "99", "99"], &["get", "cursor"]]
        {
            assert!(replay(look) == su.ok(look), "seed {seed}: {look:?}");
        }
    }
}

#[test]
fn each_sessions_recording_is_kept() {
    let su = Sandbox::new();
    su.fails_with(&["get-recording"], 3, "recording_not_found");
    let first = su.data(&["run", "--wait", "echo", "one"])["recording"].take();
    su.ok(&["run", "--wait", "echo", "two"]);
    su.ok(&["daemon", "stop"]);
    let events = events(&su.ok(&["get-recording", "default"]));
    assert!(
        events[0]["version"] == 2
            && events[1][1] == "o"
            && events[1][2].as_str().unwrap().starts_with("two")
    );
    assert!(std::fs::read_to_string(first.as_str().unwrap()).unwrap().contains("one"));
}

#[test]
fn a_recording_over_its_budget_drops_its_oldest_part_and_says_so() {
    let mut su = Sandbox::new();
    su.env.push(("SHELL_USE_RECORDING_MAX_BYTES".into(), "400000".into()));
    su.ok(&["run", "--wait", "seq", "200000"]);
    let recording = su.ok(&["get-recording"]);
    assert!(recording.len() <= 400_000 && recording.contains("200000"));
    assert!(events(&recording)[1][2].as_str().unwrap().contains("dropped"));
}

#[test]
fn a_large_recording_loses_nothing_that_is_printed_while_it_is_shortened() {
    const BUDGET: usize = 16 << 20;
    let mut su = Sandbox::new();
    su.env.push(("SHELL_USE_RECORDING_MAX_BYTES".into(), BUDGET.to_string()));
    su.ok(&["run", "seq", "-f", "%070g", "300000"]);
    su.ok(&["expect", "exit-code", "0"]);
    su.ok(&["close"]);
    let recording = su.ok(&["get-recording"]);
    let events = events(&recording);
    let output = events.iter().filter(|it| it[1] == "o").map(|it| it[2].as_str().unwrap());
    let output: String = output.collect();
    let numbers: Vec<usize> = output.lines().skip(1).map(|it| it.parse().unwrap()).collect();
    assert!(recording.len() <= BUDGET && numbers.len() > 100_000);
    assert!(numbers.iter().copied().eq(numbers[0]..=300_000));
}

#[test]
fn the_log_has_the_traffic_but_no_secret() {
    let su = Sandbox::new();
    su.ok(&["open", "--shell", "bash", "-v"]);
    let asked = su.json(&["exec", "read -rsp 'Passwort: ' p; echo ${#p}"])["data"].take();
    assert!(
        asked["status"] == "needs_input"
            && asked["secret"] == true
            && asked["prompt"] == "Passwort:",
        "{asked}"
    );
    assert_eq!(su.pipe(&["submit", "--stdin", "--wait"], "hunter2\n").stdout, "7\n");
    let path = su.home().join("default.log");
    assert_eq!(su.data(&["daemon", "status"])["log"], path.to_str().unwrap());
    let log = std::fs::read_to_string(path).unwrap();
    assert!(log.contains(" write ") && log.contains(" read ") && log.contains("Passwort"));
    assert!(
        !log.contains("hunter2")
            && !su.ok(&["get-recording"]).contains("hunter2")
            && !su.ok(&["history"]).contains("hunter2")
    );
}

#[test]
fn each_command_has_a_marker_and_an_end() {
    for shell in ["bash", "zsh", "fish"].into_iter().filter(|shell| have(shell)) {
        let su = Sandbox::new();
        su.ok(&["open", "--shell", shell]);
        su.ok(&["exec", "expr 1000 + 337"]);
        su.ok(&["submit", "--wait"]);
        su.ok(&["mark", "half way"]);
        su.ok(&["type", "false"]);
        su.ok(&["press", "--wait", "Enter"]);
        su.ok(&["submit", "--wait", "printf :; cat"]);
        let asking = "m:$ printf :; cat";
        let expected = ["m:$ expr 1000 + 337", "c:0", "m:half way", "m:$ false", "c:1", asking];
        assert_eq!(recorded(&su, "mci"), expected, "{shell}");

        let all = recorded(&su, "omc");
        let at = |text: &str| all.iter().position(|event| event.contains(text)).unwrap();
        // A line and its end may be read apart.
        let between = all[at("m:$ expr")..at("c:0")].iter().filter_map(|it| it.strip_prefix("o:"));
        assert!(between.collect::<String>().contains("1337\r"), "{shell}: {all:?}");
        su.ok(&["close"]);
        assert!(recorded(&su, "mc").last().unwrap().starts_with("c:"), "{shell}");
    }
}

#[test]
fn a_label_cannot_pass_for_a_command() {
    let su = Sandbox::new();
    su.fails(&["mark", "$ ls"], 2, "markers of commands");
    su.fails(&["mark", ""], 2, "a label must have");
    su.fails_with(&["mark", "fine"], 3, "session_not_found");
}

#[test]
fn recorded_input_leaves_out_whatever_a_secret_prompt_reads() {
    let su = Sandbox::new();
    su.ok(&["open", "--shell", "bash", "--record-input", "-v"]);
    su.ok(&["exec", "mkfifo gate"]);
    su.ok(&["submit", "--wait", "read -p 'Name: ' n; read -sp 'Key: ' p; echo ${#p}"]);
    su.ok(&["submit", "--wait", "Ada"]);
    assert_eq!(su.ok(&["submit", "--wait", "hunter2"]), "7");

    // Queued, and then typed, while the command is still busy.
    for early in [["submit", "hunter2"], ["type", "hunter2\r"]] {
        su.ok(&["submit", "echo $((6 * 7)); : <gate; read -s p; echo got ${#p}"]);
        su.ok(&["wait", "text", "--new", "42"]);
        su.ok(&early);
        su.write("gate", "");
        su.ok(&["wait", "command"]);
        su.ok(&["expect", "output", "got 7"]);
    }
    su.ok(&["type", "read -s p; echo also ${#p}\nhunter2\n"]);
    su.ok(&["wait", "text", "also 7"]);
    su.ok(&["wait", "ready"]);
    su.ok(&["submit", "--wait", "read -sn 7 -p 'Password: ' p; echo raw ${#p}"]);
    assert_eq!(su.ok(&["type", "--wait", "hunter2"]), "raw 7");

    let input = recorded(&su, "i").concat();
    assert!(["mkfifo gate", "Ada", "echo also"].iter().all(|kept| input.contains(kept)), "{input}");
    assert!(!input.contains("hunter2"), "{input}");
    let log = std::fs::read_to_string(su.home().join("default.log")).unwrap();
    assert!(!log.lines().any(|line| line.contains("Z write ") && line.contains("hunter2")));
}

#[test]
fn recordings_are_listed_without_a_daemon() {
    let su = Sandbox::new();
    assert_eq!(su.ok(&["recordings"]), "no recordings");
    let paths = ["zebra", "ant"].map(|name| {
        su.data(&["--session", name, "run", "--wait", "echo", name])["recording"].take()
    });
    su.ok(&["daemon", "stop"]);
    let listed = su.data(&["recordings"])["recordings"].take();
    assert_eq!([&listed[0]["path"], &listed[1]["path"]], [&paths[0], &paths[1]]);
    assert_eq!(listed[0]["bytes"], std::fs::metadata(paths[0].as_str().unwrap()).unwrap().len());
    assert!(listed[0]["age_ms"].as_u64().unwrap() < 600_000);
    let plain = su.ok(&["recordings"]);
    assert!(plain.starts_with("zebra\t") && plain.contains(" B\t") && plain.contains(" ago\t"));
    su.fails_with(&["daemon", "status"], 3, "daemon_not_running");
}

#[test]
fn a_recording_plays_in_asciinema() {
    if !have("asciinema") {
        return;
    }
    let su = Sandbox::new();
    let path = su.data(&["open", "--shell", "bash", "--record-input"])["recording"].take();
    su.ok(&["exec", r"printf '\033[31m%s\033[m\n' 世界"]);
    su.ok(&["mark", "a marker"]);
    su.ok(&["resize", "60", "20"]);
    su.ok(&["exec", "expr 1000 + 337"]);
    su.ok(&["run", "asciinema", "play", "--idle-time-limit", "0.05", path.as_str().unwrap()]);
    su.ok(&["wait", "exit"]);
    su.ok(&["expect", "exit-code", "0"]);
    su.ok(&["expect", "text", "世界", "--fg", "red"]);
    su.ok(&["expect", "text", "1337"]);
    assert!(!su.ok(&["text"]).contains("a marker"));
}

#[test]
fn a_recording_that_cannot_be_written_stops_and_the_session_goes_on() {
    let su = Sandbox::new();
    let mut limited = su.program("sh");
    let prefix = su.keeping_hard_limits();
    limited.args(["-c", &format!("ulimit -f 128 && {prefix} shell-use open --shell bash")]);
    assert_eq!(Output::of(limited.spawn().unwrap()).code, 0);
    assert!(su.data(&["state"])["recording_error"].is_null());
    su.ok(&["exec", "seq 100000"]);
    assert_eq!(su.ok(&["exec", "echo alive"]), "alive");
    assert!(su.ok(&["state"]).contains("recording_error: recording stopped"));
    su.fails(&["mark", "late"], 5, "recording stopped");
    assert_eq!(recorded(&su, "mc"), ["m:$ seq 100000"]);
}
