//! Recognises what Rust, Go, Python, Node and the sanitizers print when a program fails.

use regex::{Captures, regex};

use super::{Fault, FaultKind};

const MAX_REPORT_LINES: usize = 60;
const MAX_MESSAGE_CHARS: usize = 200;

pub struct Traceback<'a> {
    /// From its first line on.
    pub text: &'a str,
    pub name: &'a str,
    pub location: Option<String>,
    pub message: &'a str,
}

/// Output without its escape sequences. What follows a full-screen app's last frame starts a line.
pub fn strip_escapes(output: &str) -> String {
    let output = regex!(r"\x1b\[(\?1049l|2J|\d*(;1)?H)").replace_all(output, "\n");
    anstream::adapter::strip_str(&output).to_string().replace(['\r', '\x0c'], "")
}

pub fn without_numbers(text: &str) -> String {
    regex!(r"0x[0-9a-fA-F]+|[0-9]+").replace_all(text, "N").into()
}

/// A quick test for a thread's failure on the screen of a program that lives on.
pub fn may_show_in(screen: &str) -> bool {
    ["panicked at", "RUST_BACKTRACE", "Traceback (most", "Unhandled exception in"]
        .iter()
        .any(|words| screen.contains(words))
}

/// A REPL prints tracebacks as it should, so those count only if the program has `failed`.
pub fn find(output: &str, failed: bool) -> Option<Fault> {
    let found = rust(output).or_else(|| go(output)).or_else(|| python(output, failed));
    let found = found.or_else(|| ink(output).filter(|_| failed));
    found.or_else(|| sanitizer(output).or_else(|| node(output)).filter(|_| failed)).map(to_fault)
}

pub fn to_fault(Traceback { text, name, location, message }: Traceback<'_>) -> Fault {
    let message: String = message.trim().chars().take(MAX_MESSAGE_CHARS).collect();
    let cause = match &location {
        Some(location) => format!("{name} at {location}"),
        None => format!("{name}: {}", without_numbers(&message)),
    };
    let at = location.map(|location| format!(" at {location}")).unwrap_or_default();
    let summary = format!("{name}{at}: {message}").trim_end_matches([':', ' ']).into();
    let report = text.trim_end().lines().take(MAX_REPORT_LINES).collect::<Vec<_>>().join("\n");
    Fault { kind: FaultKind::Panic, cause, summary, report: Some(report) }
}

/// Textual, Ink and Bubble Tea catch an error and print it, and the app may then exit with 0.
pub fn ends_with_framework_report(output: &str) -> bool {
    let ends_in_a_frame = regex!(r"\d\s*(\)|\+0x[0-9a-f]+)?\s*$").is_match(output);
    ends_with_rich_report(output)
        || ends_in_a_frame && (ink(output).is_some() || output.contains("Caught panic:"))
}

fn ends_with_rich_report(output: &str) -> bool {
    // The box loses its right side if the terminal has just become narrower.
    let ending = regex!(r"╰─*╯?\n[A-Za-z_][\w.]*(:.*)?(\n.+){0,20}(\s+NOTE: (?s:.{0,200}))?\s*$");
    last_traceback(output).is_some_and(|start| ending.is_match(&output[start..]))
}

/// Rich cuts the title of its box short on a narrow screen.
fn last_traceback(output: &str) -> Option<usize> {
    let titles = regex!(r"Traceback \(most recent call last\)|╭─+ (Traceback|Tr[a-z]* ?─╮)");
    titles.find_iter(output).last().map(|title| title.start())
}

/// What the C library or a runtime printed before it aborted.
pub fn abort_message(output: &str) -> Option<&str> {
    let messages = regex!(
        r"Assertion .{1,200} failed|(free|malloc|realloc)\(\): [a-z ]+|double free[a-z ]*|\*\*\* [a-z ]+ detected|overflowed its stack|terminate called .{1,200}"
    );
    messages.find_iter(output).last().map(|found| found.as_str())
}

fn group<'a>(captures: &Captures<'a>, name: &str) -> &'a str {
    captures.name(name).map_or("", |found| found.as_str())
}

/// With no folders, so that a fault is the same wherever the program is.
pub fn location(frame: &Captures<'_>) -> String {
    let file = group(frame, "file").rsplit(['/', '\\']).next().unwrap_or_default();
    format!("{file}:{}", group(frame, "line"))
}

