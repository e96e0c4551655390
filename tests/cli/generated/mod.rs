//! Seeded generators of commands, disturbances and rc files. They are quick unless asked for more.

#[cfg(target_os = "linux")]
pub mod chaos;
pub mod differential;
#[cfg(target_os = "linux")]
mod setups;

use fastrand::Rng;
use serde_json::Value;

use crate::harness::Sandbox;
use crate::shells::cases::Shell;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().expect(name))
}

fn seeded() -> Rng {
    Rng::with_seed(setting("SHELL_USE_TEST_SEED").unwrap_or(1))
}

/// `quick` times `SHELL_USE_TEST_SCALE`. The shells that are slow to start or to draw get fewer.
pub fn rounds(shell: Shell, quick: u64) -> u64 {
    let divisor = match shell.name {
        "bash" | "zsh" | "fish" => 1,
        "elvish" | "nushell" => 4,
        _ => 10,
    };
    quick * setting("SHELL_USE_TEST_SCALE").unwrap_or(1) / divisor
}

/// What shells, line editors and terminals are apt to treat as something else.
const PIECES: &[&str] = &[
    " ", "  ", "\t", "\n", "\n\n", " \n", "\t\n", "a", "word", "0", "-n", "!", "!!", "!$", "^a^b",
    "#", "$HOME", "$(id)", "`id`", "'", "\"", "\\", "\\n", "%s", "%", "~", "*", "?", "{a,b}", "(",
    ")", "[", ";", "&", "|", "<", ">", "=", "é", "e\u{301}", "世界", "한글", "עברית", "हिन्दी",
    "👍🏽", "👩‍👩‍👧", "\u{a0}", "\u{200b}", "\u{feff}", "\u{10fffd}",
];

/// Mostly short, and now and then many screens wide or tall.
fn text(random: &mut Rng, extra: &[&str]) -> String {
    let most = [4, 12, 12, 40, 40, 600][random.usize(..6)];
    let piece = |_| match random.u8(..40) {
        0 => "x".repeat(random.usize(..300)),
        1..4 if !extra.is_empty() => extra[random.usize(..extra.len())].into(),
        _ => PIECES[random.usize(..PIECES.len())].into(),
    };
    (0..most).map(piece).collect()
}

/// One word that stands for `text`, with all that can stay literal left so.
fn quoted(shell: Shell, text: &str) -> String {
    match shell.name {
        "bash" | "zsh" => format!("'{}'", text.replace('\'', r"'\''")),
        "fish" => format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'")),
        "nushell" => format!("r###'.{text}.'###"),
        // xonsh takes blanks off the ends of a string's lines, and acts on some of its characters.
        "xonsh" => {
            let escape = |c: char| match c {
                '\t' | ' ' | '!' | '$' | 'a'..='z' | 'é' | '世' => c.to_string(),
                _ => format!("\\U{:08x}", c as u32),
            };
            format!("@('{}')", text.chars().map(escape).collect::<String>())
        }
        _ => format!("'{}'", text.replace('\'', "''")),
    }
}

/// The JSON envelope of an `exec` of any text.
fn exec(su: &Sandbox, command: &str) -> Value {
    su.pipe(&["--json", "exec", "--max-output", "0", "--stdin"], command).json()
}

#[track_caller]
fn assert_result(reply: &Value, output: &str, exit_code: u8, context: &str) {
    let data = &reply["data"];
    assert!(data["status"] == "completed" && data["exit_code"] == exit_code, "{context}: {reply}");
    assert_same(data["output"].as_str().unwrap(), output, context);
}

/// Shows only the first line that differs.
#[track_caller]
fn assert_same(output: &str, printed: &str, context: &str) {
    let lines = |text: &str| {
        text.split('\n').map(|line| Some(line.to_owned())).chain([None]).collect::<Vec<_>>()
    };
    let pairs = lines(output).into_iter().zip(lines(printed.trim_end_matches('\n')));
    pairs.for_each(|(got, expected)| assert_eq!(got, expected, "{context}"));
}
