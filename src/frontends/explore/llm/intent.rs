//! From an input verb that a model wrote to the explorer's actions, and to nothing else.

use shell_use_protocol::{Button, Error, HealthReport, Mouse, MouseTarget, Result, Search, quote};
use shell_use_term::{Direction, Key, KeyCode, KeyToken, Modifiers, Point, Size, Widths};

use crate::frontends::explore::action::{Action, Channel};
use crate::frontends::explore::app::App;
use crate::frontends::tools::{Tool, terminal};
use crate::verbs::input::{InputVerb, TextInput};
use shell_use_support::words;

/// A terminal in line mode cuts a longer line on macOS.
const MAX_TEXT_BYTES: usize = 1000;
const MAX_KEYS: usize = 100;
/// Ctrl+Z and Ctrl+\ stop or kill any app, which is no fault of its own.
const FATAL: [char; 2] = ['\x1a', '\x1c'];
const STOP_OUTPUT: char = '\x13';

/// An action whose position may still have to be looked up on the screen.
#[derive(Debug, Clone)]
pub enum InputIntent {
    Act(Action),
    ClickOn { text: String, button: u8 },
}

/// Those of MCP, with only what an action can hold.
pub fn tools() -> Vec<Tool> {
    let actions = ["submit", "type", "paste", "press", "click", "drag", "scroll", "resize"];
    let keyboard_and_size = ["text", "keys", "cols", "rows"];
    let mouse = ["x", "y", "x1", "y1", "x2", "y2", "on_text", "button", "direction"];
    let parameters = [&keyboard_and_size[..], &mouse].concat();
    let narrow = |tool: Tool| tool.narrowed(&actions, &parameters);
    terminal::all().into_iter().filter_map(narrow).collect()
}

fn unsupported(what: &str) -> Error {
    Error::usage(format!("{what} cannot be used in exploring"))
}

impl InputIntent {
    pub fn all_of(verb: InputVerb) -> Result<Vec<Self>> {
        let action = match verb {
            InputVerb::Submit(given) => Action::Submit(text_of(given)?),
            InputVerb::Type { input: given, .. } if given.text.is_some() => {
                Action::Type(text_of(given)?)
            }
            InputVerb::Paste(given) if given.text.is_some() => Action::Paste(text_of(given)?),
            InputVerb::Type { .. } | InputVerb::Paste(_) => {
                return Err(Error::usage("there is no text"));
            }
            InputVerb::Press { event: Some(_), .. } => return Err(unsupported("--event")),
            InputVerb::Press { repeat: Some(_), .. } => return Err(unsupported("--repeat")),
            InputVerb::Press { keys, .. } if keys.len() > MAX_KEYS => {
                return Err(Error::usage(format!("press at most {MAX_KEYS} keys at a time")));
            }
            InputVerb::Press { keys, .. } => {
                return keys.into_iter().map(|token| press(token).map(Self::Act)).collect();
            }
            InputVerb::Mouse { action, .. } => return Ok(vec![mouse(*action)?]),
            InputVerb::Resize { cols, rows } => Action::Resize(Size::new(cols, rows)?),
            _ => return Err(unsupported("this verb")),
        };
        Ok(vec![Self::Act(action)])
    }

    /// As a script says it.
    pub fn line(&self) -> String {
        match self {
            Self::Act(action) => action.line(),
            Self::ClickOn { text, button } => {
                let (text, button) = (format!("--on-text={text}"), format!("--button={button}"));
                words::join(&["mouse", "click", &text, &button])
            }
        }
    }

    /// The action, if it would reach the app as it is now.
    pub fn resolve(&self, health: &HealthReport, app: &mut App) -> Result<Action> {
        let action = match self {
            Self::Act(action) => action.clone(),
            Self::ClickOn { text, button } => {
                Action::Click { at: middle_of(text, app)?, button: *button }
            }
        };
        let stops_output = action.text().is_some_and(|text| text.contains(STOP_OUTPUT));
        let fits = action.fits(health) && !(stops_output && health.flow_control);
        Err(Error::usage(match action.channel() {
            _ if fits => return Ok(action),
            // To the size that it has, which does no harm.
            Channel::Resize => return Ok(action),
            Channel::Mouse if health.takes_mouse => {
                format!("that is outside the {} screen", health.size)
            }
            Channel::Mouse => "the app has not turned the mouse on".into(),
            Channel::Keyboard => "Ctrl+S would only stop the terminal's output".into(),
        }))
    }
}

fn middle_of(text: &str, app: &mut App) -> Result<Point> {
    let search = Search { text: text.into(), locator: Default::default(), full: false, new: false };
    let found = app.context.send(search)?.matches.into_iter().next();
    let start = found.and_then(|found| found.x.zip(found.y));
    let (x, y) =
        start.ok_or_else(|| Error::usage(format!("{} is not on the screen", quote(text))))?;
    let width = Widths::Grapheme.text_width(text) as u16;
    Ok(Point { x: x + width.saturating_sub(1) / 2, y: y as u16 })
}

fn checked(text: String) -> Result<String> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Error::usage(format!("a text has at most {MAX_TEXT_BYTES} bytes")));
    }
    if text.contains(FATAL) { Err(unsupported(r"Ctrl+Z and Ctrl+\")) } else { Ok(text) }
}

fn text_of(given: TextInput) -> Result<String> {
    if given.stdin || given.from_env.is_some() {
        return Err(unsupported("--stdin and --from-env"));
    }
    checked(given.text.unwrap_or_default().to_string_lossy().into())
}

fn press(token: KeyToken) -> Result<Action> {
    match token {
        KeyToken::Text(text) => checked(text).map(Action::Type),
        KeyToken::Key(Key { code: KeyCode::Char('z' | '\\' | '4' | '|'), modifiers, .. })
            if modifiers.ctrl =>
        {
            Err(unsupported(r"Ctrl+Z and Ctrl+\"))
        }
        KeyToken::Key(key) => checked(key.to_string()).map(Action::Press),
    }
}

fn mouse(event: Mouse) -> Result<InputIntent> {
    let plain = |modifiers| match modifiers == Modifiers::default() {
        true => Ok(()),
        false => Err(unsupported("a modifier with the mouse")),
    };
    let number = |button: Button| plain(button.modifiers).map(|()| button.button as u8);
    let point = |target: &MouseTarget| {
        let at = target.x.zip(target.y).map(|(x, y)| Point { x, y });
        at.ok_or(Error::usage("give the column x and the row y"))
    };
    Ok(InputIntent::Act(match event {
        Mouse::Click { target: MouseTarget { on_text: Some(text), .. }, button, clicks: 1 } => {
            return Ok(InputIntent::ClickOn { text: checked(text)?, button: number(button)? });
        }
        Mouse::Click { target, button, clicks: 1 } => {
            Action::Click { at: point(&target)?, button: number(button)? }
        }
        Mouse::Drag { x1, y1, x2, y2, button } if number(button)? == 0 => {
            Action::Drag(Point { x: x1, y: y1 }, Point { x: x2, y: y2 })
        }
        Mouse::Scroll {
            direction: way @ (Direction::Up | Direction::Down),
            target,
            modifiers,
            ..
        } => {
            plain(modifiers)?;
            Action::Scroll { at: point(&target)?, up: way == Direction::Up }
        }
        _ => return Err(unsupported("anything but a click, a left drag or a scroll up or down")),
    }))
}
