//! Looks for the texts of `--until` and `--fail-on` in what a call has caused.
//!
//! It reads the screen's new rows, so that a program that draws its old text again matches nothing.
//! Each look starts at the top of the screen as it was at the last, so a flood is searched once.
//! What the screen no longer has is searched in the log.

use std::ops::Range;

use shell_use_protocol::{Code, Error, Match, Result, StopPatterns, millis, quote};
use shell_use_support::pattern::{Pattern, compile_stop_pattern};
use shell_use_sys as sys;
use shell_use_term::{Excerpt, Padding, Page, Position, Size, View};
use tokio::time::Instant;

use super::commands::Phase;
use super::departure_watcher::DepartureWatcher;
use super::events::Job;
use super::finder::{is_complete, locate};
use super::output::{LogPoint, OutputSource, OutputSpan, TextSink};
use super::state::Session;
use super::unread_output::{Bookmarks, Since, cut_at};
use crate::classifier::timing::{FRAME, SPINNER_STEP};

pub struct PatternMatch {
    pub found: Match,
    /// It is one of `--fail-on`.
    pub is_failure: bool,
    /// It is one of `--until-gone`.
    has_gone: bool,
}

/// Where the output starts that is looked at.
#[derive(Clone, Copy, PartialEq)]
pub struct WatchedOutput {
    pub job: Job,
    pub since: Since,
}

struct SearchProgress {
    output: WatchedOutput,
    bookmarks: Bookmarks,
    size: Size,
    /// The lines before this have been searched for good.
    first: u64,
    /// The same place in the log, once there has been a search.
    log_point: Option<LogPoint>,
    /// Where the log ended at the last search.
    searched: Option<u64>,
}

pub struct OutputWatcher {
    /// The failures come first, and so win a tie.
    patterns: Vec<(Pattern, bool)>,
    departures: DepartureWatcher,
    /// How a message ends if the wait for `--until` or `--until-gone` is in vain.
    pub wanted: Option<String>,
    /// Rows keep no trailing blanks, yet people look for "Name: ".
    padding: Padding,
    progress: Option<SearchProgress>,
    found_at: Option<Instant>,
}

