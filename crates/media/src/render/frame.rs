//! From a screen to the frame that is sent or drawn.

use shell_use_protocol::{Frame, TextRun};
use shell_use_term::{Attribute, Pen, Point, Row, Style, Terminal, View};

/// With `full`, the scrollback comes above the screen.
pub fn frame(terminal: &Terminal, view: &View<'_>, full: bool) -> Frame {
    let (screen, start) = (&view.screen, view.start(full));
    let cols = screen.size.cols();
    Frame {
        cols,
        rows: view.rows_from(start).map(|(_, row)| runs(row, cols, terminal)).collect(),
        cursor: Point { y: (screen.cursor.line - start) as u16, ..screen.cursor_point() },
        cursor_visible: screen.cursor_visible,
        title: terminal.title().map(String::from),
        theme: terminal.settings().theme,
        dynamic_colors: terminal.dynamic_colors(),
    }
}

fn runs(row: &Row, cols: u16, terminal: &Terminal) -> Vec<TextRun> {
    let texts = row.cell_texts(cols);
    let mut runs: Vec<TextRun> = Vec::new();
    for (x, text) in (0..).zip(&texts).filter(|(_, text)| !text.is_empty()) {
        let width = if texts.get(usize::from(x) + 1) == Some(&"") { 2 } else { 1 };
        let (mut pen, single) = (pen(row.style_at(x)), width > 1 || text.chars().nth(1).is_some());
        for color in [&mut pen.fg, &mut pen.bg, &mut pen.underline_color] {
            *color = terminal.redefined(*color);
        }
        let text = text.replace(char::is_control, "");
        match runs.last_mut() {
            Some(run) if !single && !run.single && run.pen == pen => {
                run.text += &text;
                run.width += 1;
            }
            _ => runs.push(TextRun { x, width, text, single, pen }),
        }
    }
    if let Some(last) = runs.last_mut().filter(|run| !run.single && run.pen == Pen::default()) {
        let kept = last.text.trim_end_matches(' ').len();
        last.width -= (last.text.len() - kept) as u16;
        last.text.truncate(kept);
    }
    runs.retain(|run| run.width > 0);
    runs
}

pub(super) fn pen(style: &Style) -> Pen {
    Pen {
        fg: style.fg,
        bg: style.bg,
        underline_color: style.underline_color,
        underline: style.underline_style(),
        bold: style.has(Attribute::Bold),
        dim: style.has(Attribute::Dim),
        italic: style.has(Attribute::Italic),
        inverse: style.has(Attribute::Inverse),
        invisible: style.has(Attribute::Invisible),
        strike: style.has(Attribute::Strike),
    }
}
