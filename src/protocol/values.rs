//! Values that are checked once, at the edge.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use super::*;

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

/// A terminal size that the emulator can hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "(u16, u16)", into = "(u16, u16)")]
pub struct Size {
    cols: u16,
    rows: u16,
}

impl Size {
    pub const MAX: u16 = 1000;
    /// The pixel size of a cell, as told to programs that ask.
    pub const CELL_PIXELS: (u16, u16) = (8, 16);

    pub fn new(cols: u16, rows: u16) -> Result<Self> {
        // A wide character needs two columns.
        if (2..=Self::MAX).contains(&cols) && (1..=Self::MAX).contains(&rows) {
            return Ok(Self { cols, rows });
        }
        Err(Error::usage(format!(
            "size {cols}x{rows} is out of range: 2 to {0} columns and 1 to {0} rows",
            Self::MAX
        )))
    }

    pub fn cols(self) -> u16 {
        self.cols
    }

    pub fn rows(self) -> u16 {
        self.rows
    }

    pub fn pixels(self) -> (u16, u16) {
        (self.cols * Self::CELL_PIXELS.0, self.rows * Self::CELL_PIXELS.1)
    }

    pub fn check(self, point: Point) -> Result<Point> {
        if point.x < self.cols && point.y < self.rows {
            return Ok(point);
        }
        Err(Error::usage(format!("{},{} is outside the {self} screen", point.x, point.y))
            .with_hint("coordinates start at 0, column first"))
    }
}

impl Default for Size {
    fn default() -> Self {
        Self { cols: 80, rows: 30 }
    }
}

impl TryFrom<(u16, u16)> for Size {
    type Error = Error;

    fn try_from((cols, rows): (u16, u16)) -> Result<Self> {
        Self::new(cols, rows)
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers =
            text.split_once('x').and_then(|(cols, rows)| cols.parse().ok().zip(rows.parse().ok()));
        numbers.ok_or(Error::usage("a size must be COLUMNSxROWS, as in 80x24"))?.try_into()
    }
}

impl From<Size> for (u16, u16) {
    fn from(size: Size) -> Self {
        (size.cols, size.rows)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.cols, self.rows)
    }
}

/// A cell of the screen, counted from 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    pub x: u16,
    pub y: u16,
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
