//! Values that are checked once, at the edge.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_term::Point;

use crate::{Error, Result};

/// Names the session where no option does.
pub const SESSION_VARIABLE: &str = "SHELL_USE_SESSION";

/// A session's name. It is safe as a file name on every platform.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
pub struct SessionName(String);

impl SessionName {
    const MAX_BYTES: usize = 128;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for SessionName {
    fn default() -> Self {
        Self("default".into())
    }
}

impl TryFrom<String> for SessionName {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        let forbidden = |c: char| c.is_control() || r#"/\<>:"|?*"#.contains(c);
        if name.is_empty() || name.len() > Self::MAX_BYTES {
            Err(Error::usage(format!("a session name must have 1 to {} bytes", Self::MAX_BYTES)))
        } else if name.starts_with('.') || name.contains(forbidden) {
            Err(Error::usage(
                r#"a session name cannot start with a dot or hold a control character or any of /\<>:"|?*"#,
            ))
        } else {
            Ok(Self(name))
        }
    }
}

impl FromStr for SessionName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for SessionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Starts the recording's marker for each command.
pub const COMMAND_PREFIX: &str = "$ ";

/// What a caller's own marker in a recording says.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct MarkerLabel(String);

impl MarkerLabel {
    const MAX_BYTES: usize = 1024;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for MarkerLabel {
    type Error = Error;

    fn try_from(label: String) -> Result<Self> {
        if label.trim().is_empty() || label.len() > Self::MAX_BYTES {
            Err(Error::usage(format!("a label must have 1 to {} bytes of text", Self::MAX_BYTES)))
        } else if label.starts_with(COMMAND_PREFIX) {
            Err(Error::usage(format!(
                "a label cannot start with {COMMAND_PREFIX:?}, which is reserved for the markers \
                 of commands"
            )))
        } else {
            Ok(Self(label))
        }
    }
}

/// A signal's name, without `SIG`. Not every system has each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Signal(Cow<'static, str>);

impl Signal {
    pub const INT: Self = Self(Cow::Borrowed("INT"));
    pub const QUIT: Self = Self(Cow::Borrowed("QUIT"));
    pub const TSTP: Self = Self(Cow::Borrowed("TSTP"));
    pub const TERM: Self = Self(Cow::Borrowed("TERM"));
    const NAMES: &str = "ABRT ALRM BUS CHLD CONT EMT FPE HUP ILL INFO INT IO KILL PIPE PROF PWR QUIT \
        SEGV STKFLT STOP SYS TERM TRAP TSTP TTIN TTOU URG USR1 USR2 VTALRM WINCH XCPU XFSZ";

    pub fn name(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Signal {
    type Error = Error;

    fn try_from(given: String) -> Result<Self> {
        let upper = given.to_ascii_uppercase();
        let name = match upper.strip_prefix("SIG").unwrap_or(&upper) {
            "IOT" => "ABRT",
            "POLL" => "IO",
            name => name,
        };
        let is_real_time = || regex::regex!(r"^RT(MIN(\+[0-9]+)?|MAX(-[0-9]+)?)$").is_match(name);
        if Self::NAMES.split(' ').any(|known| known == name) || is_real_time() {
            return Ok(Self(Cow::Owned(name.into())));
        }
        Err(Error::usage(format!(
            "no signal has that name; the names are {} and RTMIN+N",
            Self::NAMES
        )))
    }
}

impl FromStr for Signal {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        name.to_owned().try_into()
    }
}

/// A rectangle of cells, written `X,Y,W,H`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Region {
    pub origin: Point,
    pub width: u16,
    pub height: u16,
}

impl Region {
    pub fn columns(self) -> std::ops::Range<u16> {
        self.origin.x..self.origin.x.saturating_add(self.width)
    }

    pub fn rows(self) -> std::ops::Range<u16> {
        self.origin.y..self.origin.y.saturating_add(self.height)
    }
}

impl FromStr for Region {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers: Result<Vec<_>, _> = text.split(',').map(|n| n.trim().parse::<u16>()).collect();
        match numbers.as_deref() {
            Ok(&[x, y, width, height]) if width > 0 && height > 0 => {
                Ok(Self { origin: Point { x, y }, width, height })
            }
            _ => {
                Err(Error::usage("a region must be X,Y,W,H, with a width and height of at least 1"))
            }
        }
    }
}
