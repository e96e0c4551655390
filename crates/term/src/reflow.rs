//! Resizing without losing rows, or the places that point into them.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;

use super::emulator::Emulator;
use super::{Page, Position, View};
use crate::Size;

impl Emulator {
    pub fn resize(&mut self, size: Size, anchors: Vec<&mut Position>) {
        if size == self.size {
            return;
        }
        self.expand();
        self.leave_bulk();
        self.frozen = None;
        // `Term` gives out only the page that shows, and clears the alternate one on the way back.
        let alternate = (self.page() == Page::Alternate).then(|| self.term.grid().clone());
        if alternate.is_some() {
            self.term.swap_alt();
        }
        let before = self.view();
        let top = before.screen.top;
        let places: Vec<_> = anchors
            .into_iter()
            .filter(|anchor| anchor.page == Page::Primary && anchor.line >= top)
            .map(|anchor| (logical_place(&before, *anchor), anchor))
            .collect();

        self.resize_primary(size);

        let after = self.view();
        for (place, anchor) in places {
            *anchor = position_of(&after, top, place);
        }
        if let Some(mut grid) = alternate {
            self.hidden_primary = Some(self.screen());
            self.term.swap_alt();
            grid.resize(false, size.screen_lines(), size.columns());
            grid.truncate();
            *self.term.grid_mut() = grid;
        } else {
            self.release_alternate();
        }
    }

    fn resize_primary(&mut self, size: Size) {
        // With history on for a moment, rows that no longer fit go there instead of being lost.
        self.term.grid_mut().update_history(i32::MAX as usize);
        self.term.resize(size);
        self.size = size;
        self.scroll_region = 0..size.rows().into();
        for y in -(self.term.history_size() as i32)..0 {
            let row = self.row(y);
            self.active_scrollback().push(row);
        }
        self.term.grid_mut().update_history(0);
        self.term.grid_mut().truncate();
        // A row that has grown may have a background that `Term` would not know to erase.
        for y in 0..size.rows().into() {
            self.term.grid_mut()[Line(y)].last_mut();
        }
    }
}

/// A position in terms that reflow keeps: whole lines from the top, then cells into the line.
fn logical_place(view: &View<'_>, position: Position) -> (usize, usize) {
    let (mut lines, mut cells) = (0, 0);
    for (_, row) in view.rows_from(view.screen.top).take_while(|&(line, _)| line < position.line) {
        (lines, cells) = if row.wrapped { (lines, cells + row.width()) } else { (lines + 1, 0) };
    }
    (lines, cells + usize::from(position.col))
}

fn position_of(view: &View<'_>, top: u64, (mut lines, mut cells): (usize, usize)) -> Position {
    for (line, row) in view.rows_from(top) {
        if lines > 0 {
            lines -= usize::from(!row.wrapped);
        } else if row.wrapped && cells >= row.width() {
            cells -= row.width();
        } else {
            let col = cells.min(view.screen.size.columns()) as u16;
            return Position { page: Page::Primary, line, col };
        }
    }
    view.screen.cursor
}
