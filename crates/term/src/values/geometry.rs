//! Sizes of a screen, and places on it.

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::InvalidValue;

/// A terminal size that the emulator can hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "(u16, u16)", into = "(u16, u16)")]
pub struct Size {
    cols: u16,
    rows: u16,
}

impl Size {
    pub const MAX: u16 = 1000;
    /// The pixel size of a cell, as told to programs that ask.
    pub const CELL_PIXELS: (u16, u16) = (8, 16);

    pub fn new(cols: u16, rows: u16) -> Result<Self, InvalidValue> {
        // A wide character needs two columns.
        if (2..=Self::MAX).contains(&cols) && (1..=Self::MAX).contains(&rows) {
            return Ok(Self { cols, rows });
        }
        Err(InvalidValue::new(format!(
            "size {cols}x{rows} is out of range: 2 to {0} columns and 1 to {0} rows",
            Self::MAX
        )))
    }

    pub fn cols(self) -> u16 {
        self.cols
    }

    pub fn rows(self) -> u16 {
        self.rows
    }

    pub fn pixels(self) -> (u16, u16) {
        (self.cols * Self::CELL_PIXELS.0, self.rows * Self::CELL_PIXELS.1)
    }

    pub fn check(self, point: Point) -> Result<Point, InvalidValue> {
        if point.x < self.cols && point.y < self.rows {
            return Ok(point);
        }
        Err(InvalidValue {
            message: format!("{},{} is outside the {self} screen", point.x, point.y),
            hint: Some("coordinates start at 0, column first"),
        })
    }
}

impl Default for Size {
    fn default() -> Self {
        Self { cols: 80, rows: 30 }
    }
}

impl TryFrom<(u16, u16)> for Size {
    type Error = InvalidValue;

    fn try_from((cols, rows): (u16, u16)) -> Result<Self, InvalidValue> {
        Self::new(cols, rows)
    }
}

impl FromStr for Size {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let numbers =
            text.split_once('x').and_then(|(cols, rows)| cols.parse().ok().zip(rows.parse().ok()));
        numbers.ok_or(InvalidValue::new("a size must be COLUMNSxROWS, as in 80x24"))?.try_into()
    }
}

impl From<Size> for (u16, u16) {
    fn from(size: Size) -> Self {
        (size.cols, size.rows)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.cols, self.rows)
    }
}

/// A cell of the screen, counted from 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    pub x: u16,
    pub y: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}
