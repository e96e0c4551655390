//! Whatever has happened to the terminal and the shell's editor, the next `exec` is exact.

use fastrand::Rng;

use super::{assert_result, exec, quoted, rounds, seeded, text};
use crate::harness::{Output, Sandbox};
use crate::shells::cases::Shell;

/// Each after an ESC. The last few are queries, and sequences that never end.
const MODES: &[&str] = &[
    "[>1u", "[>31u", "[>4;2m", "[?1h", "[?1049h", "[?47h", "[2;4r", "[?6h", "[?7l", "[4h", "[20h",
    "[?25l", "[8m", "(0", ")0\x0e", "[3g", "[?2004l", "[?2004h", "[?1003;1006h", "[?1004h",
    "[?2026h", "[H", "[2J", "c", "[c", "[6n", "]11;?\x07", "]0;title", "P", "[1;",
];
const TTY_SETTINGS: &[&str] =
    &["raw", "-echo", "-icanon", "-opost", "-onlcr", "tab3", "-icrnl", "-isig"];
/// None of them runs the line or ends the shell.
const KEYS: &[&str] = &[
    "Escape", "Ctrl+V", "Ctrl+R", "Ctrl+X", "Ctrl+S", "Ctrl+C", "Ctrl+A", "Ctrl+L", "Ctrl+G",
    "Tab", "Up", "Left", "F5", "Alt+2", "a", "d", "f", "r", "2", "/", "'", "é",
];

fn keymaps(shell: Shell) -> [&'static str; 2] {
    match shell.name {
        "bash" => ["set -o vi", "set -o emacs"],
        "zsh" => ["bindkey -v", "bindkey -e"],
        "fish" => ["fish_vi_key_bindings", "fish_default_key_bindings"],
        "pwsh" => ["Set-PSReadLineOption -EditMode Vi", "Set-PSReadLineOption -EditMode Emacs"],
        "xonsh" => ["$VI_MODE = True", "$VI_MODE = False"],
        "nushell" => ["$env.config.edit_mode = 'vi'", "$env.config.edit_mode = 'emacs'"],
        _ => ["edit:close-mode", "set edit:insert:binding = (edit:binding-table [&])"],
    }
}

fn pick<'a>(random: &mut Rng, all: &[&'a str]) -> &'a str {
    all[random.usize(..all.len())]
}

/// Returns what it did.
fn disturb(shell: Shell, su: &Sandbox, random: &mut Rng) -> String {
    let modes: String =
        (0..random.u8(1..5)).map(|_| format!("\x1b{}", pick(random, MODES))).collect();
    su.write("modes", &modes);
    let run = |command: &str| {
        let reply = exec(su, command);
        assert_eq!(reply["data"]["status"], "completed", "{command:?} with {modes:?}: {reply}");
        format!("{command} with {modes:?}")
    };
    match random.u8(..10) {
        0 | 1 => run("cat modes"),
        2 => match pick(random, TTY_SETTINGS) {
            // docs/shells.md lists this.
            "tab3" if shell.name == "fish" => "nothing".into(),
            setting => run(&format!("stty {setting}")),
        },
        3 => run("sh die"),
        4 => run(pick(random, &keymaps(shell))),
        5 => {
            let size = [random.u16(12..160).to_string(), random.u16(5..40).to_string()];
            su.ok(&["resize", &size[0], &size[1]]);
            format!("resize {size:?}")
        }
        6 => {
            let reply = su.json(&["exec", "sh ask"]);
            assert_eq!(reply["data"]["status"], "needs_input", "{reply}");
            let stop: &[_] = if random.bool() { &["press", "Ctrl+C"] } else { &["signal", "INT"] };
            su.ok(stop);
            su.ok(&["wait", "command"]);
            format!("{stop:?}")
        }
        7 => {
            let call = |code: u8| su.spawn(&["--json", "exec", &format!("sh own {code}")]);
            let callers: Vec<_> = (1..4).map(call).collect();
            for (code, caller) in (1..).zip(callers) {
                assert_result(
                    &Output::of(caller).json(),
                    &code.to_string(),
                    0,
                    "one of three callers",
                );
            }
            "three callers".into()
        }
        _ => {
            let keys: Vec<_> = (0..random.u8(1..4)).map(|_| pick(random, KEYS)).collect();
            su.ok(&[&["press", "--"], &keys[..]].concat());
            format!("press {keys:?}")
        }
    }
}

pub fn run(shell: Shell, su: &Sandbox) {
    su.write("say", r#"printf '%s\n' "$1""#);
    su.write("own", r#"echo "$1""#);
    su.write("ask", "read answer");
    // xonsh may give it the terminal only after `stty` has asked, and then leaves that stopped.
    su.write("die", r"trap '' TTOU; stty raw -echo; printf '\033[?1049h'; cat modes; kill -9 $$");
    shell.open(su, &[]);
    let (mut random, mut history) = (seeded(), Vec::new());
    for round in 0..rounds(shell, 40) {
        (0..random.u8(1..4)).for_each(|_| history.push(disturb(shell, su, &mut random)));
        let printed = text(&mut random, &[]);
        let expected =
            if shell.name == "nushell" { format!(".{printed}.") } else { printed.clone() };
        let recent = &history[history.len().saturating_sub(8)..];
        let reply = exec(su, &format!("sh say {}", quoted(shell, &printed)));
        assert_result(&reply, &expected, 0, &format!("round {round}, after {recent:#?}"));
    }
}
