//! The options that `screenshot` and `export` share.

use std::path::Path;

use clap::Args;
use shell_use_media::render::{Margin, PictureStyle, WindowStyle};
use shell_use_media::themes;
use shell_use_protocol::Result;
use shell_use_term::{Color, Rgb, Theme};

use super::Context;

#[derive(Debug, Clone, Args)]
pub struct PictureOptions {
    /// The colours: a built-in theme, such as dark or light, or a theme file [default: the
    /// session's theme, or dark]
    #[arg(long)]
    theme: Option<String>,
    /// The family name of an installed font, or a font file [default: DejaVu Sans Mono, built in]
    #[arg(long, value_name = "FONT")]
    font: Option<String>,
    /// The font size, rounded so that a cell is a whole number of pixels [default: 16.6]
    #[arg(long, value_name = "PIXELS", value_parser = font_size)]
    font_size: Option<f64>,
    /// Enlarge the picture by this factor, such as 2 for a high-DPI display
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=8))]
    scale: u32,
    /// The space between the terminal's contents and the window's edge [default: 12]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(..=1000))]
    padding: Option<u32>,
    /// The space around the window
    #[arg(long, value_name = "PIXELS", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=1000))]
    margin: u32,
    /// The colour of the margin, and behind rounded corners [default: transparent, or black in a video]
    #[arg(long, value_name = "COLOR", value_parser = margin_color)]
    margin_color: Option<Rgb>,
    /// Round the window's corners
    #[arg(long, value_name = "PIXELS", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=1000))]
    corner_radius: u32,
    /// Whether to draw a title bar
    #[arg(long, default_value = "bar")]
    window: WindowStyle,
    /// Show this window title instead of the one that the program set
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Embed the glyph outlines in an SVG, so that it looks the same without the font installed
    #[arg(long)]
    embed_glyphs: bool,
}

impl PictureOptions {
    pub fn load(self, context: &Context) -> Result<PictureStyle> {
        let margin = Margin {
            width: self.margin,
            color: self.margin_color,
            corner_radius: self.corner_radius,
        };
        let Self { theme, font, font_size, scale, padding, window, title, embed_glyphs, .. } = self;
        let locate = |path: &Path| context.environment.resolve(path);
        let theme = theme.map(|name| themes::load(&name, locate)).transpose()?;
        Ok(PictureStyle {
            theme,
            font,
            font_size,
            scale: Some(scale),
            padding,
            margin,
            window,
            title,
            embed_glyphs,
        })
    }
}

fn font_size(text: &str) -> Result<f64, &'static str> {
    let size = text.parse().ok().filter(|size| (6.0..=100.0).contains(size));
    size.ok_or("the font size must be a number from 6 to 100")
}

fn margin_color(text: &str) -> Result<Rgb> {
    let theme = Theme::default();
    Ok(theme.resolve(text.parse::<Color>()?, theme.background))
}
