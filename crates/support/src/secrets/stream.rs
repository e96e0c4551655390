//! Masks a stream, in which a secret may be split across writes.
//!
//! Text that may be the start of a secret is held back for a moment. If nothing follows, it is shown
//! provisionally, and corrected with backspaces once the rest has told what it was.

use std::borrow::Cow;
use std::time::Duration;

use regex::regex;
use shell_use_protocol::Secret;
use unicode_width::UnicodeWidthStr;

use super::search::{HARMLESS_CHARS, PartialMatch, hide};
use super::{MAX_REMEMBERED, Secrets};

/// A longer write may have been cut anywhere by the terminal's buffer. A shorter one may be typing.
const BURST_BYTES: usize = 1 << 10;
const SHORT_HOLD: Duration = Duration::from_millis(2);
const LONG_HOLD: Duration = Duration::from_millis(100);
const MAX_UNDECIDED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct StreamMask {
    /// From the start of a partial match.
    undecided: String,
    /// How many of its bytes have been released.
    released: usize,
    /// What was shown for those.
    shown: String,
    hold: Duration,
    /// Whether a secret has been in the stream.
    pub has_masked: bool,
    is_in_burst: bool,
    /// The values that looked like secrets, for the owner to take and remember.
    pub recognized: Vec<Secret>,
}

impl StreamMask {
    /// What can be passed on now. `column` is the cursor's, and so how far a backspace can go.
    pub fn feed<'a>(&mut self, secrets: &Secrets, text: &'a str, column: usize) -> Cow<'a, str> {
        self.is_in_burst = text.len() > BURST_BYTES;
        if self.undecided.is_empty() {
            return self.decide(secrets, text, column);
        }
        let joined = std::mem::take(&mut self.undecided) + text;
        self.decide(secrets, &joined, column).into_owned().into()
    }

    fn decide<'a>(&mut self, secrets: &Secrets, text: &'a str, column: usize) -> Cow<'a, str> {
        let (found, recognized) = secrets.find(text, text.len() < MAX_UNDECIDED_BYTES);
        self.has_masked |= !found.secrets.is_empty();
        let is_harmless = found.undecided_from.is_some()
            && found.partial.is_none_or(|it| it.chars <= HARMLESS_CHARS);
        self.hold = if is_harmless { SHORT_HOLD } else { LONG_HOLD };
        let end = found.undecided_from.unwrap_or(text.len());
        if secrets.has_room() {
            let values = recognized.values.into_iter().filter(|it| it.value.end < text.len());
            let values = values.filter_map(|it| it.to_secret(text));
            self.recognized.extend(values.take(MAX_REMEMBERED - self.recognized.len()));
        }
        if end < self.released {
            let decided = hide(text, &found.secrets, 0..end);
            self.undecided = text.into();
            // What was shown rightly need not be searched again.
            if self.shown.starts_with(&*decided) {
                self.shown.drain(..decided.len());
                self.undecided.drain(..end);
                self.released -= end;
            }
            return "".into();
        }
        self.undecided = text[end..].into();
        let released = std::mem::take(&mut self.released);
        let [right, rest] = [0..released, released..end].map(|it| hide(text, &found.secrets, it));
        match correction(&std::mem::take(&mut self.shown), &right, column) {
            Some(correction) => (correction + &rest).into(),
            None => rest,
        }
    }

    /// For a file, which cannot wait for what follows.
    pub fn pass<'a>(&mut self, secrets: &Secrets, text: &'a str) -> Cow<'a, str> {
        let decided = self.feed(secrets, text, usize::MAX);
        if self.hold().is_some() {
            (decided.into_owned() + &self.release_within(secrets, usize::MAX)).into()
        } else {
            decided
        }
    }

    /// How long to wait for more before `release`, if any text is held back.
    pub fn hold(&self) -> Option<Duration> {
        (self.released < self.undecided.len()).then_some(self.hold)
    }

    /// The text that is held back, for a stream that has paused or ended.
    pub fn release(&mut self, secrets: &Secrets) -> String {
        self.release_within(secrets, 0)
    }

    /// Also corrects the last `column` columns of what it has shown.
    fn release_within(&mut self, secrets: &Secrets, column: usize) -> String {
        let text = &self.undecided;
        let is_suspect = |it: &PartialMatch| {
            // A blank or a line's end after it makes it a word of its own. After each key, a line
            // editor may put the cursor in place by way of the margin.
            let after = || regex!(r"\r+\x1b").replace_all(&text[it.range.end..], "");
            let has_ended = || after().contains(char::is_whitespace);
            it.is_long || it.chars > HARMLESS_CHARS && !has_ended()
        };
        let (mut found, recognized) = secrets.find(text, true);
        match found.partial.take().filter(is_suspect) {
            Some(partial) => found.add(&[partial.range]),
            None => found = secrets.find(text, false).0,
        }
        found.add(recognized.unfinished_value.filter(|_| self.is_in_burst).as_slice());
        let [right, rest] =
            [0..self.released, self.released..text.len()].map(|it| hide(text, &found.secrets, it));
        let correction = correction(&self.shown, &right, column);
        if correction.is_some() {
            self.shown = right.into();
        }
        self.shown += &rest;
        self.released = text.len();
        correction.unwrap_or_default() + &rest
    }
}

/// What turns `shown` into `right`, if they differ and backspaces reach that far.
fn correction(shown: &str, right: &str, column: usize) -> Option<String> {
    let same = right.chars().zip(shown.chars()).take_while(|(a, b)| a == b);
    let same = same.map(|(c, _)| c.len_utf8()).sum();
    let (right, wrong) = (&right[same..], &shown[same..]);
    let can_correct =
        !wrong.is_empty() && !wrong.contains(char::is_control) && wrong.width() <= column;
    can_correct.then(|| "\x08".repeat(wrong.width()) + right)
}
