//! Writes input to the terminal, as fast as the program takes it.

use std::collections::VecDeque;
use std::time::Duration;

use shell_use_protocol::{Code, Error, ErrorData, PartialWrite, Result, millis};
use shell_use_term::{Key, encode_key};
use tokio::time::Instant;

use super::payload::{Chunk, PASTE_END, PASTE_START};
use super::receipt::{Receipt, SendStatus};
use super::recipient::Recipient;
use super::typing::{Typing, may_be_taken_for_paste};
use crate::classifier::Activity;
use crate::classifier::timing::{FRAME, SPINNER_STEP};
use crate::session::input::redaction;

/// How long a chunk waits for the one before it to be read, so that they do not arrive as one.
const SEPARATION: Duration = Duration::from_millis(SPINNER_STEP);
/// Where the kernel will not say that it has been read.
const BLIND_SEPARATION: Duration = Duration::from_millis(FRAME / 2);
const RECHECK: Duration = Duration::from_millis(1);
/// A program that asks and never reads gets no more answers than this.
const MAX_REPLY_BYTES: usize = 64 << 10;

const CTRL_S: u8 = 0x13;

/// Whether the terminal driver starts a new line after this byte.
fn ends_line(byte: u8) -> bool {
    // Return, Ctrl+C, Ctrl+D and Ctrl+U.
    matches!(byte, b'\n' | b'\r' | 0x03 | 0x04 | 0x15)
}

/// One input that is being written.
struct Transfer {
    chunks: VecDeque<Chunk>,
    /// The chunk being written, and how much of it has gone.
    current: (Vec<u8>, usize),
    /// The key that this chunk encodes, if it is one.
    key: Option<Key>,
    receipt: Receipt,
    timeout: Duration,
    progressed: Instant,
    bytes: PartialWrite,
    /// Off once the program has shown that it does not read promptly.
    separate: bool,
    /// The command that is to read the last chunk, which is Enter.
    enter_is_for: Option<u64>,
}

#[derive(Default)]
pub struct InputWriter {
    transfer: Option<Transfer>,
    /// The terminal's own answers to queries.
    replies: Vec<u8>,
    blocked: bool,
    /// How long the unfinished line in the terminal driver is.
    partial_line: usize,
    ended_with_escape: bool,
    typing: Typing,
    /// Whether input now goes to a reader that has been seen to ask for no secret.
    pub reader_is_known: bool,
    /// A Ctrl+S has been written.
    pub may_have_stopped_output: bool,
    /// A command has ended on the start of an answer, and may have left the rest to the shell.
    pub has_leftover: bool,
    pub recorder: redaction::InputRecorder,
}

impl InputWriter {
    pub fn start(&mut self, chunks: Vec<Chunk>, receipt: Receipt, timeout: Duration, now: Instant) {
        self.transfer = Some(Transfer {
            bytes: PartialWrite { sent: 0, total: chunks.iter().map(Chunk::len).sum() },
            chunks: chunks.into_iter().filter(|chunk| chunk.len() > 0).collect(),
            current: (Vec::new(), 0),
            key: None,
            receipt,
            timeout,
            progressed: now,
            separate: true,
            enter_is_for: None,
        });
    }

    /// Drops the Enter that ends this input if `command` stops reading keys before it, as `read -n1`
    /// does. The shell would take it, and run the rest of the text.
    pub fn reserve_enter(&mut self, command: u64) {
        self.transfer.iter_mut().for_each(|transfer| transfer.enter_is_for = Some(command));
    }

    /// Sends what our script reads, which is no input of the user's.
    pub fn send_own(&mut self, text: &str, to: &mut Recipient<'_>) {
        self.replies.extend(text.bytes());
        self.ended_with_escape = text.ends_with('\x1b');
        self.write_replies(to);
        to.timer.note_input();
    }

    /// Drops what is unwritten. Returns whom to tell, if that was input.
    pub fn abort(&mut self) -> Option<Receipt> {
        (self.replies, self.blocked) = (Vec::new(), false);
        self.transfer.take().map(|transfer| transfer.receipt)
    }

    pub fn queue_replies(&mut self, replies: &str) {
        if self.replies.len() < MAX_REPLY_BYTES {
            self.replies.extend(replies.bytes());
        }
    }

