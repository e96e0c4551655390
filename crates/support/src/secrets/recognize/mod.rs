//! Recognises a secret in any text by its looks: the name before it, or its format.

mod formats;
mod named;
mod reader;
mod values;

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use shell_use_protocol::Secret;

use self::formats::{PEM, TOKEN_PREFIXES, URL, private_key, token, url_password};
use self::named::{NAME_PARTS, named_value};
use self::reader::{TextReader, is_quote, word_start};
use self::values::{Candidate, is_generated};

const MAX_ANCHOR_BYTES: usize = PEM.len();

static ANCHORS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let anchors = NAME_PARTS.into_iter().chain(TOKEN_PREFIXES.map(|it| it.0)).chain([URL, PEM]);
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::NoncontiguousNFA));
    builder.build(anchors).expect("they are few and short")
});

#[derive(Default)]
pub struct Recognized {
    pub values: Vec<Range<usize>>,
    /// Where the text may have been cut in a secret, or in what leads up to one.
    pub undecided_from: Option<usize>,
    /// What the text has of a value that is still too short to judge.
    pub unfinished_value: Option<Range<usize>>,
}

/// A value is skipped if its name or its prefix is `exempt`.
pub fn recognize(text: &str, exempt: &[String]) -> Recognized {
    let (mut recognized, mut done) = (Recognized::default(), 0);
    for anchor in ANCHORS.find_iter(text) {
        if anchor.start() < done {
            continue;
        }
        let mut reader = TextReader::new(text, anchor.start());
        let candidate = match &text[anchor.range()] {
            URL => url_password(&mut reader),
            PEM => private_key(&mut reader),
            _ if anchor.pattern().as_usize() < NAME_PARTS.len() => named_value(&mut reader),
            _ => token(&mut reader, TOKEN_PREFIXES[anchor.pattern().as_usize() - NAME_PARTS.len()]),
        };
        if reader.has_run_out {
            recognized.undecided_from.get_or_insert(word_start(text, anchor.start()));
        }
        match candidate.filter(|it| !exempt.contains(&it.name)) {
            Some(Candidate { value, is_secret: true, .. }) => {
                done = value.end;
                recognized.values.push(value);
            }
            Some(Candidate { value, .. }) if value.end == text.len() => {
                recognized.unfinished_value = Some(value);
            }
            _ => {}
        }
    }
    recognized
}

/// Where the last few bytes start, in which a name or a prefix may have been cut.
pub fn tail(text: &str) -> Option<usize> {
    let cut_anchor = text.floor_char_boundary(text.len().saturating_sub(MAX_ANCHOR_BYTES));
    (!text.ends_with('\n')).then(|| word_start(text, cut_anchor))
}

/// What a value's range shows, if that is peculiar enough to be masked wherever else it turns up.
pub fn reusable(text: &str, value: Range<usize>) -> Option<Secret> {
    let shown = TextReader::new(&text[..value.end], value.start).take_while(|_| true).1;
    Secret::try_from(shown).ok().filter(|it| is_generated(it.expose()))
}

/// The output of a command that was asked for a secret, if it is a single word that could be one.
pub fn bare_secret(output: &str) -> Option<Secret> {
    let word = output.trim().trim_matches(is_quote);
    let is_secret = !word.contains(char::is_whitespace) && is_generated(word);
    is_secret.then(|| word.to_owned().try_into().ok())?
}
