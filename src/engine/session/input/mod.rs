//! The queue of input on its way to the program. It never blocks, and never cuts in silence.

mod encode;
mod redaction;
mod route;
mod writer;

use tokio::sync::oneshot;
use tokio::time::Instant;

pub use self::encode::is_plain;
use self::writer::InputWriter;
use super::commands::{Phase, Tracker};
use super::log::TrafficLog;
use super::readiness::Readiness;
use super::{Process, SessionTerminal, Timer};
use crate::engine::shell::SessionFiles;
use crate::media::cast::Recorder;
use crate::prelude::*;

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
    Exec(String),
}

/// What is written at one go. A key is encoded only then, in the modes of that moment.
pub enum Chunk {
    Bytes(Vec<u8>),
    Key(Key),
}

impl Chunk {
    const ENTER: Self = Self::Key(Key::plain(KeyCode::Enter));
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

    fn is_line(&self) -> bool {
        matches!(self, Self::Submit(_) | Self::Exec(_))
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

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SendStatus {
    Sent,
    /// It will be sent when the shell, or its command, is ready for it.
    Queued,
}

/// `None` once the caller has been told that its input is queued, or if there is no caller.
type Confirmation = Option<oneshot::Sender<Result<SendStatus>>>;

struct QueuedInput {
    payload: Payload,
    confirmation: Confirmation,
    /// How long it may go without progress.
    timeout: Duration,
    since: Instant,
}

pub struct Pushed {
    pub status: oneshot::Receiver<Result<SendStatus>>,
    /// How many queued inputs a Ctrl+C threw away.
    pub discarded: usize,
}

#[derive(Clone, Copy)]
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
    pub timer: &'a mut Timer,
    pub recorder: &'a mut Recorder,
    pub log: &'a mut TrafficLog,
    pub files: &'a SessionFiles,
}

impl Recipient<'_> {
    fn readiness(&mut self, input: QueueStatus) -> Readiness<'_> {
        let Self { process, terminal, commands, timer, .. } = self;
        Readiness { process, terminal, commands, timer, input }
    }
}

#[derive(Default)]
pub struct InputQueue {
    waiting: VecDeque<QueuedInput>,
    waiting_bytes: usize,
    writer: InputWriter,
    pushes: u64,
    starting_until: Option<Instant>,
    /// Why queued input was not sent after all, until a wait has reported it.
    lost: Option<Error>,
}

impl InputQueue {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && !self.writer.is_sending()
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
        self.waiting.iter().any(|item| item.payload.is_line())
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

    pub fn push(&mut self, payload: Payload, timeout: Duration, to: &Recipient) -> Result<Pushed> {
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
        let mut discarded = 0;
        // As in any terminal, Ctrl+C also throws away what was typed ahead.
        while signal_key == Some('c')
            && self.waiting.front().is_some_and(|item| item.confirmation.is_none())
        {
            self.pop();
            discarded += 1;
        }
        let (sender, status) = oneshot::channel();
        self.waiting_bytes += payload.weight();
        let item =
            QueuedInput { payload, confirmation: Some(sender), timeout, since: Instant::now() };
        match signal_key {
            Some(_) => self.waiting.push_front(item),
            None => self.waiting.push_back(item),
        }
        (self.pushes, self.lost) = (self.pushes + 1, None);
        Ok(Pushed { status, discarded })
    }

    /// Queues a command that nobody waits to hear of; `check_lost` tells of a failure.
    pub fn push_exec(&mut self, command: String, to: &mut Recipient) -> Result<()> {
        self.push(Payload::Exec(command), OWN_INPUT_TIMEOUT, to)?;
        self.waiting.back_mut().map(|item| item.confirmation.take());
        // Before another waiter sees the same prompt.
        self.send(to);
        Ok(())
    }

    /// Sends text to a reader that has said it is there, whatever the shell is doing.
    pub fn push_at_once(&mut self, text: String) {
        self.writer.start(vec![text.into()], None, OWN_INPUT_TIMEOUT);
        self.pushes += 1;
    }

    /// Throws away the line in the shell's editor.
    pub fn cancel_line(&mut self, to: &Recipient) -> Result<()> {
        self.push(Payload::Raw(vec![Chunk::CANCEL]), OWN_INPUT_TIMEOUT, to).map(drop)
    }

    /// Sends as much as the program is ready for.
    pub fn send(&mut self, to: &mut Recipient) {
        if let Err(error) = to.process.require_running(to.terminal) {
            while let Some(caller) = self.writer.abort().or_else(|| Some(self.pop()?.confirmation))
            {
                self.fail(caller, error.clone());
            }
            return;
        }
        loop {
            let is_ready =
                self.writer.write(to).map_err(|(caller, error)| self.fail(caller, error));
            if is_ready == Ok(false) || !self.start_next(to) {
                return;
            }
        }
    }

    fn pop(&mut self) -> Option<QueuedInput> {
        self.waiting.pop_front().inspect(|item| self.waiting_bytes -= item.payload.weight())
    }

    fn fail(&mut self, confirmation: Confirmation, error: Error) {
        match confirmation {
            Some(caller) => drop(caller.send(Err(error))),
            None => {
                let message = format!("queued input was not sent: {error}");
                self.lost = Some(Error { message, ..error });
            }
        }
    }
}
