//! Decides whom the next input is for, when they are ready for it, and in what form it goes.

use std::time::Duration;

use tokio::time::Instant;

use super::write::Sending;
use super::{Chunk, Item, PASTE_END, PASTE_START, Payload, Receipt, ends_line};
use crate::engine::session::Session;
use crate::engine::session::commands::{Line, Phase};
use crate::engine::session::readiness::{EVENT_LOOP_SILENCE, GUESS_SILENCE};
use crate::engine::shell::{ExecSignal, Traits, Transport};
use crate::protocol::{Error, Result};
use crate::sys::Activity;

/// A raw-mode program that is never seen to block still gets its line after this long.
const RAW_PROGRAM_WAIT: Duration = Duration::from_millis(500);

enum Route {
    Shell,
    Program,
    /// The shell is busy; the caller need not wait for it.
    Later,
    /// The shell, once its line has been cleared.
    Clear,
    /// A matter of moments.
    Soon,
}

impl Session {
    /// Starts sending the next item if its turn has come. Returns whether the queue has moved.
    pub(super) fn plan_next(&mut self) -> bool {
        let Some(item) = self.outbox.waiting.pop_front() else { return false };
        let route = self.route(&item);
        if matches!(route, Route::Clear) {
            self.tracker.typed(false, false, &self.terminal);
            self.outbox.sending = Some(Sending::new(vec![Chunk::CANCEL], None, item.patience));
            self.outbox.waiting.push_front(item);
            return true;
        }
        let too_long = self.overlong_line(&item.payload).filter(|_| !matches!(route, Route::Shell));
        let refusal = match (too_long, &route) {
            (Some(error), _) => {
                // The program may yet switch to raw mode, or the shell come back to its prompt.
                let reading = matches!(route, Route::Program)
                    && self.idle_reader(EVENT_LOOP_SILENCE).is_some();
                if reading {
                    Some(error)
                } else if item.receipt.is_some() && self.has_passed(item.since + item.patience) {
                    let sent = format!("timed out with 0 of {} bytes sent", item.payload.len());
                    Some(Error {
                        message: format!("{sent}: the program is not reading, and {error}"),
                        ..error
                    })
                } else {
                    self.outbox.waiting.push_front(item);
                    return false;
                }
            }
            (None, Route::Later | Route::Soon) => {
                let release =
                    matches!(route, Route::Later) || self.has_passed(item.since + item.patience);
                self.outbox.waiting.push_front(item);
                let receipts = self
                    .outbox
                    .waiting
                    .iter_mut()
                    .filter(|_| release)
                    .flat_map(|i| i.receipt.take());
                receipts.for_each(|receipt| drop(receipt.send(Ok(Receipt::Queued))));
                return false;
            }
            (None, _) => None,
        };
        let Item { payload, receipt, patience, .. } = item;
        self.outbox.waiting_bytes -= payload.weight();
        match refusal.map_or_else(|| self.chunks(payload, matches!(route, Route::Shell)), Err) {
            Ok(chunks) => self.outbox.sending = Some(Sending::new(chunks, receipt, patience)),
            Err(error) => self.outbox.fail(receipt, error),
        }
        true
    }

    fn route(&mut self, item: &Item) -> Route {
        let is_line = matches!(item.payload, Payload::Submit(_) | Payload::Exec(_));
        match self.tracker.phase() {
            Phase::Prompt | Phase::Continuation if !is_line => Route::Program,
            Phase::Running | Phase::Starting
                if is_line || self.tracker.phase() == Phase::Starting =>
            {
                if self.command_takes_input(item) { Route::Program } else { Route::Later }
            }
            Phase::Untracked | Phase::Running if self.is_starting() => Route::Soon,
            Phase::Untracked | Phase::Running => Route::Program,
            _ if self.shell_is_at_rest() => match is_line {
                true if self.tracker.take_stray_reply() => Route::Clear,
                true => Route::Shell,
                false => Route::Program,
            },
            // A hook may ask a question, or hang until it is interrupted.
            Phase::Returning if !self.is_raw() && self.command_takes_input(item) => Route::Program,
            _ if item.payload.signal_key().is_some()
                && self.has_passed(item.since + RAW_PROGRAM_WAIT) =>
            {
                Route::Program
            }
            _ => Route::Soon,
        }
    }

