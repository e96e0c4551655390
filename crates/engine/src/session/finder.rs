//! Finds text on the screen. `find`, the text waits and the mouse all come here.

use std::ops::Range;

use shell_use_protocol::{
    Error, Locator, Match, NestedSearch, Region, Result, Search, Syntax, millis, quote,
};
use shell_use_support::pattern::{Pattern, compile};
use shell_use_term::{Excerpt, Padding, Page, Point, Row, RowSlice, Size, View};

use super::nested_search::{ScopeKind, alternative, lies_in};
use super::status::Readiness;
use super::terminal::SessionTerminal;
use super::unread_output::Since;
use crate::classifier::timing::{LONG_PAUSE, SPINNER_STEP};

pub const MAX_MATCHES: usize = 100_000;

#[derive(Default)]
pub struct Found {
    /// Stops at one more than `MAX_MATCHES`.
    pub matches: Vec<Match>,
    /// How the first match that has the wrong look or place differs.
    pub mismatch: Option<String>,
    /// The text is only in submitted lines.
    pub is_echoed: bool,
    /// Why there was nowhere to look: the text that names the place is missing, or has no box.
    pub missing_scope: Option<String>,
}

impl Found {
    /// Completes a sentence that starts with the text, when there is no match.
    pub fn why_none(&self) -> String {
        match (&self.missing_scope, &self.mismatch) {
            (Some(reason), _) => format!("cannot be looked for, because {reason}"),
            (None, Some(mismatch)) => format!("is there, but {mismatch}"),
            (None, None) if self.is_echoed => {
                "is only in a line that was submitted, which does not count".into()
            }
            (None, None) => "was not found".into(),
        }
    }
}

/// What becomes of a match in a submitted line.
#[derive(Clone, Copy, PartialEq)]
pub enum EchoRule {
    Counts,
    /// It counts only if there is no other.
    LastResort,
    /// One that lies wholly in such a line never counts.
    Ignored,
    /// The same for a shell's command. An answer that shows must count, since it may be a password.
    IgnoredInCommands,
}

#[derive(Clone)]
pub struct Finder {
    pub search: Search,
    pattern: Pattern,
    after: Option<Pattern>,
    /// What the last search has covered, if the pattern was nowhere in it.
    searched: Option<Searched>,
    /// As [`Pattern::lines_above`], for a search that reaches into the scrollback.
    lines_above: Option<usize>,
    /// A match must lie in an area of each.
    scopes: Vec<(ScopeKind, Finder)>,
    /// If there are any, their matches are this one's.
    alternatives: Vec<Finder>,
}

/// The lines before `top` were in the scrollback, and so stay as they are until a resize.
#[derive(Clone, Copy)]
struct Searched {
    top: u64,
    size: Size,
    /// The input from which `--new` counts.
    input: Option<u64>,
}

fn lines_above(search: &Search, pattern: &Pattern) -> Option<usize> {
    let is_long = (search.full || search.new) && search.locator.region.is_none();
    // `--new` leaves out rows, so a match of several lines could reach up further.
    is_long.then(|| pattern.lines_above()).flatten().filter(|&lines| lines == 0 || !search.new)
}

impl Finder {
    pub fn new(search: Search) -> Result<Self> {
        if search.text.is_empty() {
            return Err(Error::usage("the text to look for is empty"));
        }
        let syntax = search.locator.syntax;
        let after = search.locator.after.as_deref();
        let after =
            after.map(|text| compile(text, Syntax { regex: false, ..syntax })).transpose()?;
        let Locator { in_box, in_row, within, any_of, .. } = &search.locator;
        let pattern = compile(&search.text, if any_of.is_empty() { syntax } else { Syntax::TEXT })?;
        let alternatives = any_of.iter().map(|it| Self::new(alternative(it, &search)));
        let alternatives = alternatives.collect::<Result<_>>()?;
        let mut scopes = Vec::new();
        for (kind, all) in
            [(ScopeKind::Box, in_box), (ScopeKind::Row, in_row), (ScopeKind::Match, within)]
        {
            for NestedSearch(scope) in all {
                let full = scope.full || search.full && scope.locator.region.is_none();
                scopes.push((kind, Self::new(Search { full, ..scope.clone() })?));
            }
        }
        let lines_above = lines_above(&search, &pattern);
        Ok(Self { pattern, after, search, searched: None, lines_above, scopes, alternatives })
    }

