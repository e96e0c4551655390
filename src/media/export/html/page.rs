//! What every page with a player has. It is one file, and works offline.

use crate::media::render::Palette;
use crate::prelude::*;

const PLAYER_SCRIPT: &str =
    include_str!("../../../../assets/asciinema-player/asciinema-player.min.js");
const PLAYER_STYLE: &str = include_str!("../../../../assets/asciinema-player/asciinema-player.css");
const PLAYER_LICENSE: &str = include_str!("../../../../assets/asciinema-player/LICENSE");
const SHARED_SCRIPT: &str = include_str!("page.js");
const SHARED_STYLE: &str = include_str!("page.css");
/// The page may load nothing. The player's terminal is WebAssembly.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval'; \
                      style-src 'unsafe-inline'; img-src data:";

/// Writes all that comes before the page's own elements.
pub fn begin(title: &str, style: &str, theme: Theme, out: &mut impl Write) -> io::Result<()> {
    debug_assert!([PLAYER_STYLE, SHARED_STYLE, style].into_iter().all(stays_in_its_element));
    let (title, colors) = (escape(title), colors(theme));
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{PLAYER_STYLE}{SHARED_STYLE}{style}{colors}</style>
<h1>{title}</h1>
"#
    )
}

/// Writes all that comes after them. `script` can use what `page.js` defines.
pub fn end(script: &str, out: &mut impl Write) -> io::Result<()> {
    debug_assert!([PLAYER_SCRIPT, SHARED_SCRIPT, script].into_iter().all(stays_in_its_element));
    let license = escape(PLAYER_LICENSE);
    write!(
        out,
        r#"<details id="license"><summary>Played by asciinema-player, under the Apache License 2.0</summary>
<pre>{license}</pre></details>
<script>{PLAYER_SCRIPT}</script>
<script type="module">{SHARED_SCRIPT}{script}</script>
"#
    )
}

fn stays_in_its_element(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    !["</script", "</style", "<!--"].iter().any(|tag| text.contains(tag))
}

/// The theme of the pictures, as the player's variables.
fn colors(theme: Theme) -> String {
    let palette = Palette::of(theme);
    let ansi = (0..16).map(|n| (n.to_string(), palette.resolve(Color::Indexed(n), [0; 3])));
    let variables: String = [("foreground".into(), palette.foreground)]
        .into_iter()
        .chain([("background".into(), palette.background)])
        .chain(ansi)
        .map(|(name, [r, g, b])| format!("--term-color-{name}:#{r:02x}{g:02x}{b:02x};"))
        .collect();
    let scheme = if matches!(theme, Theme::Light) { "light" } else { "dark" };
    format!(
        ":root {{color-scheme:{scheme}}} body, div.asciinema-player-theme-replay {{{variables}}}"
    )
}

/// For an element's content. Control characters become their visible symbols.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '\n' | '\t' | ' '.. => escaped.push(c),
            _ => escaped.extend(char::from_u32(u32::from('␀') + u32::from(c))),
        }
    }
    escaped
}
