//! Text that stays text in HTML and SVG.

/// For an element's content, or an attribute in double quotes. XML cannot hold control characters,
/// so they become their visible symbols.
pub fn escape(text: &str) -> String {
    let visible = |c: char| match c {
        '\n' | '\t' => c,
        ..' ' => char::from_u32(u32::from('␀') + u32::from(c)).unwrap_or(c),
        '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    html_escape::encode_double_quoted_attribute(&text.chars().map(visible).collect::<String>())
        .into()
}
