//! One input to an app. It is sent as a verb, and saved as a script line that parses to that verb.

use shell_use_protocol::{
    Button, HealthReport, InputOptions, Mouse, MouseTarget, Result, StopPatterns,
};
use shell_use_term::{Direction, Modifiers, MouseButton, Point, Size};

use crate::verbs::input::{InputVerb, TextInput};
use shell_use_support::words;

/// The default of `mouse scroll --amount`.
const SCROLL_NOTCHES: u16 = 3;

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

/// The way in which an action reaches the app.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Channel {
    Keyboard,
    Mouse,
    Resize,
}

impl Action {
    pub fn press(key: &str) -> Self {
        Self::Press(key.into())
    }

    /// Shows whether an app still reads, even in line mode.
    pub fn probe() -> Self {
        Self::press("Enter")
    }

    pub fn verb(&self) -> Result<InputVerb> {
        let (options, modifiers) = (InputOptions::DEFAULT, Modifiers::default());
        let input = |text: &str| TextInput::new(text, options);
        let mouse = |action| InputVerb::Mouse { action: Box::new(action), options };
        let target = |Point { x, y }| MouseTarget {
            x: Some(x),
            y: Some(y),
            on_text: None,
            locator: Default::default(),
        };
        let buttons = [MouseButton::Left, MouseButton::Middle, MouseButton::Right]
            .map(|button| Button { button, modifiers });
        Ok(match *self {
            Self::Press(ref key) => InputVerb::Press {
                keys: vec![key.parse()?],
                event: None,
                repeat: None,
                delay: None,
                options,
                patterns: StopPatterns::NONE,
            },
            Self::Type(ref text) => InputVerb::Type { input: input(text), delay: None },
            Self::Submit(ref text) => InputVerb::Submit(input(text)),
            Self::Paste(ref text) => InputVerb::Paste(input(text)),
            Self::Click { at, button } => {
                let button = buttons[usize::from(button)];
                mouse(Mouse::Click { target: target(at), button, clicks: 1 })
            }
            Self::Drag(Point { x: x1, y: y1 }, Point { x: x2, y: y2 }) => {
                mouse(Mouse::Drag { x1, y1, x2, y2, button: buttons[0] })
            }
            Self::Scroll { at, up } => {
                let direction = if up { Direction::Up } else { Direction::Down };
                let (target, amount) = (target(at), SCROLL_NOTCHES);
                mouse(Mouse::Scroll { direction, target, amount, modifiers })
            }
            Self::Resize(size) => InputVerb::Resize { cols: size.cols(), rows: size.rows() },
        })
    }

    pub fn line(&self) -> String {
        let with_text = |verb: &str, text: &str| {
            let guard = (text.starts_with('-') && text != "-").then_some("--");
            words::join(&Vec::from_iter([verb].into_iter().chain(guard).chain([text])))
        };
        match self {
            Self::Press(key) => with_text("press", key),
            Self::Type(text) => with_text("type", text),
            Self::Submit(text) => with_text("submit", text),
            Self::Paste(text) => with_text("paste", text),
            Self::Click { at, button: 0 } => format!("mouse click {} {}", at.x, at.y),
            Self::Click { at, button } => {
                format!("mouse click {} {} --button {button}", at.x, at.y)
            }
            Self::Drag(from, to) => format!("mouse drag {} {} {} {}", from.x, from.y, to.x, to.y),
            Self::Scroll { at, up } => {
                format!("mouse scroll {} {} {}", if *up { "up" } else { "down" }, at.x, at.y)
            }
            Self::Resize(size) => format!("resize {} {}", size.cols(), size.rows()),
        }
    }

    pub fn channel(&self) -> Channel {
        match self {
            Self::Press(_) | Self::Type(_) | Self::Submit(_) | Self::Paste(_) => Channel::Keyboard,
            Self::Click { .. } | Self::Drag(..) | Self::Scroll { .. } => Channel::Mouse,
            Self::Resize(_) => Channel::Resize,
        }
    }

    /// Whether it would reach the app as it is now.
    pub fn fits(&self, health: &HealthReport) -> bool {
        let points_at = |at: &Point| health.takes_mouse && health.size.check(*at).is_ok();
        match self {
            Self::Press(key) => !(health.flow_control && key == "Ctrl+S"),
            Self::Click { at, .. } | Self::Scroll { at, .. } => points_at(at),
            Self::Drag(from, to) => points_at(from) && points_at(to),
            Self::Resize(size) => *size != health.size,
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frontends::explore::strategy::Random;
    use crate::verbs::{Invocation, Verb};

    #[test]
    fn the_saved_line_parses_to_the_verb_that_was_sent() {
        let mut random = Random::new(1, Default::default());
        for action in (0..1000).map(|_| random.for_raw_mode(Size::default())) {
            let matches = Invocation::match_quickly(&words::split(&action.line()).unwrap());
            let parsed = format!("{:?}", Invocation::of(matches.unwrap()).unwrap().verb);
            assert_eq!(parsed, format!("{:?}", Verb::Input(action.verb().unwrap())));
        }
    }
}