    /// The same search with `--new`. Compiling its patterns again would take most of a call's time.
    pub fn into_new(mut self) -> Self {
        self.search.new = true;
        self.lines_above = lines_above(&self.search, &self.pattern);
        self.alternatives = self.alternatives.into_iter().map(Self::into_new).collect();
        self
    }

    /// `--new` finds nothing while input is still `in_flight`.
    pub fn find(
        &mut self,
        terminal: &SessionTerminal,
        in_flight: bool,
        echo_rule: EchoRule,
    ) -> Result<Found> {
        if !self.alternatives.is_empty() {
            return self.find_any(terminal, in_flight, echo_rule);
        }
        let view = terminal.view();
        let is_pending = self.search.new && in_flight;
        let mut scopes = Vec::new();
        for (kind, scope) in &mut self.scopes {
            let found = scope.find(terminal, in_flight, EchoRule::LastResort)?;
            let areas = kind.areas(&found.matches, &view);
            if areas.is_empty() {
                let why = match found.matches.is_empty() {
                    true => found.why_none(),
                    false => "has no box around it".into(),
                };
                let missing_scope = Some(format!("{} {why}", quote(&scope.search.text)));
                return Ok(Found { missing_scope, ..Found::default() });
            }
            scopes.push(areas);
        }
        if !is_pending && self.is_absent(terminal, &view) {
            return Ok(Found::default());
        }
        let slices = if is_pending { Vec::new() } else { self.slices(terminal, &view, 0) };
        let slices = in_region(self.search.locator.region, slices, &view)?;
        let mut mismatch = None;
        let mut is_echoed = false;
        for &padding in self.paddings() {
            let excerpt = Excerpt::new(&view, &slices, padding);
            let mut ranges = self.ranges(&excerpt.text);
            let is_anywhere = !ranges.is_empty();
            for areas in &scopes {
                ranges.retain(|range| lies_in(&excerpt.cells(range.clone()), areas));
            }
            if is_anywhere && ranges.is_empty() {
                let names = self.scopes.iter().map(|(kind, it)| kind.describe(&it.search.text));
                mismatch = Some(format!("not in {}", Vec::from_iter(names).join(" and ")));
            }
            if self.search.new {
                let (since, page) = (terminal.since(Since::Input), view.screen.page());
                ranges.retain(|range| !since.has_stayed(&excerpt, range.clone(), page));
            }
            if echo_rule != EchoRule::Counts && !ranges.is_empty() {
                let echoes = terminal.unread().echoes_in(&excerpt, view.screen.page());
                let is_output = |range: &Range<usize>| !echoes.overlap(range);
                if ranges.iter().any(is_output) {
                    ranges.retain(is_output);
                } else if echo_rule != EchoRule::LastResort {
                    ranges
                        .retain(|it| !echoes.contain(it, echo_rule == EchoRule::IgnoredInCommands));
                    is_echoed = ranges.is_empty();
                }
            }
            if !ranges.is_empty() {
                return Ok(self.select(&view, &excerpt, ranges));
            }
        }
        Ok(Found { is_echoed, mismatch, ..Found::default() })
    }

