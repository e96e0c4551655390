//! The loop that owns a session: one turn for each event.

use shell_use_sys::PtyEvent;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::Session;
use super::commands::Phase;
use super::pty_reader::{AmountRead, FLOOD_TURN_BYTES, PtyReader, TURN_BYTES};
use super::waiters::{WaitCheck, Waiters};
use crate::classifier::Activity;
use crate::observer;

pub enum TaskMessage {
    /// With its deadline.
    Wait(Instant, WaitCheck<Session>),
    /// A waiter's client has gone.
    Abandoned,
    Close(oneshot::Sender<()>),
}

struct Task {
    session: Box<Session>,
    reader: PtyReader,
    waiters: Waiters<Session>,
}

pub async fn run(session: Box<Session>, mut mailbox: mpsc::UnboundedReceiver<TaskMessage>) {
    let mut task = Task { session, reader: PtyReader::default(), waiters: Waiters::new() };
    let (mut flooded, mut alarm) = (false, None);
    let closer = loop {
        let mut urgent = false;
        tokio::select! {
            message = mailbox.recv() => match message {
                Some(TaskMessage::Wait(deadline, check)) => {
                    task.waiters.add(deadline, check);
                    urgent = true;
                }
                Some(TaskMessage::Abandoned) => {}
                Some(TaskMessage::Close(closer)) => break Some(closer),
                None => break None,
            },
            event = task.session.process.event(task.session.input.is_blocked()) => {
                if let PtyEvent::Exited(status) = event {
                    task.reader.note_exit(status);
                }
            }
            () = task.session.events.listener_came(), if task.session.questions.awaits_listener => {}
            () = async {}, if flooded || task.reader.has_backlog() => {}
            () = async { sleep_until(alarm.unwrap_or_else(Instant::now)).await }, if alarm.is_some() => {
                urgent = true;
            }
        }
        let max_bytes = if urgent { TURN_BYTES } else { FLOOD_TURN_BYTES };
        flooded = task.reader.read(&mut task.session, max_bytes) == AmountRead::Flood;
        alarm = task.turn(urgent);
        if flooded {
            tokio::task::yield_now().await;
        }
    };
    task.reader.read(&mut task.session, TURN_BYTES);
    task.reader.release(&mut task.session);
    task.session.recorder.flush();
    task.session.log.event(format_args!("closed"));
    drop(task.session);
    closer.map(|closer| closer.send(()));
}

impl Task {
    /// Returns when to wake, if no event comes first.
    fn turn(&mut self, urgent: bool) -> Option<Instant> {
        self.session.process.probe().forget();
        self.check(None);
        if self.probe_if_due(urgent) {
            self.check(None);
        }
        let now = Instant::now();
        if self.waiters.next_deadline().is_some_and(|deadline| deadline <= now) {
            self.check(Some(now));
        }
        let Session { process, commands, timer, files, terminal, .. } = &mut *self.session;
        // Whoever waited for a command has its output by the time of the next prompt.
        if commands.phase() != Phase::Returning {
            commands.spill_outputs(files);
        }
        let probe = process.probe().next(timer.last_traffic()).filter(|_| !process.has_exited());
        let idle = terminal.compact_if_idle(timer.last_output(), commands.phase().runs_a_program());
        let alarms = [self.waiters.next_deadline(), timer.take_alarm(), self.reader.release_time()];
        alarms.into_iter().chain([probe, idle]).flatten().min()
    }

    /// Ends the waiters whose condition holds, and those whose deadline is before `now`.
    fn check(&mut self, now: Option<Instant>) {
        let session = &mut *self.session;
        loop {
            session.timer.take_alarm();
            session.terminal.expire_update(&mut session.timer);
            let (input, mut to) = session.input();
            input.send(&mut to);
            let state =
                |it: &Session| (it.input.pushes(), it.commands.phase(), it.events.attached());
            let before = state(session);
            self.waiters.check(session, now);
            session.publish_events();
            session.look_for_question();
            // What one waiter did, the others and the input queue must see in this turn.
            if before == state(session) {
                break;
            }
        }
    }

    /// Returns whether it probed.
    fn probe_if_due(&mut self, urgent: bool) -> bool {
        let (Session { process, commands, timer, .. }, now) = (&mut *self.session, Instant::now());
        if process.has_exited() || !process.probe().is_due(now, timer.last_traffic(), urgent) {
            return false;
        }
        let had_input = process.pty().has_unread_input();
        let sample = process.sample(!commands.phase().runs_a_program());
        let reads = |job: &Vec<_>| matches!(observer::activity(job), Activity::Reading(_));
        // What it printed before it blocked may change the meaning: a prompt, or a query.
        let printed = self.reader.read(&mut self.session, TURN_BYTES) != AmountRead::Nothing;
        let is_outdated = printed || had_input && sample.as_ref().is_some_and(reads);
        let Session { process, terminal, .. } = &mut *self.session;
        process.record_probe(sample.as_deref(), is_outdated, terminal, now);
        true
    }
}
