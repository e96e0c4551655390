//! Finds the box that is drawn around a place on the screen, such as a dialog or a pane.

use std::ops::RangeInclusive;

const TOP_CORNERS: &str = "┌┐╭╮╔╗┏┓╒╕╓╖";
const BOTTOM_CORNERS: &str = "└┘╰╯╚╝┗┛╘╛╙╜";
const HORIZONTALS: &str = "─━═┄┅┈┉╌╍▔▁▀▄-";

#[derive(Debug, PartialEq)]
pub struct DrawnBox {
    pub columns: RangeInclusive<usize>,
    pub rows: RangeInclusive<usize>,
}

/// Lines and blocks, and the arrows of a scroll bar.
fn is_border(char: char) -> bool {
    matches!(char, '\u{2500}'..='\u{259f}' | '|' | '+' | '-' | '▲' | '▼' | '↑' | '↓')
}

/// The rows of the upright line through a cell. It runs through a separator's joints.
fn side(grid: &[Vec<char>], x: usize, y: usize) -> Option<RangeInclusive<usize>> {
    let at = |y: usize| grid.get(y)?.get(x).copied().filter(|&it| is_border(it));
    at(y).filter(|&it| !HORIZONTALS.contains(it))?;
    let goes_on = |from: usize, to: usize, end: &str, beyond: &str| {
        at(from).is_some_and(|it| !end.contains(it))
            && at(to).is_some_and(|it| !beyond.contains(it) && !"─━═-".contains(it))
    };
    let (mut top, mut bottom) = (y, y);
    while top > 0 && goes_on(top, top - 1, TOP_CORNERS, BOTTOM_CORNERS) {
        top -= 1;
    }
    while goes_on(bottom, bottom + 1, BOTTOM_CORNERS, TOP_CORNERS) {
        bottom += 1;
    }
    (bottom > top + 1).then_some(top..=bottom)
}

/// The innermost. The text may also be a title in its border.
pub fn box_around(
    grid: &[Vec<char>],
    columns: RangeInclusive<usize>,
    y: usize,
) -> Option<DrawnBox> {
    let with_side = |x: usize| Some((x, side(grid, x, y)?));
    let rights: Vec<_> = (columns.end() + 1..grid.get(y)?.len()).filter_map(with_side).collect();
    (0..*columns.start()).rev().filter_map(with_side).find_map(|(left, rows)| {
        let has_floor = grid[*rows.end()].get(left + 1).is_some_and(|&it| is_border(it));
        let &(right, _) = rights.iter().find(|(_, other)| has_floor && *other == rows)?;
        Some(DrawnBox { columns: left..=right, rows })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_box_is_found_from_its_title_or_its_text() {
        let screen = "\
            ┌─a────────────┐+--+\n\
            │ ╭┤b├──╮      │|f |\n\
            │c│ d   │  e   │+--+\n\
            │ ├─────┤      │ g\n\
            │ ╰─────╯      │\n\
            └──────────────┘";
        let grid: Vec<Vec<char>> = screen.lines().map(|line| line.chars().collect()).collect();
        let around = |letter| {
            let y = grid.iter().position(|row| row.contains(&letter)).unwrap();
            let x = grid[y].iter().position(|&it| it == letter).unwrap();
            box_around(&grid, x..=x, y).map(|it| (it.columns, it.rows))
        };
        assert_eq!(['a', 'c', 'e'].map(around), [(); 3].map(|()| Some((0..=15, 0..=5))));
        assert_eq!(['b', 'd'].map(around), [(); 2].map(|()| Some((2..=8, 1..=4))));
        assert_eq!(['f', 'g'].map(around), [Some((16..=19, 0..=2)), None]);
    }
}
