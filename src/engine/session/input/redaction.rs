//! Decides how much of the input may go into the recording and the log.
//!
//! A program can turn echo off, read what was typed ahead and turn echo on again between two looks
//! at the terminal. So input is kept only if its reader is already there, and asks for no secret.

use memchr::memmem;

use super::{PASTE_END, PASTE_START, Recipient};
use crate::engine::session::commands::Phase;
use crate::engine::session::log::TrafficLog;
use crate::engine::session::readiness::{names_a_secret, seems_to_ask};
use crate::media::cast::Recorder;
use crate::sys::{Activity, Scope};
use crate::term::Page;

#[derive(Default)]
pub struct Recordable {
    /// How many of the chunk's bytes may be kept.
    length: usize,
    /// Whether the next chunk will go to the same reader.
    pub same_reader: bool,
}

impl Recordable {
    pub fn record(self, chunk: &[u8], recorder: &mut Recorder, log: &mut TrafficLog) {
        let (kept, left_out) = chunk.split_at(self.length);
        if !kept.is_empty() {
            recorder.input(kept);
            log.traffic("write", kept);
        }
        if !left_out.is_empty() {
            log.event(format_args!("write (left out: it may be a secret)"));
        }
    }
}

/// Must be asked before the chunk is written, since that wakes its reader.
pub fn recordable(chunk: &[u8], reader_is_known: bool, to: &Recipient) -> Recordable {
    let is_wanted = to.recorder.takes_input() || to.log.path().is_some();
    if !is_wanted || to.process.asks_for_secret() {
        return Recordable::default();
    }
    let is_full_screen = to.process.is_raw() && to.terminal.cursor().page == Page::Alternate;
    // Ctrl+C, Ctrl+Z and Ctrl+\ are for the terminal driver.
    if is_full_screen || matches!(chunk, [0x03 | 0x1a | 0x1c]) {
        return Recordable { length: chunk.len(), same_reader: false };
    }
    if names_a_secret(to.process, to.terminal, to.commands) || !(reader_is_known || has_reader(to))
    {
        return Recordable::default();
    }
    let end = first_line_end(chunk);
    Recordable { length: end.unwrap_or(chunk.len()), same_reader: end.is_none() }
}

fn has_reader(Recipient { process, terminal, commands, timer, .. }: &Recipient) -> bool {
    let has_answered =
        timer.last_output() >= timer.last_input() && !process.pty().has_unread_input();
    // A shell's helpers may work on while its editor reads.
    let scope = if commands.phase() == Phase::Prompt { Scope::Leader } else { Scope::Job };
    match process.pty().activity(scope) {
        Activity::Reading(_) => true,
        // It may look for keys without blocking.
        Activity::Asleep => has_answered && process.is_raw(),
        Activity::Unknown => has_answered && seems_to_ask(process, terminal),
        Activity::Busy => false,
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
