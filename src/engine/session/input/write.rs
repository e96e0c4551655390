//! Writes planned input to the terminal, as fast as the program takes it.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::{Chunk, PASTE_END, PASTE_START, Receipt, ends_line};
use crate::engine::session::Session;
use crate::protocol::Result;
use crate::sys::Activity;
use crate::term::encode_key;

/// How long a chunk waits for the one before it to be read, so that they do not arrive as one.
const SEPARATION: Duration = Duration::from_millis(150);
/// Where the kernel will not say that it has been read.
const BLIND_SEPARATION: Duration = Duration::from_millis(25);
const RECHECK: Duration = Duration::from_millis(1);

pub struct Sending {
    chunks: VecDeque<Chunk>,
    /// The chunk being written, and how much of it has gone.
    current: (Vec<u8>, usize),
    pub receipt: Option<oneshot::Sender<Result<Receipt>>>,
    patience: Duration,
    progressed: Instant,
    sent: usize,
    total: usize,
    /// Off once the program has shown that it does not read promptly.
    separate: bool,
}

impl Sending {
    pub fn new(
        chunks: Vec<Chunk>,
        receipt: Option<oneshot::Sender<Result<Receipt>>>,
        patience: Duration,
    ) -> Self {
        Self {
            total: chunks.iter().map(Chunk::len).sum(),
            chunks: chunks.into_iter().filter(|chunk| chunk.len() > 0).collect(),
            current: (Vec::new(), 0),
            receipt,
            patience,
            progressed: Instant::now(),
            sent: 0,
            separate: true,
        }
    }

    fn is_mid_paste(&self) -> bool {
        let (bytes, offset) = &self.current;
        self.is_mid_chunk()
            && memchr::memmem::find(&bytes[..*offset], PASTE_START.as_bytes()).is_some()
    }

    fn is_mid_chunk(&self) -> bool {
        self.current.1 < self.current.0.len()
    }
}

impl Session {
    /// Returns whether the next item may be planned.
    pub(super) fn write_pending(&mut self) -> bool {
        self.outbox.blocked = false;
        let Some(mut sending) = self.outbox.sending.take() else {
            self.write_replies();
            return true;
        };
        if self.write_chunks(&mut sending) {
            sending.receipt.map(|receipt| receipt.send(Ok(Receipt::Sent)));
            self.write_replies();
            return true;
        }
        if !self.outbox.blocked || !self.has_passed(sending.progressed + sending.patience) {
            self.outbox.sending = Some(sending);
            return false;
        }
        if sending.is_mid_paste() {
            // Or the program would take all later keys for part of the paste.
            self.outbox.queue_replies(PASTE_END.into());
        }
        let (sent, total) = (sending.sent, sending.total);
        let error = self
            .failure(format!(
                "timed out with {sent} of {total} bytes sent: the program is not reading its input"
            ))
            .with_data(serde_json::json!({ "sent": sent, "total": total }));
        self.outbox.fail(sending.receipt, error);
        true
    }

    fn write_chunks(&mut self, sending: &mut Sending) -> bool {
        loop {
            if !sending.is_mid_chunk() {
                if sending.chunks.is_empty() {
                    return true;
                }
                if !self.write_replies() || !self.may_follow(sending) {
                    return false;
                }
                sending.current = match sending.chunks.pop_front() {
                    Some(Chunk::Bytes(bytes)) => (bytes, 0),
                    Some(Chunk::Key(key)) => {
                        (encode_key(key, self.terminal.modes()).into_bytes(), 0)
                    }
                    None => return true,
                };
            }
            let (bytes, offset) = &mut sending.current;
            let (disclosure, raw) =
                ((*offset == 0).then(|| self.disclosure(bytes)), self.may_be_raw());
            let count = self.pty.write(&bytes[*offset..]);
            if count == 0 {
                self.outbox.blocked = true;
                return false;
            }
            let written = &bytes[*offset..*offset + count];
            if let Some(disclosure) = disclosure {
                self.disclose(bytes, disclosure);
            }
            self.outbox.partial_line = match written.iter().rposition(|&byte| ends_line(byte)) {
                _ if raw => 0,
                Some(end) => count - end - 1,
                None => self.outbox.partial_line + count,
            };
            self.outbox.ended_with_escape = raw && written.ends_with(b"\x1b");
            self.last_input = Instant::now();
            self.probe.forget();
            (*offset, sending.sent, sending.progressed) =
                (*offset + count, sending.sent + count, self.last_input);
        }
    }

    /// Whether the next chunk will reach the program apart from the last. Read as one, Escape and
    /// a letter are Alt with that letter, and a paste and Enter are a longer paste.
    fn may_follow(&mut self, sending: &mut Sending) -> bool {
        let after_escape = self.outbox.ended_with_escape;
        if !(after_escape || (sending.separate && sending.sent > 0)) || !self.may_be_raw() {
            return true;
        }
        if self.has_passed(self.last_input + SEPARATION) {
            sending.separate &= !self.pty.has_unread_input();
            return true;
        }
        if self.pty.has_unread_input() {
            self.has_passed(Instant::now() + RECHECK);
            return false;
        }
        if !after_escape {
            return true;
        }
        match self.activity() {
            // It may be waiting for the rest of a sequence.
            Some(Activity::Reading(reader)) => {
                match reader.timeout.filter(|&timeout| timeout < SEPARATION) {
                    Some(timeout) => self.has_passed(self.last_input + timeout + BLIND_SEPARATION),
                    None => reader.alone || self.has_passed(self.last_input + BLIND_SEPARATION),
                }
            }
            Some(Activity::Asleep | Activity::Unknown) => {
                self.has_passed(self.last_input + BLIND_SEPARATION)
            }
            Some(Activity::Busy) | None => false,
        }
    }

    fn write_replies(&mut self) -> bool {
        while !self.outbox.replies.is_empty() {
            let count = self.pty.write(&self.outbox.replies);
            if count == 0 {
                self.outbox.blocked = true;
                return false;
            }
            self.log.traffic("reply", &self.outbox.replies[..count]);
            self.outbox.replies.drain(..count);
            self.probe.forget();
        }
        true
    }
}
