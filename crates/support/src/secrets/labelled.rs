//! Finds a value that is too short to mask everywhere, where it follows its variable's name.

use std::ops::Range;

use memchr::memmem;
use shell_use_protocol::Secret;

use super::search::token_length;

/// Of quotes, blanks, frames and colours, between a label and its value.
const MAX_GAP_BYTES: usize = 256;

pub struct LabelledValue {
    pub label: String,
    pub value: String,
}

impl LabelledValue {
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        memmem::find_iter(text.as_bytes(), &self.label).filter_map(|at| {
            let start = self.value_start(text, at);
            let rest = text[start..].strip_prefix(&self.value)?;
            let is_whole =
                start > at + self.label.len() && !rest.starts_with(char::is_alphanumeric);
            is_whole.then(|| start..start + self.value.len())
        })
    }

    /// Where the label starts, if `text` ends before its value can have.
    pub fn unfinished_start(&self, text: &str) -> Option<usize> {
        let longest = self.label.len() + MAX_GAP_BYTES + self.value.len();
        let from = text.ceil_char_boundary(text.len().saturating_sub(longest));
        let first = self.label.chars().next()?;
        text[from..].match_indices(first).map(|(at, _)| from + at).find(|&at| {
            let rest = || &text[self.value_start(text, at)..];
            self.label.starts_with(&text[at..])
                || text[at..].starts_with(&self.label)
                    && self.value.starts_with(rest())
                    && self.value != rest()
        })
    }

    fn value_start(&self, text: &str, label_start: usize) -> usize {
        let is_gap = |c: char| "=:'\"".contains(c) || Secret::is_filler(c) && c != '\n';
        let mut at = label_start + self.label.len();
        let limit = at + MAX_GAP_BYTES;
        while at < limit && text[at..].starts_with(is_gap) {
            at += token_length(&text[at..]);
        }
        at
    }
}
