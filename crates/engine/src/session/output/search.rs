//! Looks for a text in all of an output, for `expect output`.

use shell_use_support::pattern::Pattern;
use shell_use_support::window_search::WindowSearch;

use super::bounded::Output;
use super::source::{OutputSource, TextSink};

/// How much of the output a failure shows.
const SHOWN_BYTES: usize = 2000;

#[derive(PartialEq)]
pub enum SearchResult {
    Found,
    Absent,
    /// It is not in what could be searched. With the reason.
    Unknown(&'static str),
}

pub struct OutputSearch<'a> {
    search: WindowSearch<'a>,
    shown: Output,
    has_lost: bool,
}

impl<'a> OutputSearch<'a> {
    /// Also returns the output's start and end.
    pub fn run(source: &OutputSource, pattern: &'a Pattern) -> (SearchResult, String) {
        let search = WindowSearch::new(pattern, Output::MAX_BYTES);
        let Self { search, mut shown, has_lost } =
            source.read(Self { search, shown: Output::default(), has_lost: false });
        let result = match search.finish() {
            Some(true) => SearchResult::Found,
            _ if has_lost => SearchResult::Unknown("part of it is no longer kept"),
            None => SearchResult::Unknown("it is too long for a pattern whose match has no limit"),
            Some(false) => SearchResult::Absent,
        };
        shown.cut_to(SHOWN_BYTES);
        (result, shown.render(""))
    }
}

impl TextSink for OutputSearch<'_> {
    fn text(&mut self, text: &str) {
        self.search.feed(text);
        self.shown.push(text, SHOWN_BYTES);
    }

    fn lost(&mut self, _: u64) {
        self.has_lost = true;
        // No match may join the two sides.
        self.search.feed("\u{fffd}");
    }
}
