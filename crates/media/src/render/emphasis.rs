//! The text that has come to stand out between two screens, by its colours alone.

use shell_use_protocol::EmphasisChange;
use shell_use_term::{Attribute, Row, Screen, Style};

use super::highlights::background;
use super::suggestion;

/// More stretches than this are a new colour scheme, or a search's matches.
const MAX_STRETCHES: usize = 4;

/// Some cells that hold the same text as before, in another style.
struct Restyled<'a> {
    text: String,
    /// Those of its last letter or digit.
    old: &'a Style,
    new: &'a Style,
    /// Those of the cells on each side that have stayed as they were.
    beside: Vec<&'a Style>,
}

/// How many cells of a screen are like a style, in what `aspect` takes of it.
fn area<T: PartialEq>(screen: &Screen, style: &Style, aspect: fn(&Style) -> T) -> usize {
    let runs = screen.rows.iter().flat_map(|row| row.runs(screen.size.cols()));
    runs.filter(|(_, other)| aspect(other) == aspect(style)).map(|(cols, _)| cols.len()).sum()
}

fn weight(style: &Style) -> i8 {
    let has = |attribute| i8::from(style.has(attribute));
    has(Attribute::Bold) + has(Attribute::Underline) - has(Attribute::Dim)
}

pub fn emphasis_change(old: &Screen, new: &Screen) -> EmphasisChange {
    let mut change = EmphasisChange { suggestion: suggestion(new), ..EmphasisChange::default() };
    if (old.size, old.page(), old.top) != (new.size, new.page(), new.top) {
        return change;
    }
    let rows = old.rows.iter().zip(&new.rows).filter(|(old, new)| old != new);
    let all: Vec<_> = rows.flat_map(|(old, row)| restyled(old, row, new.size.cols())).collect();
    if all.len() > usize::from(new.size.rows()) {
        return change;
    }
    for it in &all {
        let is_rarer = |old_area: usize, new_area: usize| 2 * new_area <= old_area;
        // What is selected is the exception, so it has the rarer look.
        let has_background = background(it.old) != background(it.new);
        let blends_in = |style| it.beside.iter().any(|it| background(it) == background(style));
        let stands_out = match weight(it.new) - weight(it.old) {
            // A dialog may mark its selection in the colour of the whole screen behind it.
            _ if has_background && blends_in(it.old) != blends_in(it.new) => blends_in(it.old),
            _ if has_background => {
                is_rarer(area(old, it.old, background), area(new, it.new, background))
                    || is_rarer(area(new, it.old, background), area(new, it.new, background))
            }
            0 => is_rarer(area(new, it.old, |it| it.fg), area(new, it.new, |it| it.fg)),
            gain => gain > 0,
        };
        let takes_over = all.iter().any(|other| match has_background {
            true => background(other.old) == background(it.new),
            false => other.old == it.new,
        });
        match (stands_out, takes_over) {
            (true, true) => change.selected.push(it.text.clone()),
            (true, false) if has_background => change.highlighted.push(it.text.clone()),
            _ => {}
        }
    }
    for texts in [&mut change.selected, &mut change.highlighted] {
        if texts.len() > MAX_STRETCHES {
            texts.clear();
        }
    }
    change
}

