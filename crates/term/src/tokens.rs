//! Splits output into text and whole escape sequences, across reads and in bounded memory.
//!
//! vte hides the sequences that it does not know and buffers OSC strings without limit, so it is
//! given only whole, bounded sequences and is always in its ground state between them.
//!
//! A sequence that is never ended, as when `cut` has shortened a hyperlink, takes no later line with
//! it. A newline ends most sequences. In the few that may span lines, it starts text that is given
//! back unless a real terminator follows.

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

/// The OSC commands whose text may hold a newline: titles, notifications, the clipboard, images and marks.
const MULTILINE_OSCS: [&str; 10] = ["0", "1", "2", "9", "52", "99", "133", "633", "777", "1337"];

#[derive(Default, Clone)]
pub struct Tokenizer {
    state: TokenizerState,
    sequence: Vec<u8>,
    string: String,
    overflowed: bool,
    /// Where the string's first line ends, if it has several.
    line_end: Option<usize>,
    /// Such a string has come to an ESC, and the next byte tells whether that ends it.
    is_at_escape: bool,
}

impl Tokenizer {
    pub fn is_between_tokens(&self) -> bool {
        self.state == TokenizerState::Ground
    }

    /// The lines that an unfinished string has taken in.
    pub fn held_lines(&self) -> &str {
        self.line_end.map_or("", |start| &self.string[start..])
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
                // No sequence has such a byte, so it is the start of text.
                TokenizerState::Escape | TokenizerState::Intermediate | TokenizerState::Csi
                    if byte == b'\n' || !byte.is_ascii() =>
                {
                    self.state = TokenizerState::Ground;
                }
                TokenizerState::Escape | TokenizerState::Intermediate | TokenizerState::Csi => {
                    let character = take(text, 1);
                    match byte {
                        ESC => self.begin_escape(),
                        CAN | SUB => self.state = TokenizerState::Ground,
                        // Control characters act even inside a sequence.
                        ..0x20 => return Some(Token::Text(character)),
                        0x7f => {}
                        _ if self.extend_sequence(byte) => {
                            return Some(Token::Sequence(&self.sequence));
                        }
                        _ => {}
                    }
                }
                kind
                @ (TokenizerState::Osc | TokenizerState::Dcs | TokenizerState::OtherString) => {
                    let Some(end) = self.extend_string(text) else { continue };
                    match (end, self.line_end.take(), kind) {
                        (StringEnd::BrokenOff, Some(start), _) => {
                            return Some(Token::Text(&self.string[start..]));
                        }
                        (StringEnd::BrokenOff, ..) => {}
                        _ if self.overflowed => {}
                        (StringEnd::Terminator(terminator), _, TokenizerState::Osc) => {
                            return Some(Token::Osc { payload: &self.string, terminator });
                        }
                        (_, _, TokenizerState::Dcs) => return Some(Token::Dcs(&self.string)),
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

    /// Takes some of `text`, and returns how the string has ended, if it has.
    fn extend_string(&mut self, text: &mut &str) -> Option<StringEnd> {
        if std::mem::take(&mut self.is_at_escape) {
            self.begin_escape();
            return Some(if text.starts_with('\\') { StringEnd::ST } else { StringEnd::BrokenOff });
        }
        let is_osc = self.state == TokenizerState::Osc;
        let is_end = |byte| matches!(byte, ESC | CAN | SUB | b'\n') || (byte == BEL && is_osc);
        let part = take(text, text.bytes().position(is_end).unwrap_or(text.len()));
        self.overflowed |= self.string.len() + part.len() > MAX_STRING_BYTES;
        if !self.overflowed || self.line_end.is_some() {
            self.string.push_str(part);
        }
        let end = match text.bytes().next() {
            _ if self.overflowed && self.line_end.is_some() => StringEnd::BrokenOff,
            None => return None,
            Some(b'\n') => {
                if self.overflowed {
                    self.string.replace_range(.., "\r");
                }
                self.line_end.get_or_insert(self.string.trim_end_matches('\r').len());
                self.string.push_str(take(text, 1));
                let command = self.string.split_once(';').map_or("", |(command, _)| command);
                if !self.overflowed && (!is_osc || MULTILINE_OSCS.contains(&command)) {
                    return None;
                }
                StringEnd::BrokenOff
            }
            Some(ESC) => {
                take(text, 1);
                self.is_at_escape = self.line_end.is_some();
                if self.is_at_escape {
                    return None;
                }
                self.begin_escape();
                return Some(StringEnd::ST);
            }
            Some(byte) => {
                take(text, 1);
                if byte == BEL { StringEnd::Terminator("\x07") } else { StringEnd::BrokenOff }
            }
        };
        self.state = TokenizerState::Ground;
        Some(end)
    }
}

enum StringEnd {
    Terminator(&'static str),
    BrokenOff,
}

impl StringEnd {
    const ST: Self = Self::Terminator("\x1b\\");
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
