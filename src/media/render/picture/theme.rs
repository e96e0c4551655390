//! The colours of each theme.

use crate::protocol::{Color, Pen, Rgb, Theme, palette};

pub struct Palette {
    pub foreground: Rgb,
    pub background: Rgb,
    pub title_bar: Rgb,
    ansi: [u32; 16],
}

const DARK: Palette = Palette {
    foreground: [0xe5; 3],
    background: [0x1e; 3],
    title_bar: [0x32; 3],
    ansi: [
        0x000000, 0xe05561, 0x4ec16e, 0xd8b84a, 0x4a8fe7, 0xc162de, 0x3cb8c8, 0xd4d4d4, 0x7a7a7a,
        0xff737d, 0x74e090, 0xf5d76e, 0x74aefc, 0xde8cf5, 0x63dbe8, 0xffffff,
    ],
};
const LIGHT: Palette = Palette {
    foreground: [0x20; 3],
    background: [0xff; 3],
    title_bar: [0xe4; 3],
    ansi: [
        0x000000, 0xc4262e, 0x1a8a3a, 0x946f00, 0x1d5fc4, 0x9b30b8, 0x0f8796, 0xb8b8b8, 0x6a6a6a,
        0xe5484d, 0x2aa84f, 0xb08a00, 0x3b82f0, 0xbb55d8, 0x19a5b8, 0xffffff,
    ],
};

/// `alpha` parts in 255 of `over`, and the rest of `under`.
pub fn mix(over: Rgb, under: Rgb, alpha: u8) -> Rgb {
    let (alpha, rest) = (u32::from(alpha), u32::from(255 - alpha));
    [0, 1, 2].map(|i| ((u32::from(over[i]) * alpha + u32::from(under[i]) * rest + 127) / 255) as u8)
}

impl Palette {
    pub fn of(theme: Theme) -> &'static Self {
        match theme {
            Theme::Dark => &DARK,
            Theme::Light => &LIGHT,
        }
    }

    pub fn resolve(&self, color: Color, default: Rgb) -> Rgb {
        match color {
            Color::Default => default,
            Color::Indexed(index @ ..16) => {
                let [_, rgb @ ..] = self.ansi[usize::from(index)].to_be_bytes();
                rgb
            }
            Color::Indexed(index) => palette(index),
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
