//! Random commands give what they give without a terminal.

use fastrand::Rng;

use super::{assert_result, assert_same, exec, quoted, rounds, seeded, text};
use crate::harness::Sandbox;
use crate::shells::cases::Shell;

/// Keys, to a line editor.
const CONTROLS: &[&str] = &[
    "\x01", "\x03", "\x04", "\x08", "\x15", "\x18", "\x1a", "\x1b", "\x1b[A", "\x1b[201~", "\x1e",
    "\x7f",
];

fn line(shell: Shell, su: &Sandbox, random: &mut Rng, index: usize) -> String {
    match random.u8(..6) {
        0 => "# it's a comment".into(),
        1 => format!("sh hex {}", quoted(shell, &text(random, CONTROLS))),
        2 | 3 => format!("sh say {}", quoted(shell, &text(random, &[]))),
        _ => {
            su.write(&format!("text{index}"), text(random, &["\x0c", "\x0b"]) + "\n");
            format!("cat text{index}")
        }
    }
}

pub fn run(shell: Shell, su: &Sandbox) {
    su.write("say", r#"printf '%s\n' "$1""#);
    su.write("hex", r#"printf %s "$1" | od -An -v -tx1"#);
    let (mut random, rounds) = (seeded(), rounds(shell, 60));
    for round in 0..rounds {
        // With and without the rc files, and in a locale that has no such characters.
        if round % rounds.div_ceil(3).clamp(6, 200) == 0 {
            let is_ascii = shell.is_posix() && random.bool();
            let locale: &[_] = if is_ascii { &["--env", "LC_ALL=C"] } else { &[] };
            let no_rc: &[_] = if random.bool() { &["--no-rc"] } else { &[] };
            let (cols, rows) = (random.u16(12..200).to_string(), random.u16(4..50).to_string());
            shell.open(su, &[locale, no_rc, &["--cols", &cols, "--rows", &rows]].concat());
        }
        let mut lines: Vec<_> =
            (0..random.usize(1..4)).map(|at| line(shell, su, &mut random, at)).collect();
        // elvish prints a report of any other status.
        let code = if shell.name == "elvish" || random.bool() { 0 } else { random.u8(..128) };
        lines.push(format!("sh -c 'exit {code}'"));
        let command = lines.join("\n");

        su.write("reference.ps1", format!("{command}\n"));
        let reference = su.program(shell.program).arg("reference.ps1").output().unwrap();
        let expected = String::from_utf8(reference.stdout).unwrap();
        let context = format!("round {round}, {command:?}");
        if random.u8(..4) > 0 {
            assert_result(&exec(su, &command), &expected, code, &context);
        } else {
            let submit = ["--json", "submit", "--wait", "--max-output", "0", "--stdin"];
            let data = &su.pipe(&submit, &command).json()["data"];
            assert_same(data["output"].as_str().expect(&context), &expected, &context);
            assert_eq!((&data["exit_code"], su.get("command")), (&code.into(), command.into()));
        }
    }
}
