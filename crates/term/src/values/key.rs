//! Keys and mouse buttons, and the ways people spell them.

use std::fmt;
use std::str::FromStr;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::InvalidValue;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum KeyCode {
    Char(char),
    Enter,
    Tab,
    Backspace,
    Escape,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    Insert,
    Delete,
    PageUp,
    PageDown,
    Function(u8),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Args, Serialize, Deserialize, JsonSchema)]
pub struct Modifiers {
    /// Hold Shift
    #[arg(long)]
    pub shift: bool,
    /// Hold Alt
    #[arg(long)]
    pub alt: bool,
    /// Hold Ctrl
    #[arg(long)]
    pub ctrl: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: Modifiers,
    /// Those that only the kitty protocol has, as its bits.
    pub kitty_modifiers: u8,
    /// Without one, the key goes down and up.
    pub event: Option<KeyPhase>,
}

/// The value is the kitty protocol's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
pub enum KeyPhase {
    Down = 1,
    Repeat,
    Up,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
pub enum MouseButton {
    #[value(name = "0", alias = "left")]
    Left,
    #[value(name = "1", alias = "middle")]
    Middle,
    #[value(name = "2", alias = "right")]
    Right,
}

/// `Meta` alone means Alt, as it does to Emacs and readline.
const KITTY_MODIFIERS: [(&str, u8); 6] =
    [("Super", 8), ("Hyper", 16), ("KittyMeta", 32), ("Cmd", 8), ("Command", 8), ("Win", 8)];

impl Key {
    pub const fn new(code: KeyCode, modifiers: Modifiers) -> Self {
        Self { code, modifiers, kitty_modifiers: 0, event: None }
    }

    pub const fn plain(code: KeyCode) -> Self {
        Self::new(code, Modifiers { shift: false, alt: false, ctrl: false })
    }

    pub const fn ctrl(letter: char) -> Self {
        let modifiers = Modifiers { shift: false, alt: false, ctrl: true };
        Self::new(KeyCode::Char(letter), modifiers)
    }
}

/// One argument of `press`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum KeyToken {
    Key(Key),
    /// A token that names no key, such as `:wq`.
    Text(String),
}

const NAMES: &[(&str, KeyCode)] = &[
    ("Enter", KeyCode::Enter),
    ("Return", KeyCode::Enter),
    ("Tab", KeyCode::Tab),
    ("Space", KeyCode::Char(' ')),
    ("Backspace", KeyCode::Backspace),
    ("BSpace", KeyCode::Backspace),
    ("Escape", KeyCode::Escape),
    ("Esc", KeyCode::Escape),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
    ("ArrowUp", KeyCode::Up),
    ("ArrowDown", KeyCode::Down),
    ("ArrowLeft", KeyCode::Left),
    ("ArrowRight", KeyCode::Right),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("Insert", KeyCode::Insert),
    ("Ins", KeyCode::Insert),
    ("Delete", KeyCode::Delete),
    ("Del", KeyCode::Delete),
    ("PageUp", KeyCode::PageUp),
    ("PgUp", KeyCode::PageUp),
    ("PPage", KeyCode::PageUp),
    ("PageDown", KeyCode::PageDown),
    ("PgDn", KeyCode::PageDown),
    ("PgDown", KeyCode::PageDown),
    ("NPage", KeyCode::PageDown),
];

fn named(name: &str) -> Option<Key> {
    let mut chars = name.chars();
    if let (Some(only), None) = (chars.next(), chars.next()) {
        return Some(Key::plain(KeyCode::Char(only)));
    }
    // Page_Down and page-down are PageDown, but --up is text.
    let name = if name.starts_with(char::is_alphabetic) && name.ends_with(char::is_alphabetic) {
        name.replace(['_', '-'], "")
    } else {
        name.to_owned()
    };
    if name.eq_ignore_ascii_case("BackTab") || name.eq_ignore_ascii_case("BTab") {
        let modifiers = Modifiers { shift: true, ..Modifiers::default() };
        return Some(Key::new(KeyCode::Tab, modifiers));
    }
    let function = (1..=12).find(|n| name.eq_ignore_ascii_case(&format!("F{n}")));
    let listed = NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name));
    function.map(KeyCode::Function).or(listed.map(|&(_, code)| code)).map(Key::plain)
}

