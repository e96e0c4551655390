//! Text for people to read, and keeping foreign text from acting on whatever shows it.

fn is_unsafe(c: char) -> bool {
    // The last two ranges reorder what is around them.
    c.is_control()
        || matches!(c, '\u{fffe}' | '\u{ffff}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// For a terminal, a CI log and XML: with no control character but newline and tab, and none of the
/// log commands that GitHub and Azure obey in the middle of a line. Those that start a line are for
/// the printer to prevent.
pub fn sanitize(text: &str) -> String {
    let text = text
        .replace("\r\n", "\n")
        .replace(|c| is_unsafe(c) && !matches!(c, '\n' | '\t'), "\u{fffd}");
    text.replace("##[", "## [").replace("##vso[", "## vso[")
}

/// JSON that is safe to print. serde escapes the controls below the blank, but not DEL and those after it.
pub fn printable_json(json: impl std::fmt::Display) -> String {
    let (json, is_control) = (json.to_string(), |c| matches!(c, '\x7f'..='\u{9f}'));
    if !json.contains(is_control) {
        return json;
    }
    json.chars()
        .map(|c| if is_control(c) { format!("\\u{:04x}", c as u32) } else { c.into() })
        .collect()
}

pub fn one_line(text: &str) -> String {
    sanitize(text).replace('\n', "\u{fffd}")
}

/// At most about `max_bytes` of its head and tail.
pub fn truncate_middle(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.into();
    }
    let head = text.floor_char_boundary(max_bytes / 2);
    let tail = text.ceil_char_boundary(text.len() - max_bytes / 2);
    format!("{}\n[{} bytes are left out]\n{}", &text[..head], tail - head, &text[tail..])
}

pub fn pluralize(number: u64, noun: &str) -> String {
    let plural = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { plural })
}

/// More backticks than `text` has in a row.
fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

pub fn markdown_code(text: &str) -> String {
    let (fence, space) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}

pub fn markdown_block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{text}\n{fence}\n")
}
