//! Collects a command's output from the rows that it prints, as a person would have read them.

use super::Output;
use crate::term::{Bookmark, Page, Position, Row, Terminal};

pub struct Capture {
    /// Where the text that has not been collected yet starts.
    next: Position,
    /// The screen at the start, to find what the command draws above that.
    before: Option<Bookmark>,
    /// Where to start over if the alternate page, on which the command began, goes away.
    primary: Option<Position>,
    /// Lines still to pass over: the echo, when no mark says where it ends.
    skip_lines: usize,
    /// There was text below the cursor already, which is not the command's.
    ends_at_cursor: bool,
    output: Output,
}

impl Capture {
    pub fn new(terminal: &Terminal, start: Position, skip_lines: usize) -> Self {
        let view = terminal.page_view(start.page).filter(|_| skip_lines == 0);
        let before = view.as_ref().map(|view| Bookmark::at(view, start));
        let ends_at_cursor =
            view.is_some_and(|view| view.rows_from(start.line + 1).any(|(_, row)| !row.is_blank()));
        let hidden = (start.page == Page::Alternate).then(|| terminal.page_view(Page::Primary));
        let primary = hidden.flatten().map(|view| view.screen.cursor);
        Self { next: start, before, primary, skip_lines, ends_at_cursor, output: Output::default() }
    }

    /// For a resize, after which the rows above can no longer be compared.
    pub fn anchor(&mut self) -> &mut Position {
        self.before = None;
        &mut self.next
    }

    pub fn skip_more(&mut self, lines: usize) {
        self.skip_lines += lines;
    }

    /// Takes the rows that have scrolled off, before the scrollback forgets them.
    pub fn follow(&mut self, terminal: &Terminal) {
        if let Some(primary) = self.primary.filter(|_| terminal.cursor().page == Page::Primary) {
            *self = Self::new(terminal, primary, 0);
        }
        for (line, row) in terminal.scrolled(self.next.page, self.next.line) {
            append(&mut self.output.text, row, self.next.col, &mut self.skip_lines);
            (self.next.line, self.next.col) = (line + 1, 0);
        }
        self.output.enforce_limit();
    }

    /// The output so far.
    pub fn peek(&self, terminal: &Terminal) -> Output {
        self.with_screen(self.output.clone(), terminal)
    }

    pub fn finish(mut self, terminal: &Terminal) -> Output {
        let collected = std::mem::take(&mut self.output);
        let mut output = self.with_screen(collected, terminal);
        output.text.shrink_to_fit();
        output
    }

    fn with_screen(&self, mut output: Output, terminal: &Terminal) -> Output {
        if let Some(view) = terminal.page_view(self.next.page) {
            if let Some(before) = self.before.as_ref().filter(|_| output.gap.is_none()) {
                let mut above = String::new();
                for (_, row) in before.redrawn_above(&view).filter(|(_, row)| !row.is_blank()) {
                    append(&mut above, row, 0, &mut 0);
                }
                output.text.insert_str(0, &above);
            }
            let cursor = view.screen.cursor;
            let end = if self.ends_at_cursor {
                cursor.line + u64::from(cursor.col > 0)
            } else {
                u64::MAX
            };
            let (mut from, mut skip_lines) = (self.next.col, self.skip_lines);
            for (_, row) in view.rows_from(self.next.line).take_while(|&(line, _)| line < end) {
                append(&mut output.text, row, std::mem::take(&mut from), &mut skip_lines);
            }
        }
        output.trim_end();
        output
    }
}

fn append(text: &mut String, row: &Row, from: u16, skip_lines: &mut usize) {
    if *skip_lines > 0 {
        *skip_lines -= usize::from(!row.wrapped);
        return;
    }
    row.push_printed(text, from);
    if !row.wrapped {
        text.push('\n');
    }
}
