//! What the person's mouse means to the session under it.

use crossterm::event::{MouseButton as Pressed, MouseEvent, MouseEventKind as Kind};

use super::keys;
use super::viewport::Viewport;
use crate::protocol::{Button, ButtonAt, Direction, Locator, Mouse, MouseButton, MouseTarget};

/// `None` for a pointer that only hovers.
pub fn action(event: MouseEvent, viewport: &Viewport) -> Option<Mouse> {
    let (cell, modifiers) =
        (viewport.cell_at(event.column, event.row), keys::held(event.modifiers));
    let (x, y) = (cell.x, cell.y);
    let at = |pressed| {
        let button = match pressed {
            Pressed::Left => MouseButton::Left,
            Pressed::Middle => MouseButton::Middle,
            Pressed::Right => MouseButton::Right,
        };
        ButtonAt { x, y, button: Button { button, modifiers } }
    };
    let scroll = |direction| {
        let target =
            MouseTarget { x: Some(x), y: Some(y), on_text: None, locator: Locator::default() };
        Mouse::Scroll { direction, target, amount: 1, modifiers }
    };
    Some(match event.kind {
        Kind::Down(pressed) => Mouse::Down(at(pressed)),
        Kind::Up(pressed) => Mouse::Up(at(pressed)),
        Kind::Drag(_) => Mouse::Move { x, y, modifiers },
        Kind::ScrollUp => scroll(Direction::Up),
        Kind::ScrollDown => scroll(Direction::Down),
        Kind::ScrollLeft => scroll(Direction::Left),
        Kind::ScrollRight => scroll(Direction::Right),
        Kind::Moved => return None,
    })
}
