//! The loop that owns a session: one turn for each event.

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::Session;
use super::commands::Phase;
use super::intake::Intake;
use crate::sys::PtyEvent;

/// Told whether its time is up; returns whether it is finished.
pub type Check = Box<dyn FnMut(&mut Session, bool) -> bool + Send>;

pub struct Waiter {
    pub deadline: Instant,
    pub check: Check,
}

pub enum Message {
    Wait(Waiter),
    /// A waiter's client has gone.
    Abandoned,
    Close(oneshot::Sender<()>),
}

pub async fn run(mut session: Box<Session>, mut mailbox: mpsc::UnboundedReceiver<Message>) {
    let mut waiters = Vec::new();
    let mut flooded = false;
    let closer = loop {
        let alarm = session.alarm;
        let mut look_now = false;
        tokio::select! {
            message = mailbox.recv() => match message {
                Some(Message::Wait(waiter)) => {
                    waiters.push(waiter);
                    look_now = true;
                }
                Some(Message::Abandoned) => {}
                Some(Message::Close(closer)) => break Some(closer),
                None => break None,
            },
            event = session.pty.event(session.outbox.is_blocked()) => {
                if let PtyEvent::Exited(status) = event {
                    session.backlog.note_exit(status);
                }
            }
            () = async {}, if flooded || session.backlog.holds_output() => {}
            () = async { sleep_until(alarm.unwrap_or_else(Instant::now)).await }, if alarm.is_some() => {
                look_now = true;
            }
        }
        let intake = if look_now { session.read_output() } else { session.read_flood() };
        flooded = intake == Intake::Flood;
        session.turn(&mut waiters, look_now);
        if flooded {
            tokio::task::yield_now().await;
        }
    };
    session.read_output();
    session.log.event(format_args!("closed"));
    drop(session);
    closer.map(|closer| closer.send(()));
}

impl Session {
    fn turn(&mut self, waiters: &mut Vec<Waiter>, look_now: bool) {
        self.probe.forget();
        self.check(waiters, None);
        if self.probe_if_due(look_now) {
            self.check(waiters, None);
        }
        let now = Instant::now();
        if waiters.iter().any(|waiter| waiter.deadline <= now) {
            self.check(waiters, Some(now));
        }
        // Whoever waited for a command has its output by the time of the next prompt.
        if self.tracker.phase() != Phase::Returning {
            self.tracker.shelve_outputs(&self.files);
        }
        let deadlines = waiters.iter().map(|waiter| waiter.deadline);
        self.alarm = deadlines.chain(self.alarm).chain(self.next_probe()).min();
    }

    /// Ends the waiters whose condition holds, and those whose deadline is before `now`.
    fn check(&mut self, waiters: &mut Vec<Waiter>, now: Option<Instant>) {
        loop {
            self.alarm = None;
            self.expire_update();
            self.send_input();
            let before = (self.outbox.pushes(), self.tracker.phase());
            waiters.retain_mut(|waiter| {
                !(waiter.check)(self, now.is_some_and(|now| waiter.deadline <= now))
            });
            self.record_commands();
            // What one waiter did, the others and the input queue must see in this turn.
            if before == (self.outbox.pushes(), self.tracker.phase()) {
                break;
            }
        }
    }
}
