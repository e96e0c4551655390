//! A text or regular expression to look for, within limits.

use std::ops::Range;

use regex::{Regex, RegexBuilder};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind, Look};
use shell_use_protocol::{Code, Error, Match, Result, StopPatterns, Syntax, quote};
use shell_use_sys as sys;
use shell_use_term::Size;

/// Parsing takes kilobytes for each class such as `\w`, before the compiled size is known.
const MAX_REGEX_BYTES: usize = 16 << 10;
const MAX_TEXT_BYTES: usize = 128 << 10;
/// Even all of the largest classes come to less than `MAX_COMPILED_BYTES` in this many.
const SMALL_REGEX_BYTES: usize = 128;
const MAX_COMPILED_BYTES: usize = 10 << 20;
/// Steps that a search may take, at worst, on a thread that other sessions share.
const QUICK_STEPS: usize = 1 << 20;

#[derive(Clone)]
pub struct Pattern {
    regex: Regex,
    /// At worst, for each byte searched.
    steps: usize,
}

pub fn compile(text: &str, syntax: Syntax) -> Result<Pattern> {
    let (what, limit) =
        if syntax.regex { ("regex", MAX_REGEX_BYTES) } else { ("text", MAX_TEXT_BYTES) };
    if text.len() > limit {
        return Err(Code::LimitExceeded.error(format!(
            "the {what} to look for has {} bytes, and the limit is {limit}",
            text.len()
        )));
    }
    let steps = match syntax {
        // A counted repetition multiplies what it repeats.
        Syntax { regex: true, .. } if text.contains('{') => QUICK_STEPS,
        Syntax { regex: false, ignore_case: false, ignore_whitespace: false } => 0,
        _ => text.len(),
    };
    let mut builder = RegexBuilder::new(&as_regex(text, syntax));
    builder.multi_line(true).case_insensitive(syntax.ignore_case).size_limit(MAX_COMPILED_BYTES);
    let built = offload_if_slow(steps.saturating_mul(text.len()), || builder.build());
    let regex = built.map_err(|error| match error {
        regex::Error::CompiledTooBig(limit) => Code::LimitExceeded.error(format!(
            "the {what} {} is too complex: compiled, it is over the limit of {limit} bytes",
            quote(text)
        )),
        error => Code::InvalidPattern.error(format!("invalid regex {}: {error}", quote(text))),
    })?;
    Ok(Pattern { regex, steps })
}

pub fn as_regex(text: &str, syntax: Syntax) -> String {
    match syntax {
        Syntax { regex: true, .. } => text.into(),
        Syntax { ignore_whitespace: true, .. } if !text.trim().is_empty() => {
            text.split_whitespace().map(regex::escape).collect::<Vec<_>>().join(r"\s+")
        }
        _ => regex::escape(text),
    }
}

/// Finds what `compile` would refuse. A short regex that repeats nothing by number cannot be too
/// big, so parsing it is enough, and ten times as fast.
pub fn check(text: &str, syntax: Syntax) -> Result<()> {
    let is_small = text.len() <= SMALL_REGEX_BYTES && !text.contains('{');
    if is_small && (!syntax.regex || parse(text).is_some()) {
        return Ok(());
    }
    compile(text, syntax).map(drop)
}

fn parse(regex: &str) -> Option<Hir> {
    ParserBuilder::new().multi_line(true).build().parse(regex).ok()
}

/// The most line ends that a match can hold, where those around blank lines count as one.
fn line_ends(hir: &Hir) -> Option<usize> {
    let has_newline = |class: &Class| match class {
        Class::Unicode(it) => it.iter().any(|range| (range.start()..=range.end()).contains(&'\n')),
        Class::Bytes(it) => it.iter().any(|range| (range.start()..=range.end()).contains(&b'\n')),
    };
    let is_blank = |hir: &Hir| match hir.kind() {
        HirKind::Literal(it) => it.0.trim_ascii().is_empty(),
        HirKind::Class(Class::Unicode(it)) => {
            it.iter().flat_map(|range| range.start()..=range.end()).all(char::is_whitespace)
        }
        _ => false,
    };
    match hir.kind() {
        // These depend on where the whole text starts.
        HirKind::Look(Look::Start) => None,
        HirKind::Empty | HirKind::Look(_) => Some(0),
        HirKind::Literal(it) => Some(memchr::memchr_iter(b'\n', &it.0).count()),
        HirKind::Class(class) => Some(has_newline(class).into()),
        HirKind::Capture(it) => line_ends(&it.sub),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().try_fold(0usize, |sum, part| sum.checked_add(line_ends(part)?))
        }
        HirKind::Repetition(it) => match line_ends(&it.sub)? {
            0 => Some(0),
            _ if is_blank(&it.sub) => Some(1),
            each => each.checked_mul(it.max? as usize),
        },
    }
}

