//! The sizes of a picture's parts. They are whole pixels, so that cells meet without a seam.

use super::{CELL_HEIGHT, CELL_WIDTH, FONT_SIZE, PictureStyle, WindowStyle};

const PADDING: u32 = 12;
/// In the units of a cell's design.
pub const TITLE_BAR: u32 = 32;

#[derive(Clone, Copy)]
pub struct Layout {
    pub cell_width: u32,
    pub cell_height: u32,
    pub padding: u32,
    /// 0 if there is none.
    pub title_bar: u32,
}

impl Layout {
    /// Without `--scale`, which an SVG leaves to its viewer.
    pub fn unscaled(style: &PictureStyle) -> Self {
        let zoom = style.font_size.map_or(1.0, |size| size as f32 / FONT_SIZE);
        let cell_width = (zoom * CELL_WIDTH as f32).round() as u32;
        let has_bar = style.window == WindowStyle::Bar;
        Self {
            cell_width,
            cell_height: cell_width * CELL_HEIGHT / CELL_WIDTH,
            padding: style.padding.unwrap_or(PADDING),
            title_bar: u32::from(has_bar) * TITLE_BAR * cell_width / CELL_WIDTH,
        }
    }

    pub fn scaled(style: &PictureStyle) -> Self {
        let (Self { cell_width, cell_height, padding, title_bar }, scale) =
            (Self::unscaled(style), style.scale.unwrap_or(1));
        let [cell_width, cell_height, padding, title_bar] =
            [cell_width, cell_height, padding, title_bar].map(|length| length * scale);
        Self { cell_width, cell_height, padding, title_bar }
    }

    pub fn dimensions(&self, cols: u16, rows: usize) -> (u32, u32) {
        (self.left(cols) + self.padding, self.top(rows) + self.padding)
    }

    pub fn left(&self, col: u16) -> u32 {
        self.padding + u32::from(col) * self.cell_width
    }

    pub fn top(&self, row: usize) -> u32 {
        self.title_bar + self.padding + row as u32 * self.cell_height
    }

    /// Pixels for each unit of the design.
    pub fn zoom(&self) -> f32 {
        self.cell_width as f32 / CELL_WIDTH as f32
    }

    pub fn pixels(&self, units: u32) -> u32 {
        (units * self.cell_width + CELL_WIDTH / 2) / CELL_WIDTH
    }

    /// A thin line keeps at least one pixel, and stays within its cell.
    pub fn rect(&self, [x, y, width, height]: [u32; 4]) -> [u32; 4] {
        let span = |start: u32, length: u32| {
            let end = self.pixels(start + length).max(1);
            let start = self.pixels(start).min(end - 1);
            (start, end - start)
        };
        let ((x, width), (y, height)) = (span(x, width), span(y, height));
        [x, y, width, height]
    }
}
