//! Turns a byte stream into text once, for both the emulator and the recorder.

use std::borrow::Cow;

/// Holds back a character that a read cut in two.
#[derive(Default)]
pub struct Utf8Decoder {
    tail: Vec<u8>,
}

impl Utf8Decoder {
    pub fn decode<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, str> {
        if self.tail.is_empty()
            && let Ok(text) = str::from_utf8(bytes)
        {
            return text.into();
        }
        let mut joined = std::mem::take(&mut self.tail);
        joined.extend_from_slice(bytes);
        let last_invalid = joined.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        if str::from_utf8(last_invalid).is_err_and(|error| error.error_len().is_none()) {
            self.tail = joined.split_off(joined.len() - last_invalid.len());
        }
        String::from_utf8_lossy(&joined).into_owned().into()
    }
}
