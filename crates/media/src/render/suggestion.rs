//! The faint text after the cursor, which reads like typed text once its colour is gone.

use shell_use_term::{Attribute, Color, Screen, Style};

/// A program that draws its own cursor puts a blank for it before the text.
const MAX_GAP: u16 = 2;

fn is_faint(style: &Style) -> bool {
    let is_grey = match style.fg {
        Color::Indexed(index) => matches!(index, 8 | 59 | 102 | 145 | 236..=249),
        Color::Rgb(channels) => {
            let (low, high) = (channels.into_iter().min(), channels.into_iter().max());
            low.zip(high)
                .is_some_and(|(low, high)| low >= 0x40 && high <= 0xb4 && high - low <= 0x20)
        }
        _ => false,
    };
    is_grey || style.has(Attribute::Dim)
}

pub fn suggestion(screen: &Screen) -> Option<String> {
    let (cursor, cols) = (screen.cursor_point(), screen.size.cols());
    let row = &screen.rows[usize::from(cursor.y)];
    let cells = row.cell_texts(cols);
    let has_text = |x: &u16| !cells[usize::from(*x)].trim().is_empty();
    let (before, start) = ((0..cursor.x).rfind(has_text)?, (cursor.x..cols).find(has_text)?);
    // A block cursor may invert the first letter.
    let is_suggested = |x: u16| {
        is_faint(row.style_at(x)) || x == cursor.x && row.style_at(x).has(Attribute::Inverse)
    };
    let end = (start..cols).filter(has_text).find(|&x| !is_suggested(x)).unwrap_or(cols);
    // The cursor may be inside a comment.
    let is_inside = row.style_at(before) == row.style_at(start)
        && cells[usize::from(before)].contains(char::is_alphanumeric);
    let has_faint = (start..end).filter(has_text).any(|x| is_faint(row.style_at(x)));
    // A right prompt or a border may follow, after some blanks.
    let text = row.shown(start..end);
    let text = text.split("   ").next()?.trim_end();
    let is_words = text.contains(char::is_alphanumeric);
    (has_faint && is_words && !is_inside && start - cursor.x <= MAX_GAP).then(|| text.into())
}

#[cfg(test)]
mod tests {
    use shell_use_term::{Size, Terminal};

    use super::*;

    #[test]
    fn only_faint_text_just_after_the_cursor_is_one() {
        let of = |before: &str, after: &str| {
            let (mut terminal, text) =
                (Terminal::new(Size::default()), format!("{before}\x1b7{after}\x1b8"));
            let mut text = text.as_str();
            while terminal.feed(&mut text).is_some() {}
            suggestion(&terminal.view().screen)
        };
        for faint in ["2", "90", "38;5;240", "38;2;85;85;85"] {
            assert_eq!(
                of("> git s", &format!("\x1b[{faint}mtatus -s     12:00")).unwrap(),
                "tatus -s"
            );
        }
        for (before, after) in
            [("> git s", "tatus"), ("\x1b[2m// a com", "ment"), ("> ", "\x1b[2m     right")]
        {
            assert_eq!(of(before, after), None);
        }
    }
}
