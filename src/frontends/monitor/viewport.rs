//! Which part of a session's screen fits in the window.

use std::ops::Range;

use shell_use_protocol::Frame;
use shell_use_term::{Point, Size};

/// The cells that the border takes, across and down.
const BORDER: u16 = 2;

#[derive(Default)]
pub struct Viewport {
    pub cols: Range<u16>,
    pub rows: Range<u16>,
}

impl Viewport {
    /// Moves no further than it must to hold the cursor.
    pub fn follow(&mut self, frame: &Frame, (cols, rows): (u16, u16)) {
        // A hidden cursor rests wherever the program last drew.
        let cursor = frame.cursor_visible.then_some(frame.cursor);
        self.cols = visible_range(self.cols.start, cols, frame.cols, cursor.map(|cursor| cursor.x));
        let height = frame.rows.len() as u16;
        self.rows = visible_range(self.rows.start, rows, height, cursor.map(|cursor| cursor.y));
    }

    /// The session's cell that shows at a place in the window, or the nearest one.
    pub fn cell_at(&self, column: u16, row: u16) -> Point {
        let along = |shown: &Range<u16>, at: u16| {
            let cell = shown.start.saturating_add(at.saturating_sub(BORDER / 2));
            cell.min(shown.end.saturating_sub(1))
        };
        Point { x: along(&self.cols, column), y: along(&self.rows, row) }
    }
}

/// The largest session that a window shows whole.
pub fn inner_size((cols, rows): (u16, u16)) -> Size {
    let inside = |length: u16| length.saturating_sub(BORDER).min(Size::MAX);
    Size::new(inside(cols), inside(rows)).unwrap_or_default()
}

fn visible_range(start: u16, window: u16, whole: u16, cursor: Option<u16>) -> Range<u16> {
    let length = window.saturating_sub(BORDER).max(1).min(whole);
    let start = cursor.map_or(start, |at| start.min(at).max((at + 1).saturating_sub(length)));
    let start = start.min(whole - length);
    start..start + length
}
