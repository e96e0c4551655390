//! The queue of input on its way to the program. It never blocks, and never cuts in silence.

mod delivery;
mod encode;
mod question;
mod receipt;
mod redaction;
mod route;
mod writer;

use std::collections::VecDeque;
use std::time::Duration;

use shell_use_media::cast::Recorder;
use shell_use_protocol::{Code, Error, MAX_INPUT_BYTES, Result};
use shell_use_support::secrets::Secrets;
use shell_use_term::{Key, KeyCode, KeyPhase};
use tokio::time::Instant;

use self::delivery::Deliveries;
pub use self::question::OpenQuestion;
pub use self::receipt::{Destination, Receipt, SendStatus};
use self::writer::InputWriter;
use super::commands::{Phase, Tracker};
use super::log::TrafficLog;
use super::place::{PlaceGuard, PlaceTicket};
use super::readiness::Readiness;
use super::{Process, SessionTerminal, Timer};
use crate::classifier::InputKind;
use crate::shell::SessionFiles;

/// Input waits this long at most for a program that is still starting to set up its terminal.
pub const PROGRAM_START: Duration = Duration::from_secs(1);
/// The same for a command, which would miss a Ctrl+C that came between its fork and its exec.
pub const COMMAND_START: Duration = Duration::from_millis(300);

/// For input that the session sends by itself.
const OWN_INPUT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_QUEUED_BYTES: usize = 4 * MAX_INPUT_BYTES;
const MAX_QUEUED_ITEMS: usize = 10_000;

const PASTE_START: &str = "\x1b[200~";
const PASTE_END: &str = "\x1b[201~";

pub enum Payload {
    /// Sent as it is.
    Raw(Vec<Chunk>),
    Paste(String),
    /// A line for the shell, or for the command that is reading.
    Submit(String),
    /// A command of `exec`, for a shell at rest.
    Exec {
        text: String,
        directory: Option<String>,
    },
}

/// What is written at one go. A key is encoded only then, in the modes of that moment.
pub enum Chunk {
    Bytes(Vec<u8>),
    Key(Key),
}

impl Chunk {
    const ENTER: Self = Self::Key(Key::plain(KeyCode::Enter));

    /// Ctrl+C, which a shell understands even if a program has left a keyboard protocol on.
    fn cancel() -> Self {
        Self::Bytes(vec![0x03])
    }

    fn kind(&self) -> InputKind {
        use KeyCode::*;
        match self {
            Self::Key(Key { event: Some(KeyPhase::Up), .. }) => InputKind::Other,
            Self::Key(Key { code: Enter, .. }) => InputKind::Line,
            Self::Key(Key { code: Escape, .. }) => InputKind::Escape,
            Self::Key(Key { code: Char(_) | Function(_), .. }) => InputKind::Other,
            Self::Key(_) => InputKind::Editing,
            Self::Bytes(bytes) => match bytes.last() {
                Some(b'\r' | b'\n') => InputKind::Line,
                Some(0x1b) => InputKind::Escape,
                _ => InputKind::Other,
            },
        }
    }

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
            Self::Paste(text) | Self::Submit(text) | Self::Exec { text, .. } => text.len(),
        }
    }

    fn is_line(&self) -> bool {
        matches!(self, Self::Submit(_) | Self::Exec { .. })
    }

    /// Whether a reader in line mode gets something to read.
    fn ends_a_line(&self) -> bool {
        let is_end = |byte: &u8| matches!(byte, b'\n' | b'\r' | 0x04);
        match self {
            Self::Raw(chunks) => encode::echo_of(chunks).as_bytes().iter().any(is_end),
            Self::Paste(text) => text.as_bytes().iter().any(is_end),
            Self::Submit(_) | Self::Exec { .. } => true,
        }
    }

    /// The memory that it takes in the queue, where a key is much more than a byte.
    fn weight(&self) -> usize {
        let chunks = if let Self::Raw(chunks) = self { chunks.len() } else { 1 };
        self.len() + chunks.saturating_sub(1) * size_of::<Chunk>()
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

struct QueuedInput {
    payload: Payload,
    receipt: Receipt,
    ticket: PlaceTicket,
    /// How long it may go without progress.
    timeout: Duration,
    since: Instant,
}

#[derive(Clone, Copy, Default)]
pub struct QueueStatus {
    pub is_empty: bool,
    pub is_sending: bool,
    pub ended_with_escape: bool,
}

/// The parts of the session that input goes to, or is noted in.
pub struct Recipient<'a> {
    pub process: &'a mut Process,
    pub terminal: &'a mut SessionTerminal,
    pub commands: &'a mut Tracker,
    pub place: &'a mut PlaceGuard,
    pub timer: &'a mut Timer,
    pub recorder: &'a mut Recorder,
    pub log: &'a mut TrafficLog,
    pub files: &'a SessionFiles,
    pub secrets: &'a Secrets,
    /// A person has the keyboard, and sees where the keys go.
    pub has_person: bool,
}

impl Recipient<'_> {
    /// Whether the shell at the prompt can load a line. With line editing off it takes no keys.
    pub fn can_load(&self) -> bool {
        self.commands.loader().is_some() && self.process.may_be_raw()
    }

    fn readiness(&mut self, input: QueueStatus) -> Readiness<'_> {
        let Self { process, terminal, commands, timer, log, .. } = self;
        Readiness { process, terminal, commands, timer, log, input }
    }
}

#[derive(Default)]
pub struct InputQueue {
    waiting: VecDeque<QueuedInput>,
    waiting_bytes: usize,
    writer: InputWriter,
    deliveries: Deliveries,
    /// What a caller has been told is waiting for an answer.
    question: Option<OpenQuestion>,
    pushes: u64,
    starting_until: Option<Instant>,
    /// Why queued input was not sent after all, until a wait has reported it.
    lost: Option<Error>,
}

