//! One program on one terminal, and the task that owns both.

mod commands;
mod handle;
mod handlers;
mod input;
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
pub use self::start::{Plan, find_program, random_token, spawn_error};
use self::timeline::Timeline;
use crate::cast::Recorder;
use crate::error::{Error, Result};
use crate::protocol::{MouseButton, Point, Size};
use crate::shell::SessionFiles;
use crate::sys::{ExitStatus, Pty};
use crate::term::{Mark, SYNC_TIMEOUT, Terminal, Utf8Decoder};

/// How much output one turn takes before other sessions and requests get theirs.
const TURN_BYTES: usize = 64 << 10;

struct Session {
    pty: Pty,
    pid: u32,
    decoder: Utf8Decoder,
    terminal: Terminal,
    tracker: Tracker,
    /// The pid and arguments of each shell that runs our script. `exec` keeps only the pid.
    tracked_shells: Vec<(u32, Vec<String>)>,
    news: News,
    outbox: Outbox,
    probe: Probe,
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
    /// Takes in what the program has printed, up to one turn's worth. Returns the byte count.
    fn read_output(&mut self) -> usize {
        let (mut buffer, mut total) = ([0; 16 << 10], 0);
        while total < TURN_BYTES {
            let count = self.pty.read(&mut buffer);
            if count == 0 {
                break;
            }
            total += count;
            let text = self.decoder.decode(&buffer[..count]);
            self.log.traffic("read", text.as_bytes());
            self.feed(&text);
        }
        if total > 0 {
            self.last_output = Instant::now();
            self.recorder.flush();
        }
        total
    }

    fn feed(&mut self, mut text: &str) {
        while let Some(mark) = self.feed_to_mark(&mut text) {
            self.tracker.follow(&self.terminal);
            self.queue_replies();
            match self.tracker.on_mark(mark, &self.terminal) {
                Some(commands::Event::Started) => {
                    self.news.command_started(&self.terminal, self.tracker.prompt());
                    self.outbox.let_program_start(input::COMMAND_START);
                }
                Some(commands::Event::Ended) => self.terminal.end_update(),
                None => {}
            }
            self.record_commands();
            if self.tracked_shells.is_empty() && self.tracker.phase() == commands::Phase::Returning
            {
                self.note_tracked_shell();
            }
        }
        self.tracker.follow(&self.terminal);
        self.queue_replies();
    }

    fn queue_replies(&mut self) {
        let replies = self.terminal.take_replies();
        if !replies.is_empty() {
            self.tracker.replied();
            self.outbox.queue_replies(replies);
        }
    }

    /// Records no further than it feeds, so that a command's markers enclose just its output.
    fn feed_to_mark(&mut self, text: &mut &str) -> Option<Mark> {
        let whole = *text;
        let mark = self.terminal.feed(text);
        self.recorder.output(&whole[..whole.len() - text.len()]);
        mark
    }

    fn expire_update(&mut self) {
        self.update = self.terminal.open_update().map(|number| match self.update {
            Some(known) if known.0 == number => known,
            _ => (number, Instant::now() + SYNC_TIMEOUT),
        });
        if self.update.is_some_and(|(_, deadline)| self.has_passed(deadline)) {
            self.terminal.end_update();
            (self.update, self.last_output) = (None, Instant::now());
        }
    }

    fn on_exit(&mut self, status: ExitStatus) {
        // The kernel buffers less than this; any more comes from a job that lives on.
        for _ in 0..4 {
            if self.read_output() < TURN_BYTES {
                break;
            }
        }
        self.terminal.end_update();
        self.tracker.on_exit(status, &self.terminal);
        self.record_commands();
        self.exit = Some(status);
        self.log.event(format_args!("exited with {status}"));
    }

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
