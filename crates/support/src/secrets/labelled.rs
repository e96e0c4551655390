//! Finds a value that is too short to mask everywhere, where it follows its variable's name.

use std::ops::Range;

use shell_use_protocol::Secret;

use super::search::{is_in_sequence, token_length};

/// Of a label and its value, with the quotes, blanks, frames and colours among them.
const MAX_BYTES: usize = 1 << 10;

pub struct LabelledValue {
    pub label: String,
    pub value: String,
}

enum Stop {
    Mismatch,
    EndOfText,
}

impl LabelledValue {
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.starts(text, 0).filter_map(|start| self.follow(text, start).ok())
    }

    /// Where the label starts, if `text` ends before its value can have.
    pub fn unfinished_start(&self, text: &str) -> Option<usize> {
        let mut starts = self.starts(text, text.len().saturating_sub(MAX_BYTES));
        starts.find(|&start| {
            matches!(self.follow(text, start), Err(Stop::EndOfText)) && !is_in_sequence(text, start)
        })
    }

    fn starts<'a>(&self, text: &'a str, from: usize) -> impl Iterator<Item = usize> + 'a {
        let first = self.label.as_bytes()[0];
        memchr::memchr_iter(first, &text.as_bytes()[from..]).map(move |offset| from + offset)
    }

    fn follow(&self, text: &str, start: usize) -> Result<Range<usize>, Stop> {
        let is_escape = |c| c == '\x1b';
        let is_gap = |c| "=:'\"".contains(c) || Secret::is_filler(c) && c != '\n';
        let skip = |mut at: usize, is_skipped: &dyn Fn(char) -> bool| {
            while at < start + MAX_BYTES && text[at..].starts_with(is_skipped) {
                at += token_length(&text[at..]);
            }
            at
        };
        let pass = |from: usize, word: &str| {
            word.chars().try_fold(from, |at, wanted| {
                let at = skip(at, &is_escape);
                match text[at..].chars().next() {
                    Some(c) if c == wanted => Ok(at + c.len_utf8()),
                    Some(_) => Err(Stop::Mismatch),
                    None => Err(Stop::EndOfText),
                }
            })
        };
        let label_end = pass(start, &self.label)?;
        let value_start = skip(label_end, &is_gap);
        let value_end = pass(value_start, &self.value)?;
        let is_word =
            value_start > label_end && !text[value_end..].starts_with(char::is_alphanumeric);
        if is_word { Ok(value_start..value_end) } else { Err(Stop::Mismatch) }
    }
}
