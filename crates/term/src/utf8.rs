//! Turns a byte stream into text once, for both the emulator and the recorder.

use std::borrow::Cow;

/// Holds back a character that a read cut in two.
#[derive(Default)]
pub struct Utf8Decoder {
    tail: Vec<u8>,
}

impl Utf8Decoder {
    pub fn decode<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, str> {
        let joined: Cow<[u8]> = match self.tail.is_empty() {
            true => bytes.into(),
            false => [&self.tail, bytes].concat().into(),
        };
        let last_bytes = &joined[joined.len().saturating_sub(3)..];
        let last_invalid = last_bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_cut = str::from_utf8(last_invalid).is_err_and(|error| error.error_len().is_none());
        self.tail = if is_cut { last_invalid.into() } else { Vec::new() };
        let whole = joined.len() - self.tail.len();
        // The lossy conversion is slow even where nothing is lost.
        if let Cow::Borrowed(bytes) = joined
            && let Ok(text) = str::from_utf8(&bytes[..whole])
        {
            return text.into();
        }
        let mut joined = joined.into_owned();
        joined.truncate(whole);
        String::from_utf8(joined)
            .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into())
            .into()
    }
}
