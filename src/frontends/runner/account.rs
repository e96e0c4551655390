//! A failure in Markdown, for an agent that is to fix it.

use jiff::Timestamp;

use super::job::Failure;
use crate::support::text::{markdown_block, markdown_code};

/// The replay has the earlier ones.
const MAX_STEPS: usize = 30;

/// A step as the artifacts show it.
pub struct Line {
    pub text: String,
    pub has_failed: bool,
    pub time: Timestamp,
}

/// `sessions` are the names of the files beside it, without their endings.
pub fn write(title: &str, failure: &Failure, lines: &[Line], sessions: &[String]) -> String {
    let place = markdown_code(&format!("{}:{}", failure.file, failure.line));
    let mut page = format!("# Failed: {}\n\nAt {place}.\n", markdown_code(title));
    let mut section = |heading: &str, text: &str| {
        page += &format!("\n## {heading}\n\n{}", markdown_block("text", text));
    };
    section("Reason", &failure.reason());
    failure.evidence().for_each(|(heading, text)| section(heading, text));
    let left_out = lines.len().saturating_sub(MAX_STEPS);
    let step =
        |line: &Line| format!("{:6} {}", if line.has_failed { "FAILED" } else { "ok" }, line.text);
    let earlier = (left_out > 0).then(|| format!("({left_out} earlier steps)"));
    let steps: Vec<_> = earlier.into_iter().chain(lines[left_out..].iter().map(step)).collect();
    section("Steps", &steps.join("\n"));
    if !sessions.is_empty() {
        page += "\n## Files\n\n";
    }
    for name in sessions {
        page += &format!(
            "- `{name}.png` is the last screen, `{name}.html` the replay and `{name}.cast` the \
             recording.\n"
        );
    }
    page
}
