//! The loop around a session's machine. It waits for events, and does the work that takes time.

use std::sync::Arc;

use shell_use_support::logging::LogFailure;
use shell_use_sys::PtyEvent;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

use super::machine::{KernelSample, MachineEvent, NextStep, SessionMachine};
use super::output::off_the_workers;
use super::pty_reader::{FLOOD_BYTES, PtyReader, REQUEST_BYTES};
use super::state::Session;
use super::waiters::WaitCheck;
use crate::shell::SessionFiles;

pub enum TaskMessage {
    /// With its deadline.
    Wait(Instant, WaitCheck<Session>),
    /// A waiter's client has gone.
    Abandoned,
    Close(oneshot::Sender<()>),
}

pub struct SessionTask {
    machine: SessionMachine,
    reader: PtyReader,
    /// Where the log goes. Without it, only what fits in memory is kept.
    files: Option<Arc<SessionFiles>>,
    /// It tells whether all has been stored.
    storing: Option<JoinHandle<bool>>,
    events: Vec<MachineEvent>,
}

impl SessionTask {
    pub fn new(session: Session, files: Option<Arc<SessionFiles>>) -> Box<Self> {
        let machine = SessionMachine::new(session);
        Box::new(Self {
            machine,
            reader: PtyReader::default(),
            files,
            storing: None,
            events: Vec::new(),
        })
    }

    pub async fn run(mut self: Box<Self>, mut mailbox: mpsc::UnboundedReceiver<TaskMessage>) {
        let mut next = NextStep::OnEvent;
        let closer = loop {
            match self.wait(&mut mailbox, next).await {
                Ok(()) => next = self.step(),
                Err(closer) => break closer,
            }
            self.store();
            if next == NextStep::Now || self.reader.may_have_more || self.reader.reads_ahead {
                tokio::task::yield_now().await;
            }
        };
        // Boxed, or every session would hold the room for it from the start.
        Box::pin(self.close()).await;
        closer.map(|closer| closer.send(()));
    }

    async fn close(mut self: Box<Self>) {
        let output = self.reader.read_last(&mut self.machine.session);
        let removal = self.machine.close(output, Instant::now()).terminal.log.discard();
        if let Some(removal) = removal {
            off_the_workers(|| removal.run(None)).await;
        }
        if let Some(storing) = self.storing {
            storing.await.log_failure("store output");
        }
    }

    /// An error says that the session is to close, and whom to tell.
    async fn wait(
        &mut self,
        mailbox: &mut mpsc::UnboundedReceiver<TaskMessage>,
        next: NextStep,
    ) -> Result<(), Option<oneshot::Sender<()>>> {
        let takes_output = self.machine.takes_output();
        let Self { machine: SessionMachine { session, .. }, reader, storing, events, .. } = self;
        let time = if let NextStep::At(time) = next { Some(time) } else { None };
        let time = time.into_iter().chain(reader.release_time().filter(|_| takes_output)).min();
        let (is_blocked, awaits_listener) =
            (session.input.is_blocked(), session.questions.awaits_listener);
        let listener_came = session.events.listener_came();
        tokio::select! {
            biased;
            message = mailbox.recv() => match message {
                Some(TaskMessage::Wait(deadline, check)) => events.push(MachineEvent::Request(deadline, check)),
                Some(TaskMessage::Abandoned) => {}
                Some(TaskMessage::Close(closer)) => return Err(Some(closer)),
                None => return Err(None),
            },
            Some(stored) = async { Some(storing.as_mut()?.await) } => {
                *storing = None;
                if !stored.unwrap_or(false) {
                    session.terminal.log.note_unstored();
                }
            }
            event = session.process.io_mut().event(is_blocked), if takes_output => {
                if let PtyEvent::Exited(status) = event {
                    reader.note_exit(status);
                }
            }
            () = async {}, if next == NextStep::Now || reader.may_have_more && takes_output => {}
            () = listener_came, if awaits_listener => events.push(MachineEvent::Deadline),
            () = async { sleep_until(time.unwrap_or_else(Instant::now)).await }, if time.is_some() => events.push(MachineEvent::Deadline),
        }
        Ok(())
    }

    fn step(&mut self) -> NextStep {
        self.read(if self.events.is_empty() { FLOOD_BYTES } else { REQUEST_BYTES });
        let next = self.machine.step(self.events.drain(..), Instant::now());
        let NextStep::WithSample { editing } = next else { return next };
        let (process, started) = (&self.machine.session.process, Instant::now());
        let had_input = process.io().has_unread_input();
        let job = process.sample(editing);
        self.events.push(MachineEvent::Sample(KernelSample {
            job,
            had_input,
            taken: started..Instant::now(),
        }));
        self.read(REQUEST_BYTES);
        self.machine.step(self.events.drain(..), Instant::now())
    }

    fn read(&mut self, max_bytes: usize) {
        if self.machine.takes_output() {
            self.reader.read(&mut self.machine.session, max_bytes, &mut self.events);
        } else {
            self.reader.may_have_more = true;
        }
    }

    fn store(&mut self) {
        if self.storing.is_none()
            && let Some(work) = self.machine.session.terminal.log.take_work()
        {
            let files = self.files.clone();
            self.storing = Some(tokio::spawn(off_the_workers(move || work.run(files.as_deref()))));
        }
    }
}
