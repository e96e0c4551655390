//! Turns bytes into text, a read at a time.

use std::borrow::Cow;

use encoding_rs::{Decoder, DecoderResult, UTF_8};

/// Puts U+FFFD for what is not UTF-8, and holds back a character that a read cut in two.
pub struct Utf8Decoder(Decoder);

impl Default for Utf8Decoder {
    fn default() -> Self {
        Self(UTF_8.new_decoder_without_bom_handling())
    }
}

impl Utf8Decoder {
    /// For a file, whose byte order mark is no part of its text, and may say that it is UTF-16.
    pub fn for_file() -> Self {
        Self(UTF_8.new_decoder())
    }

    pub fn decode(&mut self, bytes: &[u8]) -> String {
        let room = self.0.max_utf8_buffer_length(bytes.len()).expect("a slice is not that long");
        let mut text = String::with_capacity(room);
        // With that much room it always takes all of the bytes.
        _ = self.0.decode_to_string(bytes, &mut text, false);
        text
    }
}

/// In exact text, a byte that is not UTF-8 is this private-use character plus the byte's value.
const STAND_IN_BASE: u32 = 0x10_fd00;
/// What each of them starts with in UTF-8.
const STAND_IN_LEAD: u8 = 0xf4;

fn stand_in(byte: u8) -> char {
    char::from_u32(STAND_IN_BASE + u32::from(byte)).expect("it is below the last character")
}

fn byte_of(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(STAND_IN_BASE)?).ok().filter(|byte| !byte.is_ascii())
}

fn find_stand_in(text: &str) -> Option<usize> {
    let is_stand_in = |&at: &usize| text[at..].chars().next().and_then(byte_of).is_some();
    memchr::memchr_iter(STAND_IN_LEAD, text.as_bytes()).find(is_stand_in)
}

/// Makes *exact text*, from which [`exact_bytes`] gives the same bytes again, as Python's
/// `surrogateescape` does.
pub struct ExactDecoder {
    decoder: Decoder,
    /// The bytes that it has taken and not yet given.
    held: Vec<u8>,
}

impl Default for ExactDecoder {
    fn default() -> Self {
        Self { decoder: UTF_8.new_decoder_without_bom_handling(), held: Vec::new() }
    }
}

impl ExactDecoder {
    pub fn decode(&mut self, mut bytes: &[u8]) -> String {
        let mut text = String::new();
        while !bytes.is_empty() {
            let start = text.len();
            text.reserve(self.held.len() + bytes.len() + char::MAX.len_utf8());
            let (result, count) =
                self.decoder.decode_to_string_without_replacement(bytes, &mut text, false);
            let (taken, rest) = bytes.split_at(count);
            // What comes out is what went in, so the bytes that have not come out are the last.
            let decoded = text.len() - start;
            let from_held = decoded.min(self.held.len());
            self.held.drain(..from_held);
            self.held.extend(&taken[decoded - from_held..]);
            if find_stand_in(&text[start..]).is_some() {
                for c in text.split_off(start).chars() {
                    match byte_of(c) {
                        Some(_) => text.extend(c.encode_utf8(&mut [0; 4]).bytes().map(stand_in)),
                        None => text.push(c),
                    }
                }
            }
            if let DecoderResult::Malformed(length, _) = result {
                text.extend(self.held.drain(..usize::from(length)).map(stand_in));
            }
            bytes = rest;
        }
        text
    }

    /// The start of a character whose end will not come.
    pub fn finish(&mut self) -> String {
        std::mem::take(self).held.into_iter().map(stand_in).collect()
    }
}

/// Takes the start off exact text: `Ok` with plain text, or `Err` with bytes that had stand-ins.
pub fn next_run<'a>(exact: &mut &'a str) -> Option<Result<&'a str, Vec<u8>>> {
    let (plain, rest) = exact.split_at(find_stand_in(exact).unwrap_or(exact.len()));
    if !plain.is_empty() || rest.is_empty() {
        *exact = rest;
        return (!plain.is_empty()).then_some(Ok(plain));
    }
    let bytes: Vec<_> = rest.chars().map_while(byte_of).collect();
    *exact = &rest[bytes.len() * char::MAX.len_utf8()..];
    Some(Err(bytes))
}

/// It borrows if there were no stand-ins.
pub fn exact_bytes(mut exact: &str) -> Cow<'_, [u8]> {
    if find_stand_in(exact).is_none() {
        return exact.as_bytes().into();
    }
    let mut bytes = Vec::with_capacity(exact.len());
    while let Some(run) = next_run(&mut exact) {
        bytes.extend(run.as_ref().map_or_else(Vec::as_slice, |plain| plain.as_bytes()));
    }
    bytes.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_however_they_are_split() {
        let mut random = fastrand::Rng::with_seed(1);
        let whole = "aé世👍\u{feff}\u{10fde9}\u{10fd41}".as_bytes();
        for _ in 0..5000 {
            let piece = |_| &whole[random.usize(..whole.len())..][..];
            let pieces: Vec<_> = (0..4).map(piece).collect();
            let bytes: Vec<_> =
                pieces.iter().flat_map(|it| &it[..random.usize(..=it.len())]).copied().collect();
            let mut decoder = ExactDecoder::default();
            let mut text: String =
                bytes.chunks(random.usize(1..9)).map(|it| decoder.decode(it)).collect();
            text += &decoder.finish();
            assert_eq!(exact_bytes(&text), bytes);
        }
    }
}
