//! Sending text and keys.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use shell_use_protocol::{
    Code, Error, ErrorData, FocusChange, Handle, Input, InputResult, Mouse, Result, SendInput,
    TimeLimit, WithNote, millis,
};
use shell_use_term::{KeyToken, Modes};

use super::handler::{FOREVER, SessionHandler};
use super::reply_output::with_output;
use super::settle::InputFollower;
use crate::classifier::timing::SECOND;
use crate::session::commands::Phase;
use crate::session::input::{Chunk, Payload, Receipt, SendStatus};
use crate::session::output_watcher::OutputWatcher;
use crate::session::place::ShellLoss;
use crate::session::state::Session;

/// How long `submit` gives the shell to take the line before it returns anyway.
const ACCEPT_TIMEOUT: Duration = Duration::from_secs(2);

impl Handle<SendInput> for SessionHandler {
    async fn handle(&self, request: SendInput) -> Result<WithNote<Option<InputResult>>> {
        let waits = request.waits();
        let time_limit = request.time_limit(&self.timeouts);
        let timeout = request.delivery_limit(&self.timeouts);
        let SendInput { input, options, patterns } = request;
        let mut follower = InputFollower {
            options,
            timeout: time_limit,
            watcher: OutputWatcher::new(&patterns)?,
            output: self.collector(options.limit()),
            receipt: None,
            before: None,
        };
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
            Input::Focus(change) => {
                self.require_mode(|modes| modes.focus_events, "focus reports", timeout).await?;
                let report = if change == FocusChange::In { "\x1b[I" } else { "\x1b[O" };
                Payload::Raw(vec![report.to_owned().into()])
            }
            Input::Keys(tokens) => {
                if tokens
                    .iter()
                    .any(|it| matches!(it, KeyToken::Key(key) if key.kitty_modifiers != 0))
                {
                    let name = "the kitty keyboard protocol, which that modifier needs";
                    self.require_mode(Modes::has_kitty_keys, name, timeout).await?;
                }
                let chunk = |token| match token {
                    KeyToken::Key(key) => Chunk::Key(key),
                    KeyToken::Text(text) => text.into(),
                };
                Payload::Raw(tokens.into_iter().map(chunk).collect())
            }
            Input::Mouse(mouse) => Payload::Raw(self.mouse_events(*mouse, timeout).await?),
            Input::Nothing => return self.settle(follower).await,
        };
        if waits {
            let screen = |session: &mut Session| Ok(session.terminal.view().screen.into_owned());
            follower.before = Some(self.session.with(screen).await?);
        }
        let receipt = self.send(payload, timeout).await?;
        if waits {
            let follower = InputFollower { receipt: Some(receipt.clone()), ..follower };
            let WithNote { data, note } = self.settle(follower).await?;
            return Ok(WithNote::joining(data, [receipt.note(), note]));
        }
        if is_line && matches!(receipt.status(), SendStatus::Sent) {
            // So that a Ctrl+C in the next call meets the command, not the line editor.
            let accepted = |session: &mut Session, expired: bool| {
                let now = session.readiness();
                let pending = now.commands.phase() == Phase::Accepting && !now.shell_is_at_rest();
                Ok((expired || !pending || now.process.has_exited()).then_some(()))
            };
            self.session.until(ACCEPT_TIMEOUT, accepted).await?;
        }
        Ok(WithNote { data: None, note: receipt.note() })
    }
}

impl SessionHandler {
    /// Returns once the input has been sent or queued.
    pub(super) async fn send(&self, payload: Payload, timeout: Duration) -> Result<Receipt> {
        let (mut payload, mut receipt) = (Some(payload), Receipt::default());
        let check = move |session: &mut Session, _| {
            if let Some(payload) = payload.take() {
                let (input, to) = session.input();
                receipt = input.push(payload, timeout, &to)?;
            }
            match receipt.status() {
                SendStatus::Waiting => Ok(None),
                SendStatus::Failed(error) => Err(error),
                SendStatus::Queued | SendStatus::Sent => Ok(Some(std::mem::take(&mut receipt))),
            }
        };
        // The queue gives up on an input that makes no progress.
        self.session.until_expecting(FOREVER, timeout, check).await
    }

    async fn require_mode(
        &self,
        is_on: fn(Modes) -> bool,
        name: &'static str,
        timeout: Duration,
    ) -> Result<()> {
        let attempt = move |session: &mut Session| {
            if is_on(session.terminal.modes()) {
                return Ok(());
            }
            let message = format!("nothing was sent: the program has not turned on {name}");
            Err(session.terminal.failure(Code::InputRefused, message))
        };
        self.retry_until_settled(timeout, attempt).await
    }

    async fn mouse_events(&self, mouse: Mouse, timeout: Duration) -> Result<Vec<Chunk>> {
        let attempt =
            move |session: &mut Session| session.pointer.perform(&mouse, &session.terminal);
        self.retry_until_settled(timeout, attempt).await
    }

    /// A program that is still starting may be about to turn a mode on, or show the text to click.
    async fn retry_until_settled<T: Send + 'static>(
        &self,
        timeout: Duration,
        mut attempt: impl FnMut(&mut Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let check = move |session: &mut Session, expired: bool| {
            session.process.require_running(&session.terminal)?;
            match attempt(session) {
                Err(_) if !expired && session.readiness().settled().is_none() => Ok(None),
                result => result.map(Some),
            }
        };
        self.session.until(timeout.min(millis(SECOND)), check).await
    }

    async fn settle(&self, mut follower: InputFollower) -> Result<WithNote<Option<InputResult>>> {
        let (timeout, output) = (follower.timeout, follower.output.clone());
        let check = move |session: &mut Session, expired| {
            let Some(result) = follower.step(session, expired)? else { return Ok(None) };
            session.observe_place();
            Ok(Some((result, loss_note(session))))
        };
        let (result, note) = match self.session.until(timeout, check).await {
            Ok((result, note)) => (Ok(result), note),
            Err(error) => (Err(error), None),
        };
        Ok(WithNote { data: Some(with_output(result, output, ErrorData::Input).await?), note })
    }
}

fn loss_note(session: &Session) -> Option<String> {
    let loss = session.place.loss()?;
    Some(format!("{}; {}", loss.describe(&session.commands), ShellLoss::ADVICE))
}
