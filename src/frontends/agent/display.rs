//! Shows the user what the agent does. All but the model's answer goes to standard error.

use std::io;
use std::io::{IsTerminal, Write};
use std::sync::LazyLock;

use crossterm::style::{ContentStyle, Stylize};
use regex::regex;
use shell_use_protocol::Error;
use shell_use_support::text::sanitize;

use crate::llm::ToolResult;
use crate::verbs::print;

const RESULT_LINES: usize = 6;
const RESULT_LINE_CHARS: usize = 160;
/// Of a change that nobody is asked about.
const BRIEF_DIFF_LINES: usize = 40;

static HAS_COLORS: LazyLock<bool> =
    LazyLock::new(|| io::stderr().is_terminal() && print::wants_colors());

/// No line of foreign text starts at the margin, where a CI log would obey it.
fn show(margin: &str, text: &str, style: ContentStyle) {
    for line in sanitize(text).lines() {
        let line = format!("{margin}{line}");
        print::progress(&if *HAS_COLORS { style.apply(line).to_string() } else { line });
    }
}

pub fn note(text: &str) {
    show("- ", text, ContentStyle::new().dim());
}

pub fn warning(text: &str) {
    show("! ", text, ContentStyle::new().yellow());
}

pub fn error(error: &Error) {
    warning(&error.message);
    error.hint.iter().for_each(|hint| warning(&format!("hint: {hint}")));
}

pub fn model_text(text: &str) {
    show("> ", text.trim(), ContentStyle::new());
}

pub fn action(title: &str) {
    show("* ", title, ContentStyle::new().bold());
}

pub fn diff(diff: &str, brief: bool) {
    let shown = if brief { BRIEF_DIFF_LINES } else { usize::MAX };
    for line in diff.lines().take(shown) {
        let style = match line.chars().next() {
            Some('+') => ContentStyle::new().green(),
            Some('-') => ContentStyle::new().red(),
            _ => ContentStyle::new(),
        };
        show("  | ", line, style);
    }
    show_omitted(diff.lines().count().saturating_sub(shown));
}

/// Its first line, which is an error's cause, and its last ones.
pub fn result(result: &ToolResult) {
    let style = if result.is_error { Stylize::red } else { Stylize::dim };
    // A wait's JSON status is for the model; a failure says the same in its message.
    let is_shown = |line: &&str| {
        !line.trim().is_empty() && !regex!(r#"^\{"(status|settled)":".*\}$"#).is_match(line)
    };
    let lines: Vec<_> = result.text.lines().filter(is_shown).collect();
    let left_out = lines.len().saturating_sub(RESULT_LINES);
    for (number, line) in lines.iter().enumerate() {
        if number == 0 || number > left_out {
            let line: String = line.chars().take(RESULT_LINE_CHARS).collect();
            show("  | ", &line, style(ContentStyle::new()));
        }
        if number == 0 {
            show_omitted(left_out);
        }
    }
}

fn show_omitted(lines: usize) {
    if lines > 0 {
        show("  | ", &format!("({lines} more lines)"), ContentStyle::new().dim());
    }
}

/// The model's text on standard output, as it arrives.
#[derive(Default)]
pub struct TextStream {
    is_mid_line: bool,
}

impl TextStream {
    pub fn write(&mut self, piece: &str) {
        if !piece.is_empty() {
            let mut out = io::stdout();
            out.write_all(sanitize(piece).as_bytes()).and_then(|()| out.flush()).ok();
            self.is_mid_line = !piece.ends_with('\n');
        }
    }

    pub fn end_line(&mut self) {
        if self.is_mid_line {
            self.write("\n");
        }
    }
}
