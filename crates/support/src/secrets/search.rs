//! Finds secrets in what a program prints, through the colours, cursor movements, line breaks and
//! frames that it may have put into them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;
use shell_use_protocol::Secret;
use unicode_width::UnicodeWidthChar;

use super::labelled::LabelledValue;

/// Of escape sequences and filler, between two characters of a secret.
const MAX_GAP_BYTES: usize = 4096;
/// A secret that was cut off is masked from half of its length, but within these bounds.
const CUT_OFF_CHARS: (usize, usize) = (12, 32);
/// A start of up to this length is ordinary text far more often than not, so it is shown as it is.
pub const HARMLESS_CHARS: usize = 3;
/// Any piece of that least length has four bytes that start at a multiple of this.
const SAMPLE_STEP: usize = CUT_OFF_CHARS.0 - 3;
/// Bounds the work for a secret that repeats itself.
const MAX_PLACES: usize = 16;

pub struct SecretSearch {
    pub values: Vec<Secret>,
    labelled: Vec<LabelledValue>,
    /// The others, without their filler.
    patterns: Vec<Vec<char>>,
    /// For each pair of bytes, whether a pattern can start with it. A flood costs one lookup a byte.
    starts: Box<[bool; 1 << 16]>,
    /// Every four bytes of the values, with the value's index and their offset in it.
    samples: FxHashMap<[u8; 4], Vec<(usize, usize)>>,
}

#[derive(Default)]
pub struct SecretMatches {
    /// In the order of their starts.
    pub secrets: Vec<Range<usize>>,
    pub partial: Option<PartialMatch>,
    /// Where that starts, or a name before it whose value may yet follow.
    pub undecided_from: Option<usize>,
}

impl SecretMatches {
    pub fn add(&mut self, secrets: &[Range<usize>]) {
        self.secrets.extend_from_slice(secrets);
        self.secrets.sort_by_key(|range| range.start);
    }

    /// The text from `at` on must be searched again with what follows.
    pub fn doubt_from(&mut self, at: Option<usize>) {
        let at = at.into_iter().chain(self.undecided_from).min();
        // Without what leads up to it, a secret would not be found again.
        let pass =
            |at, secret: &Range<usize>| if secret.start <= at { secret.end.max(at) } else { at };
        self.undecided_from = at.map(|at| self.secrets.iter().fold(at, pass));
    }
}

/// The start of a secret, at the end of a text that may go on.
pub struct PartialMatch {
    /// Up to its last character.
    pub range: Range<usize>,
    pub chars: usize,
    /// It would be masked even if the rest never came.
    pub is_long: bool,
}

impl SecretSearch {
    pub fn new(values: Vec<Secret>) -> Self {
        let mut texts = BTreeSet::new();
        let labelled = values.iter().filter_map(Secret::label_and_value);
        let labelled = labelled
            .map(|(label, value)| LabelledValue { label: label.into(), value: value.into() })
            .collect();
        let unlabelled = || values.iter().enumerate().filter(|it| it.1.label_and_value().is_none());
        for value in unlabelled().map(|(_, value)| value.expose()) {
            // Shells escape a semicolon when they report a command line.
            texts.extend(value.lines().chain([value]).map(String::from));
            texts.insert(value.replace(';', r"\x3b"));
        }
        let pattern = |text: &String| text.chars().filter(|&c| !Secret::is_filler(c)).collect();
        texts.retain(|text| Secret::is_distinctive(text));
        let patterns: Vec<Vec<char>> = texts.iter().map(pattern).collect();
        let mut starts: Box<[bool; 1 << 16]> =
            vec![false; 1 << 16].try_into().expect("it has that length");
        for pattern in &patterns {
            let start = String::from_iter(&pattern[..2]).into_bytes();
            let may_be_filler = |&byte: &u8| !byte.is_ascii() || Secret::is_filler(byte.into());
            for second in (0..=u8::MAX).filter(may_be_filler).chain([start[1]]) {
                starts[usize::from(u16::from_le_bytes([start[0], second]))] = true;
            }
        }
        let mut samples = FxHashMap::<_, Vec<_>>::default();
        for (index, value) in unlabelled() {
            for (offset, bytes) in value.expose().as_bytes().windows(4).enumerate() {
                let places = samples.entry(bytes.try_into().expect("it has four")).or_default();
                places.extend((places.len() < MAX_PLACES).then_some((index, offset)));
            }
        }
        Self { values, labelled, patterns, starts, samples }
    }

