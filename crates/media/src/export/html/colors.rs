//! A page's colours. They come from a terminal's theme, adjusted until text in them can be read.

use shell_use_term::{Color, Rgb, Theme, mix};

/// WCAG's level AA asks for 4.5.
const CONTRAST: f64 = 4.6;

fn luminance(color: Rgb) -> f64 {
    let [red, green, blue] = color.map(|part| match f64::from(part) / 255.0 {
        part @ ..=0.04045 => part / 12.92,
        part => ((part + 0.055) / 1.055).powf(2.4),
    });
    0.2126 * red + 0.7152 * green + 0.0722 * blue
}

fn contrast(a: Rgb, b: Rgb) -> f64 {
    let (a, b) = (luminance(a) + 0.05, luminance(b) + 0.05);
    a.max(b) / a.min(b)
}

/// As CSS variables. A screen keeps its program's own colours.
pub fn variables(theme: Theme) -> String {
    let extreme = if theme.is_light() { [0; 3] } else { [255; 3] };
    let tint = mix(extreme, theme.background, 18);
    let readable = |color: Rgb| {
        let mut steps = (0..=255).map(|part| mix(extreme, color, part));
        steps.find(|&it| contrast(it, tint) >= CONTRAST).unwrap_or(extreme)
    };
    let own = [
        ("term-color-foreground", theme.foreground),
        ("term-color-background", theme.background),
        ("tint", tint),
        ("text", readable(theme.foreground)),
        ("faint", readable(mix(theme.foreground, theme.background, 178))),
    ];
    let ansi = (0..16)
        .map(|n| (format!("term-color-{n}"), readable(theme.resolve(Color::Indexed(n), [0; 3]))));
    let all = own.map(|(name, color)| (name.to_owned(), color)).into_iter().chain(ansi);
    let variables: String =
        all.map(|(name, rgb)| format!("--{name}:{};", Color::Rgb(rgb))).collect();
    let scheme = if theme.is_light() { "light" } else { "dark" };
    format!(":root {{color-scheme:{scheme};{variables}}}")
}
