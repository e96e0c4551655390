//! The text of a `.snap` file.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::cells::attributes;
use crate::protocol::SnapshotOptions;
use crate::term::{Screen, Style};

pub fn snapshot(screen: &Screen, title: Option<&str>, options: SnapshotOptions) -> String {
    let cols = screen.size.cols();
    let title = title.filter(|_| options.include_title);
    let mut text = format!("╭{}╮\n", top_border(title, cols.into()));
    for row in &screen.rows {
        text += &format!("│{}│\n", row.cell_texts(cols).concat());
    }
    text += &format!("╰{}╯\n", "─".repeat(cols.into()));

    let colors =
        Some(color_changes(screen)).filter(|changes| options.include_colors && !changes.is_empty());
    let extras = [
        colors.map(|colors| ("colors", json!(colors))),
        title.map(|title| ("title", json!(title))),
    ];
    let extras: BTreeMap<_, _> = extras.into_iter().flatten().collect();
    if !extras.is_empty() {
        text += &format!("{:#}\n", json!(extras));
    }
    text
}

fn top_border(title: Option<&str>, cols: usize) -> String {
    // "─ ", the title, " ─".
    let Some((title, room @ 1..)) = title.zip(cols.checked_sub(4)) else {
        return "─".repeat(cols);
    };
    let mut shown = title.to_owned();
    if title.width() > room {
        let mut used = 0;
        let fits = |c: &char| {
            used += c.width().unwrap_or(0);
            used < room
        };
        shown = title.chars().take_while(fits).chain(['…']).collect();
    }
    format!("─ {shown} ─{}", "─".repeat(room.saturating_sub(shown.width())))
}

/// For each cell, the attributes that differ from the cell before it in reading order.
fn color_changes(screen: &Screen) -> BTreeMap<String, BTreeMap<&'static str, Value>> {
    let all = |style: &Style| {
        attributes(style).into_iter().chain([("underline", json!(style.underline_style()))])
    };
    let (mut changes, mut previous) = (BTreeMap::new(), Style::plain());
    for (y, row) in screen.rows.iter().enumerate() {
        for (cols, style) in row.runs(screen.size.cols()) {
            let changed: BTreeMap<_, _> = all(style)
                .zip(all(previous))
                .filter(|(new, old)| new != old)
                .map(|(new, _)| new)
                .collect();
            if !changed.is_empty() {
                changes.insert(format!("{},{y}", cols.start), changed);
            }
            previous = style;
        }
    }
    changes
}
