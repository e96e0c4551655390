//! The bytes that a key sends, as xterm and kitty define them.

use super::Modes;
use crate::{Key, KeyCode, KeyPhase, Modifiers};

const DISAMBIGUATE: u8 = 1;
const EVENT_TYPES: u8 = 2;
const ALTERNATE_KEYS: u8 = 4;
const ALL_KEYS: u8 = 8;
const ASSOCIATED_TEXT: u8 = 16;

/// The US layout, for Shift with a key that is not a letter.
const UNSHIFTED: &str = r"`1234567890-=[]\;',./";
const SHIFTED: &str = r#"~!@#$%^&*()_+{}|:"<>?"#;

/// How a key is written.
enum KeyEncoding {
    /// A key that stands for a character.
    Character(char),
    /// `CSI number ; modifiers final`
    Functional(u8, char),
}

fn form(code: KeyCode) -> KeyEncoding {
    match code {
        KeyCode::Char(c) => KeyEncoding::Character(c),
        KeyCode::Enter => KeyEncoding::Character('\r'),
        KeyCode::Tab => KeyEncoding::Character('\t'),
        KeyCode::Backspace => KeyEncoding::Character('\x7f'),
        KeyCode::Escape => KeyEncoding::Character('\x1b'),
        KeyCode::Up => KeyEncoding::Functional(1, 'A'),
        KeyCode::Down => KeyEncoding::Functional(1, 'B'),
        KeyCode::Right => KeyEncoding::Functional(1, 'C'),
        KeyCode::Left => KeyEncoding::Functional(1, 'D'),
        KeyCode::Home => KeyEncoding::Functional(1, 'H'),
        KeyCode::End => KeyEncoding::Functional(1, 'F'),
        KeyCode::Insert => KeyEncoding::Functional(2, '~'),
        KeyCode::Delete => KeyEncoding::Functional(3, '~'),
        KeyCode::PageUp => KeyEncoding::Functional(5, '~'),
        KeyCode::PageDown => KeyEncoding::Functional(6, '~'),
        KeyCode::Function(n @ ..=4) => KeyEncoding::Functional(1, char::from(b'O' + n)),
        KeyCode::Function(5) => KeyEncoding::Functional(15, '~'),
        KeyCode::Function(n @ 6..=10) => KeyEncoding::Functional(11 + n, '~'),
        KeyCode::Function(n) => KeyEncoding::Functional(n.saturating_add(12), '~'),
    }
}

/// Empty for an event that the program has not asked for.
pub fn encode_key(key: Key, modes: Modes) -> String {
    let events = match key.event {
        None => &[KeyPhase::Down, KeyPhase::Up][..],
        Some(ref event) => std::slice::from_ref(event),
    };
    let encode = |&event| match (event, modes.kitty_flags & EVENT_TYPES != 0) {
        (_, true) => encode_event(key, event, modes),
        (KeyPhase::Up, false) => String::new(),
        (_, false) => encode_event(key, KeyPhase::Down, modes),
    };
    events.iter().map(encode).collect()
}

impl Modes {
    pub fn has_kitty_keys(self) -> bool {
        self.kitty_flags & (DISAMBIGUATE | EVENT_TYPES | ALL_KEYS) != 0
    }
}

fn encode_event(key: Key, event: KeyPhase, modes: Modes) -> String {
    let (kitty, held) = (modes.has_kitty_keys(), parameter(key.modifiers));
    match form(key.code) {
        KeyEncoding::Character(c) if kitty => kitty_character(c, key, event, modes.kitty_flags),
        KeyEncoding::Character(c) => xterm_character(c, key.modifiers, modes.modify_other_keys),
        KeyEncoding::Functional(number, last) if kitty => {
            // `CSI R` is also a cursor report.
            let (number, last) = if last == 'R' { (13, '~') } else { (number, last) };
            functional(number, last, &kitty_parameter(key, event))
        }
        KeyEncoding::Functional(1, last)
            if held == 1 && (modes.application_cursor || last >= 'P') =>
        {
            format!("\x1bO{last}")
        }
        KeyEncoding::Functional(number, last) => functional(number, last, &held.to_string()),
    }
}

fn parameter(modifiers: Modifiers) -> u8 {
    1 + u8::from(modifiers.shift) + 2 * u8::from(modifiers.alt) + 4 * u8::from(modifiers.ctrl)
}

fn kitty_parameter(key: Key, event: KeyPhase) -> String {
    let held = u16::from(parameter(key.modifiers)) + u16::from(key.kitty_modifiers);
    if event == KeyPhase::Down { held.to_string() } else { format!("{held}:{}", event as u8) }
}

fn functional(number: u8, last: char, held: &str) -> String {
    match (number, held) {
        (1, "1") => format!("\x1b[{last}"),
        (_, "1") => format!("\x1b[{number}{last}"),
        _ => format!("\x1b[{number};{held}{last}"),
    }
}

fn shifted(c: char) -> char {
    let symbol = UNSHIFTED.find(c).map(|index| SHIFTED.as_bytes()[index].into());
    symbol.unwrap_or(c.to_ascii_uppercase())
}

