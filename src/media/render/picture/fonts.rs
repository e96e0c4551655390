//! Glyphs as pixels: from the chosen font, the built-in ones, or else whichever is installed.

use std::cell::OnceCell;

use fontdb::{Database, Family, ID, Query, Style, Weight};
use tiny_skia::{FillRule, FilterQuality, Paint, PathBuilder, Pixmap, PixmapPaint, Transform};
use ttf_parser::{Face, GlyphId, OutlineBuilder};

use super::scene::PlacedGlyph;
use super::{BASELINE, CELL_HEIGHT, CELL_WIDTH, FONT_SIZE};
use crate::prelude::*;

/// How far a glyph, such as an italic one, may lean out of its cell on each side.
pub const OVERHANG: u32 = 4;
const MAX_SPRITES: usize = 20_000;

pub struct Sprite {
    pub pixels: Pixmap,
    /// It has colours of its own; otherwise only its alpha counts.
    pub coloured: bool,
}

pub struct Fonts {
    chosen: Option<(Database, String)>,
    /// Loaded only for a character that the others lack.
    installed: OnceCell<(Database, Vec<ID>)>,
    sprites: HashMap<(String, bool, bool), Sprite>,
}

impl Fonts {
    pub fn new(name: Option<&str>) -> Result<Self> {
        Ok(Self {
            chosen: name.map(choose).transpose()?,
            installed: OnceCell::new(),
            sprites: HashMap::new(),
        })
    }

    pub fn family(&self) -> Option<&str> {
        self.chosen.as_ref().map(|(_, family)| family.as_str())
    }

    pub fn sprite(&mut self, glyph: &PlacedGlyph) -> &Sprite {
        let key = (glyph.text.clone(), glyph.bold, glyph.italic);
        if !self.sprites.contains_key(&key) {
            if self.sprites.len() == MAX_SPRITES {
                self.sprites.clear();
            }
            let sprite = self.draw(glyph);
            self.sprites.insert(key.clone(), sprite);
        }
        &self.sprites[&key]
    }

    fn draw(&self, glyph: &PlacedGlyph) -> Sprite {
        let width = u32::from(glyph.cells) * CELL_WIDTH + 2 * OVERHANG;
        let pixels = Pixmap::new(width, CELL_HEIGHT).expect("a cell is not empty");
        let mut sprite = Sprite { pixels, coloured: false };
        let is_invisible =
            |c: &char| matches!(c, '\u{200b}'..='\u{200f}' | '\u{fe00}'..='\u{fe0f}');
        for (index, c) in glyph.text.chars().filter(|c| !is_invisible(c)).enumerate() {
            if !self.draw_character(&mut sprite, c, glyph) && index == 0 {
                self.draw_character(&mut sprite, '\u{fffd}', glyph);
            }
        }
        sprite
    }

    fn draw_character(&self, sprite: &mut Sprite, c: char, glyph: &PlacedGlyph) -> bool {
        let mut from = |data: &[u8], index| {
            Face::parse(data, index).ok().and_then(|face| draw_glyph(sprite, &face, c)).is_some()
        };
        let chosen = self.chosen.as_ref().and_then(|(fonts, family)| {
            let weight = if glyph.bold { Weight::BOLD } else { Weight::NORMAL };
            let style = if glyph.italic { Style::Italic } else { Style::Normal };
            let id = fonts.query(&Query {
                families: &[Family::Name(family)],
                weight,
                style,
                ..Query::default()
            })?;
            fonts.with_face_data(id, &mut from)
        });
        let styled = match (glyph.bold, glyph.italic) {
            (false, false) => dejavu::sans_mono::regular(),
            (true, false) => dejavu::sans_mono::bold(),
            (false, true) => dejavu::sans_mono::oblique(),
            (true, true) => dejavu::sans_mono::bold_oblique(),
        };
        let built_in = [styled, dejavu::sans_mono::regular(), dejavu::sans::regular()];
        // DejaVu has a few emoji in outline, but an installed font has them in colour.
        let (before, after): (&[_], &[_]) =
            if glyph.cells > 1 { (&[], &built_in) } else { (&built_in, &[]) };
        chosen == Some(true)
            || before.iter().any(|data| from(data, 0))
            || {
                let (fonts, order) = self.installed.get_or_init(installed);
                order.iter().any(|&id| fonts.with_face_data(id, &mut from) == Some(true))
            }
            || after.iter().any(|data| from(data, 0))
    }
}

