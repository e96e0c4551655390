//! Mouse events as steps: a press and a release make one click, or one drag.

use shell_use_protocol::{Button, ButtonAt, Mouse};
use shell_use_term::{Modifiers, MouseButton};

use super::draft::DraftStep;

/// The step for the mouse events that `events` starts with, and how many of them it stands for.
pub fn step(events: &[&Mouse]) -> Option<(DraftStep, usize)> {
    let at = |verb, cells: &[u16], button| DraftStep::new(verb).args(cells).args(options(button));
    let no_button = |modifiers| Button { button: MouseButton::Left, modifiers };
    let is_move = |event: &&&Mouse| matches!(event, Mouse::Move { .. });
    Some(match **events.first()? {
        Mouse::Down(ButtonAt { x, y, button }) => {
            let moves = events[1..].iter().take_while(is_move).count();
            match events.get(moves + 1) {
                Some(Mouse::Up(up)) if (up.x, up.y) == (x, y) => {
                    (at("mouse click", &[x, y], button), moves + 2)
                }
                Some(Mouse::Up(up)) => (at("mouse drag", &[x, y, up.x, up.y], button), moves + 2),
                _ => (at("mouse down", &[x, y], button), 1),
            }
        }
        Mouse::Up(ButtonAt { x, y, button }) => (at("mouse up", &[x, y], button), 1),
        Mouse::Move { x, y, modifiers } => (at("mouse move", &[x, y], no_button(modifiers)), 1),
        Mouse::Scroll { direction, ref target, modifiers, .. } => {
            let same = (direction, target.x, target.y, modifiers);
            let repeats = |event: &&&Mouse| {
                matches!(event, Mouse::Scroll { direction, target, modifiers, .. }
                    if (*direction, target.x, target.y, *modifiers) == same)
            };
            let notches = events.iter().take_while(repeats).count();
            let step =
                DraftStep::new("mouse scroll").args([format!("{direction:?}").to_lowercase()]);
            let step = step.args([target.x?, target.y?]).args(options(no_button(modifiers)));
            (step.args(["--amount"]).args([notches]), notches)
        }
        Mouse::Click { .. } | Mouse::Drag { .. } => return None,
    })
}

fn options(Button { button, modifiers }: Button) -> impl Iterator<Item = String> {
    let Modifiers { ctrl, alt, shift } = modifiers;
    let name = (button != MouseButton::Left)
        .then(|| ["--button".into(), format!("{button:?}").to_lowercase()]);
    let flags = [(ctrl, "--ctrl"), (alt, "--alt"), (shift, "--shift")].into_iter();
    name.into_iter().flatten().chain(flags.filter(|flag| flag.0).map(|flag| flag.1.into()))
}
