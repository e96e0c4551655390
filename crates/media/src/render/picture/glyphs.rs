//! Text in one font, as outlines and bitmaps that are fitted to its cells.

use tiny_skia::{Path, PathBuilder, Transform};
use ttf_parser::{Face, GlyphId, OutlineBuilder, RasterImageFormat};

use super::{BASELINE, CELL_HEIGHT, CELL_WIDTH, FONT_SIZE};

/// In the units of a cell's design, from the top left of the first cell.
#[derive(Default)]
pub struct GlyphDrawing {
    pub outlines: Vec<Path>,
    /// PNG files, each with the left edge and the side of its square, which is centred in the row.
    pub bitmaps: Vec<(Vec<u8>, f32, f32)>,
}

/// With its offsets to the right and up.
type ShapedGlyph = (GlyphId, f32, f32);

/// They change how their neighbours look, and need no glyph of their own.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{34f}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0000}'..='\u{e01ef}')
}

/// Where Nerd Fonts have their icons.
pub fn is_private_use(c: char) -> bool {
    matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{f0000}'..)
}

/// `None` if the font lacks any of `text`, or has it in a form that cannot be drawn.
pub fn draw(face: &Face<'_>, text: &str, cells: u16) -> Option<GlyphDrawing> {
    let (glyphs, advance) = shape(face, text)?;
    let (room, mut drawing) = ((u32::from(cells) * CELL_WIDTH) as f32, GlyphDrawing::default());
    let bitmap = |&(id, ..): &ShapedGlyph| {
        face.glyph_raster_image(id, u16::MAX).filter(|it| it.format == RasterImageFormat::PNG)
    };
    // There are several if the font does not know how to join them.
    let bitmaps: Vec<_> = glyphs.iter().filter_map(bitmap).collect();
    let side = (room / bitmaps.len() as f32).min(CELL_HEIGHT as f32);
    for (index, image) in bitmaps.iter().enumerate() {
        let left = (room - side * bitmaps.len() as f32) / 2.0 + side * index as f32;
        drawing.bitmaps.push((image.data.into(), left, side));
    }
    if !bitmaps.is_empty() {
        return Some(drawing);
    }
    let mut outline = Outline { path: PathBuilder::new(), x: 0.0, y: 0.0 };
    for (id, x, y) in glyphs {
        (outline.x, outline.y) = (x, y);
        face.outline_glyph(id, &mut outline);
    }
    let Some(path) = outline.path.finish() else {
        return text.trim().is_empty().then_some(drawing);
    };
    // An icon may reach far past its advance.
    let width =
        if text.starts_with(is_private_use) { advance.max(path.bounds().right()) } else { advance };
    let natural = FONT_SIZE / f32::from(face.units_per_em());
    let scale = natural.min(room / width);
    // A word is made narrower rather than smaller, to keep the height of its neighbours.
    let upright = if cells > 2 { natural } else { scale };
    // A mark with no advance is designed to follow its letter.
    let x = if advance > 0.0 { (room - width * scale) / 2.0 } else { room };
    drawing
        .outlines
        .extend(path.transform(Transform::from_row(scale, 0.0, 0.0, -upright, x, BASELINE)));
    Some(drawing)
}

/// Each glyph with its place, and the width of them all, in the font's units.
fn shape(face: &Face<'_>, text: &str) -> Option<(Vec<ShapedGlyph>, f32)> {
    let visible = text.chars().filter(|&c| !is_invisible(c));
    let ids: Vec<_> = visible.map(|c| face.glyph_index(c)).collect::<Option<_>>()?;
    // Most text is one character to a cell, and reading a font's rules takes time.
    if let ([id], None) = (&ids[..], text.chars().nth(1)) {
        return Some((vec![(*id, 0.0, 0.0)], face.glyph_hor_advance(*id)?.into()));
    }
    let mut buffer = rustybuzz::UnicodeBuffer::new();
    buffer.push_str(text);
    buffer.set_flags(rustybuzz::BufferFlags::REMOVE_DEFAULT_IGNORABLES);
    let shaped = rustybuzz::shape(&rustybuzz::Face::from_face(face.clone()), &[], buffer);
    let (mut glyphs, mut x) = (Vec::new(), 0);
    for (glyph, at) in shaped.glyph_infos().iter().zip(shaped.glyph_positions()) {
        glyphs.push((GlyphId(glyph.glyph_id as u16), (x + at.x_offset) as f32, at.y_offset as f32));
        x += at.x_advance;
    }
    Some((glyphs, x as f32))
}

/// Adds glyphs to one path, each moved by `x` and `y`.
struct Outline {
    path: PathBuilder,
    x: f32,
    y: f32,
}

impl OutlineBuilder for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        self.path.move_to(self.x + x, self.y + y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.path.line_to(self.x + x, self.y + y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.path.quad_to(self.x + x1, self.y + y1, self.x + x, self.y + y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let Self { path, x: dx, y: dy } = self;
        path.cubic_to(*dx + x1, *dy + y1, *dx + x2, *dy + y2, *dx + x, *dy + y);
    }

    fn close(&mut self) {
        self.path.close();
    }
}
