//! Decides how much of the input may go into the recording and the log.
//!
//! A program can turn echo off, read what was typed ahead and turn echo on again between two looks
//! at the terminal. So input is kept only if its reader is already there, and asks for no secret.
//! With echo off, text for a command is kept only once the command has shown it.

use memchr::memmem;
use regex::regex;
use shell_use_support::secrets::StreamMask;
use shell_use_term::{Page, Position, View};

use super::payload::{PASTE_END, PASTE_START};
use super::recipient::Recipient;
use crate::classifier::Policy;
use crate::session::status::names_a_secret;

const MAX_UNCONFIRMED_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Recordable {
    /// How many of the chunk's bytes may be kept.
    length: usize,
    /// The terminal does not echo them, so that is left to the program.
    needs_echo: bool,
    /// Whether the next chunk will go to the same reader.
    pub same_reader: bool,
}

/// Input that is recorded if the program shows it.
struct UnconfirmedInput {
    chunks: Vec<Vec<u8>>,
    /// What they would show, and where.
    text: String,
    start: Position,
    command: Option<u64>,
}

#[derive(Default)]
pub struct InputRecorder {
    unconfirmed: Option<UnconfirmedInput>,
    /// A secret may be typed one key at a time.
    mask: StreamMask,
}

impl InputRecorder {
    pub fn record(&mut self, recordable: Recordable, chunk: &[u8], to: &mut Recipient) {
        let (kept, left_out) = chunk.split_at(recordable.length);
        let text = if recordable.needs_echo { shown_text(kept) } else { String::new() };
        let is_answered = |it: &mut UnconfirmedInput| {
            it.chunks.last().is_some_and(|last| first_line_end(last).is_some())
        };
        if self.unconfirmed.take_if(|it| !recordable.needs_echo || is_answered(it)).is_some() {
            note_left_out(to);
        }
        if !text.is_empty() || self.unconfirmed.is_some() {
            let input = self.unconfirmed.get_or_insert_with(|| UnconfirmedInput {
                chunks: Vec::new(),
                text: String::new(),
                start: to.terminal.cursor(),
                command: to.commands.running(),
            });
            input.chunks.push(kept.into());
            input.text += &text;
        } else if !kept.is_empty() {
            self.write(kept, to);
        }
        if !left_out.is_empty() {
            note_left_out(to);
        }
    }

    /// To be called after output.
    pub fn look_for_echo(&mut self, to: &mut Recipient) {
        let Some(input) = self.unconfirmed.take() else { return };
        let shown = line_from(&to.terminal.view(), input.start);
        let text = to.secrets.mask(input.text.trim_end());
        if !text.is_empty() && shown.starts_with(&*text) {
            input.chunks.iter().for_each(|chunk| self.write(chunk, to));
        } else if input.command == to.commands.running() && text.len() < MAX_UNCONFIRMED_BYTES {
            self.unconfirmed = Some(input);
        } else {
            note_left_out(to);
        }
    }

    fn write(&mut self, bytes: &[u8], to: &mut Recipient) {
        let mut text = self.mask.feed(to.secrets, &String::from_utf8_lossy(bytes), 0).into_owned();
        text += &self.mask.release(to.secrets);
        to.recorder.input(&text);
        to.log.traffic("write", text.as_bytes());
    }
}

fn note_left_out(to: &mut Recipient) {
    to.log.event(format_args!("write (left out: it may be a secret)"));
}

/// The chunk without the marks of a paste, and without the keys that type nothing.
fn shown_text(chunk: &[u8]) -> String {
    let keys = regex!(r"\x1b(\[[0-9;]*[~A-DFHZ]|O[A-DFHP-S])|[\x00-\x1f\x7f]");
    keys.replace_all(&String::from_utf8_lossy(chunk), "").into()
}

/// From `start` to the end of its line, which may wrap.
fn line_from(view: &View<'_>, start: Position) -> String {
    let mut text = String::new();
    let rows =
        view.rows_from(start.line).take_while(|&(line, _)| view.line_start(line) <= start.line);
    for (line, row) in rows.filter(|_| view.screen.page() == start.page) {
        row.push_printed(&mut text, if line == start.line { start.col } else { 0 });
    }
    text
}

/// Must be asked before the chunk is written, since that wakes its reader.
pub fn recordable(chunk: &[u8], reader_is_known: bool, to: &mut Recipient) -> Recordable {
    let is_wanted = to.recorder.takes_input() || to.log.path().is_some();
    if !is_wanted || to.process.is_echo_off() {
        return Recordable::default();
    }
    let is_full_screen = to.process.is_raw() && to.terminal.cursor().page == Page::Alternate;
    // Ctrl+C, Ctrl+Z and Ctrl+\ are for the terminal driver.
    if is_full_screen || matches!(chunk, [0x03 | 0x1a | 0x1c]) {
        return Recordable { length: chunk.len(), ..Recordable::default() };
    }
    if names_a_secret(to.process, to.terminal, to.commands) || !(reader_is_known || has_reader(to))
    {
        return Recordable::default();
    }
    let echoes = to.process.io().discipline().is_some_and(|tty| tty.echo);
    let (end, needs_echo) = (first_line_end(chunk), !echoes && to.commands.running().is_some());
    Recordable { length: end.unwrap_or(chunk.len()), needs_echo, same_reader: end.is_none() }
}

fn has_reader(to: &mut Recipient) -> bool {
    let has_answered = to.timer.last_output() >= to.timer.last_input();
    let verdict = to.verdict_now(&Policy::SECRET);
    verdict.is_waiting() || verdict.wants_input() && has_answered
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