/// Splits the leading modifiers off a token.
fn split_modifiers(mut token: &str) -> (Modifiers, u8, &str) {
    let (mut modifiers, mut kitty) = (Modifiers::default(), 0);
    if let Some(rest) = token.strip_prefix('^')
        && matches!(rest.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z' | b'['..=b']'])
    {
        return (Modifiers { ctrl: true, ..modifiers }, 0, rest);
    }
    while let Some(at) = token.find(['+', '-']).filter(|at| at + 1 < token.len()) {
        // Only with a plus, since `super-user` and `win-64` are text.
        let listed = KITTY_MODIFIERS.iter().find(|it| it.0.eq_ignore_ascii_case(&token[..at]));
        if let Some((_, bit)) = listed.filter(|_| token[at..].starts_with('+')) {
            (kitty, token) = (kitty | bit, &token[at + 1..]);
            continue;
        }
        let held = match (&token[..=at], token[..at].to_lowercase().as_str()) {
            ("C-", _) | (_, "ctrl" | "control") => &mut modifiers.ctrl,
            ("M-" | "A-", _) | (_, "alt" | "meta" | "option") => &mut modifiers.alt,
            ("S-", _) | (_, "shift") => &mut modifiers.shift,
            _ => break,
        };
        *held = true;
        token = &token[at + 1..];
    }
    (modifiers, kitty, token)
}

/// As `press` takes it.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Modifiers { shift, alt, ctrl } = self.modifiers;
        for (held, name) in [(ctrl, "Ctrl+"), (alt, "Alt+"), (shift, "Shift+")] {
            f.write_str(if held { name } else { "" })?;
        }
        for (name, _) in KITTY_MODIFIERS[..3].iter().filter(|it| self.kitty_modifiers & it.1 != 0) {
            write!(f, "{name}+")?;
        }
        match (self.code, NAMES.iter().find(|&&(_, code)| code == self.code)) {
            (KeyCode::Function(number), _) => write!(f, "F{number}"),
            (KeyCode::Char(letter), None) if ctrl => write!(f, "{}", letter.to_ascii_uppercase()),
            (KeyCode::Char(character), None) => write!(f, "{character}"),
            (_, named) => f.write_str(named.map_or("", |&(name, _)| name)),
        }
    }
}

fn unknown_key(name: &str) -> InvalidValue {
    const MAX_QUOTED_CHARS: usize = 80;
    let lower = name.to_lowercase();
    let distance = |known: &&str| strsim::damerau_levenshtein(&known.to_lowercase(), &lower);
    let nearest = NAMES.iter().map(|&(known, _)| known).min_by_key(distance).unwrap_or_default();
    InvalidValue::new(format!(
        "{:?} is not a key; the nearest is {nearest} (to send text, use `type`)",
        format!("{name:.MAX_QUOTED_CHARS$}")
    ))
}

impl FromStr for KeyToken {
    type Err = InvalidValue;

    fn from_str(token: &str) -> Result<Self, InvalidValue> {
        let (mut modifiers, kitty_modifiers, name) = split_modifiers(token);
        if let Some(mut key) = named(name) {
            modifiers.shift |= key.modifiers.shift;
            // Ctrl+C is how everyone writes Ctrl+c.
            if let (KeyCode::Char(letter), true) =
                (&mut key.code, modifiers.ctrl || kitty_modifiers != 0)
            {
                letter.make_ascii_lowercase();
            }
            return Ok(Self::Key(Key { modifiers, kitty_modifiers, ..key }));
        }
        let is_name = |word: &str| {
            word.len() >= 4
                && word.starts_with(|c: char| c.is_ascii_uppercase())
                && word.chars().all(|c| c.is_ascii_alphabetic())
        };
        if modifiers != Modifiers::default() || kitty_modifiers != 0 || is_name(name) {
            return Err(unknown_key(name));
        }
        match name.split_once('+') {
            Some((word, key)) if is_name(word) && named(key).is_some() => {
                Err(InvalidValue::new(format!(
                    "{word} is not a modifier: use Ctrl, Alt, Shift, Super, Hyper or KittyMeta"
                )))
            }
            _ => Ok(Self::Text(token.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(token: &str) -> KeyToken {
        token.parse().unwrap()
    }

    #[test]
    fn common_spellings_name_the_same_key() {
        for spellings in [
            &["Ctrl+C", "ctrl+c", "Control+c", "Ctrl-C", "C-c", "^C"][..],
            &["PageDown", "pgdn", "Page_Down", "page-down"],
            &["Shift+Tab", "BackTab", "S-Tab"],
            &["Alt+x", "Meta+x", "Option+x", "M-x"],
            &["Delete", "Del"],
            &["Up", "ArrowUp", "UP"],
        ] {
            assert!(matches!(parse(spellings[0]), KeyToken::Key(_)));
            for other in spellings {
                assert_eq!(parse(other), parse(spellings[0]), "{other}");
            }
        }
        assert_eq!(parse("Ctrl++"), KeyToken::Key(Key::ctrl('+')));
    }

    #[test]
    fn other_tokens_are_text() {
        for token in [":wq", "ZZ", "gg", "hello", "a+b", "1-2", "--up", "C-", "世界"] {
            assert_eq!(parse(token), KeyToken::Text(token.into()));
        }
    }

    #[test]
    fn a_misspelt_name_gives_the_nearest() {
        for (token, nearest) in [("Entr", "Enter"), ("Ctrl+Spcae", "Space"), ("Ctlr+C", "Ctrl")] {
            assert!(token.parse::<KeyToken>().unwrap_err().message.contains(nearest), "{token}");
        }
    }
}
