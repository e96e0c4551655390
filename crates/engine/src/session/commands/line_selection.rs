//! `--grep`, `--context`, `--head` and `--tail`.

use shell_use_protocol::{LineFilter, Result};
use shell_use_support::pattern::{Pattern, compile};

use super::Output;

pub struct LineSelector {
    filter: LineFilter,
    pattern: Option<Pattern>,
}

impl LineSelector {
    pub fn new(filter: &LineFilter) -> Result<Self> {
        let pattern = filter.grep.as_ref().map(|text| compile(text, filter.syntax()));
        Ok(Self { filter: filter.clone(), pattern: pattern.transpose()? })
    }

    /// Also returns how many lines have matched, if there is a pattern.
    pub fn select(&self, output: &Output) -> (Output, Option<usize>) {
        let Some(pattern) = &self.pattern else { return (self.take_ends(output), None) };
        let (mut lines, mut count) = (Output::default(), 0);
        for part in output.parts() {
            let (found, matches) = grep(pattern, part, self.filter.context.unwrap_or(0));
            lines.append_lines(Output::whole(found));
            count += matches;
        }
        let mut selected = self.take_ends(&lines);
        if let Some(gap) = output.gap {
            let note = format!("[… {} lines were not kept, and so not searched …]", gap.newlines);
            selected.append_lines(Output::whole(note));
        }
        (selected, Some(count))
    }

    fn take_ends(&self, output: &Output) -> Output {
        match (self.filter.head, self.filter.tail) {
            (Some(count), _) => output.lines(1..=count),
            (_, Some(count)) => {
                output.lines(output.line_count().saturating_sub(count) + 1..=usize::MAX)
            }
            _ => output.clone(),
        }
    }
}

/// As grep prints them, with `--` between the groups if there is context.
fn grep(pattern: &Pattern, text: &str, context: usize) -> (String, usize) {
    let lines: Vec<_> = text.lines().collect();
    let matching = pattern.matching(&lines);
    let (mut shown, mut next) = (Vec::new(), 0);
    for &index in &matching {
        let start = index.saturating_sub(context).max(next);
        if context > 0 && start > next && !shown.is_empty() {
            shown.push("--");
        }
        next = index.saturating_add(context).min(lines.len() - 1) + 1;
        shown.extend(&lines[start..next]);
    }
    (shown.join("\n"), matching.len())
}

#[cfg(test)]
mod tests {
    use shell_use_protocol::Syntax;

    use super::*;

    #[test]
    fn groups_that_touch_are_one() {
        let pattern = compile("x", Syntax::default()).unwrap();
        let text = "x\n1\n2\nx\n3\n4\n5\nx";
        assert_eq!(grep(&pattern, text, 1), ("x\n1\n2\nx\n3\n--\n5\nx".into(), 3));
        assert_eq!(grep(&pattern, text, 0).0, "x\nx\nx");
        assert_eq!(grep(&pattern, text, usize::MAX).0, text);
    }
}