    /// The secrets in `text`. If it `may_go_on`, they are those before any partial match.
    pub fn find(&self, text: &str, may_go_on: bool) -> SecretMatches {
        let (secrets, partial) = self.find_from_start(text, may_go_on);
        let undecided_from = partial.as_ref().map(|it| it.range.start);
        let decided = &text[..undecided_from.unwrap_or(text.len())];
        let mut found = SecretMatches { secrets, partial, undecided_from };
        found.add(&self.long_pieces(decided));
        found.add(&Vec::from_iter(self.labelled.iter().flat_map(|it| it.find(decided))));
        let labels = self.labelled.iter().filter(|_| may_go_on);
        found.doubt_from(labels.filter_map(|it| it.unfinished_start(decided)).min());
        found
    }

    /// The secrets in a plain text that have stars in place of some of their characters.
    pub fn find_partly_masked(&self, text: &str) -> Vec<Range<usize>> {
        if !text.contains('*') {
            return Vec::new();
        }
        let columns = |c: char| std::iter::repeat_n(c, c.width().unwrap_or(1));
        let shown = text.char_indices().filter(|it| !Secret::is_filler(it.1));
        let shown = Vec::from_iter(shown.flat_map(|(at, c)| columns(c).map(move |c| (at, c))));
        let mut found = Vec::new();
        for pattern in &self.patterns {
            let pattern = Vec::from_iter(pattern.iter().flat_map(|&c| columns(c)));
            for place in shown.windows(pattern.len().max(1)) {
                let unmasked = || place.iter().zip(&pattern).filter(|(it, _)| it.1 != '*');
                let (last, c) = place[place.len() - 1];
                let range = place[0].0..last + c.len_utf8();
                // While the last key is still to come, whatever follows the field may equal it.
                if c != '*' && text[..last].ends_with(Secret::is_filler) {
                    continue;
                }
                // A letter or two beside other stars could match by chance.
                let least = || if is_word(text, range.clone()) { 1 } else { HARMLESS_CHARS };
                if unmasked().all(|(it, &c)| it.1 == c) && unmasked().count() >= least() {
                    found.push(range);
                }
            }
        }
        found
    }

    /// Unbroken pieces that lack a secret's start, as an editor or a pager draws them.
    fn long_pieces(&self, text: &str) -> Vec<Range<usize>> {
        let (bytes, mut pieces) = (text.as_bytes(), Vec::<Range<usize>>::new());
        for (number, chunk) in bytes.chunks(SAMPLE_STEP).enumerate() {
            let Some(places) = chunk.first_chunk().and_then(|it| self.samples.get(it)) else {
                continue;
            };
            let at = number * SAMPLE_STEP;
            for &(index, offset) in places {
                if pieces.last().is_some_and(|last| last.end >= at + 4) {
                    break;
                }
                let (value, same) =
                    (self.values[index].expose().as_bytes(), |(a, b): &(&u8, &u8)| a == b);
                let before = bytes[..at]
                    .iter()
                    .rev()
                    .zip(value[..offset].iter().rev())
                    .take_while(same)
                    .count();
                let after = bytes[at..].iter().zip(&value[offset..]).take_while(same).count();
                let piece =
                    text.ceil_char_boundary(at - before)..text.floor_char_boundary(at + after);
                let shown = text
                    .get(piece.clone())
                    .unwrap_or_default()
                    .chars()
                    .filter(|&c| !Secret::is_filler(c));
                if shown.count() >= cut_off_length(value.len()) {
                    // The secret may have the letter that ends an escape sequence before the piece.
                    let start = piece.clone().find(|&it| !is_in_sequence(text, it));
                    pieces.extend(start.map(|start| start..piece.end));
                }
            }
        }
        pieces
    }

    fn find_from_start(
        &self,
        text: &str,
        may_go_on: bool,
    ) -> (Vec<Range<usize>>, Option<PartialMatch>) {
        let (mut found, mut at) = (Vec::new(), 0);
        while let Some(start) = self.next_candidate(text, at) {
            let matches = self.patterns.iter().map(|it| (it.len(), follow(it, text, start)));
            let (mut end, mut partial) = (None, None::<PartialMatch>);
            for (length, (chars, last, ran_out)) in matches.filter(|(_, (chars, ..))| *chars > 0) {
                let is_long = chars >= cut_off_length(length);
                let is_cut = || chars > HARMLESS_CHARS && is_cut_in_title(text, start..last);
                end = end.max((chars == length || is_long || is_cut()).then_some(last));
                if ran_out && may_go_on && partial.as_ref().is_none_or(|it| it.chars < chars) {
                    partial = Some(PartialMatch { range: start..last, chars, is_long });
                }
            }
            at = start + 1;
            if end.is_none() && partial.is_none() || is_in_sequence(text, start) {
                continue;
            }
            if let Some(partial) = partial {
                let is_long = partial.is_long || end.is_some();
                return (found, Some(PartialMatch { is_long, ..partial }));
            }
            found.extend(end.map(|end| start..end));
            at = end.unwrap_or(at);
        }
        (found, None)
    }

