//! Reads one row of a flood straight into the scrollback's form, as `print.rs` would lay it out.

use super::clusters::{JOINER, MAX_COMBINING_MARKS, char_width, needs_joiner};
use super::style::{Cluster, Span};
use super::{Row, Style, printable_length};
use crate::Widths;

/// Whether `c` takes a cell of its own, whatever comes before it.
pub fn starts_a_cell(widths: Widths, c: char) -> bool {
    !c.is_control() && !widths.may_join(c) && char_width(c) > 0
}

/// Its buffers serve for one row after another.
#[derive(Default)]
pub struct RowReader {
    cols: usize,
    widths: Widths,
    /// The text of the last row.
    pub printed: String,
    /// A cluster of the last row has taken other columns than its characters would have by themselves.
    pub has_joined: bool,
    spans: Vec<Span>,
    clusters: Vec<Cluster>,
}

impl RowReader {
    pub fn new(cols: usize, widths: Widths) -> Self {
        Self { cols, widths, ..Self::default() }
    }

    /// `None` unless `text` starts with a whole row of the common kind, and shows how it ends.
    pub fn read(&mut self, text: &mut &str, style: &mut Style) -> Option<Row> {
        self.printed.clear();
        self.spans.clear();
        self.clusters.clear();
        self.has_joined = false;
        // The last cell's place in `printed`, and its width.
        let (mut col, mut last) = (0, (0, 0));
        let wrapped = loop {
            while let Some((next, length)) = style.after_sgr(text.as_bytes()) {
                (*style, *text) = (next, &text[length..]);
            }
            let ascii = printable_length(&text.as_bytes()[..text.len().min(self.cols - col)]);
            if ascii > 0 {
                Span::note(&mut self.spans, col, *style);
                match ascii {
                    1 => self.printed.push(text.as_bytes()[0].into()),
                    _ => self.printed.push_str(&text[..ascii]),
                }
                (*text, col, last) = (&text[ascii..], col + ascii, (self.printed.len() - 1, 1));
                continue;
            }
            // Most of Chinese and Japanese: three bytes and two columns each, which never join.
            let ideographs = text.as_bytes().as_chunks::<3>().0.iter().take((self.cols - col) / 2);
            let count = ideographs
                .take_while(|it| matches!(it, [0xe5..=0xe9, ..] | [0xe4, 0xb8..=0xbf, _]))
                .count();
            if count > 0 {
                Span::note(&mut self.spans, col, *style);
                self.printed.push_str(&text[..3 * count]);
                (*text, col, last) =
                    (&text[3 * count..], col + 2 * count, (self.printed.len() - 3, 2));
                continue;
            }
            let c = text.chars().next()?;
            if c.is_control() {
                *text = text.strip_prefix("\r\n")?;
                if col < self.cols {
                    Span::note(&mut self.spans, col, *Style::plain());
                }
                break false;
            }
            let width = usize::from(char_width(c));
            let cluster = &self.printed[last.0..];
            let may_join = width == 0
                || self.widths.may_join(c) && (!needs_joiner(c) || cluster.ends_with(JOINER));
            if let Some(new) = may_join.then(|| self.widths.joined_width(cluster, c)).flatten() {
                col -= last.1;
                self.join(c, col, last, new)?;
                (col, last.1) = (col + usize::from(new), new.into());
            } else {
                if col < self.cols {
                    Span::note(&mut self.spans, col, *style);
                }
                if col + width > self.cols {
                    break true;
                }
                (col, last) = (col + width, (self.printed.len(), width));
                self.printed.push(c);
            }
            *text = &text[c.len_utf8()..];
        };
        Some(Row::new(&self.printed, &self.spans, &self.clusters, wrapped))
    }

    /// Adds `c` to the last cell, which is at `col` and gets this `width`. Fails if there is no such
    /// cell, or it would shrink or wrap.
    fn join(
        &mut self,
        c: char,
        col: usize,
        (start, old): (usize, usize),
        width: u16,
    ) -> Option<()> {
        self.printed.push(c);
        let cluster = &self.printed[start..];
        let new = usize::from(width);
        if old == 0 || new < old || col + new > self.cols || cluster.len() > MAX_COMBINING_MARKS {
            return None;
        }
        self.has_joined |= new != old || char_width(c) > 0;
        let mut widths = cluster.chars().map(char_width);
        if widths.next() != Some(width) || widths.any(|it| it > 0) {
            self.clusters.pop_if(|last| usize::from(last.col) == col);
            self.clusters.push(Cluster { col: col as u16, width, bytes: cluster.len() as u16 });
        }
        Some(())
    }
}
