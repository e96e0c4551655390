//! `--lines`, `--grep`, `--context`, `--head` and `--tail`, on output of any length.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use shell_use_protocol::{LineFilter, LineRange, Result};
use shell_use_support::pattern::{Pattern, compile};

use super::bounded::Output;
use super::source::TextSink;

pub struct LineSelector {
    range: RangeInclusive<usize>,
    pattern: Option<Pattern>,
    context: usize,
    head: usize,
    tail: Option<usize>,
    /// The line that has not ended, and its number.
    line: String,
    number: usize,
    /// The lines that may become the context of a match.
    before: LastLines,
    /// How many more lines are the context of the last match.
    after: usize,
    last_chosen: Option<usize>,
    chosen: usize,
    last_lines: LastLines,
    matches: usize,
    /// How many lines had been chosen when some were last lost.
    lost_at: Option<usize>,
    has_lost_wanted: bool,
}

/// What a selector tells besides its lines.
#[derive(Default)]
pub struct SelectionSummary {
    pub matches: Option<usize>,
    /// How many lines of the output come before the first that was chosen, unless that was by a pattern.
    pub skipped_lines: usize,
    /// Lines that may belong to the answer are no longer kept.
    pub is_incomplete: bool,
}

#[derive(Default)]
struct LastLines {
    lines: VecDeque<String>,
    bytes: usize,
}

impl LastLines {
    fn push(&mut self, line: &str, max_lines: usize) {
        if max_lines == 0 {
            return;
        }
        self.bytes += line.len() + size_of::<String>();
        self.lines.push_back(line.into());
        while self.lines.len() > max_lines || self.bytes > 4 * Output::MAX_BYTES {
            self.bytes -= self.lines.pop_front().map_or(0, |it| it.len() + size_of::<String>());
        }
    }
}

impl LineSelector {
    /// `None` if it would choose every line.
    pub fn new(filter: &LineFilter, range: Option<LineRange>) -> Result<Option<Self>> {
        let pattern =
            filter.grep.as_ref().map(|text| compile(text, filter.syntax())).transpose()?;
        Ok((range.is_some() || !filter.is_empty()).then(|| Self {
            range: range.map_or(1..=usize::MAX, |range| range.first..=range.last),
            pattern,
            context: filter.context.unwrap_or(0),
            head: filter.head.unwrap_or(usize::MAX),
            tail: filter.tail,
            line: String::new(),
            number: 1,
            before: LastLines::default(),
            after: 0,
            last_chosen: None,
            chosen: 0,
            last_lines: LastLines::default(),
            matches: 0,
            lost_at: None,
            has_lost_wanted: false,
        }))
    }

    pub fn feed(&mut self, text: &str, chosen: &mut impl TextSink) {
        for piece in text.split_inclusive('\n') {
            if !self.range.contains(&self.number) {
                self.number += usize::from(piece.ends_with('\n'));
            } else if piece.ends_with('\n') && self.line.is_empty() {
                self.end_line(piece, chosen);
            } else if piece.ends_with('\n') {
                let line = std::mem::take(&mut self.line) + piece;
                self.end_line(&line, chosen);
            } else if self.line.len() < 2 * Output::MAX_BYTES {
                self.line += piece;
            } else {
                self.has_lost_wanted = true;
            }
        }
    }

    pub fn note_loss(&mut self) {
        let is_past_range = self.number > *self.range.end();
        let is_counting = self.pattern.is_some() || self.tail.is_none() && self.chosen < self.head;
        self.has_lost_wanted |= is_counting && !is_past_range;
        self.lost_at = Some(self.chosen);
    }

    pub fn finish(mut self, chosen: &mut impl TextSink) -> SelectionSummary {
        let line = std::mem::take(&mut self.line);
        if !line.is_empty() {
            self.end_line(&line, chosen);
        }
        let kept = self.last_lines.lines.len();
        self.last_lines.lines.iter().for_each(|line| chosen.text(line));
        // The first line after a loss is only the end of one.
        let lacks_tail = self.tail.is_some_and(|count| {
            kept < count.min(self.chosen)
                || self.lost_at.is_some_and(|at| self.chosen - at <= count)
        });
        SelectionSummary {
            matches: self.pattern.map(|_| self.matches),
            skipped_lines: self
                .tail
                .map_or(self.range.start().saturating_sub(1), |_| self.chosen - kept),
            is_incomplete: self.has_lost_wanted || lacks_tail,
        }
    }

    /// As grep prints them, with `--` between the groups if there is context.
    fn end_line(&mut self, line: &str, chosen: &mut impl TextSink) {
        let number = self.number;
        self.number += 1;
        let Some(pattern) = &self.pattern else { return self.choose(line, chosen) };
        if pattern.is_in_output(line.strip_suffix('\n').unwrap_or(line)) {
            self.matches += 1;
            let before = std::mem::take(&mut self.before).lines;
            if self.context > 0
                && self.last_chosen.is_some_and(|last| last + before.len() + 1 < number)
            {
                self.choose("--\n", chosen);
            }
            before.iter().for_each(|line| self.choose(line, chosen));
            self.after = self.context;
        } else if self.after > 0 {
            self.after -= 1;
        } else {
            return self.before.push(line, self.context);
        }
        self.last_chosen = Some(number);
        self.choose(line, chosen);
    }

    fn choose(&mut self, line: &str, chosen: &mut impl TextSink) {
        self.chosen += 1;
        match self.tail {
            Some(count) => self.last_lines.push(line, count),
            None if self.chosen <= self.head => chosen.text(line),
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A `|` stands for a loss.
    fn select(filter: LineFilter, text: &str) -> (String, Option<usize>, bool) {
        let (mut selector, mut chosen) =
            (LineSelector::new(&filter, None).unwrap().unwrap(), String::new());
        for c in text.chars() {
            match c {
                '|' => selector.note_loss(),
                _ => selector.feed(&c.to_string(), &mut chosen),
            }
        }
        let summary = selector.finish(&mut chosen);
        (chosen, summary.matches, summary.is_incomplete)
    }

    fn filter(
        grep: Option<&str>,
        context: usize,
        head: Option<usize>,
        tail: Option<usize>,
    ) -> LineFilter {
        let mut filter = LineFilter::default();
        (filter.grep, filter.context, filter.head, filter.tail) =
            (grep.map(Into::into), Some(context), head, tail);
        filter
    }

    #[test]
    fn groups_that_touch_are_one() {
        let text = "x\n1\n2\nx\r\n3\n4\n5\nx";
        let grep = |context| select(filter(Some("x$"), context, None, None), text);
        assert_eq!(grep(1), ("x\n1\n2\nx\r\n3\n--\n5\nx".into(), Some(3), false));
        assert_eq!(grep(0).0, "x\nx\r\nx");
        assert_eq!(grep(usize::MAX).0, text);
    }

    #[test]
    fn a_loss_counts_only_where_it_may_change_the_answer() {
        let is_incomplete =
            |grep, head, tail| select(filter(grep, 0, head, tail), "1\n2\n|7\n8\n9").2;
        assert!(!is_incomplete(None, Some(2), None) && is_incomplete(None, Some(3), None));
        assert!(!is_incomplete(None, None, Some(2)) && is_incomplete(None, None, Some(3)));
        assert!(is_incomplete(Some("1"), Some(1), None));
    }
}
