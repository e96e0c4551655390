//! A replay in one file that works offline: asciinema-player beside a timeline.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::clip::Clip;
use super::timeline::{Entry, Verdict};
use crate::cast::EventKind;
use crate::protocol::{Color, Look};
use crate::render::Palette;

const PLAYER_SCRIPT: &str =
    include_str!("../../../assets/asciinema-player/asciinema-player.min.js");
const PLAYER_STYLE: &str = include_str!("../../../assets/asciinema-player/asciinema-player.css");
const PLAYER_LICENSE: &str = include_str!("../../../assets/asciinema-player/LICENSE");
const SCRIPT: &str = include_str!("replay.js");
const STYLE: &str = include_str!("replay.css");
/// The page may load nothing. The player's terminal is WebAssembly.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval'; \
                      style-src 'unsafe-inline'; img-src data:";

/// `timeline` may be in any order, so that callers can append entries of their own.
pub fn write(
    clip: &mut Clip,
    title: Option<&str>,
    timeline: &[Entry],
    look: &Look,
    mut out: impl Write,
) -> anyhow::Result<()> {
    let title = escape(title.or(clip.header().title.as_deref()).unwrap_or("Terminal recording"));
    let (colors, license) = (colors(look), escape(PLAYER_LICENSE));
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{PLAYER_STYLE}{STYLE}{colors}</style>
<h1>{title}</h1>
<main id="player"><noscript>The player needs JavaScript.</noscript></main>
<nav aria-label="Timeline"><ol id="timeline">"#
    )?;
    let mut entries: Vec<_> = timeline.iter().collect();
    entries.sort_by(|a, b| a.time.total_cmp(&b.time));
    entries.into_iter().try_for_each(|entry| write_entry(entry, &mut out))?;
    write!(
        out,
        r#"</ol></nav>
<details><summary>Played by asciinema-player, under the Apache License 2.0</summary>
<pre>{license}</pre></details>
<script id="cast" type="application/json">"#
    )?;
    write_cast(clip, &mut out)?;
    writeln!(out, "</script>\n<script>{PLAYER_SCRIPT}</script>")?;
    Ok(writeln!(out, "<script type=\"module\">{SCRIPT}</script>")?)
}

/// The theme of the pictures, as the player's variables.
fn colors(look: &Look) -> String {
    let palette = Palette::of(look.theme);
    let ansi = (0..16).map(|n| (n.to_string(), palette.resolve(Color::Indexed(n), [0; 3])));
    let variables: String = [("foreground".into(), palette.foreground)]
        .into_iter()
        .chain([("background".into(), palette.background)])
        .chain(ansi)
        .map(|(name, [r, g, b])| format!("--term-color-{name}:#{r:02x}{g:02x}{b:02x};"))
        .collect();
    format!("body, div.asciinema-player-theme-replay {{{variables}}}")
}

fn write_entry(entry: &Entry, out: &mut impl Write) -> io::Result<()> {
    let verdict = entry.verdict.as_ref().map(|verdict| match verdict {
        Verdict::Good(words) => ("good", words),
        Verdict::Bad(words) => ("bad", words),
        Verdict::Unknown(words) => ("unknown", words),
    });
    let verdict = verdict.map(|(class, words)| format!("<b class={class}>{}</b>", escape(words)));
    let (minutes, seconds) = (entry.time as u64 / 60, entry.time as u64 % 60);
    writeln!(
        out,
        "<li><button value={}><time>{minutes}:{seconds:02}</time><span>{}</span>{}</button></li>",
        entry.time,
        escape(&entry.label),
        verdict.unwrap_or_default()
    )
}

/// An asciicast as one JSON array. Recorded input stays out of a page that is made to be shared.
fn write_cast(clip: &mut Clip, out: &mut impl Write) -> anyhow::Result<()> {
    let size = clip.header().size;
    write!(out, "[{}", json!({ "version": 2, "width": size.cols(), "height": size.rows() }))?;
    // With no `<` in it, nothing in the recording can end the script element.
    let mut event = |event: Value| write!(out, ",\n{}", event.to_string().replace('<', "\\u003c"));
    clip.play(|cue| {
        match cue.event.kind {
            EventKind::Output(text) => event(json!([cue.time, "o", text]))?,
            EventKind::Resize(size) => event(json!([cue.time, "r", size.to_string()]))?,
            _ => {}
        }
        anyhow::Ok(())
    })?;
    // The player ends at its last event, and refuses a recording that has none.
    event(json!([clip.seconds(), "o", ""]))?;
    Ok(write!(out, "]")?)
}

/// For an element's content. Control characters become their visible symbols.
fn escape(text: &str) -> String {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_embedded_can_end_its_element() {
        for text in [PLAYER_SCRIPT, PLAYER_STYLE, SCRIPT, STYLE].map(str::to_lowercase) {
            assert!(!["</script", "</style", "<!--"].iter().any(|tag| text.contains(tag)));
        }
    }
}
