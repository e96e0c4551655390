//! Looks for a text in a file of any size, a window at a time.

use std::io;
use std::io::Read;
use std::ops::Range;
use std::time::Instant;

use shell_use_support::files::with_plain_line_ends;
use shell_use_support::pattern::Pattern;
use shell_use_term::Utf8Decoder;

const WINDOW_BYTES: u64 = 4 << 20;
/// Each window begins with this much of the one before, so a match this long is never split.
const OVERLAP_BYTES: usize = 512 << 10;

pub fn holds(mut file: impl Read, pattern: &Pattern, give_up: Instant) -> io::Result<bool> {
    let (mut decoder, mut bytes, mut window) = (Utf8Decoder::for_file(), Vec::new(), String::new());
    let (mut is_first, mut after_return) = (true, false);
    loop {
        bytes.clear();
        let is_last =
            file.by_ref().take(WINDOW_BYTES).read_to_end(&mut bytes)? as u64 != WINDOW_BYTES;
        let text = decoder.decode(&bytes);
        window += &with_plain_line_ends(
            text.strip_prefix('\n').filter(|_| after_return).unwrap_or(&text),
        );
        after_return = text.ends_with('\r');

        // `^`, `$` and `\b` match at a window's edge, where the file has no such place.
        let is_real = |found: &Range<usize>| {
            found.len() >= OVERLAP_BYTES
                || ((is_first || found.start > 0) && (is_last || found.end < window.len()))
        };
        let first = pattern.first(&window);
        if first
            .is_some_and(|first| is_real(&first) || pattern.ranges(&window, 0).iter().any(is_real))
        {
            return Ok(true);
        }
        if is_last {
            return Ok(false);
        }
        if Instant::now() >= give_up {
            return Err(io::Error::other("it is too long to search in that time"));
        }
        window.drain(..window.floor_char_boundary(window.len().saturating_sub(OVERLAP_BYTES)));
        is_first = false;
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use shell_use_protocol::Syntax;
    use shell_use_support::pattern::compile;

    use super::*;

    #[test]
    fn the_edge_of_a_window_neither_hides_a_match_nor_makes_one() {
        let holds = |before: &str, after: &str, regex: &str| {
            let file = "x".repeat(WINDOW_BYTES as usize - before.len()) + before + after;
            let pattern = compile(regex, Syntax { regex: true, ignore_case: false }).unwrap();
            holds(file.as_bytes(), &pattern, Instant::now() + Duration::from_secs(600)).unwrap()
        };
        assert!(holds("do", "ne", "done$"));
        assert!(holds("a\r", "\nb", "a\nb"));
        assert!(holds("done", "", "done$"));
        assert!(!holds("done", "!", "done$"));
    }
}
