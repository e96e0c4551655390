//! Takes in the program's output, a turn's worth at a time.

use tokio::time::Instant;

use super::commands::{Event, Phase};
use super::{Session, input};
use crate::sys::ExitStatus;
use crate::term::{Mark, Pause, SYNC_TIMEOUT};

/// How much output is taken before a request is looked at: all that the terminal can hold.
const TURN_BYTES: usize = 64 << 10;
/// How much of a flood is taken before other sessions and requests get their turn.
const FLOOD_TURN_BYTES: usize = 16 << 10;
/// The same for sequences that may touch every cell, which cost far more than their bytes.
const TURN_CELLS: usize = 16 << 20;
/// The kernel buffers less than this; any more comes from a job that lives on.
const LAST_WORDS_BYTES: usize = 4 * TURN_BYTES;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Intake {
    Nothing,
    All,
    /// The turn is over, and there may be more.
    Flood,
}

/// What the last turn had no time for.
#[derive(Default)]
pub struct Backlog {
    unfed: String,
    /// The program has ended so. That is told once its output, or this many more bytes, is in.
    ending: Option<(ExitStatus, usize)>,
}

impl Backlog {
    pub fn holds_output(&self) -> bool {
        !self.unfed.is_empty()
    }

    pub fn note_exit(&mut self, status: ExitStatus) {
        self.ending = Some((status, LAST_WORDS_BYTES));
    }
}

impl Session {
    pub(super) fn read_output(&mut self) -> Intake {
        self.read_up_to(TURN_BYTES)
    }

    pub(super) fn read_flood(&mut self) -> Intake {
        self.read_up_to(FLOOD_TURN_BYTES)
    }

    fn read_up_to(&mut self, bytes: usize) -> Intake {
        let intake = self.take_in(bytes);
        let is_due = |&mut (_, bytes): &mut _| intake != Intake::Flood || bytes == 0;
        if let Some((status, _)) = self.backlog.ending.take_if(is_due) {
            self.on_exit(status);
        }
        intake
    }

    fn take_in(&mut self, mut bytes: usize) -> Intake {
        let mut cells = TURN_CELLS;
        let unfed = std::mem::take(&mut self.backlog.unfed);
        let mut printed = !unfed.is_empty();
        if printed {
            self.feed(&unfed, &mut cells);
        }
        let mut buffer = [0; 16 << 10];
        while bytes > 0 && cells > 0 {
            let count = self.pty.read(&mut buffer);
            if count == 0 {
                break;
            }
            (printed, bytes) = (true, bytes.saturating_sub(count));
            if let Some((_, left)) = &mut self.backlog.ending {
                *left = left.saturating_sub(count);
            }
            let text = self.decoder.decode(&buffer[..count]);
            self.log.traffic("read", text.as_bytes());
            self.feed(&text, &mut cells);
        }
        if !printed {
            return Intake::Nothing;
        }
        self.last_output = Instant::now();
        self.recorder.flush();
        if bytes > 0 && cells > 0 { Intake::All } else { Intake::Flood }
    }

    fn feed(&mut self, mut text: &str, cells: &mut usize) {
        let size = self.terminal.size();
        while *cells > 0 {
            let before = text;
            let pause = self.terminal.feed(&mut text);
            // No further than was fed, so that a command's markers enclose just its output.
            self.recorder.output(&before[..before.len() - text.len()]);
            self.tracker.follow(&self.terminal);
            self.queue_replies();
            match pause {
                Some(Pause::Mark(mark)) => self.on_mark(mark),
                Some(Pause::Costly) => {}
                None => return,
            }
            *cells = cells.saturating_sub(usize::from(size.cols()) * usize::from(size.rows()));
        }
        self.backlog.unfed = text.into();
    }

    fn on_mark(&mut self, mark: Mark) {
        match self.tracker.on_mark(mark, &self.terminal) {
            Some(Event::Started) => {
                self.news.command_started(&self.terminal, self.tracker.prompt());
                self.outbox.let_program_start(input::COMMAND_START);
            }
            Some(Event::Ended) => self.terminal.end_update(),
            None => {}
        }
        self.record_commands();
        if self.tracked_shells.is_empty() && self.tracker.phase() == Phase::Returning {
            self.note_tracked_shell();
        }
    }

    fn queue_replies(&mut self) {
        let replies = self.terminal.take_replies();
        if !replies.is_empty() {
            self.tracker.replied();
            self.outbox.queue_replies(replies);
        }
    }

    pub(super) fn expire_update(&mut self) {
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
        self.terminal.end_update();
        self.tracker.on_exit(status, &self.terminal);
        self.record_commands();
        self.exit = Some(status);
        self.log.event(format_args!("exited with {status}"));
    }
}
