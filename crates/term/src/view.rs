//! What readers see: a copy of the screen, with the scrollback above it.

use std::borrow::Cow;

use super::Row;
use super::scrollback::Scrollback;
use crate::{Point, Size};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Page {
    #[default]
    Primary,
    /// Where full-screen programs draw.
    Alternate,
}

/// A place in a page's text that stays the same as the page scrolls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub page: Page,
    pub line: u64,
    /// One past the last column when the row is full.
    pub col: u16,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Screen {
    pub size: Size,
    pub rows: Vec<Row>,
    /// The line number of the first row.
    pub top: u64,
    pub cursor: Position,
    pub cursor_visible: bool,
}

impl Screen {
    pub fn page(&self) -> Page {
        self.cursor.page
    }

    pub fn cursor_point(&self) -> Point {
        let x = self.cursor.col.min(self.size.cols() - 1);
        Point { x, y: (self.cursor.line - self.top) as u16 }
    }

    /// The text of the cursor's row up to the cursor, with the blanks that it has passed.
    pub fn before_cursor(&self) -> String {
        let row = self.cursor.line.checked_sub(self.top).and_then(|y| self.rows.get(y as usize));
        row.map(|row| row.cell_texts(self.cursor.col).concat()).unwrap_or_default()
    }
}

pub struct View<'a> {
    pub screen: Cow<'a, Screen>,
    pub(super) scrollback: &'a Scrollback,
}

impl View<'_> {
    /// The oldest line that is still kept.
    pub fn first_line(&self) -> u64 {
        self.scrollback.first().min(self.screen.top)
    }

    /// The first line of the screen, or with `full` of the scrollback that a person could reach.
    pub fn start(&self, full: bool) -> u64 {
        let reachable = self.scrollback.cleared_before.max(self.scrollback.first());
        if full { reachable.min(self.screen.top) } else { self.screen.top }
    }

    pub fn row(&self, line: u64) -> Option<&Row> {
        match line.checked_sub(self.screen.top) {
            Some(y) => self.screen.rows.get(y as usize),
            None => self.scrollback.get(line),
        }
    }

    pub fn rows_from(&self, line: u64) -> impl Iterator<Item = (u64, &Row)> {
        let top = self.screen.top;
        let scrolled = self.scrollback.rows_from(line).take_while(move |&(number, _)| number < top);
        scrolled.chain((top..).zip(&self.screen.rows).skip(line.saturating_sub(top) as usize))
    }

    /// A line of text for each row, with trailing blanks trimmed.
    pub fn text(&self, full: bool) -> String {
        let mut text = String::new();
        for (_, row) in self.rows_from(self.start(full)) {
            row.push_shown(&mut text, 0..u16::MAX);
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        text.truncate(text.trim_end_matches('\n').len());
        text
    }

    /// The line on which the text of `line` starts, before any soft wrap.
    pub fn line_start(&self, mut line: u64) -> u64 {
        while line > 0 && self.row(line - 1).is_some_and(|row| row.wrapped) {
            line -= 1;
        }
        line
    }
}
