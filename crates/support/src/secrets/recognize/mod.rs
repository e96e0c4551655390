//! Recognises a secret in any text by its looks: the name before it, or its format.

mod formats;
mod named;
mod reader;
mod values;

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use shell_use_protocol::Secret;
use unicode_width::UnicodeWidthStr;

use self::formats::{PEM, TOKEN_PREFIXES, URL, lost_key_header, private_key, token, url_password};
use self::named::{NAME_PARTS, named_value};
use self::reader::{TextReader, is_quote, shown, word_start};
use self::values::{Candidate, MIN_TOKEN_CHARS, is_generated};

const MAX_ANCHOR_BYTES: usize = PEM.len();

static ANCHORS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let anchors = NAME_PARTS.into_iter().chain(TOKEN_PREFIXES.map(|it| it.0)).chain([URL, PEM]);
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::NoncontiguousNFA));
    builder.build(anchors).expect("they are few and short")
});

#[derive(Default)]
pub struct Recognized {
    pub values: Vec<Candidate>,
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
            Some(candidate) if candidate.is_secret => {
                done = candidate.value.end;
                recognized.values.push(candidate);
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

/// Those on a screen of `cols` columns, where a pager or an editor may have wrapped one.
pub fn on_screen(screen: &str, cols: usize, exempt: &[String]) -> Vec<Secret> {
    let (mut joined, mut wraps, mut has_wrapped) = (lost_key_header(screen), Vec::new(), false);
    for row in screen.lines() {
        joined += if has_wrapped { without_gutter(row) } else { row };
        has_wrapped = row.width() == cols;
        if has_wrapped { wraps.push(joined.len()) } else { joined.push('\n') }
    }
    let secret = |Candidate { name, value, .. }| {
        // Each line of a secret is also masked by itself, and its first may be stars by now.
        let mut lines = joined[value.clone()].to_owned();
        let inside = wraps.iter().rev().filter(|&&at| value.start < at && at < value.end);
        inside.for_each(|at| lines.insert(at - value.start, '\n'));
        reusable(&name, lines)
    };
    recognize(&(joined.clone() + "\n"), exempt).values.into_iter().filter_map(secret).collect()
}

/// The blanks, line number and frame that a pager or an editor puts before a row's text.
fn without_gutter(row: &str) -> &str {
    let row = row.trim_start_matches(Secret::is_filler);
    let after_number = row.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(' ');
    after_number.map_or(row, |text| text.trim_start_matches(Secret::is_filler))
}

impl Candidate {
    pub fn to_secret(&self, text: &str) -> Option<Secret> {
        reusable(&self.name, shown(text, self.value.clone()))
    }
}

/// A value that could be an ordinary word is masked only after its name.
fn reusable(name: &str, value: String) -> Option<Secret> {
    match is_generated(&value) || value.len() >= 2 * MIN_TOKEN_CHARS {
        true => value.try_into().ok(),
        false => Some(Secret::labelled(name, &value)),
    }
}

/// The output of a command that was asked for a secret, if it is a single word that could be one.
pub fn bare_secret(output: &str) -> Option<Secret> {
    let word = output.trim().trim_matches(is_quote);
    let is_secret = !word.contains(char::is_whitespace) && is_generated(word);
    is_secret.then(|| word.to_owned().try_into().ok())?
}
