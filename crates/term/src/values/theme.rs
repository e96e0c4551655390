//! How a session's terminal is set up: its colours, and how it measures text.

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Color, Pen, Rgb, palette};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TerminalSettings {
    pub widths: Widths,
    /// Without one, colour queries get the standard table.
    pub theme: Option<Theme>,
    /// Whether a program may read the screen back, by DECRQCRA.
    pub checksums: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Widths {
    #[default]
    Grapheme,
    Legacy,
}

#[derive(Debug, Clone, Copy, PartialEq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Theme {
    pub foreground: Rgb,
    pub background: Rgb,
    /// Without one, the cursor has the colour of the text under it.
    pub cursor: Option<Rgb>,
    pub ansi: [Rgb; 16],
}

/// The default colours that a program has redefined.
#[derive(Debug, Clone, Copy, Default, PartialEq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct DynamicColors {
    pub foreground: Option<Rgb>,
    pub background: Option<Rgb>,
    pub cursor: Option<Rgb>,
}

impl Default for Theme {
    fn default() -> Self {
        Self::DARK
    }
}

/// `alpha` parts in 255 of `over`, and the rest of `under`.
pub fn mix(over: Rgb, under: Rgb, alpha: u8) -> Rgb {
    let (alpha, rest) = (u32::from(alpha), u32::from(255 - alpha));
    [0, 1, 2].map(|i| ((u32::from(over[i]) * alpha + u32::from(under[i]) * rest + 127) / 255) as u8)
}

impl Theme {
    pub const DARK: Self = Self::new(
        0xe5e5e5,
        0x1e1e1e,
        [
            0x000000, 0xe05561, 0x4ec16e, 0xd8b84a, 0x4a8fe7, 0xc162de, 0x3cb8c8, 0xd4d4d4,
            0x7a7a7a, 0xff737d, 0x74e090, 0xf5d76e, 0x74aefc, 0xde8cf5, 0x63dbe8, 0xffffff,
        ],
    );

    /// Each colour as `0xRRGGBB`.
    pub const fn new(foreground: u32, background: u32, colors: [u32; 16]) -> Self {
        const fn rgb(number: u32) -> Rgb {
            let [_, rgb @ ..] = number.to_be_bytes();
            rgb
        }
        let (mut ansi, mut index) = ([[0; 3]; 16], 0);
        while index < 16 {
            ansi[index] = rgb(colors[index]);
            index += 1;
        }
        Self { foreground: rgb(foreground), background: rgb(background), cursor: None, ansi }
    }

    pub fn with(self, redefined: DynamicColors) -> Self {
        Self {
            foreground: redefined.foreground.unwrap_or(self.foreground),
            background: redefined.background.unwrap_or(self.background),
            cursor: redefined.cursor.or(self.cursor),
            ..self
        }
    }

    pub fn is_light(&self) -> bool {
        let [r, g, b] = self.background.map(u32::from);
        299 * r + 587 * g + 114 * b > 128_000
    }

    pub fn resolve(&self, color: Color, default: Rgb) -> Rgb {
        match color {
            Color::Default => default,
            Color::Indexed(index) => *self.ansi.get(usize::from(index)).unwrap_or(&palette(index)),
            Color::Rgb(rgb) => rgb,
        }
    }

    /// The colours of the text and of what is behind it.
    pub fn colors(&self, pen: &Pen) -> (Rgb, Rgb) {
        let (fg, bg) =
            (self.resolve(pen.fg, self.foreground), self.resolve(pen.bg, self.background));
        let (fg, bg) = if pen.inverse { (bg, fg) } else { (fg, bg) };
        (if pen.dim { mix(fg, bg, 150) } else { fg }, bg)
    }
}
