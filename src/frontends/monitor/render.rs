//! A frame in its border, as one string of text and escape sequences for each row.

use std::ops::Range;

use shell_use_protocol::{Frame, TextRun};
use shell_use_term::{Color, Pen, Point, Underline};
use unicode_width::UnicodeWidthChar;

use super::viewport::Viewport;

const PLAIN: &str = "\x1b[0m";
const FAINT: &str = "\x1b[0;2m";

#[derive(Default, PartialEq)]
pub struct RenderedFrame {
    pub lines: Vec<String>,
    pub cursor: Option<Point>,
}

pub fn render(frame: &Frame, viewport: &Viewport, header: &str, footer: &str) -> RenderedFrame {
    let Viewport { cols, rows } = viewport;
    let mut lines = vec![border_line('╭', header, '╮', cols.len())];
    lines.extend(rows.clone().map(|y| row(&frame.rows[usize::from(y)], cols)));
    lines.push(border_line('╰', footer, '╯', cols.len()));
    let Point { x, y } = frame.cursor;
    let cursor =
        frame.cursor_visible.then(|| Point { x: x - cols.start + 1, y: y - rows.start + 1 });
    RenderedFrame { lines, cursor }
}

/// Whatever a program sent stays text.
fn printable(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| !c.is_control())
}

fn border_line(left: char, label: &str, right: char, width: usize) -> String {
    let (mut room, mut shown) = (width, String::new());
    for c in printable(&format!(" {label} ")) {
        let Some(rest) = room.checked_sub(c.width().unwrap_or(0)) else { break };
        shown.push(c);
        room = rest;
    }
    format!("{FAINT}{left}{PLAIN}{shown}{FAINT}{}{right}", "─".repeat(room))
}

fn row(runs: &[TextRun], cols: &Range<u16>) -> String {
    let mut line = format!("{FAINT}│");
    for run in runs {
        let mut glyphs = run.glyphs();
        glyphs.retain(|&(x, width, _)| x >= cols.start && x + width <= cols.end);
        let Some(&(x, ..)) = glyphs.first() else { continue };
        // Each run is placed, since terminals disagree on the width of some glyphs.
        line += &format!("\x1b[{}G{}", x - cols.start + 2, style(run.pen));
        line.extend(glyphs.iter().flat_map(|(.., text)| printable(text)));
    }
    line + &format!("\x1b[{}G{FAINT}│", cols.len() + 2)
}

fn style(pen: Pen) -> String {
    let flags = [
        (pen.bold, ";1"),
        (pen.dim, ";2"),
        (pen.italic, ";3"),
        (pen.underline != Underline::None, ";4"),
        (pen.inverse, ";7"),
        (pen.invisible, ";8"),
        (pen.strike, ";9"),
    ];
    let flags: String = flags.iter().filter(|(on, _)| *on).map(|(_, code)| *code).collect();
    let mut style = format!("\x1b[0{flags}{}{}m", color(pen.fg, 30), color(pen.bg, 40));
    // Each in a sequence of its own, so that a terminal that does not know them drops nothing else.
    if !matches!(pen.underline, Underline::None | Underline::Single) {
        style += &format!("\x1b[4:{}m", pen.underline as u8);
    }
    match pen.underline_color {
        Color::Default => style,
        Color::Indexed(index) => format!("{style}\x1b[58:5:{index}m"),
        Color::Rgb([r, g, b]) => format!("{style}\x1b[58:2::{r}:{g}:{b}m"),
    }
}

/// `black` is the layer's first SGR code.
fn color(color: Color, black: u8) -> String {
    match color {
        Color::Default => String::new(),
        Color::Indexed(index @ 0..8) => format!(";{}", black + index),
        Color::Indexed(index @ 8..16) => format!(";{}", black + 60 + index - 8),
        Color::Indexed(index) => format!(";{};5;{index}", black + 8),
        Color::Rgb([r, g, b]) => format!(";{};2;{r};{g};{b}", black + 8),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(text: &str, width: u16, single: bool) -> TextRun {
        TextRun { x: 0, width, text: text.into(), single, pen: Pen::default() }
    }

    #[test]
    fn control_characters_are_not_drawn() {
        let text = "a\x1b]0;b\x07\u{9b}c";
        assert!(border_line('<', text, '>', 20).contains(" a]0;bc "));
        assert!(row(&[run(text, 9, false)], &(0..20)).contains("a]0;bc"));
    }

    #[test]
    fn a_wide_glyph_that_the_border_would_cut_is_left_out() {
        let shows = |cols| row(&[run("世", 2, true)], &cols).contains('世');
        assert_eq!([shows(0..2), shows(0..1), shows(1..3)], [true, false, false]);
    }
}
