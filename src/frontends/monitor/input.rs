//! Translates the terminal's key and mouse events.

use crossterm::event::{self, KeyCode as Code, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use shell_use_protocol::{Button, ButtonAt, Locator, Mouse, MouseTarget};
use shell_use_term::{Direction, Key, KeyCode, Modifiers, MouseButton, Point};

use super::viewport::Viewport;

fn convert_modifiers(modifiers: KeyModifiers) -> Modifiers {
    Modifiers {
        shift: modifiers.contains(KeyModifiers::SHIFT),
        alt: modifiers.contains(KeyModifiers::ALT),
        ctrl: modifiers.contains(KeyModifiers::CONTROL),
    }
}

/// Keys go by name, so that the session encodes them in its own program's modes.
pub fn key(event: KeyEvent) -> Option<Key> {
    let mut modifiers = convert_modifiers(event.modifiers);
    modifiers.shift |= event.code == Code::BackTab;
    let code = match event.code {
        // Windows reports what AltGr types as held with Ctrl and Alt.
        Code::Char(c) if modifiers.ctrl && modifiers.alt && !c.is_ascii_alphanumeric() => {
            return Some(Key::plain(KeyCode::Char(c)));
        }
        // crossterm names the bytes 0x1c to 0x1f after the digits that also send them.
        Code::Char(c @ '4'..='7') if modifiers.ctrl => {
            KeyCode::Char(['\\', ']', '^', '_'][c as usize - '4' as usize])
        }
        Code::Char(c) => {
            // The character is already shifted.
            modifiers.shift = false;
            KeyCode::Char(c)
        }
        Code::Enter => KeyCode::Enter,
        Code::Tab | Code::BackTab => KeyCode::Tab,
        Code::Backspace => KeyCode::Backspace,
        Code::Esc => KeyCode::Escape,
        Code::Up => KeyCode::Up,
        Code::Down => KeyCode::Down,
        Code::Left => KeyCode::Left,
        Code::Right => KeyCode::Right,
        Code::Home => KeyCode::Home,
        Code::End => KeyCode::End,
        Code::Insert => KeyCode::Insert,
        Code::Delete => KeyCode::Delete,
        Code::PageUp => KeyCode::PageUp,
        Code::PageDown => KeyCode::PageDown,
        Code::F(number @ 1..=12) => KeyCode::Function(number),
        _ => return None,
    };
    Some(Key::new(code, modifiers))
}

/// `None` for a pointer that only hovers.
pub fn mouse(event: MouseEvent, viewport: &Viewport) -> Option<Mouse> {
    let Point { x, y } = viewport.cell_at(event.column, event.row);
    let modifiers = convert_modifiers(event.modifiers);
    let at = |pressed| {
        let button = match pressed {
            event::MouseButton::Left => MouseButton::Left,
            event::MouseButton::Middle => MouseButton::Middle,
            event::MouseButton::Right => MouseButton::Right,
        };
        ButtonAt { x, y, button: Button { button, modifiers } }
    };
    let scroll = |direction| {
        let target =
            MouseTarget { x: Some(x), y: Some(y), on_text: None, locator: Locator::default() };
        Mouse::Scroll { direction, target, amount: 1, modifiers }
    };
    Some(match event.kind {
        MouseEventKind::Down(pressed) => Mouse::Down(at(pressed)),
        MouseEventKind::Up(pressed) => Mouse::Up(at(pressed)),
        MouseEventKind::Drag(_) => Mouse::Move { x, y, modifiers },
        MouseEventKind::ScrollUp => scroll(Direction::Up),
        MouseEventKind::ScrollDown => scroll(Direction::Down),
        MouseEventKind::ScrollLeft => scroll(Direction::Left),
        MouseEventKind::ScrollRight => scroll(Direction::Right),
        MouseEventKind::Moved => return None,
    })
}
