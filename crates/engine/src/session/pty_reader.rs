//! Reads the program's output into its session, a turn's worth at a time.

use shell_use_support::secrets::StreamMask;
use shell_use_sys::ExitStatus;
use shell_use_term::{SCROLLBACK_ROWS, Utf8Decoder};
use tokio::time::Instant;

use super::Session;

/// How much output is taken before a request is looked at: all that the terminal can hold.
pub const TURN_BYTES: usize = 64 << 10;
/// How much of a flood is taken before other sessions and requests get their turn.
pub const FLOOD_TURN_BYTES: usize = 16 << 10;
/// The same for sequences that may touch every cell, which cost far more than their bytes.
const TURN_CELLS: usize = 4 << 20;
/// The same for lines, so that a wait sees each one before it leaves the scrollback.
const TURN_LINES: u64 = SCROLLBACK_ROWS as u64 / 2;
/// The kernel buffers less than this after an exit; any more comes from a job that lives on.
const DRAIN_BYTES: usize = 4 * TURN_BYTES;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AmountRead {
    Nothing,
    All,
    /// The turn is over, and there may be more.
    Flood,
}

#[derive(Default)]
pub struct PtyReader {
    decoder: Utf8Decoder,
    /// Secrets are masked here, so that no screen, output or file ever holds one.
    mask: StreamMask,
    /// When the output that the mask holds back is shown, if no more has come.
    release_time: Option<Instant>,
    /// What the last turn had no time for.
    backlog: String,
    /// The session is told of this exit once the output, or this many more bytes, is in.
    pending_exit: Option<(ExitStatus, usize)>,
}

impl PtyReader {
    pub fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    pub fn release_time(&self) -> Option<Instant> {
        self.release_time
    }

    /// Shows the output that is held back.
    pub fn release(&mut self, session: &mut Session) -> bool {
        let Some(_) = self.release_time.take() else { return false };
        let text = std::mem::take(&mut self.backlog) + &self.mask.release(&session.secrets);
        session.terminal.is_output_held = false;
        session.log.traffic("read", text.as_bytes());
        feed(session, &text, &mut { usize::MAX });
        true
    }

    pub fn note_exit(&mut self, status: ExitStatus) {
        self.pending_exit = Some((status, DRAIN_BYTES));
    }

    pub fn read(&mut self, session: &mut Session, max_bytes: usize) -> AmountRead {
        let amount = self.read_output(session, max_bytes);
        let is_due = |&mut (_, bytes): &mut _| amount != AmountRead::Flood || bytes == 0;
        if let Some((status, _)) = self.pending_exit.take_if(is_due) {
            self.release(session);
            session.on_exit(status);
        }
        amount
    }

    fn read_output(&mut self, session: &mut Session, mut bytes: usize) -> AmountRead {
        let (mut cells, mut printed) = (TURN_CELLS, self.has_backlog());
        if printed {
            self.backlog = feed(session, &self.backlog, &mut cells).into();
        }
        let mut buffer = [0; 16 << 10];
        let last_line = session.terminal.cursor().line + TURN_LINES;
        while bytes > 0 && cells > 0 {
            let count @ 1.. = session.process.read(&mut buffer) else { break };
            (printed, bytes) = (true, bytes.saturating_sub(count));
            if let Some((_, left)) = &mut self.pending_exit {
                *left = left.saturating_sub(count);
            }
            let text = self.decoder.decode(&buffer[..count]);
            let text =
                self.mask.feed(&session.secrets, &text, session.terminal.cursor().col.into());
            self.release_time = self.mask.hold().map(|hold| Instant::now() + hold);
            session.terminal.is_output_held = self.release_time.is_some();
            session.log.traffic("read", text.as_bytes());
            self.backlog = feed(session, &text, &mut cells).into();
            if session.terminal.cursor().line > last_line {
                bytes = 0;
            }
        }
        let is_due = self.release_time.is_some_and(|time| time <= Instant::now());
        if !(printed || is_due && self.release(session)) {
            return AmountRead::Nothing;
        }
        session.timer.note_output();
        let runs_a_program = session.commands.phase().runs_a_program();
        session.process.observer().note_output(&session.terminal, runs_a_program);
        let (input, mut to) = session.input();
        input.look_for_echo(&mut to);
        session.recorder.flush();
        if bytes > 0 && cells > 0 { AmountRead::All } else { AmountRead::Flood }
    }
}

/// Returns the rest of `text` once `cells` are used up.
fn feed<'a>(session: &mut Session, mut text: &'a str, cells: &mut usize) -> &'a str {
    let size = session.terminal.size();
    while *cells > 0 && session.on_output(&mut text) {
        *cells = cells.saturating_sub(usize::from(size.cols()) * usize::from(size.rows()));
    }
    text
}
