//! The rows that have left the top of the screen, under absolute line numbers.

use std::collections::VecDeque;

use super::Row;

pub const MAX_ROWS: usize = 10_000;
/// Reached only by very wide rows that change style at every cell.
const MAX_BYTES: usize = 32 << 20;
const MAX_CLEARS: usize = 1024;

#[derive(Default)]
pub struct Scrollback {
    rows: VecDeque<Row>,
    /// The line number of `rows[0]`.
    first: u64,
    bytes: usize,
    /// Lines from this one on have come since the last `trim`, and may not have been read yet.
    fresh: u64,
    /// Lines before this were cleared by the program. They still count as its output.
    pub cleared_before: u64,
    /// The first line after each of the latest clears of the screen.
    clears: VecDeque<u64>,
}

impl Scrollback {
    /// The line number of the screen's top row.
    pub fn end(&self) -> u64 {
        self.first + self.rows.len() as u64
    }

    pub fn first(&self) -> u64 {
        self.first
    }

    pub fn push(&mut self, row: Row) {
        // One out for each one in lets the allocator hand the same memory straight back.
        if self.rows.len() >= MAX_ROWS && self.first < self.fresh {
            self.forget_oldest();
        }
        self.bytes += row.heap_bytes();
        self.rows.push_back(row);
    }

    pub fn last(&self) -> Option<&Row> {
        self.rows.back()
    }

    pub fn pop(&mut self) {
        self.bytes -= self.rows.pop_back().map_or(0, |row| row.heap_bytes());
    }

    pub fn note_clear(&mut self) {
        if self.clears.len() == MAX_CLEARS {
            self.clears.pop_front();
        }
        self.clears.push_back(self.end());
    }

    /// The first lines of the frames that began after `line`, in order.
    pub fn clears_after(&self, line: u64) -> impl Iterator<Item = u64> {
        self.clears.range(self.clears.partition_point(|&start| start <= line)..).copied()
    }

    pub fn trim(&mut self, max_rows: usize) {
        while self.rows.len() > max_rows || self.bytes > MAX_BYTES {
            self.forget_oldest();
        }
        self.fresh = self.end();
        if self.rows.capacity() > 4 * MAX_ROWS {
            self.rows.shrink_to(2 * MAX_ROWS);
        }
    }

    fn forget_oldest(&mut self) {
        self.bytes -= self.rows.pop_front().map_or(0, |row| row.heap_bytes());
        self.first += 1;
    }

    pub fn get(&self, line: u64) -> Option<&Row> {
        self.rows.get(usize::try_from(line.checked_sub(self.first)?).ok()?)
    }

    pub fn rows_from(&self, line: u64) -> impl Iterator<Item = (u64, &Row)> {
        let start = line.clamp(self.first, self.end());
        (start..).zip(self.rows.range((start - self.first) as usize..))
    }
}
