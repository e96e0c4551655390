//! Waits and assertions on the screen and the program.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::{Call, timed_out};
use crate::engine::session::Session;
use crate::engine::session::locate::{Finder, MAX_MATCHES};
use crate::protocol::{
    Answer, Condition, Expect, Reply, Result, TextCondition, Timeout, TimeoutClass, Wait, millis,
    quote,
};
use crate::support::pattern::compile;
use crate::sys::Activity;
use crate::term::Screen;

/// How long a program that is at work, and has not yet shown anything for it, is given.
pub const WORK_GRACE: Duration = Duration::from_secs(1);

impl Session {
    /// The failure for a condition that does not hold, once it is clear that it will not.
    fn unmet<T>(
        &self,
        expired: Option<Duration>,
        problem: impl FnOnce() -> String,
    ) -> Result<Option<T>> {
        match (self.exit, expired) {
            (Some(status), _) => Err(self.failure(format!(
                "the program has exited with status {status}, and {}",
                problem()
            ))),
            (None, Some(timeout)) => {
                Err(self.failure(format!("{}: {}", timed_out(timeout), problem())))
            }
            (None, None) => Ok(None),
        }
    }

    /// Whether the program is in the middle of drawing, or of getting ready to.
    pub(super) fn is_at_work(&mut self) -> bool {
        self.exit.is_none()
            && (self.update.is_some()
                || self.activity().is_none_or(|activity| activity == Activity::Busy))
    }
}

impl Call {
    pub(super) async fn wait(&self, request: Wait) -> Reply {
        match request {
            Wait::Text(condition) => self.text(condition, false).await?,
            Wait::Title(condition) => self.title(condition).await?,
            Wait::Idle { quiet, timeout } => self.idle(millis(quiet), timeout).await?,
            Wait::Command(timeout) => self.after_commands(timeout, |_| Ok(())).await?,
            Wait::Input(timeout) => return self.wait_input(timeout).await,
            Wait::Exit(timeout) => self.wait_exit(timeout).await?,
            Wait::Ready(timeout) => self.ready(timeout).await?,
        }
        Ok(Answer::default())
    }

    pub(super) async fn expect(&self, request: Expect) -> Reply {
        match request {
            Expect::Text { condition, no_strict } => self.text(condition, !no_strict).await?,
            Expect::Title(condition) => self.title(condition).await?,
            Expect::ExitCode { code, timeout } => self.expect_exit_code(code, timeout).await?,
            Expect::Output(condition) => self.expect_output(condition).await?,
        }
        Ok(Answer::default())
    }

    async fn text(&self, condition: TextCondition, strict: bool) -> Result<()> {
        let TextCondition { search, not, timeout } = condition;
        let timeout = self.timeout(TimeoutClass::Text, timeout);
        let finder = Finder::new(search)?;
        let check = move |session: &mut Session, expired: bool| {
            let found = finder.find_output(session)?;
            let problem = match (found.matches.len(), not, found.mismatch) {
                (0, true, _) | (1, false, _) => return Ok(Some(())),
                (2.., false, _) if !strict => return Ok(Some(())),
                (_, true, _) => "is still there".into(),
                (0, false, None) => "was not found".into(),
                (0, false, Some(mismatch)) => format!("is there, but {mismatch}"),
                (count, false, _) if count > MAX_MATCHES => {
                    format!("has over {MAX_MATCHES} matches, and strict mode wants one")
                }
                (count, false, _) => format!(
                    "has {count} matches, and strict mode wants one (see --no-strict and --nth)"
                ),
            };
            session.unmet(expired.then_some(timeout), || {
                format!("{} {problem}", quote(&finder.search.text))
            })
        };
        self.session.until(timeout, check).await
    }

    async fn title(&self, condition: Condition) -> Result<()> {
        let Condition { text, syntax, not, timeout } = condition;
        let (pattern, timeout) =
            (compile(&text, syntax)?, self.timeout(TimeoutClass::Text, timeout));
        let check = move |session: &mut Session, expired: bool| {
            let title = session.terminal.title();
            if title.is_some_and(|title| pattern.is_match(title)) != not {
                return Ok(Some(()));
            }
            let verb = if not { "still holds" } else { "does not hold" };
            let title = title.map_or("(none)".into(), quote);
            session.unmet(expired.then_some(timeout), || {
                format!("the title {title} {verb} {}", quote(&text))
            })
        };
        self.session.until(timeout, check).await
    }

    async fn idle(&self, quiet: Duration, timeout: Timeout) -> Result<()> {
        let timeout = self.timeout(TimeoutClass::Idle, timeout);
        // A program that repaints the same screen is idle too, so screens are compared.
        let mut last: Option<(Screen, Instant)> = None;
        let check = move |session: &mut Session, expired: bool| {
            let screen = session.terminal.view().screen.into_owned();
            last.take_if(|(seen, _)| *seen != screen);
            let changed = last.get_or_insert((screen, session.last_output)).1;
            let input = session.last_input;
            let still = session.has_passed(changed.max(input) + quiet) && session.update.is_none();
            let unanswered = still
                && session.last_output <= input
                && !expired
                && !session.has_passed(input + quiet + WORK_GRACE);
            if session.exit.is_some() || (still && !(unanswered && session.is_at_work())) {
                return Ok(Some(()));
            }
            let problem =
                || format!("the screen did not stay the same for {} ms", quiet.as_millis());
            session.unmet(expired.then_some(timeout), problem)
        };
        self.session.until(timeout, check).await
    }

    pub(super) async fn wait_exit(&self, timeout: Timeout) -> Result<()> {
        let timeout = self.timeout(TimeoutClass::Exit, timeout);
        let check = move |session: &mut Session, expired: bool| match session.exit {
            Some(_) => Ok(Some(())),
            None => {
                session.unmet(expired.then_some(timeout), || "the program is still running".into())
            }
        };
        self.session.until(timeout, check).await
    }

    async fn ready(&self, timeout: Timeout) -> Result<()> {
        let timeout = self.timeout(TimeoutClass::Ready, timeout);
        let check = move |session: &mut Session, expired: bool| match session.is_ready() {
            true => Ok(Some(())),
            false => session.unmet(expired.then_some(timeout), || "there is no prompt".into()),
        };
        self.session.until(timeout, check).await
    }

    async fn wait_input(&self, timeout: Timeout) -> Reply {
        let timeout = self.timeout(TimeoutClass::Command, timeout);
        let check = move |session: &mut Session, expired: bool| match session.settled() {
            Some(settled) => {
                Ok(Some(json!({ "settled": settled, "secret": session.asks_for_secret() }).into()))
            }
            None => session.unmet(expired.then_some(timeout), || {
                format!("the program {}", session.not_waiting())
            }),
        };
        self.session.until(timeout, check).await
    }
}
