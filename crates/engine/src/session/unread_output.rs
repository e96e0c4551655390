//! What is new to a caller, and which of it is only the echo of input.

use std::collections::VecDeque;
use std::ops::Range;

use regex::regex;
use shell_use_protocol::millis;
use shell_use_term::{Bookmark, Excerpt, Padding, Page, Position, RowSlice, Terminal, View};
use tokio::time::Instant;

use super::output::LogPoint;
use super::timer::Timer;
use crate::classifier::timing::FRAME;

const MAX_ECHOES: usize = 256;
/// Of longer input only the start is looked for on the screen.
const MAX_ECHO_BYTES: usize = 64 << 10;

/// The moments from which output counts as new.
#[derive(Clone, Copy, PartialEq)]
pub enum Since {
    Input,
    Read,
    /// A call has last returned the job's output, or the command has started.
    Returned,
}

/// A moment, in the log and on each page of the screen.
#[derive(Clone)]
pub struct Bookmarks {
    primary: Bookmark,
    alternate: Option<Bookmark>,
    /// What the program will have echoed of the input that was sent then.
    echo: String,
    pub point: LogPoint,
    /// The length of the log at the last look at a still screen, and the time of the last look at any.
    compared: u64,
    looked: Option<Instant>,
}

impl Bookmarks {
    pub fn new(terminal: &Terminal, point: LogPoint) -> Self {
        let bookmark = |page| terminal.page_view(page).map(|view| Bookmark::new(&view));
        Self {
            primary: bookmark(Page::Primary).unwrap_or_default(),
            alternate: bookmark(Page::Alternate),
            echo: String::new(),
            point,
            compared: point.offset,
            looked: None,
        }
    }

    /// What has shown since, without the echo. The lines before `first` may be left out.
    pub fn changes<'a>(&self, view: &'a View<'_>, first: u64) -> Vec<RowSlice<'a>> {
        // No echo takes more rows than it has bytes.
        let is_past_echo = first > self.primary.position.line + self.echo.len() as u64;
        let mut slices = match (view.screen.page(), &self.alternate) {
            (Page::Primary, _) if is_past_echo => return self.primary.changed_since(view, first),
            (Page::Primary, _) => self.primary.changed_since(view, 0),
            (Page::Alternate, Some(bookmark)) => bookmark.changed_since(view, 0),
            (Page::Alternate, None) => {
                view.rows_from(view.start(true)).map(RowSlice::whole).collect()
            }
        };
        if self.echo.is_empty() {
            return slices;
        }
        let excerpt = Excerpt::new(view, &slices, Padding::None);
        let echoed: Vec<_> = echo_ranges(&excerpt.text, &self.echo)
            .into_iter()
            .flat_map(|range| excerpt.cells(range))
            .map(|cells| (cells.line, cells.cols.end))
            .collect();
        slices.retain_mut(|slice| {
            let Some(&(_, end)) = echoed.iter().find(|&&(line, _)| line == slice.line) else {
                return true;
            };
            slice.cols.start = slice.cols.start.max(end);
            !slice.row.shown(slice.cols.clone()).is_empty()
        });
        slices
    }

    /// Whether a match lies in the part of a full screen's row that has not changed.
    pub fn has_stayed(&self, excerpt: &Excerpt<'_>, range: Range<usize>, page: Page) -> bool {
        let bookmark = self.alternate.as_ref().filter(|_| page == Page::Alternate);
        bookmark
            .is_some_and(|it| matches!(&excerpt.cells(range)[..], [cells] if it.has_stayed(cells)))
    }

    pub fn forget_rows_above(&mut self, line: u64) {
        if let Some(bookmark) = &mut self.alternate {
            bookmark.forget_rows_above(line);
        }
    }

    /// How many of the new lines have already left the scrollback.
    pub fn lost_lines(&self, view: &View<'_>) -> u64 {
        self.primary.lost_lines(view)
    }

    pub fn echo_lines(&self) -> usize {
        self.echo.lines().count()
    }

