//! What there is to draw, whatever it is drawn on.

use shell_use_protocol::Frame;
use shell_use_term::{Pen, Rgb, Theme, Underline, Widths, mix};
use tiny_skia::PathBuilder;

use super::layout::{Layout, TITLE_BAR};
use super::{BASELINE, CELL_HEIGHT, CELL_WIDTH, PictureStyle, Shape, shapes};

const BUTTONS: [Rgb; 3] = [[0xff, 0x5f, 0x57], [0xfe, 0xbc, 0x2e], [0x28, 0xc8, 0x40]];
/// The cells that the buttons take, and as many again to keep the title in the middle.
const BUTTON_CELLS: u16 = 14;

pub struct PlacedGlyph {
    /// In pixels.
    pub x: u32,
    pub cells: u16,
    pub text: String,
    /// It is several cells' text, of a script whose letters join.
    pub is_word: bool,
    /// `None` for text that is there only to be selected.
    pub color: Option<Rgb>,
    pub bold: bool,
    pub italic: bool,
}

impl PlacedGlyph {
    /// All that decides its outline.
    pub fn key(&self) -> GlyphKey {
        (self.text.clone(), self.cells, self.bold, self.italic)
    }
}

pub type GlyphKey = (String, u16, bool, bool);

/// A strip across the picture. Shapes come first, each placed by the offset in pixels beside it.
#[derive(Default)]
pub struct Strip {
    pub shapes: Vec<((u32, u32), Shape, Rgb)>,
    /// The top of the glyphs' cells.
    pub text_top: u32,
    pub glyphs: Vec<PlacedGlyph>,
}

pub fn title<'a>(frame: &'a Frame, style: &'a PictureStyle) -> &'a str {
    style.title.as_deref().or(frame.title.as_deref()).unwrap_or_default()
}

pub fn title_bar_color(theme: &Theme) -> Rgb {
    mix(theme.foreground, theme.background, if theme.is_light() { 31 } else { 26 })
}

/// What lies on the bar of a window that has `cols` columns.
pub fn title_bar(title: &str, cols: u16, theme: &Theme, layout: &Layout) -> Strip {
    let (width, _) = layout.dimensions(cols, 0);
    let mut strip =
        Strip { text_top: (layout.title_bar - layout.cell_height) / 2, ..Strip::default() };
    let places =
        (18..).step_by(20).map(|x| layout.pixels(x)).take_while(|x| x + layout.pixels(6) < width);
    for (x, color) in places.zip(BUTTONS) {
        let button = PathBuilder::from_circle(0.0, 0.0, 6.0).map(Shape::Fill);
        strip
            .shapes
            .extend(button.map(|button| ((x, layout.pixels(TITLE_BAR / 2)), button, color)));
    }
    let (room, mut used) = (cols.saturating_sub(BUTTON_CELLS), 0);
    let color = Some(mix(theme.foreground, title_bar_color(theme), 190));
    for (text, cells) in
        Widths::Grapheme.clusters(&title.replace(char::is_control, " ")).filter(|it| it.1 > 0)
    {
        if used + cells > room {
            strip.glyphs.last_mut().into_iter().for_each(|last| last.text = "…".into());
            break;
        }
        let x = u32::from(used) * layout.cell_width;
        let (text, is_word, bold, italic) = (text.into(), false, false, false);
        strip.glyphs.push(PlacedGlyph { x, cells, text, is_word, color, bold, italic });
        used += cells;
    }
    strip
        .glyphs
        .iter_mut()
        .for_each(|it| it.x += (width - u32::from(used) * layout.cell_width) / 2);
    Strip { glyphs: join_words(strip.glyphs, layout), ..strip }
}

