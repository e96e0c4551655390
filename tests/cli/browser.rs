//! Looks at a page in headless Chromium.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;

use crate::harness::Sandbox;

/// Runs a module in `page`, and returns the JSON that it logs after `RESULT `.
pub fn in_browser(sandbox: &Sandbox, page: &str, script: &str) -> Value {
    sandbox.write("b.html", sandbox.read(page) + "<script type=module>" + script + "</script>");
    let mut command = sandbox.program("chromium");
    command
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update"])
        .args(["--enable-logging=stderr", "--user-data-dir=profile"])
        .args((fs::metadata(sandbox.dir()).unwrap().uid() == 0).then_some("--no-sandbox"))
        .arg(format!("file://{}/b.html", sandbox.dir().display()));
    let mut browser = command.spawn().unwrap();
    let (sender, receiver) = mpsc::channel();
    let log = BufReader::new(browser.stderr.take().unwrap());
    thread::spawn(move || log.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let mut seen = String::new();
    let result = std::iter::from_fn(|| receiver.recv_timeout(Duration::from_secs(60)).ok())
        .inspect(|line| seen += &format!("{line}\n"))
        .find_map(|line| {
            Some(line.split_once("RESULT ")?.1.rsplit_once("\", source")?.0.to_owned())
        });
    browser.kill().unwrap();
    browser.wait().unwrap();
    assert!(!seen.contains("Content Security Policy") && !seen.contains("Uncaught"), "{seen}");
    serde_json::from_str(&result.expect(&seen)).unwrap()
}
