//! One program on one terminal, and the task that owns both.

mod commands;
mod handle;
mod handlers;
mod input;
mod intake;
mod locate;
mod log;
mod news;
mod probe;
mod readiness;
mod start;
mod task;
mod timeline;

use std::time::Duration;

use tokio::time::Instant;

pub use self::commands::Output;
use self::commands::Tracker;
pub use self::handle::Handle;
pub use self::handlers::Call;
use self::input::Outbox;
use self::log::Log;
use self::news::News;
use self::probe::Probe;
pub use self::start::Plan;
use self::timeline::Timeline;
use crate::engine::shell::SessionFiles;
use crate::media::cast::Recorder;
use crate::protocol::{Error, MouseButton, Point, Result, Size};
use crate::sys::{ExitStatus, Pty};
use crate::term::{Terminal, Utf8Decoder};

struct Session {
    pty: Pty,
    pid: u32,
    decoder: Utf8Decoder,
    backlog: intake::Backlog,
    terminal: Terminal,
    tracker: Tracker,
    /// The pid and arguments of each shell that runs our script. `exec` keeps only the pid.
    tracked_shells: Vec<(u32, Vec<String>)>,
    news: News,
    outbox: Outbox,
    probe: Probe,
    habit: handlers::Habit,
    recorder: Recorder,
    timeline: Timeline,
    log: Log,
    files: SessionFiles,
    exit: Option<ExitStatus>,
    last_output: Instant,
    last_input: Instant,
    /// The synchronized update that is open, and when it will be shown anyway.
    update: Option<(u64, Instant)>,
    pointer: Point,
    held_button: Option<MouseButton>,
    /// The earliest moment at which a condition asked, in this turn, to be checked again.
    alarm: Option<Instant>,
}

impl Session {
    fn resize(&mut self, size: Size) -> Result<()> {
        self.pty
            .resize(size)
            .map_err(|error| Error::internal(format!("cannot resize: {error}")))?;
        let anchors = self.tracker.anchors().chain(self.news.anchors()).collect();
        self.terminal.resize(size, anchors);
        self.tracker.follow(&self.terminal);
        self.news.resized(&self.terminal);
        self.recorder.resize(size);
        self.log.event(format_args!("resized to {size}"));
        self.last_input = Instant::now();
        Ok(())
    }

    /// Whether `moment` has come. If not, the session wakes then.
    fn has_passed(&mut self, moment: Instant) -> bool {
        let passed = Instant::now() >= moment;
        if !passed {
            self.alarm = Some(self.alarm.map_or(moment, |alarm| alarm.min(moment)));
        }
        passed
    }

    fn last_traffic(&self) -> Instant {
        self.last_output.max(self.last_input)
    }

    fn is_silent_for(&mut self, duration: Duration) -> bool {
        self.has_passed(self.last_traffic() + duration)
    }

    /// A failed wait or assertion, with the screen that shows why.
    fn failure(&self, message: impl Into<String>) -> Error {
        Error::assertion(message).with_screen(self.terminal.view().text(false))
    }

    fn require_running(&self) -> Result<()> {
        self.exit.map_or(Ok(()), |status| {
            Err(self
                .failure(format!("the program has exited with status {status}"))
                .with_hint("start a new session with `open` or `run`"))
        })
    }
}
