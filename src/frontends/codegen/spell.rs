//! Gestures, as the words of a step.

use super::draft::{Words, step};
use crate::frontends::monitor::Gesture;
use crate::protocol::{
    Button, ButtonAt, Input, Key, KeyCode, KeyToken, Modifiers, Mouse, MouseButton,
};

pub fn key(gesture: &Gesture) -> Option<Key> {
    let Gesture::Input(Input::Keys(strokes)) = gesture else { return None };
    if let [KeyToken::Key(key)] = strokes[..] { Some(key) } else { None }
}

pub fn unmodified(gesture: &Gesture) -> Option<KeyCode> {
    key(gesture).filter(|key| key.modifiers == Modifiers::default()).map(|key| key.code)
}

pub fn character(gesture: &Gesture) -> Option<char> {
    if let KeyCode::Char(c) = unmodified(gesture)? { Some(c) } else { None }
}

/// A line feed arrives as Ctrl+J.
pub fn is_enter(gesture: &Gesture) -> bool {
    unmodified(gesture) == Some(KeyCode::Enter) || key(gesture) == Some(Key::ctrl('j'))
}

pub fn mouse(gesture: &Gesture) -> Option<&Mouse> {
    if let Gesture::Input(Input::Mouse(mouse)) = gesture { Some(mouse) } else { None }
}

fn held(modifiers: Modifiers) -> impl Iterator<Item = &'static str> {
    let all = [(modifiers.ctrl, "Ctrl"), (modifiers.alt, "Alt"), (modifiers.shift, "Shift")];
    all.into_iter().filter_map(|(is_held, name)| is_held.then_some(name))
}

/// The step for the mouse events that `events` starts with, and how many of them it stands for.
pub fn mouse_step(events: &[&Mouse]) -> Option<(Words, usize)> {
    let words = |verb: &[&str], numbers: &[u16], Button { button, modifiers }: Button| {
        let mut words = step(verb);
        words.extend(numbers.iter().map(u16::to_string));
        if button != MouseButton::Left {
            words.extend(["--button".into(), format!("{button:?}").to_lowercase()]);
        }
        words.extend(held(modifiers).map(|name| format!("--{}", name.to_lowercase())));
        words
    };
    let no_button = |modifiers| Button { button: MouseButton::Left, modifiers };
    let is_move = |event: &&&Mouse| matches!(event, Mouse::Move { .. });
    Some(match **events.first()? {
        Mouse::Down(ButtonAt { x, y, button }) => {
            let moves = events[1..].iter().take_while(is_move).count();
            match events.get(moves + 1) {
                Some(Mouse::Up(up)) if (up.x, up.y) == (x, y) => {
                    (words(&["click"], &[x, y], button), moves + 2)
                }
                Some(Mouse::Up(up)) => (words(&["drag"], &[x, y, up.x, up.y], button), moves + 2),
                _ => (words(&["down"], &[x, y], button), 1),
            }
        }
        Mouse::Up(ButtonAt { x, y, button }) => (words(&["up"], &[x, y], button), 1),
        Mouse::Move { x, y, modifiers } => (words(&["move"], &[x, y], no_button(modifiers)), 1),
        Mouse::Scroll { direction, ref target, modifiers, .. } => {
            let same = (direction, target.x, target.y, modifiers);
            let repeats = |event: &&&Mouse| {
                matches!(event, Mouse::Scroll { direction, target, modifiers, .. }
                    if (*direction, target.x, target.y, *modifiers) == same)
            };
            let notches = events.iter().take_while(repeats).count();
            let way = format!("{direction:?}").to_lowercase();
            let mut words = words(&["scroll", &way], &[target.x?, target.y?], no_button(modifiers));
            words.extend(["--amount".into(), notches.to_string()]);
            (words, notches)
        }
        Mouse::Click { .. } | Mouse::Drag { .. } => return None,
    })
}

/// `verb`, then `text` such that it cannot be taken for an option.
pub fn with_text(verb: &[&str], text: &str) -> Words {
    let guard: &[&str] = if text.starts_with('-') { &["--"] } else { &[] };
    step(&[verb, guard, &[text]].concat())
}
