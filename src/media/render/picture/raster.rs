//! The scene as pixels.

use tiny_skia::{FillRule, Paint, Pixmap, Stroke, Transform};

use super::Shape;
use super::fonts::{Fonts, OVERHANG};
use super::scene::{self, Strip};
use super::theme::{Palette, mix};
use super::{CELL_HEIGHT, Painter};
use crate::protocol::{Code, Frame, Result, Rgb};

const MAX_PIXELS: u64 = 100_000_000;

pub struct Canvas {
    pixmap: Pixmap,
    shown: Option<Frame>,
}

fn dimensions(frame: &Frame) -> (u32, u32) {
    Painter::dimensions(frame.cols, frame.rows.len())
}

impl Canvas {
    pub fn new(frame: &Frame) -> Result<Self> {
        let (width, height) = dimensions(frame);
        let allowed = u64::from(width) * u64::from(height) <= MAX_PIXELS;
        let pixmap = allowed.then(|| Pixmap::new(width, height)).flatten().ok_or_else(|| {
            Code::LimitExceeded
                .error(format!(
                    "a picture of {width}x{height} is over the limit of {MAX_PIXELS} pixels"
                ))
                .with_hint("SVG has no such limit")
        })?;
        Ok(Self { pixmap, shown: None })
    }

    pub fn fits(&self, frame: &Frame) -> bool {
        dimensions(frame) == (self.pixmap.width(), self.pixmap.height())
    }

    pub fn draw(&mut self, frame: &Frame, palette: &Palette, fonts: &mut Fonts) -> &Pixmap {
        let (width, height) = dimensions(frame);
        let shown = self.shown.replace(frame.clone());
        if shown.is_none() {
            self.fill([0, 0, width, height], palette.background);
        }
        if shown.as_ref().is_none_or(|shown| shown.title != frame.title) {
            self.strip(&scene::title_bar(frame, palette), fonts);
        }
        for y in 0..frame.rows.len() {
            if shown.as_ref().is_none_or(|shown| {
                shown.rows[y] != frame.rows[y] || shown.cursor_in_row(y) != frame.cursor_in_row(y)
            }) {
                self.fill([0, scene::row_top(y), width, CELL_HEIGHT], palette.background);
                self.strip(&scene::row(frame, y, palette), fonts);
            }
        }
        &self.pixmap
    }

    /// The pixels of one line from `x` to the right edge.
    fn line(&mut self, x: u32, y: u32) -> &mut [[u8; 4]] {
        let width = self.pixmap.width() as usize;
        &mut self.pixmap.data_mut().as_chunks_mut().0[y as usize * width..][x as usize..width]
    }

    fn fill(&mut self, [x, top, width, height]: [u32; 4], [r, g, b]: Rgb) {
        (top..top + height).for_each(|y| self.line(x, y)[..width as usize].fill([r, g, b, 255]));
    }

    fn strip(&mut self, strip: &Strip, fonts: &mut Fonts) {
        for &((left, top), ref shape, color) in &strip.shapes {
            let path = match shape {
                Shape::Rect([x, y, width, height]) => {
                    self.fill([left + x, top + y, *width, *height], color);
                    continue;
                }
                Shape::Fill(path) | Shape::Stroke(path) => path,
            };
            let mut paint = Paint::default();
            paint.set_color_rgba8(color[0], color[1], color[2], 255);
            // Kept within its strip, so that a row can be painted again without its neighbours.
            let (width, first) = (self.pixmap.width(), strip.text_top);
            let rows = &mut self.pixmap.data_mut()[(first * width * 4) as usize..];
            let Some(mut rows) = tiny_skia::PixmapMut::from_bytes(rows, width, CELL_HEIGHT) else {
                continue;
            };
            let place = Transform::from_translate(left as f32, (top - first) as f32);
            match shape {
                Shape::Stroke(_) => rows.stroke_path(path, &paint, &Stroke::default(), place, None),
                _ => rows.fill_path(path, &paint, FillRule::Winding, place, None),
            }
        }
        for glyph in strip.glyphs.iter().filter(|glyph| glyph.text != " ") {
            let Some(color) = glyph.color else { continue };
            let sprite = fonts.sprite(glyph);
            for (y, line) in (strip.text_top..)
                .zip(sprite.pixels.pixels().chunks(sprite.pixels.width() as usize))
            {
                let pairs = self.line(glyph.x - OVERHANG, y).iter_mut().zip(line);
                for ([r, g, b, _], over) in pairs.filter(|(_, over)| over.alpha() > 0) {
                    let own = over.demultiply();
                    let color =
                        if sprite.coloured { [own.red(), own.green(), own.blue()] } else { color };
                    [*r, *g, *b] = mix(color, [*r, *g, *b], over.alpha());
                }
            }
        }
    }
}
