//! Gathers the classifier's evidence, by comparing the job and the screen with how they were before
//! the last input.

mod counters;
mod job;
mod main_thread;
mod relay;
mod screen;
pub mod signs;

use std::time::Duration;

use shell_use_protocol::Launch;
use shell_use_sys::ProcessSample;
use shell_use_term::{Position, StatusTracker, Terminal};
use tokio::time::Instant;

use self::counters::CounterObserver;
pub use self::job::activity;
use self::job::{JobObserver, SampleContext};
pub use self::relay::look_through_relays;
use self::screen::ScreenObserver;
use super::classifier::timing::{MARGIN, Millis, PAUSE};
use super::classifier::{
    Activity, Evidence, InputEvidence, InputKind, JobEvidence, ScreenEvidence, StatusEvidence,
    TerminalEvidence,
};

/// In a session's environment, it limits Linux to the evidence that other systems give.
pub const KERNEL_EVIDENCE_VARIABLE: &str = "SHELL_USE_KERNEL_EVIDENCE";
/// A longer input is not remembered.
const MAX_KEY_BYTES: usize = 256;

/// How much a session asks the kernel.
#[derive(Clone, Copy, PartialEq)]
pub enum KernelEvidence {
    Full,
    Counters,
    Off,
}

impl KernelEvidence {
    pub fn of(launch: &Launch) -> Self {
        let setting = launch.environment.env.iter().rfind(|it| it.0 == KERNEL_EVIDENCE_VARIABLE);
        match setting.and_then(|(_, value)| value.to_str()) {
            Some("off") => Self::Off,
            Some("counters") => Self::Counters,
            _ => Self::Full,
        }
    }
}

pub fn to_millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX).min(u32::MAX.into())
}

fn elapsed(from: Instant, to: Instant) -> Millis {
    to_millis(to.saturating_duration_since(from))
}

struct LastInput {
    kind: InputKind,
    /// What was written, if that was one key or one short text.
    key: Option<String>,
    began: Instant,
    ended: Instant,
    /// A caller has been told that the program is done with it.
    is_done: bool,
}

pub struct ProgramObserver {
    input: LastInput,
    pub job: JobObserver,
    counters: CounterObserver,
    screen: ScreenObserver,
    /// How often the program's status had changed at the last input.
    status_at_input: u64,
    /// The same at the last output, and when it last changed.
    status_seen: (u64, Instant),
    /// When the screen was last compared, and when the output came that has not been since.
    compared: Instant,
    uncompared: Option<Instant>,
}

impl ProgramObserver {
    /// For a program or command that starts now, with the cursor here.
    pub fn new(cursor: Position, status_changes: u64, now: Instant) -> Self {
        Self {
            input: LastInput {
                kind: InputKind::Start,
                key: None,
                began: now,
                ended: now,
                is_done: false,
            },
            job: JobObserver::default(),
            counters: CounterObserver::default(),
            screen: ScreenObserver::at_command_start(cursor),
            status_at_input: status_changes,
            status_seen: (status_changes, now),
            compared: now,
            uncompared: None,
        }
    }

    /// Comparing screens costs more than most output does, so it is done 50 times a second at most,
    /// and only while a program runs.
    pub fn note_output(&mut self, terminal: &Terminal, runs_a_program: bool, now: Instant) {
        self.uncompared = Some(now);
        if self.status_seen.0 != terminal.status().changes() {
            self.status_seen = (terminal.status().changes(), now);
        }
        if runs_a_program && elapsed(self.compared, now) >= 2 * MARGIN {
            self.compare(terminal, now);
        }
    }

    fn compare(&mut self, terminal: &Terminal, now: Instant) {
        let Some(time) = self.uncompared.take() else { return };
        self.screen.compare(terminal.view().screen.into_owned(), time, self.input.ended);
        self.compared = now;
    }

    /// What an input has started is still its work when more follows at once.
    pub fn starts_anew(&self, now: Instant) -> bool {
        let last = &self.input;
        last.is_done || last.kind == InputKind::Start || elapsed(last.ended, now) >= PAUSE
    }

