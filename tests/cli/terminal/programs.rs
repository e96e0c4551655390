//! Real full-screen programs.

use crate::harness::{Sandbox, have};

fn with_numbered_lines(program: &str) -> Option<Sandbox> {
    let su = have(program).then(Sandbox::new)?;
    su.write("lines", (1..=400).map(|n| format!("line {n}.\n")).collect::<String>());
    su.ok(&["run", "--wait", program, "lines"]);
    Some(su)
}

#[test]
fn the_vim_quick_start() {
    if !have("vim") {
        return;
    }
    let su = Sandbox::new();
    su.ok(&["run", "vim", "file.txt"]);
    su.ok(&["wait", "idle"]);
    su.ok(&["press", "i"]);
    su.ok(&["type", "some text"]);
    su.ok(&["press", "Escape", ":", "w", "q", "Enter"]);
    su.ok(&["wait", "exit"]);
    assert_eq!(su.read("file.txt"), "some text\n");
}

#[test]
fn each_press_in_vim_shows_the_updated_screen() {
    let Some(su) = with_numbered_lines("vim") else { return };
    for n in 1..=200 {
        assert!(!su.ok(&["press", "--wait", "dd"]).contains(&format!("line {n}.")));
    }
    assert!(su.ok(&["press", "--wait", "i"]).contains("INSERT"));
    assert!(!su.ok(&["press", "--wait", "Escape"]).contains("INSERT"));
    assert_eq!(su.data(&["submit", "--wait", ":q!"])["settled"], "exit");
}

#[test]
fn each_press_in_less_shows_the_updated_screen() {
    let Some(su) = with_numbered_lines("less") else { return };
    for n in 2..=201 {
        assert_eq!(
            su.ok(&["press", "--wait", "Down"]).lines().next().unwrap(),
            format!("line {n}.")
        );
    }
}

#[test]
fn each_press_in_nano_shows_the_updated_screen() {
    let Some(su) = with_numbered_lines("nano") else { return };
    for n in 2..=201 {
        assert_eq!(
            su.ok(&["press", "--wait", "Ctrl+K"]).lines().nth(1).unwrap(),
            format!("line {n}.")
        );
    }
}

#[test]
fn htop_takes_function_keys_and_the_mouse() {
    if !have("htop") {
        return;
    }
    let su = Sandbox::new();
    su.ok(&["run", "--cols", "100", "htop"]);
    su.ok(&["expect", "text", "--regex", "^ *PID USER"]);
    su.ok(&["press", "F2"]);
    su.ok(&["expect", "text", "Display options", "--no-strict"]);
    su.ok(&["press", "Escape"]);
    su.ok(&["wait", "text", "F10Quit"]);
    su.ok(&["mouse", "click", "--on-text", "Quit", "--nth", "-1"]);
    su.ok(&["expect", "exit-code", "0"]);
}

#[test]
fn an_fzf_pick_leaves_none_of_its_painting_in_the_output() {
    if !have("fzf") {
        return;
    }
    for fzf in ["fzf", "fzf --height 10"] {
        let su = Sandbox::bash();
        su.ok(&["submit", "--wait", &format!(r"printf 'apple\nbanana\ncherry\n' | {fzf}")]);
        su.ok(&["press", "--wait", "Up"]);
        assert!(su.data(&["state"])["highlights"].to_string().contains("banana"));
        assert!(su.ok(&["type", "--wait", "cher"]).contains("1/3"));
        assert_eq!(su.data(&["press", "--wait", "Enter"])["settled"], "prompt");
        assert_eq!(su.get("output"), "cherry");
    }
}
