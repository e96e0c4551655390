//! A value that must not be stored or returned.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Error, Result};

pub const SECRETS_VARIABLE: &str = "SHELL_USE_SECRETS";
/// Names the variables that only look as if they held secrets.
pub const NOT_SECRETS_VARIABLE: &str = "SHELL_USE_NOT_SECRETS";
/// A shorter one turns up in other text, where its placeholder would give it away.
pub const MIN_SECRET_CHARS: usize = 8;
const MAX_SECRET_BYTES: usize = 16 << 10;

/// It has no `Display`, and its `Debug` shows nothing.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Secret(String);

impl Secret {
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
        if value.chars().filter(|&c| !Self::is_filler(c)).count() < MIN_SECRET_CHARS {
            return Err(Error::usage(format!(
                "it is too short to mask safely: a secret needs {MIN_SECRET_CHARS} characters besides blanks"
            )));
        }
        Ok(Self(value))
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secret")
    }
}
