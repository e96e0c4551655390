//! Sextants, octants and the other blocks of Symbols for Legacy Computing.

use tiny_skia::PathBuilder;

use super::shapes::{HEIGHT, WIDTH, eighths, polyline};
use super::{CELL_HEIGHT, CELL_WIDTH, Shape};

/// From U+1FB3C. Each digit is a corner, on a grid that is three wide and four high, in reading order.
const WEDGES: &str = "\
    69a 69b 39a 39b 09a 312b9 32b9 612b9 62b9 912b 65b9 a8b 98b a5b 95b a2b 015b9 05b9 018b9 08b9 01b9 38b9 \
    06ab2 06b2 03ab2 03b2 0ab2 031 032 061 062 091 0652 028a9 0289 025a9 0259 02a9 152 052 182 082 1b2 0382";
/// From U+1FBA0, as bits: the upper left, upper right, lower left and lower right side of a diamond.
const DIAMOND_SIDES: [u8; 15] = [1, 2, 4, 8, 5, 10, 12, 3, 9, 6, 14, 13, 11, 7, 15];
/// The patterns of octants that are no quadrants, and yet have a character elsewhere.
const OTHER_OCTANTS: [u8; 10] = [0x01, 0x02, 0x03, 0x14, 0x28, 0x3f, 0x40, 0x80, 0xc0, 0xfc];
const SHADE: u8 = 128;

/// As `shapes::of`.
pub fn of(c: char) -> Option<(Vec<Shape>, u8)> {
    let from = |first: char| c as u32 - first as u32;
    let edge = |side: usize| {
        [eighths(0, 0, 1, 8), eighths(0, 0, 8, 1), eighths(7, 0, 8, 8), eighths(0, 7, 8, 8)]
            .into_iter()
            .nth(side)
    };
    let shapes = match c {
        // The two halves have characters elsewhere.
        '\u{1fb00}'..='\u{1fb3b}' => {
            mosaic((1..63).filter(|bits| bits % 21 != 0).nth(from('\u{1fb00}') as usize)?, 3)
        }
        '\u{1cd00}'..='\u{1cde5}' => {
            let is_quadrants = |bits: u8| (bits ^ bits >> 2) & 0x33 == 0;
            let mut own =
                (0..=255).filter(|&bits| !is_quadrants(bits) && !OTHER_OCTANTS.contains(&bits));
            mosaic(own.nth(from('\u{1cd00}') as usize)?, 4)
        }
        '\u{1cea0}' => mosaic(0x80, 4),
        '\u{1cea3}' => mosaic(0x40, 4),
        '\u{1cea8}' => mosaic(0x01, 4),
        '\u{1ceab}' => mosaic(0x02, 4),
        '\u{1fbe6}' => mosaic(0x14, 4),
        '\u{1fbe7}' => mosaic(0x28, 4),
        '\u{1fb3c}'..='\u{1fb67}' => {
            vec![polygon(WEDGES.split(' ').nth(from('\u{1fb3c}') as usize)?)?]
        }
        '\u{1fb68}'..='\u{1fb6f}' => {
            let shapes = ["0m9b2", "0m2b9", "02mb9", "02bm9", "0m9", "0m2", "2mb", "9mb"];
            vec![polygon(shapes[from('\u{1fb68}') as usize])?]
        }
        '\u{1fb70}'..='\u{1fb75}' => vec![eighths(from('\u{1fb6f}'), 0, from('\u{1fb6f}') + 1, 8)],
        '\u{1fb76}'..='\u{1fb7b}' => vec![eighths(0, from('\u{1fb75}'), 8, from('\u{1fb75}') + 1)],
        '\u{1fb7c}'..='\u{1fb80}' => [[0, 3], [0, 1], [2, 1], [2, 3], [1, 3]]
            [from('\u{1fb7c}') as usize]
            .into_iter()
            .filter_map(edge)
            .collect(),
        '\u{1fb81}' => [0, 2, 4, 7].map(|y| eighths(0, y, 8, y + 1)).into(),
        '\u{1fb82}'..='\u{1fb86}' => {
            vec![eighths(0, 0, 8, [2, 3, 5, 6, 7][from('\u{1fb82}') as usize])]
        }
        '\u{1fb87}'..='\u{1fb8b}' => {
            vec![eighths([6, 5, 3, 2, 1][from('\u{1fb87}') as usize], 0, 8, 8)]
        }
        '\u{1fb8c}'..='\u{1fb90}' => {
            return Some((mosaic([5, 10, 3, 12, 15][from('\u{1fb8c}') as usize], 2), SHADE));
        }
        '\u{1fb91}' | '\u{1fb92}' | '\u{1fb94}' => {
            let solid = mosaic([3, 12, 0, 10][from('\u{1fb91}') as usize], 2);
            checkers(CELL_WIDTH, CELL_HEIGHT, 1).chain(solid).collect()
        }
        '\u{1fb95}' | '\u{1fb96}' => checkers(4, 4, from('\u{1fb95}')).collect(),
        '\u{1fb97}' => mosaic(0xcc, 4),
        '\u{1fb98}' | '\u{1fb99}' => {
            let x = |x: f32| if c == '\u{1fb98}' { x } else { WIDTH - x };
            let line = |top: f32| [(x(0.0), top), (x(WIDTH), top + WIDTH)];
            let corners = [
                [(x(WIDTH / 2.0), 0.0), (x(WIDTH), WIDTH / 2.0)],
                [(x(0.0), 15.0), (x(WIDTH / 2.0), HEIGHT)],
            ];
            vec![strokes([0.0, 5.0, 10.0].map(line).into_iter().chain(corners))?]
        }
        '\u{1fb9a}' => vec![polygon("02mb9m")?],
        '\u{1fb9b}' => vec![polygon("09mb2m")?],
        '\u{1fb9c}'..='\u{1fb9f}' => {
            return Some((
                vec![polygon(["029", "02b", "2b9", "0b9"][from('\u{1fb9c}') as usize])?],
                SHADE,
            ));
        }
        '\u{1fba0}'..='\u{1fbae}' => {
            let sides =
                (0..4u8).filter(|side| DIAMOND_SIDES[from('\u{1fba0}') as usize] >> side & 1 == 1);
            let line = |side| {
                [
                    (WIDTH / 2.0, f32::from(side / 2) * HEIGHT),
                    (f32::from(side % 2) * WIDTH, HEIGHT / 2.0),
                ]
            };
            vec![strokes(sides.map(|side: u8| line(side)))?]
        }
        _ => return None,
    };
    Some((shapes, 255))
}