/// None if the row's text has changed, but for the figures that a monitor keeps updating.
fn restyled<'a>(old: &'a Row, new: &'a Row, cols: u16) -> Vec<Restyled<'a>> {
    let words = |row: &Row| row.shown(0..cols).replace(|c: char| c.is_ascii_digit(), "");
    if words(old) != words(new) {
        return Vec::new();
    }
    let (before, cells) = (old.cell_texts(cols), new.cell_texts(cols));
    let styles = |x: u16| (old.style_at(x), new.style_at(x));
    let is_blank = |x: &u16| cells[usize::from(*x)].trim().is_empty();
    // A hot key has its own colour within a label, and a blank shows nothing but its background.
    let group = |x: u16| {
        let (old, new) = styles(x);
        let backgrounds = (background(old), background(new));
        (old != new || is_blank(&x) && backgrounds.0 == backgrounds.1).then_some(backgrounds)
    };
    let columns: Vec<_> = (0..cols).collect();
    // Two labels side by side that swap their looks are two stretches.
    let stretches = columns.chunk_by(|&a, &b| group(a) == group(b)).flat_map(|stretch| {
        let first = stretch.iter().find(|x| !is_blank(x)).map(|&x| styles(x));
        let is_swapped = |x: &u16| first.is_some_and(|(old, new)| styles(*x) == (new, old));
        let (one, other) = stretch.split_at(stretch.iter().position(is_swapped).unwrap_or(0));
        [one, other].into_iter().filter(|part| !part.is_empty())
    });
    let describe = |stretch: &[u16]| {
        let range = usize::from(stretch[0])..usize::from(stretch[0]) + stretch.len();
        let is_letter = |&&x: &&u16| cells[usize::from(x)].contains(char::is_alphanumeric);
        let sides = [stretch[0].checked_sub(1), Some(range.end as u16).filter(|&x| x < cols)];
        let beside = sides.into_iter().flatten().map(styles).filter(|(old, new)| old == new);
        let beside = beside.map(|(_, new)| new).collect();
        let (old, new) = styles(*stretch.iter().rfind(is_letter)?);
        let text = cells[range.clone()].concat().split_whitespace().collect::<Vec<_>>().join(" ");
        // A list of numbers that has scrolled is no selection.
        let is_same = before[range.clone()] == cells[range] || text.contains(char::is_alphabetic);
        // One cell is a cursor that the program draws itself.
        (old != new && is_same && stretch.len() > 1).then_some(Restyled { text, old, new, beside })
    };
    stretches.filter_map(describe).collect()
}

#[cfg(test)]
mod tests {
    use shell_use_term::{Size, Terminal};

    use super::*;

    fn change(old: &str, new: &str) -> (Vec<String>, Vec<String>) {
        let [old, new] = [old, new].map(|mut text| {
            let mut terminal = Terminal::new(Size::new(40, 8).unwrap());
            while terminal.feed(&mut text).is_some() {}
            terminal.view().screen.into_owned()
        });
        let EmphasisChange { selected, highlighted, .. } = emphasis_change(&old, &new);
        (selected, highlighted)
    }

    #[test]
    fn a_look_that_moves_is_a_selection() {
        for look in ["7", "44", "1", "4", "36"] {
            for gap in ["  ", "\r\n"] {
                let old = format!("\x1b[{look}m<Yes>\x1b[m{gap}<No way>");
                let new = format!("<Yes>{gap}\x1b[{look}m<No way>\x1b[m");
                assert_eq!(change(&old, &new), (vec!["<No way>".into()], vec![]), "{look}");
            }
        }
    }

    #[test]
    fn a_selection_may_have_the_colour_of_the_screen() {
        let dialog = |a, b| {
            format!("\x1b[44m\x1b[2J\x1b[47m \x1b[{a}mApple\x1b[47m \r\n \x1b[{b}mPear\x1b[47m ")
        };
        assert_eq!(change(&dialog(44, 47), &dialog(47, 44)), (vec!["Pear".into()], vec![]));
    }

    #[test]
    fn other_changes_of_colour_are_not() {
        assert_eq!(change("a word", "a \x1b[43mword"), (vec![], vec!["word".into()]));
        for (old, new) in [
            ("let x", "\x1b[33mlet\x1b[m x"),
            ("\x1b[7m(\x1b[mx)", "(x\x1b[7m)"),
            ("\x1b[7ma\x1b[mb", "a\x1b[7mb"),
            ("\x1b[7mone\x1b[m", "one"),
        ] {
            assert_eq!(change(old, new), (vec![], vec![]), "{new:?}");
        }
    }
}
