//! The scene as SVG.

use tiny_skia::{Path, PathSegment};

use super::Shape;
use super::scene::{self, PlacedGlyph, Strip};
use super::theme::Palette;
use super::{BASELINE, CELL_WIDTH, FONT_SIZE, Painter};
use crate::protocol::{Color, Frame, Rgb};

const FAMILIES: &str = "'DejaVu Sans Mono', Menlo, Consolas, monospace";

pub fn draw(frame: &Frame, palette: &Palette, family: Option<&str>) -> String {
    let (width, height) = Painter::dimensions(frame.cols, frame.rows.len());
    let chosen = family
        .map(|name| format!("'{}', ", escape(&name.replace(['\'', '\\'], ""))))
        .unwrap_or_default();
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"{chosen}{FAMILIES}\" font-size=\"{FONT_SIZE}\" text-anchor=\"middle\" xml:space=\"preserve\">\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"{}\"/>\n",
        hex(palette.background)
    );
    let bar = scene::title_bar(frame, palette);
    shapes(&mut svg, &bar);
    // As one string, which is what tools that read the title look for.
    if let Some(color) = bar.glyphs.first().and_then(|glyph| glyph.color) {
        let title = escape(&bar.glyphs.iter().map(|glyph| &*glyph.text).collect::<String>());
        let (x, y, fill) = (width / 2, bar.text_top as f32 + BASELINE, hex(color));
        svg += &format!(
            "<text x=\"{x}\" y=\"{y}\" fill=\"{fill}\" text-anchor=\"middle\">{title}</text>\n"
        );
    }
    (0..frame.rows.len()).for_each(|y| row(&mut svg, &scene::row(frame, y, palette)));
    svg + "</svg>\n"
}

fn shapes(svg: &mut String, strip: &Strip) {
    for ((left, top), shape, color) in &strip.shapes {
        let color = hex(*color);
        let outline =
            |path| format!("<path transform=\"translate({left} {top})\" d=\"{}\"", path_data(path));
        *svg += &match shape {
            Shape::Rect([x, y, width, height]) => format!(
                "<rect x=\"{}\" y=\"{}\" width=\"{width}\" height=\"{height}\" fill=\"{color}\" shape-rendering=\"crispEdges\"/>",
                left + x,
                top + y
            ),
            Shape::Fill(path) => format!("{} fill=\"{color}\"/>", outline(path)),
            Shape::Stroke(path) => format!("{} fill=\"none\" stroke=\"{color}\"/>", outline(path)),
        };
    }
}

fn row(svg: &mut String, strip: &Strip) {
    shapes(svg, strip);
    if strip.glyphs.is_empty() {
        return;
    }
    *svg += &format!("<text y=\"{}\">", strip.text_top as f32 + BASELINE);
    let style = |glyph: &PlacedGlyph| (glyph.color, glyph.bold, glyph.italic);
    for alike in strip.glyphs.chunk_by(|a, b| style(a) == style(b)) {
        let (color, bold, italic) = style(&alike[0]);
        let fill =
            color.map_or("fill-opacity=\"0\"".into(), |color| format!("fill=\"{}\"", hex(color)));
        let weight = if bold { " font-weight=\"bold\"" } else { "" };
        let slant = if italic { " font-style=\"italic\"" } else { "" };
        *svg += &format!("<tspan {fill}{weight}{slant}>");
        // librsvg takes neither a list of positions nor textLength, so each glyph is placed by itself.
        for glyph in alike {
            let middle = glyph.x + u32::from(glyph.cells) * CELL_WIDTH / 2;
            *svg += &format!("<tspan x=\"{middle}\">{}</tspan>", escape(&glyph.text));
        }
        *svg += "</tspan>";
    }
    *svg += "</text>\n";
}

fn path_data(path: &Path) -> String {
    let command = |segment| {
        let (letter, points) = match segment {
            PathSegment::MoveTo(a) => ('M', vec![a]),
            PathSegment::LineTo(a) => ('L', vec![a]),
            PathSegment::QuadTo(a, b) => ('Q', vec![a, b]),
            PathSegment::CubicTo(a, b, c) => ('C', vec![a, b, c]),
            PathSegment::Close => ('Z', Vec::new()),
        };
        points
            .iter()
            .fold(letter.to_string(), |text, point| format!("{text}{:.2} {:.2} ", point.x, point.y))
    };
    path.segments().map(command).collect()
}

fn hex(rgb: Rgb) -> String {
    Color::Rgb(rgb).to_string()
}

/// XML has no way to write control characters or the last two code points of the first plane.
fn escape(text: &str) -> String {
    let text =
        text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
