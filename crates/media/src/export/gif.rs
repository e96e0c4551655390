//! An animated GIF, in which a frame holds only what changed.

use std::io::Write;

use gif::{DisposalMethod, Encoder, Frame, Repeat};
use rustc_hash::FxHashMap;

use super::clip::Clip;
use super::palette::{self, ColorCount};
use super::playback::{self, Film};
use super::video_frame::{Rectangle, VideoFrame};
use crate::render::Painter;

const PALETTE_SIZE: usize = 256;
/// In hundredths of a second. Browsers stretch a shorter delay to a tenth of a second.
const MIN_DELAY: u64 = 2;

pub fn write(
    clip: &mut Clip,
    film: Film,
    painter: &mut Painter,
    out: impl Write,
) -> anyhow::Result<()> {
    let mut canvas = VideoFrame::new(film.size(clip), painter)?;
    let mut shown = canvas.clone();
    let mut encoder = Encoder::new(out, canvas.width.try_into()?, canvas.height.try_into()?, &[])?;
    encoder.set_repeat(Repeat::Infinite)?;
    let mut elapsed = 0;
    playback::frames(clip, film, |frame, until| {
        canvas.paint(painter, frame)?;
        canvas.harden_corners();
        let mut changed = canvas.difference(&shown);
        // From the total, so that rounding never adds up.
        let end = until * 100 / film.frame_rate;
        // One delay holds at most eleven minutes, so a longer pause takes empty frames.
        while elapsed < end {
            let area = changed.take().unwrap_or(Rectangle { x: 0..1, y: 0..1 });
            let delay = u16::try_from(end - elapsed).unwrap_or(u16::MAX - MIN_DELAY as u16);
            encoder.write_frame(&Frame { delay, ..patch(&canvas, &shown, &area) })?;
            shown.pixels.copy_from_slice(&canvas.pixels);
            elapsed += u64::from(delay);
        }
        Ok(())
    })?;
    encoder.into_inner()?;
    Ok(())
}

/// What turns `shown` into `canvas`. Pixels that stay are transparent, which compresses best.
fn patch(canvas: &VideoFrame, shown: &VideoFrame, area: &Rectangle) -> Frame<'static> {
    let mut histogram = Histogram::of(canvas, Some(shown), area);
    if histogram.counts.len() == PALETTE_SIZE {
        // Giving an entry to transparency would cost the exact colours.
        histogram = Histogram::of(canvas, None, area);
    }
    let has_gaps = histogram.pixels.contains(&Histogram::UNCHANGED);
    let (mut colors, indices) =
        palette::reduce(&histogram.counts, PALETTE_SIZE - usize::from(has_gaps));
    let transparent = has_gaps.then_some(colors.len() as u8);
    colors.extend(transparent.map(|_| [0; 3]));
    let gap = transparent.unwrap_or_default();
    let index = |&pixel: &u32| indices.get(pixel as usize).copied().unwrap_or(gap);
    Frame {
        left: area.x.start as u16,
        top: area.y.start as u16,
        width: area.x.len() as u16,
        height: area.y.len() as u16,
        dispose: DisposalMethod::Keep,
        transparent,
        palette: Some(colors.into_flattened()),
        buffer: histogram.pixels.iter().map(index).collect(),
        ..Frame::default()
    }
}

/// The colours of a rectangle, and each of its pixels as an index into them.
struct Histogram {
    counts: Vec<ColorCount>,
    pixels: Vec<u32>,
}

impl Histogram {
    const UNCHANGED: u32 = u32::MAX;

    fn of(canvas: &VideoFrame, shown: Option<&VideoFrame>, area: &Rectangle) -> Self {
        let mut counts = Vec::new();
        let mut pixels = Vec::with_capacity(area.x.len() * area.y.len());
        let mut known = FxHashMap::default();
        for y in area.y.clone() {
            let (row, old) = (canvas.row(y), shown.map(|shown| shown.row(y)));
            for x in area.x.clone() {
                if row[x][3] == 0 || old.is_some_and(|old| old[x] == row[x]) {
                    pixels.push(Self::UNCHANGED);
                    continue;
                }
                let index = *known.entry(u32::from_le_bytes(row[x])).or_insert_with(|| {
                    let [red, green, blue, _] = row[x];
                    counts.push(ColorCount { color: [red, green, blue], count: 0 });
                    counts.len() as u32 - 1
                });
                counts[index as usize].count += 1;
                pixels.push(index);
            }
        }
        Self { counts, pixels }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rectangle_of_256_colours_is_exact() {
        let pixels = (0..=255).chain([7]).map(|red| [red, 1, 2, 255]).collect();
        let canvas = VideoFrame { width: 257, height: 1, pixels, ..VideoFrame::default() };
        let mut shown = VideoFrame { pixels: vec![[0; 4]; 257], ..canvas };
        shown.pixels[7] = canvas.pixels[7];
        let frame = patch(&canvas, &shown, &canvas.difference(&shown).unwrap());
        assert_eq!((frame.width, frame.transparent), (257, None));
        let palette = frame.palette.unwrap();
        for (&index, pixel) in frame.buffer.iter().zip(&canvas.pixels) {
            assert_eq!(palette[usize::from(index) * 3..][..3], pixel[..3]);
        }
    }
}
