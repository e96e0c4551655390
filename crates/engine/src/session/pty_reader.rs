//! Reads the program's output for its session, a step's worth at a time.

use shell_use_support::secrets::StreamMask;
use shell_use_sys::ExitStatus;
use shell_use_term::ExactDecoder;
use tokio::time::Instant;

use super::machine::MachineEvent;
use super::state::Session;

/// How much output is taken before a request is looked at: all that the terminal can hold.
pub const REQUEST_BYTES: usize = 64 << 10;
/// How much of a flood is taken before other sessions and requests get their turn.
pub const FLOOD_BYTES: usize = 16 << 10;
/// The kernel buffers less than this after an exit; any more comes from a job that lives on.
const DRAIN_BYTES: usize = 6 * REQUEST_BYTES;

#[derive(Default)]
pub struct PtyReader {
    decoder: ExactDecoder,
    /// Declared secrets are masked here, so that no screen, log or file ever holds one.
    mask: StreamMask,
    /// When the output that the mask holds back is shown, if no more has come.
    release_time: Option<Instant>,
    /// The session is told of this exit once the output, or this many more bytes, is in.
    pending_exit: Option<(ExitStatus, usize)>,
    /// The last read ended at its limit, and the next is due at once.
    pub may_have_more: bool,
    /// In its place, another thread is reading on, and will wake the session.
    pub reads_ahead: bool,
}

impl PtyReader {
    pub fn release_time(&self) -> Option<Instant> {
        self.release_time
    }

    pub fn note_exit(&mut self, status: ExitStatus) {
        self.pending_exit = Some((status, DRAIN_BYTES));
        self.may_have_more = true;
    }

    pub fn read(
        &mut self,
        session: &mut Session,
        max_bytes: usize,
        events: &mut Vec<MachineEvent>,
    ) {
        let (mut text, count) = self.read_text(session, max_bytes);
        self.may_have_more = count >= max_bytes;
        if let Some((_, left)) = &mut self.pending_exit {
            *left = left.saturating_sub(count);
        }
        let exit = self.pending_exit.take_if(|(_, left)| !self.may_have_more || *left == 0);
        let is_flood = self.may_have_more && self.pending_exit.is_none();
        self.reads_ahead =
            is_flood && max_bytes == FLOOD_BYTES && session.process.io_mut().read_ahead();
        self.may_have_more &= !self.reads_ahead;
        if exit.is_some() {
            text += &self.finish(session);
        } else if self.release_time.take_if(|time| *time <= Instant::now()).is_some() {
            text += &self.mask.release(&session.secrets);
        }
        session.terminal.is_output_held = self.release_time.is_some();
        events.extend((!text.is_empty()).then_some(MachineEvent::Output(text)));
        events.extend(exit.map(|(status, _)| MachineEvent::Exit(status)));
    }

    /// For a session that is closing.
    pub fn read_last(&mut self, session: &mut Session) -> String {
        self.read_text(session, REQUEST_BYTES).0 + &self.finish(session)
    }

    /// The output that is held back.
    fn finish(&mut self, session: &Session) -> String {
        let held = self.release_time.take().map(|_| self.mask.release(&session.secrets));
        held.unwrap_or_default() + &self.decoder.finish()
    }

    /// Also returns how many bytes it has read.
    fn read_text(&mut self, session: &mut Session, max_bytes: usize) -> (String, usize) {
        let (mut bytes, mut buffer) =
            (session.process.io_mut().take_read_ahead(), [0; FLOOD_BYTES]);
        // A request sees all that was printed before it, whoever has read that.
        let end = if max_bytes == FLOOD_BYTES { max_bytes } else { bytes.len() + max_bytes };
        while bytes.len() < end {
            let count @ 1.. = session.process.io_mut().read(&mut buffer) else { break };
            bytes.extend_from_slice(&buffer[..count]);
        }
        let mut text = self.decoder.decode(&bytes);
        if !text.is_empty() && !session.secrets.is_empty() {
            let column = session.terminal.cursor().col.into();
            text = self.mask.feed(&session.secrets, &text, column).into_owned();
            session.has_masked_output = self.mask.has_masked;
            self.release_time = self.mask.hold().map(|hold| Instant::now() + hold);
        }
        (text, bytes.len())
    }
}
