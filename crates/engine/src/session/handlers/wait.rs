//! Waits and assertions on the screen and the program.

use std::time::Duration;

use shell_use_protocol::{
    AwaitReaction, Code, Condition, CursorCondition, Expect, Handle, InputWanted, Match, Result,
    Settled, Syntax, TerminalMode, TextCondition, TextFound, TimeLimit, Wait, WaitResult, millis,
    quote,
};
use shell_use_support::pattern::{as_regex, compile};
use shell_use_term::{Point, Screen};
use tokio::time::Instant;

use super::handler::{SessionHandler, timed_out};
use super::reaction::has_reacted;
use crate::classifier::timing::SECOND;
use crate::classifier::{Activity, Policy};
use crate::session::events::Job;
use crate::session::finder::{EchoRule, Finder, MAX_MATCHES, is_complete};
use crate::session::state::Session;
use crate::session::status::Settlement;

/// The failure for a condition that does not hold, once it is clear that it will not.
fn unmet<T>(
    session: &Session,
    expired: Option<Duration>,
    problem: impl FnOnce() -> String,
) -> Result<Option<T>> {
    let (code, cause) = match (session.process.exit(), expired) {
        (Some(status), _) => {
            (Code::ProgramExited, format!("the program has exited with status {status}, and"))
        }
        (None, Some(timeout)) => (Code::Timeout, format!("{}:", timed_out(timeout))),
        (None, None) => return Ok(None),
    };
    let is_stopped = session.process.current_activity() == Activity::Stopped;
    let advice = if is_stopped { "; it is stopped, and `signal CONT` resumes it" } else { "" };
    Err(session.terminal.failure(code, format!("{cause} {}{advice}", problem())))
}

