//! alacritty's `Term` with no history of its own, and what it lacks.
//!
//! Its history costs 24 bytes a cell and has no line numbers, so every row that is about to leave
//! the screen is copied into a [`Scrollback`] first.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::{Dimensions, Grid};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::term::{Config, TermMode};
use alacritty_terminal::vte::ansi::{CharsetIndex, Handler};

use super::modes::{KittyStack, Modes};
use super::repaint::{FrameEnd, FramePace, PaintedFrame};
use super::scrollback::{MAX_ROWS, Scrollback};
use super::status::StatusTracker;
use super::{Page, Position, Row, Screen, View};
use crate::{Size, TerminalSettings};

impl Dimensions for Size {
    fn total_lines(&self) -> usize {
        self.screen_lines()
    }

    fn screen_lines(&self) -> usize {
        self.rows().into()
    }

    fn columns(&self) -> usize {
        self.cols().into()
    }
}

pub struct Emulator {
    pub term: Term<VoidListener>,
    pub size: Size,
    pub settings: TerminalSettings,
    /// A cluster has taken other columns than its characters would have by themselves.
    pub has_joined: bool,
    scrollbacks: [Scrollback; 2],
    /// All rows but the last, while the bulk path keeps them out of the grid.
    pub detached_rows: VecDeque<Row>,
    /// While the terminal is idle, the rows whose cells the grid has given up.
    pub compacted_rows: Vec<Option<Row>>,
    /// How many rows in a row the bulk path has begun at the bottom of the screen.
    pub bulk_rows: i32,
    /// The primary page while the alternate one shows; `Term` does not give it out.
    pub hidden_primary: Option<Screen>,
    /// The last whole frame, during a synchronized update.
    pub frozen: Option<Screen>,
    pub updates: u64,
    /// Mirrors of `Term`'s private fields.
    pub scroll_region: Range<i32>,
    pub charset: CharsetIndex,
    /// Those that `Term` does not keep.
    pub extra_modes: Modes,
    pub kitty: [KittyStack; 2],
    /// By XTSAVE.
    pub saved_modes: BTreeMap<u16, bool>,
    pub last_printed: Option<char>,
    pub title: Option<String>,
    pub title_stack: Vec<Option<String>>,
    pub bells: u64,
    pub clipboard: Option<String>,
    pub replies: String,
    pub status: StatusTracker,
    /// Of the alternate page.
    pub last_frame: Option<PaintedFrame>,
    pub frame_pace: FramePace,
}

impl Emulator {
    pub fn new(size: Size, settings: TerminalSettings) -> Self {
        let config = Config { scrolling_history: 0, ..Config::default() };
        let mut emulator = Self {
            term: Term::new(config, &size, VoidListener),
            size,
            settings,
            has_joined: false,
            scrollbacks: Default::default(),
            detached_rows: VecDeque::new(),
            compacted_rows: Vec::new(),
            bulk_rows: 0,
            hidden_primary: None,
            frozen: None,
            updates: 0,
            scroll_region: 0..size.rows().into(),
            charset: CharsetIndex::G0,
            extra_modes: Modes::default(),
            kitty: Default::default(),
            saved_modes: BTreeMap::new(),
            last_printed: None,
            title: None,
            title_stack: Vec::new(),
            bells: 0,
            clipboard: None,
            replies: String::new(),
            status: StatusTracker::default(),
            last_frame: None,
            frame_pace: FramePace::default(),
        };
        emulator.release_alternate();
        emulator
    }

    /// Gives up the hidden alternate page's cells, which are half of an idle session's memory.
    pub fn release_alternate(&mut self) {
        let saved_cursor = self.term.grid().saved_cursor.clone();
        self.term.swap_alt();
        *self.term.grid_mut() = Grid::new(1, 2, 0);
        self.term.swap_alt();
        self.term.grid_mut().saved_cursor = saved_cursor;
    }

    pub fn has_mode(&self, mode: TermMode) -> bool {
        self.term.mode().contains(mode)
    }

    pub fn page(&self) -> Page {
        if self.has_mode(TermMode::ALT_SCREEN) { Page::Alternate } else { Page::Primary }
    }

    pub fn change_title(&mut self, title: Option<String>) {
        self.status.note_title(self.title.as_deref(), title.as_deref());
        self.title = title;
    }

    pub fn modes(&self) -> Modes {
        Modes {
            application_cursor: self.has_mode(TermMode::APP_CURSOR),
            bracketed_paste: self.has_mode(TermMode::BRACKETED_PASTE),
            focus_events: self.has_mode(TermMode::FOCUS_IN_OUT),
            kitty_flags: self.kitty[self.page() as usize].current,
            ..self.extra_modes
        }
    }

    pub fn scrollback(&self, page: Page) -> &Scrollback {
        &self.scrollbacks[page as usize]
    }

