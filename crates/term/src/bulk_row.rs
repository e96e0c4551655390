//! Reads one row of a flood straight into the scrollback's form, as `print.rs` would lay it out.

use super::clusters::{JOINER, MAX_COMBINING_MARKS, char_width, needs_joiner};
use super::style::{Cluster, Span};
use super::{Row, Style, printable_length};
use crate::Widths;

/// Whether `c` takes a cell of its own, whatever comes before it.
pub fn starts_a_cell(widths: Widths, c: char) -> bool {
    !c.is_control() && !widths.may_join(c) && char_width(c) > 0
}

/// Most of Chinese and Japanese: three bytes and two columns each, which never join.
fn count_ideographs(text: &str, most: usize) -> usize {
    let is_ideograph = |it: &&[u8; 3]| matches!(u16::from_be_bytes([it[0], it[1]]), 0xe4b8..0xea00);
    text.as_bytes().as_chunks().0.iter().take(most).take_while(is_ideograph).count()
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
    /// Also gives the text and the style after it.
    pub fn read<'a>(
        &mut self,
        mut text: &'a str,
        mut style: Style,
    ) -> Option<(Row, &'a str, Style)> {
        self.printed.clear();
        self.spans.clear();
        self.clusters.clear();
        self.has_joined = false;
        // The last cell's place in `printed`, and its width.
        let (mut col, mut last) = (0, (0, 0));
        let mut is_style_new = true;
        let wrapped = loop {
            while let Some((next, length)) = style.after_sgr(text.as_bytes()) {
                (style, text, is_style_new) = (next, &text[length..], true);
            }
            // It holds from here, unless what follows joins the last cell or ends the row.
            let mut note_style = |spans: &mut Vec<Span>| {
                if std::mem::take(&mut is_style_new) {
                    Span::note(spans, col, style);
                }
            };
            let room = self.cols - col;
            if let ([byte @ b' '..=b'~', rest @ ..], 1..) = (text.as_bytes(), room) {
                note_style(&mut self.spans);
                // Dense colour has a sequence after every character.
                let count = if rest.first() == Some(&0x1b) {
                    self.printed.push(char::from(*byte));
                    1
                } else {
                    let count = printable_length(&text.as_bytes()[..text.len().min(room)]);
                    self.printed.push_str(&text[..count]);
                    count
                };
                (text, col, last) = (&text[count..], col + count, (self.printed.len() - 1, 1));
                continue;
            }
            let count = count_ideographs(text, room / 2);
            if count > 0 {
                note_style(&mut self.spans);
                self.printed.push_str(&text[..3 * count]);
                (text, col, last) =
                    (&text[3 * count..], col + 2 * count, (self.printed.len() - 3, 2));
                continue;
            }
            let c = text.chars().next()?;
            if c.is_control() {
                text = text.strip_prefix("\r\n")?;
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
                    note_style(&mut self.spans);
                }
                if col + width > self.cols {
                    break true;
                }
                (col, last) = (col + width, (self.printed.len(), width));
                self.printed.push(c);
            }
            text = &text[c.len_utf8()..];
        };
        Some((Row::new(&self.printed, &self.spans, &self.clusters, wrapped), text, style))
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