impl OutputWatcher {
    pub fn new(patterns: &StopPatterns) -> Result<Self> {
        let StopPatterns { until, fail_on, .. } = patterns;
        let texts = fail_on.iter().map(|text| (text, true));
        let texts = texts.chain(until.iter().map(|text| (text, false)));
        let compiled =
            texts.map(|(text, fails)| Ok((compile_stop_pattern(text, patterns)?, fails)));
        let has_blank =
            until.iter().chain(fail_on).any(|text| text.trim_end_matches('$').ends_with(' '));
        let names = |texts: &[String]| {
            texts.iter().map(|it| quote(it)).reduce(|a, b| format!("{a} or {b}"))
        };
        let unprinted = names(until).map(|names| format!(", and has not printed {names}"));
        let shown =
            names(&patterns.until_gone).map(|names| format!(", and has not removed {names}"));
        Ok(Self {
            departures: DepartureWatcher::new(patterns)?,
            patterns: compiled.collect::<Result<_>>()?,
            wanted: unprinted.into_iter().chain(shown).reduce(|a, b| a + &b),
            padding: if has_blank { Padding::ToCursor } else { Padding::None },
            progress: None,
            found_at: None,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty() && self.departures.is_empty()
    }

    /// The first match in what has come so far. To be called after each turn.
    pub fn search(
        &mut self,
        session: &Session,
        output: WatchedOutput,
        expired: bool,
    ) -> Option<PatternMatch> {
        self.search_printed(session, output, expired).or_else(|| {
            let found = self.departures.search(session, output.job)?;
            Some(PatternMatch { found, is_failure: false, has_gone: true })
        })
    }

    fn search_printed(
        &mut self,
        session: &Session,
        output: WatchedOutput,
        expired: bool,
    ) -> Option<PatternMatch> {
        let Session { commands, terminal, .. } = session;
        if self.patterns.is_empty() || terminal.is_mid_update() && !expired {
            return None;
        }
        let (mut end, has_ended) = (None, session.has_ended(output.job));
        if let Job::Command(number) = output.job {
            let command = commands.get(number)?;
            // Only a mark tells where on the screen a command's output starts and ends.
            if !command.has_start_mark || commands.next_number() != number + 1 {
                let may_be_echo = !has_ended && commands.phase() != Phase::Running;
                return self.search_log(session, output, None).filter(|_| !may_be_echo);
            }
            end = has_ended.then(|| commands.output_end().position);
        }
        let mut progress = match self.progress.take().filter(|it| it.output == output) {
            Some(progress) if progress.size == terminal.size() => progress,
            // A resize has given the lines other numbers.
            Some(progress) => SearchProgress::new(
                progress.output,
                Bookmarks::new(terminal, terminal.point()),
                session,
            ),
            None => SearchProgress::new(output, terminal.since(output.since).clone(), session),
        };
        let mut first = None;
        progress.bookmarks.forget_gone_rows(terminal, terminal.log.end(), &session.timer);
        if progress.searched.replace(terminal.log.end()) != Some(terminal.log.end()) {
            first = self.search_rows(session, &mut progress, end);
        }
        progress.searched.take_if(|_| first.is_some());
        self.found_at.take_if(|_| first.is_none());
        self.progress = Some(progress);
        first.filter(|it| {
            expired
                || has_ended
                || is_complete(&it.found, session.readiness()) && self.frame_has_ended(session)
        })
    }

    /// In half of a frame, old text that is moving may show twice. A full screen is also returned.
    fn frame_has_ended(&mut self, session: &Session) -> bool {
        let found_at = *self.found_at.get_or_insert(session.timer.now());
        !(session.terminal.is_full_screen() || session.process.is_raw())
            || session.timer.is_silent_for(millis(FRAME))
            || session.timer.has_passed(found_at + millis(SPINNER_STEP))
    }

    fn search_rows(
        &self,
        session: &Session,
        progress: &mut SearchProgress,
        end: Option<Position>,
    ) -> Option<PatternMatch> {
        let SearchProgress { output, bookmarks, first, log_point, .. } = progress;
        let primary = session.terminal.page_view(Page::Primary)?;
        let has_lost_lines = bookmarks.lost_lines(&primary) > 0 && *first < primary.first_line();
        let is_incomplete = has_lost_lines || session.terminal.holds_back_lines();
        let earlier = is_incomplete.then(|| self.search_log(session, *output, *log_point));
        let search = |view: &View<'_>, first: u64| {
            let mut slices = bookmarks.changes(view, first);
            end.filter(|end| end.page == view.screen.page())
                .inspect(|&end| cut_at(&mut slices, end));
            let excerpt = Excerpt::new(view, &slices, self.padding);
            let echoes = session.terminal.unread().echoes_in(&excerpt, view.screen.page());
            let is_echo = |range: &Range<usize>| {
                echoes.overlap(range)
                    || bookmarks.has_stayed(&excerpt, range.clone(), view.screen.page())
                    || bookmarks.repeats_echo(&excerpt.text, range, view.screen.page())
            };
            let (pattern, is_failure, range) = self.first_match(&excerpt.text, is_echo)?;
            Some(PatternMatch {
                found: locate(pattern, view, &excerpt, range)?,
                is_failure,
                has_gone: false,
            })
        };
        let alternate = || search(&session.terminal.page_view(Page::Alternate)?, 0);
        let shown = search(&primary, *first).or_else(alternate);
        // The same match is better with its position.
        let is_other = |it: &PatternMatch| {
            shown.as_ref().is_none_or(|shown| shown.found.text != it.found.text)
        };
        let found = earlier.flatten().filter(is_other).or(shown);
        if found.is_none() {
            *first = primary.line_start(primary.screen.top);
            *log_point = Some(session.terminal.line_point());
        }
        found
    }

    /// For output that the screen cannot give. All before `searched` has been looked at.
    fn search_log(
        &self,
        session: &Session,
        output: WatchedOutput,
        searched: Option<LogPoint>,
    ) -> Option<PatternMatch> {
        let Session { commands, terminal, .. } = session;
        let span = match output.job {
            Job::Command(number) if output.since == Since::Returned => {
                commands.rest(commands.get(number)?, terminal)
            }
            _ => terminal.span_since(output.since),
        };
        let span = match searched.filter(|point| point.offset > span.start.offset) {
            Some(start) => OutputSpan { start, echo_lines: 0, ..span },
            None => span,
        };
        let source = OutputSource::new(span, &terminal.log);
        let search =
            || source.read(LogSearch { watcher: self, text: String::new(), found: None }).finish();
        // Other sessions move to another thread meanwhile.
        if source.is_quick() { search() } else { sys::block_in_place(search) }
    }

    fn first_match(
        &self,
        text: &str,
        is_echo: impl Fn(&Range<usize>) -> bool,
    ) -> Option<(&Pattern, bool, Range<usize>)> {
        let matches = self.patterns.iter().filter_map(|(pattern, is_failure)| {
            let mut ranges = pattern.ranges(text, 0).into_iter();
            Some((pattern, *is_failure, ranges.find(|range| !range.is_empty() && !is_echo(range))?))
        });
        // "Build failed" fails, even if `--until Build` comes first on its line.
        let line = |range: &Range<usize>| text[..range.start].rfind('\n');
        matches.min_by_key(|(_, is_failure, range)| (line(range), !is_failure, range.start))
    }
}

struct LogSearch<'a> {
    watcher: &'a OutputWatcher,
    text: String,
    found: Option<PatternMatch>,
}

