//! Waiting for what was submitted, and judging its result.

use std::time::Duration;

use shell_use_protocol::{Code, Condition, Error, Result, quote};
use shell_use_support::pattern::compile;

use super::handler::{SessionHandler, timed_out};
use crate::classifier::Policy;
use crate::session::commands::{Phase, Tracker};
use crate::session::output::{OutputSearch, SearchResult, off_the_workers};
use crate::session::state::Session;
use crate::session::status::Readiness;
use crate::session::terminal::SessionTerminal;

pub const INTEGRATE_HINT: &str = "`integrate` turns tracking on in a nested bash, zsh or fish";

/// Whether everything that was sent has finished. An error if it never will.
fn commands_are_done(now: Readiness) -> Result<bool> {
    if let Some(obstacle) = now.startup_obstacle().filter(|obstacle| !obstacle.is_question) {
        return Err(now.terminal.failure(Code::NotTracked, obstacle.message));
    }
    let at_rest = now.shell_is_at_rest();
    let (code, message, hint) = match now.commands.phase() {
        _ if now.process.has_exited() => return Ok(true),
        Phase::Continuation if at_rest => (
            Code::IncompleteCommand,
            "the command is incomplete: the shell is waiting for the rest of the line".into(),
            "`submit` the rest, or cancel it with `press Ctrl+C`",
        ),
        Phase::Prompt if at_rest && now.commands.has_unsent_line() => (
            Code::NoCommand,
            "the shell never started a command: text was typed at the prompt, but not submitted"
                .into(),
            "`press Enter` runs it",
        ),
        phase => match phase.runs_a_program().then(|| now.untracked_prompt()).flatten() {
            Some(message) => (Code::NotTracked, message, INTEGRATE_HINT),
            None => return Ok(phase == Phase::Prompt && at_rest),
        },
    };
    Err(now.terminal.failure(code, message).with_hint(hint))
}

fn nothing_has_run(commands: &Tracker, terminal: &SessionTerminal) -> Error {
    match commands.phase() {
        Phase::Untracked => terminal
            .failure(
                Code::NoCommand,
                "no command has run: this session's program is not a shell with command tracking",
            )
            .with_hint("use `expect text --full` to check everything that it printed"),
        _ => terminal.failure(Code::NoCommand, "no command has run in this session"),
    }
}

impl SessionHandler {
    /// Waits until everything submitted has finished, then lets `judge` look at the result.
    pub(super) async fn after_commands<T: Send + 'static>(
        &self,
        timeout: Duration,
        judge: impl Fn(&Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let check = move |session: &mut Session, expired: bool| {
            if session.process.has_exited() || session.input.is_empty() {
                session.input.check_lost()?;
                if commands_are_done(session.readiness())? {
                    session.input.set_question(None);
                    session.events.note_reported(|_| true);
                    return judge(session).map(Some);
                }
            }
            // Keeps the probe going, so that a timeout can say what the program was doing.
            session.process.activity();
            if !expired {
                return Ok(None);
            }
            let doing = session.readiness().doing(&Policy::QUESTION);
            let running = session.commands.describe_running();
            let message = format!("{}: {running}, and {doing}", timed_out(timeout));
            Err(session.terminal.failure(Code::Timeout, message))
        };
        self.session.until(timeout, check).await
    }

    pub(super) async fn expect_exit_code(&self, wanted: i64, timeout: Duration) -> Result<()> {
        let judge = move |session: &Session| {
            let got = match (session.process.exit(), session.last_exit_code()) {
                (_, Some(code)) if code == wanted => return Ok(()),
                (Some(status), _) => status.to_string(),
                (None, Some(code)) => code.to_string(),
                (None, None) if session.commands.latest().is_none() => {
                    return Err(nothing_has_run(&session.commands, &session.terminal));
                }
                (None, None) => "none: the shell did not report one".into(),
            };
            Err(session
                .terminal
                .failure(Code::NotMet, format!("expected exit code {wanted}, got {got}")))
        };
        self.after_commands(timeout, judge).await
    }

    pub(super) async fn expect_output(
        &self,
        condition: Condition,
        timeout: Duration,
    ) -> Result<()> {
        let Condition { mut text, mut syntax, not, .. } = condition;
        if self.names_a_secret(&text) {
            self.after_commands(timeout, |_| Ok(())).await?;
        }
        self.match_masked(&mut text, &mut syntax, not).await?;
        let pattern = compile(&text, syntax)?;
        let take = |session: &Session| {
            let Session { commands, terminal, .. } = session;
            let command = commands.latest().ok_or_else(|| nothing_has_run(commands, terminal))?;
            Ok((session.output_of(command), terminal.text()))
        };
        let (output, screen) = self.after_commands(timeout, take).await?;
        let (result, shown) = off_the_workers(move || OutputSearch::run(&output, &pattern)).await;
        let error = match result {
            SearchResult::Unknown(why) => Code::OutputDropped
                .error(format!("cannot tell whether the output contains {}: {why}", quote(&text))),
            _ if (result == SearchResult::Found) != not => return Ok(()),
            _ => {
                let problem = if not { "contains" } else { "does not contain" };
                Code::NotMet.error(format!("the output {problem} {}; got {shown:?}", quote(&text)))
            }
        };
        Err(error.with_screen(screen))
    }
}
