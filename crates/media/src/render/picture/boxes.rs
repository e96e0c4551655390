//! Straight box-drawing characters, as whole pixels that reach the edges of their cell.

use super::{CELL_HEIGHT, CELL_WIDTH, Shape};

/// From U+2500, the weights of the left, right, upper and lower arm: 1 light, 2 heavy, 3 double.
/// The arcs and diagonals, `0000`, are drawn elsewhere.
const ARMS: &str = "\
    1100 2200 0011 0022 1100 2200 0011 0022 1100 2200 0011 0022 0101 0201 0102 0202 \
    1001 2001 1002 2002 0110 0210 0120 0220 1010 2010 1020 2020 0111 0211 0121 0112 \
    0122 0221 0212 0222 1011 2011 1021 1012 1022 2021 2012 2022 1101 2101 1201 2201 \
    1102 2102 1202 2202 1110 2110 1210 2210 1120 2120 1220 2220 1111 2111 1211 2211 \
    1121 1112 1122 2121 1221 2112 1212 2221 2212 2122 1222 2222 1100 2200 0011 0022 \
    3300 0033 0301 0103 0303 3001 1003 3003 0310 0130 0330 3010 1030 3030 0311 0133 \
    0333 3011 1033 3033 3301 1103 3303 3310 1130 3330 3311 1133 3333 0000 0000 0000 \
    0000 0000 0000 0000 1000 0010 0100 0001 2000 0020 0200 0002 1200 0012 2100 0021";
const DOUBLE: i32 = 3;
/// The pixel at which the arms meet.
pub const CENTRE: (i32, i32) = (CELL_WIDTH as i32 / 2 - 1, CELL_HEIGHT as i32 / 2 - 1);

type Pixels = [[bool; CELL_WIDTH as usize]; CELL_HEIGHT as usize];

pub fn of(c: char) -> Option<Vec<Shape>> {
    let digits =
        ARMS.split(' ').nth((c as usize).checked_sub(0x2500)?).filter(|&arms| arms != "0000")?;
    let weights: [i32; 4] = std::array::from_fn(|arm| (digits.as_bytes()[arm] - b'0').into());
    let dashes = match c {
        '┄'..='┇' => 3,
        '┈'..='┋' => 4,
        '╌'..='╏' => 2,
        _ => 0,
    };
    let mut pixels = Pixels::default();
    let across = |arm: usize| [weights[arm ^ 2], weights[arm ^ 3]];
    let reach = |arm: usize| (across(arm)[0].max(across(arm)[1]) - 1).max(0);
    // A double line is a wide one with its middle taken out, which leaves the corners right.
    let doubles = || (0..4).filter(|&arm| weights[arm] == DOUBLE);
    doubles().for_each(|arm| paint(&mut pixels, arm, 2, reach(arm), 0, true));
    doubles().for_each(|arm| paint(&mut pixels, arm, 1, reach(arm).min(1), 0, false));
    for arm in (0..4).filter(|&arm| (1..DOUBLE).contains(&weights[arm])) {
        let stops_short = across(arm) == [DOUBLE; 2] && weights[arm ^ 1] == 0;
        paint(
            &mut pixels,
            arm,
            weights[arm] - 1,
            if stops_short { -2 } else { reach(arm) },
            dashes,
            true,
        );
    }
    Some(rectangles(&pixels))
}

/// Sets an arm's pixels: `half` to each side of its axis, and up to `reach` past the centre.
fn paint(pixels: &mut Pixels, arm: usize, half: i32, reach: i32, dashes: i32, value: bool) {
    for (y, row) in (0..).zip(pixels) {
        for (x, pixel) in (0..).zip(row) {
            let (dx, dy) = (x - CENTRE.0, y - CENTRE.1);
            let (past, aside) = [(dx, dy), (-dx, dy), (dy, dx), (-dy, dx)][arm];
            let (along, length) =
                if arm < 2 { (x, CELL_WIDTH as i32) } else { (y, CELL_HEIGHT as i32) };
            let in_gap = along * dashes % length >= length * 3 / 5;
            if past <= reach && aside.abs() <= half && !in_gap {
                *pixel = value;
            }
        }
    }
}

fn rectangles(pixels: &Pixels) -> Vec<Shape> {
    let (mut shapes, mut y) = (Vec::new(), 0);
    for alike in pixels.chunk_by(|a, b| a == b) {
        let mut x = 0;
        for run in alike[0].chunk_by(|a, b| a == b) {
            shapes.extend(run[0].then_some(Shape::Rect([
                x,
                y,
                run.len() as u32,
                alike.len() as u32,
            ])));
            x += run.len() as u32;
        }
        y += alike.len() as u32;
    }
    shapes
}
