//! What the person's keys mean.

use crossterm::event::{Event, KeyCode as Code, KeyEvent, KeyEventKind, KeyModifiers};

use crate::protocol::{Input, Key, KeyCode, KeyToken, Modifiers};

pub enum Intent {
    Leave,
    Resized((u16, u16)),
    Switch { backwards: bool },
    Send(Input),
}

pub fn intent(event: Event, interactive: bool) -> Option<Intent> {
    let key = match event {
        Event::Resize(cols, rows) => return Some(Intent::Resized((cols, rows))),
        Event::Paste(text) if interactive => return Some(Intent::Send(Input::Paste(text))),
        Event::Key(event) if event.kind != KeyEventKind::Release => key(event)?,
        _ => return None,
    };
    match key.code {
        _ if key == Key::ctrl(']') => Some(Intent::Leave),
        _ if interactive => Some(Intent::Send(Input::Keys(vec![KeyToken::Key(key)]))),
        _ if key == Key::ctrl('c') => Some(Intent::Leave),
        KeyCode::Char('q') | KeyCode::Escape => Some(Intent::Leave),
        KeyCode::Tab => Some(Intent::Switch { backwards: key.modifiers.shift }),
        _ => None,
    }
}

pub fn held(modifiers: KeyModifiers) -> Modifiers {
    Modifiers {
        shift: modifiers.contains(KeyModifiers::SHIFT),
        alt: modifiers.contains(KeyModifiers::ALT),
        ctrl: modifiers.contains(KeyModifiers::CONTROL),
    }
}

/// Keys go by name, so that the session encodes them in its own program's modes.
fn key(event: KeyEvent) -> Option<Key> {
    let mut modifiers = held(event.modifiers);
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
    Some(Key { code, modifiers })
}
