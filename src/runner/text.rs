//! Makes foreign text safe for a terminal, a CI log and XML.

/// With no control character but newline and tab, and none of the log commands that GitHub and
/// Azure obey in the middle of a line. Those that start a line are for the printer to prevent.
pub fn harmless(text: &str) -> String {
    let is_unsafe = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{fffe}' | '\u{ffff}')
    };
    text.replace(is_unsafe, "\u{fffd}").replace("##[", "## [").replace("##vso[", "## vso[")
}

pub fn one_line(text: &str) -> String {
    harmless(text).replace('\n', "\u{fffd}")
}
