//! A frame as a terminal window, in SVG or pixels. Both are drawn from one scene, so they agree.

mod boxes;
mod fonts;
mod glyphs;
mod layout;
mod legacy_computing;
mod raster;
mod scene;
mod shapes;
mod svg;

use clap::ValueEnum;
use shell_use_protocol::{Error, Frame, Result};
use shell_use_term::Theme;
use tiny_skia::Pixmap;

use self::fonts::Fonts;
pub use self::fonts::InstalledFonts;
use self::layout::Layout;
use self::raster::Canvas;
pub use self::svg::SvgWriter;

/// Shapes and glyphs are designed for a cell of this size, which `Layout` then scales.
const CELL_WIDTH: u32 = 10;
const CELL_HEIGHT: u32 = 20;
/// DejaVu Sans Mono's advance is the cell's width at this size.
const FONT_SIZE: f32 = 16.6;
const BASELINE: f32 = 15.0;

#[derive(Debug, Clone, Default)]
pub struct PictureStyle {
    pub theme: Option<Theme>,
    pub font: Option<String>,
    pub font_size: Option<f64>,
    pub scale: Option<u32>,
    pub padding: Option<u32>,
    pub window: WindowStyle,
    pub title: Option<String>,
    pub embed_glyphs: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum WindowStyle {
    #[default]
    Bar,
    None,
}

enum Shape {
    /// Left, top, width and height.
    Rect([u32; 4]),
    Fill(tiny_skia::Path),
    /// One unit wide.
    Stroke(tiny_skia::Path),
}

pub struct Painter {
    style: PictureStyle,
    fonts: Fonts,
    canvas: Canvas,
}

impl Painter {
    pub fn new(style: &PictureStyle) -> Result<Self> {
        let (fonts, canvas) =
            (Fonts::new(style.font.as_deref())?, Canvas::new(Layout::scaled(style)));
        Ok(Self { style: style.clone(), fonts, canvas })
    }

    /// The picture's width and height in pixels.
    pub fn dimensions(&self, cols: u16, rows: usize) -> (u32, u32) {
        Layout::scaled(&self.style).dimensions(cols, rows)
    }

    pub fn svg(&self, frame: &Frame) -> String {
        let mut writer = SvgWriter::new(self, frame.cols, frame.rows.len());
        let mut svg = writer.start() + &writer.window(frame);
        (0..frame.rows.len()).for_each(|y| svg += &writer.row(frame, y, y));
        svg + &writer.end()
    }

    /// Opaque pixels. Only the rows that differ from the last call's are painted again.
    pub fn raster(&mut self, frame: &Frame) -> Result<&Pixmap> {
        self.canvas.draw(frame, &self.style, &self.fonts)
    }

    pub fn png(&mut self, frame: &Frame) -> Result<Vec<u8>> {
        self.raster(frame)?
            .encode_png()
            .map_err(|error| Error::internal(format!("cannot encode the PNG: {error}")))
    }
}