    fn is_starting(&mut self) -> bool {
        let Some(limit) = self.outbox.starting_until else { return false };
        let busy = self.activity().is_none_or(|activity| activity == Activity::Busy);
        let starting = busy && !self.has_passed(limit);
        self.outbox.starting_until = starting.then_some(limit);
        starting
    }

    /// Whether input sent now would go to the running command, not lie in wait for the shell.
    fn command_takes_input(&mut self, item: &Item) -> bool {
        if item.payload.signal_key().is_some() || self.idle_reader(EVENT_LOOP_SILENCE).is_some() {
            return true;
        }
        if self.activity() == Some(Activity::Unknown) {
            // Typed ahead, a tab would make the shell complete.
            let survives = !matches!(&item.payload, Payload::Submit(text) if text.contains('\t'));
            let starting = self.tracker.phase() == Phase::Starting;
            return self.tracker.feeds_a_raw_program()
                || (self.is_silent_for(GUESS_SILENCE)
                    && ((survives && !starting) || self.seems_to_ask()));
        }
        let is_shell =
            |pid| self.tracked_shells.iter().any(|&(shell, _)| shell == pid) || pid == self.pid;
        self.is_raw()
            && !self.pty.foreground().is_none_or(is_shell)
            && self.has_passed(item.since + RAW_PROGRAM_WAIT)
    }

    /// In line mode the terminal driver drops the end of a long line without a word.
    fn overlong_line(&self, payload: &Payload) -> Option<Error> {
        let limit = self.pty.discipline()?.line_limit?;
        let chunks: Vec<&[u8]> = match payload {
            Payload::Paste(text) | Payload::Submit(text) | Payload::Exec(text) => {
                vec![text.as_bytes()]
            }
            Payload::Raw(chunks) => chunks
                .iter()
                .map(|chunk| match chunk {
                    Chunk::Bytes(bytes) => &bytes[..],
                    Chunk::Key(_) => b"\n",
                })
                .collect(),
        };
        let (mut length, mut longest) = (self.outbox.partial_line, 0);
        for &byte in chunks.into_iter().flatten() {
            length = if ends_line(byte) { 0 } else { length + 1 };
            longest = longest.max(length);
        }
        (longest > limit).then(|| {
            self.failure(format!(
                "a line of {longest} bytes would be cut, so nothing was sent: the terminal is in line mode, \
                 where the limit is {limit} bytes (a buffer of {})",
                limit + 1
            ))
            .with_hint("send shorter lines, or pass the text in a file")
        })
    }

    fn chunks(&mut self, payload: Payload, to_shell: bool) -> Result<Vec<Chunk>> {
        let pasting = self.terminal.modes().bracketed_paste;
        let echoes = !self.asks_for_secret();
        // Only the shell's editor is sure to go on reading until a line ends.
        let still_editing = self.outbox.reader_is_known || self.tracker.line() != Line::Unchecked;
        self.outbox.reader_is_known =
            to_shell || (self.tracker.phase() == Phase::Prompt && still_editing);
        if payload.signal_key() == Some('c') {
            self.tracker.interrupted();
        }
        let (chunks, echo, is_line) = match payload {
            Payload::Submit(text) if to_shell && is_plain(&text) => {
                return self.command(&text, false);
            }
            Payload::Exec(text) => return self.command(&text, true),
            Payload::Submit(text) => {
                // One line is typed, because to vim a pasted ":wq" is text.
                let chunk = if pasting && text.contains(['\n', '\t']) {
                    bracket(&text)?
                } else {
                    text.clone()
                };
                (vec![chunk.into(), Chunk::ENTER], text, true)
            }
            Payload::Paste(text) if pasting => (vec![bracket(&text)?.into()], text, false),
            Payload::Paste(text) => {
                (vec![text.replace("\r\n", "\r").replace('\n', "\r").into()], text, false)
            }
            Payload::Raw(chunks) => {
                let echo = self.echo_of(&chunks);
                (chunks, echo, false)
            }
        };
        let has_return = is_line || echo.contains(['\r', '\n']);
        self.tracker.typed(has_return, self.is_raw(), &self.terminal);
        self.news.input_sent(&self.terminal, if echoes { &echo } else { "" });
        if is_line && echoes {
            self.news.line_sent(&self.terminal);
        }
        Ok(chunks)
    }

