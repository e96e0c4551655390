//! The scene as pixels.

use std::collections::HashMap;

use shell_use_protocol::{Code, Frame, Result};
use shell_use_term::{Rgb, mix};
use tiny_skia::{
    FillRule, FilterQuality, Paint, Pixmap, PixmapMut, PixmapPaint, Stroke, Transform,
};

use super::fonts::Fonts;
use super::glyphs::GlyphDrawing;
use super::layout::Layout;
use super::scene::{self, GlyphKey, Strip};
use super::{PictureStyle, Shape};

const MAX_PIXELS: u64 = 100_000_000;
/// How far a glyph, such as an italic one, may lean out of its cell on each side.
const OVERHANG: u32 = 4;
const MAX_SPRITE_BYTES: usize = 32 << 20;

pub struct Canvas {
    layout: Layout,
    /// With the frame that it shows.
    picture: Option<(Pixmap, Frame)>,
    sprites: Sprites,
}

#[derive(Default)]
struct Sprites {
    drawn: HashMap<GlyphKey, Sprite>,
    bytes: usize,
}

struct Sprite {
    pixels: Pixmap,
    /// It has colours of its own; otherwise only its alpha counts.
    coloured: bool,
}

impl Canvas {
    pub fn new(layout: Layout) -> Self {
        Self { layout, picture: None, sprites: Sprites::default() }
    }

    pub fn draw(&mut self, frame: &Frame, style: &PictureStyle, fonts: &Fonts) -> Result<&Pixmap> {
        let (layout, theme) = (self.layout, frame.colors(style.theme));
        let (width, height) = layout.dimensions(frame.cols, frame.rows.len());
        let is_alike = |(_, shown): &(_, Frame)| {
            (shown.cols, shown.rows.len(), shown.colors(style.theme))
                == (frame.cols, frame.rows.len(), theme)
        };
        let (mut pixmap, shown) = match self.picture.take().filter(is_alike) {
            Some((pixmap, shown)) => (pixmap, Some(shown)),
            None => (new_pixmap(width, height)?, None),
        };
        if shown.is_none() {
            fill(&mut pixmap, [0, 0, width, height], theme.background);
        }
        if layout.title_bar > 0 && shown.as_ref().is_none_or(|shown| shown.title != frame.title) {
            fill(&mut pixmap, [0, 0, width, layout.title_bar], scene::title_bar_color(&theme));
            let bar = scene::title_bar(scene::title(frame, style), frame.cols, &theme, &layout);
            self.strip(&mut pixmap, &bar, fonts);
        }
        for y in 0..frame.rows.len() {
            if shown.as_ref().is_none_or(|shown| {
                shown.rows[y] != frame.rows[y] || shown.cursor_in_row(y) != frame.cursor_in_row(y)
            }) {
                fill(&mut pixmap, [0, layout.top(y), width, layout.cell_height], theme.background);
                self.strip(
                    &mut pixmap,
                    &scene::row(frame, y, layout.top(y), &theme, &layout),
                    fonts,
                );
            }
        }
        Ok(&self.picture.insert((pixmap, frame.clone())).0)
    }

