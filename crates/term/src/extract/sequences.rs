//! What each escape sequence does to the output. Most do nothing.

use crate::MAX_REPEAT;
use alacritty_terminal::vte::ansi::StandardCharset;

use super::printer::Printer;

impl Printer {
    /// Without its ESC.
    pub(super) fn sequence(&mut self, sequence: &[u8]) {
        match sequence {
            [b'[', b'?', modes @ .., last @ (b'h' | b'l')]
                if numbers(modes).any(|mode| matches!(mode, 47 | 1047 | 1049)) =>
            {
                self.on_alternate_screen = *last == b'h';
            }
            b"c" => {
                (self.on_alternate_screen, self.charsets) = Default::default();
                self.clear();
                self.grid().go_to(0, 0);
            }
            _ if self.on_alternate_screen => {}
            b"[!p" => self.charsets = Default::default(),
            [index @ (b'(' | b')'), name] => {
                self.charsets.0[usize::from(index - b'(')] = match name {
                    b'0' => StandardCharset::SpecialCharacterAndLineDrawing,
                    _ => StandardCharset::Ascii,
                }
            }
            b"7" | b"[s" => self.grid().save_cursor(),
            b"8" | b"[u" => self.grid().restore_cursor(),
            b"D" => self.grid().next_row(),
            b"E" => self.newline(),
            b"M" => self.grid().previous_row(),
            [b'[', parameters @ .., last]
                if parameters.iter().all(|b| matches!(b, b'0'..=b';')) =>
            {
                let mut numbers = numbers(parameters);
                self.control(*last, numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
            }
            _ => {}
        }
    }

    fn control(&mut self, action: u8, first: usize, second: usize) {
        let count = first.max(1);
        match (action, first) {
            // There is nothing after the cursor to erase. grep and compilers send one with each colour.
            (b'K', 0) if self.only_appends() => {}
            (b'A', _) => self.grid().up(count),
            (b'B' | b'e', _) => self.grid().down(count),
            (b'C' | b'a', _) => self.grid().right(count),
            (b'D', _) => self.grid().left(count),
            (b'E' | b'F', _) => {
                self.control(if action == b'E' { b'B' } else { b'A' }, count, 0);
                self.grid().carriage_return();
            }
            (b'G' | b'`', _) => self.grid().go_to_column(count - 1),
            (b'H' | b'f', _) => self.grid().go_to(count - 1, second.saturating_sub(1)),
            (b'd', _) => self.grid().go_to_row(count - 1),
            (b'J', 0) if !self.grid().is_home() => self.grid().erase_below(),
            (b'J', 1) => self.grid().erase_above(),
            (b'J', 0 | 2) => self.clear(),
            (b'K', _) => self.grid().erase_in_line(first),
            (b'L', _) => self.grid().insert_rows(count),
            (b'M', _) => self.grid().delete_rows(count),
            (b'P', _) => self.grid().delete_chars(count),
            (b'S', _) => self.grid().scroll_up(count),
            (b'X', _) => self.grid().erase_chars(count),
            (b'@', _) => self.grid().insert_blanks(count),
            (b'b', _) => {
                let repeated = self.last_char.map(|c| c.to_string().repeat(count.min(MAX_REPEAT)));
                self.print(&repeated.unwrap_or_default());
            }
            (b'r', _) => {
                let end = if second == 0 { self.size.rows().into() } else { second };
                self.grid().set_region(count - 1..end);
            }
            _ => {}
        }
    }
}

fn numbers(parameters: &[u8]) -> impl Iterator<Item = usize> {
    let add_digit = |number: u16, digit: &u8| {
        number.saturating_mul(10).saturating_add(u16::from(digit.saturating_sub(b'0')))
    };
    parameters.split(|&b| b == b';').map(move |digits| digits.iter().fold(0, add_digit).into())
}