    pub fn is_sending(&self) -> bool {
        self.transfer.is_some() || !self.replies.is_empty()
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked
    }

    pub fn ended_with_escape(&self) -> bool {
        self.ended_with_escape
    }

    /// The longest line that the terminal driver would hold if it were sent these bytes.
    pub fn longest_line<'a>(&self, bytes: impl Iterator<Item = &'a u8>) -> usize {
        let grow = |length: &mut usize, &byte| {
            *length = if ends_line(byte) { 0 } else { *length + 1 };
            Some(*length)
        };
        bytes.scan(self.partial_line, grow).max().unwrap_or(0)
    }

    /// Returns whether it is ready for the next input. It is after a failure too.
    pub fn write(&mut self, to: &mut Recipient<'_>) -> Result<bool, (Receipt, Error)> {
        self.blocked = false;
        let Some(mut transfer) = self.transfer.take() else {
            self.write_replies(to);
            return Ok(true);
        };
        let is_written = self.write_chunks(&mut transfer, to);
        if is_written.map_err(|error| (transfer.receipt.clone(), error))? {
            transfer.receipt.set_status(SendStatus::Sent);
            self.write_replies(to);
            return Ok(true);
        }
        if !self.blocked || !to.timer.has_passed(transfer.progressed + transfer.timeout) {
            self.transfer = Some(transfer);
            return Ok(false);
        }
        let (written, rest) = transfer.current.0.split_at(transfer.current.1);
        if !rest.is_empty() && memchr::memmem::find(written, PASTE_START.as_bytes()).is_some() {
            // Or the program would take all later keys for part of the paste.
            self.queue_replies(PASTE_END);
        }
        let PartialWrite { sent, total } = transfer.bytes;
        let message = format!(
            "timed out with {sent} of {total} bytes sent: the program is not reading its input"
        );
        let error = to.terminal.failure(Code::Timeout, message);
        Err((transfer.receipt, error.with_data(ErrorData::PartialWrite(transfer.bytes))))
    }

    fn write_chunks(&mut self, transfer: &mut Transfer, to: &mut Recipient<'_>) -> Result<bool> {
        loop {
            if transfer.current.1 == transfer.current.0.len() {
                if transfer.chunks.is_empty() {
                    return Ok(true);
                }
                if !self.write_replies(to) || !self.may_follow(transfer, to) {
                    return Ok(false);
                }
                let is_enter = transfer.chunks.front().is_some_and(Chunk::is_enter);
                if is_enter && self.typing == Typing::Text && may_be_taken_for_paste(to) {
                    return Ok(false);
                }
                match self.reader_remains(transfer, to)? {
                    None => return Ok(false),
                    Some(false) => return Ok(true),
                    Some(true) => {}
                }
                let Some(chunk) = transfer.chunks.pop_front() else { return Ok(true) };
                let kind = chunk.kind();
                transfer.key = if let Chunk::Key(key) = chunk { Some(key) } else { None };
                transfer.current = match chunk {
                    Chunk::Bytes(bytes) => (bytes, 0),
                    Chunk::Key(key) => (encode_key(key, to.terminal.modes()).into(), 0),
                };
                if transfer.current.0.is_empty() {
                    continue;
                }
                self.typing = self.typing.after(&transfer.current.0);
                let to_program = to.commands.phase().runs_a_program();
                to.process.note_input(
                    kind,
                    &transfer.current.0,
                    to.terminal,
                    to_program,
                    to.timer.now(),
                );
            }
            let (bytes, offset) = &mut transfer.current;
            let recordable = (*offset == 0)
                .then(|| redaction::recordable(bytes, transfer.key, self.reader_is_known, to));
            let raw = to.process.may_be_raw();
            let count @ 1.. = to.process.write(&bytes[*offset..]) else {
                self.blocked = true;
                return Ok(false);
            };
            if let Some(recordable) = recordable {
                self.reader_is_known = recordable.same_reader;
                self.recorder.record(recordable, bytes, to);
                to.recorder.note_typed(&String::from_utf8_lossy(bytes));
            }
            let written = &bytes[*offset..*offset + count];
            self.partial_line = match written.iter().rposition(|&byte| ends_line(byte)) {
                _ if raw => 0,
                Some(end) => count - end - 1,
                None => self.partial_line + count,
            };
            self.ended_with_escape = raw && written.ends_with(b"\x1b");
            self.may_have_stopped_output |= written.contains(&CTRL_S);
            to.timer.note_input();
            (*offset, transfer.progressed) = (*offset + count, to.timer.last_input());
            transfer.bytes.sent += count;
        }
    }

    /// Whether the reader of the text is still there for a reserved Enter. `None` until that is clear.
    fn reader_remains(
        &mut self,
        transfer: &Transfer,
        to: &mut Recipient<'_>,
    ) -> Result<Option<bool>> {
        let is_enter = transfer.chunks.len() == 1 && transfer.bytes.sent > 0;
        let Some(command) = transfer.enter_is_for.filter(|_| is_enter) else {
            return Ok(Some(true));
        };
        if to.commands.running() == Some(command) && to.process.is_raw() {
            // A relay that hangs may end with the text unread, and leave it to the shell around it.
            if to.place.has_host() && to.process.io().has_unread_input() {
                if to.timer.has_passed(transfer.progressed + transfer.timeout) {
                    self.has_leftover = true;
                    let message = "timed out before Enter was sent: the program is not reading";
                    return Err(to.terminal.failure(Code::Timeout, message));
                }
                to.timer.wake_after(RECHECK);
                return Ok(None);
            }
            let is_due = !to.process.may_be_busy() || to.timer.has_passed_since_input(SEPARATION);
            return Ok(is_due.then_some(true));
        }
        if let Some(loss) = to.place.loss() {
            self.has_leftover = true;
            return Err(loss.refusal(to.commands));
        }
        if transfer.bytes.sent > 1 {
            self.has_leftover = true;
            let note =
                "the program did not wait for Enter; the text that it did not read will not be run";
            transfer.receipt.set_note(note.into());
        }
        Ok(Some(false))
    }

    /// Whether the next chunk will reach the program apart from the last. Read as one, Escape and
    /// a letter are Alt with that letter, and a paste and Enter are a longer paste.
    fn may_follow(&self, transfer: &mut Transfer, to: &mut Recipient<'_>) -> bool {
        let (Recipient { process, timer, .. }, after_escape) = (to, self.ended_with_escape);
        let follows = after_escape || (transfer.separate && transfer.bytes.sent > 0);
        if !follows || !process.may_be_raw() {
            return true;
        }
        if timer.has_passed_since_input(SEPARATION) {
            transfer.separate &= !process.io().has_unread_input();
            return true;
        }
        if process.io().has_unread_input() {
            timer.wake_after(RECHECK);
            return false;
        }
        if !after_escape {
            return true;
        }
        match process.activity() {
            // It may be waiting for the rest of a sequence.
            Some(Activity::Reading(reader)) => {
                match reader.timeout.map(millis).filter(|&it| it < SEPARATION) {
                    Some(timeout) => timer.has_passed_since_input(timeout + BLIND_SEPARATION),
                    None => reader.alone || timer.has_passed_since_input(BLIND_SEPARATION),
                }
            }
            Some(Activity::Asleep | Activity::Stopped | Activity::Unknown) => {
                timer.has_passed_since_input(BLIND_SEPARATION)
            }
            Some(Activity::Busy) | None => false,
        }
    }

    fn write_replies(&mut self, to: &mut Recipient<'_>) -> bool {
        while !self.replies.is_empty() {
            let count @ 1.. = to.process.write(&self.replies) else {
                self.blocked = true;
                return false;
            };
            // A command that goes through the terminal is escaped, so its secrets would not be found.
            if to.secrets.is_empty() {
                to.log.traffic("reply", &self.replies[..count]);
            }
            self.replies.drain(..count);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_counts_what_the_driver_already_holds() {
        let writer = InputWriter { partial_line: 5, ..InputWriter::default() };
        let longest = |text: &str| writer.longest_line(text.as_bytes().iter());
        assert_eq!([longest("ab\nabc"), longest("\x15abc"), longest("\rabcdefgh")], [7, 3, 8]);
    }
}
