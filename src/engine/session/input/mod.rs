//! The queue of input on its way to the program. It never blocks, and never cuts in silence.

mod plan;
mod secrecy;
mod write;

use std::collections::VecDeque;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

pub use self::plan::is_plain;
use super::Session;
use super::commands::Phase;
use crate::protocol::{Error, Key, KeyCode, MAX_INPUT_BYTES, Result};

/// Input waits this long at most for a program that is still starting to set up its terminal.
pub const PROGRAM_START: Duration = Duration::from_secs(1);
/// The same for a command, which would miss a Ctrl+C that came between its fork and its exec.
pub const COMMAND_START: Duration = Duration::from_millis(300);

const UNWATCHED_PATIENCE: Duration = Duration::from_secs(5);
const MAX_QUEUED_BYTES: usize = 4 * MAX_INPUT_BYTES;
const MAX_QUEUED_ITEMS: usize = 10_000;
/// A program that asks and never reads gets no more answers than this.
const MAX_REPLY_BYTES: usize = 64 << 10;

const PASTE_START: &str = "\x1b[200~";
const PASTE_END: &str = "\x1b[201~";

/// Whether the terminal driver starts a new line after this byte.
fn ends_line(byte: u8) -> bool {
    // Return, Ctrl+C, Ctrl+D and Ctrl+U.
    matches!(byte, b'\n' | b'\r' | 0x03 | 0x04 | 0x15)
}

pub enum Payload {
    /// Sent as it is.
    Raw(Vec<Chunk>),
    Paste(String),
    /// A line for the shell, or for the command that is reading.
    Submit(String),
    /// A command of `exec`, for a shell at rest.
    Exec(String),
}

/// What is written at one go. A key is encoded only then, in the modes of that moment.
pub enum Chunk {
    Bytes(Vec<u8>),
    Key(Key),
}

impl Chunk {
    pub const ENTER: Self = Self::Key(Key::plain(KeyCode::Enter));
    const CANCEL: Self = Self::Key(Key::ctrl('c'));

    fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Key(_) => 1,
        }
    }
}

impl From<String> for Chunk {
    fn from(text: String) -> Self {
        Self::Bytes(text.into_bytes())
    }
}

impl Payload {
    fn len(&self) -> usize {
        match self {
            Self::Raw(chunks) => chunks.iter().map(Chunk::len).sum(),
            Self::Paste(text) | Self::Submit(text) | Self::Exec(text) => text.len(),
        }
    }

    /// The memory that it takes in the queue, where a key is much more than a byte.
    fn weight(&self) -> usize {
        self.len()
            + if let Self::Raw(chunks) = self {
                chunks.len().saturating_sub(1) * size_of::<Chunk>()
            } else {
                0
            }
    }