/// Row `y` of the frame, drawn at `top`.
pub fn row(frame: &Frame, y: usize, top: u32, theme: &Theme, layout: &Layout) -> Strip {
    let origin = |col: u16| (layout.left(col), top);
    let block = |cells: u16| Shape::Rect([0, 0, u32::from(cells) * CELL_WIDTH, CELL_HEIGHT]);
    let mut cursor = frame.cursor_in_row(y);
    let (mut strip, mut marks) = (Strip { text_top: top, ..Strip::default() }, Vec::new());
    for run in &frame.rows[y] {
        let (fg, bg) = theme.colors(&run.pen);
        if bg != theme.background {
            strip.shapes.push((origin(run.x), block(run.width), bg));
        }
        for (col, cells, text) in run.glyphs() {
            let (mut fg, mut bg) = (fg, bg);
            if cursor.take_if(|at| (col..col + cells).contains(at)).is_some() {
                (fg, bg) = (bg, theme.cursor.unwrap_or(fg));
                strip.shapes.push((origin(col), block(cells), bg));
            }
            let text = if run.pen.invisible { " " } else { text };
            let drawn = text.parse().ok().and_then(shapes::of);
            let color = drawn.is_none().then_some(fg);
            if let Some((shapes, coverage)) = drawn {
                marks.extend(
                    shapes.into_iter().map(|shape| (origin(col), shape, mix(fg, bg, coverage))),
                );
            }
            let (x, text, bold, italic) =
                (origin(col).0, text.into(), run.pen.bold, run.pen.italic);
            strip.glyphs.push(PlacedGlyph { x, cells, text, is_word: false, color, bold, italic });
        }
        if !run.pen.invisible {
            let lines = decorations(
                &run.pen,
                u32::from(run.width) * CELL_WIDTH,
                theme.resolve(run.pen.underline_color, fg),
                fg,
            );
            marks.extend(lines.map(|(shape, color)| (origin(run.x), shape, color)));
        }
    }
    strip.shapes.extend(
        cursor.map(|col| (origin(col), block(1), theme.cursor.unwrap_or(theme.foreground))),
    );
    strip.shapes.extend(marks);
    Strip { glyphs: join_words(strip.glyphs, layout), ..strip }
}

/// A number for each script that is shaped by the word, and whether it is written from the right.
fn joining_script(text: &str) -> Option<(u32, bool)> {
    match text.chars().next().filter(|&c| c.is_alphabetic() || "،؛؟".contains(c))? {
        '\u{590}'..='\u{5ff}' => Some((0, true)),
        '\u{600}'..='\u{6ff}' | '\u{750}'..='\u{77f}' => Some((1, true)),
        // From Devanagari to Sinhala, each has a block of 128.
        c @ '\u{900}'..='\u{dff}' => Some((u32::from(c) / 128, false)),
        _ => None,
    }
}

/// Words that are written from the right are also joined across a space, to be read in their order.
fn join_words(glyphs: Vec<PlacedGlyph>, layout: &Layout) -> Vec<PlacedGlyph> {
    let mut joined: Vec<PlacedGlyph> = Vec::with_capacity(glyphs.len());
    for glyph in glyphs {
        let script = joining_script(&glyph.text);
        let has_space =
            script.is_some_and(|it| it.1) && joined.last().is_some_and(|it| it.text == " ");
        let start = joined.len().checked_sub(1 + usize::from(has_space)).filter(|&start| {
            let word = &joined[start];
            script.is_some()
                && joining_script(&word.text) == script
                && (word.color, word.bold, word.italic) == (glyph.color, glyph.bold, glyph.italic)
                && word.x + u32::from(word.cells + u16::from(has_space)) * layout.cell_width
                    == glyph.x
        });
        joined.push(glyph);
        if let Some(start) = start {
            for next in joined.split_off(start + 1) {
                let word = &mut joined[start];
                word.text += &next.text;
                (word.cells, word.is_word) = (word.cells + next.cells, true);
            }
        }
    }
    joined
}

/// A run's underline and strike.
fn decorations(
    pen: &Pen,
    width: u32,
    underline_color: Rgb,
    color: Rgb,
) -> impl Iterator<Item = (Shape, Rgb)> {
    let y = BASELINE as u32 + 2;
    let broken = |step: usize, length: u32| {
        (0..width).step_by(step).map(|x| Shape::Rect([x, y, length, 1])).collect()
    };
    let underline = match pen.underline {
        Underline::None => Vec::new(),
        Underline::Single => vec![Shape::Rect([0, y, width, 1])],
        Underline::Double => vec![Shape::Rect([0, y, width, 1]), Shape::Rect([0, y + 2, width, 1])],
        Underline::Dotted => broken(2, 1),
        Underline::Dashed => broken(5, 3),
        Underline::Curly => {
            let (mut wave, middle) = (PathBuilder::new(), y as f32 + 1.0);
            wave.move_to(0.0, middle);
            for (x, swing) in (0..width).step_by(5).zip([-3.0, 3.0].into_iter().cycle()) {
                wave.quad_to(x as f32 + 2.5, middle + swing, x as f32 + 5.0, middle);
            }
            wave.finish().map(Shape::Stroke).into_iter().collect()
        }
    };
    let strike = pen.strike.then_some((Shape::Rect([0, CELL_HEIGHT / 2, width, 1]), color));
    underline.into_iter().map(move |shape| (shape, underline_color)).chain(strike)
}
