//! Finds the secrets that output draws a key at a time.
//!
//! Between two keys, a line editor may draw a suggestion or colour a word anew. The secret then
//! stands in one piece only on the screen, so this notes which output has drawn each cell.

use std::collections::{BTreeMap, VecDeque};

use shell_use_support::secrets::Secrets;
use shell_use_term::{Position, Size, Terminal};
use unicode_width::UnicodeWidthChar;

use super::file::StoredEvent;

/// A longer event is no echo of a key, nor is one of whole lines.
const MAX_ECHO_BYTES: usize = 8 << 10;
/// A longer secret is found piece by piece, as it is typed.
const LOOK_BACK_CELLS: usize = 256;
const MAX_DRAWS_OF_A_CELL: usize = 256;
const MAX_CELLS: usize = 32 << 10;

/// Where a character stands in the output.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Draw {
    /// Counted from the first that was fed.
    pub event: usize,
    pub offset: usize,
}

#[derive(Default)]
struct DrawnCell {
    shown: char,
    /// The last one that was neither a blank nor a star, and each time that it was drawn.
    character: char,
    draws: VecDeque<Draw>,
}

pub struct DrawnText {
    /// Only its cursor is read.
    terminal: Terminal,
    cells: BTreeMap<Position, DrawnCell>,
    events: usize,
}

impl DrawnText {
    pub fn new(size: Size) -> Self {
        Self { terminal: Terminal::new(size), cells: BTreeMap::new(), events: 0 }
    }

    /// Takes an event of a recording, and returns what has drawn the secrets that it completes.
    pub fn feed(&mut self, code: &str, data: &str, secrets: &Secrets) -> Vec<Draw> {
        let drawn = self.follow(code, data);
        let ends = drawn.iter().min().zip(drawn.iter().max());
        ends.map(|(&first, &last)| self.take_secrets(first, last, secrets)).unwrap_or_default()
    }

    /// Takes an event without looking for secrets, and returns the cells that it has drawn.
    pub fn follow(&mut self, code: &str, data: &str) -> Vec<Position> {
        let (cursor, rows) = (self.terminal.cursor(), u64::from(self.terminal.size().rows()));
        if self.cells.len() > MAX_CELLS {
            self.cells.retain(|at, _| at.page == cursor.page && at.line + rows > cursor.line);
        }
        let mut drawn = Vec::new();
        let is_whole_lines = cursor.col == 0 && data.ends_with('\n');
        match code {
            "o" if data.len() <= MAX_ECHO_BYTES && !is_whole_lines => {
                drawn.extend(data.char_indices().filter_map(|(offset, c)| self.draw(offset, c)));
            }
            "o" => self.print(data),
            "r" => data.parse().into_iter().for_each(|it| self.terminal.resize(it, vec![])),
            _ => {}
        }
        self.events += 1;
        drawn
    }

    fn print(&mut self, mut text: &str) {
        while self.terminal.feed(&mut text).is_some() {}
        self.terminal.take_replies();
    }

    /// Returns the cell, if the character has gone into one.
    fn draw(&mut self, offset: usize, c: char) -> Option<Position> {
        let is_text = !self.terminal.is_in_sequence();
        self.print(c.encode_utf8(&mut [0; 4]));
        let width = c.width().filter(|&width| is_text && width > 0)?;
        let cursor = self.terminal.cursor();
        let at = Position { col: cursor.col.saturating_sub(width as u16), ..cursor };
        let cell = self.cells.entry(at).or_default();
        cell.shown = c;
        if !matches!(c, ' ' | '*') {
            if std::mem::replace(&mut cell.character, c) != c {
                cell.draws.clear();
            } else if cell.draws.len() == MAX_DRAWS_OF_A_CELL {
                cell.draws.pop_front();
            }
            cell.draws.push_back(Draw { event: self.events, offset });
        }
        Some(at)
    }

    fn take_secrets(&mut self, first: Position, last: Position, secrets: &Secrets) -> Vec<Draw> {
        let cols = self.terminal.size().cols();
        let before = self.cells.range(..first).rev().take(LOOK_BACK_CELLS).last();
        let after = self.cells.range(last..).take(LOOK_BACK_CELLS).last();
        let around = before.map_or(first, |it| *it.0)..=after.map_or(last, |it| *it.0);
        let (mut text, mut cells, mut next_col) = (String::new(), Vec::new(), 0);
        for (at, cell) in self.cells.range_mut(around) {
            if at.col != next_col {
                text.push(' ');
            }
            next_col = (at.col + cell.shown.width().unwrap_or(1) as u16) % cols;
            cells.push((text.len(), &mut cell.draws));
            text.push(cell.shown);
        }
        let found = secrets.find_known(&text);
        cells.retain(|(offset, _)| found.iter().any(|it| it.contains(offset)));
        cells.into_iter().flat_map(|(_, draws)| std::mem::take(draws)).collect()
    }
}

/// Puts stars in place of the character at `offset`, and so may move those after it.
fn hide_character(text: &mut String, offset: usize) {
    let Some(c) = text[offset..].chars().next() else { return };
    text.replace_range(offset..offset + c.len_utf8(), &"*".repeat(c.width().unwrap_or(1)));
}

/// Masks what has drawn a secret in these events.
pub fn mask_drawn(events: &mut [StoredEvent], size: Size, secrets: &Secrets) {
    let mut text = DrawnText::new(size);
    let mut draws =
        Vec::from_iter(events.iter().flat_map(|(_, code, data)| text.feed(code, data, secrets)));
    draws.sort();
    draws.iter().rev().for_each(|it| hide_character(&mut events[it.event].2, it.offset));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(output: &[&str]) -> Vec<String> {
        let secrets = Secrets::new(&["Hunt世r2".to_owned().try_into().unwrap()]).unwrap();
        let mut events = Vec::from_iter(output.iter().map(|&it| (0.0, "o".into(), it.into())));
        mask_drawn(&mut events, Size::new(10, 3).unwrap(), &secrets);
        events.into_iter().map(|it| it.2).collect()
    }

    #[test]
    fn each_draw_of_a_secrets_cells_is_masked_and_no_other() {
        let typed = ["run Hx\x08", "un", "\r\x1b[4C\x1b[31mHunt", "世", "r", "\x1b]0;r\x072 n"];
        let stars = ["run *x\x08", "**", "\r\x1b[4C\x1b[31m****", "**", "*", "\x1b]0;r\x07* n"];
        assert_eq!(masked(&typed), stars);
        assert_eq!(masked(&typed[..4]), typed[..4]);
    }

    #[test]
    fn a_secret_is_found_although_a_part_of_it_is_masked_already() {
        assert_eq!(masked(&["Hu", "n***", "r", "2"]), ["**", "****", "*", "*"]);
        assert_eq!(masked(&["*******", "2"]), ["*******", "*"]);
        assert_eq!(masked(&["******* ", "2"]), ["******* ", "2"]);
    }
}
