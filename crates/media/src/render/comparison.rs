//! Whether two snapshots agree, apart from what is masked, and how they differ.

use std::collections::HashSet;
use std::ops::Range;

use shell_use_protocol::{Frame, SnapshotOptions, quote};
use shell_use_term::{Color, Pen};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::parsed_snapshot::{ParsedCell, ParsedSnapshot, frame_of, text_of};
use super::snapshot::{MASKED, Masks, masked_title};
use super::style_legend::PLAIN;

/// For rows of text, and again for runs of cells.
const MAX_LINES: usize = 20;
const MAX_ROW_CHARS: usize = 120;
/// What shows of a long row before its first difference.
const LEAD_CHARS: usize = 20;
/// Punctuation repeated this often is a rule or a leader, whose length depends on its neighbours.
const MIN_RULE: usize = 3;

pub struct Expected {
    text: String,
    parsed: Option<ParsedSnapshot>,
}

impl Expected {
    pub fn new(text: String) -> Self {
        Self { parsed: ParsedSnapshot::parse(&text), text }
    }

    pub fn matches(&self, actual: &str, masks: Option<Masks<'_>>) -> bool {
        self.text == actual || (masks.is_some() && self.differences(actual, masks).is_empty())
    }

    /// Lines for a person to read; none if the two agree.
    pub fn differences(&self, actual: &str, masks: Option<Masks<'_>>) -> Vec<String> {
        let (Some(old), Some(new)) = (&self.parsed, ParsedSnapshot::parse(actual)) else {
            return vec!["the file is not a snapshot: its frame or its JSON is broken".into()];
        };
        let mut lines = Vec::new();
        if old.size() != new.size() {
            lines.push(format!("expected {}, got {}", old.size(), new.size()));
        }
        let remasked = old.title.as_deref().zip(masks).map(|(old, masks)| masked_title(old, masks));
        if old.title != new.title && (remasked.is_none() || remasked != new.title) {
            let [old, new] = [old, &new].map(|s| s.title.as_deref().map_or("none".into(), quote));
            lines.push(format!("title: expected {old}, got {new}"));
        }
        // A mask that is newer than the file leaves only the cursor's row.
        let row =
            |cursor: &Option<String>| Some(format!("row {}", cursor.as_ref()?.split_once(',')?.1));
        if old.cursor != new.cursor && (new.cursor.is_none() || row(&old.cursor) != new.cursor) {
            let [old, new] = [old, &new].map(|it| it.cursor.as_deref().unwrap_or("none"));
            lines.push(format!("cursor: expected {old}, got {new}"));
        }

        let [mut old_texts, new_texts] =
            [old, &new].map(|parsed| parsed.rows.iter().map(|r| text_of(r)).collect::<Vec<_>>());
        let mut styles = Vec::new();
        for (y, (old_row, new_row)) in old.rows.iter().zip(&new.rows).enumerate() {
            if let Some(pairs) = align_rows(old_row, new_row, masks) {
                old_texts[y].clone_from(&new_texts[y]);
                styles.extend(style_differences(y, old_row, new_row, &pairs));
            }
        }
        lines.extend(bounded(row_differences(&old_texts, &new_texts), "rows"));
        lines.extend(bounded(styles, "stretches of cells"));
        if lines.is_empty() && masks.is_none() && self.text != actual {
            lines.push("the cells match, but the file's frame or JSON has been edited".into());
        }
        lines.iter().map(|line| shell_use_support::text::one_line(line)).collect()
    }

    /// The expected screen, the actual one, and the actual one with its differing cells in red.
    pub fn frames(&self, actual: &str, masks: Option<Masks<'_>>) -> Option<[Frame; 3]> {
        let old = &self.parsed.as_ref().filter(|it| it.fits_a_terminal())?.rows;
        let new = ParsedSnapshot::parse(actual)?.rows;
        let blank = ParsedCell { text: " ".into(), style: PLAIN.into() };
        let cols = old.iter().chain(&new).map(Vec::len).max()?;
        let (mut both, mut differs) = (new.clone(), HashSet::new());
        both.resize(old.len().max(new.len()), Vec::new());
        for (y, row) in both.iter_mut().enumerate() {
            let old_row = old.get(y).map_or(&[][..], Vec::as_slice);
            let pairs = align_rows(old_row, row, masks).filter(|_| old_row.len() == row.len());
            match pairs {
                Some(pairs) => {
                    let restyled = pairs
                        .into_iter()
                        .filter(|(a, b)| old_row[a.start].style != row[b.start].style);
                    differs.extend(restyled.flat_map(|(_, columns)| columns).map(|x| (x, y)));
                }
                None => differs
                    .extend((0..cols).filter(|&x| old_row.get(x) != row.get(x)).map(|x| (x, y))),
            }
            row.resize(cols, blank.clone());
        }
        let marked = |x, y, _| match differs.contains(&(x, y)) {
            true => Pen { fg: Color::Indexed(15), bg: Color::Indexed(1), ..Pen::default() },
            false => Pen { dim: true, ..Pen::default() },
        };
        let [old, new] = [old, &new].map(|rows| frame_of(rows, |_, _, pen| pen));
        Some([old, new, frame_of(&both, marked)])
    }