    fn find_any(
        &mut self,
        terminal: &SessionTerminal,
        in_flight: bool,
        echo_rule: EchoRule,
    ) -> Result<Found> {
        let mut all = Found::default();
        for alternative in &mut self.alternatives {
            let found = alternative.find(terminal, in_flight, echo_rule)?;
            all.matches.extend(found.matches);
            all.mismatch = all.mismatch.or(found.mismatch);
            all.missing_scope = all.missing_scope.or(found.missing_scope);
            all.is_echoed |= found.is_echoed;
        }
        all.matches.sort_by_key(|it| (it.y, it.x));
        all.matches.dedup_by(|a, b| a.cells == b.cells);
        if let Some(nth) = self.search.locator.nth {
            let index =
                if nth < 0 { all.matches.len() as i64 + i64::from(nth) } else { nth.into() };
            let found = usize::try_from(index).ok().and_then(|it| all.matches.get(it));
            all.matches = found.into_iter().cloned().collect();
        }
        Ok(all)
    }

    /// A quick test for a wait, which reads only the lines that can have changed since its last.
    fn is_absent(&mut self, terminal: &SessionTerminal, view: &View<'_>) -> bool {
        let Some(lines_above) = self.lines_above.filter(|_| view.screen.page() == Page::Primary)
        else {
            return false;
        };
        let input = self.search.new.then(|| terminal.since(Since::Input).point.offset);
        let now = Searched { top: view.screen.top, size: view.screen.size, input };
        let last = self.searched.take().filter(|it| (it.size, it.input) == (now.size, now.input));
        let mut first = view.line_start(last.map_or(0, |it| it.top.min(now.top)));
        let has_text = |line: &u64| {
            view.row(*line).is_some_and(|row| !row.shown(0..u16::MAX).trim().is_empty())
        };
        for _ in 0..lines_above {
            first = (view.first_line()..first).rfind(has_text).map_or(0, |it| view.line_start(it));
        }
        let slices = self.slices(terminal, view, first);
        let shows = |&padding| self.pattern.is_match(&Excerpt::new(view, &slices, padding).text);
        self.searched = (!self.paddings().iter().any(shows)).then_some(now);
        self.searched.is_some()
    }

    /// Rows keep no trailing blanks, yet people look for "Name: ".
    fn paddings(&self) -> &'static [Padding] {
        match self.search.locator.syntax.regex {
            true => &[Padding::None, Padding::ToCursor],
            false if self.search.text.ends_with(' ') => &[Padding::Full],
            false => &[Padding::None],
        }
    }

    /// What is searched. The lines before `first` may be left out.
    fn slices<'a>(
        &self,
        terminal: &SessionTerminal,
        view: &'a View<'_>,
        first: u64,
    ) -> Vec<RowSlice<'a>> {
        match self.search.new {
            true => terminal.since(Since::Input).changes(view, first),
            false => view
                .rows_from(view.start(self.search.full).max(first))
                .map(RowSlice::whole)
                .collect(),
        }
    }

    fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        let start = self.after.as_ref().map_or(Some(0), |after| Some(after.first(text)?.end));
        start.map(|start| self.pattern.ranges(text, start)).unwrap_or_default()
    }

    fn select(
        &self,
        view: &View<'_>,
        excerpt: &Excerpt<'_>,
        mut ranges: Vec<Range<usize>>,
    ) -> Found {
        let (mut to_skip, wanted) = match self.search.locator.nth {
            None => (0, MAX_MATCHES + 1),
            Some(nth @ 0..) => (nth, 1),
            Some(nth) => {
                ranges.reverse();
                (-(nth + 1), 1)
            }
        };
        let mut found = Found::default();
        for range in ranges {
            let slices = excerpt.cells(range.clone());
            let cells =
                || slices.iter().flat_map(|slice| slice.cols.clone().map(move |x| (slice, x)));
            if let Some(mismatch) = cells().find_map(|(slice, x)| self.mismatch(slice.row, x)) {
                found.mismatch.get_or_insert(mismatch);
                continue;
            }
            if slices.is_empty() {
                continue;
            }
            if to_skip > 0 {
                to_skip -= 1;
                continue;
            }
            found.matches.extend(locate(&self.pattern, view, excerpt, range));
            if found.matches.len() == wanted {
                break;
            }
        }
        found
    }

    fn mismatch(&self, row: &Row, col: u16) -> Option<String> {
        let (locator, style) = (&self.search.locator, row.style_at(col));
        for (name, wanted, actual) in [("fg", locator.fg, style.fg), ("bg", locator.bg, style.bg)] {
            if let Some(wanted) = wanted.filter(|wanted| !wanted.matches(actual)) {
                return Some(format!("its {name} is {actual}, not {wanted}"));
            }
        }
        if let Some(missing) = locator.style.iter().find(|&&attribute| !style.has(attribute)) {
            return Some(format!("it is not {missing:?}").to_lowercase());
        }
        let wanted = locator.link.as_deref().filter(|&wanted| row.link_at(col) != Some(wanted))?;
        Some(format!(
            "it links to {}, not {}",
            row.link_at(col).map_or("nothing".into(), quote),
            quote(wanted)
        ))
    }
}

