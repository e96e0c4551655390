//! One row of text that a program may go back to and change.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

const TAB_STOP: usize = 8;

/// The column after `c`, when it is printed at `col`.
pub fn advance(col: usize, c: char) -> usize {
    if c == '\t' { (col / TAB_STOP + 1) * TAB_STOP } else { col + c.width().unwrap_or(0) }
}

#[derive(Clone, Default)]
pub struct TextRow {
    /// As it was printed, until something in it is overwritten.
    text: String,
    width: usize,
    /// Its line goes on in the next row.
    pub wrapped: bool,
    /// The command has written to it, or ended it with a newline.
    pub used: bool,
    /// Blanks at its end were there to cover older text.
    pub redrawn: bool,
}

impl TextRow {
    pub fn width(&self) -> usize {
        self.width
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Puts `text` over the columns that it takes.
    pub fn write(&mut self, cols: Range<usize>, text: &str) {
        self.used = true;
        if cols.start < self.width {
            return self.replace(cols.clone(), text, cols.len());
        }
        self.text.extend(std::iter::repeat_n(' ', cols.start - self.width));
        self.text.push_str(text);
        self.width = cols.end;
    }

    pub fn erase(&mut self, cols: Range<usize>) {
        if cols.end < self.width {
            return self.replace(cols.clone(), &" ".repeat(cols.len()), cols.len());
        }
        self.wrapped = false;
        self.delete(cols);
    }

    /// What follows moves left.
    pub fn delete(&mut self, cols: Range<usize>) {
        self.replace(cols, "", 0);
        self.redrawn &= self.width > 0;
    }

    /// What follows moves right.
    pub fn insert_blanks(&mut self, col: usize, count: usize) {
        self.replace(col..col, &" ".repeat(count), count);
    }

    fn replace(&mut self, cols: Range<usize>, text: &str, width: usize) {
        if cols.start >= self.width {
            return;
        }
        if cols.start == 0 && cols.end >= self.width {
            text.clone_into(&mut self.text);
            (self.width, self.redrawn) = (width, true);
            return;
        }
        self.expand_tabs();
        let cols = cols.start..cols.end.min(self.width);
        let (start, end) = (self.boundary(cols.start), self.boundary(cols.end));
        // What is left of a wide character becomes a blank.
        let is_split = start.1 > cols.start;
        let before = is_split.then(|| self.text[..start.0].rfind(|c| advance(0, c) > 0)).flatten();
        self.text.replace_range(before.unwrap_or(start.0)..end.0, text);
        if end.1 > cols.end {
            self.text.insert(before.unwrap_or(start.0) + text.len(), ' ');
        }
        before.into_iter().for_each(|at| self.text.insert(at, ' '));
        (self.width, self.redrawn) = (self.width - cols.len() + width, true);
    }

    /// The offset and column of the first character that starts at `col` or later.
    fn boundary(&self, col: usize) -> (usize, usize) {
        if col == self.width {
            return (self.text.len(), col);
        }
        if self.text.len() == self.width && self.text.is_ascii() {
            return (col, col);
        }
        let mut reached = 0;
        for (at, c) in self.text.char_indices() {
            let next = advance(reached, c);
            if reached >= col && next > reached {
                return (at, reached);
            }
            reached = next;
        }
        (self.text.len(), reached)
    }

    fn expand_tabs(&mut self) {
        while let Some(at) = self.text.find('\t') {
            let col = self.text[..at].chars().fold(0, advance);
            self.text.replace_range(at..=at, &" ".repeat(advance(col, '\t') - col));
        }
    }
}
