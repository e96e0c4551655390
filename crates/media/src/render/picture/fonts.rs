//! Which font draws a text: the chosen one, the built-in ones, or else whichever is installed.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;

use fontdb::{Database, Family, ID, Query, Style, Weight};
use shell_use_protocol::{Error, Result, quote};
use shell_use_term::Widths;
use ttf_parser::Face;

use super::glyphs::{self, GlyphDrawing, is_invisible, is_private_use};
use super::scene::PlacedGlyph;

pub struct Fonts {
    chosen: Option<(Database, String)>,
    /// Loaded only for a character that the others lack.
    installed: OnceCell<InstalledFonts>,
    /// Those that have been drawn as the replacement character.
    pub missing: RefCell<BTreeSet<char>>,
}

impl Fonts {
    pub fn new(name: Option<&str>) -> Result<Self> {
        Ok(Self {
            chosen: name.map(choose).transpose()?,
            installed: OnceCell::new(),
            missing: RefCell::default(),
        })
    }

    pub fn family(&self) -> Option<&str> {
        self.chosen.as_ref().map(|(_, family)| family.as_str())
    }

    pub fn draw(&self, glyph: &PlacedGlyph) -> GlyphDrawing {
        self.draw_text(&glyph.text, glyph).unwrap_or_else(|| {
            // No one font has it all, so each character gets its own.
            let mut parts =
                glyph.text.split_inclusive(|_| true).filter(|it| !it.starts_with(is_invisible));
            let first = parts.next().and_then(|first| self.draw_text(first, glyph));
            self.missing.borrow_mut().extend(glyph.text.chars().next().filter(|_| first.is_none()));
            let mut drawing =
                first.or_else(|| self.draw_text("\u{fffd}", glyph)).unwrap_or_default();
            let marks = parts.filter(|it| Widths::Legacy.text_width(it) == 0);
            drawing.outlines.extend(
                marks.filter_map(|it| self.draw_text(it, glyph)).flat_map(|it| it.outlines),
            );
            drawing
        })
    }

    fn draw_text(&self, text: &str, glyph: &PlacedGlyph) -> Option<GlyphDrawing> {
        let from =
            |data: &[u8], index| glyphs::draw(&Face::parse(data, index).ok()?, text, glyph.cells);
        let chosen = self.chosen.as_ref().and_then(|(fonts, family)| {
            let weight = if glyph.bold { Weight::BOLD } else { Weight::NORMAL };
            let style = if glyph.italic { Style::Italic } else { Style::Normal };
            let id = fonts.query(&Query {
                families: &[Family::Name(family)],
                weight,
                style,
                ..Query::default()
            })?;
            fonts.with_face_data(id, from)?
        });
        let styled = match (glyph.bold, glyph.italic) {
            (false, false) => dejavu::sans_mono::regular(),
            (true, false) => dejavu::sans_mono::bold(),
            (false, true) => dejavu::sans_mono::oblique(),
            (true, true) => dejavu::sans_mono::bold_oblique(),
        };
        let built_in = [styled, dejavu::sans_mono::regular(), dejavu::sans::regular()];
        let built_in = || built_in.iter().find_map(|data| from(data, 0));
        let installed = |is_wanted: fn(&str) -> bool| {
            let InstalledFonts(fonts, order) = self.installed.get_or_init(InstalledFonts::load);
            let wanted =
                |id: &&ID| fonts.face(**id).is_some_and(|it| is_wanted(&it.post_script_name));
            order.iter().filter(wanted).find_map(|&id| fonts.with_face_data(id, from)?)
        };
        // DejaVu has a few emoji in outline, and other signs where Nerd Fonts have icons.
        let preferred = || match text.chars().next()? {
            c if is_private_use(c) => {
                installed(|name| name.contains("Nerd") || name.contains("NF"))
            }
            _ if text.contains('\u{fe0f}') || glyph.cells == 2 && !glyph.is_word => {
                installed(|_| true)
            }
            _ => None,
        };
        let plain = || installed(|name| !name.contains("ColorEmoji"));
        chosen.or_else(preferred).or_else(built_in).or_else(plain).or_else(|| installed(|_| true))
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
pub struct InstalledFonts(Database, Vec<ID>);

impl InstalledFonts {
    pub fn load() -> Self {
        let mut fonts = Database::new();
        fonts.load_system_fonts();
        let mut faces: Vec<_> = fonts.faces().collect();
        faces.sort_by_key(|face| {
            let name = &face.post_script_name;
            let is_regular = face.style == Style::Normal && face.weight == Weight::NORMAL;
            (!name.contains("Emoji"), !is_regular, name.contains("Serif"), !face.monospaced, name)
        });
        let order = faces.iter().map(|face| face.id).collect();
        Self(fonts, order)
    }

    /// Having the character is not enough: some kinds of colour font cannot be drawn.
    pub fn family_that_draws(&self, c: char) -> Option<&str> {
        let Self(fonts, order) = self;
        let draw =
            |data: &[u8], index| glyphs::draw(&Face::parse(data, index).ok()?, &c.to_string(), 2);
        let id = order.iter().find(|&&id| fonts.with_face_data(id, draw).flatten().is_some())?;
        Some(&fonts.face(*id)?.families.first()?.0)
    }
}
