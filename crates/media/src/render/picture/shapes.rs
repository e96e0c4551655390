//! Characters that must join their neighbours, and so are drawn rather than taken from a font.

use tiny_skia::PathBuilder;

use super::boxes::{self, CENTRE};
use super::{CELL_HEIGHT, CELL_WIDTH, Shape, legacy_computing};

pub const WIDTH: f32 = CELL_WIDTH as f32;
pub const HEIGHT: f32 = CELL_HEIGHT as f32;
/// From U+2596: bits for the upper left, upper right, lower left and lower right quadrant.
const QUADRANTS: [u8; 10] = [4, 8, 1, 13, 9, 7, 11, 2, 6, 14];

/// The shapes within one cell, and how much of the text's colour they have, out of 255.
pub fn of(c: char) -> Option<(Vec<Shape>, u8)> {
    let from = |first: char| c as u32 - first as u32;
    let shapes = match c {
        '░'..='▓' => return Some((vec![eighths(0, 0, 8, 8)], 64 * (from('░') as u8 + 1))),
        '▀' => vec![eighths(0, 0, 8, 4)],
        '▁'..='█' => vec![eighths(0, 7 - from('▁'), 8, 8)],
        '▉'..='▏' => vec![eighths(0, 0, 7 - from('▉'), 8)],
        '▐' => vec![eighths(4, 0, 8, 8)],
        '▔' => vec![eighths(0, 0, 8, 1)],
        '▕' => vec![eighths(7, 0, 8, 8)],
        '▖'..='▟' => legacy_computing::mosaic(QUADRANTS[from('▖') as usize], 2),
        '\u{2800}'..='\u{28ff}' => [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]
            .into_iter()
            .enumerate()
            .filter(|(bit, _)| from('\u{2800}') >> bit & 1 == 1)
            .map(|(_, (x, y))| Shape::Rect([1 + x * CELL_WIDTH / 2, 1 + y * CELL_HEIGHT / 4, 3, 3]))
            .collect(),
        '╭'..='╳' => vec![Shape::Stroke(curve(c).finish()?)],
        '\u{e0b0}'..='\u{e0bf}' => {
            let path = powerline(from('\u{e0b0}')).finish()?;
            vec![if from('\u{e0b0}') % 2 == 0 { Shape::Fill(path) } else { Shape::Stroke(path) }]
        }
        '\u{10000}'.. => return legacy_computing::of(c),
        _ => boxes::of(c)?,
    };
    Some((shapes, 255))
}

/// A rectangle between two corners, in eighths of the cell.
pub fn eighths(left: u32, top: u32, right: u32, bottom: u32) -> Shape {
    let (x, y) = (|n| (n * CELL_WIDTH + 4) / 8, |n| (n * CELL_HEIGHT + 4) / 8);
    Shape::Rect([x(left), y(top), x(right) - x(left), y(bottom) - y(top)])
}

pub fn polyline(path: &mut PathBuilder, points: &[(f32, f32)]) {
    path.move_to(points[0].0, points[0].1);
    points[1..].iter().for_each(|&(x, y)| path.line_to(x, y));
}

/// Rounded corners and diagonals.
fn curve(c: char) -> PathBuilder {
    let mut path = PathBuilder::new();
    if c >= '╱' {
        [(WIDTH, '╲'), (0.0, '╱')].into_iter().filter(|&(_, other)| c != other).for_each(
            |(x, _)| {
                polyline(&mut path, &[(x, 0.0), (WIDTH - x, HEIGHT)]);
            },
        );
        return path;
    }
    let (x, y) = (CENTRE.0 as f32 + 0.5, CENTRE.1 as f32 + 0.5);
    let (end_x, dx) = if matches!(c, '╭' | '╰') { (WIDTH, 4.0) } else { (0.0, -4.0) };
    let (end_y, dy) = if matches!(c, '╭' | '╮') { (HEIGHT, 4.0) } else { (0.0, -4.0) };
    polyline(&mut path, &[(x, end_y), (x, y + dy)]);
    path.quad_to(x, y, x + dx, y);
    path.line_to(end_x, y);
    path
}

/// From U+E0B0, in pairs of a solid shape and its outline: arrows, half circles, then slants.
fn powerline(index: u32) -> PathBuilder {
    let (base, tip) = if index & 2 == 0 { (0.0, WIDTH) } else { (WIDTH, 0.0) };
    let mut path = PathBuilder::new();
    match index / 4 {
        0 => polyline(&mut path, &[(base, 0.0), (tip, HEIGHT / 2.0), (base, HEIGHT)]),
        1 => {
            let bulge = base + (tip - base) * 4.0 / 3.0;
            path.move_to(base, 0.0);
            path.cubic_to(bulge, 0.0, bulge, HEIGHT, base, HEIGHT);
        }
        slant => {
            let (point, foot) = if slant == 2 { (0.0, HEIGHT) } else { (HEIGHT, 0.0) };
            let corners = [(base, point), (tip, foot), (base, foot)];
            polyline(&mut path, &corners[..if index.is_multiple_of(2) { 3 } else { 2 }]);
        }
    }
    path
}