/// The character that Ctrl turns `c` into.
fn control(c: char) -> Option<char> {
    let byte = match u8::try_from(c).ok()? {
        byte @ (b'@'..=b'~' | b' ') => byte & 0x1f,
        b'2' => 0,
        byte @ b'3'..=b'7' => byte - b'3' + 0x1b,
        b'/' | b'-' => 0x1f,
        b'8' | b'?' => 0x7f,
        0x7f => 0x08,
        _ => return None,
    };
    Some(byte.into())
}

fn xterm_character(base: char, modifiers: Modifiers, modify_other_keys: u8) -> String {
    let Modifiers { shift, alt, ctrl } = modifiers;
    let c = if shift { shifted(base) } else { base };
    let back_tab = c == '\t' && shift;
    let shift_is_lost = shift && c == base && !back_tab;
    let extended = match modify_other_keys {
        0 => false,
        1 => (ctrl && control(c).is_none()) || (shift_is_lost && c == '\r'),
        _ => ctrl || alt || shift_is_lost,
    };
    if extended {
        return format!("\x1b[27;{};{}~", parameter(modifiers), u32::from(c));
    }
    let prefix = if alt { "\x1b" } else { "" };
    match control(c) {
        _ if back_tab => format!("{prefix}\x1b[Z"),
        Some(control) if ctrl => format!("{prefix}{control}"),
        _ => format!("{prefix}{c}"),
    }
}

fn kitty_character(c: char, mut key: Key, event: KeyPhase, flags: u8) -> String {
    key.modifiers.shift |= c.is_ascii_uppercase();
    let Modifiers { shift, alt, ctrl } = key.modifiers;
    let base = c.to_ascii_lowercase();
    let text = if shift { shifted(base) } else { base };
    let is_chord = ctrl || alt || key.kitty_modifiers != 0;
    let types_text = !is_chord && !base.is_control() && event != KeyPhase::Up;
    let all_keys = flags & ALL_KEYS != 0;
    // These stay usable after a program has crashed with the protocol on.
    if !all_keys && !is_chord && !shift && matches!(base, '\r' | '\t' | '\x7f') {
        return if event == KeyPhase::Up { String::new() } else { base.into() };
    }
    let mut code = u32::from(base).to_string();
    if flags & ALTERNATE_KEYS != 0 && text != base {
        code += &format!(":{}", u32::from(text));
    }
    match (types_text, kitty_parameter(key, event).as_str()) {
        (true, _) if !all_keys => text.into(),
        (true, held) if flags & ASSOCIATED_TEXT != 0 => {
            format!("\x1b[{code};{held};{}u", u32::from(text))
        }
        (_, "1") => format!("\x1b[{code}u"),
        (_, held) => format!("\x1b[{code};{held}u"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::KeyToken;

    fn check(modes: Modes, cases: &[(&str, &str)]) {
        for (name, expected) in cases {
            let Ok(KeyToken::Key(key)) = name.parse() else { panic!("{name} is not a key") };
            assert_eq!(encode_key(key, modes), *expected, "{name}");
        }
    }

    #[test]
    fn legacy() {
        let cases = [
            ("Up", "\x1b[A"),
            ("Ctrl+Left", "\x1b[1;5D"),
            ("Shift+Tab", "\x1b[Z"),
            ("Ctrl+Space", "\0"),
            ("Alt+Enter", "\x1b\r"),
            ("Alt+Backspace", "\x1b\x7f"),
            ("Ctrl+Backspace", "\x08"),
            ("Ctrl+C", "\x03"),
            ("Ctrl+]", "\x1d"),
            ("Ctrl+Alt+a", "\x1b\x01"),
            ("Shift+a", "A"),
            ("Shift+1", "!"),
            ("Shift+Enter", "\r"),
            ("F1", "\x1bOP"),
            ("F5", "\x1b[15~"),
            ("F10", "\x1b[21~"),
            ("Shift+F12", "\x1b[24;2~"),
            ("Delete", "\x1b[3~"),
        ];
        check(Modes::default(), &cases);
    }

    #[test]
    fn application_cursor() {
        let modes = Modes { application_cursor: true, ..Modes::default() };
        check(modes, &[("Up", "\x1bOA"), ("End", "\x1bOF"), ("Shift+Up", "\x1b[1;2A")]);
    }

    #[test]
    fn modify_other_keys() {
        let level = |modify_other_keys| Modes { modify_other_keys, ..Modes::default() };
        check(level(1), &[("Ctrl+a", "\x01"), ("Ctrl+1", "\x1b[27;5;49~"), ("Alt+a", "\x1ba")]);
        check(
            level(2),
            &[("Ctrl+a", "\x1b[27;5;97~"), ("Shift+Enter", "\x1b[27;2;13~"), ("a", "a")],
        );
    }

    #[test]
    fn kitty() {
        let flags = |kitty_flags| Modes { kitty_flags, ..Modes::default() };
        let disambiguated = [
            ("Shift+Enter", "\x1b[13;2u"),
            ("Enter", "\r"),
            ("Escape", "\x1b[27u"),
            ("Ctrl+C", "\x1b[99;5u"),
            ("A", "A"),
            ("F3", "\x1b[13~"),
        ];
        check(flags(1), &disambiguated);
        check(flags(3), &[("Up", "\x1b[A\x1b[1;1:3A"), ("Enter", "\r")]);
        check(flags(8), &[("a", "\x1b[97u"), ("Enter", "\x1b[13u")]);
        check(flags(28), &[("A", "\x1b[97:65;2;65u")]);
    }
}
