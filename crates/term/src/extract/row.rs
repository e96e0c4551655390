//! One row of text that a program may go back to and change.

use std::ops::Range;

use crate::Widths;

const TAB_STOP: usize = 8;

/// The column after a cluster and its width, when it is printed at `col`.
pub fn advance(col: usize, (cluster, width): (&str, u16)) -> usize {
    if cluster.starts_with('\t') {
        (col / TAB_STOP + 1) * TAB_STOP
    } else {
        col + usize::from(width)
    }
}

#[derive(Clone, Default)]
pub struct TextRow {
    /// As it was printed, until something in it is overwritten.
    text: String,
    width: usize,
    pub widths: Widths,
    /// Its line goes on in the next row.
    pub wrapped: bool,
    /// The command has written to it, or ended it with a newline.
    pub used: bool,
    /// A newline has ended it, after so many returns of the program's own.
    pub line_end: Option<usize>,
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

    /// Removes the last cluster as if it had never been printed.
    pub fn take_back(&mut self, bytes: usize, width: usize) {
        self.text.truncate(self.text.len() - bytes);
        self.width -= width;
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
        let before = is_split.then(|| start.0 - self.last_cluster(start.0).0.len());
        self.text.replace_range(before.unwrap_or(start.0)..end.0, text);
        if end.1 > cols.end {
            self.text.insert(before.unwrap_or(start.0) + text.len(), ' ');
        }
        before.into_iter().for_each(|at| self.text.insert(at, ' '));
        (self.width, self.redrawn) = (self.width - cols.len() + width, true);
    }

    fn last_cluster(&self, end: usize) -> (&str, u16) {
        self.widths.clusters(&self.text[..end]).last().unwrap_or_default()
    }

    /// The cluster that ends at `col`, with its width.
    pub fn cluster_before(&self, col: usize) -> Option<(&str, u16)> {
        let (at, reached) = self.boundary(col.min(self.width));
        Some(self.last_cluster(at))
            .filter(|(text, width)| reached == col && *width > 0 && !text.starts_with('\t'))
    }

    /// The offset and column of the first character that starts at `col` or later.
    fn boundary(&self, col: usize) -> (usize, usize) {
        if col == self.width {
            return (self.text.len(), col);
        }
        if self.text.len() == self.width && self.text.is_ascii() {
            return (col, col);
        }
        let (mut at, mut reached) = (0, 0);
        for cluster in self.widths.clusters(&self.text) {
            let next = advance(reached, cluster);
            if reached >= col && next > reached {
                return (at, reached);
            }
            (at, reached) = (at + cluster.0.len(), next);
        }
        (self.text.len(), reached)
    }

    fn expand_tabs(&mut self) {
        while let Some(at) = self.text.find('\t') {
            let col = self.widths.clusters(&self.text[..at]).fold(0, advance);
            self.text.replace_range(at..=at, &" ".repeat(advance(col, ("\t", 1)) - col));
        }
    }
}
