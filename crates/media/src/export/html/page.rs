//! What every page has. It is one file, and works offline.

use std::io;
use std::io::Write;

use shell_use_term::Theme;

use super::colors;
use crate::markup::escape;

const STYLE: &str = include_str!("page.css");
const VIEWER_STYLE: &str = include_str!("viewer.css");
const VIEWER_SCRIPT: &str = concat!(
    include_str!("elements.js"),
    include_str!("screens.js"),
    include_str!("timeline.js"),
    include_str!("step_list.js"),
    include_str!("viewer.js"),
);

/// The page may load nothing but what `allowed` says.
fn head(title: &str, styles: &str, theme: Theme, allowed: &str) -> String {
    debug_assert!(stays_in_its_element(styles));
    let (title, colors) = (escape(title), colors::variables(theme));
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; {allowed}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{STYLE}{styles}{colors}</style>
<h1>{title}</h1>
"#
    )
}

/// A page with no script, which shows pictures that lie beside it.
pub fn index(title: &str, style: &str, body: &str) -> String {
    head(title, style, Theme::default(), "img-src 'self' file:") + body
}

/// Writes all that comes before the elements of a page with the viewer.
pub fn begin(title: &str, style: &str, theme: Theme, out: &mut impl Write) -> io::Result<()> {
    let styles = format!("{VIEWER_STYLE}{style}");
    out.write_all(head(title, &styles, theme, "script-src 'unsafe-inline'").as_bytes())
}

/// Writes all that comes after them. `script` can use what the viewer's scripts define.
pub fn end(script: &str, out: &mut impl Write) -> io::Result<()> {
    debug_assert!([VIEWER_SCRIPT, script].into_iter().all(stays_in_its_element));
    writeln!(out, r#"<script type="module">{VIEWER_SCRIPT}{script}</script>"#)
}

fn stays_in_its_element(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    !["</script", "</style", "<!--"].iter().any(|tag| text.contains(tag))
}
