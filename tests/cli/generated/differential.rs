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

const CLEARS: [&str; 3] = ["\x1b[H\x1b[2J\x1b[3J", "\x1b[2J\x1b[H", "\x1b[H\x1b[J"];
const COLOURS: [&str; 3] = ["\x1b[1;31m", "\x1b[m", "\x1b]8;;file:///a\x1b\\"];
const CUT_SEQUENCES: [&str; 6] = ["\x1b", "\x1b[3", "\x1b]8;;fi", "\x1b]0;ti", "\x1bPq", "\x1b_G"];

/// Lines of random bytes, and the same with sequences among them. No two lines are the same, so a
/// clear must keep them all.
fn binary_lines(random: &mut Rng) -> (Vec<u8>, Vec<u8>) {
    let (mut plain, mut printed, mut is_cut) = (Vec::new(), Vec::new(), false);
    for number in 0..[2, 9, 40, 900][random.usize(..4)] {
        let mut line = format!("{number}:").into_bytes();
        let bytes: Vec<_> = (0..random.usize(..90)).map(|_| random.u8(..)).collect();
        // These would move the cursor, or end a sequence that was cut.
        let is_order =
            |byte: &u8| b"\x08\n\r\x1b".contains(byte) || is_cut && b"\x07\x18\x1a".contains(byte);
        line.extend(bytes.into_iter().filter(|byte| !is_order(byte)));
        let (mut before, mut after, mut end) = ("", "", ["\n", "\n", "\r\n"][random.usize(..3)]);
        match random.u8(..9) {
            0 => before = CLEARS[random.usize(..CLEARS.len())],
            1 => before = COLOURS[random.usize(..COLOURS.len())],
            2 => {
                (after, end, is_cut) =
                    (CUT_SEQUENCES[random.usize(..CUT_SEQUENCES.len())], "\n", true)
            }
            _ => {}
        }
        plain.extend([&line, end.as_bytes()].concat());
        printed.extend([before.as_bytes(), &line, after.as_bytes(), end.as_bytes()].concat());
    }
    let last = ["", "end", "\n\n"][random.usize(..3)].as_bytes();
    ([&plain, last].concat(), [&printed, last].concat())
}

fn compare_bytes(shell: Shell, su: &Sandbox, random: &mut Rng, round: u64) {
    let (plain, printed) = binary_lines(random);
    su.write("plain", plain);
    su.write("printed", printed);
    su.write("reference.ps1", "sh -c 'cat plain'\n");
    let expected = su.program(shell.program).arg("reference.ps1").output().unwrap().stdout;
    for file in ["plain", "printed"] {
        let output = su.command(&["exec", &format!("sh -c 'cat {file}'")]).output().unwrap().stdout;
        let lines = |bytes: &[u8]| {
            let lines = bytes.split_inclusive(|&byte| byte == b'\n');
            lines
                .map(|line| line.escape_ascii().to_string())
                .chain([String::new()])
                .collect::<Vec<_>>()
        };
        for (got, wanted) in lines(&output).into_iter().zip(lines(&expected)) {
            assert_eq!(got, wanted, "round {round}, {file}");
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
        if round % 3 == 0 {
            compare_bytes(shell, su, &mut random, round);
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