    /// The control character, if this is a key that the terminal driver turns into a signal.
    fn signal_key(&self) -> Option<char> {
        let Self::Raw(chunks) = self else { return None };
        ['c', 'z', '\\'].into_iter().find(|&letter| match chunks.first() {
            Some(Chunk::Key(key)) => *key == Key::ctrl(letter),
            Some(Chunk::Bytes(bytes)) => *bytes == [letter as u8 & 0x1f],
            None => false,
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Receipt {
    Sent,
    /// It will be sent when the shell, or its command, is ready for it.
    Queued,
}

struct Item {
    payload: Payload,
    /// `None` once the caller has been told that the item is queued.
    receipt: Option<oneshot::Sender<Result<Receipt>>>,
    /// How long it may go without progress.
    patience: Duration,
    since: Instant,
}

#[derive(Default)]
pub struct Outbox {
    waiting: VecDeque<Item>,
    waiting_bytes: usize,
    sending: Option<write::Sending>,
    replies: Vec<u8>,
    blocked: bool,
    pushes: u64,
    starting_until: Option<Instant>,
    /// How long the unfinished line in the terminal driver is.
    partial_line: usize,
    ended_with_escape: bool,
    /// Whether input now goes to a reader that has been seen to ask for no secret.
    reader_is_known: bool,
    /// Why queued input was not sent after all, until a wait has reported it.
    pub lost: Option<Error>,
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && !self.is_sending()
    }

    pub fn is_sending(&self) -> bool {
        self.sending.is_some() || !self.replies.is_empty()
    }

    /// Whether the terminal has no room for what is being sent.
    pub fn is_blocked(&self) -> bool {
        self.blocked
    }

    /// Whether a submitted line is still waiting for its turn.
    pub fn holds_commands(&self) -> bool {
        self.waiting
            .iter()
            .any(|item| matches!(item.payload, Payload::Submit(_) | Payload::Exec(_)))
    }

    pub fn pushes(&self) -> u64 {
        self.pushes
    }

    pub fn ended_with_escape(&self) -> bool {
        self.ended_with_escape
    }

    pub fn let_program_start(&mut self, limit: Duration) {
        self.starting_until = Some(Instant::now() + limit);
    }

    pub fn queue_replies(&mut self, replies: String) {
        if self.replies.len() < MAX_REPLY_BYTES {
            self.replies.extend(replies.bytes());
        }
    }

    fn pop(&mut self) -> Option<Item> {
        self.waiting.pop_front().inspect(|item| self.waiting_bytes -= item.payload.weight())
    }

    fn fail(&mut self, receipt: Option<oneshot::Sender<Result<Receipt>>>, error: Error) {
        match receipt {
            Some(receipt) => drop(receipt.send(Err(error))),
            None => {
                self.lost =
                    Some(Error { message: format!("queued input was not sent: {error}"), ..error })
            }
        }
    }
}

pub struct Pushed {
    pub receipt: oneshot::Receiver<Result<Receipt>>,
    /// How many queued inputs a Ctrl+C threw away.
    pub discarded: usize,
}

impl Session {
    pub(super) fn push_input(&mut self, payload: Payload, patience: Duration) -> Result<Pushed> {
        self.require_running()?;
        let outbox = &mut self.outbox;
        if outbox.waiting.len() >= MAX_QUEUED_ITEMS
            || outbox.waiting_bytes + payload.weight() > MAX_QUEUED_BYTES
        {
            return Err(self.failure(format!(
                "too much input is already queued: the limit is {MAX_QUEUED_ITEMS} calls or {MAX_QUEUED_BYTES} bytes"
            )));
        }
        // These keys are for the command that is holding up the queue.
        let signal_key = payload.signal_key().filter(|_| self.tracker.phase() == Phase::Running);
        let mut discarded = 0;
        // As in any terminal, Ctrl+C also throws away what was typed ahead.
        while signal_key == Some('c')
            && outbox.waiting.front().is_some_and(|item| item.receipt.is_none())
        {
            outbox.pop();
            discarded += 1;
        }
        let (sender, receipt) = oneshot::channel();
        outbox.waiting_bytes += payload.weight();
        let item = Item { payload, receipt: Some(sender), patience, since: Instant::now() };
        match signal_key {
            Some(_) => outbox.waiting.push_front(item),
            None => outbox.waiting.push_back(item),
        }
        outbox.pushes += 1;
        outbox.lost = None;
        Ok(Pushed { receipt, discarded })
    }

    /// Queues input that nobody waits to hear of; a failure goes to `Outbox::lost`.
    pub(super) fn push_exec(&mut self, payload: Payload) -> Result<()> {
        self.push_input(payload, UNWATCHED_PATIENCE)?;
        self.outbox.waiting.back_mut().map(|item| item.receipt.take());
        // Before another waiter sees the same prompt.
        self.send_input();
        Ok(())
    }

    /// Sends text to a reader that has said it is there, whatever the shell is doing.
    pub(super) fn push_at_once(&mut self, text: String) -> Result<()> {
        self.require_running()?;
        self.outbox.sending =
            Some(write::Sending::new(vec![text.into()], None, UNWATCHED_PATIENCE));
        self.outbox.pushes += 1;
        Ok(())
    }

    /// Throws away the line in the shell's editor.
    pub(super) fn cancel_line(&mut self) -> Result<()> {
        self.push_input(Payload::Raw(vec![Chunk::CANCEL]), UNWATCHED_PATIENCE).map(drop)
    }

    /// Sends as much as the program is ready for.
    pub(super) fn send_input(&mut self) {
        if let Err(error) = self.require_running() {
            let sending = self.outbox.sending.take().map(|sending| sending.receipt);
            let waiting: Vec<_> =
                std::iter::from_fn(|| self.outbox.pop()).map(|item| item.receipt).collect();
            for receipt in sending.into_iter().chain(waiting) {
                self.outbox.fail(receipt, error.clone());
            }
            (self.outbox.replies, self.outbox.blocked) = (Vec::new(), false);
            return;
        }
        while self.write_pending() && self.plan_next() {}
    }
}