fn rust(output: &str) -> Option<Traceback<'_>> {
    let patterns = [
        regex!(
            r"thread '[^'\n]*'( \(\d+\))? panicked at (?<file>[^\s']+):(?<line>\d+):\d+:\n(?<message>.*)"
        ),
        // Before Rust 1.73.
        regex!(r"thread '[^'\n]*' panicked at '(?<message>.*)', (?<file>\S+):(?<line>\d+):\d+"),
        // color-eyre and color-backtrace.
        regex!(
            r"The application panicked \(crashed\)\.\s+Message: +(?<message>.*)(?s:.*?)Location: (?<file>\S+?):(?<line>\d+)"
        ),
    ];
    let found = patterns.iter().find_map(|pattern| pattern.captures(output))?;
    let text = &output[found.get(0)?.start()..];
    Some(Traceback {
        text,
        name: "Rust panic",
        location: Some(location(&found)),
        message: group(&found, "message"),
    })
}

/// A sanitizer catches the signal, and exits with 1. A leak is no crash.
fn sanitizer(output: &str) -> Option<Traceback<'_>> {
    let found = regex!(r"==\d+== ?(ERROR|WARNING): (?<name>(Address|Memory|UndefinedBehavior)Sanitizer): (?<message>[\w-]+)").captures(output)?;
    let text = &output[found.get(0)?.start()..];
    let mut frames = regex!(r"#\d+ 0x\w+ in .* (?<file>\S+?):(?<line>\d+)").captures_iter(text);
    let own =
        frames.find(|frame| !regex!(r"sanitizer|sysdeps|csu/").is_match(group(frame, "file")));
    let (name, message) = (group(&found, "name"), group(&found, "message"));
    Some(Traceback { text, name, location: own.map(|frame| location(&frame)), message })
}

fn go(output: &str) -> Option<Traceback<'_>> {
    let start = regex!(
        r"(panic: |fatal error: |Caught panic:\s+)(?<message>.*)(?s:.{0,2000}?)\ngoroutine \d+ [^\n]*\]:\n"
    );
    let found = start.captures(output)?;
    let text = &output[found.get(0)?.start()..];
    // A handler that caught the panic comes first in the stack.
    let stack = text.rsplit_once("runtime/panic.go").map_or(text, |(_, below)| below);
    let mut frames = regex!(r"\t(?<file>\S+\.go):(?<line>\d+)").captures_iter(stack);
    let own = frames.find(|frame| !regex!("(^|/)runtime/").is_match(group(frame, "file")));
    Some(Traceback {
        text,
        name: "Go panic",
        location: own.map(|frame| location(&frame)),
        message: group(&found, "message"),
    })
}

fn python(output: &str, failed: bool) -> Option<Traceback<'_>> {
    let start = match failed {
        // A mistake in the main file's syntax has no heading.
        true => last_traceback(output).or_else(|| {
            let syntax =
                regex!(r#"  File ".*", line \d+\n(    .*\n){0,3}(Syntax|Indentation|Tab)Error: "#);
            Some(syntax.find(output)?.start())
        })?,
        false => {
            // Those that a thread, asyncio or prompt_toolkit prints before the app goes on.
            let starts = regex!(
                r"Exception in thread .*:\n+Traceback|(Task exception was never retrieved|Exception in callback .*)\n(.+\n){1,3}Traceback|Unhandled exception in event loop:\n"
            );
            starts.find(output)?.start()
        }
    };
    let text = &output[start..];
    // The lines of an exception group have a bar in front, and prompt_toolkit gives no name.
    let lines = regex!(r"(?m)^( +\| )?(?<name>[A-Za-z_][\w.<>]*)((: |\b )(?<message>.*))?$");
    let is_exception = |line: &Captures<'_>| match (group(line, "name"), &line[0]) {
        ("future" | "handle", _) => false,
        ("Exception", whole) => !whole.starts_with("Exception in "),
        (name, whole) => !whole.trim_start_matches([' ', '|'])[name.len()..].starts_with(' '),
    };
    let exception = lines.captures_iter(text).find(is_exception)?;
    let name = group(&exception, "name");
    // This is how such a program ends at Ctrl+C and Ctrl+D.
    if ["KeyboardInterrupt", "EOFError"].contains(&name) {
        return None;
    }
    // Rich wraps a long path inside its box.
    let wraps = regex!(r"([^\s│]) │\n│ ([^\s│])");
    let stack = &wraps.replace_all(&text[..exception.get(0)?.start()], "$1$2");
    // Python's own form, then that of Rich.
    let patterns = [
        regex!(r#"File "(?<file>[^"]+)", line (?<line>\d+)"#),
        regex!(r"(?<file>\S+\.py):(?<line>\d+)( ?in | +│)"),
    ];
    // Bugs in different places may all fail in one line of a library. The last of the best counts.
    let app_code_rank = |frame: &Captures<'_>| match group(frame, "file") {
        // A console script only calls its package.
        file if file.contains("-packages") || file.contains("/bin/") => 1,
        file if regex!(r"(?i)lib[/\\]python|^<").is_match(file) => 0,
        _ => 2,
    };
    let frame =
        patterns.iter().find_map(|pattern| pattern.captures_iter(stack).max_by_key(app_code_rank));
    Some(Traceback {
        text,
        name,
        location: frame.map(|frame| location(&frame)),
        message: group(&exception, "message"),
    })
}