    fn echo_of(&self, chunks: &[Chunk]) -> String {
        let text = |chunk: &Chunk| match chunk {
            Chunk::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
            Chunk::Key(key) => crate::term::encode_key(*key, Default::default()),
        };
        chunks.iter().map(text).collect()
    }

    /// The chunks that put `text` into the shell's line editor intact, and accept it.
    fn command(&mut self, text: &str, exec: bool) -> Result<Vec<Chunk>> {
        let text = text.replace("\r\n", "\n");
        let text = text.trim_end_matches('\n');
        let traits = self.tracker.shell().map(Traits::of);
        let pasting = self.terminal.modes().bracketed_paste;
        let mut typed = String::new();
        match traits.map(|traits| traits.exec_signal).filter(|_| exec && !sets_pager_to_cat(text)) {
            // With line editing off, the key would be part of the command.
            Some(ExecSignal::Key(key)) => typed.extend(self.is_raw().then_some(key)),
            Some(ExecSignal::File) => self.files.flag_exec()?,
            Some(ExecSignal::None) | None => {}
        }
        match traits.map(|traits| traits.transport) {
            _ if text.is_empty() => {}
            Some(Transport::File(key)) => {
                self.files.write_line(text)?;
                typed += key;
            }
            Some(Transport::PasteWithoutTabs(stand_in, key)) if pasting && text.contains('\t') => {
                typed += &bracket(&text.replace('\t', &stand_in.to_string()))?;
                typed.push(key);
            }
            Some(_) if pasting => typed += &bracket(text)?,
            None if pasting && text.contains(['\n', '\t']) => typed += &bracket(text)?,
            Some(Transport::PasteOrQuote) if self.is_raw() => {
                typed += &text.replace('\t', "\x16\t").replace('\n', "\x16\n");
            }
            _ => {
                self.overlong_line(&Payload::Submit(text.into())).map_or(Ok(()), Err)?;
                typed += &text.replace('\n', "\r");
            }
        }
        self.tracker.submitted(text, &self.terminal);
        if text.contains('\n') && !pasting && traits.is_none_or(|t| t.transport == Transport::Paste)
        {
            // Each line will be a command of its own.
            self.tracker.typed(false, false, &self.terminal);
        }
        self.news.input_sent(&self.terminal, text);
        self.last_input = Instant::now();
        Ok(match traits {
            // These editors take Enter straight after a paste, which saves a round trip.
            Some(traits) if traits.takes_return_at_once => vec![(typed + "\r").into()],
            Some(Traits { accept_paste: Some(key), .. }) if pasting => {
                vec![typed.into(), key.to_owned().into()]
            }
            _ => vec![typed.into(), Chunk::ENTER],
        })
    }
}

/// Whether text is a command line, rather than keys for the line editor.
pub fn is_plain(text: &str) -> bool {
    !text.replace("\r\n", "").contains(|c: char| c.is_ascii_control() && c != '\n' && c != '\t')
}

/// The scripts could not tell that from their own setting, and would undo it.
fn sets_pager_to_cat(command: &str) -> bool {
    command
        .split("PAGER")
        .skip(1)
        .any(|rest| rest.trim_start_matches([' ', '=', '\'', '"']).starts_with("cat"))
}

fn bracket(text: &str) -> Result<String> {
    if text.contains(PASTE_END) {
        return Err(Error::usage("the text holds ESC[201~, which would end the paste early")
            .with_hint("use `write` to send raw bytes"));
    }
    Ok(format!("{PASTE_START}{text}{PASTE_END}"))
}
