//! A frame as a terminal window, in SVG or pixels. Both are drawn from one scene, so they agree.

mod boxes;
mod fonts;
mod raster;
mod scene;
mod shapes;
mod svg;
mod theme;

use tiny_skia::Pixmap;

use self::fonts::Fonts;
pub use self::fonts::InstalledFonts;
use self::raster::Canvas;
pub use self::theme::Palette;
use crate::protocol::{Error, Frame, PictureStyle, Result};

/// Whole pixels, so that neighbouring cells meet without a seam.
const CELL_WIDTH: u32 = 10;
const CELL_HEIGHT: u32 = 20;
/// DejaVu Sans Mono's advance is the cell's width at this size.
const FONT_SIZE: f32 = 16.6;
const BASELINE: f32 = 15.0;
const MARGIN: u32 = 12;
const TITLE_BAR: u32 = 32;

enum Shape {
    /// Left, top, width and height.
    Rect([u32; 4]),
    Fill(tiny_skia::Path),
    /// One pixel wide.
    Stroke(tiny_skia::Path),
}

pub struct Painter {
    palette: &'static Palette,
    fonts: Fonts,
    canvas: Option<Canvas>,
}

impl Painter {
    pub fn new(style: &PictureStyle) -> Result<Self> {
        Ok(Self {
            palette: Palette::of(style.theme),
            fonts: Fonts::new(style.font.as_deref())?,
            canvas: None,
        })
    }

    /// The picture's width and height in pixels.
    pub fn dimensions(cols: u16, rows: usize) -> (u32, u32) {
        (
            u32::from(cols) * CELL_WIDTH + 2 * MARGIN,
            rows as u32 * CELL_HEIGHT + TITLE_BAR + 2 * MARGIN,
        )
    }

    pub fn svg(&mut self, frame: &Frame) -> String {
        svg::draw(frame, self.palette, self.fonts.family())
    }

    /// Opaque pixels. Only the rows that differ from the last call's are painted again.
    pub fn raster(&mut self, frame: &Frame) -> Result<&Pixmap> {
        let canvas = match self.canvas.take().filter(|canvas| canvas.fits(frame)) {
            Some(canvas) => canvas,
            None => Canvas::new(frame)?,
        };
        Ok(self.canvas.insert(canvas).draw(frame, self.palette, &mut self.fonts))
    }

    pub fn png(&mut self, frame: &Frame) -> Result<Vec<u8>> {
        self.raster(frame)?
            .encode_png()
            .map_err(|error| Error::internal(format!("cannot encode the PNG: {error}")))
    }
}