    pub fn active_scrollback(&mut self) -> &mut Scrollback {
        &mut self.scrollbacks[self.page() as usize]
    }

    pub fn trim_scrollback(&mut self) {
        for scrollback in &mut self.scrollbacks {
            scrollback.trim(MAX_ROWS);
        }
    }

    pub fn cursor(&self) -> Position {
        let (page, cursor) = (self.page(), &self.term.grid().cursor);
        Position {
            page,
            line: self.scrollback(page).end() + cursor.point.line.0 as u64,
            col: cursor.point.column.0 as u16 + u16::from(cursor.input_needs_wrap),
        }
    }

    pub fn row(&self, y: i32) -> Row {
        let kept = |y| self.detached_rows.get(y).or_else(|| self.compacted_rows.get(y)?.as_ref());
        usize::try_from(y)
            .ok()
            .and_then(kept)
            .cloned()
            .unwrap_or_else(|| Row::of(&self.term.grid()[Line(y)][..]))
    }

    pub fn screen(&self) -> Screen {
        Screen {
            size: self.size,
            rows: (0..self.size.rows().into()).map(|y| self.row(y)).collect(),
            top: self.scrollback(self.page()).end(),
            cursor: self.cursor(),
            cursor_visible: self.has_mode(TermMode::SHOW_CURSOR),
        }
    }

    fn view_of<'a>(&'a self, screen: Option<&'a Screen>) -> View<'a> {
        let screen = screen.map_or_else(|| Cow::Owned(self.screen()), Cow::Borrowed);
        View { scrollback: self.scrollback(screen.page()), screen }
    }

    pub fn view(&self) -> View<'_> {
        self.view_of(self.frozen.as_ref())
    }

    pub fn page_view(&self, page: Page) -> Option<View<'_>> {
        if page == self.page() {
            return Some(self.view_of(None));
        }
        self.hidden_primary.as_ref().map(|screen| self.view_of(Some(screen)))
    }

    /// Copies the top `count` rows into the scrollback, before they are scrolled or cleared away.
    pub fn save_rows(&mut self, count: usize) {
        for y in 0..count as i32 {
            let row = self.row(y);
            self.active_scrollback().push(row);
        }
    }

    /// Saves the screen up to its last row of text, before it is cleared. A full-screen program
    /// clears only to paint again.
    pub fn save_screen(&mut self) {
        if self.page() == Page::Alternate {
            self.end_frame(FrameEnd::NextFrame);
            return;
        }
        let last = (0..i32::from(self.size.rows())).rev().find(|&y| !self.row(y).is_blank());
        let count = last.map_or(0, |y| y as usize + 1 + usize::from(self.row(y).wrapped));
        self.save_rows(count.min(self.size.screen_lines()));
        self.active_scrollback().note_clear();
    }

    pub fn show_page(&mut self, page: Page) {
        if page != self.page() {
            self.hidden_primary = (page == Page::Alternate).then(|| self.screen());
            self.kitty[Page::Alternate as usize] = KittyStack::default();
            self.scrollbacks[Page::Alternate as usize].trim(0);
            self.last_frame = None;
            self.term.swap_alt();
            let (rows, cols, grid) =
                (self.size.screen_lines(), self.size.columns(), self.term.grid_mut());
            if (grid.screen_lines(), grid.columns()) != (rows, cols) {
                grid.cursor = std::mem::replace(grid, Grid::new(rows, cols, 0)).cursor;
                grid.reset_region(..);
            }
        }
    }

    /// Prints text that holds no ESC.
    pub fn print(&mut self, mut text: &str) {
        while let Some(c) = text.chars().next() {
            if c.is_control() || !self.has_bulk_modes() {
                self.leave_bulk();
            }
            match c {
                '\n' | '\x0b' | '\x0c' => self.linefeed(),
                '\r' => self.carriage_return(),
                '\t' => self.put_tab(1),
                '\x08' => self.backspace(),
                '\x07' => self.bell(),
                '\x0e' => self.set_active_charset(CharsetIndex::G1),
                '\x0f' => self.set_active_charset(CharsetIndex::G0),
                _ if c.is_control() => {}
                _ => self.print_char(c),
            }
            text = &text[c.len_utf8()..];
            let is_full = self.term.grid().cursor.input_needs_wrap;
            if text.bytes().next().is_some_and(|byte| byte.is_ascii() || is_full) {
                self.print_bulk(&mut text);
            }
        }
    }

    /// Wraps as `Term` is about to, so that a row that this scrolls away is saved.
    pub fn wrap_if_full(&mut self) {
        if !self.term.grid().cursor.input_needs_wrap || !self.has_mode(TermMode::LINE_WRAP) {
            return;
        }
        self.term.grid_mut().cursor_cell().flags.insert(Flags::WRAPLINE);
        self.linefeed();
        self.term.carriage_return();
    }
}
