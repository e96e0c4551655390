//! What a person does to a session.

use shell_use_protocol::{Input, InputOptions, Mouse, Resize, Result, SendInput, StopPatterns};
use shell_use_term::{Key, KeyCode, KeyToken, Modifiers, Size};

use crate::verbs::Context;

#[derive(Clone)]
pub enum UserAction {
    Input(Input),
    Resize(Size),
    /// While recording a test. The program sees nothing of it.
    Assert(AssertionChoice),
}

#[derive(Clone)]
pub enum AssertionChoice {
    Text(String),
    Snapshot,
}

impl UserAction {
    pub fn send(self, context: &mut Context) -> Result<()> {
        let (options, patterns) = (InputOptions::DEFAULT, StopPatterns::NONE);
        match self {
            Self::Input(input) => context.send(SendInput { input, options, patterns }).map(drop),
            Self::Resize(size) => context.send(Resize(size)),
            Self::Assert(_) => Ok(()),
        }
    }

    pub fn key(&self) -> Option<Key> {
        let Self::Input(Input::Keys(keys)) = self else { return None };
        if let [KeyToken::Key(key)] = keys[..] { Some(key) } else { None }
    }

    pub fn unmodified_key(&self) -> Option<KeyCode> {
        self.key().filter(|key| key.modifiers == Modifiers::default()).map(|key| key.code)
    }

    pub fn character(&self) -> Option<char> {
        if let KeyCode::Char(c) = self.unmodified_key()? { Some(c) } else { None }
    }

    /// A line feed arrives as Ctrl+J.
    pub fn is_enter(&self) -> bool {
        self.unmodified_key() == Some(KeyCode::Enter) || self.key() == Some(Key::ctrl('j'))
    }

    pub fn is_interrupt(&self) -> bool {
        self.key().is_some_and(|key| ['c', 'z', '\\'].map(Key::ctrl).contains(&key))
    }

    pub fn mouse(&self) -> Option<&Mouse> {
        if let Self::Input(Input::Mouse(mouse)) = self { Some(mouse) } else { None }
    }

    pub fn size(&self) -> Option<Size> {
        if let Self::Resize(size) = self { Some(*size) } else { None }
    }
}
