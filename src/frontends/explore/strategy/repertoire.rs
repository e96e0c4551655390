//! What the user lets a strategy send: how often each kind of action, which keys, and which words.

use serde::{Deserialize, Serialize};
use shell_use_protocol::{Error, Result, quote};
use shell_use_term::{KeyCode, KeyToken};

use crate::frontends::explore::action::Action;
use crate::frontends::explore::config::Config;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ActionKind {
    Press,
    Type,
    Submit,
    Paste,
    Resize,
    Click,
    Drag,
    Scroll,
}

/// The `weights` table.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Weights {
    press: u16,
    r#type: u16,
    submit: u16,
    paste: u16,
    resize: u16,
    click: u16,
    drag: u16,
    scroll: u16,
}

impl Default for Weights {
    fn default() -> Self {
        Self { press: 68, r#type: 10, submit: 3, paste: 3, resize: 4, click: 7, drag: 2, scroll: 3 }
    }
}

impl Weights {
    pub fn by_kind(self) -> [(ActionKind, u32); 8] {
        [
            (ActionKind::Press, self.press),
            (ActionKind::Type, self.r#type),
            (ActionKind::Submit, self.submit),
            (ActionKind::Paste, self.paste),
            (ActionKind::Resize, self.resize),
            (ActionKind::Click, self.click),
            (ActionKind::Drag, self.drag),
            (ActionKind::Scroll, self.scroll),
        ]
        .map(|(kind, weight)| (kind, weight.into()))
    }
}

#[derive(Clone, Default)]
pub struct Repertoire {
    pub weights: Weights,
    pub words: Vec<String>,
    /// In the spelling of the strategies' own keys.
    forbidden_keys: Vec<String>,
    /// What those keys type, which no text may hold either.
    forbidden_chars: Vec<char>,
}

impl Repertoire {
    pub fn new(config: &Config) -> Result<Self> {
        let (weights, words) = (config.weights.unwrap_or_default(), config.word.clone());
        if weights.by_kind().iter().all(|&(_, weight)| weight == 0) {
            return Err(Error::usage("every weight is 0, so there is nothing to send"));
        }
        let mut repertoire = Self { weights, words, ..Self::default() };
        for name in &config.forbid_key {
            let Ok(KeyToken::Key(key)) = name.parse() else {
                return Err(Error::usage(format!("cannot forbid {}: it is no key", quote(name))));
            };
            repertoire.forbidden_keys.push(key.to_string());
            repertoire.forbidden_chars.extend(match key.code {
                _ if key.modifiers != Default::default() => None,
                KeyCode::Char(char) => Some(char),
                KeyCode::Enter => Some('\n'),
                KeyCode::Tab => Some('\t'),
                _ => None,
            });
        }
        Ok(repertoire)
    }

    pub fn allows(&self, action: &Action) -> bool {
        let is_clean = |text: &str| !text.contains(&self.forbidden_chars[..]);
        let (kind, is_clean) = match action {
            Action::Press(key) => (ActionKind::Press, !self.forbidden_keys.contains(key)),
            Action::Type(text) => (ActionKind::Type, is_clean(text)),
            Action::Submit(text) => (ActionKind::Submit, is_clean(text) && is_clean("\n")),
            Action::Paste(text) => (ActionKind::Paste, is_clean(text)),
            Action::Resize(_) => (ActionKind::Resize, true),
            Action::Click { .. } => (ActionKind::Click, true),
            Action::Drag(..) => (ActionKind::Drag, true),
            Action::Scroll { .. } => (ActionKind::Scroll, true),
        };
        is_clean && !self.weights.by_kind().contains(&(kind, 0))
    }
}
