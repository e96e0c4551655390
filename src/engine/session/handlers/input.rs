//! Sending text and keys, and waiting for what comes of them.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Call, timed_out};
use crate::engine::session::Session;
use crate::engine::session::commands::{Output, Phase};
use crate::engine::session::input::{Chunk, Payload, Receipt};
use crate::engine::session::readiness::Settled;
use crate::protocol::{
    Answer, Delivery, Error, Input, OutputLimit, Reply, Result, Stroke, TimeoutClass,
};
use crate::term::{Page, Piece};

/// How long `submit` gives the shell to take the line before it returns anyway.
const ACCEPT_TIMEOUT: Duration = Duration::from_secs(2);

/// Pieces as they were printed, with soft wraps joined.
pub fn printed(pieces: &[Piece<'_>], lost_lines: u64, limit: OutputLimit) -> (String, bool) {
    let mut text = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        piece.row.push_printed(&mut text, piece.cols.start);
        if !pieces.get(index + 1).is_some_and(|next| piece.continues_in(next)) {
            text.push('\n');
        }
    }
    let output = Output::whole(text.trim_start_matches('\n').trim_end().into()).limited(limit);
    let truncated = output.gap.is_some() || lost_lines > 0;
    let text = output.render("; `text --full` has them");
    match lost_lines {
        0 => (text, truncated),
        lost => (format!("[… {lost} earlier lines have left the scrollback …]\n{text}"), truncated),
    }
}

impl Session {
    /// What has come of the last input. `first_command` is the first record that it can have made.
    fn aftermath(&self, settled: Option<Settled>, first_command: u64, limit: OutputLimit) -> Value {
        let view = self.terminal.view();
        let ended = matches!(settled, Some(Settled::Prompt | Settled::Exit));
        let command = self.tracker.latest().filter(|command| command.number >= first_command);
        let (output, truncated) = match command.filter(|_| ended) {
            Some(command) => self.limited_output(command, limit),
            None => {
                let mut pieces = self.news.since_input(&view);
                if settled == Some(Settled::Prompt) {
                    let end = self.tracker.output_end();
                    pieces.retain(|piece| piece.line < end.line + u64::from(end.col > 0));
                }
                printed(&pieces, self.news.lost_since_input(&view), limit)
            }
        };
        json!({
            "settled": settled,
            "output": output,
            "truncated": truncated,
            "exit_code": self.last_exit_code().filter(|_| ended),
            "secret": self.exit.is_none() && self.asks_for_secret(),
            "alt_screen": view.screen.page() == Page::Alternate,
            "text": view.text(false),
        })
    }
}

impl Call {
    pub(super) async fn input(&self, input: Input, delivery: Delivery) -> Reply {
        let patience = self.timeout(TimeoutClass::Text, delivery.timeout());
        let is_line = matches!(input, Input::Submit(_));
        let payload = match input {
            Input::Type(text) => Payload::Raw(vec![text.into()]),
            Input::Write(data) => {
                let bytes = BASE64_STANDARD
                    .decode(data)
                    .map_err(|error| Error::usage(error.to_string()))?;
                Payload::Raw(vec![Chunk::Bytes(bytes)])
            }
            Input::Submit(text) => Payload::Submit(text),
            Input::Paste(text) => Payload::Paste(text),
            Input::Keys(strokes) => {
                let chunk = |stroke| match stroke {
                    Stroke::Key(key) => Chunk::Key(key),
                    Stroke::Text(text) => text.into(),
                };
                Payload::Raw(strokes.into_iter().map(chunk).collect())
            }
            Input::Mouse(mouse) => Payload::Raw(self.mouse(*mouse, patience).await?),
            Input::Nothing => return self.settle(0, delivery).await,
        };
        let (first_command, receipt, note) = self.send(payload, patience).await?;
        if delivery.wait {
            return Ok(self.settle(first_command, delivery).await?.with_note(note));
        }
        if is_line && receipt == Receipt::Sent {
            // So that a Ctrl+C in the next call meets the command, not the line editor.
            let accepted = |session: &mut Session, expired: bool| {
                let pending =
                    session.tracker.phase() == Phase::Accepting && !session.shell_is_at_rest();
                Ok((expired || !pending || session.exit.is_some()).then_some(()))
            };
            self.session.until(ACCEPT_TIMEOUT, accepted).await?;
        }
        Ok(Answer::default().with_note(note))
    }

    /// Returns the number of the next command record, how far the input got, and a note for the caller.
    pub(super) async fn send(
        &self,
        payload: Payload,
        patience: Duration,
    ) -> Result<(u64, Receipt, Option<String>)> {
        let push = move |session: &mut Session| {
            Ok((session.tracker.next_number(), session.push_input(payload, patience)?))
        };
        let (first_command, pushed) = self.session.with(push).await?;
        let receipt = self.session.unless_closed(pushed.receipt.await)?;
        let note = (pushed.discarded > 0)
            .then(|| format!("Ctrl+C discarded {} queued input(s)", pushed.discarded));
        Ok((first_command, receipt, note))
    }

    async fn settle(&self, first_command: u64, delivery: Delivery) -> Reply {
        let timeout = self.timeout(TimeoutClass::Command, delivery.timeout());
        let check = move |session: &mut Session, expired: bool| {
            let settled = session.settled();
            if settled.is_none() && !expired {
                return Ok(None);
            }
            session.outbox.lost.take().map_or(Ok(()), Err)?;
            let data = session.aftermath(settled, first_command, delivery.limit());
            if settled.is_some() {
                return Ok(Some(data.into()));
            }
            let message = format!(
                "{}: {}, and {}",
                timed_out(timeout),
                session.describe_running(),
                session.not_waiting()
            );
            Err(session.failure(message).with_data(data))
        };
        self.session.until(timeout, check).await
    }
}