impl Handle<Wait> for SessionHandler {
    async fn handle(&self, request: Wait) -> Result<Option<WaitResult>> {
        let timeout = request.time_limit(&self.timeouts);
        match request {
            Wait::Text(condition) => {
                return Ok(self.text(condition, false, timeout).await?.map(WaitResult::Text));
            }
            Wait::Title(condition) => self.title(condition, false, timeout).await?,
            Wait::Clipboard { text, syntax, .. } => {
                let text = self.clipboard(text.unwrap_or_default(), syntax, timeout).await?;
                let r#match = Match { text, ..Match::default() };
                return Ok(Some(WaitResult::Text(TextFound { r#match })));
            }
            Wait::Idle { quiet, .. } => self.idle(millis(quiet), timeout).await?,
            Wait::Command(_) => self.after_commands(timeout, |_| Ok(())).await?,
            Wait::Input(_) => {
                return Ok(Some(WaitResult::Input(self.wait_input(timeout).await?)));
            }
            Wait::Exit(_) => self.wait_exit(timeout).await?,
            Wait::Ready(_) => self.ready(timeout).await?,
            Wait::Detach(_) => self.wait_detach(timeout).await?,
        }
        Ok(None)
    }
}

impl Handle<Expect> for SessionHandler {
    async fn handle(&self, request: Expect) -> Result<Option<TextFound>> {
        let timeout = request.time_limit(&self.timeouts);
        match request {
            Expect::Text { condition, no_strict } => {
                return self
                    .text(TextCondition { is_assertion: true, ..condition }, !no_strict, timeout)
                    .await;
            }
            Expect::Title(condition) => self.title(condition, true, timeout).await?,
            Expect::ExitCode { code, .. } => self.expect_exit_code(code, timeout).await?,
            Expect::Output(condition) => self.expect_output(condition, timeout).await?,
            Expect::Cursor(condition) => self.cursor(condition, timeout).await?,
            Expect::Bell { not, .. } => self.bell(not, timeout).await?,
            Expect::Mode { mode, not, .. } => self.mode(mode, not, timeout).await?,
        }
        Ok(None)
    }
}

impl SessionHandler {
    async fn text(
        &self,
        condition: TextCondition,
        strict: bool,
        timeout: Duration,
    ) -> Result<Option<TextFound>> {
        let TextCondition { mut search, not, is_assertion, timeout: own_timeout } = condition;
        let named = quote(&search.text);
        if self.names_a_secret(&search.text) && not {
            self.handle(AwaitReaction { timeout: own_timeout }).await?;
        }
        self.match_masked(&mut search.text, &mut search.locator.syntax, not).await?;
        let is_stale_possible = is_assertion && !not && !search.new;
        let mut finder = Finder::new(search)?;
        let mut new = is_stale_possible.then(|| finder.clone().into_new());
        let check = move |session: &mut Session, expired: bool| {
            let in_flight = session.has_input_in_flight();
            let echo_rule = match (is_assertion, not) {
                (true, false) => EchoRule::Ignored,
                (true, true) => EchoRule::IgnoredInCommands,
                // A command that is still running may yet print what its line only names.
                (false, false) if session.commands.current().is_some() => {
                    EchoRule::IgnoredInCommands
                }
                (false, _) => EchoRule::LastResort,
            };
            let found = finder.find(&session.terminal, in_flight, echo_rule)?;
            if found.matches.is_empty() {
                // What shows after it has been missing is new.
                new.take_if(|_| !in_flight);
            }
            let problem = match (found.matches.len(), not) {
                // With a misspelt name for its place, any text would be absent.
                (0, true) if !is_assertion || found.missing_scope.is_none() => {
                    return Ok(has_reacted(session, expired).then_some(None));
                }
                (0, _) => found.why_none(),
                (count, false) if count == 1 || !strict => {
                    let first = found.matches.into_iter().next();
                    let is_new = match &mut new {
                        Some(new) => {
                            !new.find(&session.terminal, in_flight, echo_rule)?.matches.is_empty()
                        }
                        None => true,
                    };
                    let is_final = (is_new || has_reacted(session, expired))
                        && (expired || first.iter().all(|it| is_complete(it, session.readiness())));
                    return Ok(is_final.then(|| first.map(|r#match| TextFound { r#match })));
                }
                (_, true) => "is still there".into(),
                (count, false) if count > MAX_MATCHES => {
                    format!("has over {MAX_MATCHES} matches, and strict mode wants one")
                }
                (count, false) => format!(
                    "has {count} matches, and strict mode wants one (see --no-strict and --nth)"
                ),
            };
            unmet(session, expired.then_some(timeout), || format!("{named} {problem}"))
        };
        self.session.until(timeout, check).await
    }

    pub(super) fn names_a_secret(&self, text: &str) -> bool {
        self.session.secrets.mask(text) != text
    }

    /// Makes a text that holds a secret match the stars that stand for that too. Stars prove its
    /// presence only if a secret has been masked, since a password field shows them as well.
    pub(super) async fn match_masked(
        &self,
        text: &mut String,
        syntax: &mut Syntax,
        not: bool,
    ) -> Result<()> {
        let regex = as_regex(text, *syntax);
        if let Some(masked) = self.session.secrets.mask_regex(&regex)
            && (!not || self.session.with(|session| Ok(session.has_masked_output)).await?)
        {
            (*text, syntax.regex) = (format!("(?:{regex})|(?:{masked})"), true);
        }
        Ok(())
    }

    async fn clipboard(&self, text: String, syntax: Syntax, timeout: Duration) -> Result<String> {
        let pattern = compile(&text, syntax)?;
        let check = move |session: &mut Session, expired: bool| match session.terminal.clipboard() {
            Some(copied) if pattern.is_match(copied) => {
                Ok(has_reacted(session, expired).then(|| copied.to_owned()))
            }
            copied => unmet(session, expired.then_some(timeout), || match copied {
                Some(copied) => {
                    format!("the clipboard has {}, without {}", quote(copied), quote(&text))
                }
                None => "nothing has been copied to the clipboard".into(),
            }),
        };
        self.session.until(timeout, check).await
    }

    async fn mode(&self, mode: TerminalMode, not: bool, timeout: Duration) -> Result<()> {
        let check = move |session: &mut Session, expired: bool| {
            let modes = session.terminal.modes();
            let (name, is_on) = match mode {
                TerminalMode::AltScreen => {
                    ("the alternate screen", session.terminal.is_full_screen())
                }
                TerminalMode::Mouse => ("mouse reporting", modes.mouse_tracking.is_some()),
                TerminalMode::Paste => ("bracketed paste", modes.bracketed_paste),
                TerminalMode::Keyboard => (
                    "the keyboard protocol",
                    modes.kitty_flags != 0 || modes.modify_other_keys != 0,
                ),
            };
            if is_on != not {
                return Ok(has_reacted(session, expired).then_some(()));
            }
            let problem = || format!("{name} is {}", if is_on { "on" } else { "off" });
            unmet(session, expired.then_some(timeout), problem)
        };
        self.session.until(timeout, check).await
    }

    async fn title(
        &self,
        condition: Condition,
        is_assertion: bool,
        timeout: Duration,
    ) -> Result<()> {
        let Condition { mut text, mut syntax, not, timeout: own_timeout } = condition;
        if self.names_a_secret(&text) && not {
            self.handle(AwaitReaction { timeout: own_timeout }).await?;
        }
        self.match_masked(&mut text, &mut syntax, not).await?;
        let pattern = compile(&text, syntax)?;
        let mut may_be_stale = is_assertion;
        let check = move |session: &mut Session, expired: bool| {
            let title = session.terminal.title();
            if title.is_some_and(|title| pattern.is_match(title)) != not {
                return Ok((!not && !may_be_stale || has_reacted(session, expired)).then_some(()));
            }
            may_be_stale &= session.has_input_in_flight();
            let verb = if not { "still contains" } else { "does not contain" };
            let title = title.map_or("(none)".into(), quote);
            unmet(session, expired.then_some(timeout), || {
                format!("the title {title} {verb} {}", quote(&text))
            })
        };
        self.session.until(timeout, check).await
    }

    async fn cursor(&self, condition: CursorCondition, timeout: Duration) -> Result<()> {
        let CursorCondition { x, y, hidden, visible, .. } = condition;
        let wanted = x.zip(y);
        let check = move |session: &mut Session, expired: bool| {
            let screen = session.terminal.view().screen;
            let (Point { x, y }, shows) = (screen.cursor_point(), screen.cursor_visible);
            let problem = match wanted {
                Some(at) if at != (x, y) => {
                    format!("the cursor is at {x},{y}, not {},{}", at.0, at.1)
                }
                _ if hidden && shows => "the cursor is visible".into(),
                _ if visible && !shows => "the cursor is hidden".into(),
                // A program that draws takes it through many cells, and hides it meanwhile.
                _ => return Ok(has_reacted(session, expired).then_some(())),
            };
            unmet(session, expired.then_some(timeout), || problem)
        };
        self.session.until(timeout, check).await
    }

    async fn bell(&self, not: bool, timeout: Duration) -> Result<()> {
        let check = move |session: &mut Session, expired: bool| match (
            session.input.is_empty() && session.terminal.has_rung_since_input(),
            not,
        ) {
            (true, false) => Ok(Some(())),
            (false, true) => Ok(has_reacted(session, expired).then_some(())),
            (true, true) => Err(session.terminal.failure(Code::NotMet, "the bell has rung")),
            (false, false) => unmet(session, expired.then_some(timeout), || {
                "the bell has not rung since the last input".into()
            }),
        };
        self.session.until(timeout, check).await
    }

    async fn idle(&self, quiet: Duration, timeout: Duration) -> Result<()> {
        // A program that repaints the same screen is idle too, so screens are compared.
        let mut last: Option<(Screen, Instant)> = None;
        let check = move |session: &mut Session, expired: bool| {
            let screen = session.terminal.view().screen.into_owned();
            last.take_if(|(seen, _)| *seen != screen);
            let changed = last.get_or_insert((screen, session.timer.last_output())).1;
            let input = session.timer.last_input();
            let still = session.timer.has_passed(changed.max(input) + quiet)
                && !session.terminal.is_mid_update();
            let unanswered = still
                && session.timer.last_output() <= input
                && !expired
                && !session.timer.has_passed(input + quiet + millis(SECOND));
            if session.process.has_exited()
                || (still && !(unanswered && session.process.may_be_busy()))
            {
                return Ok(Some(()));
            }
            let problem =
                || format!("the screen did not stay the same for {} ms", quiet.as_millis());
            unmet(session, expired.then_some(timeout), problem)
        };
        self.session.until(timeout, check).await
    }

    pub(super) async fn wait_exit(&self, timeout: Duration) -> Result<()> {
        let check = move |session: &mut Session, expired: bool| match session.process.exit() {
            Some(_) => {
                let latest = session.commands.latest().map(|it| Job::Command(it.number));
                session.events.note_reported(|job| job == Job::Program || Some(job) == latest);
                Ok(Some(()))
            }
            None => {
                unmet(session, expired.then_some(timeout), || "the program is still running".into())
            }
        };
        self.session.until(timeout, check).await
    }

    async fn ready(&self, timeout: Duration) -> Result<()> {
        let check = move |session: &mut Session, expired: bool| match session.readiness().is_ready()
        {
            true => Ok(Some(())),
            false => unmet(session, expired.then_some(timeout), || "there is no prompt".into()),
        };
        self.session.until(timeout, check).await
    }

    async fn wait_input(&self, timeout: Duration) -> Result<InputWanted> {
        let check = move |session: &mut Session, expired: bool| {
            if let Some(Settlement { settled, reason }) = session.finish_wait(expired) {
                let secret = session.readiness().asks_for_secret();
                session.note_question_reported();
                if settled == Settled::Input {
                    session.note_question();
                }
                let stopped = settled == Settled::Stopped;
                return Ok(Some(InputWanted { settled, reason, secret, stopped }));
            }
            if !expired {
                return Ok(None);
            }
            let message = format!(
                "{}: the program {}",
                timed_out(timeout),
                session.readiness().doing(&Policy::STEP)
            );
            Err(session.terminal.failure(Code::Timeout, message))
        };
        self.session.until(timeout, check).await
    }
}