pub fn in_region<'a>(
    region: Option<Region>,
    mut slices: Vec<RowSlice<'a>>,
    view: &View<'_>,
) -> Result<Vec<RowSlice<'a>>> {
    if let Some(region) = region {
        view.screen.size.check(region.origin)?;
        let (top, rows, cols) = (view.screen.top, region.rows(), region.columns());
        slices.retain(|slice| {
            (top + u64::from(rows.start)..top + u64::from(rows.end)).contains(&slice.line)
        });
        for slice in &mut slices {
            slice.cols = slice.cols.start.max(cols.start)..slice.cols.end.min(cols.end);
        }
    }
    Ok(slices)
}

/// The match at `range` of the excerpt's text, with its place on the screen.
pub fn locate(
    pattern: &Pattern,
    view: &View<'_>,
    excerpt: &Excerpt<'_>,
    range: Range<usize>,
) -> Option<Match> {
    let (slices, cursor) = (excerpt.cells(range.clone()), view.screen.cursor);
    let (first, last) = (slices.first()?, slices.last()?);
    let cells = || slices.iter().flat_map(|slice| slice.cols.clone().map(move |x| (slice, x)));
    let y = |slice: &RowSlice<'_>| slice.line as i64 - view.screen.top as i64;
    let (slice, x) = cells().nth(cells().count() / 2).unwrap_or((first, first.cols.start));
    Some(Match {
        x: Some(first.cols.start),
        y: Some(y(first)),
        middle: Point { x, y: y(slice).max(0) as u16 },
        cells: slices.iter().map(|slice| (slice.line, slice.cols.clone())).collect(),
        may_grow: (last.line, last.cols.end) == (cursor.line, cursor.col)
            && pattern.is_open_ended(&excerpt.text, range.clone()),
        ..pattern.describe(&excerpt.text, range)
    })
}

/// False while the rest of a number or an address may be on its way.
pub fn is_complete(found: &Match, now: Readiness) -> bool {
    !found.may_grow
        || now.settled().is_some()
        || now.timer.is_silent_for(millis(SPINNER_STEP))
            && (!now.is_about_to_go_on() || now.timer.is_silent_for(millis(LONG_PAUSE)))
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_search_that_goes_on_finds_what_a_new_one_does(
        pieces in proptest::collection::vec("(a|b|ab| |\r\n|\r\n\r\n|\r|\x1b\\[A|aaaaa){0,5}", 1..30),
        text in r"(a|b|ab|\\n|\\s\+|\^|\$|\.\*|\[\^a\]){1,5}",
        new: bool,
    ) {
        let mut search = Search { text, full: true, new, locator: Default::default() };
        search.locator.syntax.regex = true;
        let mut terminal = SessionTerminal::new(Size::new(4, 2).unwrap(), Default::default());
        let mut waiting = Finder::new(search.clone()).unwrap();
        for piece in pieces {
            terminal.feed(&mut piece.as_str());
            let mut fresh = Finder { lines_above: None, ..Finder::new(search.clone()).unwrap() };
            let count = |it: &mut Finder| it.find(&terminal, false, EchoRule::LastResort).unwrap().matches.len();
            assert_eq!(count(&mut waiting), count(&mut fresh));
        }
    }
}
