//! A screen told as its differences from an earlier one.

use std::fmt::Write as _;
use std::ops::Range;

use shell_use_term::{Point, Screen};

/// About what the line that describes a scroll costs.
const SCROLL_LINE_BYTES: usize = 40;

/// Some rows of the old screen have moved, and the first of them is now at `to`.
struct Scroll {
    from: Range<usize>,
    to: usize,
}

fn texts(screen: &Screen) -> Vec<String> {
    screen.rows.iter().map(|row| row.shown(0..u16::MAX)).collect()
}

/// `None` if the whole screen says it as briefly.
pub fn diff(old: &Screen, new: &Screen) -> Option<String> {
    let (mut known, rows) = (texts(old), texts(new));
    if (old.size, old.page()) != (new.size, new.page()) {
        return None;
    }
    let mut lines = String::new();
    if let Some(Scroll { from, to }) = find_scroll(&known, &rows) {
        let (way, by) = (if to < from.start { "up" } else { "down" }, to.abs_diff(from.start));
        let (first, last, end) = (from.start, from.end - 1, to + from.len() - 1);
        writeln!(lines, "[scrolled {way} {by}: rows {first}-{last} are now {to}-{end}]").ok()?;
        let moved = known[from].to_vec();
        known[to..=end].clone_from_slice(&moved);
    }
    for (y, row) in rows.iter().enumerate().filter(|&(y, row)| *row != known[y]) {
        writeln!(lines, "{y}|{row}").ok()?;
    }
    if lines.len() > rows.join("\n").trim_end().len().max(SCROLL_LINE_BYTES) {
        return None;
    }
    let cursor @ Point { x, y } = new.cursor_point();
    if new.cursor_visible && (cursor != old.cursor_point() || !old.cursor_visible) {
        writeln!(lines, "[cursor at {x},{y}]").ok()?;
    }
    Some(if lines.is_empty() { "[no text has changed]".into() } else { lines.trim_end().into() })
}

/// The move of a block of rows that saves the most text.
fn find_scroll(old: &[String], new: &[String]) -> Option<Scroll> {
    let cost = |row: &str| row.len() as isize + 4;
    let (mut best, mut most) = (None, SCROLL_LINE_BYTES as isize);
    for by in (1..old.len() as isize).flat_map(|by| [by, -by]) {
        let (mut start, mut saved) = (0, 0);
        for (y, row) in new.iter().enumerate() {
            let Some(from) = y.checked_add_signed(by).filter(|&from| from < old.len()) else {
                continue;
            };
            if saved <= 0 {
                (start, saved) = (y, 0);
            }
            saved += cost(row) * (isize::from(*row == old[from]) - isize::from(*row == old[y]));
            if saved > most {
                let from = from - (y - start)..from + 1;
                (best, most) = (Some(Scroll { from, to: start }), saved);
            }
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use regex::regex;
    use shell_use_term::{Size, Terminal};

    use super::*;

    const ROWS: usize = 12;

    fn screen(lines: &[u8]) -> Screen {
        let mut terminal = Terminal::new(Size::new(40, ROWS as u16).unwrap());
        let text = |&n: &u8| if n == 0 { String::new() } else { format!("this is the line {n}") };
        let rows: Vec<_> = lines.iter().map(text).collect();
        let text = format!("\x1b[?25l{}", rows.join("\r\n"));
        let mut rest = text.as_str();
        while terminal.feed(&mut rest).is_some() {}
        terminal.view().screen.into_owned()
    }

    /// As docs/screen.md tells a reader to.
    fn apply(mut rows: Vec<String>, diff: &str) -> Vec<String> {
        for line in diff.lines() {
            if let Some(found) = regex!(r"^\[scrolled .* (\d+)-(\d+) are now (\d+)-").captures(line)
            {
                let [first, last, to] = found.extract().1.map(|it| it.parse::<usize>().unwrap());
                let moved = rows[first..=last].to_vec();
                rows[to..to + moved.len()].clone_from_slice(&moved);
            } else if let Some((y, text)) = line.split_once('|') {
                rows[y.parse::<usize>().unwrap()] = text.into();
            }
        }
        rows
    }

    #[test]
    fn a_scroll_under_a_header_is_one_line() {
        let diff = diff(&screen(&[99, 1, 2, 3, 4, 5, 6]), &screen(&[99, 2, 3, 4, 5, 6, 7]));
        assert_eq!(diff.unwrap(), "[scrolled up 1: rows 2-6 are now 1-5]\n6|this is the line 7");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_diff_turns_the_old_screen_into_the_new(
            old in prop::array::uniform12(0u8..9),
            (by, at, value) in (0..ROWS, 0..ROWS, 0u8..9),
        ) {
            let mut new = old;
            new[at / 4..].rotate_left(by.min(ROWS - at / 4));
            new[at] = value;
            let (old, new) = (screen(&old), screen(&new));
            if let Some(diff) = diff(&old, &new) {
                prop_assert_eq!(apply(texts(&old), &diff), texts(&new));
            }
        }
    }
}
