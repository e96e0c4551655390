//! `integrate`: types our script into whatever shell is at the prompt.

use std::time::Duration;

use shell_use_protocol::{
    Code, Handle, Integrate, Integrated, Result, Settled, Shell, TimeLimit, WithNote,
};
use shell_use_term::Page;

use super::handler::{SessionHandler, timed_out};
use crate::session::input::Payload;
use crate::session::state::Session;
use crate::session::status::Readiness;
use crate::shell::remote::Installation;
use crate::shell::{self, Foreground};

impl Handle<Integrate> for SessionHandler {
    async fn handle(&self, request: Integrate) -> Result<WithNote<Integrated>> {
        let timeout = request.time_limit(&self.timeouts);
        let find = move |session: &mut Session, expired| {
            find_prompt(session.readiness(), expired, timeout)
        };
        let (nonce, tracked) = self.session.until(timeout, find).await?;
        if let Some(shell) = tracked {
            let note = Some("this prompt is tracked already".into());
            return Ok(WithNote { data: Integrated { shell }, note });
        }
        let shell = match request.shell {
            Some(shell) => shell,
            None => {
                let answer = self.ask(shell::remote::identity_query(&nonce), timeout).await?;
                let unknown =
                    || Code::NotTracked.error("the shell at the prompt is not bash, zsh or fish");
                let shell = shell::remote::identify(&answer).ok_or_else(unknown)?;
                let prompt_again = |session: &mut Session, expired: bool| {
                    Ok((session.readiness().settled().is_some() || expired).then_some(()))
                };
                self.session.until(timeout, prompt_again).await?;
                shell
            }
        };
        let own_nonce = self.session.with(|session| Ok(session.commands.new_nonce())).await?;
        // A full disk must not keep a shell from being tracked.
        let variables = self.session.files.variables_path().unwrap_or_default();
        let Installation { loader, script, repair } =
            shell::remote::installation(shell, &own_nonce, &nonce, &variables)?;
        let is_same_shell = self.ask(loader, timeout).await? == nonce;
        let install = move |session: &mut Session| {
            let host = session.current_job();
            let pid = session.process.io().foreground().filter(|_| session.process.runs_a_child());
            let script = if is_same_shell {
                session.commands.start_again(&session.terminal);
                repair
            } else {
                session.commands.hand_over(shell, own_nonce, pid, &session.terminal);
                script
            };
            // Its record is closed, but it has not ended.
            session.publish_events();
            session.events.note_reported(|job| job == host);
            session.left_running = None;
            session.place.note_tracked_shell();
            session
                .process
                .require_running(&session.terminal)
                .map(|()| session.input.push_at_once(script, session.timer.now()))
        };
        self.session.with(install).await?;
        let check = move |session: &mut Session, expired: bool| {
            session.process.require_running(&session.terminal)?;
            if session.readiness().is_ready() {
                session.process.note_tracked_shell();
                return Ok(Some(WithNote { data: Integrated { shell }, note: None }));
            }
            if expired {
                Err(session.terminal.failure(
                    Code::Timeout,
                    format!("{} waiting for a tracked prompt", timed_out(timeout)),
                ))
            } else {
                Ok(None)
            }
        };
        self.session.until(timeout, check).await
    }
}

impl SessionHandler {
    /// Submits a line that answers with a mark, and returns the answer.
    async fn ask(&self, line: String, timeout: Duration) -> Result<String> {
        self.session.with(|session| Ok(session.commands.take_handshake())).await?;
        self.send(Payload::Submit(line), timeout).await?;
        let check = move |session: &mut Session, expired: bool| {
            session.process.require_running(&session.terminal)?;
            match session.commands.take_handshake() {
                None if expired => Err(session
                    .terminal
                    .failure(
                        Code::Timeout,
                        format!("{}: no bash, zsh or fish answered", timed_out(timeout)),
                    )
                    .with_hint(
                        "the shell's machine needs sh, stty and head; tracking does not work \
                         through tmux or screen",
                    )),
                answer => Ok(answer),
            }
        };
        self.session.until(timeout, check).await
    }
}

/// Waits for a prompt to type at. Gives the nonce, and the shell if it is tracked already.
fn find_prompt(
    now: Readiness,
    expired: bool,
    timeout: Duration,
) -> Result<Option<(String, Option<Shell>)>> {
    now.process.require_running(now.terminal)?;
    let tracked = match now.settled().map(|it| it.settled) {
        Some(Settled::Prompt) => now.commands.shell(),
        Some(_) => None,
        None if expired => {
            return Err(now
                .terminal
                .failure(Code::Timeout, format!("{} waiting for a prompt", timed_out(timeout))));
        }
        None => return Ok(None),
    };
    let argv = now
        .process
        .io()
        .foreground()
        .map(|pid| now.process.io().command_line(pid))
        .unwrap_or_default();
    let is_other_program = !argv.is_empty()
        && Foreground::of(&argv) == Foreground::Other
        && !shell::hosts_a_shell(&argv, &now.terminal.cursor_line())
        && !now.is_nested_shell();
    if tracked.is_none()
        && (is_other_program
            || now.process.is_echo_off()
            || now.terminal.cursor().page == Page::Alternate)
    {
        return Err(now
            .terminal
            .failure(Code::NotRun, "no shell is at its prompt, so nothing was typed"));
    }
    Ok(Some((now.commands.nonce().into(), tracked)))
}