    fn next_candidate(&self, text: &str, from: usize) -> Option<usize> {
        let bytes = text.as_bytes();
        let may_start = |pair| self.starts[usize::from(u16::from_le_bytes(pair))];
        let mut at = from;
        while let Some(&[first, second]) = bytes.get(at..at + 2) {
            if may_start([first, second]) {
                return Some(at);
            }
            at += 1;
        }
        bytes.get(at).is_some_and(|&last| may_start([last, b' '])).then_some(at)
    }
}

fn cut_off_length(length: usize) -> usize {
    (length / 2).clamp(CUT_OFF_CHARS.0, CUT_OFF_CHARS.1)
}

fn is_word(text: &str, part: Range<usize>) -> bool {
    let goes_on = |c: char| c == '*' || c.is_alphanumeric();
    !text[..part.start].ends_with(goes_on)
        && !text[part.end..].starts_with(goes_on)
        && !text[part].contains(Secret::is_filler)
}

/// Shells put the command into the window's title, and cut it wherever the room ends.
fn is_cut_in_title(text: &str, piece: Range<usize>) -> bool {
    let before = &text.as_bytes()[piece.start.saturating_sub(MAX_GAP_BYTES)..piece.start];
    let sequence = memchr::memrchr2(0x1b, 0x07, before).map(|start| &before[start..]);
    matches!(sequence, Some([0x1b, b']', b'0'..=b'2', b';', ..] | [0x1b, b'k', ..]))
        && !text[piece.end..].starts_with(char::is_alphanumeric)
}

/// How many characters of `pattern` stand at `start`, where the last of them ends, and whether the
/// text has ended before the pattern.
fn follow(pattern: &[char], text: &str, start: usize) -> (usize, usize, bool) {
    let (mut count, mut at, mut last, mut may_repeat) = (0, start, start, false);
    while count < pattern.len() && at - last <= MAX_GAP_BYTES {
        let Some(c) = text[at..].chars().next() else { return (count, last, true) };
        // At the margin, vim and line editors print a character twice to make the terminal wrap.
        if c == pattern[count] || may_repeat && count > 1 && c == pattern[count - 1] {
            may_repeat = c == pattern[count];
            count += usize::from(may_repeat);
            (at, last) = (at + c.len_utf8(), at + c.len_utf8());
        } else if count > 0 && Secret::is_filler(c) {
            at += token_length(&text[at..]);
        } else {
            break;
        }
    }
    (count, last, false)
}

/// That of the escape sequence or character that `text` starts with. The text of an OSC is searched
/// like any other, so only its opening counts.
pub(super) fn token_length(text: &str) -> usize {
    let sequence = |opening: usize, middle: std::ops::RangeInclusive<u8>| {
        let rest = &text.as_bytes()[opening..];
        let count = rest.iter().take_while(|byte| middle.contains(byte)).count();
        opening + count + usize::from(rest.get(count).is_some_and(u8::is_ascii_graphic))
    };
    match text.as_bytes() {
        [0x1b, b'[', ..] => sequence(2, 0x20..=0x3f),
        [0x1b, ..] => sequence(1, 0x20..=0x2f),
        _ => text.chars().next().map_or(0, char::len_utf8),
    }
}

/// The escape sequence that the byte `at` is a part of.
pub(super) fn sequence_at(text: &str, at: usize) -> Option<Range<usize>> {
    let from = at.saturating_sub(64);
    let escape = from + memchr::memrchr(0x1b, &text.as_bytes()[from..=at])?;
    Some(escape..escape + token_length(&text[escape..])).filter(|it| it.contains(&at))
}

pub(super) fn is_in_sequence(text: &str, at: usize) -> bool {
    sequence_at(text, at).is_some()
}

/// The `part` of `text`, with what shows of `secrets` replaced.
pub fn hide<'a>(text: &'a str, secrets: &[Range<usize>], part: Range<usize>) -> Cow<'a, str> {
    if secrets.is_empty() {
        return text[part].into();
    }
    let (mut hidden, mut copied) = (String::with_capacity(part.len()), part.start);
    for secret in secrets {
        let mut at = secret.start;
        while let Some(c) = text[at..].chars().next().filter(|_| at < secret.end.min(part.end)) {
            let end = at + token_length(&text[at..]);
            if at >= copied && (c == '\\' || !Secret::is_filler(c)) {
                hidden += &text[copied..at];
                hidden.extend(std::iter::repeat_n('*', c.width().unwrap_or(1)));
                copied = end;
            }
            at = end;
        }
    }
    (hidden + &text[copied..part.end]).into()
}
