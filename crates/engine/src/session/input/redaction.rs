//! Decides how much of the input may go into the recording and the log.
//!
//! A program can turn echo off, read what was typed ahead and turn echo on again between two looks
//! at the terminal. So input is kept only if its reader is already there, and asks for no secret.
//! With echo off, text for a program is kept only once the program has shown it. A character that
//! was pressed as a key is a full-screen program's command, unless the screen says otherwise.

use memchr::memmem;
use regex::regex;
use shell_use_support::secrets::{StreamMask, count_stars};
use shell_use_term::{Key, KeyCode, Page, Position, View, encode_key};

use super::payload::{PASTE_END, PASTE_START};
use super::recipient::Recipient;
use crate::classifier::Policy;
use crate::session::status::names_a_secret;

const MAX_UNCONFIRMED_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Recordable {
    /// How many of the chunk's bytes may be kept.
    length: usize,
    /// The terminal does not echo them, so the program's answer must show that they are no secret.
    proof: Option<Proof>,
    /// Whether the next chunk will go to the same reader.
    pub same_reader: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Proof {
    /// The program shows the text.
    Echo,
    /// The screen has no more than this many of the stars that a password field shows.
    NoNewStar(usize),
}

/// Input that is recorded if the program's answer gives the proof.
struct UnconfirmedInput {
    proof: Proof,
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
        let text = shown_text(kept);
        let is_over = |it: &mut UnconfirmedInput| {
            recordable.proof != Some(it.proof)
                || it.chunks.last().is_some_and(|last| first_line_end(last).is_some())
        };
        if self.unconfirmed.take_if(is_over).is_some() {
            note_left_out(to);
        }
        match recordable.proof {
            Some(proof)
                if proof != Proof::Echo || !text.is_empty() || self.unconfirmed.is_some() =>
            {
                let input = self.unconfirmed.get_or_insert_with(|| UnconfirmedInput {
                    proof,
                    chunks: Vec::new(),
                    text: String::new(),
                    start: to.terminal.cursor(),
                    command: to.commands.running(),
                });
                input.chunks.push(kept.into());
                input.text += &text;
            }
            _ if kept.is_empty() => {}
            _ => self.write(kept, to),
        }
        if !left_out.is_empty() {
            note_left_out(to);
        }
    }

    /// To be called after output.
    pub fn look_for_echo(&mut self, to: &mut Recipient) {
        let Some(input) = self.unconfirmed.take() else { return };
        let view = to.terminal.view();
        let is_proven = match input.proof {
            Proof::Echo => {
                let text = to.secrets.mask(input.text.trim_end());
                !text.is_empty() && line_from(&view, input.start).starts_with(&*text)
            }
            Proof::NoNewStar(before) => count_stars(&view.text(false)) <= before,
        };
        let may_come = input.proof == Proof::Echo && input.command == to.commands.running();
        if is_proven {
            input.chunks.iter().for_each(|chunk| self.write(chunk, to));
        } else if may_come && input.text.len() < MAX_UNCONFIRMED_BYTES {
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

/// The chunk without the marks of a paste, mouse reports, and the keys that type nothing.
fn shown_text(chunk: &[u8]) -> String {
    let keys = regex!(r"(?s)\x1b(\[M...|\[<?[0-9;]*[~A-DFHIMOZm]|O[A-DFHP-S])|[\x00-\x1f\x7f]");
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

/// Must be asked before the chunk is written, since that wakes its reader. `key` is the key that it encodes.
pub fn recordable(
    chunk: &[u8],
    key: Option<Key>,
    reader_is_known: bool,
    to: &mut Recipient,
) -> Recordable {
    let is_wanted = to.recorder.takes_input() || to.log.path().is_some();
    if !is_wanted || to.process.is_echo_off() {
        return Recordable::default();
    }
    // Ctrl+C, Ctrl+Z and Ctrl+\ are for the terminal driver.
    if matches!(chunk, [0x03 | 0x1a | 0x1c]) {
        return Recordable { length: chunk.len(), ..Recordable::default() };
    }
    if to.process.may_be_raw() && to.terminal.cursor().page == Page::Alternate {
        return for_full_screen(chunk, key, &to.terminal.view());
    }
    if names_a_secret(to.process, to.terminal, to.commands) || !(reader_is_known || has_reader(to))
    {
        return Recordable::default();
    }
    let echoes = to.process.io().discipline().is_some_and(|tty| tty.echo);
    let proof = (!echoes && to.commands.phase().runs_a_program()).then_some(Proof::Echo);
    let end = first_line_end(chunk);
    Recordable { length: end.unwrap_or(chunk.len()), proof, same_reader: end.is_none() }
}

fn for_full_screen(chunk: &[u8], key: Option<Key>, view: &View<'_>) -> Recordable {
    let proof = match key {
        None if shown_text(chunk).is_empty() => None,
        None => Some(Proof::Echo),
        // Enter goes with the text before it.
        Some(_) if chunk == b"\r" => Some(Proof::Echo),
        Some(key) if types_a_character(key) => {
            let screen = view.text(false);
            match regex!(r"(?i)pass(word|phrase|code)|\bpin\b|secret|token").is_match(&screen) {
                true => Some(Proof::Echo),
                false => Some(Proof::NoNewStar(count_stars(&screen))),
            }
        }
        _ => None,
    };
    Recordable { length: chunk.len(), proof, same_reader: false }
}

fn types_a_character(key: Key) -> bool {
    let plain = encode_key(key, Default::default());
    matches!(key.code, KeyCode::Char(_)) && !plain.starts_with(char::is_control)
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
