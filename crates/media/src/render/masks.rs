//! The regular expressions of a snapshot's `--mask`.

use shell_use_protocol::{Code, Result, Syntax};
use shell_use_support::pattern::{Pattern, compile};

use super::Masks;

const MAX_MASKS: usize = 32;

pub struct MaskSet(Vec<Pattern>);

impl MaskSet {
    pub fn new(regexes: &[String]) -> Result<Self> {
        if regexes.len() > MAX_MASKS {
            let count = regexes.len();
            return Err(Code::LimitExceeded
                .error(format!("that is {count} masks, and the limit is {MAX_MASKS}")));
        }
        let syntax = Syntax::REGEX;
        regexes.iter().map(|regex| compile(regex, syntax)).collect::<Result<_>>().map(Self)
    }

    /// Lends the masks in the form that rendering takes; `None` if there are none.
    pub fn apply<T>(&self, work: impl FnOnce(Option<Masks<'_>>) -> T) -> T {
        let find = |text: &str| {
            let matches = self.0.iter().flat_map(|pattern| pattern.ranges(text, 0));
            let mut ranges: Vec<_> = matches.filter(|range| !range.is_empty()).collect();
            ranges.sort_by_key(|range| range.start);
            ranges.dedup_by(|next, kept| {
                let touches = next.start <= kept.end;
                if touches {
                    kept.end = kept.end.max(next.end);
                }
                touches
            });
            ranges
        };
        work(if self.0.is_empty() { None } else { Some(&find) })
    }
}
