//! The queue of input on its way to the program. It never blocks, and never cuts in silence.

use std::collections::VecDeque;
use std::time::Duration;

use shell_use_protocol::{Code, Error, MAX_INPUT_BYTES, Result};
use tokio::time::Instant;

use super::order::Deliveries;
use super::payload::Payload;
use super::question::OpenQuestion;
use super::receipt::{Receipt, SendStatus};
use super::recipient::Recipient;
use super::writer::InputWriter;
use crate::session::commands::Phase;
use crate::session::place::PlaceTicket;
use crate::session::status::QueueStatus;

/// Input waits this long at most for a program that is still starting to set up its terminal.
pub const PROGRAM_START: Duration = Duration::from_secs(1);
/// The same for a command, which would miss a Ctrl+C that came between its fork and its exec.
pub const COMMAND_START: Duration = Duration::from_millis(300);

/// For input that the session sends by itself.
pub(super) const OWN_INPUT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_QUEUED_BYTES: usize = 4 * MAX_INPUT_BYTES;
const MAX_QUEUED_ITEMS: usize = 10_000;

pub(super) struct QueuedInput {
    pub(super) payload: Payload,
    pub(super) receipt: Receipt,
    pub(super) ticket: PlaceTicket,
    /// How long it may go without progress.
    pub(super) timeout: Duration,
    pub(super) since: Instant,
    /// The question that was showing when it came.
    pub(super) answers: Option<OpenQuestion>,
}

#[derive(Default)]
pub struct InputQueue {
    pub(super) waiting: VecDeque<QueuedInput>,
    pub(super) waiting_bytes: usize,
    pub(super) writer: InputWriter,
    pub(super) deliveries: Deliveries,
    /// What a caller has been told is waiting for an answer.
    pub(super) question: Option<OpenQuestion>,
    pub(super) pushes: u64,
    pub(super) starting_until: Option<Instant>,
    /// Why queued input was not sent after all, until a wait has reported it.
    pub(super) lost: Option<Error>,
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
            has_sent_ctrl_s: self.writer.may_have_stopped_output,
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
            to.process.io().resume_output();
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

    pub fn let_program_start(&mut self, deadline: Instant) {
        self.starting_until = Some(deadline);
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
        let answers = matches!(payload, Payload::Submit(_)).then(|| {
            let now = to.readiness(self.status());
            let question = self.is_empty().then(|| OpenQuestion::showing(&now)).flatten();
            question.or_else(|| OpenQuestion::of_login(&now))
        });
        let item = QueuedInput {
            answers: answers.flatten(),
            payload,
            receipt: receipt.clone(),
            ticket: to.place.ticket(),
            timeout,
            since: to.timer.now(),
        };
        match signal_key {
            Some(_) => self.waiting.push_front(item),
            None => self.waiting.push_back(item),
        }
        (self.pushes, self.lost) = (self.pushes + 1, None);
        Ok(receipt)
    }

    /// Sends text to a reader that has said it is there, whatever the shell is doing.
    pub fn push_at_once(&mut self, text: String, now: Instant) {
        self.writer.start(vec![text.into()], Receipt::default(), OWN_INPUT_TIMEOUT, now);
        self.pushes += 1;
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

    pub(super) fn pop(&mut self) -> Option<QueuedInput> {
        self.waiting.pop_front().inspect(|item| self.waiting_bytes -= item.payload.weight())
    }

    pub(super) fn fail(&mut self, receipt: &Receipt, error: Error) {
        if receipt.is_queued() && !receipt.has_caller() {
            let message = format!("queued input was not sent: {error}");
            self.lost = Some(Error { message, ..error.clone() });
        }
        receipt.set_status(SendStatus::Failed(error));
    }
}
