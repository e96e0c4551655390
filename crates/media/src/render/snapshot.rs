//! The text of a `.snap` file.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Value, json};
use shell_use_protocol::{Error, Region, Result, SnapshotOptions};
use shell_use_term::{Attribute, Excerpt, Padding, Point, RowSlice, Size, Style, View};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::cells::cell_style;
use super::frame::pen;
use super::style_legend::{self, StyleLegend};

/// Stands in each masked cell.
pub const MASKED: &str = "▩";

/// Finds the parts of a text to hide: in order, apart, and none empty.
pub type Masks<'a> = &'a dyn Fn(&str) -> Vec<Range<usize>>;

/// A cell's text, style and link.
type StyledText<'a> = (&'a str, &'a Style, Option<&'a str>);

pub fn snapshot(
    view: &View<'_>,
    title: Option<&str>,
    options: &SnapshotOptions,
    masks: Option<Masks<'_>>,
) -> Result<String> {
    let mut rows = masked_cells(view, masks);
    let cursor = options.cursor.then(|| describe_cursor(view, &rows, options.region));
    if let Some(region) = options.region {
        rows = crop(&rows, region, view.screen.size)?;
    }
    let cols = rows[0].len();
    let title = title.filter(|_| options.include_title);
    let title = title.map(|title| masks.map_or(title.into(), |masks| masked_title(title, masks)));
    let mut text = format!("╭{}╮\n", top_border(title.as_deref(), cols));
    let styled = rows.iter().filter(|_| options.styles);
    let styles: Vec<Vec<_>> = styled.map(|row| describe_styles(row)).collect();
    let legend = StyleLegend::new(styles.iter().flatten().map(String::as_str))?;
    for (y, row) in rows.iter().enumerate() {
        text += &format!("│{}│\n", row.iter().map(|&(text, ..)| text).collect::<String>());
        text.extend(styles.get(y).map(|styles| legend.runs(styles)));
    }
    text += &format!("╰{}╯\n", "─".repeat(cols));
    text.extend(options.styles.then(|| legend.lines()));

    let colors = options.include_colors.then(|| color_changes(&rows));
    let extras = [
        colors.filter(|changes| !changes.is_empty()).map(|colors| ("colors", json!(colors))),
        cursor.map(|cursor| ("cursor", json!(cursor))),
        title.map(|title| ("title", json!(title))),
    ];
    let extras: BTreeMap<_, _> = extras.into_iter().flatten().collect();
    if !extras.is_empty() {
        text += &format!("{:#}\n", json!(extras));
    }
    Ok(text)
}

/// Its position is that on the screen. After a masked text, whose width may vary, it has only a row.
fn describe_cursor(
    view: &View<'_>,
    rows: &[Vec<StyledText<'_>>],
    region: Option<Region>,
) -> String {
    let Point { x, y } = view.screen.cursor_point();
    let mut before = rows[usize::from(y)].iter().take(x.into());
    match region {
        Some(region) if !(region.rows().contains(&y) && region.columns().contains(&x)) => {
            "elsewhere".into()
        }
        _ if !view.screen.cursor_visible => region.map_or("hidden", |_| "elsewhere").into(),
        _ if before.any(|&(text, ..)| text == MASKED) => format!("row {y}"),
        _ => format!("{x},{y}"),
    }
}

fn describe_styles(row: &[StyledText<'_>]) -> Vec<String> {
    let describe = |&(text, style, link): &StyledText<'_>| {
        style_legend::describe(text, pen(style), style.has(Attribute::Blink), link)
    };
    row.iter().map(describe).collect()
}

/// A match takes the style of its first cell, since the others come and go with its width.
fn masked_cells<'a>(view: &'a View<'_>, masks: Option<Masks<'_>>) -> Vec<Vec<StyledText<'a>>> {
    let (screen, mut rows) = (&view.screen, Vec::<Vec<_>>::new());
    for row in &screen.rows {
        let texts = row.cell_texts(screen.size.cols());
        rows.push(
            (0..).zip(texts).map(|(x, text)| (text, row.style_at(x), row.link_at(x))).collect(),
        );
    }
    let Some(masks) = masks else { return rows };
    let slices: Vec<_> = view.rows_from(screen.top).map(RowSlice::whole).collect();
    let excerpt = Excerpt::new(view, &slices, Padding::None);
    for slice in masks(&excerpt.text).into_iter().flat_map(|range| excerpt.cells(range)) {
        let row = &mut rows[(slice.line - screen.top) as usize];
        if let Some(cells @ &mut [(_, style, link), ..]) =
            row.get_mut(slice.cols.start.into()..slice.cols.end.into())
        {
            cells.fill((MASKED, style, link));
        }
    }
    rows
}

/// A title has no columns to keep, so each match is one mark.
pub fn masked_title(title: &str, masks: Masks<'_>) -> String {
    let mut masked = title.to_owned();
    masks(title).into_iter().rev().for_each(|range| masked.replace_range(range, MASKED));
    masked
}

fn crop<'a>(
    rows: &[Vec<StyledText<'a>>],
    region: Region,
    size: Size,
) -> Result<Vec<Vec<StyledText<'a>>>> {
    let Region { origin, width, height } = region;
    let [xs, ys] = [(origin.x, width), (origin.y, height)]
        .map(|(start, length)| usize::from(start)..usize::from(start) + usize::from(length));
    if xs.is_empty() || ys.is_empty() || xs.end > rows[0].len() || ys.end > rows.len() {
        let region = format!("{},{},{width},{height}", origin.x, origin.y);
        return Err(Error::usage(format!("the region {region} reaches outside the {size} screen"))
            .with_hint("write a region as X,Y,W,H; coordinates start at 0"));
    }
    let crop_row = |row: &Vec<StyledText<'a>>| {
        let mut cells = row[xs.clone()].to_vec();
        // Half of a wide character shows as a blank.
        for (edge, x) in [(xs.start, 0), (xs.end, xs.len() - 1)] {
            if row.get(edge).is_some_and(|(text, ..)| text.is_empty()) {
                cells[x].0 = " ";
            }
        }
        cells
    };
    Ok(rows[ys].iter().map(crop_row).collect())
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
fn color_changes(rows: &[Vec<StyledText<'_>>]) -> BTreeMap<String, BTreeMap<String, Value>> {
    let all = |style: &Style| {
        let Value::Object(fields) = json!(cell_style(style)) else { unreachable!("a struct") };
        fields.into_iter().chain([("underline".into(), json!(style.underline_style()))])
    };
    let (mut changes, mut previous) = (BTreeMap::new(), Style::plain());
    for (y, row) in rows.iter().enumerate() {
        for (x, &(_, style, _)) in row.iter().enumerate() {
            if style == previous {
                continue;
            }
            let changed: BTreeMap<_, _> = all(style)
                .zip(all(previous))
                .filter(|(new, old)| new != old)
                .map(|(new, _)| new)
                .collect();
            if !changed.is_empty() {
                changes.insert(format!("{x},{y}"), changed);
            }
            previous = style;
        }
    }
    changes
}
