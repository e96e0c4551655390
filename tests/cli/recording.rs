//! Recordings and the verbose log.

use serde_json::Value;

use crate::harness::Sandbox;

fn events(recording: &str) -> Vec<Value> {
    recording.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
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
            su.write(file, part.iter().map(|event| event[2].as_str().unwrap()).collect::<String>());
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
    su.fails(&["get-recording"], 3, "no recording");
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
