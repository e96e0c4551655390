//! Looks at a page in headless Chromium.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use base64::prelude::{BASE64_STANDARD as STANDARD, Engine};
use flate2::read::GzDecoder;
use serde_json::Value;

use crate::harness::Sandbox;

/// For scripts that drive the viewer.
pub const HELPERS: &str = r##"
    const all = (selector) => [...document.querySelectorAll(selector)];
    const texts = (selector) => all(selector).map((one) => one.textContent);
    const text = (selector) => texts(selector).join();
    const screen = () => text(".screen").match(/\S+/g)?.join(" ");
    const until = async (holds) => { while (!holds()) await new Promise(requestAnimationFrame); };
    const shows = (words) => until(() => screen() === words);
    const click = (selector, index = 0) => all(selector)[index].click();
    const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const choose = (selector, value) => {
        all(selector)[0].value = value;
        for (const name of ["input", "change"]) all(selector)[0].dispatchEvent(new Event(name));
    };
    const step = () => all("#steps button").findIndex((one) => one.ariaCurrent);
    const report = (value) => console.log("RESULT " + JSON.stringify(value));
"##;

/// A part of a page's data, or null if it was left out.
pub fn part(page: &str, id: &str) -> Value {
    let Some((_, rest)) = page.split_once(&format!("<script id=\"{id}\"")) else {
        return Value::Null;
    };
    let packed = STANDARD.decode(rest.split(['>', '<']).nth(1).unwrap()).unwrap();
    serde_json::from_str(&std::io::read_to_string(GzDecoder::new(&packed[..])).unwrap()).unwrap()
}

/// Runs a module in `page`, and returns the JSON that it logs after `RESULT `.
pub fn in_browser(sandbox: &Sandbox, page: &str, script: &str) -> Value {
    in_browser_sized(sandbox, page, script, 1200)
}

/// In a frame, since a window cannot be as narrow as a phone.
pub fn in_browser_sized(sandbox: &Sandbox, page: &str, script: &str, width: u32) -> Value {
    sandbox.write("frame.html", sandbox.read(page) + "<script type=module>" + script + "</script>");
    sandbox.write("b.html", format!("<iframe src=frame.html width={width} height=800></iframe>"));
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
