//! The built-in themes, and those in files and recordings.

use std::path::{Path, PathBuf};

use regex::regex;
use serde_json::{Value, json};
use shell_use_protocol::{Code, Error, Result, quote};
use shell_use_support::files;
use shell_use_term::{Color, Theme};

const MAX_FILE_BYTES: u64 = 1 << 20;
const ANSI_NAMES: [&str; 8] =
    ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
const SOLARIZED: [u32; 16] = [
    0x073642, 0xdc322f, 0x859900, 0xb58900, 0x268bd2, 0xd33682, 0x2aa198, 0xeee8d5, 0x002b36,
    0xcb4b16, 0x586e75, 0x657b83, 0x839496, 0x6c71c4, 0x93a1a1, 0xfdf6e3,
];

#[rustfmt::skip]
const BUILT_IN: [(&str, Theme); 8] = [
    ("dark", Theme::DARK),
    ("light", Theme::new(0x202020, 0xffffff, [
        0x000000, 0xc4262e, 0x1a8a3a, 0x946f00, 0x1d5fc4, 0x9b30b8, 0x0f8796, 0xb8b8b8,
        0x6a6a6a, 0xe5484d, 0x2aa84f, 0xb08a00, 0x3b82f0, 0xbb55d8, 0x19a5b8, 0xffffff,
    ])),
    ("catppuccin-mocha", Theme::new(0xcdd6f4, 0x1e1e2e, [
        0x45475a, 0xf38ba8, 0xa6e3a1, 0xf9e2af, 0x89b4fa, 0xf5c2e7, 0x94e2d5, 0xbac2de,
        0x585b70, 0xf38ba8, 0xa6e3a1, 0xf9e2af, 0x89b4fa, 0xf5c2e7, 0x94e2d5, 0xa6adc8,
    ])),
    ("dracula", Theme::new(0xf8f8f2, 0x282a36, [
        0x21222c, 0xff5555, 0x50fa7b, 0xf1fa8c, 0xbd93f9, 0xff79c6, 0x8be9fd, 0xf8f8f2,
        0x6272a4, 0xff6e6e, 0x69ff94, 0xffffa5, 0xd6acff, 0xff92df, 0xa4ffff, 0xffffff,
    ])),
    ("gruvbox-dark", Theme::new(0xebdbb2, 0x282828, [
        0x282828, 0xcc241d, 0x98971a, 0xd79921, 0x458588, 0xb16286, 0x689d6a, 0xa89984,
        0x928374, 0xfb4934, 0xb8bb26, 0xfabd2f, 0x83a598, 0xd3869b, 0x8ec07c, 0xebdbb2,
    ])),
    ("nord", Theme::new(0xd8dee9, 0x2e3440, [
        0x3b4252, 0xbf616a, 0xa3be8c, 0xebcb8b, 0x81a1c1, 0xb48ead, 0x88c0d0, 0xe5e9f0,
        0x4c566a, 0xbf616a, 0xa3be8c, 0xebcb8b, 0x81a1c1, 0xb48ead, 0x8fbcbb, 0xeceff4,
    ])),
    ("solarized-dark", Theme::new(0x839496, 0x002b36, SOLARIZED)),
    ("solarized-light", Theme::new(0x657b83, 0xfdf6e3, SOLARIZED)),
];

/// A built-in theme, or else the file that `locate` finds for the name.
pub fn load(name: &str, locate: impl FnOnce(&Path) -> PathBuf) -> Result<Theme> {
    if let Some(&(_, theme)) = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        return Ok(theme);
    }
    let path = locate(Path::new(name));
    if !path.exists() {
        let names = BUILT_IN.map(|(name, _)| name).join(", ");
        return Err(Error::usage(format!(
            "{} is neither a file nor a built-in theme",
            quote(name)
        ))
        .with_hint(format!("the built-in themes are {names}")));
    }
    let text = files::read_text(&path, MAX_FILE_BYTES)?;
    // Windows Terminal allows comments, and a comma before the end.
    let json = regex!(r"(?m)(^|\s)//.*$|(?s:/\*.*?\*/)").replace_all(&text, "");
    let json = regex!(r",\s*\}").replace_all(&json, "}");
    let parsed = match json.trim_start().starts_with('{') {
        true => serde_json::from_str(&json).map_err(|error| error.to_string()),
        false => toml::from_str(&text).map_err(|error| error.message().to_owned()),
    };
    parsed.and_then(|value| from_value(&value)).map_err(|problem| {
        Code::InvalidFile.error(format!("{name} is not a theme: {problem}")).with_hint(
            "a theme file has one colour scheme, in Windows Terminal's JSON or Alacritty's TOML",
        )
    })
}

/// In the form of Windows Terminal, Alacritty or asciicast.
pub fn from_value(theme: &Value) -> Result<Theme, String> {
    let parse = |name: &str, text: &str| match text.replacen("0x", "#", 1).parse() {
        Ok(Color::Rgb(rgb)) => Ok(rgb),
        _ => Err(format!("{name} is {}, and not #rrggbb", quote(text))),
    };
    let color = |name: &str, places: &[&str]| {
        let text = places.iter().find_map(|place| theme.pointer(place)?.as_str());
        parse(name, text.ok_or_else(|| format!("it has no colour for {name}"))?)
    };
    let default = |name: &str, short: &str| {
        color(name, &[&format!("/{name}"), &format!("/colors/primary/{name}"), short])
    };
    let mut colors = Theme {
        foreground: default("foreground", "/fg")?,
        background: default("background", "/bg")?,
        cursor: color("cursor", &["/cursorColor", "/cursor", "/colors/cursor/cursor"]).ok(),
        ..Theme::DARK
    };
    let listed: Vec<_> = theme["palette"].as_str().iter().flat_map(|it| it.split(':')).collect();
    for (index, name) in ANSI_NAMES.iter().cycle().enumerate().take(16) {
        let is_bright = index >= 8;
        let key = |name: &str| match is_bright {
            true => format!("/bright{}{}", name[..1].to_uppercase(), &name[1..]),
            false => format!("/{name}"),
        };
        let table = format!("/colors/{}/{name}", if is_bright { "bright" } else { "normal" });
        let places = [&*key(name), &key(&name.replace("magenta", "purple")), &table];
        colors.ansi[index] = match listed.get(index) {
            Some(text) => parse(name, text)?,
            None if is_bright && places.iter().all(|it| theme.pointer(it).is_none()) => {
                colors.ansi[index - 8]
            }
            None => color(&places[0][1..], &places)?,
        };
    }
    Ok(colors)
}

/// For a recording's header. Other players ignore `cursor`.
pub fn to_asciicast(theme: &Theme) -> Value {
    let hex = |rgb| Color::Rgb(rgb).to_string();
    let palette = theme.ansi.map(hex).join(":");
    let mut value =
        json!({ "fg": hex(theme.foreground), "bg": hex(theme.background), "palette": palette });
    if let Some(cursor) = theme.cursor {
        value["cursor"] = hex(cursor).into();
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_theme_survives_a_recording() {
        for (_, theme) in BUILT_IN {
            let theme = Theme { cursor: Some([1, 2, 3]), ..theme };
            assert_eq!(from_value(&to_asciicast(&theme)), Ok(theme));
        }
    }
}
