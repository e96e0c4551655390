//! Waiting for what was submitted, and judging its result.

use std::borrow::Cow;
use std::time::Duration;

use super::{Call, timed_out};
use crate::engine::session::Session;
use crate::engine::session::commands::{Command, Output, Phase};
use crate::engine::session::readiness::EVENT_LOOP_SILENCE;
use crate::protocol::{Condition, Error, Result, Timeout, TimeoutClass, quote};
use crate::support::pattern::compile;

pub const INTEGRATE_HINT: &str = "`integrate` turns tracking on in a nested bash, zsh or fish";
/// How much of a command's output a failure shows.
const SHOWN_BYTES: usize = 2000;

impl Session {
    /// Whether everything submitted has finished. An error if it never will.
    fn commands_done(&mut self) -> Result<bool> {
        if self.exit.is_some() {
            return self.outbox.lost.take().map_or(Ok(true), Err);
        }
        if !self.outbox.is_empty() {
            return Ok(false);
        }
        if let Some(error) = self.outbox.lost.take() {
            return Err(error);
        }
        let at_rest = self.shell_is_at_rest();
        match self.tracker.phase() {
            Phase::Continuation if at_rest => Err(self
                .failure("the command is incomplete: the shell is waiting for the rest of the line")
                .with_hint("`submit` the rest, or cancel it with `press Ctrl+C`")),
            Phase::Prompt if at_rest && self.tracker.has_unsent_line() => Err(self
                .failure("the shell never started a command: text was typed at the prompt, but not submitted")
                .with_hint("`press Enter` runs it")),
            Phase::Prompt => Ok(at_rest),
            Phase::Starting | Phase::Running | Phase::Untracked => match self.untracked_prompt() {
                Some(message) => Err(self.failure(message).with_hint(INTEGRATE_HINT)),
                None => Ok(false),
            },
            _ => Ok(false),
        }
    }

    pub(super) fn describe_running(&self) -> String {
        match self.tracker.current().and_then(|command| command.line.as_deref()) {
            Some(line) => format!("{} is still running", quote(line)),
            None if self.tracker.phase() == Phase::Starting => {
                "the shell is still running its rc files".into()
            }
            None if self.tracker.phase() == Phase::Untracked => {
                "the program is still running".into()
            }
            None => "the command is still running".into(),
        }
    }

    /// The status of the program once it has exited, or else of the latest command once it has ended.
    pub(super) fn last_exit_code(&self) -> Option<i64> {
        match self.exit {
            Some(status) => Some(status.code),
            None if self.outbox.holds_commands() => None,
            None => self.tracker.latest()?.exit_code,
        }
    }

    pub(super) fn output_of<'a>(&self, command: &'a Command) -> Result<Cow<'a, Output>> {
        self.tracker.output(command, &self.terminal).ok_or_else(|| {
            Error::assertion(format!("the output of command {} is no longer kept", command.number))
                .with_hint("`get-recording` still has it")
        })
    }

    fn nothing_has_run(&self) -> Error {
        match self.tracker.phase() {
            Phase::Untracked => self
                .failure("no command has run: this program marks no commands")
                .with_hint("`expect text --full` looks at all that it printed"),
            _ => self.failure("no command has run in this session"),
        }
    }
}

impl Call {
    /// Waits until everything submitted has finished, then lets `judge` look at the result.
    pub(super) async fn after_commands(
        &self,
        timeout: Timeout,
        judge: impl Fn(&Session) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let timeout: Duration = self.timeout(TimeoutClass::Command, timeout);
        let mut asking = false;
        let check = move |session: &mut Session, expired| {
            if session.commands_done()? {
                return judge(session).map(Some);
            }
            if session.activity().is_some() {
                asking = session.wants_input(EVENT_LOOP_SILENCE).is_some();
            }
            let waiting = if asking { ", and waits for input" } else { "" };
            match expired {
                true => Err(session.failure(format!(
                    "{}: {}{waiting}",
                    timed_out(timeout),
                    session.describe_running()
                ))),
                false => Ok(None),
            }
        };
        self.session.until(timeout, check).await
    }

    pub(super) async fn expect_exit_code(&self, wanted: i64, timeout: Timeout) -> Result<()> {
        let judge = move |session: &Session| {
            let got = match (session.exit, session.last_exit_code()) {
                (_, Some(code)) if code == wanted => return Ok(()),
                (Some(status), _) => status.to_string(),
                (None, Some(code)) => code.to_string(),
                (None, None) if session.tracker.latest().is_none() => {
                    return Err(session.nothing_has_run());
                }
                (None, None) => "none: the shell did not report one".into(),
            };
            Err(session.failure(format!("expected exit code {wanted}, got {got}")))
        };
        self.after_commands(timeout, judge).await
    }

    pub(super) async fn expect_output(&self, condition: Condition) -> Result<()> {
        let Condition { text, syntax, not, timeout } = condition;
        let pattern = compile(&text, syntax)?;
        let judge = move |session: &Session| {
            let command = session.tracker.latest().ok_or_else(|| session.nothing_has_run())?;
            let output = session.output_of(command)?;
            let problem = match (output.parts().iter().any(|part| pattern.is_match(part)), not) {
                (true, false) => return Ok(()),
                (true, true) => "holds",
                (false, _) if output.gap.is_some() => {
                    "is too long to be kept whole, and the rest lacks"
                }
                (false, true) => return Ok(()),
                (false, false) => "does not hold",
            };
            let mut shown = output.into_owned();
            shown.cut_to(SHOWN_BYTES);
            Err(session.failure(format!(
                "the output {problem} {}; got {:?}",
                quote(&text),
                shown.render("")
            )))
        };
        self.after_commands(timeout, judge).await
    }
}