fn choose(name: &str) -> Result<(Database, String)> {
    let mut fonts = Database::new();
    let is_file = fonts.load_font_file(name).is_ok();
    if !is_file {
        fonts.load_system_fonts();
        fonts.load_font_data(dejavu::sans_mono::regular().into());
    }
    let families = fonts.faces().flat_map(|face| &face.families).map(|(family, _)| family);
    let family =
        families.into_iter().find(|family| is_file || family.eq_ignore_ascii_case(name)).cloned();
    let missing = || {
        Error::usage(format!(
            "{} is neither a font file nor an installed font's family",
            quote(name)
        ))
    };
    family.map(|family| (fonts, family)).ok_or_else(missing)
}

/// The installed faces, in an order that does not depend on how a folder is listed.
fn installed() -> (Database, Vec<ID>) {
    let mut fonts = Database::new();
    fonts.load_system_fonts();
    let mut faces: Vec<_> = fonts.faces().collect();
    faces.sort_by_key(|face| {
        let name = &face.post_script_name;
        let is_regular = face.style == Style::Normal && face.weight == Weight::NORMAL;
        (!name.contains("Emoji"), !is_regular, name.contains("Serif"), !face.monospaced, name)
    });
    let order = faces.iter().map(|face| face.id).collect();
    (fonts, order)
}

/// For telling what a picture would lack, without making one.
pub struct InstalledFonts(Database, Vec<ID>);

impl InstalledFonts {
    pub fn load() -> Self {
        let (fonts, order) = installed();
        Self(fonts, order)
    }

    /// Having the character is not enough: some kinds of colour font cannot be drawn.
    pub fn family_that_draws(&self, c: char) -> Option<&str> {
        let Self(fonts, order) = self;
        let pixels = Pixmap::new(2 * (CELL_WIDTH + OVERHANG), CELL_HEIGHT)?;
        let mut sprite = Sprite { pixels, coloured: false };
        let mut draw =
            |data: &[u8], index| draw_glyph(&mut sprite, &Face::parse(data, index).ok()?, c);
        let id =
            order.iter().find(|&&id| fonts.with_face_data(id, &mut draw).flatten().is_some())?;
        Some(&fonts.face(*id)?.families.first()?.0)
    }
}

/// Draws a character in the middle of the sprite, shrunk if it would not fit.
fn draw_glyph(sprite: &mut Sprite, face: &Face<'_>, c: char) -> Option<()> {
    let id = face.glyph_index(c)?;
    if draw_bitmap_glyph(sprite, face, id).is_some() {
        return Some(());
    }
    let mut outline = Outline(PathBuilder::new());
    if face.outline_glyph(id, &mut outline).is_none() {
        return c.is_whitespace().then_some(());
    }
    let (width, advance) = (sprite.pixels.width() as f32, f32::from(face.glyph_hor_advance(id)?));
    let scale =
        (FONT_SIZE / f32::from(face.units_per_em())).min((width - 2.0 * OVERHANG as f32) / advance);
    // A mark with no advance is designed to follow its letter.
    let x = if advance > 0.0 { (width - advance * scale) / 2.0 } else { width - OVERHANG as f32 };
    let place = Transform::from_row(scale, 0.0, 0.0, -scale, x, BASELINE);
    sprite.pixels.fill_path(
        &outline.0.finish()?,
        &Paint::default(),
        FillRule::Winding,
        place,
        None,
    );
    Some(())
}

fn draw_bitmap_glyph(sprite: &mut Sprite, face: &Face<'_>, id: GlyphId) -> Option<()> {
    let mut picture =
        Pixmap::decode_png(face.glyph_raster_image(id, 4 * CELL_HEIGHT as u16)?.data).ok()?;
    let paint = PixmapPaint { quality: FilterQuality::Bilinear, ..PixmapPaint::default() };
    let room = (sprite.pixels.width() - 2 * OVERHANG).min(CELL_HEIGHT);
    // Halved step by step, because one filtered step that far would skip most pixels.
    while picture.width() > 2 * room {
        let mut half = Pixmap::new(picture.width() / 2, picture.height() / 2)?;
        half.draw_pixmap(0, 0, picture.as_ref(), &paint, Transform::from_scale(0.5, 0.5), None);
        picture = half;
    }
    let scale = room as f32 / picture.width().max(picture.height()) as f32;
    let centred = |outer: u32, inner: u32| (outer as f32 - inner as f32 * scale) / 2.0;
    let (x, y) =
        (centred(sprite.pixels.width(), picture.width()), centred(CELL_HEIGHT, picture.height()));
    sprite.pixels.draw_pixmap(
        0,
        0,
        picture.as_ref(),
        &paint,
        Transform::from_row(scale, 0.0, 0.0, scale, x, y),
        None,
    );
    sprite.coloured = true;
    Some(())
}

struct Outline(PathBuilder);

impl OutlineBuilder for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to(x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.0.quad_to(x1, y1, x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.0.cubic_to(x1, y1, x2, y2, x, y);
    }

    fn close(&mut self) {
        self.0.close();
    }
}
