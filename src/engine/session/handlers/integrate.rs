//! `integrate`: types our script into whatever shell is at the prompt.

use std::time::Duration;

use serde_json::json;

use super::{Call, timed_out};
use crate::engine::session::Session;
use crate::engine::session::input::Payload;
use crate::engine::session::readiness::Settled;
use crate::engine::shell::{self, Foreground};
use crate::protocol::{Answer, Error, Integrate, Reply, Result, Shell, TimeoutClass};
use crate::sys;
use crate::term::Page;

impl Call {
    pub(super) async fn integrate(&self, request: Integrate) -> Reply {
        let timeout = self.timeout(TimeoutClass::Text, request.timeout);
        let (nonce, tracked) = self
            .session
            .until(timeout, move |session, expired| session.find_prompt(expired, timeout))
            .await?;
        if let Some(shell) = tracked {
            let note = Some("this prompt is tracked already".into());
            return Ok(Answer::from(json!({ "shell": shell })).with_note(note));
        }
        let shell = match request.shell {
            Some(shell) => shell,
            None => {
                let answer = self.ask(shell::remote::question(&nonce), timeout).await?;
                let unknown =
                    || Error::assertion("the shell at the prompt is not bash, zsh or fish");
                let shell = shell::remote::identify(&answer).ok_or_else(unknown)?;
                let prompt_again = |session: &mut Session, expired: bool| {
                    Ok((session.settled().is_some() || expired).then_some(()))
                };
                self.session.until(timeout, prompt_again).await?;
                shell
            }
        };
        let (loader, script) = shell::remote::installation(shell, &nonce)?;
        self.ask(loader, timeout).await?;
        let install = move |session: &mut Session| {
            session.tracker.hand_over(shell, &session.terminal);
            session.push_at_once(script)
        };
        self.session.with(install).await?;
        let check = move |session: &mut Session, expired: bool| {
            session.require_running()?;
            if session.is_ready() {
                session.note_tracked_shell();
                return Ok(Some(json!({ "shell": shell }).into()));
            }
            if expired {
                Err(session.failure(format!("{} waiting for a tracked prompt", timed_out(timeout))))
            } else {
                Ok(None)
            }
        };
        self.session.until(timeout, check).await
    }

    /// Submits a line that answers with a mark, and returns the answer.
    async fn ask(&self, line: String, timeout: Duration) -> Result<String> {
        self.session.with(|session| Ok(session.tracker.handshake.take())).await?;
        self.send(Payload::Submit(line), timeout).await?;
        let check = move |session: &mut Session, expired: bool| {
            session.require_running()?;
            match session.tracker.handshake.take() {
                None if expired => Err(session
                    .failure(format!("{}: no bash, zsh or fish answered", timed_out(timeout)))
                    .with_hint("the far side needs sh, stty and head; tmux and screen do not pass marks on")),
                answer => Ok(answer),
            }
        };
        self.session.until(timeout, check).await
    }
}

impl Session {
    /// Waits for a prompt to type at. Gives the nonce, and the shell if it is tracked already.
    fn find_prompt(
        &mut self,
        expired: bool,
        timeout: Duration,
    ) -> Result<Option<(String, Option<Shell>)>> {
        self.require_running()?;
        let tracked = match self.settled() {
            Some(Settled::Prompt) => self.tracker.shell(),
            Some(_) => None,
            None if expired => {
                return Err(self.failure(format!("{} waiting for a prompt", timed_out(timeout))));
            }
            None => return Ok(None),
        };
        let argv = self.pty.foreground().map(sys::command_line).unwrap_or_default();
        let is_other_program = !argv.is_empty()
            && Foreground::of(&argv) == Foreground::Other
            && !self.is_nested_shell();
        if tracked.is_none()
            && (is_other_program
                || self.asks_for_secret()
                || self.terminal.cursor().page == Page::Alternate)
        {
            return Err(self.failure("no shell is at its prompt, so nothing was typed"));
        }
        Ok(Some((self.tracker.nonce().into(), tracked)))
    }
}
