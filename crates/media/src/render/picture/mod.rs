//! A frame as a terminal window, in SVG or pixels. Both are drawn from one scene, so they agree.

mod boxes;
mod fonts;
mod glyphs;
mod layout;
mod legacy_computing;
mod margin;
mod raster;
mod scene;
mod shapes;
mod svg;

use clap::ValueEnum;
use shell_use_protocol::{Error, Frame, Result};
use shell_use_term::{Theme, mix};
use tiny_skia::Pixmap;

use self::fonts::Fonts;
pub use self::fonts::InstalledFonts;
use self::layout::Layout;
pub use self::margin::Margin;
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
    pub margin: Margin,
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
        self.margin().around(Layout::scaled(&self.style).dimensions(cols, rows))
    }

    pub fn margin(&self) -> Margin {
        self.style.margin.scaled(self.style.scale.unwrap_or(1))
    }

    /// A warning about the characters so far that no font has.
    pub fn missing_glyphs(&self) -> Option<String> {
        const MAX_NAMED: usize = 8;
        let missing = self.fonts.missing.borrow();
        let named =
            missing.iter().take(MAX_NAMED).map(|&it| format!("U+{:04X} ({it})", u32::from(it)));
        let more =
            (missing.len() > MAX_NAMED).then(|| format!("{} more", missing.len() - MAX_NAMED));
        let all = named.chain(more).reduce(|all, one| all + ", " + &one)?;
        Some(format!(
            "no font has {all}, so � is drawn instead; install one that does, or give --font"
        ))
    }

    pub fn svg(&self, frame: &Frame) -> String {
        let mut writer = SvgWriter::new(self, frame.cols, frame.rows.len());
        let mut svg = writer.start() + &writer.window(frame);
        (0..frame.rows.len()).for_each(|y| svg += &writer.row(frame, y, y));
        svg + &writer.end()
    }

    /// Opaque pixels, without the margin. Only the rows that differ from the last call's are painted again.
    pub fn raster(&mut self, frame: &Frame) -> Result<&Pixmap> {
        self.canvas.draw(frame, &self.style, &self.fonts)
    }

    pub fn png(&mut self, frame: &Frame) -> Result<Vec<u8>> {
        let (margin, (width, height)) =
            (self.margin(), self.dimensions(frame.cols, frame.rows.len()));
        let window = self.raster(frame)?;
        let encoded = match margin == Margin::default() {
            true => window.encode_png(),
            false => with_margin(window, margin, raster::new_pixmap(width, height)?).encode_png(),
        };
        encoded.map_err(|error| Error::internal(format!("cannot encode the PNG: {error}")))
    }
}

fn with_margin(window: &Pixmap, margin: Margin, mut picture: Pixmap) -> Pixmap {
    let (stride, offset) = (picture.width() as usize, margin.width as usize);
    let (pixels, _) = picture.data_mut().as_chunks_mut::<4>();
    pixels.fill(margin.background());
    let rows = window.data().as_chunks::<4>().0.chunks(window.width() as usize);
    for (row, source) in pixels.chunks_mut(stride).skip(offset).zip(rows) {
        row[offset..][..source.len()].copy_from_slice(source);
    }
    margin.round_corners(pixels, stride, (window.width(), window.height()));
    // A pixmap's colours are premultiplied.
    for [red, green, blue, alpha] in pixels.iter_mut().filter(|pixel| pixel[3] < 255) {
        [*red, *green, *blue] = mix([*red, *green, *blue], [0; 3], *alpha);
    }
    picture
}