impl LogSearch<'_> {
    const WINDOW_BYTES: usize = 4 << 20;
    const OVERLAP_BYTES: usize = 256 << 10;

    fn search(&self, text: &str) -> Option<PatternMatch> {
        let text = text.replace("\r\n", "\n");
        let (pattern, is_failure, range) = self.watcher.first_match(&text, |_| false)?;
        Some(PatternMatch { found: pattern.describe(&text, range), is_failure, has_gone: false })
    }

    fn finish(mut self) -> Option<PatternMatch> {
        self.found.take().or_else(|| self.search(&self.text))
    }
}

impl TextSink for LogSearch<'_> {
    fn text(&mut self, text: &str) {
        if self.found.is_some() {
            return;
        }
        self.text += text;
        if self.text.len() > Self::WINDOW_BYTES {
            // In whole lines, where there are any.
            let line_start = |at| {
                let at = self.text.floor_char_boundary(at);
                self.text[..at].rfind('\n').filter(|&end| 2 * end > at).map_or(at, |end| end + 1)
            };
            let end = line_start(self.text.len());
            let next = line_start(end - Self::OVERLAP_BYTES);
            self.found = self.search(&self.text[..end]);
            self.text.drain(..next);
        }
    }

    fn lost(&mut self, _: u64) {
        self.text("\n");
    }
}

impl SearchProgress {
    fn new(output: WatchedOutput, bookmarks: Bookmarks, session: &Session) -> Self {
        Self {
            output,
            bookmarks,
            size: session.terminal.size(),
            first: 0,
            log_point: None,
            searched: None,
        }
    }
}

impl PatternMatch {
    pub fn describe(&self) -> String {
        let verb = if self.has_gone { "no longer shows" } else { "has printed" };
        format!("the program {verb} {}", quote(&self.found.text))
    }

    /// The failure that a match of `--fail-on` is.
    pub fn error(&self) -> Option<Error> {
        self.is_failure
            .then(|| Code::FailOnMatched.error(self.describe() + ", which matches --fail-on"))
    }
}
