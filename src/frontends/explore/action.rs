//! One thing that a person could do to an app, as a script would say it.

use crate::frontends::script::words;
use crate::protocol::{HealthReport, Point, Size};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Action {
    Press(String),
    Type(String),
    /// A line and Enter.
    Submit(String),
    Paste(String),
    Click {
        at: Point,
        button: u8,
    },
    Drag(Point, Point),
    Scroll {
        at: Point,
        up: bool,
    },
    Resize(Size),
}

impl Action {
    pub fn press(key: &str) -> Self {
        Self::Press(key.into())
    }

    /// Shows whether an app still reads, even in line mode.
    pub fn probe() -> Self {
        Self::press("Enter")
    }

    pub fn words(&self) -> Vec<String> {
        let with_text = |verb: &str, text: &str| {
            let guard = (text.starts_with('-') && text != "-").then_some("--");
            [verb].into_iter().chain(guard).chain([text]).map(String::from).collect()
        };
        let line = match self {
            Self::Press(key) => return with_text("press", key),
            Self::Type(text) => return with_text("type", text),
            Self::Submit(text) => return with_text("submit", text),
            Self::Paste(text) => return with_text("paste", text),
            Self::Click { at, button: 0 } => format!("mouse click {} {}", at.x, at.y),
            Self::Click { at, button } => {
                format!("mouse click {} {} --button {button}", at.x, at.y)
            }
            Self::Drag(from, to) => format!("mouse drag {} {} {} {}", from.x, from.y, to.x, to.y),
            Self::Scroll { at, up } => {
                format!("mouse scroll {} {} {}", if *up { "up" } else { "down" }, at.x, at.y)
            }
            Self::Resize(size) => format!("resize {} {}", size.cols(), size.rows()),
        };
        line.split(' ').map(String::from).collect()
    }

    pub fn line(&self) -> String {
        words::join(&self.words())
    }

    /// The way in which it reaches the app.
    pub fn channel(&self) -> &'static str {
        match self {
            Self::Press(_) | Self::Type(_) | Self::Submit(_) | Self::Paste(_) => "keyboard",
            Self::Click { .. } | Self::Drag(..) | Self::Scroll { .. } => "mouse",
            Self::Resize(_) => "resize",
        }
    }

    /// Whether it would reach the app as it is now.
    pub fn fits(&self, seen: &HealthReport) -> bool {
        let points_at = |at: &Point| seen.takes_mouse && seen.size.check(*at).is_ok();
        match self {
            Self::Press(key) => !(seen.flow_control && key == "Ctrl+S"),
            Self::Click { at, .. } | Self::Scroll { at, .. } => points_at(at),
            Self::Drag(from, to) => points_at(from) && points_at(to),
            Self::Resize(size) => *size != seen.size,
            Self::Type(_) | Self::Submit(_) | Self::Paste(_) => true,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Type(text) | Self::Submit(text) | Self::Paste(text) => Some(text),
            _ => None,
        }
    }

    /// The same action with another text.
    pub fn with_text(&self, text: String) -> Self {
        match self {
            Self::Submit(_) => Self::Submit(text),
            Self::Paste(_) => Self::Paste(text),
            _ => Self::Type(text),
        }
    }
}
