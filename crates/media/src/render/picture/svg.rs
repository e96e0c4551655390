//! The scene as SVG.

use crate::markup::escape;
use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use shell_use_protocol::Frame;
use shell_use_term::{Color, Rgb};
use tiny_skia::{Path, PathSegment};

use super::layout::Layout;
use super::scene::{self, GlyphKey, PlacedGlyph, Strip};
use super::{BASELINE, CELL_HEIGHT, FONT_SIZE, Painter, Shape};

const FAMILIES: &str = "'DejaVu Sans Mono', Menlo, Consolas, monospace";

/// Gives the parts of one SVG, for a window of a fixed size.
pub struct SvgWriter<'a> {
    painter: &'a Painter,
    layout: Layout,
    cols: u16,
    rows: usize,
    /// The number of each embedded glyph, and their definitions.
    glyphs: HashMap<GlyphKey, usize>,
    definitions: String,
}

impl<'a> SvgWriter<'a> {
    pub fn new(painter: &'a Painter, cols: u16, rows: usize) -> Self {
        let layout = Layout::unscaled(&painter.style);
        Self { painter, layout, cols, rows, glyphs: HashMap::new(), definitions: String::new() }
    }

    pub fn start(&self) -> String {
        let (width, height) =
            self.painter.style.margin.around(self.layout.dimensions(self.cols, self.rows));
        let (shown_width, shown_height) = self.painter.dimensions(self.cols, self.rows);
        let chosen = self.painter.fonts.family();
        let chosen = chosen
            .map(|name| format!("'{}', ", escape(&name.replace(['\'', '\\'], ""))))
            .unwrap_or_default();
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" \
             width=\"{shown_width}\" height=\"{shown_height}\" viewBox=\"0 0 {width} {height}\" \
             font-family=\"{chosen}{FAMILIES}\" font-size=\"{}\" text-anchor=\"middle\" xml:space=\"preserve\">\n{}",
            FONT_SIZE * self.layout.zoom(),
            self.margin().0
        )
    }

    fn margin(&self) -> (String, &'static str) {
        self.painter.style.margin.svg(self.layout.dimensions(self.cols, self.rows))
    }

    pub fn end(self) -> String {
        let margin = self.margin().1;
        match self.definitions.as_str() {
            "" => format!("{margin}</svg>\n"),
            glyphs => format!("{margin}<defs>\n{glyphs}</defs>\n</svg>\n"),
        }
    }

    /// The background and the title bar.
    pub fn window(&mut self, frame: &Frame) -> String {
        let (layout, style) = (self.layout, &self.painter.style);
        let ((width, height), theme) =
            (layout.dimensions(self.cols, self.rows), frame.colors(style.theme));
        let mut svg = format!(
            "<rect width=\"{width}\" height=\"{height}\" fill=\"{}\"/>\n",
            hex(theme.background)
        );
        if layout.title_bar == 0 {
            return svg;
        }
        svg += &rect([0, 0, width, layout.title_bar], scene::title_bar_color(&theme));
        let bar = scene::title_bar(scene::title(frame, style), self.cols, &theme, &layout);
        svg += &self.shapes(&bar);
        // As one string, which is what tools that read the title look for.
        if let Some(first) = bar.glyphs.first() {
            let title = escape(&bar.glyphs.iter().map(|glyph| &*glyph.text).collect::<String>());
            let (x, y, fill) = (width / 2, self.baseline(&bar), self.text_fill(first.color));
            svg += &format!(
                "<text x=\"{x}\" y=\"{y}\" {fill} text-anchor=\"middle\">{title}</text>\n"
            );
        }
        svg
    }

    /// How far row `y` lies below the first.
    pub fn row_offset(&self, y: usize) -> u32 {
        y as u32 * self.layout.cell_height
    }

    /// Row `y` of the frame, drawn as the row `place`.
    pub fn row(&mut self, frame: &Frame, y: usize, place: usize) -> String {
        let theme = frame.colors(self.painter.style.theme);
        let strip = scene::row(frame, y, self.layout.top(place), &theme, &self.layout);
        let mut svg = self.shapes(&strip);
        if strip.glyphs.is_empty() {
            return svg;
        }
        svg += &format!("<text y=\"{}\">", self.baseline(&strip));
        let style = |glyph: &PlacedGlyph| (glyph.color, glyph.bold, glyph.italic);
        for alike in strip.glyphs.chunk_by(|a, b| style(a) == style(b)) {
            let (color, bold, italic) = style(&alike[0]);
            let weight = if bold { " font-weight=\"bold\"" } else { "" };
            let slant = if italic { " font-style=\"italic\"" } else { "" };
            svg += &format!("<tspan {}{weight}{slant}>", self.text_fill(color));
            // librsvg takes neither a list of positions nor textLength, so each glyph is placed by itself.
            for glyph in alike {
                let middle = glyph.x + u32::from(glyph.cells) * self.layout.cell_width / 2;
                svg += &format!("<tspan x=\"{middle}\">{}</tspan>", escape(&glyph.text));
            }
            svg += "</tspan>";
        }
        svg + "</text>\n"
    }

    fn baseline(&self, strip: &Strip) -> f32 {
        strip.text_top as f32 + BASELINE * self.layout.zoom()
    }

    /// Over embedded glyphs, the text is there only to be selected.
    fn text_fill(&self, color: Option<Rgb>) -> String {
        let color = color.filter(|_| !self.painter.style.embed_glyphs);
        color.map_or("fill-opacity=\"0\"".into(), |color| format!("fill=\"{}\"", hex(color)))
    }

    /// With the glyphs, if those are embedded.
    fn shapes(&mut self, strip: &Strip) -> String {
        let (mut svg, zoom) = (String::new(), self.layout.zoom());
        let scale = if zoom == 1.0 { String::new() } else { format!(" scale({zoom})") };
        for &((left, top), ref shape, color) in &strip.shapes {
            let outline = |path| {
                format!(
                    "<path transform=\"translate({left} {top}){scale}\" d=\"{}\"",
                    path_data(path)
                )
            };
            svg += &match shape {
                &Shape::Rect(area) => {
                    let [x, y, width, height] = self.layout.rect(area);
                    rect([left + x, top + y, width, height], color)
                }
                Shape::Fill(path) => format!("{} fill=\"{}\"/>", outline(path), hex(color)),
                Shape::Stroke(path) => {
                    format!("{} fill=\"none\" stroke=\"{}\"/>", outline(path), hex(color))
                }
            };
        }
        for glyph in
            strip.glyphs.iter().filter(|it| self.painter.style.embed_glyphs && it.text != " ")
        {
            let Some(color) = glyph.color else { continue };
            let (number, x, y) = (self.embed(glyph), glyph.x, strip.text_top);
            svg += &format!(
                "<use xlink:href=\"#g{number}\" x=\"{x}\" y=\"{y}\" fill=\"{}\"/>",
                hex(color)
            );
        }
        svg
    }

    fn embed(&mut self, glyph: &PlacedGlyph) -> usize {
        let Self { glyphs, definitions, painter, layout, .. } = self;
        let number = glyphs.len();
        *glyphs.entry(glyph.key()).or_insert_with(|| {
            let drawing = painter.fonts.draw(glyph);
            *definitions += &format!("<g id=\"g{number}\" transform=\"scale({})\">", layout.zoom());
            for path in &drawing.outlines {
                *definitions += &format!("<path d=\"{}\"/>", path_data(path));
            }
            for (png, x, side) in &drawing.bitmaps {
                let (y, data) = ((CELL_HEIGHT as f32 - side) / 2.0, BASE64_STANDARD.encode(png));
                *definitions += &format!(
                    "<image x=\"{x}\" y=\"{y}\" width=\"{side}\" height=\"{side}\" xlink:href=\"data:image/png;base64,{data}\"/>"
                );
            }
            *definitions += "</g>\n";
            number
        })
    }
}

fn rect([x, y, width, height]: [u32; 4], color: Rgb) -> String {
    format!(
        "<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" fill=\"{}\" shape-rendering=\"crispEdges\"/>",
        hex(color)
    )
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