    /// Whether `range` is part of an input that a program has drawn itself, after a prompt or in a
    /// field of a full screen.
    pub fn repeats_echo(&self, text: &str, range: &Range<usize>, page: Page) -> bool {
        let start = text[..range.start].rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        let sent = self.echo.split(['\n', '\r']).map(str::trim).filter(|it| !it.is_empty());
        sent.flat_map(|sent| line.match_indices(sent)).any(|(at, sent)| {
            let follows_prompt =
                || regex!(r"(?:[>$#%❯›»)]|\]:|^\.\.\.|\.:) +$").is_match(&line[..at]);
            let is_inside = start + at <= range.start && range.end <= start + at + sent.len();
            // A prompt that came late, with the input after it, is no answer to that input.
            let is_its_prompt = range.end <= start + at && line[at..].trim_end() == sent;
            is_inside && page == Page::Alternate && sent.len() > range.len()
                || (is_inside || is_its_prompt) && follows_prompt()
        })
    }

    /// Old text that has left the screen for a moment is new if it comes back. `printed` is the
    /// length of the log.
    pub fn forget_gone_rows(&mut self, terminal: &Terminal, printed: u64, timer: &Timer) {
        if printed == self.compared || terminal.open_update().is_some() {
            return;
        }
        let is_whole = timer.has_passed(timer.last_output() + millis(FRAME));
        if is_whole {
            self.compared = printed;
        } else if self.looked.is_some_and(|time| timer.now() < time + millis(FRAME / 2)) {
            return;
        }
        self.looked = Some(timer.now());
        let pages =
            [(Page::Primary, Some(&mut self.primary)), (Page::Alternate, self.alternate.as_mut())];
        for (page, bookmark) in pages {
            if let Some((view, bookmark)) = terminal.page_view(page).zip(bookmark) {
                bookmark.forget_gone_rows(&view, is_whole);
            }
        }
    }
}

/// Leaves out what comes from `end` on.
pub fn cut_at(slices: &mut Vec<RowSlice<'_>>, end: Position) {
    slices.retain(|slice| slice.line < end.line + u64::from(end.col > 0));
    let last = slices.last_mut().filter(|slice| slice.line == end.line);
    last.into_iter().for_each(|slice| slice.cols.end = end.col.max(slice.cols.start));
}

