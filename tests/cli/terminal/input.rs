//! What a program receives.

use std::io::Read;

use crate::harness::{Output, Sandbox};

/// A program that sets `modes`, then saves its raw input up to a line `END`.
fn listener(modes: &str) -> Sandbox {
    let su = Sandbox::script(&format!(
        r"stty raw -echo; printf '{modes}世界 ready'; exec sed '/END/q' >got"
    ));
    su.ok(&["wait", "text", "ready"]);
    su
}

fn received(su: &Sandbox) -> String {
    su.ok(&["write", "END\n"]);
    su.ok(&["wait", "exit"]);
    su.read("got").strip_suffix("END\n").unwrap().into()
}

#[track_caller]
fn check(modes: &str, call: &[&str], expected: &str) {
    let su = listener(modes);
    su.ok(call);
    assert_eq!(received(&su), expected, "{call:?}");
}

#[test]
fn keys_follow_the_programs_modes() {
    check(
        "",
        &["press", "Up", "Shift+Tab", "Ctrl+Space", "Alt+Enter", "Alt+Backspace", ":wq"],
        "\x1b[A\x1b[Z\0\x1b\r\x1b\x7f:wq",
    );
    check(r"\033[?1h", &["press", "Up"], "\x1bOA");
    check(r"\033[>1u", &["keys", "Shift+Enter"], "\x1b[13;2u");
    check(r"\033[>1u\033[<u", &["keys", "Shift+Enter"], "\r");
    check(r"\033[>4;2m", &["keys", "Ctrl+i"], "\x1b[27;5;105~");
    listener("").fails(&["press", "a", "Entr"], 2, "the nearest is Enter");
}

#[test]
fn the_mouse_follows_the_programs_modes() {
    let sgr = |mode| format!(r"\033[?{mode}h\033[?1006h");
    check(r"\033[?1000h", &["mouse", "click", "1", "2"], "\x1b[M \"#\x1b[M#\"#");
    check(
        &sgr(1002),
        &["mouse", "drag", "0", "0", "4", "1"],
        "\x1b[<0;1;1M\x1b[<32;5;2M\x1b[<0;5;2m",
    );
    check(&sgr(1000), &["mouse", "drag", "0", "0", "4", "1"], "\x1b[<0;1;1M\x1b[<0;5;2m");
    check(&sgr(1003), &["mouse", "move", "3", "3"], "\x1b[<35;4;4M");
    check(
        &sgr(1000),
        &["mouse", "click", "--on-text", "世界", "--button", "2", "--ctrl"],
        "\x1b[<18;3;1M\x1b[<18;3;1m",
    );
    check(
        &sgr(1000),
        &["mouse", "scroll", "down", "7", "8", "--amount", "2"],
        "\x1b[<65;8;9M\x1b[<65;8;9M",
    );

    let su = listener(&sgr(1000));
    su.fails(&["mouse", "click", "--on-text", "absent"], 1, "not found");
    su.fails(&["mouse", "click", "80", "0"], 2, "outside");
    let su = listener("");
    su.fails(&["mouse", "click", "1", "1"], 1, "has not turned the mouse on");
    assert_eq!(received(&su), "");
}

#[test]
fn pastes_are_bracketed_only_when_asked_for() {
    check(r"\033[?2004h", &["paste", "a\nb"], "\x1b[200~a\nb\x1b[201~");
    check("", &["paste", "a\nb"], "a\rb");
    check(r"\033[?2004h", &["submit", "a\nb"], "\x1b[200~a\nb\x1b[201~\r");
    check(r"\033[?2004h", &["submit", ":wq"], ":wq\r");
    check("", &["submit", "a\nb"], "a\nb\r");
    listener(r"\033[?2004h").fails(&["paste", "a\x1b[201~b"], 2, "end the paste early");
}