/// For a text that ends a wait, which an empty one would do at once.
pub fn compile_stop_pattern(text: &str, patterns: &StopPatterns) -> Result<Pattern> {
    if text.is_empty() {
        return Err(Error::usage("the text to look for is empty"));
    }
    compile(text, Syntax { regex: patterns.regex, ..Syntax::TEXT })
}

/// So that a mistake in one is found before anything is started.
pub fn check_patterns(patterns: &StopPatterns) -> Result<()> {
    let mut texts = patterns.until.iter().chain(&patterns.until_gone).chain(&patterns.fail_on);
    texts.try_for_each(|text| compile_stop_pattern(text, patterns).map(drop))
}

/// A flag is a pair of letters, so two flags side by side also spell a third.
fn is_inside_flag(text: &str, at: usize) -> bool {
    let is_letter = |c: &char| ('🇦'..='🇿').contains(c);
    // A row holds no more, and a longer look back would make a search of many flags slow.
    let before = || text[..at].chars().rev().take(Size::MAX.into()).take_while(is_letter).count();
    text[at..].chars().next().is_some_and(|c| is_letter(&c)) && before() % 2 == 1
}

impl Pattern {
    pub fn is_match(&self, text: &str) -> bool {
        self.search(text, |regex| regex.is_match(text))
    }

    /// How many lines with text above its last line a match can begin, if there is a limit.
    pub fn lines_above(&self) -> Option<usize> {
        line_ends(&parse(self.regex.as_str())?)
    }

    /// In bytes, if there is a limit.
    pub fn longest_match(&self) -> Option<usize> {
        parse(self.regex.as_str())?.properties().maximum_len()
    }

    pub fn first(&self, text: &str) -> Option<Range<usize>> {
        self.search(text, |regex| regex.find(text).map(|found| found.range()))
    }

    /// The matches that begin at `start` or later.
    pub fn ranges(&self, text: &str, start: usize) -> Vec<Range<usize>> {
        self.search(text, |regex| {
            let matches = || {
                regex
                    .find_iter(text)
                    .map(|m| m.range())
                    .filter(|m| m.start >= start && !is_inside_flag(text, m.start))
            };
            // `\d*` matches nothing between any two characters; that counts once, and only as a last resort.
            let ranges: Vec<_> = matches().filter(|range| !range.is_empty()).collect();
            if ranges.is_empty() { matches().take(1).collect() } else { ranges }
        })
    }

    /// For one line without its newline. The return of a CRLF is part of it, and also its end.
    pub fn is_in_output(&self, line: &str) -> bool {
        self.is_match(line) || line.strip_suffix('\r').is_some_and(|line| self.is_match(line))
    }

    /// The match at `range`, with its groups but no position.
    pub fn describe(&self, text: &str, range: Range<usize>) -> Match {
        let mut found = Match { text: text[range.clone()].into(), ..Match::default() };
        let has_groups = self.regex.captures_len() > 1;
        let captures =
            has_groups.then(|| self.search(text, |regex| regex.captures_at(text, range.start)));
        let Some(captures) = captures.flatten() else { return found };
        for (group, name) in captures.iter().zip(self.regex.capture_names()).skip(1) {
            let group = group.map(|group| group.as_str().to_owned());
            found.named.extend(name.map(String::from).zip(group.clone()));
            found.groups.push(group);
        }
        found
    }

    /// Whether the match at `range` would be longer if its last character came again.
    pub fn is_open_ended(&self, text: &str, range: Range<usize>) -> bool {
        let mut longer = text[range].to_owned();
        longer.extend(longer.chars().next_back());
        self.first(&longer).is_some_and(|found| found == (0..longer.len()))
    }

    fn search<T>(&self, text: &str, search: impl FnOnce(&Regex) -> T) -> T {
        offload_if_slow(self.steps.saturating_mul(text.len()), || search(&self.regex))
    }
}

/// A search cannot be interrupted, so a slow one first hands the other sessions to a new thread.
fn offload_if_slow<T>(steps: usize, work: impl FnOnce() -> T) -> T {
    if steps > QUICK_STEPS { sys::block_in_place(work) } else { work() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_reaches_up_as_far_as_its_line_ends_allow() {
        for (regex, lines) in [
            (r"^done: \d+ .*$", Some(0)),
            (r"a\nb\n", Some(2)),
            (r"a\s+b", Some(1)),
            (r"(.*\n){3}x", Some(3)),
            (r"(.*\n)*x", None),
            (r"a[^b]+", None),
            (r"(?s)a.*b", None),
            (r"\Aa", None),
        ] {
            let pattern = compile(regex, Syntax::REGEX).unwrap();
            assert_eq!(pattern.lines_above(), lines, "{regex}");
        }
    }

    #[test]
    fn a_regex_that_is_only_parsed_can_be_compiled() {
        let syntax = Syntax { ignore_case: true, ..Syntax::REGEX };
        assert!(compile(&r"\w".repeat(SMALL_REGEX_BYTES / 2), syntax).is_ok());
        assert!(check("(", syntax).is_err() && check(r"\w{999}{99}", syntax).is_err());
    }
}
