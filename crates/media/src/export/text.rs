//! A transcript: every line that the terminal showed, with no limit of scrollback.

use std::io;
use std::io::Write;

use shell_use_term::{Page, Position, Row, Terminal};

use super::clip::Clip;
use crate::cast::EventKind;

pub fn write(clip: &mut Clip, out: impl Write) -> anyhow::Result<()> {
    let mut terminal = clip.terminal();
    let mut lines = LineWriter { out, line: String::new(), blanks: 0 };
    // The first row that is still to be written, once the clip has begun.
    let mut next = None;
    clip.play(|timed| {
        if !timed.is_early && next.is_none() {
            next = terminal.page_view(Page::Primary).map(|view| {
                let cursor = view.screen.cursor;
                Position { line: view.line_start(cursor.line), col: 0, ..cursor }
            });
        }
        if timed.is_early
            && let Some(from) = next.take()
            && let Some(view) = terminal.page_view(Page::Primary)
        {
            // What is hidden starts on the cursor's line.
            let end = view.line_start(view.screen.cursor.line);
            view.rows_from(from.line)
                .take_while(|it| it.0 < end)
                .try_for_each(|it| lines.add(it.1))?;
        }
        match timed.event.kind {
            EventKind::Output(text) => {
                let mut text = text.as_str();
                while !text.is_empty() {
                    terminal.feed(&mut text);
                    lines.add_scrolled(&terminal, next.as_mut())?;
                }
                terminal.take_replies();
            }
            EventKind::Resize(size) => {
                // Only a start in the middle of the screen has to follow its text.
                let top = terminal.page_view(Page::Primary).map_or(0, |view| view.screen.top);
                terminal.resize(size, next.iter_mut().filter(|next| next.line > top).collect());
                lines.add_scrolled(&terminal, next.as_mut())?;
            }
            _ => {}
        }
        anyhow::Ok(())
    })?;

    // A full-screen program leaves no lines behind, so it shows only if the clip ends in it.
    for (page, from) in [(Page::Primary, next.map(|next| next.line)), (Page::Alternate, None)] {
        let Some(view) = terminal.page_view(page) else { continue };
        view.rows_from(from.unwrap_or(view.screen.top)).try_for_each(|(_, row)| lines.add(row))?;
        lines.end_line()?;
        lines.blanks = 0;
    }
    Ok(())
}

struct LineWriter<W> {
    out: W,
    /// The rows so far of a line that wraps.
    line: String,
    /// Held back, so that none are written at the end.
    blanks: usize,
}

impl<W: Write> LineWriter<W> {
    fn add_scrolled(&mut self, terminal: &Terminal, next: Option<&mut Position>) -> io::Result<()> {
        let Some(next) = next else { return Ok(()) };
        for (line, row) in terminal.scrolled(Page::Primary, next.line) {
            self.add(row)?;
            next.line = line + 1;
        }
        Ok(())
    }

    fn add(&mut self, row: &Row) -> io::Result<()> {
        row.push_printed(&mut self.line, 0);
        if row.wrapped { Ok(()) } else { self.end_line() }
    }

    fn end_line(&mut self) -> io::Result<()> {
        match self.line.trim_end_matches([' ', '\t']) {
            "" => self.blanks += 1,
            text => writeln!(self.out, "{}{text}", "\n".repeat(std::mem::take(&mut self.blanks)))?,
        }
        self.line.clear();
        Ok(())
    }
}
