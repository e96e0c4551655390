//! Reads what a piece of output shows, without the colours in it.

use std::ops::Range;

use shell_use_protocol::Secret;

use crate::secrets::names::is_name_char;
use crate::secrets::search::{sequence_at, token_length};

pub const MAX_NAME_BYTES: usize = 96;
/// Of a value with all that leads up to it. The largest private keys fit.
const MAX_BYTES: usize = 16 << 10;

pub struct TextReader<'a> {
    pub text: &'a str,
    pub at: usize,
    limit: usize,
    /// It has looked for a character past the end.
    pub has_run_out: bool,
}

impl<'a> TextReader<'a> {
    pub fn new(text: &'a str, at: usize) -> Self {
        Self { text, at, limit: at + MAX_BYTES, has_run_out: false }
    }

    /// The next character, and where it ends.
    pub fn peek(&mut self) -> Option<(char, usize)> {
        let mut at = self.at;
        while at < self.limit {
            let rest = &self.text[at..];
            let token = &rest[..token_length(rest)];
            at += token.len();
            let Some(c) = token.chars().next().filter(|&c| c != '\x1b' || at < self.text.len())
            else {
                self.has_run_out = true;
                break;
            };
            match c {
                '\x1b' if is_styling(token) => {}
                // Programs move the cursor over blanks.
                '\x1b' if token.ends_with(['C', 'G']) => return Some((' ', at)),
                _ => return Some((c, at)),
            }
        }
        None
    }

    pub fn take_if(&mut self, is_wanted: impl Fn(char) -> bool) -> Option<char> {
        let (c, end) = self.peek().filter(|it| is_wanted(it.0))?;
        self.at = end;
        Some(c)
    }

    pub fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> (Range<usize>, String) {
        let start = self.at;
        let taken = std::iter::from_fn(|| self.take_if(&is_wanted)).collect();
        (start..self.at, taken)
    }

    /// Returns whether there were any.
    pub fn skip(&mut self, is_skipped: impl Fn(char) -> bool) -> bool {
        std::iter::from_fn(|| self.take_if(&is_skipped)).count() > 0
    }

    /// Takes `word` if it comes next, in any case.
    pub fn take_word(&mut self, word: &str) -> bool {
        let start = self.at;
        let is_next =
            word.chars().all(|it| self.take_if(|c| c.eq_ignore_ascii_case(&it)).is_some());
        self.at = if is_next { self.at } else { start };
        is_next
    }

    /// Whether a list or a statement goes on, as it does after a type or a variable.
    pub fn is_in_statement(&mut self) -> bool {
        let is_apart = self.skip(is_blank);
        match self.take_if(|c| c == '<' && !is_apart) {
            Some(_) => self.peek().is_some_and(|(c, _)| c != '/'),
            None => self.peek().is_some_and(|(c, _)| ",;=)".contains(c)),
        }
    }

    pub fn is_at_line_end(&mut self) -> bool {
        self.skip(is_blank);
        self.peek().is_none_or(|(c, _)| "#/".contains(c) || Secret::is_filler(c))
    }
}

/// What that part of `text` shows.
pub fn shown(text: &str, part: Range<usize>) -> String {
    TextReader::new(&text[..part.end], part.start).take_while(|_| true).1
}

pub fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t')
}

pub fn is_quote(c: char) -> bool {
    matches!(c, '"' | '\'')
}

/// Whether an escape sequence only sets a colour. grep erases the rest of the line after each.
fn is_styling(sequence: &str) -> bool {
    sequence.ends_with(['m', 'K']) || sequence == "\x1b(B"
}

/// Where the name starts that goes up to `end`, with any colours in it.
pub fn word_start(text: &str, end: usize) -> usize {
    let mut start = end;
    while start > end.saturating_sub(MAX_NAME_BYTES) {
        start = match sequence_at(text, start - 1) {
            Some(sequence) if is_styling(&text[sequence.clone()]) => sequence.start,
            None if is_name_char(text.as_bytes()[start - 1].into()) => start - 1,
            _ => break,
        };
    }
    start
}