/// Two blocks to a row, with a bit for each in reading order.
pub fn mosaic(bits: u8, rows: u32) -> Vec<Shape> {
    let set = (0..2 * rows).filter(|bit| bits >> bit & 1 == 1);
    set.map(|bit| block(bit % 2, bit / 2, 2, rows)).collect()
}

fn checkers(cols: u32, rows: u32, phase: u32) -> impl Iterator<Item = Shape> {
    let places = (0..rows).flat_map(move |y| (0..cols).map(move |x| (x, y)));
    places.filter(move |(x, y)| (x + y) % 2 == phase).map(move |(x, y)| block(x, y, cols, rows))
}

fn block(col: u32, row: u32, cols: u32, rows: u32) -> Shape {
    let (x, y) = (|n| (n * CELL_WIDTH + cols / 2) / cols, |n| (n * CELL_HEIGHT + rows / 2) / rows);
    Shape::Rect([x(col), y(row), x(col + 1) - x(col), y(row + 1) - y(row)])
}

/// Of points as in `WEDGES`, and `m` for the middle.
fn polygon(corners: &str) -> Option<Shape> {
    let point = |corner: char| match corner.to_digit(12) {
        Some(n) => ((n % 3) as f32 * WIDTH / 2.0, ((n / 3) as f32 * HEIGHT / 3.0).round()),
        None => (WIDTH / 2.0, HEIGHT / 2.0),
    };
    let mut path = PathBuilder::new();
    polyline(&mut path, &corners.chars().map(point).collect::<Vec<_>>());
    path.finish().map(Shape::Fill)
}

fn strokes(lines: impl Iterator<Item = [(f32, f32); 2]>) -> Option<Shape> {
    let mut path = PathBuilder::new();
    lines.for_each(|line| polyline(&mut path, &line));
    path.finish().map(Shape::Stroke)
}
