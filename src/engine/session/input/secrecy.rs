//! Decides how much of the input may go into the recording and the log.
//!
//! A program can turn echo off, read what was typed ahead and turn echo on again between two looks
//! at the terminal. So input is kept only if its reader is already there, and asks for no secret.

use memchr::memmem;

use super::{PASTE_END, PASTE_START};
use crate::engine::session::Session;
use crate::engine::session::commands::Phase;
use crate::sys::{Activity, LineDiscipline, Scope};
use crate::term::Page;

/// In raw mode, as through ssh, only its words give a password prompt away.
const SECRET_WORDS: [&str; 2] = ["password", "passphrase"];

#[derive(Default)]
pub struct Disclosure {
    /// How many of the chunk's bytes may be kept.
    length: usize,
    /// Whether the next chunk will go to the same reader.
    same_reader: bool,
}

impl Session {
    /// Must be asked before the chunk is written, since that wakes its reader.
    pub(super) fn disclosure(&self, chunk: &[u8]) -> Disclosure {
        let is_wanted = self.recorder.takes_input() || self.log.path().is_some();
        if !is_wanted || self.asks_for_secret() {
            return Disclosure::default();
        }
        let is_full_screen = self.is_raw() && self.terminal.cursor().page == Page::Alternate;
        // Ctrl+C, Ctrl+Z and Ctrl+\ are for the terminal driver.
        if is_full_screen || matches!(chunk, [0x03 | 0x1a | 0x1c]) {
            return Disclosure { length: chunk.len(), same_reader: false };
        }
        if self.names_a_secret() || !(self.outbox.reader_is_known || self.has_reader()) {
            return Disclosure::default();
        }
        let end = first_line_end(chunk);
        Disclosure { length: end.unwrap_or(chunk.len()), same_reader: end.is_none() }
    }

    pub(super) fn disclose(&mut self, chunk: &[u8], disclosure: Disclosure) {
        let (kept, left_out) = chunk.split_at(disclosure.length);
        self.outbox.reader_is_known = disclosure.same_reader;
        if !kept.is_empty() {
            self.recorder.input(kept);
            self.log.traffic("write", kept);
        }
        if !left_out.is_empty() {
            self.log.event(format_args!("write (left out: it may be a secret)"));
        }
    }

    pub(in crate::engine::session) fn names_a_secret(&self) -> bool {
        let line = self.cursor_line().to_lowercase();
        matches!(self.tracker.phase(), Phase::Running | Phase::Untracked)
            && self.pty.discipline().is_none_or(LineDiscipline::is_raw)
            && SECRET_WORDS.iter().any(|word| line.contains(word))
    }

    fn has_reader(&self) -> bool {
        let has_answered = self.last_output >= self.last_input && !self.pty.has_unread_input();
        // A shell's helpers may work on while its editor reads.
        let scope = if self.tracker.phase() == Phase::Prompt { Scope::Leader } else { Scope::Job };
        match self.pty.activity(scope) {
            Activity::Reading(_) => true,
            // It may look for keys without blocking.
            Activity::Asleep => has_answered && self.is_raw(),
            Activity::Unknown => has_answered && self.seems_to_ask(),
            Activity::Busy => false,
        }
    }
}

/// Just past the first key that may hand the terminal to another reader. A paste holds no keys.
fn first_line_end(chunk: &[u8]) -> Option<usize> {
    let mut at = 0;
    while let Some(byte) = chunk.get(at) {
        if matches!(byte, b'\r' | b'\n' | 0x03 | 0x04) {
            return Some(at + 1);
        }
        at += match chunk[at..].starts_with(PASTE_START.as_bytes()) {
            true => memmem::find(&chunk[at..], PASTE_END.as_bytes()).unwrap_or(1),
            false => 1,
        };
    }
    None
}