    /// Whether the two differ as the phases of a blinking cursor do.
    pub fn differs_in_one_glyph(&self, other: &Self) -> bool {
        let (Some(one), Some(other)) = (&self.parsed, &other.parsed) else { return false };
        let pairs = one.rows.iter().flatten().zip(other.rows.iter().flatten());
        one.size() == other.size()
            && pairs.filter(|(a, b)| a != b && !a.text.is_empty()).count() == 1
    }

    /// Asks for all that the file has. Returns whether it is a snapshot at all.
    pub fn keep_form(&self, options: &mut SnapshotOptions) -> bool {
        let Some(stored) = &self.parsed else { return false };
        options.cursor |= stored.cursor.is_some();
        if stored.has_colors {
            (options.styles, options.include_colors) = (false, true);
        }
        options.styles |= stored.has_styles && !options.include_colors;
        true
    }

    pub fn fits_legacy_widths(&self) -> bool {
        self.parsed.as_ref().is_some_and(|it| it.fits_legacy_widths)
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

fn align_rows(
    old: &[ParsedCell],
    new: &[ParsedCell],
    masks: Option<Masks<'_>>,
) -> Option<Vec<ColumnPair>> {
    // The file may be older than the mask.
    align(old, new, masks.is_some()).or_else(|| align(&remask(old, masks?), new, true))
}

fn remask(row: &[ParsedCell], masks: Masks<'_>) -> Vec<ParsedCell> {
    let (ranges, mut offset, mut hidden) = (masks(&text_of(row)), 0, false);
    let cell = |cell: &ParsedCell| {
        if !cell.text.is_empty() {
            hidden = ranges.iter().any(|range| range.contains(&offset));
        }
        offset += cell.text.len();
        ParsedCell { text: if hidden { MASKED.into() } else { cell.text.clone() }, ..cell.clone() }
    };
    row.iter().map(cell).collect()
}

/// The columns that hold the same thing in the expected row and in the actual one.
type ColumnPair = (Range<usize>, Range<usize>);

/// `None` if the rows' texts differ.
fn align(old: &[ParsedCell], new: &[ParsedCell], masked: bool) -> Option<Vec<ColumnPair>> {
    if text_of(old) == text_of(new) {
        return Some((0..old.len().min(new.len())).map(|x| (x..x + 1, x..x + 1)).collect());
    }
    let pairs = pair_runs(old, new).filter(|_| masked)?;
    moves_only_for_masks(old, &pairs).then_some(pairs)
}

/// A row as masks, runs of one blank or punctuation mark, and single other cells.
fn runs(row: &[ParsedCell]) -> Vec<Range<usize>> {
    let repeats = |a: &ParsedCell, b: &ParsedCell| {
        a.text == b.text && !a.text.contains(char::is_alphanumeric) && {
            a.text == MASKED || a.style == b.style
        }
    };
    let mut end = 0;
    let columns = |run: &[ParsedCell]| {
        end += run.len();
        end - run.len()..end
    };
    row.chunk_by(repeats).map(columns).collect()
}

fn pair_runs(old: &[ParsedCell], new: &[ParsedCell]) -> Option<Vec<ColumnPair>> {
    // Padding that a wider text can use up, unlike the space between two words.
    let is_padding = |row: &[ParsedCell], at: &Range<usize>| {
        let yields = |x: Option<usize>| x.and_then(|x| row.get(x)).is_none_or(|c| c.text == MASKED);
        row[at.start].text == " " && (yields(at.start.checked_sub(1)) || yields(Some(at.end)))
    };
    let [mut old_runs, mut new_runs] = [old, new].map(|row| runs(row).into_iter().peekable());
    let mut pairs = Vec::new();
    loop {
        match (old_runs.peek(), new_runs.peek()) {
            (None, None) => return Some(pairs),
            (Some(a), Some(b)) if old[a.start].text == new[b.start].text => {
                let text = old[a.start].text.as_str();
                let stretchy = [" ", MASKED, "─", "━", "═"].contains(&text)
                    || a.len().min(b.len()) >= MIN_RULE;
                if a.len() != b.len() && !stretchy {
                    return None;
                }
                pairs.extend(old_runs.next().zip(new_runs.next()));
            }
            (Some(a), _) if is_padding(old, a) => drop(old_runs.next()),
            (_, Some(b)) if is_padding(new, b) => drop(new_runs.next()),
            _ => return None,
        }
    }
}

/// A mask that has grown may push what is on either side away by that much, and one that has
/// shrunk may draw it in. That covers every alignment, and allows nothing where widths agree.
fn moves_only_for_masks(old: &[ParsedCell], pairs: &[ColumnPair]) -> bool {
    let growth = |(a, b): &ColumnPair| match old[a.start].text == MASKED {
        true => b.len() as isize - a.len() as isize,
        false => 0,
    };
    let mut least: isize = pairs.iter().map(|pair| (-growth(pair)).min(0)).sum();
    let mut most: isize = pairs.iter().map(|pair| (-growth(pair)).max(0)).sum();
    pairs.iter().all(|pair @ (a, b)| {
        let starts_well = (least..=most).contains(&(b.start as isize - a.start as isize));
        (least, most) = (least + growth(pair), most + growth(pair));
        let ends_well = (least..=most).contains(&(b.end as isize - a.end as isize));
        old[a.start].text == " " || (starts_well && ends_well)
    })
}

fn style_differences(
    y: usize,
    old: &[ParsedCell],
    new: &[ParsedCell],
    pairs: &[ColumnPair],
) -> Vec<String> {
    let styles = |(a, b): &ColumnPair| (&old[a.start].style, &new[b.start].style);
    let describe = |run: &[ColumnPair]| {
        let ((old, new), first, last) =
            (styles(&run[0]), run[0].1.start, run[run.len() - 1].1.end - 1);
        let place = match first == last {
            true => format!("cell {first},{y}"),
            false => format!("cells {first},{y} to {last},{y}"),
        };
        (old != new).then(|| format!("{place}: expected {old}, got {new}"))
    };
    pairs.chunk_by(|a, b| styles(a) == styles(b)).filter_map(describe).collect()
}

fn row_differences(old: &[String], new: &[String]) -> Vec<String> {
    let [old, new] = [old, new]
        .map(|rows| &rows[..rows.iter().rposition(|row| !row.is_empty()).map_or(0, |y| y + 1)]);
    let mut lines = Vec::new();
    for change in capture_diff_slices(Algorithm::Myers, old, new) {
        let (tag, mut gone, mut come) = change.as_tag_tuple();
        while tag != DiffTag::Equal && !(gone.is_empty() && come.is_empty()) {
            let (a, b) = (gone.next().map(|y| (y, &old[y])), come.next().map(|y| (y, &new[y])));
            let same = a.zip(b).map_or(0, |((_, a), (_, b))| {
                a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count()
            });
            lines.extend(a.map(|(y, text)| format!("- row {y}: {}", clipped(text, same))));
            lines.extend(b.map(|(y, text)| format!("+ row {y}: {}", clipped(text, same))));
        }
    }
    lines
}

/// Enough of a row to show what follows its first `same` characters.
fn clipped(text: &str, same: usize) -> String {
    if text.is_empty() {
        return "(blank)".into();
    }
    let skipped = if same + LEAD_CHARS > MAX_ROW_CHARS { same - LEAD_CHARS } else { 0 };
    let mut rest = text.chars().skip(skipped);
    let shown: String = rest.by_ref().take(MAX_ROW_CHARS).collect();
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{shown}{}", mark(skipped > 0), mark(rest.next().is_some()))
}

fn bounded(mut lines: Vec<String>, what: &str) -> Vec<String> {
    if let Some(more @ 1..) = lines.len().checked_sub(MAX_LINES) {
        lines.truncate(MAX_LINES);
        lines.push(format!("… and {more} more {what}"));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree(old: &str, new: &str) -> bool {
        let framed = |row: &str| {
            let rule = "─".repeat(24);
            format!("╭{rule}╮\n│{:24}│\n╰{rule}╯\n", row.replace('#', MASKED))
        };
        Expected::new(framed(old)).matches(&framed(new), Some(&|_| Vec::new()))
    }

    #[test]
    fn a_mask_may_change_its_width_in_any_alignment() {
        for (narrow, wide) in [
            ("pid ## is up", "pid ##### is up"),
            ("   ## bash", "##### bash"),
            ("[##   ] bash", "[#####] bash"),
            ("| pid ## up     |", "| pid ##### up  |"),
            ("left      pid ##", "left   pid #####"),
            ("     pid ## up", "    pid #### up"),
            ("┌ ## ─────┐", "┌ ##### ──┐"),
            ("a ## ....... b", "a ##### .... b"),
            ("   ##  ##### x ## y", "#####     ## x ### y"),
        ] {
            assert!(agree(narrow, wide) && agree(wide, narrow), "{narrow}");
        }
    }

    #[test]
    fn other_differences_still_count() {
        for (one, other) in [
            ("pid ## is up", "pid ##### is on"),
            ("pid ## is up", "pid ##  is up"),
            ("pid ## is up", "pid ### isup"),
            ("pid ## is up", "pid    is up"),
            ("pid ## up", "  pid ##### up"),
            ("pid ## up", "pid ###     up"),
            ("pid ##!", "pid #####!!"),
            ("a  b", "a b"),
        ] {
            assert!(!agree(one, other) && !agree(other, one), "{other}");
        }
    }
}