    /// To be called just before each part of an input is sent. Only the first needs a `sample`.
    pub fn note_input(
        &mut self,
        kind: InputKind,
        bytes: &[u8],
        terminal: &Terminal,
        sample: Option<&[ProcessSample]>,
        now: Instant,
    ) {
        self.compare(terminal, now);
        self.status_at_input = terminal.status().changes();
        let continues = !self.starts_anew(now);
        let began = if continues { self.input.began } else { now };
        if continues {
            self.screen.continue_input();
        } else {
            let can_animate = sample.is_none_or(|job| self.job.begin_input(job, now));
            self.counters.begin_input(sample.unwrap_or_default(), now);
            self.screen.begin_input(can_animate, now);
        }
        let key = str::from_utf8(bytes).ok().filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len()));
        let key = key.filter(|_| !continues).map(Into::into);
        self.input = LastInput { kind, key, began, ended: now, is_done: false };
    }

    /// Since the program or command has started.
    pub fn has_had_input(&self) -> bool {
        self.input.kind != InputKind::Start
    }

    /// Whether a caller has been told that the program is done with its last input.
    pub fn is_done(&self) -> bool {
        self.input.is_done
    }

    pub fn note_done(&mut self, is_certain: bool) {
        self.input.is_done = true;
        if is_certain {
            self.screen.note_done();
        }
    }

    /// `sample` is `None` where the kernel will not say. It `is_outdated` if the job had input to
    /// read before it was taken, or has printed since.
    pub fn job(
        &mut self,
        sample: Option<&[ProcessSample]>,
        is_outdated: bool,
        terminal: &Terminal,
        now: Instant,
    ) -> JobEvidence {
        if !is_outdated && sample.is_none_or(|job| job::may_be_done(job) || counters::apply_to(job))
        {
            self.compare(terminal, now);
        }
        let context = SampleContext {
            now,
            input: self.input.began,
            still_since: self.still_since(),
            is_idling: self.screen.is_idling(),
            after_escape: self.input.kind == InputKind::Escape,
        };
        let mut job = sample.map(|job| self.job.evidence(job, context)).unwrap_or_default();
        if let Some(sample) = sample.filter(|job| counters::apply_to(job)) {
            job = self.counters.evidence(sample, job, context);
        }
        if is_outdated {
            (job.activity, job.reader_beside_threads) = (Activity::Busy, None);
        }
        job
    }

    /// `traffic` is the time of the last input or output of any kind.
    pub fn evidence(
        &self,
        job: JobEvidence,
        terminal: TerminalEvidence,
        tracker: &StatusTracker,
        traffic: Instant,
        now: Instant,
    ) -> Evidence {
        let status = tracker.current().map(|status| StatusEvidence {
            says: status.clone(),
            news_age: tracker
                .has_news(self.status_at_input)
                .then(|| elapsed(self.status_seen.1, now)),
            is_hint: !tracker.is_reported(),
        });
        if job.activity == Activity::Busy && job.reader_beside_threads.is_none() {
            return Evidence { status, job, terminal, ..Evidence::default() };
        }
        let is_typed = self.is_typed_text();
        let kind = if is_typed { InputKind::Editing } else { self.input.kind };
        let mut screen = ScreenEvidence {
            silence: elapsed(traffic, now),
            still: elapsed(self.still_since(), now),
            ..self.screen.evidence(terminal.raw, kind == InputKind::Line, now)
        };
        // Those are the user's own words.
        screen.shows_progress &= !is_typed;
        let input = InputEvidence { kind, age: elapsed(self.input.ended, now) };
        Evidence { status, job, terminal, input, screen }
    }

    /// The last input, or the last drawing that was no clock or older animation.
    pub fn still_since(&self) -> Instant {
        self.screen.last_change().map_or(self.input.ended, |time| time.max(self.input.ended))
    }

    fn is_typed_text(&self) -> bool {
        let text = self.input.key.as_deref().filter(|key| !key.contains(char::is_control));
        text.is_some_and(|text| self.screen.echoes(text))
    }
}
