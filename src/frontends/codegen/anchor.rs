//! Picks text to wait for: new on the screen, and likely to be there in another run too.

use regex::Regex;

const MAX_CHARS: usize = 40;
/// With this many letters and digits, a line's text is as good as any.
const ENOUGH_CHARS: usize = 4;

/// Words that tell the time. Beside one, no number and no abbreviation is to be trusted.
const CLOCK: &str = r"\d:\d\d|\d{4}-\d\d-\d\d|\d/\d+/\d|\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b";
const BESIDE_CLOCK: &str = r"\d|^\W*([A-Z][a-z]{2}|[A-Z]{2,4}|[ap]m|\w+day|January|February|March|April|June|July|August|\w+ber)\W*$";
/// Pids, versions, sizes, durations, hashes, absolute paths, and user@host.
const VOLATILE: &str = r#"\d{3}|\d[.,]\d|\d(%|[mµn]?s\b|[kKMG]i?B?\b)|\b[0-9a-f]*(\d[a-f]|[a-f]\d)[0-9a-f]{4,}|(^|[\s"'=:(\[])(~?/|[A-Z]:\\)\S|\btmp\.|\w@\w"#;

pub struct AnchorPicker {
    clock: Regex,
    beside_clock: Regex,
    volatile: Regex,
    /// Words that belong to this run or this person.
    local: Vec<String>,
}

impl AnchorPicker {
    pub fn new(scratch_name: String) -> Self {
        let [clock, beside_clock, volatile] =
            [CLOCK, BESIDE_CLOCK, VOLATILE].map(|regex| Regex::new(regex).expect("a constant"));
        let user = ["USER", "USERNAME"].into_iter().filter_map(|name| std::env::var(name).ok());
        let local = user.chain([scratch_name]).filter(|word| !word.is_empty()).collect();
        Self { clock, beside_clock, volatile, local }
    }

    /// A text of `after` that `is_new`. Of scrolling output the end is best, since that comes last.
    pub fn pick(
        &self,
        after: &str,
        scrolls: bool,
        is_new: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let weight = |text: &String| text.chars().filter(|c| c.is_alphanumeric()).count();
        let best_of = |line| {
            let phrases = self.phrases(line).into_iter();
            phrases.filter(|phrase| weight(phrase) > 0 && is_new(phrase)).max_by_key(weight)
        };
        let best: Vec<_> = after.lines().filter_map(best_of).collect();
        let last = best.iter().rfind(|text| scrolls && weight(text) >= ENOUGH_CHARS);
        last.or(best.iter().max_by_key(|text| weight(text))).cloned()
    }

    /// Runs of stable words, one space apart.
    fn phrases(&self, line: &str) -> Vec<String> {
        let (has_clock, names_a_pid) =
            (self.clock.is_match(line), line.to_lowercase().contains("pid"));
        let is_stable = |word: &str| {
            let is_local = || self.local.iter().any(|local| word.contains(local));
            // Borders, bars and spinners.
            let is_drawing = word.contains(|c| ('\u{2500}'..='\u{28ff}').contains(&c));
            let is_time = has_clock && self.beside_clock.is_match(word);
            let is_pid = names_a_pid && word.contains(|c: char| c.is_ascii_digit());
            let varies = is_time || is_pid || self.volatile.is_match(word) || is_local();
            !word.is_empty() && word.chars().count() <= MAX_CHARS && !is_drawing && !varies
        };
        let (mut phrases, mut phrase) = (Vec::new(), String::new());
        for word in line.split([' ', '\t', '│', '┃', '║']) {
            let longer = format!("{phrase} {word}");
            let fits = longer.chars().count() <= MAX_CHARS && line.contains(&longer);
            match is_stable(word) {
                true if fits && !phrase.is_empty() => phrase = longer,
                true => phrases.push(std::mem::replace(&mut phrase, word.into())),
                false => phrases.push(std::mem::take(&mut phrase)),
            }
        }
        phrases.push(phrase);
        phrases
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_changes_between_runs_is_no_anchor() {
        let anchors = AnchorPicker::new("scratch-x".into());
        for (line, anchor) in [
            ("Fri Dec 25 21:03:17 UTC 2026", None),
            ("/tmp/abc/work", None),
            ("in scratch-x/work", Some("in")),
            ("started with pid 73", Some("started with pid")),
            ("2 tests passed in 0.31s", Some("2 tests passed in")),
            ("commit 9fceb02d", Some("commit")),
            ("│Save changes?│ 12:01", Some("Save changes?")),
            ("42", Some("42")),
        ] {
            assert_eq!(anchors.pick(line, true, |_| true).as_deref(), anchor, "{line}");
        }
    }
}