/// Pieces as they were printed, with soft wraps joined.
pub fn as_printed(slices: &[RowSlice<'_>]) -> String {
    let mut text = String::new();
    for (index, slice) in slices.iter().enumerate() {
        match slice.cols.end {
            u16::MAX => slice.row.push_printed(&mut text, slice.cols.start),
            _ => slice.row.push_shown(&mut text, slice.cols.clone()),
        }
        if !slices.get(index + 1).is_some_and(|next| slice.continues_in(next)) {
            text.push('\n');
        }
    }
    text.trim_start_matches('\n').trim_end().into()
}

/// Where a submitted line shows.
enum Echo {
    /// The shell marked both ends.
    Marked(Position, Position),
    /// The line was sent with the cursor here, and counts if its text is there.
    Expected(Position, String),
}

pub struct UnreadOutput {
    /// In the order of [`Since`].
    bookmarks: [Bookmarks; 3],
    echoes: VecDeque<Echo>,
}

/// The parts of an excerpt's text that are submitted lines, each with whether a shell ran it.
pub struct EchoRanges(Vec<(Range<usize>, bool)>);

impl EchoRanges {
    pub fn overlap(&self, range: &Range<usize>) -> bool {
        self.0.iter().any(|(echo, _)| range.start < echo.end && echo.start < range.end)
    }

    pub fn contain(&self, range: &Range<usize>, only_commands: bool) -> bool {
        let mut echoes = self.0.iter().filter(|&&(_, is_command)| is_command || !only_commands);
        echoes.any(|(echo, _)| echo.start <= range.start && range.end <= echo.end)
    }
}

impl UnreadOutput {
    pub fn new(terminal: &Terminal) -> Self {
        let now = Bookmarks::new(terminal, LogPoint::at(0, terminal));
        Self { bookmarks: [now.clone(), now.clone(), now], echoes: VecDeque::new() }
    }

    pub fn since(&self, since: Since) -> &Bookmarks {
        &self.bookmarks[since as usize]
    }

    pub fn mark(&mut self, since: Since, now: Bookmarks) {
        self.bookmarks[since as usize] = now;
    }

    pub fn forget_gone_rows(&mut self, terminal: &Terminal, printed: u64, timer: &Timer) {
        for bookmarks in &mut self.bookmarks {
            bookmarks.forget_gone_rows(terminal, printed, timer);
        }
    }

    /// Whether no line came between the last output that was returned and the last input.
    pub fn input_follows_returned(&self) -> bool {
        let line = |since| self.since(since).primary.position.line;
        line(Since::Input) == line(Since::Returned)
    }

    pub fn input_sent(&mut self, now: Bookmarks, echo: &str) {
        let echo = echo[..echo.floor_char_boundary(MAX_ECHO_BYTES)].into();
        self.bookmarks[Since::Input as usize] = Bookmarks { echo, ..now };
    }

    /// Notes that the last input is a line for a program that marks nothing.
    pub fn line_sent(&mut self, terminal: &Terminal) {
        let first_line =
            self.since(Since::Input).echo.lines().next().unwrap_or_default().trim_end();
        self.push(Echo::Expected(terminal.cursor(), first_line.into()));
    }

    /// `line` is where its command line shows.
    pub fn command_started(&mut self, now: Bookmarks, line: Range<Position>) {
        self.mark(Since::Input, now.clone());
        self.mark(Since::Returned, now);
        self.push(Echo::Marked(line.start, line.end));
    }

    /// Where the output of the latest command starts.
    pub fn command_start(&self) -> Option<Position> {
        let end = |echo: &Echo| if let Echo::Marked(_, end) = echo { Some(*end) } else { None };
        self.echoes.iter().rev().find_map(end)
    }

    fn push(&mut self, echo: Echo) {
        if self.echoes.len() == MAX_ECHOES {
            self.echoes.pop_front();
        }
        self.echoes.push_back(echo);
    }

    pub fn echoes_in(&self, excerpt: &Excerpt<'_>, page: Page) -> EchoRanges {
        let range = |echo: &Echo| match echo {
            Echo::Marked(start, end) if start.page == page => {
                Some((excerpt.offset(*start)..excerpt.offset(*end), true))
            }
            Echo::Expected(start, text) if start.page == page && excerpt.holds(start.line) => {
                let start = excerpt.offset(*start);
                excerpt.text[start..]
                    .starts_with(text)
                    .then_some((start..start + text.len(), false))
            }
            _ => None,
        };
        EchoRanges(self.echoes.iter().filter_map(range).collect())
    }

    pub fn anchors(&mut self) -> impl Iterator<Item = &mut Position> {
        let echoes = self.echoes.iter_mut().flat_map(|echo| match echo {
            Echo::Marked(start, end) => vec![start, end],
            Echo::Expected(start, _) => vec![start],
        });
        echoes.chain(self.bookmarks.iter_mut().map(|it| &mut it.primary.position))
    }

    /// Reflow has changed every row, so only the positions still hold.
    pub fn resized(&mut self, terminal: &Terminal) {
        let Some(view) = terminal.page_view(Page::Primary) else { return };
        for bookmarks in &mut self.bookmarks {
            bookmarks.primary = Bookmark::at(&view, bookmarks.primary.position);
        }
    }
}

/// Finds each line of `echo` in `text`: the first at its start, the others at the end of a line,
/// after whatever prompt the program showed for them.
fn echo_ranges(text: &str, echo: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut lines = text
        .split('\n')
        .scan(0, |start, line| Some((std::mem::replace(start, *start + line.len() + 1), line)));
    for (index, sent) in
        echo.split(['\n', '\r']).enumerate().filter(|(_, sent)| !sent.trim().is_empty())
    {
        let found = if index == 0 {
            lines.next().and_then(|(_, line)| Some(0..echoed_length(line, sent)?))
        } else {
            let last_word = sent.rsplit('\t').next().unwrap_or(sent).trim_end();
            let mut ahead = lines.clone();
            let line = ahead.find(|(_, line)| line.ends_with(last_word));
            line.map(|(start, line)| start..start + line.len()).inspect(|_| lines = ahead)
        };
        ranges.extend(found);
    }
    ranges
}

/// How much of the start of `line` is `sent`, or as much of it as has been echoed so far.
fn echoed_length(line: &str, sent: &str) -> Option<usize> {
    // Tabs show as blanks, and trailing blanks do not show.
    let mut shown = line.char_indices().filter(|(_, c)| !c.is_whitespace());
    let mut length = 0;
    for wanted in sent.chars().filter(|c| !c.is_whitespace()) {
        match shown.next() {
            Some((at, c)) if c == wanted => length = at + c.len_utf8(),
            Some(_) => return None,
            None => break,
        }
    }
    Some(length)
}
