//! Cells with their attributes.

use shell_use_protocol::{CellInfo, CellStyle, GetCells, Result};
use shell_use_term::{Attribute, Point, Screen, Style};

pub(super) fn cell_style(style: &Style) -> CellStyle {
    CellStyle {
        fg: style.fg.printed(),
        bg: style.bg.printed(),
        bold: style.has(Attribute::Bold),
        dim: style.has(Attribute::Dim),
        italic: style.has(Attribute::Italic),
        inverse: style.has(Attribute::Inverse),
        invisible: style.has(Attribute::Invisible),
        strike: style.has(Attribute::Strike),
    }
}

/// The part of the rectangle that is on the screen.
pub fn cells(screen: &Screen, area: &GetCells) -> Result<Vec<CellInfo>> {
    screen.size.check(Point { x: area.x, y: area.y })?;
    let mut cells = Vec::new();
    for (y, row) in (0..).zip(&screen.rows).skip(area.y.into()).take(area.h.into()) {
        let texts = row.cell_texts(screen.size.cols());
        for (x, text) in (0..).zip(texts).skip(area.x.into()).take(area.w.into()) {
            let style = row.style_at(x);
            cells.push(CellInfo {
                x,
                y,
                char: text.into(),
                style: cell_style(style),
                blink: style.has(Attribute::Blink),
                underline: style.has(Attribute::Underline),
                underline_style: style.underline_style(),
                underline_color: style.underline_color.printed(),
                link: row.link_at(x).map(Into::into),
            });
        }
    }
    Ok(cells)
}
