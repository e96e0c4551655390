//! `expect no-crash`, on what real programs print when they fail.

use std::path::Path;

use serde_json::Value;

use crate::harness::{Output, Sandbox, have, skip};

/// With the app of that name from tests/apps, ready to run or to build.
pub fn with_app(folder: &str, file: &str) -> Sandbox {
    let mut su = Sandbox::new();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/apps").join(folder).join(file);
    su.write(file, std::fs::read(source).unwrap());
    // The toolchains' own files are under the real home, and Go's cache takes long to fill.
    let rustup = std::env::var("RUSTUP_HOME").ok();
    let rustup = rustup.or(std::env::home_dir().map(|home| format!("{}/.rustup", home.display())));
    su.env.extend(rustup.map(|folder| ("RUSTUP_HOME".into(), folder)));
    su.env.push(("GOCACHE".into(), format!("{}/go", env!("CARGO_TARGET_TMPDIR"))));
    su
}

#[track_caller]
pub fn build(su: &Sandbox, command: &str) {
    let output = Output::of(su.program("sh").args(["-c", command]).spawn().unwrap());
    assert_eq!(output.code, 0, "{command}: {output}");
}

struct App {
    su: Sandbox,
    file: &'static str,
    command: &'static [&'static str],
}

impl App {
    fn new(file: &'static str, command: &'static [&'static str]) -> Self {
        Self { su: with_app("failing", file), file, command }
    }

    fn judge(&self, mode: &str, wait: &[&str]) -> Value {
        self.su.ok(&["close"]);
        self.su.ok(&[&["run"], self.command, &[mode]].concat());
        self.su.ok(&["wait", "text", "ready"]);
        self.su.ok(&["press", "Enter"]);
        self.su.ok(wait);
        self.su.json(&["expect", "no-crash"])
    }

    /// The line that ends with this comment.
    fn place(&self, mark: &str) -> String {
        let is_marked =
            |line: &str| ["//", "#"].iter().any(|sign| line.ends_with(&format!("{sign} {mark}")));
        format!(
            "{}:{}",
            self.file,
            self.su.read(self.file).lines().position(is_marked).unwrap() + 1
        )
    }

    #[track_caller]
    fn check(&self, verdict: &Value, start: &str) {
        let summary = verdict["data"]["summary"].as_str().unwrap_or_default();
        assert!(verdict["ok"] == false && summary.starts_with(start), "not {start}: {verdict:#}");
    }

    /// It must end as `name`, at the line that is marked with the mode.
    #[track_caller]
    fn fails(&self, mode: &str, name: &str, message: &str) {
        let start = format!("{name} at {}: {message}", self.place(mode));
        self.check(&self.judge(mode, &["wait", "exit"]), &start);
    }

    #[track_caller]
    fn is_fine(&self, mode: &str) {
        let verdict = self.judge(mode, &["wait", "exit"]);
        assert_eq!(verdict["ok"], true, "{mode}: {verdict:#}");
    }
}

#[test]
fn rust_panics_are_crashes_and_errors_are_not() {
    if !have("rustc") {
        return;
    }
    let app = App::new("app.rs", &["./app"]);
    build(&app.su, "rustc --edition 2021 app.rs");
    app.fails("main", "Rust panic", "planted");
    app.fails("alternate", "Rust panic", "planted");
    let lives_on = app.judge("thread", &["wait", "text", "planted"]);
    app.check(&lives_on, &format!("Rust panic at {}: planted", app.place("thread")));
    app.check(&app.judge("overflow", &["wait", "exit"]), "ended by SIGABRT: overflowed its stack");
    app.is_fine("handled");
    app.is_fine("usage");
}

#[test]
fn go_panics_are_crashes_and_errors_are_not() {
    if !have("go") {
        return;
    }
    let app = App::new("app.go", &["./app"]);
    build(&app.su, "go build -o app app.go");
    app.fails("panic", "Go panic", "planted");
    app.fails("nil", "Go panic", "runtime error: invalid memory address");
    app.fails("deadlock", "Go panic", "all goroutines are asleep");
    app.fails("goroutine", "Go panic", "planted");
    app.fails("again", "Go panic", "planted");
    app.fails("overflow", "Go panic", "stack overflow");
    app.is_fine("handled");
}

#[test]
fn python_exceptions_are_crashes_unless_handled() {
    if !have("python3") {
        return;
    }
    let app = App::new("app.py", &["python3", "app.py"]);
    let lives_on = app.judge("thread", &["wait", "text", "ValueError: planted"]);
    app.check(&lives_on, &format!("ValueError at {}: planted", app.place("raises")));
    app.fails("chained", "RuntimeError", "wrapped");
    app.fails("group", "ExceptionGroup", "several");
    app.fails("local", "main.<locals>.Local", "planted");
    for mode in ["logged", "handled", "usage"] {
        app.is_fine(mode);
    }
}

#[test]
fn a_textual_app_that_fails_with_status_0_has_crashed() {
    let Ok(python) = std::env::var("SHELL_USE_TEST_TEXTUAL_PYTHON") else {
        skip("a Python with Textual in $SHELL_USE_TEST_TEXTUAL_PYTHON");
        return;
    };
    let mut app = App::new("widgets.py", &["sh", "-c", r#"exec "$PYTHON" widgets.py "$0""#]);
    app.su.env.push(("PYTHON".into(), python));
    app.fails("raises", "ValueError", "planted");
    app.is_fine("quits");
}

#[test]
fn whatever_node_leaves_uncaught_is_a_crash() {
    if !have("node") {
        return;
    }
    let app = App::new("app.cjs", &["node", "app.cjs"]);
    app.fails("throw", "Node exception", "TypeError: planted");
    app.fails("string", "Node exception", "planted");
    app.fails("object", "Node exception", "{ planted: 1 }");
    app.fails("rejection", "Node exception", "RangeError: planted");
    app.fails("library", "Error", "ENOENT");
    app.check(&app.judge("null", &["wait", "exit"]), "Node exception");
    app.check(&app.judge("bare", &["wait", "exit"]), "UnhandledPromiseRejection: planted");
    app.is_fine("handled");
}

#[test]
fn an_address_sanitizers_report() {
    if !have("cc") {
        return;
    }
    let su = Sandbox::new();
    su.write("app.c", "int main(void) {\n    return *(volatile int *)8;\n}\n");
    build(&su, "cc -g -fsanitize=address app.c -o app");
    su.ok(&["run", "./app"]);
    su.ok(&["wait", "exit"]);
    su.fails(&["expect", "no-crash"], 1, "AddressSanitizer at app.c:2: SEGV");
}

#[cfg(target_os = "linux")]
#[test]
fn a_main_thread_that_is_stuck_is_a_hang_even_if_another_reads_the_keys() {
    const APP: &str = r#"import asyncio, os, sys, threading, time, tty
tty.setcbreak(0)
loop = asyncio.new_event_loop()
def read():
    while os.read(0, 1):
        loop.call_soon_threadsafe(exec, sys.argv[1], globals())
threading.Thread(target=read, daemon=True).start()
loop.call_soon(print, "ready")
loop.run_forever()
"#;
    let Some(su) = have("python3").then(Sandbox::new) else { return };
    su.write("app.py", APP);
    for (on_key, hangs) in [
        ("time.sleep(600)", true),
        ("while True: pass", true),
        ("threading.Event().wait()", true),
        ("time.sleep(0.5)", false),
        ("pass", false),
    ] {
        su.ok(&["run", "--wait", "--until", "ready", "python3", "app.py", on_key]);
        su.ok(&["wait", "input"]);
        su.ok(&["press", "x"]);
        let checked = su.call(&["expect", "no-crash", "--timeout", "3000"]);
        assert_eq!(checked.stderr.contains("hang"), hangs, "{on_key}: {checked}");
        assert_eq!(checked.code, i32::from(hangs), "{on_key}: {checked}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_main_thread_that_waits_for_its_queue_of_keys_is_no_hang() {
    const APP: &str = r#"import os, queue, threading, tty
tty.setcbreak(0)
keys = queue.Queue()
threading.Thread(target=lambda: [keys.put(key) for key in iter(lambda: os.read(0, 1), b"")]).start()
print("ready")
while keys.get(): pass
"#;
    let Some(su) = have("python3").then(Sandbox::new) else { return };
    su.ok(&["run", "--wait", "--until", "ready", "python3", "-c", APP]);
    su.ok(&["press", "x", "y"]);
    su.ok(&["expect", "no-crash", "--timeout", "3000"]);
}
