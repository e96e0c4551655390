//! Masks a stream, in which a secret may be split across writes.
//!
//! Text that may be the start of a secret is held back for a moment. If nothing follows, it is shown
//! provisionally, and corrected with backspaces once the rest has told what it was.

use std::borrow::Cow;
use std::time::Duration;

use unicode_width::UnicodeWidthStr;

use super::Secrets;
use super::search::{PartialMatch, hide};

/// A start of up to this length is ordinary text far more often than not, so it is shown as it is.
const HARMLESS_CHARS: usize = 3;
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
}

impl StreamMask {
    /// What can be passed on now. `column` is the cursor's, and so how far a backspace can go.
    pub fn feed<'a>(&mut self, secrets: &Secrets, text: &'a str, column: usize) -> Cow<'a, str> {
        if self.undecided.is_empty() {
            return self.decide(secrets, text, column);
        }
        let joined = std::mem::take(&mut self.undecided) + text;
        self.decide(secrets, &joined, column).into_owned().into()
    }

    fn decide<'a>(&mut self, secrets: &Secrets, text: &'a str, column: usize) -> Cow<'a, str> {
        let Some(search) = secrets.search() else { return text.into() };
        let (found, partial) = search.find(text, text.len() < MAX_UNDECIDED_BYTES);
        self.has_masked |= !found.is_empty();
        let is_harmless = partial.as_ref().is_some_and(|it| it.chars <= HARMLESS_CHARS);
        self.hold = if is_harmless { SHORT_HOLD } else { LONG_HOLD };
        let end = partial.map_or(text.len(), |partial| partial.undecided_from);
        if end < self.released {
            self.undecided = text.into();
            return "".into();
        }
        self.undecided = text[end..].into();
        let (released, shown) =
            (std::mem::take(&mut self.released), std::mem::take(&mut self.shown));
        let (right, rest) = (hide(text, &found, 0..released), hide(text, &found, released..end));
        if right == shown || shown.contains(char::is_control) || shown.width() > column {
            return rest;
        }
        ("\x08".repeat(shown.width()) + &right + &rest).into()
    }

    /// For a file, which cannot wait for what follows.
    pub fn pass<'a>(&mut self, secrets: &Secrets, text: &'a str) -> Cow<'a, str> {
        let decided = self.feed(secrets, text, usize::MAX);
        if self.hold().is_some() {
            (decided.into_owned() + &self.release(secrets)).into()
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
        let (Some(search), text) = (secrets.search(), &self.undecided) else {
            return String::new();
        };
        let is_suspect = |it: &PartialMatch| {
            // A blank or a line's end after it makes it a word of its own. After each key, a line
            // editor may put the cursor in place by way of the margin.
            let has_ended =
                || text[it.range.end..].replace("\r\x1b", "").contains(char::is_whitespace);
            it.is_long || it.chars > HARMLESS_CHARS && !has_ended()
        };
        let found = match search.find(text, true) {
            (found, Some(partial)) if is_suspect(&partial) => [found, vec![partial.range]].concat(),
            _ => search.find(text, false).0,
        };
        let shown = hide(text, &found, self.released..text.len()).into_owned();
        self.released = text.len();
        self.shown += &shown;
        shown
    }
}
