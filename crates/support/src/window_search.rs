//! Looks for a pattern in text of any length, a window at a time.

use std::ops::Range;

use crate::pattern::Pattern;

/// Each window begins with this much of the one before, so a match this long is never split.
const OVERLAP_BYTES: usize = 512 << 10;
/// A window grows up to this size while a longer match may have begun in it.
const MAX_WINDOW_BYTES: usize = 32 << 20;

pub struct WindowSearch<'a> {
    pattern: &'a Pattern,
    window: String,
    window_bytes: usize,
    has_moved: bool,
    is_found: bool,
    may_have_split: bool,
}

impl<'a> WindowSearch<'a> {
    pub fn new(pattern: &'a Pattern, window_bytes: usize) -> Self {
        Self {
            pattern,
            window: String::new(),
            window_bytes,
            has_moved: false,
            is_found: false,
            may_have_split: false,
        }
    }

    pub fn feed(&mut self, text: &str) {
        let is_full = self.window.len() >= self.window_bytes && !text.is_empty();
        let could_split = is_full && self.could_split_match();
        if is_full && (!could_split || self.window.len() >= MAX_WINDOW_BYTES) {
            self.may_have_split |= could_split;
            self.is_found = self.is_found || self.holds_match(false);
            self.window.drain(
                ..self.window.floor_char_boundary(self.window.len().saturating_sub(OVERLAP_BYTES)),
            );
            self.has_moved = true;
        }
        self.window += text;
    }

    /// So far.
    pub fn is_found(&self) -> bool {
        self.is_found
    }

    /// Whether the text has been too long for one window.
    pub fn has_moved(&self) -> bool {
        self.has_moved
    }

    /// `None` if it cannot tell, because a match may be longer than a window.
    pub fn finish(self) -> Option<bool> {
        let is_found = self.is_found || self.holds_match(true);
        (is_found || !self.may_have_split).then_some(is_found)
    }

    /// Whether a match that begins before the overlap could reach beyond the window.
    fn could_split_match(&self) -> bool {
        let start =
            self.window.floor_char_boundary(self.window.len().saturating_sub(OVERLAP_BYTES));
        let mut lines = self.window[start..].lines().filter(|line| !line.trim().is_empty());
        self.pattern.longest_match().is_none_or(|bytes| bytes > OVERLAP_BYTES)
            && self.pattern.lines_above().is_none_or(|above| lines.nth(above + 1).is_none())
    }

    /// CRLF counts as a newline, and also as itself.
    fn holds_match(&self, is_last: bool) -> bool {
        let holds = |window: &str| {
            // `^`, `$` and `\b` match at a window's edge, where the text has no such place.
            let is_real = |found: &Range<usize>| {
                found.len() >= OVERLAP_BYTES
                    || ((!self.has_moved || found.start > 0)
                        && (is_last || found.end < window.len()))
            };
            let others = || self.pattern.ranges(window, 0).iter().any(is_real);
            self.pattern.first(window).is_some_and(|first| is_real(&first) || others())
        };
        holds(&self.window)
            || self.window.contains("\r\n") && holds(&self.window.replace("\r\n", "\n"))
    }
}

#[cfg(test)]
mod tests {
    use shell_use_protocol::Syntax;

    use super::*;
    use crate::pattern::compile;

    #[test]
    fn the_edge_of_a_window_neither_hides_a_match_nor_makes_one() {
        let holds = |before: &str, after: &str, regex: &str| {
            let pattern = compile(regex, Syntax::REGEX).unwrap();
            let mut search = WindowSearch::new(&pattern, 2 * OVERLAP_BYTES);
            search.feed(&("x".repeat(2 * OVERLAP_BYTES) + before));
            search.feed(after);
            search.finish().unwrap()
        };
        assert!(holds("do", "ne", "done$"));
        assert!(holds("a\r", "\nb", "a\nb") && holds("a\r", "\nb", r"a\r$"));
        assert!(holds("done", "", "done$"));
        assert!(!holds("done", "!", "done$"));
        assert!(holds(&format!("<{}", "y".repeat(3 * OVERLAP_BYTES)), ">", "<y*>"));
    }
}
