//! A video's picture, which keeps one size while the terminal's changes.

use std::ops::Range;

use shell_use_protocol::{Code, Frame, Result};

use crate::render::{Margin, Painter};

/// Red, green, blue, and an alpha that is opaque once painted, except in a margin.
pub type Pixel = [u8; 4];

/// Well above an 8K screen. A video of the largest terminal would need gigabytes.
const MAX_PIXELS: usize = 64 << 20;

#[derive(Clone, Default)]
pub struct VideoFrame {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<Pixel>,
    pub margin: Margin,
}

pub struct Rectangle {
    pub x: Range<usize>,
    pub y: Range<usize>,
}

impl VideoFrame {
    /// Starts transparent, so that it differs everywhere from any frame.
    pub fn new((cols, rows): (u16, usize), painter: &Painter) -> Result<Self> {
        let (width, height) = painter.dimensions(cols, rows);
        // Video encoders want even sides.
        let [width, height] = [width, height].map(|side| side.next_multiple_of(2) as usize);
        if width * height > MAX_PIXELS {
            return Err(Code::LimitExceeded
                .error(format!("a {cols}x{rows} terminal is too large for a GIF or video"))
                .with_hint("use a smaller --scale, or export to .html or .txt"));
        }
        Ok(Self { width, height, pixels: vec![[0; 4]; width * height], margin: painter.margin() })
    }

    /// Puts `frame` at the top left of the window, with the colour of its last corner around it.
    pub fn paint(&mut self, painter: &mut Painter, frame: &Frame) -> Result<()> {
        let picture = painter.raster(frame)?;
        let (pixels, _) = picture.data().as_chunks::<4>();
        let (filler, offset) =
            (pixels.last().copied().unwrap_or_default(), self.margin.width as usize);
        let (width, height) = (self.width - 2 * offset, self.height - 2 * offset);
        if offset > 0 {
            self.pixels.fill(self.margin.background());
        }
        let mut rows = pixels.chunks(picture.width() as usize);
        for row in self.pixels.chunks_mut(self.width).skip(offset).take(height) {
            let source = rows.next().unwrap_or_default();
            let (covered, rest) = row[offset..][..width].split_at_mut(source.len());
            covered.copy_from_slice(source);
            rest.fill(filler);
        }
        self.margin.round_corners(&mut self.pixels, self.width, (width as u32, height as u32));
        Ok(())
    }

    /// For a GIF, whose pixels are either transparent or opaque.
    pub fn harden_corners(&mut self) {
        if self.margin.corner_radius > 0 && self.margin.color.is_none() {
            for pixel in self.pixels.iter_mut().filter(|pixel| pixel[3] < 255) {
                *pixel = if pixel[3] < 128 { [0; 4] } else { [pixel[0], pixel[1], pixel[2], 255] };
            }
        }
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
