//! A value that must not be stored or returned.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Error, Result};

pub const SECRETS_VARIABLE: &str = "SHELL_USE_SECRETS";
/// Names the variables that only look as if they held secrets.
pub const NOT_SECRETS_VARIABLE: &str = "SHELL_USE_NOT_SECRETS";
/// A shorter one turns up in other text, where its placeholder would give it away.
const MIN_PLAIN_CHARS: usize = 8;
/// The same for one with both letters and digits, which is no word and no number.
pub const MIN_SECRET_CHARS: usize = 6;
/// It parts a label from its value, and no variable can hold it.
const LABEL_END: char = '\0';
const MAX_SECRET_BYTES: usize = 16 << 10;

/// It has no `Display`, and its `Debug` shows nothing.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Secret(String);

impl Secret {
    /// A value that is masked only where it follows `label`, as in `PIN=1234`.
    pub fn labelled(label: &str, value: &str) -> Self {
        Self(format!("{label}{LABEL_END}{value}"))
    }

    pub fn label_and_value(&self) -> Option<(&str, &str)> {
        self.0.split_once(LABEL_END).filter(|(label, value)| !label.is_empty() && !value.is_empty())
    }

    /// Whether it can be masked wherever it shows.
    pub fn is_distinctive(text: &str) -> bool {
        let is_mixed = text.contains(char::is_alphabetic) && text.contains(char::is_numeric);
        let least = if is_mixed { MIN_SECRET_CHARS } else { MIN_PLAIN_CHARS };
        text.chars().filter(|&c| !Self::is_filler(c)).count() >= least
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Whether a program may put this in the middle of a text, to wrap, frame or quote it.
    pub fn is_filler(c: char) -> bool {
        c.is_whitespace() || c.is_control() || matches!(c, '\\' | '\u{2500}'..='\u{259f}')
    }
}

impl TryFrom<String> for Secret {
    type Error = Error;

    fn try_from(value: String) -> Result<Self> {
        if value.len() > MAX_SECRET_BYTES {
            let message = format!("it is over the limit of {MAX_SECRET_BYTES} bytes for a secret");
            return Err(Code::LimitExceeded.error(message));
        }
        let secret = Self(value);
        if !Self::is_distinctive(&secret.0) && secret.label_and_value().is_none() {
            return Err(Error::usage(format!(
                "it is too short to mask safely: a secret needs {MIN_PLAIN_CHARS} characters besides \
                 blanks, or {MIN_SECRET_CHARS} with both letters and digits"
            )));
        }
        Ok(secret)
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secret")
    }
}
