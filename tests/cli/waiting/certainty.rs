//! Work that the kernel does not show is waited for, or the answer is a guess.
#![cfg(target_os = "linux")]

use crate::harness::{Sandbox, have};

/// An event loop that calls `on_key`. `start` runs first.
fn app(start: &str, on_key: &str) -> Option<Sandbox> {
    let su = have("python3").then(Sandbox::new)?;
    let source = format!(
        r#"import asyncio, os, socket, time, tty
tty.setcbreak(0)
loop = asyncio.new_event_loop()
def say(text): print(text, end="", flush=True)
def every(seconds, draw): draw(); loop.call_later(seconds, every, seconds, draw)
{start}
def on_key():
    os.read(0, 9)
    {on_key}
loop.add_reader(0, on_key)
loop.run_forever()"#
    );
    su.write("app.py", source);
    Some(su)
}

#[test]
fn a_timer_behind_a_clock_is_waited_for_or_doubted() {
    let clock = r#"every(0.2, lambda: say(time.strftime("\r%H:%M:%S ")))"#;
    for (key, delay) in [("x", 0.6), ("Down", 0.6), ("x", 2.5)] {
        let Some(su) = app(clock, &format!(r#"loop.call_later({delay}, say, "\nresult\n")"#))
        else {
            return;
        };
        su.ok(&["run", "--wait", "python3", "app.py"]);
        let data = su.data(&["press", "--wait", key]);
        let has_result = data["text"].as_str().unwrap().contains("result");
        assert!(has_result || delay > 1.0 && data["settled"] == "quiet", "{key}: {data}");
    }
}

#[test]
fn a_late_result_after_an_acknowledgement_is_doubted() {
    for (start, delay) in [("every(0.2, lambda: None)", 2.5), ("", 5.0)] {
        let on_key = format!(r#"say("got it\nid 7\n"); loop.call_later({delay}, say, "result")"#);
        let Some(su) = app(&format!("{start}\nsay('ready.')"), &on_key) else { return };
        su.ok(&["run", "--wait", "python3", "app.py"]);
        let data = su.data(&["press", "--wait", "x"]);
        let has_result = data["text"].as_str().unwrap().contains("result");
        assert!(has_result || data["settled"] == "quiet", "{delay}: {data}");
    }
}

#[test]
fn the_timer_that_an_editor_resets_at_each_key_raises_no_doubt() {
    let Some(su) = have("vim").then(Sandbox::new) else { return };
    su.write("notes", "one\ntwo\n");
    su.ok(&["run", "--wait", "vim", "--clean", "notes"]);
    for key in ["x", "Up", "u"] {
        assert_eq!(su.data(&["press", "--wait", key])["settled"], "input", "{key}");
    }
}

#[test]
fn a_reply_through_a_unix_socket_is_waited_for_or_doubted() {
    let connect = r#"server = socket.socket(socket.AF_UNIX); server.connect("socket")
loop.add_reader(server, lambda: say(server.recv(99).decode()))"#;
    let Some(su) = app(connect, r#"server.send(b"?"); say("request\nsent\n")"#) else { return };
    let silent = "import socket; s = socket.socket(socket.AF_UNIX); s.bind('socket'); s.listen(); input('up')";
    su.ok(&["--session", "server", "run", "--wait", "python3", "-c", silent]);
    su.ok(&["run", "--wait", "python3", "app.py"]);
    assert_eq!(su.data(&["press", "--wait", "x"])["settled"], "quiet");
}

#[test]
fn a_counter_that_is_pushed_down_is_not_the_keys_work() {
    let counter =
        r#"count = iter(range(10**6)); every(0.1, lambda: say(f"\rcount {next(count)}"))"#;
    let Some(su) = app(counter, r#"say("\r\033[Kpressed\n")"#) else { return };
    su.ok(&["run", "--until", "count 9", "python3", "app.py"]);
    let data = su.data(&["press", "--wait", "x"]);
    assert!(data["text"].as_str().unwrap().contains("pressed"));
    assert_ne!(data["reason"], "the program keeps drawing");
}

#[test]
fn a_key_that_was_harmless_before_is_still_waited_for() {
    let on_key =
        r#"n = next(count); say(f"key {n}\n"); loop.call_later(0.1, say, "late\n" * (n == 4))"#;
    let Some(su) = app("count = iter(range(9))", on_key) else { return };
    su.ok(&["run", "--wait", "python3", "app.py"]);
    let answers = [(); 5].map(|()| su.ok(&["press", "--wait", "Down"]));
    assert_eq!(answers[4], "key 4\nlate");
}

#[test]
fn paused_output_is_named() {
    let su = Sandbox::script("while read line; do echo got $line; done");
    su.ok(&["press", "Ctrl+S"]);
    su.fails(&["submit", "--wait", "one"], 1, "Ctrl+Q");
    assert!(su.ok(&["press", "--wait", "Ctrl+Q"]).contains("got one"));
}
