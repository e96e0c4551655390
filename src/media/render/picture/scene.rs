//! What there is to draw, in pixels, whatever it is drawn on.

use tiny_skia::PathBuilder;
use unicode_width::UnicodeWidthChar;

use super::theme::{Palette, mix};
use super::{BASELINE, CELL_HEIGHT, CELL_WIDTH, MARGIN, Painter, Shape, TITLE_BAR, shapes};
use crate::protocol::{Frame, Pen, Rgb, Underline};

const BUTTONS: [Rgb; 3] = [[0xff, 0x5f, 0x57], [0xfe, 0xbc, 0x2e], [0x28, 0xc8, 0x40]];
/// The cells that the buttons take, and as many again to keep the title in the middle.
const BUTTON_CELLS: usize = 14;

pub struct PlacedGlyph {
    pub x: u32,
    pub cells: u16,
    pub text: String,
    /// `None` for text that is there only to be selected.
    pub color: Option<Rgb>,
    pub bold: bool,
    pub italic: bool,
}

/// A strip across the picture. Shapes come first, each placed by the offset beside it.
#[derive(Default)]
pub struct Strip {
    pub shapes: Vec<((u32, u32), Shape, Rgb)>,
    /// The top of the glyphs' cells.
    pub text_top: u32,
    pub glyphs: Vec<PlacedGlyph>,
}

pub fn row_top(y: usize) -> u32 {
    TITLE_BAR + MARGIN + y as u32 * CELL_HEIGHT
}

pub fn title_bar(frame: &Frame, palette: &Palette) -> Strip {
    let (width, _) = Painter::dimensions(frame.cols, 0);
    let mut strip = Strip { text_top: (TITLE_BAR - CELL_HEIGHT) / 2, ..Strip::default() };
    strip.shapes.push(((0, 0), Shape::Rect([0, 0, width, TITLE_BAR]), palette.title_bar));
    for (x, color) in (MARGIN + 6..width - 6).step_by(20).zip(BUTTONS) {
        let button = PathBuilder::from_circle(0.0, 0.0, 6.0).map(Shape::Fill);
        strip.shapes.extend(button.map(|button| ((x, TITLE_BAR / 2), button, color)));
    }
    let room = usize::from(frame.cols).saturating_sub(BUTTON_CELLS) as u16;
    let (color, mut used) = (Some(mix(palette.foreground, palette.title_bar, 190)), 0);
    for c in frame.title.iter().flat_map(|title| title.chars()).filter(|_| room > 0) {
        match (c.width().unwrap_or(0) as u16, strip.glyphs.last_mut()) {
            (0, last) => last.into_iter().for_each(|last| last.text.push(c)),
            (cells, last) if used + cells > room => {
                last.into_iter().for_each(|last| last.text = "…".into());
                break;
            }
            (cells, _) => {
                let x = u32::from(used) * CELL_WIDTH;
                strip.glyphs.push(PlacedGlyph {
                    x,
                    cells,
                    text: c.into(),
                    color,
                    bold: false,
                    italic: false,
                });
                used += cells;
            }
        }
    }
    strip.glyphs.iter_mut().for_each(|glyph| glyph.x += (width - u32::from(used) * CELL_WIDTH) / 2);
    strip
}

pub fn row(frame: &Frame, y: usize, palette: &Palette) -> Strip {
    let top = row_top(y);
    let origin = |col: u16| (MARGIN + u32::from(col) * CELL_WIDTH, top);
    let block = |cells: u16| Shape::Rect([0, 0, u32::from(cells) * CELL_WIDTH, CELL_HEIGHT]);
    let mut cursor = frame.cursor_in_row(y);
    let (mut strip, mut marks) = (Strip { text_top: top, ..Strip::default() }, Vec::new());
    for run in &frame.rows[y] {
        let (fg, bg) = palette.colors(&run.pen);
        if bg != palette.background {
            strip.shapes.push((origin(run.x), block(run.width), bg));
        }
        for (col, cells, text) in run.glyphs() {
            let (mut fg, mut bg) = (fg, bg);
            if cursor.take_if(|at| (col..col + cells).contains(at)).is_some() {
                strip.shapes.push((origin(col), block(cells), fg));
                (fg, bg) = (bg, fg);
            }
            let text = if run.pen.invisible { " " } else { text };
            let drawn = text.parse().ok().and_then(shapes::of);
            let color = drawn.is_none().then_some(fg);
            if let Some((shapes, coverage)) = drawn {
                marks.extend(
                    shapes.into_iter().map(|shape| (origin(col), shape, mix(fg, bg, coverage))),
                );
            }
            let (bold, italic) = (run.pen.bold, run.pen.italic);
            strip.glyphs.push(PlacedGlyph {
                x: origin(col).0,
                cells,
                text: text.into(),
                color,
                bold,
                italic,
            });
        }
        if !run.pen.invisible {
            let lines = decorations(
                &run.pen,
                u32::from(run.width) * CELL_WIDTH,
                palette.resolve(run.pen.underline_color, fg),
                fg,
            );
            marks.extend(lines.map(|(shape, color)| (origin(run.x), shape, color)));
        }
    }
    strip.shapes.extend(cursor.map(|col| (origin(col), block(1), palette.foreground)));
    strip.shapes.extend(marks);
    strip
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
