//! Keeps an Enter from being taken for part of the text that was typed just before it.

use shell_use_protocol::millis;

use super::payload::PASTE_START;
use super::recipient::Recipient;
use crate::classifier::Activity;
use crate::classifier::timing::{SECOND, SPINNER_STEP};

/// What has been typed since the last key that is no text.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Typing {
    #[default]
    Nothing,
    /// It starts with a colon, as a command in vim does.
    EditorCommand,
    Text,
}

impl Typing {
    pub fn after(self, bytes: &[u8]) -> Self {
        match bytes.first() {
            Some(b':') => Self::EditorCommand,
            Some(b' '..=b'~' | 0x80..) if self == Self::EditorCommand => self,
            Some(b' '..=b'~' | 0x80..) => Self::Text,
            _ if bytes.starts_with(PASTE_START.as_bytes()) => Self::Text,
            _ => Self::Nothing,
        }
    }
}

/// A program that takes pastes may also take fast typing for one, and an Enter just after that for
/// a newline in it. Codex does for 120 ms. A line editor that waits for nothing else has no such clock.
pub fn may_be_taken_for_paste(to: &Recipient<'_>) -> bool {
    let Recipient { process, terminal, timer, commands, .. } = to;
    let is_app = terminal.is_full_screen() || terminal.status().current().is_some();
    if !commands.phase().runs_a_program()
        || !terminal.modes().bracketed_paste
        || !process.may_be_raw()
        || timer.has_passed_since_input(millis(SECOND))
    {
        return false;
    }
    match process.activity() {
        Some(Activity::Reading(reader)) if reader.alone && reader.timeout.is_none() && !is_app => {
            false
        }
        Some(Activity::Unknown) if !is_app => false,
        Some(Activity::Busy) | None => true,
        Some(_) => !timer.has_passed(process.observer.still_since() + millis(SPINNER_STEP)),
    }
}
