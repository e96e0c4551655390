//! What a session tells the daemon's event log, and the jobs that `wait any` has yet to report.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use shell_use_protocol::{EventDetail, SessionKey};
use shell_use_sys::ExitStatus;
use shell_use_term::Position;
use tokio::time::Instant;

use super::commands::CommandRecord;
use super::terminal::SessionTerminal;
use crate::event_log::EventLog;

/// As many as the history holds.
const MAX_PENDING: usize = 10_000;
/// Of a command line or a prompt, in an event.
const MAX_TEXT_BYTES: usize = 1024;

/// When the oldest of a session's pending events happened. The daemon reads it without asking the task.
pub type PendingSince = Arc<Mutex<Option<Instant>>>;

/// What a caller can wait for.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Job {
    /// The session's own, which matters where it marks no commands.
    Program,
    /// By its number.
    Command(u64),
}

/// Tells one question from the next. A full screen that is drawn again still asks the same.
#[derive(Clone, Copy, PartialEq)]
pub struct QuestionId {
    pub job: Job,
    pub last_input: Instant,
    pub cursor: Option<Position>,
    /// It grows when the program works again, or says something new.
    pub round: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum JobEvent {
    Ended(Job),
    Asks(QuestionId),
    /// A program that reads no input says that it is done, and goes on running.
    Reports(QuestionId),
}

pub struct EventSource {
    now: Instant,
    log: Arc<EventLog>,
    session: Arc<SessionKey>,
    pending: VecDeque<(JobEvent, Instant)>,
    pending_since: PendingSince,
    title: Option<String>,
    bells: u64,
    status_changes: u64,
    /// How many people have the keyboard.
    attached: usize,
    /// When the last of them left, until a wait has reported it.
    detached: Option<Instant>,
}

pub fn shortened(text: &str) -> String {
    match text.floor_char_boundary(MAX_TEXT_BYTES) {
        end if end == text.len() => text.into(),
        end => format!("{}…", &text[..end]),
    }
}

impl EventSource {
    pub fn open(log: Arc<EventLog>, session: Arc<SessionKey>, program: &str, now: Instant) -> Self {
        log.publish(&session, EventDetail::Opened { program: shortened(program) });
        let (pending, pending_since, title, bells, attached, detached) = Default::default();
        Self {
            now,
            log,
            session,
            pending,
            pending_since,
            title,
            bells,
            status_changes: 0,
            attached,
            detached,
        }
    }

    pub fn set_time(&mut self, now: Instant) {
        self.now = now;
    }

    pub fn pending_since(&self) -> PendingSince {
        self.pending_since.clone()
    }

    pub fn publish(&self, detail: EventDetail) {
        self.log.publish(&self.session, detail);
    }

    pub fn has_listener(&self) -> bool {
        self.log.has_listener(&self.session)
    }

    pub fn listener_came(&self) -> impl Future<Output = ()> + use<> {
        let (log, session) = (self.log.clone(), self.session.clone());
        async move { log.listener_came(&session).await }
    }

    pub fn command_started(&self, command: &CommandRecord) {
        let (number, command) = (command.number, command.line.as_deref().map(shortened));
        self.publish(EventDetail::CommandStarted { command, number });
    }

    pub fn command_ended(&mut self, command: &CommandRecord) {
        self.add(JobEvent::Ended(Job::Command(command.number)));
        self.publish(EventDetail::CommandEnded {
            command: command.line.as_deref().map(shortened),
            number: command.number,
            exit_code: command.exit_code,
            duration_ms: command.duration.as_millis() as u64,
        });
    }

    /// An exit that `ends_a_command` is reported with that.
    pub fn exited(&mut self, status: ExitStatus, ends_a_command: bool) {
        if !ends_a_command {
            self.add(JobEvent::Ended(Job::Program));
        }
        let signal = status.signal.map(Into::into);
        self.publish(EventDetail::Exited { exit_code: status.code, signal });
    }

    /// Publishes what has changed since the last call.
    pub fn compare(&mut self, terminal: &SessionTerminal) {
        if terminal.title() != self.title.as_deref() {
            self.title = terminal.title().map(Into::into);
            self.publish(EventDetail::Title { title: self.title.clone() });
        }
        let status = terminal.status();
        if std::mem::replace(&mut self.status_changes, status.changes()) != status.changes() {
            self.publish(EventDetail::Status { program_status: status.current().cloned() });
        }
        let earlier = std::mem::replace(&mut self.bells, terminal.bells());
        if self.bells > earlier {
            self.publish(EventDetail::Bell { count: self.bells - earlier });
        }
    }

    pub fn add(&mut self, event: JobEvent) {
        self.forget_question();
        self.pending.drain(..self.pending.len().saturating_sub(MAX_PENDING - 1));
        self.pending.push_back((event, self.now));
        self.share_pending();
        self.log.wake();
    }

    pub fn take(&mut self) -> Option<JobEvent> {
        let event = self.pending.pop_front()?.0;
        self.share_pending();
        Some(event)
    }

    pub fn is_drained(&self) -> bool {
        self.pending.is_empty()
    }

    /// The latest command that has ended without anyone being told.
    pub fn latest_unreported(&self) -> Option<Job> {
        self.pending.iter().rev().find_map(|&(event, _)| match event {
            JobEvent::Ended(job @ Job::Command(_)) => Some(job),
            _ => None,
        })
    }

    /// Whether `wait any` is under way. It gets every event, even one that another call returns too.
    pub fn is_supervised(&self) -> bool {
        self.log.has_job_listener(&self.session)
    }

    /// A caller has been told of the ends of these jobs.
    pub fn note_reported(&mut self, is_reported: impl Fn(Job) -> bool) {
        if !self.is_supervised() {
            self.pending.retain(|it| !matches!(it.0, JobEvent::Ended(job) if is_reported(job)));
            self.share_pending();
        }
    }

    pub fn forget_question(&mut self) {
        if matches!(self.pending.back(), Some((JobEvent::Asks(_) | JobEvent::Reports(_), _))) {
            self.pending.pop_back();
            self.share_pending();
        }
    }

    fn share_pending(&self) {
        *self.pending_since.lock() = self.pending.front().map(|&(_, time)| time);
    }

    pub fn attached(&self) -> usize {
        self.attached
    }

    pub fn attach(&mut self) {
        self.attached += 1;
        self.publish(EventDetail::Attached);
    }

    pub fn detach(&mut self) {
        (self.attached, self.detached) = (self.attached - 1, Some(self.now));
        self.publish(EventDetail::Detached);
    }

    /// When the last person left, if nobody is attached now. It is told once.
    pub fn take_detach(&mut self) -> Option<Instant> {
        self.detached.take_if(|_| self.attached == 0)
    }
}

impl Drop for EventSource {
    fn drop(&mut self) {
        self.publish(EventDetail::Closed);
    }
}
