//! Times the release binary at making pictures: `cargo bench --bench pictures`.
//!
//! It needs htop, and takes a minute to record it. Peak memory needs GNU time at /usr/bin/time.

use std::path::Path;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_shell-use");

fn run(home: &Path, argv: &[&str]) -> Output {
    let mut command = Command::new(argv[0]);
    command.args(&argv[1..]).current_dir(home).env("SHELL_USE_HOME", home.join("state"));
    command.output().unwrap_or_else(|error| panic!("cannot run {}: {error}", argv[0]))
}

fn timed(home: &Path, args: &[&str]) -> Duration {
    let started = Instant::now();
    let output = run(home, &[&[BINARY], args].concat());
    assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    started.elapsed()
}

fn median(home: &Path, runs: usize, args: &[&str]) -> Duration {
    let mut times: Vec<_> = (0..runs).map(|_| timed(home, args)).collect();
    times.sort();
    times[runs / 2]
}

fn peak_memory(home: &Path, args: &[&str]) -> String {
    let output = run(home, &[&["/usr/bin/time", "-f", "%M KiB", BINARY], args].concat());
    String::from_utf8_lossy(&output.stderr).trim().into()
}

/// The recording played `times` times over.
fn repeated(cast: &str, times: u32) -> String {
    let (header, events) = cast.split_once('\n').expect("a recording has a header");
    let mut text = format!("{header}\n");
    for round in 0..times {
        for mut event in events.lines().flat_map(serde_json::from_str::<Value>) {
            event[0] = (event[0].as_f64().unwrap_or(0.0) + 61.0 * f64::from(round)).into();
            text += &format!("{event}\n");
        }
    }
    text
}

fn main() -> std::io::Result<()> {
    let home = tempfile::tempdir()?;
    let home = home.path();
    timed(home, &["run", "--wait", "htop"]);
    println!("80x30 PNG of htop: {:.1?}", median(home, 51, &["screenshot", "-o", "htop.png"]));
    run(home, &[BINARY, "wait", "exit", "--timeout", "60000"]);
    timed(home, &["daemon", "stop"]);
    let cast = String::from_utf8_lossy(&run(home, &[BINARY, "get-recording"]).stdout).into_owned();
    for minutes in [1, 10] {
        std::fs::write(home.join("htop.cast"), repeated(&cast, minutes))?;
        let export = ["export", "htop.cast", "-o", "htop.gif"];
        let (time, memory) = (median(home, 3, &export), peak_memory(home, &export));
        println!("{minutes} min of htop to GIF: {time:.2?}, peak memory {memory}");
    }
    Ok(())
}
