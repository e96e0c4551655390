//! Turns a program's output into text once, for both the emulator and the recorder.

use encoding_rs::{Decoder, UTF_8};

/// Holds back a character that a read cut in two.
pub struct Utf8Decoder(Decoder);

impl Default for Utf8Decoder {
    fn default() -> Self {
        Self(UTF_8.new_decoder_without_bom_handling())
    }
}

impl Utf8Decoder {
    /// For a file, whose byte order mark is no part of its text.
    pub fn for_file() -> Self {
        Self(UTF_8.new_decoder_with_bom_removal())
    }

    pub fn decode(&mut self, bytes: &[u8]) -> String {
        let room = self.0.max_utf8_buffer_length(bytes.len()).expect("a slice is not that long");
        let mut text = String::with_capacity(room);
        // With that much room it always takes all of the bytes.
        _ = self.0.decode_to_string(bytes, &mut text, false);
        text
    }
}
