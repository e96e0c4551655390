//! Keeps an idle screen in the scrollback's form, which takes a twentieth of the memory.

use alacritty_terminal::grid::{self, Dimensions};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Cell;

use super::Style;
use super::emulator::Emulator;

/// A colour that is named and the same one by its index count as equal, as they do to every reader.
fn is_same(a: &Cell, b: &Cell) -> bool {
    a == b || (a.c, a.flags, &a.extra) == (b.c, b.flags, &b.extra) && Style::of(a) == Style::of(b)
}

impl Emulator {
    /// A row that would not come back exactly, such as one with a link, keeps its cells.
    pub fn compact(&mut self) {
        if !self.compacted_rows.is_empty() {
            return;
        }
        self.leave_bulk();
        let mut restored = vec![Cell::default(); self.size.columns()];
        let rows = 0..i32::from(self.size.rows());
        let compact = |y| {
            let (row, cells) = (self.row(y), &mut self.term.grid_mut()[Line(y)]);
            row.write_into(&mut restored);
            restored.iter().zip(&cells[..]).all(|(a, b)| is_same(a, b)).then(|| {
                *cells = grid::Row::from_vec(Vec::new(), 0);
                row
            })
        };
        self.compacted_rows = rows.map(compact).collect();
    }

    /// Must come before anything that reads or changes the grid's cells.
    pub fn expand(&mut self) {
        for (y, row) in (0..).zip(std::mem::take(&mut self.compacted_rows)) {
            let Some(row) = row else { continue };
            let mut cells = grid::Row::new(self.size.columns());
            row.write_into(&mut cells[..]);
            self.term.grid_mut()[Line(y)] = cells;
        }
    }
}