fn node(output: &str) -> Option<Traceback<'_>> {
    let errors = regex!(
        r"(?<name>[A-Z]?[a-zA-Z]*Error)( \[\w+\])?(: (?<message>.*))?\n(.*\n){0,20}? +at .*:\d+:\d+"
    );
    let uncaught =
        regex!(r"(?<file>\S+):(?<line>\d+)\n.*\n *\^+\n+(?<message>.*)(?s:.*)\nNode\.js v\d+");
    if let Some(found) =
        uncaught.captures(output).filter(|found| !group(found, "file").starts_with("node:"))
    {
        let text = &output[found.get(0)?.start()..];
        let message = group(&found, "message");
        return Some(Traceback {
            text,
            name: "Node exception",
            location: Some(location(&found)),
            message,
        });
    }
    let Some(found) = errors.captures_iter(output).last() else { return node_value(output) };
    let text = &output[found.get(0)?.start()..];
    let mut frames = regex!(r"(?m)^ +at (.*\()?(?<file>.*):(?<line>\d+):\d+").captures_iter(text);
    let own = frames.find(|frame| !group(frame, "file").starts_with("node:"));
    let (name, message) = (group(&found, "name"), group(&found, "message"));
    Some(Traceback { text, name, location: own.map(|frame| location(&frame)), message })
}

/// Ink's own report, which it wraps to the terminal's width.
fn ink(output: &str) -> Option<Traceback<'_>> {
    let starts =
        regex!(r"(?m)^  ERROR  (?<message>.+)\n(.+\n){0,8}\n( (?<file>\S+):(?<line>\d+):\d+$)?");
    let found = starts.captures_iter(output).last()?;
    let text = &output[found.get(0)?.start()..];
    let location = found.name("file").map(|_| location(&found));
    let message = group(&found, "message");
    regex!(r"\n - ?\S").is_match(text).then_some(Traceback {
        text,
        name: "Ink error",
        location,
        message,
    })
}

/// A promise that was rejected with what is no error, which has no place in the app.
fn node_value(output: &str) -> Option<Traceback<'_>> {
    let patterns = [
        regex!(
            r#"(?<name>UnhandledPromiseRejection): .* the reason "(?<message>.*)(?:"\.)(?s:.*)\nNode\.js v\d+"#
        ),
        regex!(r"node:\S+:\d+\n.*\n *\^+\n+(?<message>.*)(?s:.*)\nNode\.js v\d+"),
        regex!(r"(?m)^(?<message>.+)\n(\(Use `node .*\n)?\nNode\.js v\d+"),
    ];
    let found = patterns.iter().find_map(|pattern| pattern.captures(output))?;
    let name = found.name("name").map_or("Node exception", |name| name.as_str());
    let text = &output[found.get(0)?.start()..];
    Some(Traceback { text, name, location: None, message: group(&found, "message") })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_that_rich_has_wrapped_is_read_whole() {
        let output = "╭─ Traceback (most recent call last) ─╮\n\
            │ /home/me/app/dialogs/my_text_dialo │\n│ g.py:82 in open                    │\n\
            ╰────────────────────────────────────╯\nKeyError: 'x'\n";
        assert_eq!(super::find(output, true).unwrap().cause, "KeyError at my_text_dialog.py:82");
    }
}
