//! What there is to draw, in pixels, whatever it is drawn on.

use tiny_skia::PathBuilder;
use unicode_width::UnicodeWidthChar;

use super::theme::{Palette, mix};
use super::{BASELINE, CELL_HEIGHT, CELL_WIDTH, MARGIN, Painter, Shape, TITLE_BAR, shapes};
use crate::protocol::{Frame, Pen, Rgb, Underline};

const BUTTONS: [Rgb; 3] = [[0xff, 0x5f, 0x57], [0xfe, 0xbc, 0x2e], [0x28, 0xc8, 0x40]];
/// The cells that the buttons take, and as many again to keep the title in the middle.
const BUTTON_CELLS: usize = 14;

pub struct Glyph {
    pub x: u32,
    pub cells: u16,
    pub text: String,
    /// `None` for text that is there only to be selected.
    pub ink: Option<Rgb>,
    pub bold: bool,
    pub italic: bool,
}

/// A band across the picture. Shapes come first, each placed by the offset beside it.
#[derive(Default)]
pub struct Band {
    pub shapes: Vec<((u32, u32), Shape, Rgb)>,
    /// The top of the glyphs' cells.
    pub text_top: u32,
    pub glyphs: Vec<Glyph>,
}

pub fn row_top(y: usize) -> u32 {
    TITLE_BAR + MARGIN + y as u32 * CELL_HEIGHT
}

pub fn title_bar(frame: &Frame, palette: &Palette) -> Band {
    let (width, _) = Painter::dimensions(frame.cols, 0);
    let mut band = Band { text_top: (TITLE_BAR - CELL_HEIGHT) / 2, ..Band::default() };
    band.shapes.push(((0, 0), Shape::Rect([0, 0, width, TITLE_BAR]), palette.title_bar));
    for (x, ink) in (MARGIN + 6..width - 6).step_by(20).zip(BUTTONS) {
        let button = PathBuilder::from_circle(0.0, 0.0, 6.0).map(Shape::Fill);
        band.shapes.extend(button.map(|button| ((x, TITLE_BAR / 2), button, ink)));
    }
    let room = usize::from(frame.cols).saturating_sub(BUTTON_CELLS) as u16;
    let (ink, mut used) = (Some(mix(palette.foreground, palette.title_bar, 190)), 0);
    for c in frame.title.iter().flat_map(|title| title.chars()).filter(|_| room > 0) {
        match (c.width().unwrap_or(0) as u16, band.glyphs.last_mut()) {
            (0, last) => last.into_iter().for_each(|last| last.text.push(c)),
            (cells, last) if used + cells > room => {
                last.into_iter().for_each(|last| last.text = "…".into());
                break;
            }
            (cells, _) => {
                let x = u32::from(used) * CELL_WIDTH;
                band.glyphs.push(Glyph {
                    x,
                    cells,
                    text: c.into(),
                    ink,
                    bold: false,
                    italic: false,
                });
                used += cells;
            }
        }
    }
    band.glyphs.iter_mut().for_each(|glyph| glyph.x += (width - u32::from(used) * CELL_WIDTH) / 2);
    band
}

pub fn row(frame: &Frame, y: usize, palette: &Palette) -> Band {
    let top = row_top(y);
    let origin = |col: u16| (MARGIN + u32::from(col) * CELL_WIDTH, top);
    let block = |cells: u16| Shape::Rect([0, 0, u32::from(cells) * CELL_WIDTH, CELL_HEIGHT]);
    let mut cursor = frame.cursor_in_row(y);
    let (mut band, mut marks) = (Band { text_top: top, ..Band::default() }, Vec::new());
    for run in &frame.rows[y] {
        let (fg, bg) = palette.inks(&run.pen);
        if bg != palette.background {
            band.shapes.push((origin(run.x), block(run.width), bg));
        }
        for (col, cells, text) in run.glyphs() {
            let (mut fg, mut bg) = (fg, bg);
            if cursor.take_if(|at| (col..col + cells).contains(at)).is_some() {
                band.shapes.push((origin(col), block(cells), fg));
                (fg, bg) = (bg, fg);
            }
            let text = if run.pen.invisible { " " } else { text };
            let drawn = text.parse().ok().and_then(shapes::of);
            let ink = drawn.is_none().then_some(fg);
            if let Some((shapes, coverage)) = drawn {
                marks.extend(
                    shapes.into_iter().map(|shape| (origin(col), shape, mix(fg, bg, coverage))),
                );
            }
            let (bold, italic) = (run.pen.bold, run.pen.italic);
            band.glyphs.push(Glyph {
                x: origin(col).0,
                cells,
                text: text.into(),
                ink,
                bold,
                italic,
            });
        }
        if !run.pen.invisible {
            let lines = rules(
                &run.pen,
                u32::from(run.width) * CELL_WIDTH,
                palette.resolve(run.pen.underline_color, fg),
                fg,
            );
            marks.extend(lines.map(|(shape, ink)| (origin(run.x), shape, ink)));
        }
    }
    band.shapes.extend(cursor.map(|col| (origin(col), block(1), palette.foreground)));
    band.shapes.extend(marks);
    band
}

/// A run's underline and strike.
fn rules(
    pen: &Pen,
    width: u32,
    underline_ink: Rgb,
    ink: Rgb,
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
    let strike = pen.strike.then_some((Shape::Rect([0, CELL_HEIGHT / 2, width, 1]), ink));
    underline.into_iter().map(move |shape| (shape, underline_ink)).chain(strike)
}
