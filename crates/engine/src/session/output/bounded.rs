//! Output that fits into a reply: whole up to a limit, and past it the head and the tail.

use std::ops::{Range, RangeInclusive};

/// Cutting moves the tail, so it is done only once this much more has come.
const SLACK_BYTES: usize = 256 << 10;

#[derive(Debug, Default)]
pub struct Output {
    pub text: String,
    pub gap: Option<Gap>,
}

/// What was cut out of the middle.
#[derive(Debug, Clone, Copy)]
pub struct Gap {
    at: usize,
    pub bytes: usize,
    pub newlines: usize,
}

fn count_newlines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

impl Output {
    /// The most that a reply holds.
    pub const MAX_BYTES: usize = 16 << 20;

    /// Adds text, and keeps enough to be cut to `max_bytes` at the end.
    pub fn push(&mut self, text: &str, max_bytes: usize) {
        self.text += text;
        if self.text.len() > max_bytes + max_bytes / 4 + 2 * SLACK_BYTES {
            self.cut_to(max_bytes + SLACK_BYTES);
        }
    }

    /// Keeps about half of `max` bytes at each end, in whole lines where there are any.
    pub fn cut_to(&mut self, max: usize) {
        if let Some((cut, gap)) = self.cut_for(max) {
            self.text.drain(cut);
            self.gap = Some(gap);
        }
    }

    fn cut_for(&self, max: usize) -> Option<(Range<usize>, Gap)> {
        if self.text.len() <= max {
            return None;
        }
        let text = &self.text;
        let mut start = text.floor_char_boundary(max / 2);
        let mut end = text.ceil_char_boundary(text.len() - max / 2);
        if let Some(newline) = text[..start].rfind('\n').filter(|&at| at >= start / 2) {
            start = newline + 1;
        }
        if let Some(newline) =
            memchr::memchr(b'\n', &text.as_bytes()[end - 1..]).filter(|&at| at < max / 4)
        {
            end += newline;
        }
        let old = self.gap.unwrap_or(Gap { at: start, bytes: 0, newlines: 0 });
        let cut = start.min(old.at)..end.max(old.at);
        let (bytes, newlines) = (cut.len(), count_newlines(&text[cut.clone()]));
        let gap =
            Gap { at: cut.start, bytes: old.bytes + bytes, newlines: old.newlines + newlines };
        Some((cut, gap))
    }

    /// The numbers, from 1, of the lines that are missing in whole or in part.
    pub fn missing_lines(&self) -> Option<RangeInclusive<usize>> {
        let gap = self.gap?;
        let first = count_newlines(&self.text[..gap.at]) + 1;
        Some(first..=first + gap.newlines.saturating_sub(1))
    }

    /// The text, with a line in place of what is missing. `advice` says how to get that.
    pub fn render(self, advice: &str) -> String {
        let Some(gap) = self.gap else { return self.text };
        let (head, tail) = self.text.split_at(gap.at);
        let newline = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" };
        let note = format!("[… {} lines, {} bytes omitted{advice} …]", gap.newlines, gap.bytes);
        format!("{head}{newline}{note}{}{tail}", if tail.is_empty() { "" } else { "\n" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_numbers_across_cuts() {
        let mut output = Output::default();
        for number in 1..=300_000 {
            output.push(&format!("{number}\n"), 12);
        }
        output.cut_to(14);
        assert_eq!(output.missing_lines(), Some(4..=299_999));
        assert_eq!(
            output.render(""),
            "1\n2\n3\n[… 299996 lines, 1988882 bytes omitted …]\n300000\n"
        );
    }

    #[test]
    fn one_long_line_is_cut_between_characters() {
        let mut output = Output { text: "世".repeat(100), gap: None };
        output.cut_to(8);
        assert_eq!(output.render(""), "世\n[… 0 lines, 294 bytes omitted …]\n世");
    }
}
