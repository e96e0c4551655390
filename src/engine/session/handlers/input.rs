//! Sending text and keys, and waiting for what comes of them.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::wait::WORK_GRACE;
use super::{Session, SessionHandler, timed_out};
use crate::engine::session::commands::{Output, Phase};
use crate::engine::session::input::{Chunk, Payload, SendStatus};
use crate::prelude::*;
use crate::term::{Page, RowSlice};

/// How long `submit` gives the shell to take the line before it returns anyway.
const ACCEPT_TIMEOUT: Duration = Duration::from_secs(2);

/// Pieces as they were printed, with soft wraps joined.
pub fn printed(slices: &[RowSlice<'_>], lost_lines: u64, limit: OutputLimit) -> (String, bool) {
    let mut text = String::new();
    for (index, slice) in slices.iter().enumerate() {
        slice.row.push_printed(&mut text, slice.cols.start);
        if !slices.get(index + 1).is_some_and(|next| slice.continues_in(next)) {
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

impl Handle<SendInput> for SessionHandler {
    async fn handle(&self, request: SendInput) -> Result<WithNote<Option<InputResult>>> {
        let SendInput { input, options } = request;
        let timeout = self.timeout(TimeoutClass::Text, options.timeout());
        let is_line = matches!(input, Input::Submit(_));
        let payload = match input {
            Input::Type(text) => Payload::Raw(vec![text.into()]),
            Input::Write(data) => {
                let bytes =
                    BASE64_STANDARD.decode(data).map_err(|e| Error::usage(e.to_string()))?;
                Payload::Raw(vec![Chunk::Bytes(bytes)])
            }
            Input::Submit(text) => Payload::Submit(text),
            Input::Paste(text) => Payload::Paste(text),
            Input::Keys(tokens) => {
                let chunk = |token| match token {
                    KeyToken::Key(key) => Chunk::Key(key),
                    KeyToken::Text(text) => text.into(),
                };
                Payload::Raw(tokens.into_iter().map(chunk).collect())
            }
            Input::Mouse(mouse) => Payload::Raw(self.mouse_events(*mouse, timeout).await?),
            Input::Nothing => {
                return Ok(WithNote { data: Some(self.settle(0, options).await?), note: None });
            }
        };
        let (first_command, status, note) = self.send(payload, timeout).await?;
        if options.wait {
            return Ok(WithNote { data: Some(self.settle(first_command, options).await?), note });
        }
        if is_line && status == SendStatus::Sent {
            // So that a Ctrl+C in the next call meets the command, not the line editor.
            let accepted = |session: &mut Session, expired: bool| {
                let mut now = session.readiness();
                let pending = now.commands.phase() == Phase::Accepting && !now.shell_is_at_rest();
                Ok((expired || !pending || now.process.has_exited()).then_some(()))
            };
            self.session.until(ACCEPT_TIMEOUT, accepted).await?;
        }
        Ok(WithNote { data: None, note })
    }
}

impl SessionHandler {
    /// Returns the number of the next command record, how far the input got, and a note for the caller.
    pub(super) async fn send(
        &self,
        payload: Payload,
        timeout: Duration,
    ) -> Result<(u64, SendStatus, Option<String>)> {
        let push = move |session: &mut Session| {
            let (input, to) = session.input();
            Ok((to.commands.next_number(), input.push(payload, timeout, &to)?))
        };
        let (first_command, pushed) = self.session.with(push).await?;
        let status = self.session.unless_closed(pushed.status.await)?;
        let note = (pushed.discarded > 0)
            .then(|| format!("Ctrl+C discarded {} queued input(s)", pushed.discarded));
        Ok((first_command, status, note))
    }

    async fn mouse_events(&self, mouse: Mouse, timeout: Duration) -> Result<Vec<Chunk>> {
        let check = move |session: &mut Session, expired: bool| {
            session.process.require_running(&session.terminal)?;
            match session.pointer.perform(&mouse, &session.terminal) {
                // A program that is still starting may be about to turn the mouse on, or show the text.
                Err(_) if !expired && session.readiness().settled().is_none() => Ok(None),
                result => result.map(Some),
            }
        };
        self.session.until(timeout.min(WORK_GRACE), check).await
    }

    async fn settle(&self, first_command: u64, options: InputOptions) -> Result<InputResult> {
        let timeout = self.timeout(TimeoutClass::Command, options.timeout());
        let check = move |session: &mut Session, expired: bool| {
            let settled = session.readiness().settled();
            if settled.is_none() && !expired {
                return Ok(None);
            }
            session.input.check_lost()?;
            let result = input_result(session, settled, first_command, options.limit());
            if settled.is_some() {
                return Ok(Some(result));
            }
            let now = session.readiness();
            let running = now.commands.describe_running();
            let message = format!("{}: {running}, and {}", timed_out(timeout), now.not_waiting());
            Err(now.terminal.failure(Code::Timeout, message).with_data(ErrorData::Input(result)))
        };
        self.session.until(timeout, check).await
    }
}

/// What has come of the last input. `first_command` is the first record that it can have made.
fn input_result(
    session: &Session,
    settled: Option<Settled>,
    first_command: u64,
    limit: OutputLimit,
) -> InputResult {
    let Session { terminal, commands, process, .. } = session;
    let view = terminal.view();
    let ended = matches!(settled, Some(Settled::Prompt | Settled::Exit));
    let command = commands.latest().filter(|command| ended && command.number >= first_command);
    let (output, truncated) = match command {
        Some(command) => commands.limited_output(command, terminal, limit),
        None => {
            let mut slices = terminal.unread().since_input(&view);
            if settled == Some(Settled::Prompt) {
                let end = commands.output_end();
                slices.retain(|slice| slice.line < end.line + u64::from(end.col > 0));
            }
            printed(&slices, terminal.unread().lost_since_input(&view), limit)
        }
    };
    InputResult {
        settled,
        output,
        truncated,
        exit_code: session.last_exit_code().filter(|_| ended),
        secret: !process.has_exited() && process.asks_for_secret(),
        alt_screen: view.screen.page() == Page::Alternate,
        text: view.text(false),
    }
}
