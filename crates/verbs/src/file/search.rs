//! Looks for a text in a file of any size.

use std::io::{self, Read};
use std::time::Instant;

use shell_use_support::files::with_plain_line_ends;
use shell_use_support::pattern::Pattern;
use shell_use_support::window_search::WindowSearch;
use shell_use_term::Utf8Decoder;

const WINDOW_BYTES: usize = 4 << 20;

pub fn holds(mut file: impl Read, pattern: &Pattern, give_up: Instant) -> io::Result<bool> {
    let (mut decoder, mut search) =
        (Utf8Decoder::for_file(), WindowSearch::new(pattern, WINDOW_BYTES));
    let (mut bytes, mut after_return) = (Vec::new(), false);
    loop {
        bytes.clear();
        let is_last =
            file.by_ref().take(WINDOW_BYTES as u64).read_to_end(&mut bytes)? != WINDOW_BYTES;
        let text = decoder.decode(&bytes);
        search.feed(&with_plain_line_ends(
            text.strip_prefix('\n').filter(|_| after_return).unwrap_or(&text),
        ));
        after_return = text.ends_with('\r');
        if is_last || search.is_found() {
            let too_long =
                || io::Error::other("it is too long for a pattern whose match has no limit");
            return search.finish().ok_or_else(too_long);
        }
        if search.has_moved() && Instant::now() >= give_up {
            return Err(io::Error::other("it is too long to search in that time"));
        }
    }
}
