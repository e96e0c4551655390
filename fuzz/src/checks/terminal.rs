//! Any output, cut anywhere and with resizes in between, gives the same terminal.
//!
//! The input is two bytes of size, four of chunk lengths, and the output. In the output, `RESIZE`
//! and the two bytes after it are a new size.

use shell_use_media::render;
use shell_use_protocol::{GetCells, SnapshotOptions};
use shell_use_term::{
    Bookmark, Excerpt, Modes, Padding, Page, Position, Row, RowSlice, Screen, Size, Terminal,
    Utf8Decoder, View,
};

/// Never part of UTF-8, so no text is lost to it.
const RESIZE: u8 = 0xff;

#[derive(Debug, PartialEq)]
struct Observed {
    /// Whatever `feed` returned, with the cursor's place at the time, moved along by resizes.
    marks: Vec<(String, Position)>,
    replies: String,
    /// What shows, and then each page that is there.
    views: Vec<(Screen, Vec<(u64, Row)>)>,
    modes: Modes,
    title: Option<String>,
    clipboard: Option<String>,
    bells: u64,
}

pub fn terminal(data: &[u8]) {
    let [cols, rows, a, b, c, d, output @ ..] = data else { return };
    let size = small_size(*cols, *rows);
    let lengths = [a, b, c, d].map(|length| usize::from(length % 32) + 1);
    let (terminal, whole) = play(size, output, &[usize::MAX]);
    assert_eq!(play(size, output, &lengths).1, whole, "in chunks of {lengths:?}");
    for view in views(&terminal) {
        read(&view, &whole);
    }
}

/// Small, so that a few bytes reach the margins and scroll.
fn small_size(cols: u8, rows: u8) -> Size {
    Size::new(u16::from(cols % 40) + 2, u16::from(rows % 8) + 1).unwrap()
}

fn play(size: Size, mut output: &[u8], lengths: &[usize]) -> (Terminal, Observed) {
    let (mut terminal, mut decoder) = (Terminal::new(size), Utf8Decoder::default());
    let (mut marks, mut replies) = (Vec::new(), String::new());
    let mut lengths = lengths.iter().cycle();
    loop {
        let (mut stretch, rest) =
            output.split_at(memchr::memchr(RESIZE, output).unwrap_or(output.len()));
        while !stretch.is_empty() {
            let chunk = stretch.split_off(..stretch.len().min(*lengths.next().unwrap())).unwrap();
            let mut text = &*decoder.decode(chunk);
            while let Some(mark) = terminal.feed(&mut text) {
                marks.push((format!("{mark:?}"), terminal.cursor()));
            }
            assert_eq!(text, "", "left unread");
            replies += &terminal.take_replies();
        }
        // Rows past the scrollback's limit are dropped only by the next feed.
        terminal.feed(&mut "");
        let [_, cols, rows, rest @ ..] = rest else { break };
        terminal.resize(small_size(*cols, *rows), marks.iter_mut().map(|(_, at)| at).collect());
        output = rest;
    }
    let copy = |view: View<'_>| {
        let rows = view.rows_from(0).map(|(line, row)| (line, row.clone())).collect();
        (view.screen.into_owned(), rows)
    };
    let observed = Observed {
        marks,
        replies,
        views: views(&terminal).map(copy).collect(),
        modes: terminal.modes(),
        title: terminal.title().map(String::from),
        clipboard: terminal.clipboard().map(String::from),
        bells: terminal.bells(),
    };
    (terminal, observed)
}

fn views(terminal: &Terminal) -> impl Iterator<Item = View<'_>> {
    let pages = [Page::Primary, Page::Alternate].map(|page| terminal.page_view(page));
    std::iter::once(terminal.view()).chain(pages.into_iter().flatten())
}

/// Reads a view in each of the ways that the verbs do.
fn read(view: &View<'_>, observed: &Observed) {
    let (screen, title) = (&*view.screen, observed.title.as_deref());
    let cols = screen.size.cols();
    assert_eq!(screen.rows.len(), usize::from(screen.size.rows()));
    screen.size.check(screen.cursor_point()).unwrap();

    let text = view.text(true);
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "a control in {text:?}");
    for runs in render::frame(&Terminal::new(screen.size), view, false).rows {
        assert!(runs.iter().all(|run| run.x + run.width <= cols), "past the margin: {runs:?}");
    }
    let options =
        SnapshotOptions { include_colors: true, include_title: true, ..Default::default() };
    let digits_and_wide = |text: &str| {
        let found = text.match_indices(|c: char| c.is_ascii_digit() || !c.is_ascii());
        found.map(|(at, found)| at..at + found.len()).collect()
    };
    render::snapshot(view, title, &options, Some(&digits_and_wide)).unwrap();
    render::cells(screen, &GetCells { x: cols - 2, y: 0, w: 2, h: 1 }).unwrap();
    render::highlights(screen);

    let slices: Vec<_> = view.rows_from(view.start(true)).map(RowSlice::whole).collect();
    let mut printed = String::new();
    slices.iter().for_each(|slice| slice.row.push_printed(&mut printed, 0));
    let excerpt = Excerpt::new(view, &slices, Padding::ToCursor);
    let marks = observed.marks.iter().map(|&(_, at)| at).filter(|at| at.page == screen.page());
    for at in marks.take(4).chain([screen.cursor]) {
        let offset = excerpt.offset(at);
        assert!(excerpt.text.is_char_boundary(offset), "{at:?} is inside a character");
        excerpt.cells(offset..excerpt.text.len());
        Bookmark::at(view, at).changed_since(view, 0);
    }
}
