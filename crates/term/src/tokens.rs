//! Splits output into text and whole escape sequences, across reads and in bounded memory.
//!
//! vte hides the sequences that it does not know and buffers OSC strings without limit, so it is
//! given only whole, bounded sequences and is always in its ground state between them.

/// Longer control sequences are dropped. The longest that vte accepts is under 200 bytes.
const MAX_SEQUENCE_BYTES: usize = 256;
/// Longer OSC and DCS strings are dropped. Leaves room for a large clipboard or command line.
const MAX_STRING_BYTES: usize = 2 << 20;

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;

pub enum Token<'a> {
    /// Printable text and control characters other than ESC.
    Text(&'a str),
    /// An escape or control sequence, with its ESC.
    Sequence(&'a [u8]),
    Osc {
        payload: &'a str,
        terminator: &'static str,
    },
    Dcs(&'a str),
}

#[derive(Default, Clone, Copy, PartialEq)]
enum TokenizerState {
    #[default]
    Ground,
    Escape,
    Intermediate,
    Csi,
    Osc,
    Dcs,
    /// SOS, PM and APC, which mean nothing here.
    OtherString,
}

#[derive(Default, Clone)]
pub struct Tokenizer {
    state: TokenizerState,
    sequence: Vec<u8>,
    string: String,
    overflowed: bool,
}

impl Tokenizer {
    pub fn is_between_tokens(&self) -> bool {
        self.state == TokenizerState::Ground
    }

    pub fn next<'a, 'text: 'a>(&'a mut self, text: &mut &'text str) -> Option<Token<'a>> {
        loop {
            let &byte = text.as_bytes().first()?;
            match self.state {
                TokenizerState::Ground if byte == ESC => {
                    if let Some(length) = whole_csi(text.as_bytes()) {
                        return Some(Token::Sequence(take(text, length).as_bytes()));
                    }
                    take(text, 1);
                    self.begin_escape();
                }
                TokenizerState::Ground => {
                    let length = memchr::memchr(ESC, text.as_bytes()).unwrap_or(text.len());
                    return Some(Token::Text(take(text, length)));
                }
                TokenizerState::Escape | TokenizerState::Intermediate | TokenizerState::Csi => {
                    let length = text.chars().next().map_or(1, char::len_utf8);
                    let character = take(text, length);
                    match byte {
                        ESC => self.begin_escape(),
                        CAN | SUB => self.state = TokenizerState::Ground,
                        // Control characters act even inside a sequence.
                        ..0x20 => return Some(Token::Text(character)),
                        0x7f.. => {}
                        _ if self.extend_sequence(byte) => {
                            return Some(Token::Sequence(&self.sequence));
                        }
                        _ => {}
                    }
                }
                kind
                @ (TokenizerState::Osc | TokenizerState::Dcs | TokenizerState::OtherString) => {
                    let terminator = self.extend_string(text)?;
                    match kind {
                        _ if self.overflowed || matches!(terminator, CAN | SUB) => {}
                        TokenizerState::Osc => {
                            let terminator = if terminator == BEL { "\x07" } else { "\x1b\\" };
                            return Some(Token::Osc { payload: &self.string, terminator });
                        }
                        TokenizerState::Dcs => return Some(Token::Dcs(&self.string)),
                        _ => {}
                    }
                }
            }
        }
    }

    fn begin_escape(&mut self) {
        self.state = TokenizerState::Escape;
        self.sequence.clear();
        self.sequence.push(ESC);
    }

    fn begin_string(&mut self, kind: TokenizerState) -> TokenizerState {
        self.string.clear();
        self.string.shrink_to(1024);
        self.overflowed = false;
        kind
    }

    /// Returns whether `byte` completed the sequence.
    fn extend_sequence(&mut self, byte: u8) -> bool {
        if self.sequence.len() <= MAX_SEQUENCE_BYTES {
            self.sequence.push(byte);
        }
        self.state = match (self.state, byte) {
            (TokenizerState::Escape, b'[') | (TokenizerState::Csi, ..0x40) => TokenizerState::Csi,
            (TokenizerState::Escape, b']') => self.begin_string(TokenizerState::Osc),
            (TokenizerState::Escape, b'P') => self.begin_string(TokenizerState::Dcs),
            (TokenizerState::Escape, b'X' | b'^' | b'_') => {
                self.begin_string(TokenizerState::OtherString)
            }
            (_, ..0x30) => TokenizerState::Intermediate,
            _ => TokenizerState::Ground,
        };
        self.state == TokenizerState::Ground && self.sequence.len() <= MAX_SEQUENCE_BYTES
    }

    /// Returns the byte that ended the string, if `text` holds it.
    fn extend_string(&mut self, text: &mut &str) -> Option<u8> {
        let is_osc = self.state == TokenizerState::Osc;
        let end = text.bytes().position(|b| matches!(b, ESC | CAN | SUB) || (b == BEL && is_osc));
        let part = take(text, end.unwrap_or(text.len()));
        self.overflowed |= self.string.len() + part.len() > MAX_STRING_BYTES;
        if !self.overflowed {
            self.string.push_str(part);
        }
        let terminator = take(text, end.map(|_| 1)?).as_bytes()[0];
        self.state = TokenizerState::Ground;
        if terminator == ESC {
            self.begin_escape();
        }
        Some(terminator)
    }
}

fn take<'a>(text: &mut &'a str, length: usize) -> &'a str {
    let (taken, rest) = text.split_at(length);
    *text = rest;
    taken
}

/// The length of the plain control sequence that `bytes` starts with: the common case, which
/// needs no copy.
fn whole_csi(bytes: &[u8]) -> Option<usize> {
    let body = bytes.strip_prefix(b"\x1b[")?;
    let end = body.iter().take(MAX_SEQUENCE_BYTES - 2).position(|b| !(0x20..0x40).contains(b))?;
    (0x40..0x7f).contains(&body[end]).then_some(end + 3)
}