impl InputQueue {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && !self.writer.is_sending() && self.deliveries.current.is_none()
    }

    pub fn status(&self) -> QueueStatus {
        QueueStatus {
            is_empty: self.is_empty(),
            is_sending: self.writer.is_sending(),
            ended_with_escape: self.writer.ended_with_escape(),
        }
    }

    /// Whether the terminal has no room for what is being sent.
    pub fn is_blocked(&self) -> bool {
        self.writer.is_blocked()
    }

    /// Whether a submitted line is still waiting for its turn.
    pub fn holds_commands(&self) -> bool {
        self.waiting.iter().any(|item| item.payload.is_line()) || self.deliveries.current.is_some()
    }

    /// Whether a half-typed line has been set aside.
    pub fn holds_a_line(&self) -> bool {
        self.deliveries.line_edit.is_some()
    }

    /// The next input is refused if this question has gone by then.
    pub fn set_question(&mut self, question: Option<OpenQuestion>) {
        self.question = question;
    }

    /// Undoes a Ctrl+S, behind which the shell could not show that it is ready.
    pub fn resume_output(&mut self, to: &Recipient) {
        if std::mem::take(&mut self.writer.may_have_stopped_output) {
            to.process.pty().resume_output();
        }
    }

    pub fn look_for_echo(&mut self, to: &mut Recipient) {
        self.writer.recorder.look_for_echo(to);
    }

    pub fn pushes(&self) -> u64 {
        self.pushes
    }

    /// Fails, once, if queued input was not sent after all.
    pub fn check_lost(&mut self) -> Result<()> {
        self.lost.take().map_or(Ok(()), Err)
    }

    pub fn let_program_start(&mut self, limit: Duration) {
        self.starting_until = Some(Instant::now() + limit);
    }

    pub fn queue_replies(&mut self, replies: &str) {
        self.writer.queue_replies(replies);
    }

    pub fn push(&mut self, payload: Payload, timeout: Duration, to: &Recipient) -> Result<Receipt> {
        to.process.require_running(to.terminal)?;
        if self.waiting.len() >= MAX_QUEUED_ITEMS
            || self.waiting_bytes + payload.weight() > MAX_QUEUED_BYTES
        {
            return Err(to.terminal.failure(Code::InputRefused, format!(
                "too much input is already queued: the limit is {MAX_QUEUED_ITEMS} calls or {MAX_QUEUED_BYTES} bytes"
            )));
        }
        // These keys are for the command that is holding up the queue.
        let signal_key = payload.signal_key().filter(|_| to.commands.phase() == Phase::Running);
        let (receipt, mut discarded) = (Receipt::default(), 0);
        // As in any terminal, Ctrl+C also throws away what was typed ahead.
        while signal_key == Some('c')
            && self.waiting.front().is_some_and(|it| it.receipt.is_queued())
        {
            let error = Code::NotRun.error("not run: a Ctrl+C discarded it while it was queued");
            self.pop()
                .into_iter()
                .for_each(|it| it.receipt.set_status(SendStatus::Failed(error.clone())));
            discarded += 1;
            receipt.set_note(format!("Ctrl+C discarded {discarded} queued input(s)"));
        }
        if payload.is_line() && !to.commands.phase().runs_a_program() {
            self.resume_output(to);
        }
        self.waiting_bytes += payload.weight();
        let item = QueuedInput {
            payload,
            receipt: receipt.clone(),
            ticket: to.place.ticket(),
            timeout,
            since: Instant::now(),
        };
        match signal_key {
            Some(_) => self.waiting.push_front(item),
            None => self.waiting.push_back(item),
        }
        (self.pushes, self.lost) = (self.pushes + 1, None);
        Ok(receipt)
    }

    /// Sends text to a reader that has said it is there, whatever the shell is doing.
    pub fn push_at_once(&mut self, text: String) {
        self.writer.start(vec![text.into()], Receipt::default(), OWN_INPUT_TIMEOUT);
        self.pushes += 1;
    }

    /// Throws away the line in the shell's editor.
    pub fn cancel_line(&mut self, to: &Recipient) -> Result<()> {
        self.push(Payload::Raw(vec![Chunk::cancel()]), OWN_INPUT_TIMEOUT, to).map(drop)
    }

    /// Sends as much as the program is ready for.
    pub fn send(&mut self, to: &mut Recipient) {
        if let Err(error) = to.process.require_running(to.terminal) {
            let delivery = self.deliveries.current.take().map(|delivery| delivery.receipt);
            let begun = [self.writer.abort(), delivery].into_iter().flatten();
            let unsent: Vec<_> =
                begun.chain(std::iter::from_fn(|| Some(self.pop()?.receipt))).collect();
            return unsent.iter().for_each(|receipt| self.fail(receipt, error.clone()));
        }
        loop {
            let is_ready =
                self.writer.write(to).map_err(|(receipt, error)| self.fail(&receipt, error));
            if std::mem::take(&mut self.writer.has_leftover) {
                self.discard_leftover();
            }
            if is_ready == Ok(false) || !self.follow_delivery(to) {
                return;
            }
            if !self.edit_line(to) && !self.start_next(to) {
                return;
            }
        }
    }

    fn pop(&mut self) -> Option<QueuedInput> {
        self.waiting.pop_front().inspect(|item| self.waiting_bytes -= item.payload.weight())
    }

    fn fail(&mut self, receipt: &Receipt, error: Error) {
        if receipt.is_queued() && !receipt.has_caller() {
            let message = format!("queued input was not sent: {error}");
            self.lost = Some(Error { message, ..error.clone() });
        }
        receipt.set_status(SendStatus::Failed(error));
    }
}
