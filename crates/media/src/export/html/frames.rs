//! Screens as JSON for `screens.js`. Each has only its changed rows, and a row is spelled out once.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::io::Write;

use serde::Serialize;
use serde_json::{Value, json};
use shell_use_protocol::{Frame, TextRun};
use shell_use_term::{Color, Pen, Theme, Underline};

/// After that many, earlier rows are forgotten, so that memory does not grow with a recording.
const MAX_KNOWN_ROWS: usize = 100_000;

pub struct FrameWriter<W> {
    out: W,
    /// The page's.
    theme: Theme,
    previous: Option<Frame>,
    /// Each row's hash, and its number.
    rows: HashMap<u64, usize>,
    row_count: usize,
    hasher: RandomState,
    styles: HashMap<String, usize>,
}

impl<W: Write> FrameWriter<W> {
    pub fn begin(mut out: W, theme: Theme) -> io::Result<Self> {
        out.write_all(br#"{"frames":["#)?;
        let (previous, rows, row_count, hasher, styles) = Default::default();
        Ok(Self { out, theme, previous, rows, row_count, hasher, styles })
    }

    /// `[time, columns, rows, cursor, [[y, row]…], style]`. A row is its runs, or the number of an earlier one.
    pub fn add(&mut self, time: f64, frame: Frame) -> io::Result<()> {
        let previous = self.previous.take();
        if previous.as_ref() != Some(&frame) {
            let theme = self.theme.with(frame.dynamic_colors);
            let style = match theme == self.theme {
                true => String::new(),
                false => format!(
                    "color:{};background:{}",
                    Color::Rgb(theme.foreground),
                    Color::Rgb(theme.background)
                ),
            };
            let alike = previous.as_ref().filter(|it| it.dynamic_colors == frame.dynamic_colors);
            let has_changed = |(y, row): &(usize, &Vec<TextRun>)| {
                alike.and_then(|it| it.rows.get(*y)) != Some(row)
            };
            let changed = frame.rows.iter().enumerate().filter(has_changed);
            let changed: Vec<_> = changed.map(|(y, row)| (y, self.row(row, &theme))).collect();
            let cursor = frame.cursor_visible.then_some([frame.cursor.x, frame.cursor.y]);
            self.out.write_all(if previous.is_some() { b"," } else { b"" })?;
            serde_json::to_writer(
                &mut self.out,
                &(time, frame.cols, frame.rows.len(), cursor, changed, style),
            )?;
        }
        self.previous = Some(frame);
        Ok(())
    }

    /// A run is `[text, style]`, and then the width of a glyph that a font may draw in another.
    fn row(&mut self, runs: &[TextRun], theme: &Theme) -> Value {
        let hash = self.hasher.hash_one((runs, theme));
        if let Some(&number) = self.rows.get(&hash) {
            return number.into();
        }
        if self.rows.len() == MAX_KNOWN_ROWS {
            self.rows.clear();
        }
        self.rows.insert(hash, self.row_count);
        self.row_count += 1;
        let run = |run: &TextRun| {
            let count = self.styles.len();
            let style = *self.styles.entry(css(&run.pen, theme)).or_insert(count);
            let text =
                if run.pen.invisible { " ".repeat(run.width.into()) } else { run.text.clone() };
            if run.single && !run.text.is_ascii() {
                json!([text, style, run.width])
            } else {
                json!([text, style])
            }
        };
        runs.iter().map(run).collect()
    }

    /// With the recording's commands and markers.
    pub fn end(mut self, steps: &impl Serialize) -> io::Result<()> {
        let mut styles = Vec::from_iter(self.styles);
        styles.sort_by_key(|&(_, number)| number);
        let styles: Vec<_> = styles.into_iter().map(|(css, _)| css).collect();
        write!(self.out, r#"],"styles":{},"steps":{}}}"#, json!(styles), json!(steps))
    }
}

fn css(pen: &Pen, theme: &Theme) -> String {
    let (fg, bg) = theme.colors(pen);
    let line_style = match pen.underline {
        Underline::None => "",
        Underline::Single => "underline",
        Underline::Double => "underline double",
        Underline::Curly => "underline wavy",
        Underline::Dotted => "underline dotted",
        Underline::Dashed => "underline dashed",
    };
    let strike = if pen.strike { "line-through" } else { "" };
    let line_color = Color::Rgb(theme.resolve(pen.underline_color, fg));
    let declarations = [
        (fg != theme.foreground).then(|| format!("color:{};", Color::Rgb(fg))),
        (bg != theme.background).then(|| format!("background:{};", Color::Rgb(bg))),
        pen.bold.then(|| "font-weight:bold;".into()),
        pen.italic.then(|| "font-style:italic;".into()),
        (pen.strike || !line_style.is_empty())
            .then(|| format!("text-decoration:{strike} {line_style} {line_color};")),
    ];
    declarations.into_iter().flatten().collect()
}
