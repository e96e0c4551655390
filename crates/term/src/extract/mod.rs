//! Turns the bytes that a program has printed into its output. Only escape sequences and
//! overwritten text go.
//!
//! Text that is only printed is kept as it is. When a program goes back to change some, the last
//! lines move to a grid until it stops. The session's own screen plays no part, so no mode that an
//! earlier program left there can change the result.

mod frames;
mod grid;
mod printer;
mod row;
mod sequences;
#[cfg(test)]
mod tests;

use self::printer::Printer;
use crate::{ExactDecoder, Size, Token, Tokenizer, Widths};

/// The terminal as it was where the bytes begin.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TextStart {
    pub size: Size,
    pub widths: Widths,
    /// The cursor's, on the screen.
    pub row: usize,
    /// So many blanks stand for a prompt.
    pub indent: u16,
    pub on_alternate_screen: bool,
}

/// It gives [exact text](crate::ExactDecoder), and holds back a few megabytes of it at most.
pub struct TextExtractor {
    decoder: ExactDecoder,
    tokenizer: Tokenizer,
    printer: Printer,
}

impl TextExtractor {
    pub fn new(start: TextStart) -> Self {
        Self {
            decoder: ExactDecoder::default(),
            tokenizer: Tokenizer::default(),
            printer: Printer::new(start),
        }
    }

    /// Returns text that nothing can change any more.
    pub fn feed(&mut self, bytes: &[u8]) -> String {
        let text = self.decoder.decode(bytes);
        self.parse(&text);
        self.printer.take_settled()
    }

    fn parse(&mut self, mut text: &str) {
        let printer = &mut self.printer;
        loop {
            if self.tokenizer.is_between_tokens() && printer.only_appends() {
                printer.append_bulk(&mut text);
            } else if self.tokenizer.is_between_tokens() && printer.on_alternate_screen {
                text = skip_drawing(text);
            }
            match self.tokenizer.next(&mut text) {
                Some(Token::Text(text)) => printer.text(text),
                Some(Token::Sequence(bytes)) => printer.sequence(&bytes[1..]),
                Some(Token::Osc { payload, .. }) => printer.note_osc(payload),
                Some(Token::Dcs(_)) => {}
                None => break,
            }
            printer.take_old_rows();
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.printer.resize(size);
    }

    pub fn is_on_alternate_screen(&self) -> bool {
        self.printer.on_alternate_screen
    }

    /// Returns the rest of the text.
    pub fn finish(mut self) -> String {
        let cut_character = self.decoder.finish();
        self.parse(&cut_character);
        self.printer.text(self.tokenizer.held_lines());
        self.printer.finish()
    }
}

/// Leaves out text, and the sequences that can only move the cursor or draw.
fn skip_drawing(text: &str) -> &str {
    let bytes = text.as_bytes();
    let is_drawing = |at: usize| matches!(bytes[at..], [_, b'[', b'0'..=b';' | b'A'..=b'z', ..]);
    &text[memchr::memchr_iter(0x1b, bytes).find(|&at| !is_drawing(at)).unwrap_or(text.len())..]
}
