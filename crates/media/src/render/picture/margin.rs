//! The space around the window, and its rounded corners.

use shell_use_term::{Color, Rgb, mix};

/// Red, green, blue and alpha, not premultiplied.
type Rgba = [u8; 4];

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Margin {
    pub width: u32,
    /// Without one it is transparent.
    pub color: Option<Rgb>,
    pub corner_radius: u32,
}

impl Margin {
    pub fn scaled(self, scale: u32) -> Self {
        Self { width: self.width * scale, corner_radius: self.corner_radius * scale, ..self }
    }

    pub fn around(self, (width, height): (u32, u32)) -> (u32, u32) {
        (width + 2 * self.width, height + 2 * self.width)
    }

    pub fn background(self) -> Rgba {
        self.color.map_or([0; 4], |[red, green, blue]| [red, green, blue, 255])
    }

    /// For a picture with rows of `stride` pixels that has a window of this size inside the margin.
    pub fn round_corners(self, pixels: &mut [Rgba], stride: usize, (width, height): (u32, u32)) {
        let radius = self.corner_radius.min(width / 2).min(height / 2);
        for (dx, dy) in (0..radius).flat_map(|dx| (0..radius).map(move |dy| (dx, dy))) {
            let distance = ((radius - dx) as f32 - 0.5).hypot((radius - dy) as f32 - 0.5);
            let coverage = ((radius as f32 + 0.5 - distance).clamp(0.0, 1.0) * 255.0) as u8;
            for (x, y) in [
                (dx, dy),
                (width - 1 - dx, dy),
                (dx, height - 1 - dy),
                (width - 1 - dx, height - 1 - dy),
            ] {
                let pixel =
                    &mut pixels[(self.width + y) as usize * stride + (self.width + x) as usize];
                let own = [pixel[0], pixel[1], pixel[2]];
                let [red, green, blue] = self.color.map_or(own, |color| mix(own, color, coverage));
                *pixel = [red, green, blue, if self.color.is_some() { 255 } else { coverage }];
            }
        }
    }

    /// What comes before and after a window of this size in an SVG.
    pub fn svg(self, (width, height): (u32, u32)) -> (String, &'static str) {
        if self == Self::default() {
            return Default::default();
        }
        let Self { width: offset, corner_radius, .. } = self;
        let fill = |color| {
            format!("<rect width=\"100%\" height=\"100%\" fill=\"{}\"/>", Color::Rgb(color))
        };
        let start = format!(
            "{}<clipPath id=\"window\"><rect width=\"{width}\" height=\"{height}\" rx=\"{corner_radius}\"/></clipPath>\
             <g transform=\"translate({offset} {offset})\" clip-path=\"url(#window)\">\n",
            self.color.map(fill).unwrap_or_default()
        );
        (start, "</g>")
    }
}
