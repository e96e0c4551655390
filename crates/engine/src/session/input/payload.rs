//! What an input is made of.

use shell_use_term::{Key, KeyCode, KeyPhase};

use crate::classifier::InputKind;

pub const PASTE_START: &str = "\x1b[200~";
pub const PASTE_END: &str = "\x1b[201~";

pub enum Payload {
    /// Sent as it is.
    Raw(Vec<Chunk>),
    Paste(String),
    /// A line for the shell, or for the command that is reading.
    Submit(String),
    /// A command of `exec`, for a shell at rest.
    Exec {
        text: String,
        directory: Option<String>,
    },
}

/// What is written at one go. A key is encoded only then, in the modes of that moment.
pub enum Chunk {
    Bytes(Vec<u8>),
    Key(Key),
}

impl Chunk {
    pub const ENTER: Self = Self::Key(Key::plain(KeyCode::Enter));

    /// Ctrl+C, which a shell understands even if a program has left a keyboard protocol on.
    pub fn cancel() -> Self {
        Self::Bytes(vec![0x03])
    }

    pub fn is_enter(&self) -> bool {
        matches!(self, Self::Key(key) if *key == Key::plain(KeyCode::Enter))
    }

    pub fn kind(&self) -> InputKind {
        use KeyCode::*;
        match self {
            Self::Key(Key { event: Some(KeyPhase::Up), .. }) => InputKind::Other,
            Self::Key(Key { code: Enter, .. }) => InputKind::Line,
            Self::Key(Key { code: Escape, .. }) => InputKind::Escape,
            Self::Key(Key { code: Char(_) | Function(_), .. }) => InputKind::Other,
            Self::Key(_) => InputKind::Editing,
            Self::Bytes(bytes) => match bytes.last() {
                Some(b'\r' | b'\n') => InputKind::Line,
                Some(0x1b) => InputKind::Escape,
                _ => InputKind::Other,
            },
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Key(_) => 1,
        }
    }
}

impl From<String> for Chunk {
    fn from(text: String) -> Self {
        Self::Bytes(text.into_bytes())
    }
}

impl Payload {
    pub fn len(&self) -> usize {
        match self {
            Self::Raw(chunks) => chunks.iter().map(Chunk::len).sum(),
            Self::Paste(text) | Self::Submit(text) | Self::Exec { text, .. } => text.len(),
        }
    }

    pub fn is_line(&self) -> bool {
        matches!(self, Self::Submit(_) | Self::Exec { .. })
    }

    /// Whether a reader in line mode gets something to read.
    pub fn ends_a_line(&self) -> bool {
        let is_end = |byte: &u8| matches!(byte, b'\n' | b'\r' | 0x04);
        match self {
            Self::Raw(chunks) => echo_of(chunks).as_bytes().iter().any(is_end),
            Self::Paste(text) => text.as_bytes().iter().any(is_end),
            Self::Submit(_) | Self::Exec { .. } => true,
        }
    }

    /// The memory that it takes in the queue, where a key is much more than a byte.
    pub fn weight(&self) -> usize {
        let chunks = if let Self::Raw(chunks) = self { chunks.len() } else { 1 };
        self.len() + chunks.saturating_sub(1) * size_of::<Chunk>()
    }

    /// The control character, if this is a key that the terminal driver turns into a signal.
    pub fn signal_key(&self) -> Option<char> {
        let Self::Raw(chunks) = self else { return None };
        ['c', 'z', '\\'].into_iter().find(|&letter| match chunks.first() {
            Some(Chunk::Key(key)) => *key == Key::ctrl(letter),
            Some(Chunk::Bytes(bytes)) => *bytes == [letter as u8 & 0x1f],
            None => false,
        })
    }
}

pub fn echo_of(chunks: &[Chunk]) -> String {
    let text = |chunk: &Chunk| match chunk {
        Chunk::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        Chunk::Key(key) => shell_use_term::encode_key(*key, Default::default()),
    };
    chunks.iter().map(text).collect()
}
