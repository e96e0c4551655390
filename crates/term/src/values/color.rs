//! Colours as cells hold them and users name them.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::InvalidValue;

pub type Rgb = [u8; 3];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Color {
    #[default]
    Default,
    Indexed(u8),
    Rgb(Rgb),
}

/// As `cells` and snapshots spell a colour: an index, `default` or `#rrggbb`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum PrintedColor {
    Index(u8),
    Name(String),
}

const NAMES: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];

/// The standard 256-colour table.
pub fn palette(index: u8) -> Rgb {
    match index {
        7 => [0xc0; 3],
        8 => [0x80; 3],
        0..16 => [1, 2, 4].map(|bit| match (index & bit, index < 8) {
            (0, _) => 0,
            (_, true) => 0x80,
            (_, false) => 0xff,
        }),
        16..232 => [36, 6, 1].map(|step| CUBE_LEVELS[usize::from((index - 16) / step % 6)]),
        232.. => [8 + 10 * (index - 232); 3],
    }
}

fn nearest_cube_or_grey(rgb: Rgb) -> u8 {
    let distance = |&index: &u8| -> u32 {
        palette(index).iter().zip(rgb).map(|(&a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
    };
    (16..=255).min_by_key(distance).expect("the range is not empty")
}

impl Color {
    /// Whether a cell of colour `cell` counts as having this colour.
    pub fn matches(self, cell: Self) -> bool {
        match (self, cell) {
            (Self::Rgb(rgb), Self::Indexed(index)) => rgb == palette(index),
            (Self::Indexed(index), Self::Rgb(rgb)) => {
                rgb == palette(index) || index == nearest_cube_or_grey(rgb)
            }
            _ => self == cell,
        }
    }

    pub fn printed(self) -> PrintedColor {
        match self {
            Self::Indexed(index) => PrintedColor::Index(index),
            _ => PrintedColor::Name(self.to_string()),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let named = |name: &str| NAMES.iter().position(|&n| n == name).map(|index| index as u8);
        if text == "default" {
            Some(Self::Default)
        } else if text == "gray" || text == "grey" {
            Some(Self::Indexed(8))
        } else if let Some(name) = text.strip_prefix("bright") {
            named(name.trim_start_matches(['-', '_', ' '])).map(|index| Self::Indexed(index + 8))
        } else if let Some(hex) = text.strip_prefix('#') {
            let valid = hex.len() == 6 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
            let [_, r, g, b] = u32::from_str_radix(hex, 16).ok().filter(|_| valid)?.to_be_bytes();
            Some(Self::Rgb([r, g, b]))
        } else if text.contains(',') {
            let parts: Option<Vec<_>> =
                text.split(',').map(|n| n.trim().parse::<u8>().ok()).collect();
            parts?.try_into().ok().map(Self::Rgb)
        } else {
            named(text).or(text.parse().ok()).map(Self::Indexed)
        }
    }
}

impl FromStr for Color {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        Self::parse(&text.trim().to_lowercase()).ok_or_else(|| {
            InvalidValue::new(
                "a colour must be default, 0 to 255, #rrggbb, r,g,b, or a name such as red or \
                 bright-red",
            )
        })
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Indexed(index) => index.fmt(f),
            Self::Rgb([r, g, b]) => write!(f, "#{r:02x}{g:02x}{b:02x}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(wanted: &str, cell: &str) -> bool {
        wanted.parse::<Color>().unwrap().matches(cell.parse().unwrap())
    }

    #[test]
    fn indexed_and_rgb_colours_match_through_the_standard_table() {
        for (wanted, cell) in [
            ("#800000", "1"),
            ("#C0C0C0", "7"),
            ("128,128,128", "8"),
            ("#ff0000", "9"),
            ("#ff0000", "196"),
            ("#080808", "232"),
            ("196", "255,0,0"),
            ("196", "250,4,4"),
            ("red", "1"),
            ("bright-blue", "12"),
        ] {
            assert!(matches(wanted, cell), "{wanted} {cell}");
        }
        for (wanted, cell) in [("#ff0000", "1"), ("1", "9"), ("default", "0"), ("1,2,3", "1,2,4")] {
            assert!(!matches(wanted, cell), "{wanted} {cell}");
        }
    }

    #[test]
    fn malformed_colours_are_refused() {
        for text in ["256", "#fff", "#+12345", "1,2", "1,2,300", "reddish", ""] {
            assert!(text.parse::<Color>().is_err(), "{text}");
        }
    }
}
