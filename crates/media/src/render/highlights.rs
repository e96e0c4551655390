//! The text that stands out on a screen: a selected menu item, tab or row.

use std::collections::HashMap;
use std::ops::Range;

use shell_use_protocol::Highlight;
use shell_use_term::{Attribute, Color, Screen, Style};

const MAX_HIGHLIGHTS: usize = 32;

/// The colour behind a cell's text; `None` for the default text colour, under inverse.
pub(super) fn background(style: &Style) -> Option<Color> {
    match style.has(Attribute::Inverse) {
        true => Some(style.fg).filter(|&fg| fg != Color::Default),
        false => Some(style.bg),
    }
}

/// Each stretch of text whose background is not the screen's commonest one.
pub fn highlights(screen: &Screen) -> Vec<Highlight> {
    let cols = screen.size.cols();
    let mut areas = HashMap::<_, usize>::new();
    for (range, style) in screen.rows.iter().flat_map(|row| row.runs(cols)) {
        *areas.entry(background(style)).or_default() += range.len();
    }
    let common =
        areas.into_iter().max_by_key(|&(color, area)| (area, color.map(|c| c.to_string())));
    let common = common.and_then(|(color, _)| color);

    let mut highlights = Vec::new();
    for (y, row) in (0..).zip(&screen.rows) {
        let runs: Vec<(Range<u16>, _)> =
            row.runs(cols).map(|(range, style)| (range, background(style))).collect();
        for stretch in runs.chunk_by(|a, b| a.1 == b.1).filter(|stretch| stretch[0].1 != common) {
            let start = stretch[0].0.start;
            let shown = row.shown(start..stretch[stretch.len() - 1].0.end);
            let text = shown.trim_start_matches(' ');
            if !text.is_empty() {
                highlights.push(Highlight {
                    text: text.into(),
                    x: start + (shown.len() - text.len()) as u16,
                    y,
                });
            }
        }
    }
    highlights.truncate(MAX_HIGHLIGHTS);
    highlights
}
