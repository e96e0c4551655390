//! A command's output: whole up to a limit, and past it the head and the tail.

use std::ops::{Range, RangeInclusive};

use shell_use_protocol::OutputLimit;
use tempfile::TempPath;

use crate::shell::SessionFiles;

/// Output is whole up to at least this size.
pub const WHOLE_BYTES: usize = 16 << 20;
/// Cutting moves the tail, so it is done only once this much more has come.
const SLACK_BYTES: usize = 2 << 20;

#[derive(Debug, Clone, Default)]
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

/// An output on disk, for as long as this lives.
#[derive(Debug)]
pub struct SpilledOutput {
    path: TempPath,
    pub bytes: usize,
    gap: Option<Gap>,
}

impl SpilledOutput {
    pub fn load(&self) -> Option<Output> {
        let text = std::fs::read_to_string(&self.path).ok();
        Some(Output { text: text.filter(|text| text.len() == self.bytes)?, gap: self.gap })
    }
}

fn count_newlines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

impl Output {
    pub fn whole(text: String) -> Self {
        Self { text, gap: None }
    }

    pub fn spill(&self, files: &SessionFiles) -> Option<SpilledOutput> {
        Some(SpilledOutput {
            path: files.keep(&self.text).ok()?,
            bytes: self.text.len(),
            gap: self.gap,
        })
    }

    pub fn enforce_limit(&mut self) {
        if self.text.len() > WHOLE_BYTES + SLACK_BYTES {
            self.cut_to(WHOLE_BYTES);
        }
    }

    /// Keeps about half of `max` bytes at each end, in whole lines where there are any.
    pub fn cut_to(&mut self, max: usize) {
        if let Some((cut, gap)) = self.cut_for(max) {
            self.text.drain(cut);
            self.gap = Some(gap);
        }
    }

    /// A copy within `limit`, which does not copy the rest first.
    pub fn limited(&self, limit: OutputLimit) -> Self {
        match self.cut_for(limit.max_output).filter(|_| limit.max_output > 0) {
            Some((cut, gap)) => {
                let text = [&self.text[..cut.start], &self.text[cut.end..]].concat();
                Self { text, gap: Some(gap) }
            }
            None => self.clone(),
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

    /// The text before and after the gap.
    pub fn parts(&self) -> Vec<&str> {
        self.gap.map_or(vec![&self.text], |gap| vec![&self.text[..gap.at], &self.text[gap.at..]])
    }

    pub fn trim_end(&mut self) {
        let floor = self.gap.map_or(0, |gap| gap.at);
        self.text.truncate(self.text.trim_end_matches('\n').len().max(floor));
    }

    pub fn skip_lines(mut self, count: usize) -> Self {
        let head = self.gap.map_or(self.text.len(), |gap| gap.at);
        let skipped: usize =
            self.text[..head].split_inclusive('\n').take(count).map(str::len).sum();
        self.text.drain(..skipped);
        self.gap.iter_mut().for_each(|gap| gap.at -= skipped);
        self
    }

    /// Adds `more` on a new line.
    pub fn append_lines(&mut self, mut more: Self) {
        if !self.text.is_empty() && !more.text.is_empty() {
            self.text.push('\n');
        }
        if let Some(mut later) = more.gap {
            // There is room for one gap, so what stands between two goes as well.
            if let Some(earlier) = self.gap {
                let between = self.text.split_off(earlier.at) + &more.text[..later.at];
                more.text.drain(..std::mem::take(&mut later.at));
                later.bytes += earlier.bytes + between.len();
                later.newlines += earlier.newlines + count_newlines(&between);
            }
            self.gap = Some(Gap { at: self.text.len() + later.at, ..later });
        }
        self.text += &more.text;
        self.enforce_limit();
    }

    pub fn line_count(&self) -> usize {
        let missing = self.gap.map_or(0, |gap| gap.newlines);
        if self.text.is_empty() { missing } else { count_newlines(&self.text) + missing + 1 }
    }

    /// The numbers, from 1, of the lines that are missing in whole or in part.
    pub fn missing_lines(&self) -> Option<RangeInclusive<usize>> {
        let gap = self.gap?;
        let first = count_newlines(&self.text[..gap.at]) + 1;
        Some(first..=first + gap.newlines.saturating_sub(1))
    }

    /// Lines by their numbers from 1, which count the missing ones too.
    pub fn lines(&self, wanted: RangeInclusive<usize>) -> Self {
        let pick = |text: &str, first: usize| -> String {
            let lines = (first..).zip(text.split_inclusive('\n'));
            let lines = lines.take_while(|(number, _)| number <= wanted.end());
            lines.filter(|(number, _)| wanted.contains(number)).map(|(_, line)| line).collect()
        };
        let (head, tail) = self.text.split_at(self.gap.map_or(self.text.len(), |gap| gap.at));
        let mut picked = Self::whole(pick(head, 1));
        if let Some((gap, missing)) = self.gap.zip(self.missing_lines()) {
            if wanted.start() <= missing.end() && missing.start() <= wanted.end() {
                picked.gap = Some(Gap { at: picked.text.len(), ..gap });
            }
            picked.text += &pick(tail, missing.start() + gap.newlines);
        }
        if picked.text.ends_with('\n') && picked.gap.is_none_or(|gap| gap.at < picked.text.len()) {
            picked.text.pop();
        }
        picked
    }

    /// The text of a command, or of the program, with the call that gets what is missing. Also
    /// returns whether any is. `skipped` gives the number of its lines that come before these.
    pub fn render_for(
        self,
        command: Option<u64>,
        skipped: impl FnOnce() -> usize,
    ) -> (String, bool) {
        let Some(lines) = self.missing_lines() else { return (self.text, false) };
        let (skipped, command) = (skipped(), command.map(|number| format!(" --command {number}")));
        let (first, last) = (lines.start() + skipped, lines.end() + skipped);
        let call = format!("get output{} --lines {first}:{last}", command.unwrap_or_default());
        (self.render(&format!("; see `{call}`")), true)
    }

    /// The same for rows of the terminal, of which the first `lost_lines` are no longer there.
    pub fn render_after(self, lost_lines: u64, advice: &str) -> (String, bool) {
        let (is_cut, text) = (self.gap.is_some(), self.render(advice));
        if lost_lines == 0 {
            return (text, is_cut);
        }
        let lost = format!("{lost_lines} earlier lines have left the scrollback");
        (format!("[… {lost} …]\n{text}"), true)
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

    fn numbers(count: usize) -> Output {
        Output::whole((1..=count).map(|n| n.to_string()).collect::<Vec<_>>().join("\n"))
    }

    #[test]
    fn lines_keep_their_numbers_across_a_cut() {
        let mut output = numbers(1000);
        output.cut_to(400);
        output.cut_to(40);
        assert_eq!(output.line_count(), 1000);
        assert_eq!(output.missing_lines(), Some(10..=995));
        assert_eq!(output.lines(2..=3).render(""), "2\n3");
        assert_eq!(output.lines(998..=999).render(""), "998\n999");
        assert_eq!(output.lines(9..=996).render(""), "9\n[… 986 lines, 3854 bytes omitted …]\n996");
    }

    #[test]
    fn one_long_line_is_cut_between_characters() {
        let mut output = Output::whole("世".repeat(100));
        output.cut_to(8);
        assert_eq!(output.render(""), "世\n[… 0 lines, 294 bytes omitted …]\n世");
    }
}
