//! Reads the common colour and style sequences, several times faster than vte does.

use alacritty_terminal::term::cell::Flags;

use super::Style;
use crate::Color;

/// A sequence with more is left to vte, which has its own rule for it.
const MAX_PARAMETERS: usize = 16;

impl Style {
    /// The style after the sequence that `text` starts with, and that sequence's length. `None`
    /// unless it is a whole SGR sequence of the common kind.
    #[inline(always)]
    pub(super) fn after_sgr(mut self, text: &[u8]) -> Option<(Self, usize)> {
        let text = text.strip_prefix(b"\x1b[")?;
        if let Some((index, length)) = text.strip_prefix(b"38;5;").and_then(last_parameter) {
            return Some((Self { fg: Color::Indexed(index), ..self }, length + 7));
        }
        let mut parameters = Parameters { text, at: 0, room: MAX_PARAMETERS, ended: false };
        while !parameters.ended {
            match parameters.next()? {
                0 => self = *Self::plain(),
                1 => self.flags.insert(Flags::BOLD),
                2 => self.flags.insert(Flags::DIM),
                3 => self.flags.insert(Flags::ITALIC),
                4 => self.flags = self.flags.difference(Flags::ALL_UNDERLINES) | Flags::UNDERLINE,
                7 => self.flags.insert(Flags::INVERSE),
                22 => self.flags.remove(Flags::DIM_BOLD),
                23 => self.flags.remove(Flags::ITALIC),
                24 => self.flags.remove(Flags::ALL_UNDERLINES),
                27 => self.flags.remove(Flags::INVERSE),
                code @ 30..=37 => self.fg = Color::Indexed(code - 30),
                38 => self.fg = parameters.color()?,
                39 => self.fg = Color::Default,
                code @ 40..=47 => self.bg = Color::Indexed(code - 40),
                48 => self.bg = parameters.color()?,
                49 => self.bg = Color::Default,
                code @ 90..=97 => self.fg = Color::Indexed(code - 90 + 8),
                code @ 100..=107 => self.bg = Color::Indexed(code - 100 + 8),
                _ => return None,
            }
        }
        Some((self, parameters.at + 2))
    }
}

/// A number that ends the sequence, and its length with that end.
#[inline(always)]
fn last_parameter(text: &[u8]) -> Option<(u8, usize)> {
    let digit = |byte: u8| byte.is_ascii_digit().then(|| u16::from(byte - b'0'));
    let (value, length) = match *text {
        [a, b'm', ..] => (digit(a)?, 2),
        [a, b, b'm', ..] => (10 * digit(a)? + digit(b)?, 3),
        [a, b, c, b'm', ..] => (100 * digit(a)? + 10 * digit(b)? + digit(c)?, 4),
        _ => return None,
    };
    Some((value.try_into().ok()?, length))
}

struct Parameters<'a> {
    text: &'a [u8],
    at: usize,
    room: usize,
    ended: bool,
}

impl Parameters<'_> {
    #[inline(always)]
    fn next(&mut self) -> Option<u8> {
        self.room = self.room.checked_sub(1).filter(|_| !self.ended)?;
        let mut value = 0u16;
        for _ in 0..=3 {
            let byte = *self.text.get(self.at)?;
            self.at += 1;
            if !byte.is_ascii_digit() {
                self.ended = byte == b'm';
                return value.try_into().ok().filter(|_| self.ended || byte == b';');
            }
            value = value * 10 + u16::from(byte - b'0');
        }
        None
    }

    #[inline(always)]
    fn color(&mut self) -> Option<Color> {
        match self.next()? {
            5 => Some(Color::Indexed(self.next()?)),
            2 => Some(Color::Rgb([self.next()?, self.next()?, self.next()?])),
            _ => None,
        }
    }
}
