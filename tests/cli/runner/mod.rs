//! `test`: each part has a file, and these are their means.

#[cfg(target_os = "linux")]
mod authoring;
#[cfg(target_os = "linux")]
mod crashes;
mod isolation;
mod reports;
mod selection;
mod snapshots;
#[cfg(target_os = "linux")]
mod trace;
mod verdicts;

use std::fs;

use serde_json::Value;

use crate::harness::Sandbox;

const PASSES: &str = "sessions\n";
const FAILS: &str = "text\n";
/// Fails at the first attempt only, at its line 1.
const FLAKY: &str =
    "exec 'cd \"$SHELL_USE_TEST_DIR\"; test -e tried || { touch tried; echo first try; false; }'\n";

/// With these files, and with a temporary directory that can be seen to be empty.
fn suite(files: &[(&str, &str)]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    files.iter().for_each(|(path, text)| sandbox.write(path, text));
    let temporary = sandbox.dir().join(".tmp");
    fs::create_dir(&temporary).unwrap();
    sandbox.env.push(("TMPDIR".into(), temporary.to_str().unwrap().into()));
    sandbox
}

fn has_left_no_folder(sandbox: &Sandbox) -> bool {
    fs::read_dir(sandbox.dir().join(".tmp")).unwrap().next().is_none()
}

/// The exit code and the envelope's data.
fn run(sandbox: &Sandbox, args: &[&str]) -> (i32, Value) {
    let output = sandbox.call(&[&["test", "--json"], args].concat());
    (output.code, output.json()["data"].take())
}

/// One field of each test.
fn column(data: &Value, field: &str) -> Vec<Value> {
    data["tests"].as_array().unwrap().iter().map(|test| test[field].clone()).collect()
}