#[test]
fn enter_comes_in_a_later_read_than_the_paste() {
    let su = Sandbox::script(
        r"stty raw -echo; printf '\033[?2004h'; dd bs=99 count=1 of=one; dd bs=99 count=1 of=two",
    );
    su.ok(&["wait", "input"]);
    su.ok(&["submit", "a\nb"]);
    su.ok(&["wait", "exit"]);
    assert_eq!([su.read("one"), su.read("two")], ["\x1b[200~a\nb\x1b[201~", "\r"]);
}

#[test]
fn large_input_from_stdin_arrives_whole() {
    let (su, text) = (listener(""), "世界 0123456789\n".repeat(50_000));
    assert_eq!(su.pipe(&["type", "--stdin"], &text).code, 0);
    assert!(received(&su) == text);

    let su = Sandbox::script("stty raw; echo ready; head -c 3 >got");
    su.ok(&["wait", "text", "ready"]);
    assert_eq!(su.pipe(&["type", "--stdin"], b"\xff").code, 2);
    su.pipe(&["write", "--stdin"], b"\xff\0\x80");
    su.ok(&["wait", "exit"]);
    assert_eq!(std::fs::read(su.dir().join("got")).unwrap(), b"\xff\0\x80");
}

#[test]
fn input_that_is_not_read_times_out_and_blocks_nothing() {
    let su = Sandbox::script("stty raw; echo ready; exec sleep 100");
    su.ok(&["wait", "text", "ready"]);
    let text = "x".repeat(100_000);
    su.fails(&["type", &text, "--timeout", "200"], 1, "of 100000 bytes sent");
    let mut stuck = su.spawn(&["type", &text]);
    su.ok(&["text"]);
    su.ok(&["close"]);
    stuck.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    assert_eq!(Output::of(stuck).code, 3);
}

#[test]
fn a_line_too_long_for_line_mode_is_refused() {
    let su = Sandbox::bash();
    su.ok(&["submit", "read line; echo ${#line}"]);
    su.fails(&["submit", &"x".repeat(5000)], 1, "the limit is");
    su.ok(&["type", &"x".repeat(1000)]);
    su.fails(&["type", &"x".repeat(3500)], 1, "a line of 4500 bytes");
    su.ok(&["submit"]);
    su.ok(&["expect", "output", "--regex", "^1000$"]);
}

#[test]
fn signals_reach_the_foreground_job() {
    let su = Sandbox::bash();
    for (signal, code) in [("INT", "130"), ("TERM", "143"), ("kill", "137")] {
        su.ok(&["submit", "sleep 100"]);
        su.ok(&["signal", signal]);
        su.ok(&["expect", "exit-code", code]);
    }
    su.ok(&["kill"]);
    let state = su.data(&["state"]);
    assert!(state["exited"] == 137 && state["signal"] == "SIGKILL", "{state}");
    su.fails(&["type", "x"], 1, "exited with status 137 (SIGKILL)");
}

#[test]
fn key_events_kitty_modifiers_and_focus_reach_a_program_that_asks_for_them() {
    let su = Sandbox::script(
        r"stty raw -echo; printf ready; head -c 2; printf '\033[>11u\033[?1004h on '; exec cat -v",
    );
    su.ok(&["wait", "text", "ready"]);
    su.fails(&["press", "Super+k"], 1, "has not turned on the kitty keyboard protocol");
    su.fails(&["focus", "in"], 1, "has not turned on focus reports");
    su.fails(&["press", "--event", "down", ":wq"], 2, "is text");
    for event in ["down", "up", "repeat"] {
        su.ok(&["press", "--wait", "--event", event, "a"]);
    }
    su.ok(&["expect", "text", "readyaa on"]);
    su.ok(&["press", "--event", "down", "Cmd+K", "Hyper+KittyMeta+Up", "Meta+x"]);
    su.ok(&["press", "--event", "repeat", "a"]);
    su.ok(&["press", "--event", "up", "Left"]);
    su.ok(&["focus", "out"]);
    su.ok(&["expect", "text", "on ^[[107;9u^[[1;49A^[[120;3u^[[97;1:2u^[[1;1:3D^[[O"]);
}
