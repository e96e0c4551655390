//! A session as a state machine: events and the time go in, and what is to happen next comes out.
//!
//! It advances whether or not anybody is waiting.

use std::ops::Range;

use shell_use_protocol::millis;
use shell_use_sys::{ExitStatus, ProcessSample};
use shell_use_term::{Page, SCROLLBACK_ROWS, Size, next_run};
use tokio::time::Instant;

use super::state::Session;
use super::waiters::{WaitCheck, Waiters};
use crate::classifier::timing::MARGIN;
use crate::classifier::{Activity, Policy};
use crate::observer;

/// A step ends after sequences that may have touched so many cells, which cost far more than their bytes.
const STEP_CELLS: usize = 4 << 20;
/// The same for lines, so that a wait sees each one before it leaves the scrollback.
const STEP_LINES: u64 = SCROLLBACK_ROWS as u64 / 2;
/// Lines are counted after output that may have this many.
const SLICE_LINES: usize = 4 << 10;

pub enum MachineEvent {
    /// Exact text, with its secrets masked.
    Output(String),
    /// After all of the program's output.
    Exit(ExitStatus),
    Sample(KernelSample),
    /// A caller's condition, with its deadline.
    Request(Instant, WaitCheck<Session>),
    /// The time has come that the last step asked for, or somebody has begun to listen for events.
    Deadline,
}

pub struct KernelSample {
    /// `None` where the kernel will not say.
    pub job: Option<Vec<ProcessSample>>,
    /// There was unread input just before.
    pub had_input: bool,
    pub taken: Range<Instant>,
}

#[derive(Debug, PartialEq)]
pub enum NextStep {
    /// Only an event can change anything.
    OnEvent,
    At(Instant),
    /// At once, with a sample. `editing` says that a shell's line editor has the terminal.
    WithSample {
        editing: bool,
    },
    /// At once, since output is left over.
    Now,
}

pub struct SessionMachine {
    pub session: Session,
    waiters: Waiters<Session>,
    /// The output that the last step had no time for.
    backlog: String,
    /// It comes after the backlog.
    exit: Option<ExitStatus>,
}

/// A row that a slice cuts in two takes the emulator's slow path, so they are as long as they can be.
fn slice_length(output: &[u8], size: Size) -> usize {
    let mut lines = 0;
    let fits = |block: &&[u8]| {
        let controls: u16 = block.iter().map(|&byte| u16::from(byte < b' ')).sum();
        lines += usize::from(controls) + 2 * block.len() / usize::from(size.cols());
        lines <= SLICE_LINES
    };
    SLICE_LINES * output.chunks(SLICE_LINES).take_while(fits).count().max(1)
}

impl SessionMachine {
    pub fn new(session: Session) -> Self {
        Self { session, waiters: Waiters::new(), backlog: String::new(), exit: None }
    }

    pub fn takes_output(&self) -> bool {
        self.backlog.is_empty() && !self.session.terminal.log.is_ahead_of_the_disk()
    }

    pub fn step(
        &mut self,
        events: impl IntoIterator<Item = MachineEvent>,
        now: Instant,
    ) -> NextStep {
        self.session.set_time(now);
        self.session.process.probe.forget();
        let (mut is_urgent, mut sample) = (false, None);
        for event in events {
            match event {
                MachineEvent::Output(text) if self.backlog.is_empty() => self.backlog = text,
                MachineEvent::Output(text) => self.backlog += &text,
                MachineEvent::Exit(status) => self.exit = Some(status),
                MachineEvent::Sample(taken) => sample = Some(taken),
                MachineEvent::Request(deadline, check) => {
                    self.waiters.add(deadline, check);
                    is_urgent = true;
                }
                MachineEvent::Deadline => is_urgent = true,
            }
        }
        let has_printed = self.take_output();
        if let Some(status) = self.exit.take_if(|_| self.backlog.is_empty()) {
            self.session.on_exit(status);
        }
        let has_sample = sample.map(|sample| self.take_sample(sample, has_printed)).is_some();
        self.check(None);
        // A wait whose time is up still gets the sample that it has asked for.
        if !has_sample && self.is_sample_due(is_urgent) {
            return NextStep::WithSample {
                editing: !self.session.commands.phase().runs_a_program(),
            };
        }
        if self.waiters.next_deadline().is_some_and(|deadline| deadline <= now) {
            self.check(Some(now));
        }
        self.next_step()
    }

