//! The bytes that a mouse event sends.

use super::modes::{Modes, MouseEncoding, MouseTracking};
use crate::{Direction, Modifiers, MouseButton, Point, Size};

#[derive(Debug, Clone, Copy)]
pub enum MouseAction {
    Press(MouseButton),
    Release(MouseButton),
    /// With the button that is down.
    Move(Option<MouseButton>),
    Wheel(Direction),
}

#[derive(Debug, Clone, Copy)]
pub struct MouseEvent {
    pub action: MouseAction,
    pub at: Point,
    pub modifiers: Modifiers,
}

#[derive(Debug, thiserror::Error)]
pub enum MouseError {
    #[error("the program has not turned the mouse on, so nothing was sent")]
    NotTurnedOn,
    #[error("the program uses the legacy mouse encoding, which ends at column and row 222")]
    OutOfRange,
}

const NO_BUTTON: u16 = 3;
const MOTION: u16 = 32;
const WHEEL: u16 = 64;
/// The older encodings add this to each number to make it a printable character.
const OFFSET: u16 = 32;

/// Empty if the program did not ask for this kind of event.
pub fn encode_mouse(event: MouseEvent, modes: Modes) -> Result<Vec<u8>, MouseError> {
    let Some(tracking) = modes.mouse_tracking else {
        return Err(MouseError::NotTurnedOn);
    };
    let (mut code, needs) = match event.action {
        MouseAction::Press(button) => (button as u16, MouseTracking::Presses),
        MouseAction::Wheel(direction) => (WHEEL + direction as u16, MouseTracking::Presses),
        MouseAction::Release(button) => (button as u16, MouseTracking::Clicks),
        MouseAction::Move(Some(button)) => (MOTION + button as u16, MouseTracking::Drags),
        MouseAction::Move(None) => (MOTION + NO_BUTTON, MouseTracking::Motion),
    };
    if (tracking as u16) < needs as u16 {
        return Ok(Vec::new());
    }
    if tracking != MouseTracking::Presses {
        let Modifiers { shift, alt, ctrl } = event.modifiers;
        code += 4 * u16::from(shift) + 8 * u16::from(alt) + 16 * u16::from(ctrl);
    }
    let released = matches!(event.action, MouseAction::Release(_));
    let (x, y) = (event.at.x + 1, event.at.y + 1);
    let sgr = |x, y| format!("\x1b[<{code};{x};{y}{}", if released { 'm' } else { 'M' });
    // Only SGR says which button was released.
    let numbers = [if released { code | NO_BUTTON } else { code }, x, y].map(|n| n + OFFSET);
    let text = match modes.mouse_encoding {
        Some(MouseEncoding::Sgr) => sgr(x, y),
        Some(MouseEncoding::SgrPixels) => {
            let (width, height) = Size::CELL_PIXELS;
            sgr(x * width - width / 2, y * height - height / 2)
        }
        Some(MouseEncoding::Urxvt) => format!("\x1b[{};{x};{y}M", numbers[0]),
        Some(MouseEncoding::Utf8) => format!("\x1b[M{}", String::from_utf16_lossy(&numbers)),
        None if numbers.iter().all(|&n| n <= 255) => {
            return Ok([*b"\x1b[M", numbers.map(|n| n as u8)].concat());
        }
        None => return Err(MouseError::OutOfRange),
    };
    Ok(text.into_bytes())
}
