//! Cells with their attributes, as JSON.

use serde_json::{Map, Value, json};

use crate::protocol::{Attribute, Cells, Point, Result};
use crate::term::{Screen, Style};

/// The attributes that `cells` and snapshots spell alike.
pub(super) fn attributes(style: &Style) -> [(&'static str, Value); 8] {
    [
        ("fg", style.fg.to_json()),
        ("bg", style.bg.to_json()),
        ("bold", style.has(Attribute::Bold).into()),
        ("dim", style.has(Attribute::Dim).into()),
        ("italic", style.has(Attribute::Italic).into()),
        ("inverse", style.has(Attribute::Inverse).into()),
        ("invisible", style.has(Attribute::Invisible).into()),
        ("strike", style.has(Attribute::Strike).into()),
    ]
}

/// The part of the rectangle that is on the screen.
pub fn cells(screen: &Screen, area: &Cells) -> Result<Value> {
    screen.size.check(Point { x: area.x, y: area.y })?;
    let mut cells = Vec::new();
    for (y, row) in screen.rows.iter().enumerate().skip(area.y.into()).take(area.h.into()) {
        let texts = row.cell_texts(screen.size.cols());
        for (x, text) in texts.into_iter().enumerate().skip(area.x.into()).take(area.w.into()) {
            let style = row.style_at(x as u16);
            let place = [("x", x.into()), ("y", y.into()), ("char", text.into())];
            let rest = [
                ("blink", style.has(Attribute::Blink).into()),
                ("underline", style.has(Attribute::Underline).into()),
                ("underline_style", json!(style.underline_style())),
                ("underline_color", style.underline_color.to_json()),
            ];
            let link = row.link_at(x as u16).map(|link| ("link", link.into()));
            let fields = place.into_iter().chain(attributes(style)).chain(rest).chain(link);
            cells.push(fields.map(|(name, value)| (name.into(), value)).collect::<Map<_, _>>());
        }
    }
    Ok(json!({ "cells": cells }))
}
