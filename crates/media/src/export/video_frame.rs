//! A video's picture, which keeps one size while the terminal's changes.

use std::ops::Range;

use shell_use_protocol::{Code, Frame, Result};
use shell_use_term::Size;

use crate::render::Painter;

/// Red, green, blue, and an alpha that is always opaque once painted.
pub type Pixel = [u8; 4];

/// Well above an 8K screen. A video of the largest terminal would need gigabytes.
const MAX_PIXELS: usize = 64 << 20;

#[derive(Clone)]
pub struct VideoFrame {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<Pixel>,
}

pub struct Rectangle {
    pub x: Range<usize>,
    pub y: Range<usize>,
}

impl VideoFrame {
    /// Starts transparent, so that it differs everywhere from any frame.
    pub fn new(size: Size, painter: &Painter) -> Result<Self> {
        let (width, height) = painter.dimensions(size.cols(), size.rows().into());
        // Video encoders want even sides.
        let [width, height] = [width, height].map(|side| side.next_multiple_of(2) as usize);
        if width * height > MAX_PIXELS {
            return Err(Code::LimitExceeded
                .error(format!("a {size} terminal is too large for a GIF or video"))
                .with_hint("use a smaller --scale, or export to .html or .txt"));
        }
        Ok(Self { width, height, pixels: vec![[0; 4]; width * height] })
    }

    /// Puts `frame` at the top left, with the colour of its last corner around it.
    pub fn paint(&mut self, painter: &mut Painter, frame: &Frame) -> Result<()> {
        let picture = painter.raster(frame)?;
        let (pixels, _) = picture.data().as_chunks::<4>();
        let margin = pixels.last().copied().unwrap_or_default();
        let mut rows = pixels.chunks(picture.width() as usize);
        for row in self.pixels.chunks_mut(self.width) {
            let source = rows.next().unwrap_or_default();
            let (covered, rest) = row.split_at_mut(source.len());
            covered.copy_from_slice(source);
            rest.fill(margin);
        }
        Ok(())
    }

    pub fn row(&self, y: usize) -> &[Pixel] {
        &self.pixels[y * self.width..][..self.width]
    }

    /// The smallest rectangle around the pixels that differ.
    pub fn difference(&self, other: &Self) -> Option<Rectangle> {
        let mut rows = (0..self.height).filter(|&y| self.row(y) != other.row(y)).peekable();
        let top = *rows.peek()?;
        let (mut left, mut right, mut bottom) = (self.width, 0, top);
        for y in rows {
            let (ours, theirs) = (self.row(y), other.row(y));
            left = (0..left).find(|&x| ours[x] != theirs[x]).unwrap_or(left);
            right = (right..self.width).rfind(|&x| ours[x] != theirs[x]).map_or(right, |x| x + 1);
            bottom = y + 1;
        }
        Some(Rectangle { x: left..right, y: top..bottom })
    }
}