    /// Returns whether there was any.
    fn take_output(&mut self) -> bool {
        if self.backlog.is_empty() {
            return false;
        }
        let (session, backlog) = (&mut self.session, std::mem::take(&mut self.backlog));
        let (size, last_line) =
            (session.terminal.size(), session.terminal.cursor().line + STEP_LINES);
        let mut pauses = STEP_CELLS.div_ceil(usize::from(size.cols()) * usize::from(size.rows()));
        if session.timer.now() >= session.timer.last_output() + millis(MARGIN / 2) {
            session.terminal.note_rest();
        }
        let (mut taken, mut end) = (0, 0);
        while taken < backlog.len() && pauses > 0 && session.terminal.cursor().line <= last_line {
            if taken == end {
                let length = slice_length(&backlog.as_bytes()[taken..], size);
                end = backlog.ceil_char_boundary(taken + length);
            }
            let mut slice = &backlog[taken..end];
            let mut unfed = 0;
            match next_run(&mut slice) {
                Some(Ok(mut text)) => {
                    while pauses > 0 && session.on_output(&mut text, None) {
                        pauses -= 1;
                    }
                    unfed = text.len();
                }
                Some(Err(bytes)) => {
                    _ = session.on_output(&mut &*String::from_utf8_lossy(&bytes), Some(&bytes))
                }
                None => {}
            }
            taken = end - slice.len() - unfed;
        }
        session.log.output(&backlog[..taken]);
        self.backlog = backlog[taken..].into();
        session.timer.note_output();
        let runs_a_program = session.commands.phase().runs_a_program();
        let is_full_screen = session.terminal.cursor().page == Page::Alternate;
        if self.backlog.is_empty() {
            session.terminal.note_pause();
        }
        session.process.draws_itself =
            is_full_screen || session.terminal.status().current().is_some();
        session.process.observer.note_output(
            &session.terminal,
            runs_a_program,
            session.timer.now(),
        );
        let (input, mut to) = session.input();
        input.look_for_echo(&mut to);
        session.recorder.flush();
        true
    }

    fn take_sample(
        &mut self,
        KernelSample { job, had_input, taken }: KernelSample,
        has_printed: bool,
    ) {
        let reads = |job: &Vec<_>| matches!(observer::activity(job), Activity::Reading(_));
        // What it printed before it blocked may change the meaning: a prompt, or a query.
        let is_unread = self.session.terminal.log.is_ahead_of_the_disk();
        let is_outdated = has_printed || is_unread || had_input && job.as_ref().is_some_and(reads);
        let session = &mut self.session;
        if !has_printed {
            session.terminal.note_rest();
        }
        session.process.record_probe(job.as_deref(), is_outdated, &session.terminal, taken);
        if session.log.path().is_some() && session.commands.phase().runs_a_program() {
            let (evidence, verdict) = session.readiness().latest_verdict(&Policy::STEP);
            session.log.verdict(&verdict, &evidence);
        }
    }

    /// Ends the waiters whose condition holds, and those whose deadline is before `now`.
    fn check(&mut self, now: Option<Instant>) {
        let session = &mut self.session;
        let state = |it: &Session| (it.input.pushes(), it.commands.phase(), it.events.attached());
        loop {
            session.timer.take_alarm();
            session.terminal.expire_update(&mut session.timer);
            if session.terminal.has_skipped_frames()
                && session.timer.is_silent_for(millis(MARGIN / 2))
            {
                session.terminal.note_rest();
            }
            // A command that has only just started has had no time to paint anything twice.
            if session.commands.phase().runs_a_program()
                && session.timer.now() > session.timer.last_input() + millis(MARGIN)
            {
                session.terminal.forget_gone_rows(&session.timer);
            }
            session.notice_rest();
            session.notice_end_of_status();
            session.notice_more_work();
            session.detect_jobs_secrets(false);
            let (input, mut to) = session.input();
            input.send(&mut to);
            session.notice_rest();
            let before = state(session);
            self.waiters.check(session, now);
            session.publish_events();
            session.look_for_question();
            // What one waiter did, the others and the input queue must see in this step.
            if before == state(session) {
                // A waiter may have unsettled the shell, which then needs a sample or a wake-up.
                session.readiness().has_come_to_rest();
                break;
            }
        }
    }

    fn next_sample(&self) -> Option<Instant> {
        let Session { process, timer, input, .. } = &self.session;
        let is_waiting = self.waiters.next_deadline().is_some() || !input.is_empty();
        process.probe.next(timer.last_traffic(), is_waiting).filter(|_| !process.has_exited())
    }

    fn is_sample_due(&self, is_urgent: bool) -> bool {
        let Session { process, timer, .. } = &self.session;
        self.next_sample().is_some_and(|due| {
            due <= timer.now()
                || is_urgent && process.probe.is_due_urgently(timer.now(), timer.last_traffic())
        })
    }

    fn next_step(&mut self) -> NextStep {
        if !self.backlog.is_empty() {
            return NextStep::Now;
        }
        let sample = self.next_sample();
        let Session { commands, timer, terminal, .. } = &mut self.session;
        terminal.compact_if_idle(timer, commands.phase().runs_a_program());
        let times = [self.waiters.next_deadline(), timer.take_alarm(), sample];
        times.into_iter().flatten().min().map_or(NextStep::OnEvent, NextStep::At)
    }

    /// Takes in the last output of a session that is closing, and leaves its waiters unanswered.
    pub fn close(mut self, output: String, now: Instant) -> Session {
        self.session.set_time(now);
        self.backlog += &output;
        self.take_output();
        self.session.log.event(format_args!("closed"));
        self.session
    }
}