    fn strip(&mut self, pixmap: &mut Pixmap, strip: &Strip, fonts: &Fonts) {
        let Self { layout, sprites, .. } = self;
        for &((left, top), ref shape, color) in &strip.shapes {
            let path = match shape {
                &Shape::Rect(rect) => {
                    let [x, y, width, height] = layout.rect(rect);
                    fill(pixmap, [left + x, top + y, width, height], color);
                    continue;
                }
                Shape::Fill(path) | Shape::Stroke(path) => path,
            };
            let mut paint = Paint::default();
            paint.set_color_rgba8(color[0], color[1], color[2], 255);
            // Kept within its strip, so that a row can be painted again without its neighbours.
            let (width, first) = (pixmap.width(), strip.text_top);
            let rows = &mut pixmap.data_mut()[first as usize * width as usize * 4..];
            let Some(mut rows) = PixmapMut::from_bytes(rows, width, layout.cell_height) else {
                continue;
            };
            let place = Transform::from_translate(left as f32, (top - first) as f32)
                .pre_scale(layout.zoom(), layout.zoom());
            match shape {
                Shape::Stroke(_) => rows.stroke_path(path, &paint, &Stroke::default(), place, None),
                _ => rows.fill_path(path, &paint, FillRule::Winding, place, None),
            }
        }
        for glyph in strip.glyphs.iter().filter(|glyph| glyph.text != " ") {
            let Some(color) = glyph.color else { continue };
            if sprites.bytes > MAX_SPRITE_BYTES {
                *sprites = Sprites::default();
            }
            let sprite = sprites.drawn.entry(glyph.key()).or_insert_with(|| {
                let sprite = Sprite::new(&fonts.draw(glyph), glyph.cells, layout);
                sprites.bytes += sprite.pixels.data().len();
                sprite
            });
            let overhang = layout.pixels(OVERHANG);
            let (left, cut) = (glyph.x.saturating_sub(overhang), overhang.saturating_sub(glyph.x));
            let lines = sprite.pixels.pixels().chunks(sprite.pixels.width() as usize);
            for (y, own) in (strip.text_top..).zip(lines) {
                let pairs = line(pixmap, left, y).iter_mut().zip(&own[cut as usize..]);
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

impl Sprite {
    fn new(drawing: &GlyphDrawing, cells: u16, layout: &Layout) -> Self {
        let (overhang, zoom) = (layout.pixels(OVERHANG), layout.zoom());
        let width = u32::from(cells) * layout.cell_width + 2 * overhang;
        let mut pixels = Pixmap::new(width, layout.cell_height).expect("a cell is not empty");
        let place = Transform::from_row(zoom, 0.0, 0.0, zoom, overhang as f32, 0.0);
        for path in &drawing.outlines {
            pixels.fill_path(path, &Paint::default(), FillRule::Winding, place, None);
        }
        for (png, left, side) in &drawing.bitmaps {
            draw_bitmap(&mut pixels, png, overhang as f32 + left * zoom, side * zoom);
        }
        Self { pixels, coloured: !drawing.bitmaps.is_empty() }
    }
}

fn draw_bitmap(pixels: &mut Pixmap, png: &[u8], left: f32, side: f32) -> Option<()> {
    let mut picture = Pixmap::decode_png(png).ok()?;
    let paint = PixmapPaint { quality: FilterQuality::Bilinear, ..PixmapPaint::default() };
    // Halved step by step, because one filtered step that far would skip most pixels.
    while picture.width() as f32 > 2.0 * side {
        let mut half = Pixmap::new(picture.width() / 2, picture.height() / 2)?;
        half.draw_pixmap(0, 0, picture.as_ref(), &paint, Transform::from_scale(0.5, 0.5), None);
        picture = half;
    }
    let scale = side / picture.width().max(picture.height()) as f32;
    let x = left + (side - picture.width() as f32 * scale) / 2.0;
    let y = (pixels.height() as f32 - picture.height() as f32 * scale) / 2.0;
    let place = Transform::from_row(scale, 0.0, 0.0, scale, x, y);
    pixels.draw_pixmap(0, 0, picture.as_ref(), &paint, place, None);
    Some(())
}

pub fn new_pixmap(width: u32, height: u32) -> Result<Pixmap> {
    let allowed = u64::from(width) * u64::from(height) <= MAX_PIXELS;
    allowed.then(|| Pixmap::new(width, height)).flatten().ok_or_else(|| {
        Code::LimitExceeded
            .error(format!(
                "a picture of {width}x{height} is over the limit of {MAX_PIXELS} pixels"
            ))
            .with_hint("SVG has no such limit")
    })
}

/// The pixels of one line from `x` to the right edge.
fn line(pixmap: &mut Pixmap, x: u32, y: u32) -> &mut [[u8; 4]] {
    let width = pixmap.width() as usize;
    &mut pixmap.data_mut().as_chunks_mut().0[y as usize * width..][x as usize..width]
}

fn fill(pixmap: &mut Pixmap, [x, top, width, height]: [u32; 4], [r, g, b]: Rgb) {
    (top..top + height).for_each(|y| line(pixmap, x, y)[..width as usize].fill([r, g, b, 255]));
}
